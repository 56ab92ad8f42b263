"""Operators that multiply by a matrix of weights."""

import math
import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.formats.float_bits import nonzero
from verify.formats.onnx.tensors import (
    Operation,
    Operator,
    Tensor,
    is_constant,
    is_whole,
    rationals,
    tensor_of,
)
from verify.formats.onnx.values import FORM_COST, Scalar
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import ONE

# Forms with more terms than this, on average, become a layer instead of being multiplied out.
_SHORT_FORM = 3


def _shortened(node: Operation, tensor: Tensor) -> Tensor:
    forms = node.forms(tensor)
    if sum(len(form.terms) for form in forms.flat) > _SHORT_FORM * forms.size:
        node.units.settle(forms.flat)
    return forms


class _Scaling(NamedTuple):
    """alpha * product + beta * addend, which a runtime works out as one sum."""

    addend: Tensor | None = None
    alpha: mpq = ONE
    beta: mpq = ONE

    def transposed(self) -> "_Scaling":
        return self if self.addend is None else self._replace(addend=self.addend.swapaxes(-1, -2))


def _products(node: Operation, weights: Tensor, values: Tensor, scaling: _Scaling) -> Tensor:
    """[..., i, j] is row i of `weights` times row j of `values`. Zero weights cost nothing."""
    if weights.shape[-1] != values.shape[-1]:
        raise InputError(f"{weights.shape[-1]} weight(s) a unit for {values.shape[-1]} value(s)")
    batch = np.broadcast_shapes(weights.shape[:-2], values.shape[:-2])
    shape = (*batch, weights.shape[-2], values.shape[-2])
    node.units.budget.allot(shape)
    node.units.budget.allot(batch + weights.shape[-2:])
    if not is_constant(weights):
        factors = _shortened(node, weights)[..., None, :], values[..., None, :, :]
        values = node.apply("*", factors).reshape(*shape, 1, weights.shape[-1])
        if scaling.addend is not None:
            spread = np.broadcast_to(scaling.addend, shape)[..., None, None]
            scaling = scaling._replace(addend=spread)
        if scaling.alpha != 1:
            node.units.refuse_run("runtimes differ in which computed factor they scale by alpha")
        return _products(node, np.ones((1, weights.shape[-1])), values, scaling).reshape(shape)
    weights, values = (np.broadcast_to(t, batch + t.shape[-2:]) for t in (weights, values))
    # Paid for once more as work, since a product with a constant leaves no coefficient behind.
    used = nonzero(weights)
    products = int(np.count_nonzero(used)) * shape[-1]
    node.units.budget.spend(8 * products, "tensor entries")
    node.units.budget.require(products + FORM_COST * math.prod(shape), "coefficients")
    addend, alpha, beta = scaling
    addends = None if addend is None else np.broadcast_to(node.forms(addend), shape)
    results = np.empty(shape, object)
    for index in np.ndindex(*batch):
        columns = [np.flatnonzero(row) for row in used[index]]
        exact = [rationals(row[kept]) for row, kept in zip(weights[index], columns)]
        exact = exact if alpha == 1 else [[alpha * w for w in row] for row in exact]
        for j, vector in enumerate(values[index]):
            rows = (list(zip(row, vector[kept])) for row, kept in zip(exact, columns))
            if addends is not None:
                rows = ([*row, (beta, c)] for row, c in zip(rows, addends[index][:, j]))
            results[index][:, j] = tensor_of(node.units.dots(rows, vector, alpha), shape[-2:-1])
    return results


