"""In kernels, a negative index does not count from the end.

numba guards every signed index for that case, which costs registers and keeps loops from being vectorised.
This compiler pass has each integer index read as unsigned, so that kernels need no casts to be quick.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonRewrites


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    _name = "autoens_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            subscripts = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if subscripts and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]  # an entry cannot be overwritten
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class KernelCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, NopythonRewrites)
        pipeline.finalize()
        return [pipeline]
