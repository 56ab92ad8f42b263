"""Quantities: norms of network minus target, which become statements when compared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from inspect import isroutine
from typing import Any, NoReturn, Protocol, cast, runtime_checkable

from verify.api.measures.essential import require_no_point_lost
from verify.api.measures.families import (
    as_replayed,
    family_error,
    is_of_family,
    of_every_value,
)
from verify.api.networks.builder import Expression, as_expression
from verify.api.networks.network import Network, to_network
from verify.api.networks.targets import to_target
from verify.api.notation.domains import Domain, to_domain
from verify.api.notation.names import require_one_order
from verify.api.notation.numbers import Number, is_varying, to_formula, to_real, to_whole
from verify.api.statements.exact import Exact, from_real
from verify.api.statements.provenance import Provenance, identity_of, target_digest
from verify.api.statements.statement import (
    Comparable,
    Comparison,
    Statement,
    Undecided,
    all_of,
    as_written,
    prove,
)
from verify.formats.arguments import require_one_output
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import Call, Formula, Real
from verify.kernel.functions import INFINITY
from verify.kernel.network import Net
from verify.kernel.norms import sobolev_name
from verify.kernel.problem import Problem
from verify.kernel.region import read_end


class AnyQuantity(Comparable, ABC):
    """A number that a proof finds. Its `repr` says what it is."""

    @abstractmethod
    def _against(self, relation: str, bound: Real | None) -> Statement: ...

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            statement = self._against(relation, to_real(bound))
        statement.written = as_written(bound)
        return statement

    def __add__(self, other: object = None) -> NoReturn:
        raise InputError("a quantity takes no arithmetic; move it to the bound, or use .value()")

    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
    __pow__ = __neg__ = __abs__ = __add__

    def request(self) -> Statement:
        """What `prove` decides for a quantity with no bound: its value."""
        return self._against("<=", None)

    def value(self) -> Exact:
        """The proved exact value. Where there is only an enclosure, use `prove(quantity)`."""
        verdict = prove(self)
        if verdict.exact is None:
            raise Undecided(f"no exact value was found: {verdict!r}")
        question, hidden = identity_of(verdict)
        hidden = hidden or target_digest(verdict.problem and verdict.problem.target)
        provenance = Provenance(verdict.trusts, question, hidden, is_measured=True)
        return from_real(to_real(verdict.exact), repr(self), provenance)


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(AnyQuantity):
    problem: Problem

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            is_general = is_varying(bound)
        if is_general:
            return of_every_value(self.problem)._compared(relation, bound)
        return super()._compared(relation, bound)

    def _against(self, relation: str, bound: Real | None) -> Statement:
        return Comparison(self.problem, relation, bound)

    def __repr__(self) -> str:
        return str(self.problem)


def _target(
    target: object, network: Network, names: Sequence[str], outputs: int
) -> tuple[Formula, ...] | Net:
    if isinstance(target, Network):
        require_one_order(tuple(names), network.names, target.names)
        return target.net
    if isroutine(target):
        raise InputError(f'expected a formula such as "x^2" or a Network, found {quoted(target)}')
    given: Sequence[Any] = target if isinstance(target, list | tuple) else [target]
    if any(isinstance(each, Expression) for each in given):
        return to_target(list(map(as_expression, given)), network.names, names)
    if isinstance(target, list | tuple):
        return tuple(to_formula(each, names) for each in target)
    formula = to_formula(target, names)
    return (formula,) * (outputs if formula == 0 else 1)


@runtime_checkable
class MeasuresItself(Protocol):
    """A domain that is no union of polyhedra, such as a ball or a finite set."""

    def measure(self, norm: str, network: Any, target: Any, output: int | None) -> Any: ...


def measure(
    norm: str, network: object, target: object, on: Domain | MeasuresItself, output: int | None
) -> Quantity:
    if isinstance(on, MeasuresItself):
        return cast(Quantity, on.measure(norm, network, target, output))
    network, on = to_network(network), to_domain(on)
    output = None if output is None else to_whole(output, "output", 0)
    if is_of_family(network, target, on):
        return cast(Quantity, family_error(norm, network, target, on, output))
    by_name = network.names and set(network.names) == set(on.variables)
    region = on.ordered(network.names).region if by_name else on.region
    require_one_order(network.names, region.variables)
    with located("target"):
        if isinstance(target, Network) and set(target.names) != set(on.variables):
            # It is the domain that names this target's inputs, in its own order.
            require_one_order(region.variables, on.variables)
        outputs = network.net.outputs if output is None else 1
        goal = _target(target, network, region.variables, outputs)
    problem = Problem(network.net, goal, region, norm, output)
    require_one_output(problem, "output=")
    if problem.norm != norm:
        require_no_point_lost(problem)
    return Quantity(as_replayed(problem))


class Measure(Protocol):
    def __call__(
        self,
        network: object,
        target: object = 0,
        *,
        on: Domain | MeasuresItself,
        output: int | None = None,
    ) -> Quantity: ...


def _measure(norm: str, meaning: str) -> Measure:
    def quantity(
        network: object,
        target: object = 0,
        *,
        on: Domain | MeasuresItself,
        output: int | None = None,
    ) -> Quantity:
        return measure(norm, network, target, on, output)

    quantity.__doc__ = (
        f"{meaning}\n\n`target` is a formula, a list with one per output, or a network. "
        "`output` picks one output; otherwise the worst counts."
    )
    return quantity


sup_error = _measure("sup", "The supremum of |network - target| on the domain.")
max_error = _measure("max", "The supremum of network - target on the domain.")
min_error = _measure("min", "The infimum of network - target on the domain.")
l1_error = _measure("l1", "The integral of |network - target|, by Lebesgue measure.")
l2_error = _measure("l2", "The square root of the integral of (network - target)^2.")
lipschitz = _measure("lipschitz", "The Euclidean Lipschitz constant of one output minus target.")
derivative_error = _measure("partial", "The essential supremum of any |partial derivative|.")
derivative_variation = _measure("variation", "The total variation of the derivative, in one input.")
linear_pieces = _measure("pieces", "The number of maximal linear pieces, in one input.")


def sobolev_error(
    network: object,
    target: object = 0,
    *,
    on: Domain | MeasuresItself,
    output: int | None = None,
    order: int = 1,
    p: Number | float = "inf",
) -> Quantity:
    """Over all partial derivatives of network - target up to `order`: the largest essential
    supremum or, for finite p, the p-th root of the sum of the integrals of their p-th powers."""
    exponent: Real | float | None = INFINITY
    with located("p"):
        if p != INFINITY:
            exponent = read_end(p, "p", upper=True) if isinstance(p, str) else to_real(p)
        if isinstance(exponent, Call) or (exponent is not None and exponent < 1):
            raise InputError(f'expected a rational number from 1 up, or "inf"; found {quoted(p)}')
    name = sobolev_name(to_whole(order, "order", 0), INFINITY if exponent is None else exponent)
    return measure(name, network, target, on, output)


def lp_error(
    network: object,
    target: object = 0,
    *,
    p: Number | float,
    on: Domain | MeasuresItself,
    output: int | None = None,
) -> Quantity:
    """The p-th root of the integral of |network - target|^p, for rational p >= 1."""
    return sobolev_error(network, target, on=on, output=output, order=0, p=p)


@dataclass(frozen=True, eq=False)
class Range(Comparable):
    low: Quantity
    high: Quantity

    def within(self, low: Number, high: Number) -> Statement:
        return (self.high <= high) & (self.low >= low)

    def _compared(self, relation: str, bound: object) -> Statement:
        if not (relation == "==" and isinstance(bound, tuple | list) and len(bound) == 2):
            raise InputError("compare a range by .within(low, high), or by == with such a pair")
        return all_of([self.high == bound[1], self.low == bound[0]])

    def __contains__(self, value: object) -> bool:
        # Python would look for the value at the two ends only.
        raise InputError("compare the ends of a range: (span.low <= value) & (span.high >= value)")

    def __iter__(self) -> Iterator[Quantity]:
        return iter((self.low, self.high))


def error_range(
    network: object, target: object = 0, *, on: Domain | MeasuresItself, output: int | None = None
) -> Range:
    """The signed range of network - target."""
    return Range(*(measure(norm, network, target, on, output) for norm in ("min", "max")))


def equal(
    network: object, target: object, *, on: Domain | MeasuresItself, output: int | None = None
) -> Statement:
    """The statement that network = target at every point of the domain."""
    return sup_error(network, target, on=on, output=output) <= 0


def vanishes(
    network: object, *, on: Domain | MeasuresItself, output: int | None = None
) -> Statement:
    return equal(network, 0, on=on, output=output)