def matrix_product(
    node: Operation, a: Tensor, b: Tensor, scaling: _Scaling | None = None
) -> Tensor:
    if not (a.ndim and b.ndim) or (is_whole(a) and is_whole(b)):
        raise InputError("the factors must be vectors or matrices of floats")
    rows, scaling = a[None] if a.ndim == 1 else a, scaling or _Scaling()
    columns = b[None] if b.ndim == 1 else b.swapaxes(-1, -2)
    if is_constant(b):
        product = _products(node, columns, _shortened(node, rows), scaling.transposed())
        product = product.swapaxes(-1, -2)
    else:
        product = _products(node, rows, _shortened(node, columns), scaling)
    return product.squeeze(tuple(axis for axis, t in ((-2, a), (-1, b)) if t.ndim == 1))


def affine_map(node: Operation, a: Tensor, b: Tensor, c: Tensor | None, *scales: mpq) -> Tensor:
    """a @ b + c for matrices, with the scales of the product and of c if they are not 1."""
    if (a.ndim, b.ndim) != (2, 2):
        raise InputError(f"expected matrices, found shapes {list(a.shape)} and {list(b.shape)}")
    node.units.budget.allot((len(a), b.shape[1]))
    addend = None if c is None else np.broadcast_to(node.forms(c), (len(a), b.shape[1]))
    return matrix_product(node, a, b, _Scaling(addend, *scales))


def _gemm(node: Operation) -> Tensor:
    a, b = (node[i].T if node.attributes[f"trans{x}"] else node[i] for i, x in enumerate("AB"))
    alpha, beta = node.number("alpha"), node.number("beta")
    if node.result_type and not node.result_type.holds(beta):
        node.units.refuse_run(
            f"runtimes differ in whether they round beta to {node.result_type.name}"
        )
    return affine_map(node, a, b, node.optional(2) if beta else None, alpha, beta)


