"""Exact integrals, inner products and distances to the span of given features."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from gmpy2 import mpq

from verify.api.networks.network import Network
from verify.api.notation.domains import Domain, to_domain
from verify.api.notation.names import require_one_order
from verify.api.notation.numbers import Number, to_formula, to_reals
from verify.api.statements.exact import Count, Exact, count, from_real
from verify.api.statements.provenance import OWN_CODE, Provenance
from verify.kernel.calculators.integration.closed import Closed, rational
from verify.kernel.calculators.integration.pieces import Piecewise, Space
from verify.kernel.calculators.integration.projection import Basis, Projection
from verify.kernel.calculators.integration.waves import Wave, Waves
from verify.kernel.calculators.measured import INTEGRATION
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import ZERO, Formula
from verify.kernel.piecewise.polytope import dot
from verify.kernel.verdict import digest

# A formula, a network with one output or, where there is no domain, a table of values.
Function: TypeAlias = Number | Network | Sequence[Number]
_MOST_KEPT_PRODUCTS = 2**17  # a long experiment meets far more pairs, and few of them twice


class Functions:
    """Users' functions on one domain, numbered, so that each inner product is worked out once."""

    def __init__(self, on: Domain) -> None:
        self.space, self._variables = Space(to_domain(on).region), on.variables
        self.pieces: list[Piecewise] = []
        self._domain = str(on)
        self._given: list[Formula | Network] = []
        self._numbers: dict[Formula | Network, int] = {}
        self._products: dict[tuple[int, int], Closed] = {}

    def number(self, function: Function) -> int:
        given = function if isinstance(function, Network) else to_formula(function, self._variables)
        if given not in self._numbers:
            self.pieces.append(self.space.function(lambda waves: self._wave(given, waves)))
            self._numbers[given] = len(self.pieces) - 1
            self._given.append(given)
        return self._numbers[given]

    def provenance(self, *numbers: int) -> Provenance:
        given = (self._given[number] for number in numbers)
        texts = ["a network" if isinstance(each, Network) else str(each) for each in given]
        return Provenance.of((self._domain, texts), INTEGRATION)

    def _wave(self, function: Formula | Network, waves: Waves) -> Wave:
        named = dict(zip(self._variables, waves.inputs))
        if not isinstance(function, Network):
            return waves.formula(function, named)
        if (function.net.inputs, function.net.outputs) != (len(named), 1):
            raise InputError(f"expected {len(named)} input(s) and one output, found {function}")
        order = function.names if set(function.names) == set(named) else self._variables
        require_one_order(function.names, order)
        return waves.network(function.net, [named[name] for name in order])[0]

    def inner(self, i: int, j: int) -> Closed:
        key = min(i, j), max(i, j)
        if key not in self._products:
            if len(self._products) == _MOST_KEPT_PRODUCTS:
                self._products.clear()
            self._products[key] = self.space.inner(self.pieces[i], self.pieces[j])
        return self._products[key]


class _Tables:
    """Functions on a finite set, each given by its rational values."""

    def __init__(self) -> None:
        self._tables: list[list[mpq]] = []
        self._digests: list[str] = []

    def number(self, function: Function) -> int:
        if isinstance(function, str) or not isinstance(function, Iterable):
            raise InputError("without a domain `on`, a function is the list of its values")
        values = to_reals(function)
        table = [value for value in values if isinstance(value, mpq)]
        if not table or len(table) < len(values):
            raise InputError("a table needs at least one value, and rational ones alone")
        if self._tables and len(table) != len(self._tables[0]):
            raise InputError(f"expected {len(self._tables[0])} values, found {len(table)}")
        self._tables.append(table)
        self._digests.append(digest(table))
        return len(self._tables) - 1

    def provenance(self, *numbers: int) -> Provenance:
        """No statement shows a table, so its values are taken on the claim's word."""
        return Provenance.of([self._digests[number] for number in numbers], INTEGRATION, OWN_CODE)

    def inner(self, i: int, j: int) -> Closed:
        return rational(dot(self._tables[i], self._tables[j]) / len(self._tables[i]))


def numbered(space: Functions | _Tables, features: Iterable[Function]) -> list[int]:
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise InputError(f"expected a list of functions, found {quoted(features)}")
    numbers = []
    for index, feature in enumerate(features):
        with located(f"features[{index}]"):
            numbers.append(space.number(feature))
    return numbers


def integral(function: Function, *, on: Domain) -> Exact:
    """The Lebesgue integral, in closed form.

    Between its kinks the function must be a sum of products of polynomials and of sines, cosines
    and exponentials of affine functions.
    """
    functions = Functions(on)
    number, space = functions.number(function), functions.space
    value = space.integral(functions.pieces[number], space.one).formula()
    return from_real(value, "integral", functions.provenance(number))


def _inner(space: Functions | _Tables, i: int, j: int, label: str) -> Exact:
    return from_real(space.inner(i, j).formula(), label, space.provenance(i, j))


def inner_product(f: Function, g: Function, *, on: Domain | None = None) -> Exact:
    """The mean of f * g at a uniform point of the domain, or over two tables of values."""
    space = _Tables() if on is None else Functions(on)
    return _inner(space, space.number(f), space.number(g), "inner product")


def gram_matrix(features: Iterable[Function], *, on: Domain | None = None) -> list[list[Exact]]:
    """The `inner_product` of each two features."""
    space = _Tables() if on is None else Functions(on)
    numbers = numbered(space, features)
    return [[_inner(space, i, j, "Gram entry") for j in numbers] for i in numbers]


class FeatureSpan:
    """The linear span of `features`, with the norm of `inner_product`.

    Their Gram matrix must be rational, as it is for ReLUs with rational weights. They may depend on
    each other, and there is no free constant: list 1 among them for that.
    """

    def __init__(self, features: Iterable[Function], *, on: Domain | None = None) -> None:
        self._space = _Tables() if on is None else Functions(on)
        self._basis = Basis(self._space.inner)
        self._features = numbered(self._space, features)
        self._is_kept = [self._basis.add(number) for number in self._features]

    @property
    def dimension(self) -> Count:
        origin = self._space.provenance(*self._features)
        return count(len(self._basis.vectors), "dimension of the span", origin)

    def _projection(self, target: Function) -> tuple[Projection[int], Provenance]:
        with located("target"):
            number = self._space.number(target)
            return Projection(self._basis, number), self._space.provenance(*self._features, number)

    def squared_distance(self, target: Function) -> Exact:
        """The least mean-square error of any combination of the features."""
        projection, origin = self._projection(target)
        return from_real(projection.squared_distance(), "squared distance to the span", origin)

    def coefficients(self, target: Function) -> list[Exact]:
        """A best combination. A feature that depends on earlier ones gets weight 0."""
        projection, origin = self._projection(target)
        weights = iter(projection.coefficients())
        values = (next(weights) if kept else ZERO for kept in self._is_kept)
        return [from_real(value, "weight", origin) for value in values]
