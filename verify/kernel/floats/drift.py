"""How far a float run can drift from what its program gives without rounding.

A sum has t terms: its products and its bias. In any order, fused or not, a term meets at most one
rounding as a product, t - 1 in sums, and one more if a wider accumulator is narrowed at the end. So
the sum is off by at most ((1 + u)^(t+1) - 1) * sum |term|, plus what its 2t roundings lose to
underflow. Errors pass through the other operations by the mean value theorem.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from flint import arb
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, Value, ball, enclose_constant, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.evaluate import VALUES
from verify.kernel.floats.noise import NOTHING, Noise, Noisy, combination
from verify.kernel.floats.operations import OPERANDS, operation
from verify.kernel.floats.program import Apply, Choice, Program, Sum
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.formula import Formula
from verify.kernel.reals import enclose_at
from verify.kernel.region import Region, Span

IEEE = "IEEE 754 arithmetic that rounds to nearest and underflows gradually"
LIBRARY_ROUNDOFFS = 16
LIBRARY = f"library functions within {LIBRARY_ROUNDOFFS} unit roundoffs times max(1, |true value|)"

_Box = tuple[tuple[mpq, mpq], ...]


class Drift(NamedTuple):
    """A bound on |run - exact|. If it is infinite, `obstacle` names the operation."""

    bound: Extended
    obstacle: str = ""


@dataclass
class _Tracked:
    """A value in exact arithmetic, and what a run adds to it."""

    exact: Noisy
    error: Noisy = NOTHING
    is_unsigned: bool = False  # it is negative neither in exact arithmetic nor in any run
    constant: mpq | None = None  # the same in both
    unrounded: "tuple[_Tracked, arb] | None" = None  # of a sum: before its own rounding, and that

    @cached_property
    def slip(self) -> arb:
        return self.error.hull().abs_upper()

    @cached_property
    def size(self) -> arb:
        return self.exact.hull().abs_upper() + self.slip

    def around(self, distance: arb) -> Value:
        """Holds the exact value, the run's if that is within `distance`, and all between."""
        if self.constant is not None:
            return self.constant
        reach = self.exact.hull() + _either_sign(distance)
        return reach.nonnegative_part() if self.is_unsigned else reach


_Value: TypeAlias = _Tracked | str  # a string says why the value may be infinite or NaN


def _either_sign(size: arb) -> arb:
    return size.union(-size)


def _enclosed(formula: Formula, operands: Sequence[Value]) -> arb:
    try:
        return ball(VALUES.formula(formula, dict(zip(OPERANDS, operands))))
    except InputError:
        return arb.nan()


def _mirrors(program: Program) -> dict[int, int]:
    """For each relu(-z), the earlier value that is relu(z)."""
    relus: dict[object, int] = {}
    mirrors = {}
    for number, step in enumerate(program.steps, program.inputs):
        if isinstance(step, Apply) and step.op == "relu" and step.operands[0] >= program.inputs:
            z = program.steps[step.operands[0] - program.inputs]
            if isinstance(z, Sum):
                if (key := (tuple((v, -w) for v, w in z.terms), -z.bias)) in relus:
                    mirrors[number] = relus[key]
                relus[tuple(z.terms), z.bias] = number
    return mirrors


