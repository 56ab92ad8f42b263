"""Operators that only move entries about."""

import math

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from verify.formats.onnx.tensors import Operation, Operator, Tensor, is_whole, rationals, tensor_of
from verify.formats.onnx.values import Scalar
from verify.kernel.errors import InputError, quoted


def _flatten(node: Operation) -> Tensor:
    shape, axis = node[0].shape, node.attributes["axis"]
    if abs(axis) > len(shape):
        raise InputError(f"there is no axis {axis} in the shape {list(shape)}")
    return node[0].reshape(math.prod(shape[:axis]), math.prod(shape[axis:]))


def _reshape(node: Operation) -> Tensor:
    shape = node.required("shape", 1)
    if min(shape, default=0) < -1:
        raise InputError(f"{shape} is not a shape")
    if not node.attributes.get("allowzero"):
        shape = [size or node[0].shape[axis] for axis, size in enumerate(shape)]
    return node[0].reshape(shape)


def _squeeze(node: Operation) -> Tensor:
    axes = node.integers("axes", 1)
    return node[0].squeeze(tuple(axes) if axes else None)


def joined(node: Operation, tensors: list[Tensor], axis: int) -> Tensor:
    node.units.budget.allot([sum(tensor.size for tensor in tensors)])
    if any(tensor.dtype == object for tensor in tensors):
        tensors = list(map(node.forms, tensors))
    return np.concatenate(tensors, axis)


def _slice(node: Operation) -> Tensor:
    data, starts, ends = node[0], node.required("starts", 1), node.required("ends", 2)
    axes = normalize_axis_tuple(node.integers("axes", 3) or range(len(starts)), data.ndim)
    steps = node.integers("steps", 4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise InputError("starts, ends, axes and steps differ in length")
    slices = [slice(None)] * data.ndim
    for start, end, axis, step in zip(starts, ends, axes, steps):
        # Going backward from before the first entry, ONNX starts at that entry; Python takes none.
        slices[axis] = slice(max(start, -data.shape[axis]), end, step)
    return np.asarray(data[tuple(slices)])


def _dropout(node: Operation) -> Tensor:
    training = node.optional(2)
    if node.attributes.get("is_test") == 0 or (training is not None and any(rationals(training))):
        raise InputError("the node is in training mode; export the model for inference")
    return node[0]


def _constant(node: Operation) -> Tensor:
    if len(node.attributes) != 1:
        raise InputError("a constant needs exactly one value")
    ((name, value),) = node.attributes.items()
    return np.asarray(value, np.int64 if name.startswith("value_int") else None)


def _shape(node: Operation) -> Tensor:
    given = node.attributes
    return np.array(node[0].shape[given.get("start") : given.get("end")], np.int64)


def _expanded(node: Operation, tensor: Tensor, shape: list[int]) -> Tensor:
    node.units.budget.allot(whole := np.broadcast_shapes(tensor.shape, tuple(shape)))
    return np.broadcast_to(tensor, whole)


def _constant_of_shape(node: Operation) -> Tensor:
    value = node.attributes.get("value", np.zeros(1))
    return _expanded(node, value.reshape(()), node.required("shape", 0))


def _tile(node: Operation) -> Tensor:
    if len(repeats := node.required("repeats", 1)) != node[0].ndim:
        raise InputError("expected a number of repeats for each axis")
    node.units.budget.allot([*node[0].shape, *repeats])
    return np.tile(node[0], repeats)


def _range(node: Operation) -> Tensor:
    (start,), (limit,), (step,) = map(rationals, node.every_operand)
    if step == 0:
        raise InputError("the step is 0")
    count = max(-int((start - limit) // step), 0)
    node.units.budget.spend(count, "coefficients")
    values = [start + k * step for k in range(count)]
    if node.result_type is None:
        return np.array(list(map(int, values)), node[0].dtype)
    if not all(map(node.result_type.holds, [*values, limit - start])):
        node.units.refuse_run("runtimes differ in how they round its entries")
    return tensor_of([Scalar({}, value) for value in values], [count])


def _split(node: Operation) -> list[Tensor]:
    axis = normalize_axis_index(node.attributes.get("axis", 0), node[0].ndim)
    size, count = node[0].shape[axis], node.outputs
    if (sizes := node.integers("split", 1)) is None:
        most = -(-size // count)
        sizes = [most] * (count - 1) + [size - most * (count - 1)]
    if len(sizes) != count or sum(sizes) != size or min(sizes) < 0:
        raise InputError(f"cannot split {size} entries into {count} parts of sizes {quoted(sizes)}")
    return np.split(node[0], np.cumsum(sizes)[:-1], axis)


def _pad(node: Operation) -> Tensor:
    data, pads, mode = node[0], node.required("pads", 1), node.attributes["mode"]
    axes = normalize_axis_tuple(node.integers("axes", 3) or range(data.ndim), data.ndim)
    if len(pads) != 2 * len(axes) or mode not in (b"constant", b"reflect", b"edge", b"wrap"):
        raise InputError("expected two pads an axis, and a mode that ONNX has")
    given = dict(zip(axes, zip(pads, pads[len(axes) :])))
    widths = [given.get(axis, (0, 0)) for axis in range(data.ndim)]
    data = data[tuple(slice(-min(a, 0), b if b < 0 else None) for a, b in widths)]
    widths = [(max(a, 0), max(b, 0)) for a, b in widths]
    node.units.budget.allot([size + a + b for size, (a, b) in zip(data.shape, widths)])
    if (fill := node.optional(2)) is None:
        fill = np.array(node.attributes.get("value", 0), data.dtype if is_whole(data) else float)
    # Place 0 is the filling.
    places = np.pad(np.arange(1, data.size + 1).reshape(data.shape), widths, mode.decode())
    return np.asarray(joined(node, [fill.reshape(1), data.ravel()], 0)[places])


OPERATORS: dict[str, Operator] = {
    "Flatten": _flatten,
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "Unsqueeze": lambda node: np.expand_dims(node[0], node.required("axes", 1)),
    "Transpose": lambda node: node[0].transpose(node.attributes.get("perm")),
    "Concat": lambda node: joined(node, node.every_operand, node.attributes.get("axis", 1)),
    "Slice": _slice,
    "Identity": lambda node: node[0],
    "Dropout": _dropout,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Expand": lambda node: _expanded(node, node[0], node.required("shape", 1)),
    "Tile": _tile,
    "Range": _range,
    "Split": _split,
    "Pad": _pad,
    "Shape": _shape,
    "Size": lambda node: np.array(node[0].size, np.int64),
}
