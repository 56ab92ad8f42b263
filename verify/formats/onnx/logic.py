"""Comparisons, choices and changes of type. A truth value is 0 or 1."""

from functools import partial, reduce

import numpy as np
from onnx import TensorProto

from verify.formats.float_bits import nonzero
from verify.formats.onnx.model import FORMAT_OF, numpy_type, rounded
from verify.formats.onnx.tensors import (
    Operation,
    Operator,
    Tensor,
    is_constant,
    is_whole,
    rationals,
    tensor_of,
)
from verify.formats.onnx.values import Scalar
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO


def _at_least(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    gaps = node.total((1, a), (-1, b))
    truths = node.apply("heaviside", [gaps])
    node.units.tests.update((truth, (gap, True)) for truth, gap in zip(truths.flat, gaps.flat))
    return truths


def _negated(node: Operation, truths: Tensor) -> Tensor:
    tests, results = node.units.tests, node.stepwise("1 - t", t=truths)
    for result, truth in zip(results.flat, node.forms(truths).flat):
        if truth in tests:
            tests[result] = tests[truth][0], not tests[truth][1]
    return results


def greater(node: Operation, a: Tensor, b: Tensor, *, or_equal: bool = False) -> Tensor:
    return _at_least(node, a, b) if or_equal else _negated(node, _at_least(node, b, a))


def _equal(node: Operation, a: Tensor, b: Tensor) -> Tensor:
    return node.stepwise("p + q - 1", p=_at_least(node, a, b), q=_at_least(node, b, a))


def _counted(least: int, node: Operation) -> Tensor:
    """Whether at least so many of the two operands are true."""
    return _at_least(node, node.apply("+", node.every_operand), np.array(least - 0.5))


def where(node: Operation, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    units = node.units

    def chosen(truths: list[Scalar], yes: list[Scalar], no: list[Scalar]) -> list[Scalar]:
        tests = [units.tests.get(t) or (units.combine([(-ONE, t)]), False) for t in truths]
        pairs = [(y, n) if holds else (n, y) for (_, holds), y, n in zip(tests, yes, no)]
        return units.choose([t for t, _ in tests], [y for y, _ in pairs], [n for _, n in pairs])

    return node.each(chosen, condition, a, b)


def _is_not_finite(node: Operation) -> Tensor:
    """No real number is."""
    node.forms(node[0])  # which refuses a constant that is
    node.units.refuse_run("what it gives depends on whether the run has overflowed")
    return np.zeros(node[0].shape, bool)


def as_integers(constant: Tensor, code: int) -> Tensor:
    """Towards zero, or whether each is not zero."""
    whole = [x != 0 if code == TensorProto.BOOL else int(x) for x in rationals(constant)]
    return np.array(whole, numpy_type(code)).reshape(constant.shape)


def _cast(node: Operation) -> Tensor:
    """Constants are converted. Computed values are real numbers, which only a float run rounds."""
    value, source, target = node[0], node.operand_types[0], node.result_type
    before, code = node.operand_codes[0], node.attributes["to"]
    if node.is_fixed:  # a weight keeps the file's rounding, even if the model is converted later
        source, target = FORMAT_OF.get(before), FORMAT_OF.get(code)
    if before == code or (source and target and source.is_within(target)):
        return value
    dtype, _ = numpy_type(code), numpy_type(before)
    if value.dtype != object:
        if target is not None:
            return reduce(rounded, (target, *node.conversions), value)
        if code == TensorProto.BOOL:
            return nonzero(value)
        return value.astype(dtype) if is_whole(value) else as_integers(value, code)
    if node.is_fixed and is_constant(value):
        if target is None:
            return as_integers(value, code)
        numbers = rationals(value)
        for form in (target, *node.conversions):
            numbers = list(map(form.round, numbers))
        return tensor_of([Scalar({}, x) for x in numbers], value.shape)
    if before == TensorProto.BOOL or (before, code) == (TensorProto.INT32, TensorProto.INT64):
        return value
    if code == TensorProto.BOOL:
        return _negated(node, _equal(node, value, node.rational(ZERO)))
    if target is None:
        raise InputError(f"a computed value cannot be cast to {dtype}")
    if node.is_fixed:
        node.units.refuse_run("it rounds a constant whose own rounding varies between runtimes")
    return node.each(lambda forms: list(map(node.units.narrowed, forms)), value)


OPERATORS: dict[str, Operator] = {
    "Greater": lambda node: greater(node, node[0], node[1]),
    "GreaterOrEqual": lambda node: _at_least(node, node[0], node[1]),
    "Less": lambda node: greater(node, node[1], node[0]),
    "LessOrEqual": lambda node: _at_least(node, node[1], node[0]),
    "Equal": lambda node: _equal(node, node[0], node[1]),
    "Not": lambda node: _negated(node, node[0]),
    "And": partial(_counted, 2),
    "Or": partial(_counted, 1),
    "Xor": lambda node: _negated(node, _equal(node, node[0], node[1])),
    "IsNaN": _is_not_finite,
    "IsInf": _is_not_finite,
    "Where": lambda node: where(node, node[0], node[1], node[2]),
    "Cast": _cast,
    "CastLike": _cast,
}
