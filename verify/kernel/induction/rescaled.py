"""A self-similar family, in coordinates in which its block no longer depends on the index.

Let n count the blocks beyond those of the least member. ReLU commutes with positive factors, so
each unit may be multiplied by rate^n. With the right rates every weight becomes a constant, and
each bias a combination of *clocks*: extra coordinates that hold c^n. A point is the row

    1 | the rescaled outputs of the n-th block | the clocks.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE, Formula, variables_of
from verify.kernel.induction.cells import Layers, Unit, affine_pieces
from verify.kernel.induction.scheme import Scheme, Template
from verify.kernel.induction.series import Series, counted_from, expand, monomial, times
from verify.kernel.network import Layer
from verify.kernel.piecewise.polytope import Cell
from verify.kernel.polynomial import Polynomial, weighted

COUNT = "#"  # the name of n, which no variable of a user can have
Rates: TypeAlias = Sequence[mpq]


def exponential(entry: Series, place: str) -> dict[mpq, mpq]:
    """`entry` as a sum of c * base^n, from base to c."""
    if any(factor[:2] != (COUNT, 0) for term in entry for factor in term):
        raise Inapplicable(f"{place} is not a sum of exponentials in the index")
    return {term[0][2] if term else ONE: c for term, c in entry.items()}


def expansions(scheme: Scheme) -> tuple[Mapping[str, Series], Mapping[str, Series]]:
    """What the index is in the next block, and the parameter in the last layers."""
    for template in (*scheme.first, *scheme.block):
        if any(scheme.parameter in variables_of(entry) for entry in template.entries()):
            raise Inapplicable(f"only the last layers may depend on {scheme.parameter}")
    return (
        {scheme.index: counted_from(scheme.least + scheme.offset + 1, COUNT)},
        {scheme.parameter: counted_from(scheme.least, COUNT)},
    )


class Rescaled:
    """`rates` has a list for each layer of the block, then for each of the last layers."""

    def __init__(self, scheme: Scheme, rates: Sequence[Rates]) -> None:
        templates, size = (*scheme.block, *scheme.last), len(scheme.block)
        if [len(each) for each in rates] != [len(each.bias) for each in templates]:
            raise Rejected("there must be one rate for each unit")
        if not all(rate > 0 for each in rates for rate in each):
            raise Rejected("rates must be positive")
        self.scheme, self.state_rates, self.output_rates = scheme, rates[size - 1], rates[-1]
        self.clocks: list[mpq] = []
        in_block, in_last = expansions(scheme)
        self.block = self._layers(scheme.block, rates[:size], in_block)
        self.last = self._layers(scheme.last, rates[size:], in_last)

    @property
    def columns(self) -> int:
        return 1 + len(self.state_rates) + len(self.clocks)

    def clock(self, base: mpq) -> tuple[int, ...]:
        """The monomial that holds base^n. A new base adds a column."""
        if base == 1:
            return ()
        if base not in self.clocks:
            self.clocks.append(base)
        return (1 + len(self.state_rates) + self.clocks.index(base),)

    def _layers(
        self, templates: Sequence[Template], rates: Sequence[Rates], values: Mapping[str, Series]
    ) -> Layers:
        layers: Layers = []
        for template, incoming, own in zip(templates, (self.state_rates, *rates), rates):
            layers.append([])
            for row, bias, activation, rate in zip(*template, own):
                weights = []
                for column, weight in enumerate(row):
                    for base, c in exponential(expand(weight, values), "a weight").items():
                        if base * rate != incoming[column]:
                            raise Rejected(f"no rescaling makes the weight {weight} constant")
                        weights.append((column, c))
                terms = exponential(expand(bias, values), "a bias").items()
                offset = {self.clock(base * rate): c for base, c in terms}
                layers[-1].append(Unit(weights, offset, activation == "relu"))
        return layers

    def polynomial(self, formula: Formula, names: Sequence[str], rate: mpq | None) -> Polynomial:
        """rate^n * formula, which is in the block's outputs and its index. With no rate, the one
        that makes a term in those outputs constant."""
        scheme, position = self.scheme, {name: 1 + j for j, name in enumerate(names)}
        values = {
            x: times(monomial(x), monomial(COUNT, 0, 1 / r))
            for x, r in zip(names, self.state_rates)
        }
        values[scheme.index] = counted_from(scheme.least + scheme.offset, COUNT)
        terms = []
        for term, c in expand(formula, values).items():
            state = [factor for factor in term if factor[0] != COUNT]
            if any(base != 1 for _, _, base in state):
                raise Inapplicable("an invariant must be a polynomial in the units")
            (base,) = exponential({tuple(f for f in term if f[0] == COUNT): c}, "an invariant")
            terms.append(
                (tuple(position[x] for x, power, _ in state for _ in range(power)), base, c)
            )
        rate = rate or next((1 / base for units, base, _ in terms if units), ONE)
        return {tuple(sorted(units + self.clock(base * rate))): c for units, base, c in terms}

    def clock_bounds(self) -> list[Polynomial]:
        """Functions that are >= 0 for every n >= 0."""
        bounds: list[Polynomial] = []
        for base in self.clocks:
            sign = ONE if base > 1 else -ONE
            bounds += [{self.clock(base): ONE}, {self.clock(base): sign, (): -sign}]
        return bounds

    def state(self) -> list[Polynomial]:
        return [{(1 + j,): ONE} for j in range(len(self.state_rates))]

    def steps(
        self, cell: Cell, tick: Callable[[], None]
    ) -> Iterator[tuple[Cell, list[Polynomial]]]:
        """Pieces of `cell`, each with the point for n + 1 as affine functions of that for n."""
        clocks = [{self.clock(base): base} for base in self.clocks]
        for piece, values in affine_pieces(cell, self.block, self.state(), tick):
            grown = [weighted([pair]) for pair in zip(self.state_rates, values)]
            yield piece, [{(): ONE}, *grown, *clocks]

    def starts(
        self, cell: Cell, tick: Callable[[], None]
    ) -> Iterator[tuple[Cell, list[Polynomial]]]:
        """Pieces of a `cell` of inputs, each with the point for n = 0 as affine functions."""
        layers = list(map(_concrete, self.scheme.before_last(self.scheme.least)))
        inputs: list[Polynomial] = [{(1 + j,): ONE} for j in range(self.scheme.inputs)]
        for piece, values in affine_pieces(cell, layers, inputs, tick):
            one: Polynomial = {(): ONE}
            yield piece, [one, *values, *[one] * len(self.clocks)]


def _concrete(layer: Layer) -> list[Unit]:
    def rational(value: object) -> mpq:
        if not isinstance(value, mpq):
            raise Inapplicable("a weight is irrational")
        return value

    return [
        Unit([(j, rational(w)) for j, w in row], {(): rational(bias)}, activation.name == "relu")
        for row, bias, activation in zip(*layer)
    ]
