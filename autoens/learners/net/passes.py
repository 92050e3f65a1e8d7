"""One batch through the net: forward to its loss, and backward to the gradient."""

import math

import numpy as np

from autoens.booster.native.arithmetic import exp, random_lanes
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, lane_max, lane_numbers, lane_sum, load, splat, store, where
from autoens.learners.net.matrices import matrix_at, multiply
from autoens.learners.net.workspace import SLOT, SOFTMAX, SQUARED, Loss, Rows, Workspace

_SATURATED = 24.0  # exponents stop here, short of the denormal numbers that slow a processor down


@routine
def fill_table(net: Workspace, parameters: np.ndarray) -> None:
    for place, slot in enumerate(net.slots):
        scale = load(parameters, net.scales_start + place * SLOT, SLOT)
        for row in range(slot.start, slot.stop):
            embedding = load(net.base, (row, 0), SLOT) + load(parameters, row * SLOT, SLOT)
            store(net.table, (row, 0), scale * embedding)


@routine
def forward(net: Workspace, parameters: np.ndarray, rows: Rows, dropout: float, key: int) -> None:
    """Fill `units`, of which the last are the outputs without their biases."""
    _embed(net, rows.positions)
    for depth, layer in enumerate(net.layers):
        inputs = matrix_at(net.units, layer.reads, len(net.batch), layer.inputs)
        sums = matrix_at(net.units, layer.writes, len(net.batch), layer.width)
        multiply(sums, inputs, matrix_at(parameters, layer.weights, layer.inputs, layer.width), net.panel)
        if depth < len(net.layers) - 1:
            _activate(net, parameters, depth, dropout, key)


@inlined
def _embed(net: Workspace, positions: np.ndarray) -> None:
    table, slots = net.table, net.slots
    inputs = matrix_at(net.units, 0, len(net.batch), net.layers[0].inputs)
    for member, row in enumerate(net.batch):
        for place, slot in enumerate(slots):
            position = positions[row, slot.column]
            whole = np.int32(position)
            below = load(table, (slot.start + whole, 0), SLOT)
            above = load(table, (slot.start + whole + 1, 0), SLOT)
            store(inputs, (member, place * SLOT), below + (above - below) * (position - np.float32(whole)))


@inlined
def _activate(net: Workspace, parameters: np.ndarray, depth: int, dropout: float, key: int) -> None:
    """`x * (1 + tanh(x))`, which is SiLU of `2 * x`, and dropout."""
    units, slopes, layer = net.units, net.slopes, net.layers[depth]
    width, biases = layer.width, layer.biases
    threshold = np.uint32(dropout * 2.0**32)
    boost = splat(np.float32(2 / (1 - dropout)), LANES)
    for first in range(layer.writes, layer.writes + len(net.batch) * width, width):
        for unit in range(0, width, LANES):
            x = load(units, first + unit, LANES) + load(parameters, biases + unit, LANES)
            gate = 1 / (1 + exp(max(min(x * -2, _SATURATED), -_SATURATED)))
            kept = where(random_lanes(key, first + unit) >= threshold, boost, 0) * gate
            store(units, first + unit, kept * x)
            store(slopes, first + unit, kept * (1 + 2 * x * (1 - gate)))


@routine
def judge(net: Workspace, parameters: np.ndarray, rows: Rows, loss: Loss, count: int) -> float:
    """The weighted sum of the losses of the batch's first `count` rows. Sets the outputs' `errors`."""
    last, total = net.layers[len(net.layers) - 1], 0.0
    outputs = matrix_at(net.units, last.writes, count, last.width)
    errors = matrix_at(net.errors, last.writes, count, last.width)
    biases = parameters[last.biases :]
    for member in range(count):
        target, weight = rows.targets[net.batch[member]], rows.weights[net.batch[member]]
        share, miss = weight / np.float32(count), outputs[member, 0] + biases[0] - target
        if loss.kind == SOFTMAX:
            surprise = _softmax(outputs[member], biases, errors[member], loss.outputs, int(target), share)
            total += weight * surprise
        elif loss.kind == SQUARED:
            total += weight * miss * miss
            errors[member, 0] = share * 2 * miss
        else:
            slope = 1 - loss.alpha if miss > 0 else -loss.alpha
            total += weight * slope * miss
            errors[member, 0] = share * slope
    return total


