"""Operators that pick or place entries by constant indices."""

import math

import numpy as np
from gmpy2 import mpq
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from verify.formats.onnx.shapes import joined
from verify.formats.onnx.tensors import Operation, Operator, Tensor, is_whole, rationals
from verify.kernel.errors import InputError, quoted


def _indices(node: Operation) -> Tensor:
    if not is_whole(node[1]):
        raise InputError("the indices must be constant integers")
    return node[1]


def _gather(node: Operation) -> Tensor:
    data, indices = node[0], _indices(node)
    axis = normalize_axis_index(node.attributes["axis"], data.ndim)
    shape = (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
    node.units.budget.allot(shape)
    return data.take(indices.ravel(), axis).reshape(shape)


def _numbered(tensor: Tensor) -> Tensor:
    return np.arange(tensor.size).reshape(tensor.shape)


def _along_axis(node: Operation) -> Tensor:
    """The flat places that the indices name along one axis."""
    indices = _indices(node)
    places: list[Tensor] = list(np.indices(indices.shape, sparse=True))
    if len(places) != node[0].ndim:
        raise InputError("the indices must have as many axes as the data")
    places[node.attributes["axis"]] = indices
    return np.asarray(_numbered(node[0])[tuple(places)])


def _addressed(node: Operation) -> Tensor:
    """The flat places of the slices that the indices' last axis names."""
    data, indices = node[0], _indices(node)
    if node.attributes.get("batch_dims"):
        raise InputError("batch_dims is not supported")
    node.units.budget.allot((*indices.shape[:-1], *data.shape[indices.shape[-1] :]))
    return np.asarray(_numbered(data)[tuple(np.moveaxis(indices, -1, 0))])


def _scatter(node: Operation, targets: Tensor) -> Tensor:
    data, places = node[0], np.arange(node[0].size)
    if node.attributes.get("reduction", b"none") != b"none":
        raise InputError("a reduction is not supported")
    if targets.shape != node[2].shape or len(np.unique(targets)) < targets.size:
        raise InputError("expected one update for each place, and no place twice")
    places[targets] = data.size + _numbered(node[2])
    return np.asarray(joined(node, [data.ravel(), node[2].ravel()], 0)[places.reshape(data.shape)])


def _triangle(node: Operation) -> Tensor:
    data, (diagonal,) = node[0], node.integers("k", 1) or [0]
    places = (np.triu if node.attributes["upper"] else np.tril)(_numbered(data) + 1, diagonal)
    zero = np.zeros(1, data.dtype if is_whole(data) else float)
    return np.asarray(joined(node, [zero, data.ravel()], 0)[places])


def _depth_to_space(node: Operation) -> Tensor:
    (batch, _, height, width), side = node[0].shape, node.attributes["blocksize"]
    if node.attributes.get("mode", b"DCR") == b"DCR":
        moved = node[0].reshape(batch, side, side, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        moved = node[0].reshape(batch, -1, side, side, height, width).transpose(0, 1, 4, 2, 5, 3)
    return moved.reshape(batch, -1, height * side, width * side)


def _enlarge(node: Operation) -> Tensor:
    """A Resize that repeats each entry. Other ones turn on how a runtime rounds its coordinates."""
    x, given = node[0], node.attributes
    axes = normalize_axis_tuple(given.get("axes") or range(x.ndim), x.ndim)
    scales = node.optional(1 if node.opset < 11 else 2)
    if scales is not None and scales.size:
        factors = rationals(scales)
    else:
        factors = [mpq(size, x.shape[a]) for size, a in zip(node.required("sizes", 3), axes)]
    rule = given.get("coordinate_transformation_mode", b"asymmetric"), given.get("nearest_mode")
    if (
        given["mode"] != b"nearest"
        or rule not in _REPEATING
        or given.get("keep_aspect_ratio_policy", b"stretch") != b"stretch"
        or len(factors) != len(axes)
        or any(factor < 1 or factor.denominator != 1 for factor in factors)
    ):
        raise InputError(f"only nearest by whole factors is supported, not {quoted(given['mode'])}")
    node.units.budget.allot([x.size, math.prod(map(int, factors))])
    for axis, factor in zip(axes, factors):
        x = np.repeat(x, int(factor), axis)
    return x


_REPEATING = (
    (b"asymmetric", None),
    (b"asymmetric", b"floor"),
    (b"half_pixel", b"round_prefer_floor"),
    (b"half_pixel", b"round_prefer_ceil"),
)
OPERATORS: dict[str, Operator] = {
    "Gather": _gather,
    "GatherElements": lambda node: node[0].ravel()[_along_axis(node)],
    "GatherND": lambda node: node[0].ravel()[_addressed(node)],
    "ScatterElements": lambda node: _scatter(node, _along_axis(node)),
    "ScatterND": lambda node: _scatter(node, _addressed(node)),
    "DepthToSpace": _depth_to_space,
    "Trilu": _triangle,
    "Resize": _enlarge,
}