class _Drift:
    """Use inside `with precision(bits)`."""

    def __init__(self, program: Program, noise: Noise, tick: Callable[[], None]) -> None:
        self._program, self._noise, self._tick = program, noise, tick
        self._mirrors = _mirrors(program) if noise.correlated else {}
        self._weights = {
            number: [ball(enclose_constant(weight)) for _, weight in step.terms]
            for number, step in enumerate(program.steps, program.inputs)
            if isinstance(step, Sum)
        }
        self._relus: dict[int, _Tracked] = {}  # as if their own sums were not rounded

    def over(self, box: _Box) -> list[Drift]:
        values: list[_Value] = [
            _Tracked(self._noise.between(ball(low), ball(high)), is_unsigned=low >= 0)
            for low, high in box
        ]
        is_finite = True
        self._relus.clear()
        for step in self._program.steps:
            self._tick()
            read = step.read if isinstance(step, Sum) and not is_finite else ()
            operands = [values[each] for each in step.operands]
            tracked = [each for each in operands if isinstance(each, _Tracked)]
            lost = [v for v in (*operands, *(values[each] for each in read)) if isinstance(v, str)]
            if isinstance(step, Choice):
                values.append(self._chosen(*operands))
            elif lost:
                values.append(lost[0])
            elif isinstance(step, Sum):
                values.append(self._summed(step, self._weights[len(values)], tracked))
            else:
                values.append(self._applied(step, len(values), tracked))
            is_finite = is_finite and isinstance(values[-1], _Tracked)
        lost = [v for each in self._program.watched if isinstance(v := values[each], str)]
        return [
            Drift(INFINITY, value) if isinstance(value, str) else Drift(ends(value.slip)[1])
            for value in (lost[0] if lost else values[each] for each in self._program.outputs)
        ]

    def _plus(self, error: Noisy, own: arb) -> Noisy:
        return combination([(1, error), (1, self._noise.between(-own, own))])

    def _summed(self, step: Sum, weights: Sequence[arb], values: Sequence[_Tracked]) -> _Value:
        bias, form = ball(enclose_constant(step.bias)), step.form
        pairs = list(zip(weights, values))
        z = _Tracked(
            combination(((w, value.exact) for w, value in pairs), bias),
            combination((w, value.error) for w, value in pairs),
            bool(bias >= 0) and all(w >= 0 and value.is_unsigned for w, value in pairs),
        )
        if form is None or step.is_exact:
            constant = step.bias if not pairs and isinstance(step.bias, mpq) else None
            return replace(z, constant=constant, unrounded=(z, arb(0)))
        magnitude = sum((abs(w) * value.size for w, value in pairs), abs(bias))
        terms = len(pairs) + (not bias.is_zero())
        growth = (1 + ball(form.roundoff)) ** (terms + 1 + step.spare)
        # What underflows between two factors of a weight is magnified by the factors that remain.
        partial = ball(step.gain) * sum((v.size + 1 for v in values if step.gain), arb(0))
        underflows = 2 * terms + step.spare * (terms + partial)
        rounding = (growth - 1) * magnitude + growth * underflows * ball(form.underflow)
        if not magnitude + rounding + growth * partial <= ball(form.largest):  # each partial sum
            return f"{step.place}: a number may overflow {form.name}"
        return replace(z, error=self._plus(z.error, rounding), unrounded=(z, rounding))

    def _applied(self, step: Apply, number: int, values: Sequence[_Tracked]) -> _Value:
        formula, derivatives, accuracy = operation(step.op)
        noise, form = self._noise, step.form
        spans = [value.around(arb(0)) for value in values]
        reach = [value.around(value.slip) for value in values]
        image, whole = _enclosed(formula, spans), _enclosed(formula, reach)
        if not (image.is_finite() and whole.is_finite()):
            return f"{step.place}: an operand may lie where the operation has no finite value"
        if not derivatives:
            jump = arb(0) if values[0].slip.is_zero() else 2 * whole.rad()
            error, own = NOTHING, jump
        elif step.op in ("max", "min") and ball(reach[0]).overlaps(ball(reach[1])):
            error, own = NOTHING, values[0].slip.max(values[1].slip)
        else:
            error, own = self._passed_on(derivatives, values, reach)
        if not own.is_finite():
            is_root = step.op == "sqrt"  # which is steep at 0, but moves by at most the root
            error, own = NOTHING, values[0].slip.upper().sqrt() if is_root else 2 * whole.rad()
        exact = noise.within(image)
        if step.op == "relu" and noise.correlated:
            exact, error = self._relu(number, values[0], error)
        if form is not None and accuracy != "exact":
            size = (image.abs_upper() + error.hull().abs_upper() + own).min(whole.abs_upper())
            if accuracy == "library":
                last = LIBRARY_ROUNDOFFS * ball(form.roundoff) * size.max(arb(1))
            else:
                last = 3 * (ball(form.roundoff) * size + ball(form.underflow))
            if not size + last <= ball(form.largest):
                return f"{step.place}: a number may overflow {form.name}"
            own += last
        return _Tracked(exact, self._plus(error, own), accuracy != "library" and bool(whole >= 0))

    def _passed_on(
        self, derivatives: Sequence[Formula], values: Sequence[_Tracked], reach: Sequence[Value]
    ) -> tuple[Noisy, arb]:
        """What becomes of the operands' errors, and a bound on what becomes of their own
        rounding, if they are sums."""
        parts, own = [], arb(0)
        for derivative, value in zip(derivatives, values):
            if not value.slip.is_zero():
                z, rounding = value.unrounded or (value, arb(0))
                if not (slopes := _enclosed(derivative, reach)).is_finite():
                    return NOTHING, arb.nan()
                rest = slopes.rad() * z.slip
                parts += [(slopes.mid(), z.error), (arb(1), self._noise.between(-rest, rest))]
                own += slopes.abs_upper() * rounding
        return combination(parts), own

    def _relu(self, number: int, value: _Tracked, error: Noisy) -> tuple[Noisy, Noisy]:
        exact = self._noise.relu(value.exact)
        mirror = self._relus.get(self._mirrors.get(number, -1))
        if mirror is not None and value.unrounded is not None:
            # relu(z) = relu(-z) + z, so a value that such a pair carries gains no noise.
            z = value.unrounded[0]
            exact = combination([(1, mirror.exact), (1, z.exact)])
            error = combination([(1, mirror.error), (1, z.error)])
        self._relus[number] = _Tracked(exact, error)
        return exact, error

    def _chosen(self, test: _Value, yes: _Value, no: _Value) -> _Value:
        if isinstance(test, str):
            return test
        reach = ball(test.around(test.slip))
        if reach >= 0 or reach < 0:
            return yes if reach >= 0 else no
        if isinstance(yes, str) or isinstance(no, str):
            return yes if isinstance(yes, str) else no
        own = yes.slip.max(no.slip)
        if not test.slip.is_zero():
            # A run takes the other branch only where the test is within its error of 0.
            gap = combination([(1, yes.exact), (-1, no.exact)])
            ratio = gap.multiple_of(test.exact)
            rest = combination([(1, gap), (-ratio, test.exact)])
            own += abs(ratio) * test.slip + rest.hull().abs_upper()
        exact = self._noise.within(yes.exact.hull().union(no.exact.hull()))
        return _Tracked(exact, self._plus(NOTHING, own), yes.is_unsigned and no.is_unsigned)


