"""Gradients in fixed point.

A row's gradient and hessian are two int32s packed in one int64, so a histogram cell takes one addition, a
sibling's histogram is an exact difference, and no sum depends on the order or the number of threads.

The scale is set anew for each tree, so that the absolute values add up to about 2**30 whatever the target's
size. Rounding is random and so unbiased, and a hessian is at least one unit, so that no row disappears.
"""

from typing import Any

import numpy as np

from autoens.booster.boosting.derivatives import write_derivatives
from autoens.booster.boosting.workspace import CELL_WORDS, CHUNK
from autoens.booster.native.arithmetic import bits_from, mix, random_lanes
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import (
    LANES,
    convert,
    from_bits,
    lane_sum,
    load,
    reinterpret,
    splat,
    store,
    where,
)
from autoens.booster.native.memory import flat
from autoens.booster.native.shuffles import interleave

MAX_ROWS = 2**28  # rounding can add a unit a row, on top of _MOST_UNITS

_AIMED_UNITS, _FEWEST_UNITS, _MOST_UNITS = 2.0**30, 2.0**28, 1.5 * 2**30
_LARGEST_SCALE = 1e36  # within float32


@routine
def quantise(work: Any, share: int, start: int, stop: int) -> None:
    """Pack the gradients of these rows at the current scales, and note their true sizes."""
    gradients, tree, sampled = work.gradients, work.tree[0], work.rows.sampled
    packed, totals, derivatives = gradients.packed, gradients.totals[share], gradients.derivatives[share]
    gradient_scale, hessian_scale = gradients.scales[tree.output]
    staged, width = flat(work.rows.entries[share]), work.leaf_values.shape[0]
    totals[:] = 0
    for chunk in range(start, stop, CHUNK):
        gradient_size = hessian_size = splat(np.float32(0), LANES)
        for word in range(width):
            write_derivatives(work.targets, tree.output + word, chunk, derivatives)
            key, total = mix(tree.key, word), splat(np.int64(0), LANES)
            for at in range(0, CHUNK, LANES):
                row = chunk + at
                counted = from_bits(bits_from(sampled, row), LANES)
                gradient = where(counted, load(derivatives, (0, at), LANES), 0)
                hessian = where(counted, load(derivatives, (1, at), LANES), 0)
                gradient_size += max(gradient, 0 - gradient)
                hessian_size += hessian
                noise = random_lanes(key, row)
                pairs = _pack(gradient * gradient_scale, hessian * hessian_scale, counted, noise)
                total += pairs
                if width == 1:
                    store(flat(packed), row, pairs)
                else:
                    store(staged, at, pairs)
            totals[word] += lane_sum(total)
            for at in range(CHUNK if width > 1 else 0):
                packed[word // CELL_WORDS, chunk + at, word % CELL_WORDS] = staged[at]
        gradients.magnitudes[chunk // CHUNK, 0] = lane_sum(gradient_size)
        gradients.magnitudes[chunk // CHUNK, 1] = lane_sum(hessian_size)


@inlined
def _pack(gradient: Any, hessian: Any, counted: Any, noise: Any) -> Any:
    low = where(counted, max(_round(hessian, noise & 0xFFFF), 1), 0)
    return reinterpret(interleave(low, _round(gradient, noise >> 16)), np.int64)


@inlined
def _round(units: Any, noise: Any) -> Any:
    """Up or down, by 16 bits of noise."""
    return convert(units + convert(reinterpret(noise, np.int32), np.float32) * 2.0**-16, np.int32)


@routine
def rescale(gradients: Any, output: int) -> bool:
    """Whether the scales had to change, so that the rows must be packed again. Few trees need that."""
    changed = False
    for part in range(2):
        size, scale = gradients.magnitudes[:, part].sum(), gradients.scales[output, part]
        if size > 0 and not _FEWEST_UNITS <= size * scale <= _MOST_UNITS:
            gradients.scales[output, part] = min(_AIMED_UNITS / size, _LARGEST_SCALE)
            changed |= gradients.scales[output, part] != scale
    return changed