@inlined
def _softmax(
    sums: np.ndarray, biases: np.ndarray, errors: np.ndarray, classes: int, answer: int, share: float
) -> float:
    """One row's log loss. Its slopes, times `share`, are left in `errors`."""
    top, total = np.float32(-np.inf), np.float32(0)
    for at in range(0, classes, LANES):
        real = lane_numbers(np.int32, LANES) + at < classes
        store(sums, at, where(real, load(sums, at, LANES) + load(biases, at, LANES), -np.inf))
        top = max(top, lane_max(load(sums, at, LANES)))
    for at in range(0, classes, LANES):
        lead = load(sums, at, LANES) - top
        store(errors, at, where(lead > -_SATURATED, exp(lead), 0))
        total += lane_sum(load(errors, at, LANES))
    for at in range(0, classes, LANES):
        store(errors, at, load(errors, at, LANES) * (share / total))
    errors[answer] -= share
    return math.log(total) + top - sums[answer]


@routine
def backward(net: Workspace, rows: Rows) -> None:
    """Fill `gradient` from the outputs' `errors`."""
    for depth in range(len(net.layers) - 1, -1, -1):
        layer, count = net.layers[depth], len(net.batch)
        _through_activation(net, depth)
        errors = matrix_at(net.errors, layer.writes, count, layer.width)
        inputs = matrix_at(net.units, layer.reads, count, layer.inputs)
        weights = matrix_at(net.parameters, layer.weights, layer.inputs, layer.width)
        gradient = matrix_at(net.gradient, layer.weights, layer.inputs, layer.width)
        multiply(gradient, inputs.T, errors, net.panel)
        multiply(matrix_at(net.errors, layer.reads, count, layer.inputs), errors, weights.T, net.panel)
    _into_table(net, rows.positions)
    _through_table(net)


@inlined
def _through_activation(net: Workspace, depth: int) -> None:
    """Turn the errors of a layer's units into those of its sums, whose totals are the biases' gradient."""
    errors, slopes, layer = net.errors, net.slopes, net.layers[depth]
    hidden, width = depth < len(net.layers) - 1, layer.width
    stop = layer.writes + len(net.batch) * width
    for unit in range(0, width, LANES):
        total = splat(np.float32(0), LANES)
        for at in range(layer.writes + unit, stop, width):
            if hidden:
                store(errors, at, load(errors, at, LANES) * load(slopes, at, LANES))
            total += load(errors, at, LANES)
        store(net.gradient, layer.biases + unit, total)


@inlined
def _into_table(net: Workspace, positions: np.ndarray) -> None:
    """Share each input's error between the two rows of the table that it was read from."""
    gradient, slots = net.gradient, net.slots
    for at in range(net.scales_start):
        gradient[at] = 0
    errors = matrix_at(net.errors, 0, len(net.batch), net.layers[0].inputs)
    for member, row in enumerate(net.batch):
        for place, slot in enumerate(slots):
            position, error = positions[row, slot.column], load(errors, (member, place * SLOT), SLOT)
            whole = np.int32(position)
            at, upper = (slot.start + whole) * SLOT, error * (position - np.float32(whole))
            store(gradient, at, load(gradient, at, SLOT) + error - upper)
            store(gradient, at + SLOT, load(gradient, at + SLOT, SLOT) + upper)


@inlined
def _through_table(net: Workspace) -> None:
    """Turn the table's gradient into that of the deviations and the scales."""
    gradient, parameters, base = net.gradient, net.parameters, net.base
    for place, slot in enumerate(net.slots):
        scale, total = load(parameters, net.scales_start + place * SLOT, SLOT), splat(np.float32(0), SLOT)
        for row in range(slot.start, slot.stop):
            error = load(gradient, row * SLOT, SLOT)
            total += error * (load(base, (row, 0), SLOT) + load(parameters, row * SLOT, SLOT))
            store(gradient, row * SLOT, error * scale)
        store(gradient, net.scales_start + place * SLOT, total)