def _window_positions(node: Operation, sizes: tuple[int, ...], kernel: tuple[int, ...]) -> Tensor:
    """[output..., tap...] is the flat place in the image under that tap; -1 in the padding."""
    rank, given = len(sizes), node.attributes
    strides, dilations = given.get("strides", [1] * rank), given.get("dilations", [1] * rank)
    pads, mode = given.get("pads", [0] * 2 * rank), given.get("auto_pad", b"NOTSET")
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
        if given.get("ceil_mode") and (size + padding - reach) % stride:
            count += count * stride < size + before  # the last window starts within the image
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
    padded = np.concatenate([image, np.full((batch, channels, 1), Scalar({}))], axis=2)
    positions = math.prod(places.shape[:rank])
    windows = padded[:, :, places.reshape(positions, -1)]
    patches = windows.reshape(batch, groups, channels // groups, positions, -1).swapaxes(2, 3)
    return _products(
        node,
        kernels.reshape(groups, len(kernels) // groups, -1),
        patches.reshape(batch, groups, positions, -1),
        _Scaling(None if bias is None else bias.reshape(groups, len(kernels) // groups, 1)),
    ).reshape(batch, len(kernels), *places.shape[:rank])


def _transposed_convolution(node: Operation) -> Tensor:
    """The convolution, by the mirrored kernels, of the image with zeros between its entries."""
    x, kernels, given = node.forms(node[0]), node[1], node.attributes
    rank, groups = x.ndim - 2, given["group"]
    if given["auto_pad"] != b"NOTSET" or "output_shape" in given or kernels.ndim != x.ndim:
        raise InputError("expected explicit pads, no output_shape, and a kernel axis for each axis")
    strides, gaps = given.get("strides", [1] * rank), given.get("dilations", [1] * rank)
    pads, extra = given.get("pads", [0] * 2 * rank), given.get("output_padding", [0] * rank)
    sizes = [(size - 1) * stride + 1 for size, stride in zip(x.shape[2:], strides, strict=True)]
    node.units.budget.allot(shape := (*x.shape[:2], *sizes))
    spread = np.full(shape, Scalar({}))
    spread[:, :, *(slice(None, None, stride) for stride in strides)] = x
    reach = [(taps - 1) * gap for taps, gap in zip(kernels.shape[2:], gaps)]
    margins = [r - pad + more for r, pad, more in zip(2 * reach, pads, [0] * rank + extra)]
    mirrored = np.flip(kernels, tuple(range(2, x.ndim)))
    mirrored = mirrored.reshape(groups, -1, *kernels.shape[1:]).swapaxes(1, 2)
    operands = [spread, mirrored.reshape(-1, *mirrored.shape[2:]), node.optional(2)]
    attributes = given | {"strides": [1] * rank, "pads": margins}
    return _convolution(replace(node, operands=operands, attributes=attributes))


def _pooled(node: Operation, *, by_maximum: bool) -> Tensor:
    x, kernel = node.forms(node[0]), tuple(node.attributes["kernel_shape"])
    if x.ndim != 2 + len(kernel):
        raise InputError("expected a kernel size for each axis of the image")
    if node.attributes.get("ceil_mode") and node.attributes.get("count_include_pad"):
        raise InputError("ceil_mode is not supported together with count_include_pad")
    places = _window_positions(node, x.shape[2:], kernel)
    shape, places = (
        (*x.shape[:2], *places.shape[: len(kernel)]),
        places.reshape(-1, math.prod(kernel)),
    )
    node.units.budget.allot((*x.shape[:2], places.size))
    if not (places >= 0).any(1).all():
        raise InputError("a window lies wholly in the padding")
    image = x.reshape(*x.shape[:2], -1)
    if by_maximum:
        places = np.where(places >= 0, places, places.max(1, keepdims=True))
        return node.apply("max", [image[:, :, tap] for tap in places.T]).reshape(shape)
    padded = np.concatenate([image, np.full((*x.shape[:2], 1), Scalar({}))], axis=2)
    counts = ((places >= 0) | bool(node.attributes.get("count_include_pad"))).sum(1)
    total = node.apply("+", [padded[:, :, tap] for tap in places.T])
    return node.apply("/", [total, counts]).reshape(shape)


def _einsum(node: Operation) -> Tensor:
    """Of two operands, as a batch of matrix products."""
    equation = node.attributes["equation"].decode("latin-1").replace(" ", "")
    found = re.fullmatch(r"([A-Za-z]*),([A-Za-z]*)->([A-Za-z]*)", equation)
    left, right, result = found.groups() if found else ("", "", "?")
    if any(len({*each}) < len(each) for each in (left, right, result)) or not (
        {*left} ^ {*right} <= {*result} <= {*left, *right}
    ):
        raise InputError(f"{quoted(equation)} is no product of two tensors, as bi,ij->bj is")
    batch, summed = ([k for k in left if k in right and (k in result) == kept] for kept in (1, 0))
    own = [[k for k in a if k not in b] for a, b in ((left, right), (right, left))]
    if any(node[0].shape[left.index(k)] != node[1].shape[right.index(k)] for k in summed):
        raise InputError("an axis that is summed over must have the same size in both operands")
    matrices, shape = [], list[int]()
    for tensor, names, kept in zip(node.every_operand, (left, right), own):
        moved = tensor.transpose([names.index(k) for k in (*batch, *kept, *summed)])
        shape += moved.shape[len(batch) : len(batch) + len(kept)]
        size = math.prod(moved.shape[len(batch) + len(kept) :])
        matrices.append(moved.reshape(*moved.shape[: len(batch)], -1, size))
    product = matrix_product(node, matrices[0], matrices[1].swapaxes(-1, -2))
    order = [*batch, *own[0], *own[1]]
    return product.reshape((*product.shape[:-2], *shape)).transpose(list(map(order.index, result)))


OPERATORS: dict[str, Operator] = {
    "MatMul": lambda node: matrix_product(node, node[0], node[1]),
    "Gemm": _gemm,
    "Conv": _convolution,
    "ConvTranspose": _transposed_convolution,
    "Einsum": _einsum,
    "MaxPool": partial(_pooled, by_maximum=True),
    "AveragePool": partial(_pooled, by_maximum=False),
}
