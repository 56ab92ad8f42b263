"""Operators that combine the entries along axes: reductions, softmax and normalisations."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from gmpy2 import mpq
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from verify.formats.onnx.logic import greater
from verify.formats.onnx.tensors import Operation, Operator, Tensor, rationals, tensor_of
from verify.formats.onnx.values import Rescaling, Scalar
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, call

Axes = tuple[int, ...]
_MOST_PAIRED = 32  # entries of a softmax that gets a unit for each pair


def reduced(node: Operation, op: str, x: Tensor, axes: Axes) -> Tensor:
    """`op` over `axes`, which keep the size 1."""
    if not x.size:
        raise InputError("there is nothing to reduce")
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    slices = np.moveaxis(x, axes, range(len(axes))).reshape(-1, math.prod(shape))
    if op == "*" and len(slices) > 2:
        node.units.refuse_run("where a product overflows depends on the order of its factors")
    return node.apply(op, list(slices)).reshape(shape)


def _mean(node: Operation, x: Tensor, axes: Axes) -> Tensor:
    count = mpq(math.prod(x.shape[axis] for axis in axes))
    return node.stepwise("s/n", s=reduced(node, "+", x, axes), n=count)


def _summed(inner: str, outer: str, node: Operation, x: Tensor, axes: Axes) -> Tensor:
    return node.stepwise(outer, s=reduced(node, "+", node.stepwise(inner, x=x), axes))


norm_1, norm_2 = partial(_summed, "abs(x)", "s"), partial(_summed, "x^2", "sqrt(s)")


def _exponentials(node: Operation, x: Tensor, axes: Axes) -> tuple[Tensor, Tensor, Tensor]:
    """A shift, exp(x - shift) and its sum. Runtimes shift by the maximum."""
    if node.units.simplifies:
        powers = node.apply("exp", [x])
        return np.zeros(()), powers, reduced(node, "+", powers, axes)
    top = reduced(node, "max", x, axes)
    powers = node.stepwise("exp(x - top)", x=x, top=top)
    # One term is exp(0), so this maximum changes nothing; it lets a bound keep away from 0.
    return top, powers, node.stepwise("max(s, 1/2)", s=reduced(node, "+", powers, axes))


def _log_sum_exp(node: Operation, x: Tensor, axes: Axes) -> Tensor:
    shift, _, total = _exponentials(node, x, axes)
    return node.stepwise("log(s) + shift", s=total, shift=shift)


def softmax(node: Operation, x: Tensor, axis: int, *, log: bool = False) -> Tensor:
    if node.units.simplifies and x.shape[axis] <= _MOST_PAIRED:
        # Each entry stands once in 1 / sum of exp(x_j - x_i), so that enclosures are tight.
        node.units.settle(node.forms(x).flat)
        powers = node.stepwise(
            "exp(a - b)", a=np.expand_dims(x, axis + 1), b=np.expand_dims(x, axis)
        )
        total = reduced(node, "+", powers, (axis,)).reshape(x.shape)
        return node.stepwise("-log(s)" if log else "1/s", s=total)
    shift, powers, total = _exponentials(node, x, (axis,))
    if log:
        return node.stepwise("d - log(s)", d=node.total((1, x), (-1, shift)), s=total)
    return node.apply("/", [powers, total])


def _softmax(node: Operation, *, log: bool) -> Tensor:
    x, axis = node[0], normalize_axis_index(node.attributes["axis"], node[0].ndim)
    # Before opset 13, all axes from this one on count as one.
    flat = x.reshape(*x.shape[:axis], -1) if node.opset < 13 else x
    return softmax(node, flat, axis, log=log).reshape(x.shape)


def _reduction(function: Callable[[Operation, Tensor, Axes], Tensor], node: Operation) -> Tensor:
    x, given = node[0], node.integers("axes", 1)
    every = () if node.attributes.get("noop_with_empty_axes") else range(x.ndim)
    axes = normalize_axis_tuple(given or every, x.ndim)
    result = function(node, x, axes)
    return result if node.attributes["keepdims"] else result.squeeze(axes)


def _by(op: str) -> Operator:
    return partial(_reduction, lambda node, x, axes: reduced(node, op, x, axes))


def _global_pool(function: Callable[[Operation, Tensor, Axes], Tensor], node: Operation) -> Tensor:
    return function(node, node[0], tuple(range(2, node[0].ndim)))


def _running_maxima(node: Operation, x: Tensor) -> Tensor:
    """Along the first axis, in logarithmically many layers."""
    x, reach = node.forms(x), 1
    while reach < len(x):
        x = np.concatenate([x[:reach], node.apply("max", [x[reach:], x[:-reach]])])
        reach *= 2
    return x


def place_of_maximum(node: Operation, x: Tensor, axis: int, *, last: bool = False) -> Tensor:
    """The number of cuts of the axis that have the maximum behind them. The axis is dropped."""
    x = np.moveaxis(x, axis, 0)
    if len(x) == 1:
        return np.zeros(x.shape[1:], np.int64)
    before, behind = _running_maxima(node, x[:-1]), _running_maxima(node, x[:0:-1])[::-1]
    return reduced(node, "+", greater(node, behind, before, or_equal=last), (0,))[0, ...]


def _place(sign: int, node: Operation) -> Tensor:
    given, x = node.attributes, node.total((sign, node[0]))
    axis = normalize_axis_index(given["axis"], x.ndim)
    places = place_of_maximum(node, x, axis, last=bool(given.get("select_last_index")))
    return np.expand_dims(places, axis) if given["keepdims"] else places


def _top(node: Operation) -> Tensor:
    """The values alone, by a sorting network that compares neighbours."""
    given = node.attributes
    (count,) = [given["k"]] if "k" in given else node.required("k", 1)
    x = np.moveaxis(node.forms(node[0]), given["axis"], 0).copy()
    if not 0 <= count <= len(x) or not given.get("sorted", 1):
        raise InputError(f"expected sorted=1, and k from 0 to {len(x)}")
    ops = ("max", "min") if given.get("largest", 1) else ("min", "max")
    for turn in range(len(x)):
        ahead, behind = x[turn % 2 : len(x) - 1 : 2], x[turn % 2 + 1 :: 2]
        ahead[...], behind[...] = (node.apply(op, [ahead, behind]) for op in ops)
    return np.moveaxis(x[:count], 0, given["axis"])


def _cumulative_sum(node: Operation) -> Tensor:
    (axis,), step = node.required("axis", 1), -1 if node.attributes["reverse"] else 1
    x, own = np.moveaxis(node.forms(node[0]), axis, 0)[::step], not node.attributes["exclusive"]
    node.units.budget.allot([len(x), x.size])
    zero = np.full(x.shape[1:], Scalar({}))
    sums = [node.apply("+", [zero, *(x[i, ...] for i in range(k + own))]) for k in range(len(x))]
    return np.moveaxis(np.stack(sums)[::step], 0, axis)


def _standardised(
    node: Operation, x: Tensor, axes: Iterable[int], *, centre: bool = True
) -> Tensor:
    axes = tuple(axes)
    if centre:
        node.units.refuse_run("runtimes work out the variance in ways that round differently")
        x = node.total((1, x), (-1, _mean(node, x, axes)))
    node.units.settle(node.forms(x).flat)
    variance = _mean(node, node.stepwise("x^2", x=x), axes)
    return node.stepwise("x/sqrt(v + e)", x=x, v=variance, e=node.number("epsilon"))


def _scaled(node: Operation, x: Tensor, scale: Tensor, bias: Tensor | None) -> Tensor:
    x = node.apply("*", [x, scale])
    return x if bias is None else node.apply("+", [x, bias])


def _layer_normalization(node: Operation, *, centre: bool) -> Tensor:
    x, first = node[0], normalize_axis_index(node.attributes["axis"], node[0].ndim)
    x = _standardised(node, x, range(first, x.ndim), centre=centre)
    node.units.refuse_run("runtimes choose the type in which they work it out")
    return _scaled(node, x, node[1], node.optional(2))


def _group_normalization(node: Operation) -> Tensor:
    """An instance normalisation has a group for each channel."""
    x = node[0]
    groups = x.reshape(len(x), node.attributes.get("num_groups") or x.shape[1], -1)
    # Scale and bias are for each channel or, in opset 18, for each group.
    result = _standardised(node, groups, [2]).reshape(len(x), node[1].size, -1)
    return _scaled(node, result, node[1][:, None], node[2][:, None]).reshape(x.shape)


def _batch_normalization(node: Operation) -> Tensor:
    """scale * (x - mean) / sqrt(variance + epsilon) + bias, channel by channel."""
    if node.attributes.get("training_mode") or node.attributes.get("is_test") == 0:
        raise InputError("the node is in training mode; export the model for inference")
    x, *statistics = node.every_operand
    shape = x.shape[1:] if node.attributes.get("spatial") == 0 else x.shape[1:2] or (1,)
    if any(each.shape != shape for each in statistics):
        raise InputError(f"scale, bias, mean and variance must have the shape {list(shape)}")
    node.units.budget.spend(8 * (x.size + statistics[0].size), "coefficients")
    epsilon, form, maps = node.number("epsilon"), node.result_type, []
    for scale, bias, mean, variance in zip(*map(rationals, statistics)):
        if (spread := variance + epsilon) <= 0:
            raise InputError("variance + epsilon must be positive")
        if form and not max(form.underflow / form.roundoff, abs(epsilon)) <= spread <= form.largest:
            node.units.refuse_run(f"variance + epsilon may lose its digits in {form.name}")
        slope = call("/", ONE, call("sqrt", spread)) * scale
        root = math.isqrt(int(1 / spread)) + 1
        maps.append(Rescaling(slope, mean, bias, max(abs(scale), ONE) * root))
    by_channel = tensor_of(maps, shape + (1,) * (x.ndim - 1 - len(shape)))
    forms = node.units.rescale(list(node.forms(x).flat), np.broadcast_to(by_channel, x.shape).flat)
    return tensor_of(forms, x.shape)


COUNTS: dict[str, Operator] = {  # which may give computed integers
    "ArgMax": partial(_place, 1),
    "ArgMin": partial(_place, -1),
    "ReduceSum": _by("+"),
}
OPERATORS: dict[str, Operator] = {
    **COUNTS,
    "ReduceProd": _by("*"),
    "ReduceMax": _by("max"),
    "ReduceMin": _by("min"),
    "ReduceMean": partial(_reduction, _mean),
    "ReduceL1": partial(_reduction, norm_1),
    "ReduceL2": partial(_reduction, norm_2),
    "ReduceSumSquare": partial(_reduction, partial(_summed, "x^2", "s")),
    "ReduceLogSum": partial(_reduction, partial(_summed, "x", "log(s)")),
    "ReduceLogSumExp": partial(_reduction, _log_sum_exp),
    "GlobalAveragePool": partial(_global_pool, _mean),
    "GlobalMaxPool": partial(_global_pool, lambda node, x, axes: reduced(node, "max", x, axes)),
    "TopK": _top,
    "CumSum": _cumulative_sum,
    "Softmax": partial(_softmax, log=False),
    "LogSoftmax": partial(_softmax, log=True),
    "LayerNormalization": partial(_layer_normalization, centre=True),
    "RMSNormalization": partial(_layer_normalization, centre=False),
    "InstanceNormalization": _group_normalization,
    "GroupNormalization": _group_normalization,
    "BatchNormalization": _batch_normalization,
}


def _on_integers(function: np.ufunc) -> Operator:
    return partial(
        _reduction, lambda _, x, axes: np.asarray(function.reduce(x, axes, x.dtype, keepdims=True))
    )


ON_INTEGERS = {
    "ReduceSum": _on_integers(np.add),
    "ReduceProd": _on_integers(np.multiply),
    "ReduceMax": _on_integers(np.maximum),
    "ReduceMin": _on_integers(np.minimum),
}
