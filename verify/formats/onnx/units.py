"""The units of a graph as it is read, and the layers that they make."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import mpq

from verify.formats.onnx.budget import Budget
from verify.kernel import limits
from verify.kernel.errors import TooLarge
from verify.kernel.formula import ONE, ZERO, Real, bits
from verify.kernel.network import IDENTITY, Activation, Layer, Net

# A form costs about as much memory as this many coefficients.
FORM_COST = 2


@dataclass(slots=True, eq=False)
class Form:
    """offset + the sum of weight * unit over `terms`; `size` bounds the bits of each weight."""

    terms: dict[int, mpq]
    offset: mpq = ZERO
    size: int = 1


class Unit(NamedTuple):
    level: int
    activation: Activation
    terms: dict[int, mpq] | dict[int, Real]
    bias: Real


class Units:
    """Units by number. Those of level 0 are the inputs, in order."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._units: list[Unit] = []
        self._inputs = 0

    def _add(self, unit: Unit) -> Form:
        self._units.append(unit)
        return Form({len(self._units) - 1: ONE})

    def _pay_for_units(self, count: int) -> None:
        self.budget.spend(count, "units")
        self.budget.spend(FORM_COST * count, "coefficients")

    def inputs(self, count: int) -> list[Form]:
        self._pay_for_units(count)
        self._inputs += count
        return [self._add(Unit(0, IDENTITY, {}, ZERO)) for _ in range(count)]

    def combine(self, parts: Sequence[tuple[mpq, Form]]) -> Form:
        """The sum of weight * form over `parts`."""
        offset = self._offset((weight, form.offset) for weight, form in parts if form.offset)
        varying = [part for part in parts if part[1].terms and part[0]]
        self.budget.spend(FORM_COST, "coefficients")
        if len(varying) == 1 and varying[0][0] == 1:
            return Form(varying[0][1].terms, offset, varying[0][1].size)  # terms never change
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
            return Form(terms, offset, _checked(max(sizes, default=1)))
        terms = {unit: c for unit, c in terms.items() if c}
        return Form(terms, offset, _checked(max(map(bits, terms.values()), default=1)))

    def _offset(self, products: Iterable[tuple[mpq, mpq]]) -> mpq:
        total = ZERO
        for weight, value in products:
            total += weight * value
            self.budget.spend(_checked(bits(total)), "bits of numbers")
        return total

    def _layer(self, activation: Activation, arguments: Sequence[Unit]) -> list[Form]:
        self._pay_for_units(len(arguments))
        level = 1 + max((argument.level for argument in arguments), default=0)
        return [self._add(Unit(level, activation, *argument[2:])) for argument in arguments]

    def _argument(self, terms: dict[int, mpq] | dict[int, Real], bias: Real) -> Unit:
        """An affine value, with the level of the last unit that it needs."""
        if len(terms) == 1 and bias == 0:
            ((number, weight),) = terms.items()
            unit = self._units[number]
            if weight == 1 and unit.level and unit.activation == IDENTITY:
                return unit._replace(level=unit.level - 1)
        units = self._units
        return Unit(
            max((units[number].level for number in terms), default=0), IDENTITY, terms, bias
        )

    def activate(self, activation: Activation, forms: Sequence[Form]) -> list[Form]:
        """A unit for each form, all in one layer."""
        self.budget.spend(sum(len(form.terms) for form in forms), "tensor entries")
        return self._layer(activation, [self._argument(f.terms, f.offset) for f in forms])

    def settle(self, forms: Iterable[Form]) -> None:
        """Make each sum one identity unit, for all who hold it: its terms are not copied again."""
        distinct = [form for form in dict.fromkeys(forms) if len(form.terms) > 1]
        for form, unit in zip(distinct, self.activate(IDENTITY, distinct)):
            form.terms, form.offset, form.size = unit.terms, ZERO, 1

    def rescale(self, forms: Sequence[Form], maps: Iterable[tuple[Real, Real]]) -> list[Form]:
        """scale * form + shift for each pair in `maps`, which may be irrational.

        The results are a layer of their own, so that every other weight stays rational.
        """
        self.settle(forms)
        arguments = []
        for form, (scale, shift) in zip(forms, maps):
            terms = {unit: scale * c for unit, c in form.terms.items() if scale != 0}
            arguments.append(self._argument(terms, scale * form.offset + shift))
        return self._layer(IDENTITY, arguments)

    def network(self, outputs: Sequence[Form]) -> Net:
        """The layers behind `outputs`. A unit that is needed later is carried by identity units."""
        waiting = [self._argument(form.terms, form.offset) for form in outputs]
        layers, budget = [], Budget()
        for level in range(max(unit.level for unit in waiting), -1, -1):
            budget.spend(len(waiting), "units")
            budget.spend(sum(len(unit.terms) for unit in waiting), "coefficients")
            needed = sorted({number for unit in waiting for number in unit.terms})
            column = {number: index if level else number for index, number in enumerate(needed)}
            rows = tuple(
                tuple([(column[number], unit.terms[number]) for number in sorted(unit.terms)])
                for unit in waiting
            )
            _, activations, _, biases = zip(*waiting)
            layers.append(Layer(rows, biases, activations))
            if not needed:
                break
            waiting = [self._at(number, level) for number in needed]
        if len(layers) > 1 and _passes_on(layers[0], len(layers[1].rows)):
            del layers[0]  # the graph ends in an activation
        return Net(self._inputs, tuple(reversed(layers)))

    def _at(self, number: int, level: int) -> Unit:
        unit = self._units[number]
        return unit if unit.level == level else Unit(level, IDENTITY, {number: ONE}, ZERO)


def _passes_on(layer: Layer, columns: int) -> bool:
    return layer.rows == tuple(((j, ONE),) for j in range(columns)) and set(layer.bias) == {ZERO}


def _checked(size: int) -> int:
    if size > limits.NUMBER_BITS:
        raise TooLarge(f"a number would be too large: the limit is {limits.NUMBER_BITS} bits")
    return size
