"""The rule `outliers`: shifted copies of a network that is wrong on strips outvote each other.

A copy that is read off the strips is near the target. For each set of copies that can be on strips
at once, the others are followed through the blocks that join them. Of each such block, a lemma for
single networks shows that it lies between the least and the largest of its good arguments.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

from verify.kernel.definedness import doubt_about
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import Block, Lipschitz, Oracle, Patchy, Piece, Use
from verify.kernel.families.members import outputs_of
from verify.kernel.families.sums import Sum
from verify.kernel.fields import Json, fields, items
from verify.kernel.formula import ONE, ZERO, Formula, Variable, variables_of
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import difference
from verify.kernel.problem import Problem, about
from verify.kernel.region import Part, Region, Span

_MOST_SHIFTS = 7


class Near(NamedTuple):
    """A value within `radius` of the target. With None it may be anything."""

    radius: Sum | None


Value: TypeAlias = Sum | Near


def _called(block: Block) -> Use | None:
    """The one line of a block that does nothing but call it, without its names."""
    line = block.lines[0] if len(block.lines) == 1 else None
    if not isinstance(line, Use) or (line.arguments, block.outputs) != (
        tuple(map(Variable, block.inputs)),
        tuple(map(Variable, line.names)),
    ):
        return None
    return _called(line.body) if type(line) is Use else replace(line, names=(), arguments=())


class _Votes:
    def __init__(self, case: Case, piece: Piece, prove: Callable[[Problem], None]) -> None:
        self._case, self._prove, size = case, prove, len(piece.box)
        self._space, inputs = case.start(piece)
        self._point, target = list(inputs.values()), _called(case.error.target)
        self._cube = ((ZERO, ONE),) * size
        if not (isinstance(target, Lipschitz) and target.body.outputs == (ZERO,)):
            raise Inapplicable("the target must be an any_function")
        if target.box != self._cube or not all(
            self._space.holds(x * (-x + 1)) for x in self._point
        ):
            raise Inapplicable("the rule outliers is for the unit cube")
        self._target, self._inner = target, set[Patchy]()
        self._shifts: list[dict[Sum, None]] = [{} for _ in range(size)]
        self._bad: Sequence[Sequence[Sum]] | None = None

    def _number(self, formula: Formula) -> Sum:
        if not variables_of(formula) <= self._case.symbols.keys():
            raise Inapplicable(f"{formula} is no formula in the parameters")
        return self._space.formula(formula, self._case.scope)

    def _copy(self, inner: Patchy, at: Sequence[Value]) -> Near:
        shifts = [a - x for a, x in zip(at, self._point) if isinstance(a, Sum)]
        if not (len(at) == len(shifts) == len(self._point) and self._space.is_fixed(*shifts)):
            raise Inapplicable(f"{inner.label} must be read at shifts of the input")
        if self._bad is None:
            self._inner.add(replace(inner, names=(), arguments=()))
            for known, shift in zip(self._shifts, shifts):
                known[shift] = None
        if self._bad is None or any(shift in bad for shift, bad in zip(shifts, self._bad)):
            return Near(None)
        moved = Sum.total(self._space.function("abs", shift) for shift in shifts)
        return Near(self._number(inner.within) + self._number(self._target.within) * moved)

    def _vote(self, block: Block, values: Sequence[Near]) -> Near:
        good = {place: each.radius for place, each in enumerate(values) if each.radius is not None}
        if not good or len(block.outputs) > 1:
            return Near(None)
        if set().union(*map(variables_of, block.formulas())) & self._case.symbols.keys():
            raise Inapplicable("a block that joins the copies must have no parameter")
        graph = Graph(len(values), self._space.tick)
        (output,) = outputs_of(graph, block, graph.inputs, {}, self._space.tick)
        least, most = (graph.apply(op, [graph.inputs[i] for i in good]) for op in ("min", "max"))
        excesses = graph.subgraph([difference(least, output), difference(output, most)])
        everywhere = Region(block.inputs, (Part((Span(None, None),) * len(values)),))
        self._prove(about(excesses, everywhere, "max"))
        return Near(-self._space.least([-radius for radius in good.values()]))

    def _run(self, block: Block, given: Sequence[Value]) -> list[Value]:
        values = dict(zip(block.inputs, given))

        def read(formula: Formula) -> Value:
            if isinstance(formula, Variable) and formula.name in values:
                return values[formula.name]
            sums = {name: each for name, each in values.items() if isinstance(each, Sum)}
            if variables_of(formula) & (values.keys() - sums.keys()):
                raise Inapplicable("the copies must be joined by blocks, such as medians")
            return self._space.formula(formula, {**self._case.scope, **sums})

        for line in block.lines:
            self._space.tick()
            if not (isinstance(line, Use) and type(line) in (Use, Patchy)):
                raise Inapplicable("the copies must be joined by blocks, such as medians")
            at = list(map(read, line.arguments))
            if isinstance(line, Patchy):
                results: list[Value] = [self._copy(line, at)]
            elif any(isinstance(use, Oracle) for use in line.body.uses()):
                results = self._run(line.body, at)
            else:
                votes = [each if isinstance(each, Near) else Near(None) for each in at]
                results = [self._vote(line.body, votes)] * len(line.names)
            values |= dict(zip(line.names, results))
        return list(map(read, block.outputs))

    def _at_once(self, inner: Patchy, shifts: Sequence[Sum]) -> Iterator[tuple[Sum, ...]]:
        """The largest sets of shifts that may all end on strips or outside the cube.

        Two cannot, if they go opposite ways, are a strip's width apart, and are at most the gap
        between two strips apart."""
        space, cells, width = self._space, self._number(inner.cells), self._number(inner.width)
        if not space.is_whole(cells) or len(shifts) > _MOST_SHIFTS:
            raise Inapplicable(f"the cells must be whole, with at most {_MOST_SHIFTS} shifts")
        for margin in (cells - 1, width):
            space.require(margin, "there must be a cell, and no strip of negative width")

        def excludes(s: Sum, t: Sum) -> bool:
            margins = (-s, t, t - s - width, space.inverse(cells) - width - (t - s))
            return all(map(space.holds, margins))

        found: list[set[Sum]] = []
        for size in range(len(shifts), 0, -1):
            for chosen in combinations(shifts, size):
                if not any(set(chosen) <= each for each in found) and not any(
                    excludes(s, t) or excludes(t, s) for s, t in combinations(chosen, 2)
                ):
                    found.append(set(chosen))
                    yield chosen

    def check(self) -> int:
        """Returns the number of ways in which copies can be wrong."""
        error, space = self._case.error, self._space
        self._run(error.network, self._point)  # this only collects the shifts
        if len(self._inner) != 1:
            raise Inapplicable("the rule outliers needs one any_network that is wrong on strips")
        (inner,) = self._inner
        if inner.box != self._cube or _called(inner.body) != self._target:
            raise Inapplicable(f"{inner.label} must be near the target on the unit cube")
        for distance in (inner.within, self._target.within):
            space.require(self._number(distance), f"{distance} may be negative")
        ways = list(product(*(self._at_once(inner, list(each)) for each in self._shifts)))
        for self._bad in ways:
            result = self._run(error.network, self._point)[error.output or 0]
            if not isinstance(result, Near) or result.radius is None:
                raise Rejected("too many copies may be on strips at once")
            failure = f"there is only the bound {space.formula_of(result.radius)} on the error"
            space.require(self._case.bound(space) - result.radius, failure)
        return len(ways)


def outvote(case: Case, steps_for: Callable[[Problem], object]) -> None:
    proved: set[Problem] = set()

    def prove(problem: Problem) -> None:
        if problem not in proved:
            ledger = Ledger(problem, case.space.tick).lemma(problem, steps_for(problem))
            if doubt_about(ledger) or not ledger.upper <= 0:
                raise Rejected("a block is not shown to lie between its good arguments")
            case.space.notes.trusts.update(ledger.trusts)
            proved.add(problem)

    if case.error.norm != "sup":
        raise Inapplicable("the rule outliers is for the largest error")
    ways = sum(_Votes(case, piece, prove).check() for piece in case.error.domain)
    case.note(f"in each of {ways} ways in which copies can be on strips, the others outvote them")


def check_outliers(case: Case, step: Json) -> frozenset[int]:
    lemmas = iter(items(fields(step, "outliers", "rule lemmas")["lemmas"], "lemmas"))
    outvote(case, lambda _: next(lemmas, []))
    if list(lemmas):
        raise Rejected("a lemma is not used")
    return frozenset((-1, 0))
