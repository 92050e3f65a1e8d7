"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import compiler
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from autoens.booster.native.indexing import KernelCompiler

# Kernels allocate nothing, so they need no reference counts (`_nrt`), which threads would contend on.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _cache_folder() -> Path:
    """A folder named for the engine's whole source: numba misses an edit to a callee in another file."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("autoens")
    return Path(root, f"kernels-{digest.hexdigest()[:16]}")


CACHE_FOLDER = _cache_folder()


class _Cache(FunctionCache):
    """Loads machine code without first importing numba's implementations, which only compiling needs."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL."""
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = usual_folder
    return compiled


def routine(function: Callable[..., Any]) -> Any:
    """Let kernels, and other routines, call this function."""
    return _callable_from_kernels(function, inline=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A routine that is merged into each caller, where its constant arguments fold away."""
    return _callable_from_kernels(function, inline=True)


class _Unoptimised(JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, and optimised there.

    Under `numba.njit`, each function would optimise and emit again everything that it calls, at every level
    of the call tree. That takes ten times as long.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _callable_from_kernels(function: Callable[..., Any], inline: bool) -> Callable[..., Any]:
    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, _OPTIONS | {"nopython": True, "forceinline": inline})
        flags.no_compile = flags.no_cpython_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Unoptimised(target.codegen(), function.__qualname__)
        result = compiler.compile_extra(
            typing, target, function, arguments, None, flags, {}, library, pipeline_class=KernelCompiler
        )
        if not inline:  # so that a hot loop has the registers to itself
            library.get_function(result.fndesc.llvm_func_name).add_function_attribute("noinline")
        return result

    class Signature(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compiled(tuple(map(numba.types.unliteral, arguments))).signature

    infer_global(function, numba.types.Function(Signature))

    @lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    return function