def _covering(span: Span, form: FloatFormat) -> tuple[mpq, mpq]:
    """A bounded rational interval with every number of the format that is in `span`."""
    low = -INFINITY if span.low is None else enclose_at(span.low, 64)[0]
    high = INFINITY if span.high is None else enclose_at(span.high, 64)[1]
    first, last = (mpq(min(max(end, -form.largest), form.largest)) for end in (low, high))
    return first, last


def enclose_drift(
    program: Program,
    region: Region,
    form: FloatFormat,
    splits: int,
    tick: Callable[[], None],
    *,
    correlated: bool,
) -> list[Drift]:
    """For each output, a bound on |run - exact| at all inputs of the format in `region`.

    A finite bound also shows that no overflow reaches the output. The box with the worst bound is
    halved `splits` times, and the boxes always cover the region. `correlated` lets errors cancel
    from layer to layer, at a cost of weights times units for each box.
    """
    with precision(form.bits + 64):
        drift = _Drift(program, Noise(correlated=correlated), tick)

        def entry(box: _Box) -> tuple[Extended, _Box, list[Drift]]:
            bounds = drift.over(box)
            return -max(bounds).bound, box, bounds

        boxes = sorted(entry(tuple(_covering(s, form) for s in p.spans)) for p in region.parts)
        for _ in range(splits):
            _, box, _ = heapq.heappop(boxes)
            axis = max(range(len(box)), key=lambda index: box[index][1] - box[index][0])
            low, high = box[axis]
            for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
                heapq.heappush(boxes, entry((*box[:axis], half, *box[axis + 1 :])))
    return [max(bounds) for bounds in zip(*(bounds for _, _, bounds in boxes))]
