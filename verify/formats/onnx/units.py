"""The units of a graph as it is read, and the layers that they make."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from gmpy2 import mpq

from verify.formats.onnx.budget import Budget
from verify.formats.onnx.layers import Affine, Unit, behind, lay_out, with_branches
from verify.formats.onnx.values import FORM_COST, Rescaling, Scalar, Values
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.floats.rounding import FloatFormat
from verify.kernel.formula import ONE, ZERO, Call, Real, Variable, bits, call
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import IDENTITY, Activation, Net, argument_names

_NOTHING = Activation.of(Call("*", (ZERO, Variable("z"))))


class Units(Values):
    """Units by number. Those of level 0 are the inputs, in order."""

    simplifies = True

    def __init__(self, budget: Budget) -> None:
        super().__init__(budget)
        self._units: list[Unit] = []
        self._inputs = 0
        self._partial: set[int] = set()  # units that may have no value
        self._moved: set[int] = set()  # into a branch
        self._cancelled: set[int] = set()  # perhaps, from some sum

    def begin(self, place: str, form: FloatFormat | None) -> None:
        """Layers have neither nodes nor types."""

    def refuse_run(self, reason: str) -> None:
        """Nor are they run."""

    def narrowed(self, form: Scalar) -> Scalar:
        return form

    def _add(self, unit: Unit) -> Scalar:
        if unit.may_be_undefined:
            self._partial.add(len(self._units))
        self._units.append(unit)
        return Scalar({len(self._units) - 1: ONE})

    def _pay_for_units(self, count: int) -> None:
        self.budget.spend(count, "units")
        self.budget.spend(FORM_COST * count, "coefficients")

    def inputs(self, count: int) -> list[Scalar]:
        self._pay_for_units(count)
        self._inputs += count
        return [self._add(Unit(0, IDENTITY, ())) for _ in range(count)]

    def combine(self, parts: Sequence[tuple[mpq, Scalar]]) -> Scalar:
        """The sum of weight * form over `parts`."""
        offset = self._offset((weight, form.offset) for weight, form in parts if form.offset)
        varying = [part for part in parts if part[1].terms and part[0]]
        self.budget.spend(FORM_COST, "coefficients")
        self._note_cancelled(form for weight, form in parts if not weight)
        if len(varying) == 1 and varying[0][0] == 1:
            return Scalar(varying[0][1].terms, offset, varying[0][1].size)  # terms never change
        counts = [len(form.terms) for _, form in varying]
        sizes = [bits(weight) + form.size for weight, form in varying]
        self.budget.spend(sum(counts), "coefficients")
        self.budget.spend(sum(map(int.__mul__, counts, sizes)), "bits of numbers")
        terms: dict[int, mpq] = {}
        for weight, form in varying:
            for unit, c in form.terms.items():
                product = weight if c is ONE else weight * c
                terms[unit] = terms[unit] + product if unit in terms else product
        if len(terms) == sum(counts):
            return Scalar(terms, offset, _checked(max(sizes, default=1)))
        self._cancelled.update(unit for unit, c in terms.items() if not c)
        terms = {unit: c for unit, c in terms.items() if c}
        return Scalar(terms, offset, _checked(max(map(bits, terms.values()), default=1)))

    def dots(
        self, rows: Iterable[Sequence[tuple[mpq, Scalar]]], read: Sequence[Scalar], scale: mpq
    ) -> list[Scalar]:
        self._note_cancelled(read)
        return list(map(self.combine, rows))

    def _note_cancelled(self, forms: Iterable[Scalar]) -> None:
        if self._partial:
            self._cancelled.update(unit for form in forms for unit in form.terms)

    def apply(self, op: str, *columns: Sequence[Scalar]) -> list[Scalar]:
        """What is piecewise linear becomes ReLUs. Constants stay so, as they may become weights."""
        places = list(zip(*columns))
        if op in ("max", "min"):
            a, b = columns if any(form.terms for form in columns[0]) else columns[::-1]
            sign = ONE if op == "max" else -ONE
            gaps = [self.combine([(sign, x), (-sign, y)]) for x, y in zip(a, b)]
            return [
                self.combine([(ONE, y), (sign, r)]) for y, r in zip(b, self.apply("relu", gaps))
            ]
        if op == "abs":
            both = [*columns[0], *(self.combine([(-ONE, form)]) for form in columns[0])]
            halves = self.apply("relu", both)
            return [
                self.combine([(ONE, a), (ONE, b)]) for a, b in zip(halves, halves[len(places) :])
            ]
        results = [self._linear(op, *forms) for forms in places]
        rest = [forms for forms, result in zip(places, results) if result is None]
        units = iter(self._nonlinear(op, rest))
        return [result or next(units) for result in results]

    def _linear(self, op: str, *forms: Scalar) -> Scalar | None:
        first, last = forms[0], forms[-1]
        if op == "/" and not last.terms:
            if last.offset == 0:
                raise InputError("division by zero")
            return self.combine([(1 / last.offset, first)])
        if op == "*" and not (first.terms and last.terms):
            return self.combine([(last.offset, first) if first.terms else (first.offset, last)])
        if op == "^" and first.terms and not last.terms and last.offset in (0, 1):
            return first if last.offset else Scalar({}, ONE)
        if not any(form.terms for form in forms):
            value = call(op, *(form.offset for form in forms))
            return self.combine([(value, Scalar({}, ONE))]) if isinstance(value, mpq) else None
        return None

    def _nonlinear(self, op: str, places: Sequence[Sequence[Scalar]]) -> list[Scalar]:
        if op in FUNCTIONS:
            return self.activate(Activation(op), [z for (z,) in places])
        gates = []
        for forms in places:
            varying = list(dict.fromkeys(form for form in forms if form.terms)) or [forms[0]]
            names = dict(zip(varying, map(Variable, argument_names(len(varying)))))
            formula = Call(op, tuple(names.get(form, form.offset) for form in forms))
            if op == "*" and len(varying) == 1:
                formula = Call("^", (Variable("z"), mpq(2)))
            gates.append((Activation.of(formula), [(f.terms, f.offset) for f in varying]))
        return self._layer(gates)

    def choose(
        self, tests: Sequence[Scalar], yes: Sequence[Scalar], no: Sequence[Scalar]
    ) -> list[Scalar]:
        results: list[Scalar | None] = []
        open_ended = []
        for test, a, b in zip(tests, yes, no):
            results.append(self._simple_choice(test, a, b))
            if results[-1] is None:
                open_ended.append([(form.terms, form.offset) for form in (test, a, b)])
        gates = iter(self._layer(with_branches(self._units, open_ended, self.budget, self._moved)))
        return [result or next(gates) for result in results]

    def _simple_choice(self, test: Scalar, a: Scalar, b: Scalar) -> Scalar | None:
        """A ReLU if the branches are linear and meet at the jump; a step if they are parallel."""
        if not test.terms:
            return a if test.offset >= 0 else b
        gap, (unit, weight) = self.combine([(ONE, a), (-ONE, b)]), next(iter(test.terms.items()))
        slope = gap.terms.get(unit, ZERO) / weight
        rest = self.combine([(ONE, gap), (-slope, test)])
        if rest.terms:
            return None
        parts = [(c, name) for c, name in ((slope, "relu"), (rest.offset, "heaviside")) if c]
        return self.combine([(ONE, b), *((c, self.apply(name, [test])[0]) for c, name in parts)])

    def _offset(self, products: Iterable[tuple[mpq, mpq]]) -> mpq:
        total = ZERO
        for weight, value in products:
            total += weight * value
            self.budget.spend(_checked(bits(total)), "bits of numbers")
        return total

    def _layer(self, units: Sequence[tuple[Activation, Sequence[Affine]]]) -> list[Scalar]:
        """For each activation and its arguments a unit, all in one layer."""
        self._pay_for_units(len(units))
        self.budget.spend(sum(len(t) for _, each in units for t, _ in each), "tensor entries")
        arguments = [[self._argument(*affine) for affine in each] for _, each in units]
        level = 1 + max((argument.level for each in arguments for argument in each), default=0)
        return [
            self._add(Unit(level, activation, tuple(a.arguments[0] for a in each)))
            for (activation, _), each in zip(units, arguments)
        ]

    def _argument(self, terms: Mapping[int, Real], bias: Real) -> Unit:
        """An affine value, with the level of the last unit that it needs."""
        if len(terms) == 1 and bias == 0:
            ((number, weight),) = terms.items()
            unit = self._units[number]
            if weight == 1 and unit.level and unit.activation == IDENTITY:
                return unit._replace(level=unit.level - 1)
        level = max((self._units[number].level for number in terms), default=0)
        return Unit(level, IDENTITY, ((terms, bias),))

    def activate(self, activation: Activation, forms: Sequence[Scalar]) -> list[Scalar]:
        return self._layer([(activation, [(form.terms, form.offset)]) for form in forms])

    def settle(self, forms: Iterable[Scalar]) -> None:
        """Make each sum one identity unit, for all who hold it: its terms are not copied again."""
        distinct = [form for form in dict.fromkeys(forms) if len(form.terms) > 1]
        for form, unit in zip(distinct, self.activate(IDENTITY, distinct)):
            form.terms, form.offset, form.size = unit.terms, ZERO, 1

    def rescale(self, forms: Sequence[Scalar], maps: Iterable[Rescaling]) -> list[Scalar]:
        """A layer of their own, so that every other weight stays rational."""
        self.settle(forms)
        arguments = []
        for form, (scale, mean, bias, _) in zip(forms, maps):
            self._note_cancelled([form] * (scale == 0))
            terms = {unit: scale * c for unit, c in form.terms.items() if scale != 0}
            arguments.append((terms, scale * (form.offset - mean) + bias))
        return self._layer([(IDENTITY, [argument]) for argument in arguments])

    def network(self, outputs: Sequence[Scalar], source: object) -> Net:
        if self._partial:
            # Where such a unit has no value the model has none, though its weight be 0.
            needed = behind(self._units, (n for form in outputs for n in form.terms), self.budget)
            lost = behind(self._units, self._cancelled - needed - self._moved, self.budget)
            kept = [Scalar({n: ONE}) for n in sorted(lost & self._partial - needed - self._moved)]
            zeros = [outputs[0], *self.activate(_NOTHING, kept)]
            outputs = [self.combine([(ONE, form) for form in zeros]), *outputs[1:]]
        ends = [self._argument(form.terms, form.offset) for form in outputs]
        return Net(self._inputs, lay_out(self._units, ends), source=source)


def _checked(size: int) -> int:
    if size > limits.NUMBER_BITS:
        raise TooLarge(f"a number would be too large: the limit is {limits.NUMBER_BITS} bits")
    return size
