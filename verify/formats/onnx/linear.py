"""Operators that multiply by a matrix of weights."""

import math
from collections.abc import Callable

import numpy as np

from verify.formats.onnx.tensors import (
    Operation,
    Tensor,
    is_constant,
    is_whole,
    rationals,
    tensor_of,
)
from verify.formats.onnx.units import FORM_COST, Form
from verify.kernel.errors import InputError, quoted

# Forms with more terms than this, on average, become a layer instead of being multiplied out.
_SHORT_FORM = 3


def _shortened(node: Operation, tensor: Tensor) -> Tensor:
    forms = node.forms(tensor)
    if sum(len(form.terms) for form in forms.flat) > _SHORT_FORM * forms.size:
        node.units.settle(forms.flat)
    return forms


def _products(node: Operation, weights: Tensor, values: Tensor) -> Tensor:
    """[..., i, j] is row i of `weights` times row j of `values`. Zero weights cost nothing."""
    if weights.shape[-1] != values.shape[-1]:
        raise InputError(f"{weights.shape[-1]} weight(s) a unit for {values.shape[-1]} value(s)")
    batch = np.broadcast_shapes(weights.shape[:-2], values.shape[:-2])
    shape = (*batch, weights.shape[-2], values.shape[-2])
    node.units.budget.allot(shape)
    node.units.budget.allot(batch + weights.shape[-2:])
    weights, values = (np.broadcast_to(t, batch + t.shape[-2:]) for t in (weights, values))
    # Paid for once more as work, since a product with a constant leaves no coefficient behind.
    products = int(np.count_nonzero(weights)) * shape[-1]
    node.units.budget.spend(8 * products, "tensor entries")
    node.units.budget.require(products + FORM_COST * math.prod(shape), "coefficients")
    results: list[Form] = []
    for index in np.ndindex(*batch):
        for row in weights[index]:
            used = np.flatnonzero(row)
            exact = rationals(row[used])
            results += [node.units.combine(list(zip(exact, v))) for v in values[index][:, used]]
    return tensor_of(results, shape)


def _matrix_product(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    if not (a.ndim and b.ndim) or (is_whole(a) and is_whole(b)):
        raise InputError("the factors must be vectors or matrices of floats")
    rows = a[None] if a.ndim == 1 else a
    columns = b[None] if b.ndim == 1 else b.swapaxes(-1, -2)
    if is_constant(b):
        product = _products(node, columns, _shortened(node, rows)).swapaxes(-1, -2)
    elif is_constant(a):
        product = _products(node, rows, _shortened(node, columns))
    else:
        raise InputError("both factors depend on the network's input; one must be constant")
    return product.squeeze(tuple(axis for axis, t in ((-2, a), (-1, b)) if t.ndim == 1))


def _gemm(node: Operation) -> Tensor:
    a, b, c, given = node[0], node[1], node.optional(2), node.attributes
    if (a.ndim, b.ndim) != (2, 2):
        raise InputError(f"expected matrices, found shapes {list(a.shape)} and {list(b.shape)}")
    product = _matrix_product(node, a.T if given["transA"] else a, b.T if given["transB"] else b)
    parts = [] if c is None else [(given["beta"], np.broadcast_to(c, product.shape))]
    return node.total((given["alpha"], product), *parts)


def _window_positions(node: Operation, sizes: tuple[int, ...], kernel: tuple[int, ...]) -> Tensor:
    """[output..., tap...] is the flat place in the image under that tap; -1 in the padding."""
    rank, given = len(sizes), node.attributes
    strides, dilations = given.get("strides", [1] * rank), given.get("dilations", [1] * rank)
    pads, mode = given.get("pads", [0] * 2 * rank), given["auto_pad"]
    if mode not in (b"NOTSET", b"VALID", b"SAME_UPPER", b"SAME_LOWER"):
        raise InputError(f"unknown auto_pad {quoted(mode)}")
    if (
        (len(strides), len(dilations), len(pads)) != (rank, rank, 2 * rank)
        or tuple(given.get("kernel_shape", kernel)) != kernel
        or not 1 <= min(*strides, *dilations, *kernel) <= max(*strides, *dilations) < 2**31
        or not 0 <= min(pads) <= max(pads) < (2**31 if mode == b"NOTSET" else 1)
    ):
        raise InputError("strides, dilations, pads or kernel_shape do not fit the operands")
    places, inside = np.array(0), np.array(True)
    for axis, (size, taps, stride, gap) in enumerate(zip(sizes, kernel, strides, dilations)):
        reach, before, padding = (taps - 1) * gap + 1, pads[axis], pads[axis] + pads[rank + axis]
        if mode.startswith(b"SAME"):
            padding = max((size - 1) // stride * stride + reach - size, 0)
            before = (padding + (mode == b"SAME_LOWER")) // 2
        if (count := (size + padding - reach) // stride + 1) < 1:
            raise InputError("the kernel is larger than the padded input")
        node.units.budget.allot((places.size, count, taps))
        along = stride * np.arange(count)[:, None] + gap * np.arange(taps) - before
        along = np.expand_dims(along, [i for i in range(2 * rank) if i % rank != axis])
        places, inside = places * size + along, inside & (along >= 0) & (along < size)
    return np.where(inside, places, -1)


def _convolution(node: Operation) -> Tensor:
    x, kernels, bias, groups = node[0], node[1], node.optional(2), node.attributes["group"]
    if not (
        3 <= x.ndim == kernels.ndim
        and groups > 0
        and x.shape[1] == groups * kernels.shape[1]
        and len(kernels) % groups == 0
    ):
        raise InputError(f"weights {list(kernels.shape)} do not fit the input {list(x.shape)}")
    rank, (batch, channels) = x.ndim - 2, x.shape[:2]
    places = _window_positions(node, x.shape[2:], kernels.shape[2:])
    node.units.budget.allot((batch, channels, places.size))
    image = _shortened(node, x).reshape(batch, channels, -1)
    padded = np.concatenate([image, np.full((batch, channels, 1), Form({}))], axis=2)
    positions = math.prod(places.shape[:rank])
    windows = padded[:, :, places.reshape(positions, -1)]
    patches = windows.reshape(batch, groups, channels // groups, positions, -1).swapaxes(2, 3)
    result = _products(
        node,
        kernels.reshape(groups, len(kernels) // groups, -1),
        patches.reshape(batch, groups, positions, -1),
    ).reshape(batch, len(kernels), *places.shape[:rank])
    if bias is None:
        return result
    return node.total((1, result), (1, bias.reshape(len(kernels), *[1] * rank)))


OPERATORS: dict[str, Callable[[Operation], Tensor]] = {
    "MatMul": lambda node: _matrix_product(node, node[0], node[1]),
    "Gemm": _gemm,
    "Conv": _convolution,
}
