"""The reference run: one of the runs that a program allows, the same on every machine.

A sum rounds each product, and adds them from left to right with the bias last. Every other
operation is correctly rounded.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import Extended, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.evaluate import VALUES
from verify.kernel.floats.operations import OPERANDS, operation
from verify.kernel.floats.program import Apply, Choice, Program, Sum
from verify.kernel.floats.rounding import FloatFormat, Overflow
from verify.kernel.formula import ZERO, Real
from verify.kernel.reals import compare

_BEYOND = mpq(2) ** 2**15  # past the end of every format


class Unsettled(InputError):
    """What a run gives depends on what a library makes of an infinity or NaN."""


class _Lost(NamedTuple):
    """No number of the format. `sign` is that of an infinity; 0 for NaN, or if it is not known."""

    sign: int
    cause: str
    is_sure: bool = True  # otherwise it may be finite after all


_Value: TypeAlias = mpq | _Lost


def reference_run(program: Program, point: Sequence[mpq], output: int | None = None) -> list[mpq]:
    """All outputs, or with 0 for all but `output`. Raises `Overflow` if one is not finite."""
    values: list[_Value] = list(point)
    is_finite = True
    for step in program.steps:
        if isinstance(step, Choice):
            values.append(_chosen(*(values[each] for each in step.operands)))
        elif isinstance(step, Apply):
            values.append(_applied(step, [values[each] for each in step.operands]))
        else:
            values.append(_summed(step, values, () if is_finite else step.read))
        is_finite = is_finite and isinstance(values[-1], mpq)
    chosen = program.outputs if output is None else [program.outputs[output]]
    lost = [v for each in (*program.watched, *chosen) if isinstance(v := values[each], _Lost)]
    for value in lost:
        if value.is_sure:
            raise Overflow(value.cause)
    if lost:
        raise Unsettled(f"{lost[0].cause}, and runtimes differ in what follows")
    return [v if isinstance(v := values[each], mpq) else ZERO for each in program.outputs]


def _chosen(test: _Value, yes: _Value, no: _Value) -> _Value:
    if isinstance(test, mpq):
        return yes if test >= 0 else no
    return test._replace(is_sure=False) if test.sign == 0 else yes if test.sign > 0 else no


def _sign(value: Real) -> int:
    return compare(value, ZERO) or 0


def _overflow(step: Sum | Apply, form: FloatFormat, sign: int) -> _Lost:
    return _Lost(sign, f"{step.place}: a number overflows {form.name}")


def _merged(lost: Sequence[_Lost], signs: set[int]) -> _Lost:
    is_sure = any(each.is_sure for each in lost)
    sign = signs.pop() if len(signs) == 1 and all(each.is_sure for each in lost) else 0
    return _Lost(sign, lost[0].cause, is_sure)


def _summed(step: Sum, values: Sequence[_Value], read: Sequence[int]) -> _Value:
    form, total = step.form, ZERO
    weights = dict.fromkeys(read, ZERO) | dict(step.terms) if read else {}
    lost = [(v, w) for each, w in weights.items() if isinstance(v := values[each], _Lost)]
    for term, weight in [*((values[each], w) for each, w in step.terms), (mpq(1), step.bias)]:
        if isinstance(term, _Lost):
            lost.append((term, weight))
        elif term and weight != 0:
            exact = weight * term
            if form is None:
                total += exact  # type: ignore[assignment]  # whole numbers and comparisons
                continue
            try:
                total = form.round(exact := total + form.round(exact))
            except Overflow:
                lost.append((_overflow(step, form, 1), exact))
    if lost:
        return _merged([each for each, _ in lost], {each.sign * _sign(w) for each, w in lost})
    return total


def _applied(step: Apply, operands: Sequence[_Value]) -> _Value:
    formula, _, accuracy = operation(step.op)
    lost = [each for each in operands if isinstance(each, _Lost)]
    if lost and not (accuracy == "exact" and all(each.sign for each in lost)):
        stays = step.op in ("*", "square", "cast") or (step.op == "/" and lost == operands[:1])
        return _merged(lost, set())._replace(is_sure=stays and any(v.is_sure for v in lost))
    # An operation that rounds nothing treats an infinity as it treats any large number.
    at = {n: v if isinstance(v, mpq) else v.sign * _BEYOND for n, v in zip(OPERANDS, operands)}
    try:
        with precision(64):
            value = VALUES.formula(formula, at)
    except InputError as error:
        return _Lost(0, f"{step.place}: {error}")
    if isinstance(value, mpq) and (accuracy == "exact" or step.form is None):
        return value if abs(value) < _BEYOND else lost[0]._replace(sign=_sign(value))
    if step.form is None:
        raise Unsettled(f"{step.place}: not a whole number")

    def enclose(bits: int) -> tuple[Extended, Extended]:
        with precision(bits):
            return ends(VALUES.formula(formula, at))

    try:
        if isinstance(value, mpq):
            return step.form.round(value)
        return step.form.round_enclosed(enclose)
    except Overflow:
        low, high = ends(value)
        return _overflow(step, step.form, (low > 0) - (high < 0))
    except InputError as error:
        return _Lost(0, f"{step.place}: its value {error}", is_sure=False)
