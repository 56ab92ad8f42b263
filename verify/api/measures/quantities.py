"""Quantities: norms of network minus target, which become statements when compared."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

from verify.api.networks.network import Network
from verify.api.networks.repeated import Repeated
from verify.api.notation.domains import Domain
from verify.api.notation.numbers import Number, to_formula, to_real
from verify.api.statements.exact import Exact, exact
from verify.api.statements.statement import (
    Comparable,
    Comparison,
    Statement,
    Undecided,
    all_of,
    prove,
)
from verify.kernel.certificate import read_problem, write_problem
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.formula import Formula
from verify.kernel.network import Net
from verify.kernel.network_file import read_network, write_network
from verify.kernel.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(Comparable):
    problem: Problem

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            return Comparison(self.problem, relation, to_real(bound))

    def request(self) -> Statement:
        """What `prove` decides for a quantity with no bound: its value."""
        return Comparison(self.problem)

    def __bool__(self) -> bool:
        raise InputError("a quantity is not a statement; compare it with a bound")

    def __repr__(self) -> str:
        return str(self.problem)

    def value(self) -> Exact:
        """The proved exact value. Where there is only an enclosure, use `prove(quantity)`."""
        verdict = prove(self)
        if verdict.exact is None:
            raise Undecided(f"no exact value was found: {verdict!r}")
        return exact(verdict.exact, str(self.problem))


def _target(
    target: object, network: Network, names: Sequence[str], outputs: int
) -> tuple[Formula, ...] | Net:
    if isinstance(target, Network):
        mine, theirs = network.names, target.names
        if mine and theirs and mine != theirs and set(mine) == set(theirs):
            raise InputError(
                f"the networks name their inputs in different orders, {mine} and {theirs}; "
                "give both the same order"
            )
        return target.net
    if isinstance(target, list | tuple):
        return tuple(to_formula(each, names) for each in target)
    formula = to_formula(target, names)
    return (formula,) * (outputs if formula == 0 else 1)


def _as_replayed(problem: Problem) -> Problem:
    """The problem that its certificate will give back. Rounding in balls follows the shape of a
    formula, which arithmetic or SymPy may have built otherwise than the parser does."""
    net = problem.network
    if net.is_rational and isinstance(problem.target, Net) and problem.target.is_rational:
        return problem
    with suppress(InputError):  # too large for a certificate, but not for a proof
        if not net.is_rational:
            net = replace(read_network(write_network(net)), origin=net.origin)
        return read_problem(net, write_problem(problem))
    return problem


@runtime_checkable
class MeasuresItself(Protocol):
    """A domain that is no union of polyhedra, such as a ball or a finite set."""

    def measure(self, norm: str, network: Any, target: Any, output: int | None) -> Any: ...


def measure(
    norm: str, network: object, target: object, on: Domain | MeasuresItself, output: int | None
) -> Quantity:
    if isinstance(on, MeasuresItself):
        return cast(Quantity, on.measure(norm, network, target, output))
    if isinstance(network, Repeated):
        return cast(
            Quantity,
            network.quantity(measure(norm, network.least_member, target, on, output).problem),
        )
    if not isinstance(network, Network):
        raise InputError(f"expected a Network, found {quoted(network)}")
    if not isinstance(on, Domain):
        raise InputError(f"on: expected a domain such as Box(x=(0, 1)), found {quoted(on)}")
    by_name = network.names and set(network.names) == set(on.variables)
    region = on.ordered(network.names).region if by_name else on.region
    with located("target"):
        outputs = network.net.outputs if output is None else 1
        goal = _target(target, network, region.variables, outputs)
    return Quantity(_as_replayed(Problem(network.net, goal, region, norm, output)))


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
lipschitz = _measure("lipschitz", "The Euclidean Lipschitz constant of network - target.")
derivative_error = _measure("partial", "The essential supremum of any |partial derivative|.")
sobolev_error = _measure("w1inf", "The larger of `sup_error` and `derivative_error`.")
derivative_variation = _measure("variation", "The total variation of the derivative, in one input.")
linear_pieces = _measure("pieces", "The number of maximal linear pieces, in one input.")


class Range(NamedTuple):
    low: Quantity
    high: Quantity

    def within(self, low: Number, high: Number) -> Statement:
        return (self.high <= high) & (self.low >= low)

    def __eq__(self, ends: object) -> Statement:  # type: ignore[override]
        if not (isinstance(ends, tuple | list) and len(ends) == 2):
            raise InputError("compare a range with a pair (low, high)")
        return all_of([self.high == ends[1], self.low == ends[0]])

    def __bool__(self) -> bool:
        raise InputError("a range is not a statement; use .within(low, high) or ==")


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
