"""The command line that the benchmarks share."""

from collections.abc import Callable
from itertools import product

import numpy as np

from autoens.booster import compile_kernels
from experiments.booster.report import show_row, summarise
from experiments.booster.tables import argument_parser, tables


def run(
    description: str, compare: Callable[..., dict | None], options: dict[str, list], max_cells: float = np.inf
) -> None:
    """Print the figures of `compare(table, *choice)` for each table and choice of options, and their means.

    Each option is a flag that takes several values. `compare` returns None for a case that it leaves out.
    """
    parser = argument_parser(description)
    for name, values in options.items():
        kind = type(values[0])
        choices = values if kind is str else None
        parser.add_argument(f"--{name}", nargs="+", type=kind, choices=choices, default=values)
    arguments = parser.parse_args()
    compile_kernels()
    rows = []
    for table in tables(arguments, max_cells):
        for choice in product(*(getattr(arguments, name) for name in options)):
            if figures := compare(table, *choice):
                rows.append(
                    show_row({"table": table.name, **dict(zip(options, choice, strict=True)), **figures})
                )
    if not rows:
        parser.error("none of these tables is in this benchmark")
    summarise(rows, list(options), [name for name in rows[0] if name not in ("table", "seconds", *options)])
