"""The operations of a graph as it is read, each in its own type and none simplified away."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.formats.onnx.budget import Budget
from verify.formats.onnx.values import FORM_COST, Rescaling, Scalar, Values
from verify.kernel.errors import InputError
from verify.kernel.floats.operations import operation
from verify.kernel.floats.program import Choice, Program, Recording, Sum
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.formula import ONE, ZERO, Real, call
from verify.kernel.network import Activation

_SCALING_ROUNDINGS = 2  # of the scale to the node's type, and of the product with it
_SLOPE_ROUNDINGS = 8  # in working out scale / sqrt(variance + epsilon), by whatever route


class Steps(Values):
    """A form is one value of the program, or a number that every run holds exactly."""

    simplifies = False

    def __init__(self, budget: Budget) -> None:
        super().__init__(budget)
        self._recording, self._refusal = Recording(0, None), ""

    def begin(self, place: str, form: FloatFormat | None) -> None:
        self._recording.place, self._recording.float_type = place, form

    def refuse_run(self, reason: str) -> None:
        self._refusal = self._refusal or f"{self._recording.place}: {reason}"

    def inputs(self, count: int) -> list[Scalar]:
        self._recording.inputs += count
        return list(map(self._form, range(self._recording.inputs - count, self._recording.inputs)))

    def _form(self, value: int) -> Scalar:
        self.budget.spend(FORM_COST, "coefficients")
        return Scalar({value: ONE})

    def _value(self, form: Scalar) -> int:
        return next(iter(form.terms)) if form.terms else self._recording.constant(form.offset)

    def _holds(self, number: Real) -> bool:
        form = self._recording.float_type
        return isinstance(number, mpq) and (form is None or form.holds(number))

    def _sum(
        self,
        parts: Sequence[tuple[Real, Scalar]],
        read: Sequence[int] = (),
        spare: int = 0,
        gain: mpq = ZERO,
    ) -> Scalar:
        self.budget.spend(len(parts), "coefficients")
        terms, bias = [], ZERO
        for weight, form in parts:
            if not form.terms and not bias and weight in (1, -1):
                bias = form.offset if weight == 1 else -form.offset
            elif weight != 0 and (form.terms or form.offset):
                terms.append((self._value(form), weight))
        read = read or [self._value(form) for weight, form in parts if weight == 0]
        recording = self._recording
        step = Sum(terms, bias, recording.float_type, recording.place, read, spare, gain)
        return self._form(recording.add(step))

    def combine(self, parts: Sequence[tuple[mpq, Scalar]]) -> Scalar:
        has_one_order = len(parts) <= 2 or self._recording.float_type is None
        if has_one_order and not any(form.terms for _, form in parts):
            products = [weight * form.offset for weight, form in parts]
            if all(map(self._holds, [*products, total := sum(products, ZERO)])):
                return Scalar({}, total)
        return self._sum(parts)

    def dots(
        self, rows: Iterable[Sequence[tuple[mpq, Scalar]]], read: Sequence[Scalar], scale: mpq
    ) -> list[Scalar]:
        values = [self._value(form) for form in read if form.terms]
        if scale == 1:
            return [self._sum(row, values) for row in rows]
        gain = max(abs(scale), 1 / abs(scale), ONE) if scale else ONE
        return [
            self._sum(row, values, _SCALING_ROUNDINGS, gain * max([ONE, *(abs(w) for w, _ in row)]))
            for row in rows
        ]

    def _applied(self, op: str, *forms: Scalar) -> Scalar:
        if not any(form.terms for form in forms) and operation(op).accuracy != "library":
            with suppress(InputError):
                value = call(op, *(form.offset for form in forms))
                if isinstance(value, mpq) and self._holds(value):
                    return Scalar({}, value)
        for factor, other in (forms, forms[::-1]) if op == "*" else ():
            if not factor.terms and self._holds(factor.offset):
                return self._sum([(factor.offset, other)])
        return self._form(self._recording.apply(op, list(map(self._value, forms))))

    def apply(self, op: str, *columns: Sequence[Scalar]) -> list[Scalar]:
        return [self._applied(op, *forms) for forms in zip(*columns)]

    def activate(self, activation: Activation, forms: Sequence[Scalar]) -> list[Scalar]:
        return [self._form(self._recording.activate(activation, self._value(f))) for f in forms]

    def choose(
        self, tests: Sequence[Scalar], yes: Sequence[Scalar], no: Sequence[Scalar]
    ) -> list[Scalar]:
        def chosen(test: Scalar, a: Scalar, b: Scalar) -> Scalar:
            if not test.terms:
                return a if test.offset >= 0 else b
            operands = self._value(test), self._value(a), self._value(b)
            return self._form(self._recording.add(Choice(operands, self._recording.place)))

        return list(map(chosen, tests, yes, no))

    def rescale(self, forms: Sequence[Scalar], maps: Iterable[Rescaling]) -> list[Scalar]:
        results = []
        for form, (slope, mean, bias, gain) in zip(forms, maps):
            parts = [(ONE, Scalar({}, bias)), (slope, form), (-slope, Scalar({}, mean))]
            results.append(self._sum(parts, (), _SLOPE_ROUNDINGS, gain))
        return results

    def narrowed(self, form: Scalar) -> Scalar:
        return self._form(self._recording.apply("cast", [self._value(form)]))

    def settle(self, forms: Iterable[Scalar]) -> None:
        """Each is one value already."""

    def program(self, outputs: Sequence[Scalar]) -> Program:
        self._recording.float_type = None
        values = list(map(self._value, outputs))
        return Program(self._recording.inputs, self._recording.steps, values, (), self._refusal)
