"""Domains as users write them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from gmpy2 import mpq

from verify.api.notation.names import split_names
from verify.api.notation.numbers import to_point, to_weight
from verify.kernel.errors import Inapplicable, InputError, located, quoted
from verify.kernel.formula import ONE, ZERO, Call, Formula, Real, variables_of
from verify.kernel.graph import Graph
from verify.kernel.parser import parse_formula
from verify.kernel.piecewise.polytope import cell_of
from verify.kernel.region import Part, Region, Span, describe_part, is_infinite

_RELATION = re.compile(r"(<=|>=|==?|\N{LESS-THAN OR EQUAL TO}|\N{GREATER-THAN OR EQUAL TO}|<|>)")
_DIRECTIONS = {
    "<=": (-1,),
    "\N{LESS-THAN OR EQUAL TO}": (-1,),
    ">=": (1,),
    "\N{GREATER-THAN OR EQUAL TO}": (1,),
    "=": (1, -1),
    "==": (1, -1),
}


class Domain:
    """A closed, non-empty set of inputs. `a | b` is the union."""

    def __init__(self, region: Region) -> None:
        self.variables, self.parts, self.region = region.variables, region.parts, region

    def _hold(self, variables: tuple[str, ...], parts: tuple[Part, ...]) -> Domain:
        self.variables, self.parts = variables, parts
        if not self.is_varying:
            self.region = Region(variables, parts)
        return self

    @property
    def is_varying(self) -> bool:
        """Whether an end depends on a parameter."""
        ends = (end for part in self.parts for span in part.spans for end in span)
        return any(isinstance(end, Call) and variables_of(end) for end in ends)

    @cached_property
    def region(self) -> Region:
        if self.is_varying:
            raise InputError(
                "a domain that depends on a parameter serves only for errors of networks"
            )
        return Region(self.variables, self.parts)

    def __repr__(self) -> str:
        return " or ".join(describe_part(self.variables, part) for part in self.parts)

    def __bool__(self) -> bool:
        # `a or b` would be `a` alone.
        raise InputError("a domain is no truth value; write a | b for a union, .where for a cut")

    def __contains__(self, point: object) -> bool:
        coordinates = to_point(point)
        if len(coordinates) != len(self.variables):
            raise InputError(
                f"the domain has {len(self.variables)} variable(s), not {len(coordinates)}"
            )
        return self.region.contains(coordinates)

    def __or__(self, other: Domain) -> Domain:
        return _Union(self, to_domain(other, "union"))

    def ordered(self, names: Sequence[str]) -> Domain:
        """The same set, with its variables in the order of `names`."""
        if sorted(names) != sorted(self.variables):
            raise InputError(f"the variables differ: {tuple(names)} and {self.variables}")
        if tuple(names) == self.variables:
            return self
        position = {name: index for index, name in enumerate(self.variables)}
        order = [position[name] for name in names]
        parts = tuple(
            Part(
                tuple(spans[i] for i in order),
                tuple((cut[0], *(cut[1 + i] for i in order)) for cut in cuts),
            )
            for spans, cuts in self.parts
        )
        return Domain.__new__(Domain)._hold(tuple(names), parts)

    def where(self, *conditions: str) -> Domain:
        """The points that also meet linear `conditions`, such as "x + y <= 1" or "y == 0"."""
        cuts = tuple(cut for each in conditions for cut in _cuts(each, self.variables))
        parts = (Part(part.spans, part.cuts + cuts) for part in self.parts)
        with located(f"where {', '.join(conditions)}"):
            return Domain.__new__(Domain)._hold(
                self.variables, tuple(filter(_may_have_points, parts))
            )


class _Union(Domain):
    """Its region is made when first used, so that a loop of `|` checks each part only once."""

    def __init__(self, first: Domain, second: Domain) -> None:
        self.variables = first.variables
        self.parts = first.parts + second.ordered(first.variables).parts


def to_domain(given: object, place: str = "on") -> Domain:
    if not isinstance(given, Domain):
        raise InputError(f"{place}: expected a domain such as Box(x=(0, 1)), found {quoted(given)}")
    return given


def _may_have_points(part: Part) -> bool:
    try:
        return cell_of(part) is not None
    except Inapplicable:
        return True


def comparisons(condition: str, variables: Sequence[str]) -> Iterator[tuple[Formula, Formula]]:
    """The pairs (a, b) with a >= b that a chain such as "0 <= x <= y" asserts."""
    if not isinstance(condition, str):
        raise InputError(f'expected a condition such as "x <= y", found {quoted(condition)}')
    sides = _RELATION.split(condition)
    if len(sides) < 3 or not _DIRECTIONS.keys() >= set(sides[1::2]):
        raise InputError(f"{quoted(condition)}: expected a closed condition, with <=, >= or ==")
    formulas = [parse_formula(side, variables) for side in sides[::2]]
    for left, relation, right in zip(formulas, sides[1::2], formulas[1:]):
        yield from ((left, right) if sign > 0 else (right, left) for sign in _DIRECTIONS[relation])


def _cuts(condition: str, variables: tuple[str, ...]) -> Iterator[tuple[mpq, ...]]:
    graph = Graph(len(variables))
    values, nodes = dict(zip(variables, graph.inputs)), range(len(variables) + 1)
    for pair in comparisons(condition, variables):
        try:
            larger, smaller = (graph.formula(side, values) for side in pair)
        except Inapplicable:
            larger = smaller = {len(nodes): ONE}
        if max((0, *larger, *smaller)) >= len(nodes):
            raise InputError(f"{quoted(condition)} is not linear with rational coefficients")
        yield tuple(larger.get(node, ZERO) - smaller.get(node, ZERO) for node in nodes)


def _end(value: object, name: str, *, upper: bool) -> Real | None:
    with located(name):
        return None if is_infinite(value, upper=upper) else to_weight(value)


class Box(Domain):
    """Box(x=(0, 1), y=("-inf", "pi"), z=0): an interval or a single value for each input."""

    def __init__(self, /, **ranges: object) -> None:
        spans = []
        for name, given in ranges.items():
            ends = given if isinstance(given, tuple | list) else (given, given)
            if len(ends) != 2:
                raise InputError(f"{name}: expected (low, high), found {quoted(given)}")
            spans.append(Span(_end(ends[0], name, upper=False), _end(ends[1], name, upper=True)))
        self._hold(tuple(ranges), (Part(tuple(spans)),))


class Reals(Domain):
    """Reals("x y z"): all of R^3."""

    def __init__(self, *names: str) -> None:
        variables = split_names(names)
        super().__init__(Region(variables, (Part((Span(None, None),) * len(variables)),)))


class Polytope(Domain):
    """Polytope("x y", "0 <= x", "0 <= y", "x + y <= 1")"""

    def __init__(self, names: str, *conditions: str) -> None:
        super().__init__(Reals(names).where(*conditions).region)
