"""Operators that only move entries about."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from onnx import TensorProto

from verify.formats.onnx.model import FLOAT_TYPES, numpy_type
from verify.formats.onnx.tensors import Operation, Tensor, is_whole, rationals
from verify.kernel.errors import InputError


def _required(node: Operation, name: str, index: int) -> list[int]:
    if (values := node.integers(name, index)) is None:
        raise InputError(f"{name} is missing")
    return values


def _flatten(node: Operation) -> Tensor:
    shape, axis = node[0].shape, node.attributes["axis"]
    if abs(axis) > len(shape):
        raise InputError(f"there is no axis {axis} in the shape {list(shape)}")
    return node[0].reshape(math.prod(shape[:axis]), math.prod(shape[axis:]))


def _reshape(node: Operation) -> Tensor:
    shape = _required(node, "shape", 1)
    if min(shape, default=0) < -1:
        raise InputError(f"{shape} is not a shape")
    if not node.attributes.get("allowzero"):
        shape = [size or node[0].shape[axis] for axis, size in enumerate(shape)]
    return node[0].reshape(shape)


def _squeeze(node: Operation) -> Tensor:
    axes = node.integers("axes", 1)
    return node[0].squeeze(tuple(axes) if axes else None)


def _concat(node: Operation) -> Tensor:
    tensors = node.every_operand
    node.units.budget.allot([sum(tensor.size for tensor in tensors)])
    if any(tensor.dtype == object for tensor in tensors):
        tensors = list(map(node.forms, tensors))
    return np.concatenate(tensors, node.attributes.get("axis", 1))


def _gather(node: Operation) -> Tensor:
    data, indices = node[0], node[1]
    if not is_whole(indices):
        raise InputError("the indices must be constant integers")
    axis = normalize_axis_index(node.attributes["axis"], data.ndim)
    shape = (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
    node.units.budget.allot(shape)
    return data.take(indices.ravel(), axis).reshape(shape)


def _slice(node: Operation) -> Tensor:
    data, starts, ends = node[0], _required(node, "starts", 1), _required(node, "ends", 2)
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


def _cast(node: Operation) -> Tensor:
    """Stored numbers are converted. Computed ones are real numbers, and stay so."""
    code = node.attributes["to"]
    code = code if isinstance(code, int) else TensorProto.DataType.Value(code.decode())
    dtype, to_float = numpy_type(code), code in FLOAT_TYPES.values()
    if node[0].dtype == object:
        if not to_float:
            raise InputError(f"a computed value cannot be cast to {dtype}")
        return node[0]
    converted = node[0].astype(dtype)
    return converted.astype(np.float64) if to_float else converted


def _constant(node: Operation) -> Tensor:
    if len(node.attributes) != 1:
        raise InputError("a constant needs exactly one value")
    ((name, value),) = node.attributes.items()
    return np.asarray(value, np.int64 if name.startswith("value_int") else None)


def _shape(node: Operation) -> Tensor:
    given = node.attributes
    return np.array(node[0].shape[given.get("start") : given.get("end")], np.int64)


OPERATORS: dict[str, Callable[[Operation], Tensor]] = {
    "Flatten": _flatten,
    "Reshape": _reshape,
    "Squeeze": _squeeze,
    "Unsqueeze": lambda node: np.expand_dims(node[0], _required(node, "axes", 1)),
    "Transpose": lambda node: node[0].transpose(node.attributes.get("perm")),
    "Concat": _concat,
    "Gather": _gather,
    "Slice": _slice,
    "Identity": lambda node: node[0],
    "Dropout": _dropout,
    "Cast": _cast,
    "Constant": _constant,
    "Shape": _shape,
}
