"""The arrays of a net in training, and their first values.

The parameters are one flat array, and the gradient and the optimiser's state mirror it:

    | deviations of numbers, of categories [row, SLOT] | scales [slot, SLOT] | weights | biases | weights ...

A slot's embedding is `scale * (base + deviation)`. Widths are padded with zeros, which stay zero.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from autoens.booster.native.memory import aligned_zeros, round_up
from autoens.learners.net.encoder import NetEncoder
from autoens.learners.net.matrices import PANEL_DEPTH, STRIP, TILE_WIDTH

SLOT = 4  # inputs of the first layer that are looked up together
SOFTMAX, SQUARED, QUANTILE = range(3)

_STRIP_ROWS = STRIP // SLOT
_HIDDEN_GAIN, _FIRST_GAIN = 0.8, 1.2  # the spread of the first weights, in units of 1 / sqrt(inputs)
_FIRST_RATE, _SCALE_RATE, _BIAS_RATE = 1.5, 1.5, 0.3
_COARSE_KNOTS = 200  # a column with more has the rows to learn finer detail
_WIDER_ABOVE = 6, 64  # levels, above each of which a category gets another slot
_SCALE_DECAY = 0.2  # of the weights' decay

_SLOT = np.dtype([("column", "i8"), ("start", "i8"), ("stop", "i8"), ("carry", "f4")], align=True)
_LAYER = np.dtype([(name, "i8") for name in ("inputs", "width", "weights", "biases", "reads", "writes")])


class Design(NamedTuple):
    layers: Sequence[int]
    outputs: int
    batch_size: int
    embedding_size: int
    embedding_rate: float
    smoothing: float
    weight_decay: float
    number_decay: float
    category_decay: float


class Rows(NamedTuple):
    positions: np.ndarray
    targets: np.ndarray  # class codes or standardised amounts
    weights: np.ndarray  # with a mean of 1


class Loss(NamedTuple):
    kind: int
    outputs: int = 1
    alpha: float = 0.5


class Workspace(NamedTuple):
    slots: np.ndarray  # `carry` is the part of a knot's gradient that its neighbour gets too
    layers: np.ndarray  # padded sizes, places in `parameters`, and places in `units`
    scales_start: int
    base: np.ndarray
    table: np.ndarray  # the embeddings that the present parameters give
    parameters: np.ndarray
    average: np.ndarray  # of the recent parameters: this is what predicts
    gradient: np.ndarray
    momentum: np.ndarray
    variance: np.ndarray
    rates: np.ndarray  # for each STRIP of parameters, relative to the step size
    decays: np.ndarray  # likewise
    batch: np.ndarray  # row numbers
    units: np.ndarray  # a matrix [row of the batch, unit] for the inputs, and one for each layer
    slopes: np.ndarray  # of the activations at those units
    errors: np.ndarray  # the gradient with respect to them
    panel: np.ndarray


class _Part(NamedTuple):
    values: np.ndarray
    rate: float
    decay: float = 0.0


def new_workspace(
    encoder: NetEncoder, design: Design, prior: np.ndarray, rng: np.random.Generator
) -> Workspace:
    """A net that predicts `prior` for every row."""
    slots, base = _embeddings(encoder, design, rng)
    sizes = [len(slots) * SLOT, *design.layers, design.outputs]
    widths = [round_up(max(size, 1), STRIP) for size in sizes]
    curves = slots["start"][slots["column"] >= len(encoder.numbers)].min(initial=len(base))
    parts = [
        _Part(np.zeros_like(base[:curves]), design.embedding_rate, design.number_decay),
        _Part(np.zeros_like(base[curves:]), design.embedding_rate, design.category_decay),
        _Part(np.ones(sizes[0]), _SCALE_RATE, _SCALE_DECAY * design.weight_decay),
        *_dense_parts(sizes, widths, prior, design.weight_decay, rng),
    ]
    strips = [round_up(part.values.size, STRIP) // STRIP for part in parts]
    starts = STRIP * np.cumsum([0, *strips])  # of the parts in `parameters`
    places = design.batch_size * np.cumsum([0, *widths])  # of the layers in `units`
    parameters, average, gradient, momentum, variance = aligned_zeros((5, starts[-1]), np.float32)
    for part, start in zip(parts, starts, strict=False):
        parameters[start : start + part.values.size] = part.values.ravel()
    average[:] = parameters
    # After the embeddings' three parts, weights and biases take turns.
    layers = zip(widths, widths[1:], starts[3::2], starts[4::2], places, places[1:], strict=False)
    units, slopes, errors = aligned_zeros((3, places[-1]), np.float32)
    return Workspace(
        slots=slots,
        layers=np.array(list(layers), _LAYER),
        scales_start=int(starts[2]),
        base=base,
        table=np.zeros_like(base),
        parameters=parameters,
        average=average,
        gradient=gradient,
        momentum=momentum,
        variance=variance,
        rates=np.repeat([part.rate for part in parts], strips).astype(np.float32),
        decays=np.repeat([part.decay for part in parts], strips).astype(np.float32),
        batch=np.zeros(design.batch_size, np.int64),
        units=units,
        slopes=slopes,
        errors=errors,
        panel=aligned_zeros((PANEL_DEPTH * TILE_WIDTH,), np.float32),
    )


def _dense_parts(
    sizes: list[int], widths: list[int], prior: np.ndarray, decay: float, rng: np.random.Generator
) -> Iterator[_Part]:
    """Weights and biases by turns. Rates shrink with the number of inputs, so one step size suits all."""
    for depth, (shape, padded) in enumerate(zip(pairwise(sizes), pairwise(widths), strict=True)):
        weights, biases = np.zeros(padded), np.zeros(padded[1])
        unit = max(shape[0], 1) ** -0.5
        gain, rate = (_HIDDEN_GAIN, 1.0) if depth else (_FIRST_GAIN, _FIRST_RATE)
        if depth < len(sizes) - 2:
            weights[: shape[0], : shape[1]] = rng.standard_normal(shape, np.float32) * unit * gain
        else:
            biases[: len(prior)] = prior
        yield _Part(weights, unit * rate, decay)
        yield _Part(biases, _BIAS_RATE)


def _embeddings(
    encoder: NetEncoder, design: Design, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The slots, and their bases laid end to end, each padded to whole strips."""
    knots = encoder.scaled_knots()
    slots, bases, start = [], [], 0
    for column, size in enumerate(encoder.sizes.tolist()):
        count = round_up(design.embedding_size, SLOT) // SLOT
        if column < len(knots):
            base = _line(knots[column], count * SLOT)
            reach = design.smoothing * min(size, _COARSE_KNOTS)
            carry = np.exp(-1 / reach) if reach else 0.0
        else:
            count += sum(size > levels for levels in _WIDER_ABOVE)
            base, carry = _scatter(size, count * SLOT, rng), 0.0
        for part in np.hsplit(base, count):
            slots.append((column, start, start + size, carry))
            bases += [part, np.zeros((-size % _STRIP_ROWS, SLOT))]
            start += round_up(size, _STRIP_ROWS)
    spare = np.zeros((_STRIP_ROWS, SLOT))  # a cell at a whole position reads the next row too, times zero
    return np.array(slots, _SLOT), np.concatenate([*bases, spare], dtype=np.float32)


def _line(knots: np.ndarray, width: int) -> np.ndarray:
    """A number starts as itself, beside zeros. A blank starts as the median."""
    line = np.zeros((1 + len(knots), width))
    line[1:, 0] = knots
    return line


def _scatter(size: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Levels start at random points: the more levels, the closer together, or the net would memorise them."""
    points = rng.normal(0, 0.5 * min(1, (4 / size) ** 0.5), (size, width))
    points[0] = 0
    return points
