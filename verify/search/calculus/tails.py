"""Finds how far out the core of an unbounded domain has to reach."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, precision
from verify.kernel.calculus.tails import BITS, Tail, core_of, enclose_tail, joined, tails_of
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Apply
from verify.kernel.problem import Side
from verify.kernel.reals import enclose_real
from verify.kernel.smooth.prepared import PreparedProblem, outer_box, prepare
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.calculus.antiderivatives import find_antiderivative
from verify.search.lemmas import settled
from verify.search.sampling import corners

_DOUBLINGS = 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192
_WITNESS_DOUBLINGS = *_DOUBLINGS, 256, 512, 1024, 2048
_FIRST_HALVINGS, _MOST_HALVINGS, _PATIENCE = 8, 400, 4
_WAVES_REACH = 16  # how much further a core that oscillates is taken, for digits alone
_TOO_WIDE = "no bound on the far ends of the domain is close enough"


class Far(NamedTuple):
    """What lies beyond `reach`, and the fields of the step that show it."""

    reach: mpq
    terms: int
    halvings: list[int]
    cells: list[list[Interval]]


class _Search:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, problem = attempt, attempt.problem
        ends = [
            abs(x)
            for part in problem.region.parts
            for points in (outer_box(part, BITS), corners(part) if part.cuts else ())
            for point in points
            for x in point
            if isinstance(x, mpq)
        ]
        self.least = mpq(2) ** int(max([ONE, *ends])).bit_length()
        core = attempt.ledger.lemma(core_of(problem, self.least), [])
        self.prepared: PreparedProblem = core.shared(prepare)
        nodes = self.prepared.cache.graph.nodes
        names = {node.function for node in nodes if isinstance(node, Apply)} & FUNCTIONS.keys()
        self.has_waves = any(FUNCTIONS[name].period or FUNCTIONS[name].jumps for name in names)
        self._known: dict[tuple[Tail, int], list[Interval]] = {}

    def _bounds(self, tail: Tail, terms: int) -> list[Interval]:
        if (tail, terms) not in self._known:
            with precision(BITS):
                self._known[tail, terms] = enclose_tail(self.prepared, tail, terms)
        return self._known[tail, terms]

    def total(self, far: Far, core: Extended | None = None) -> Interval:
        """With a core of that value; by default with one that adds nothing."""
        nothing = -INFINITY if self.prepared.exponent is None else ZERO
        sides: dict[Side, Extended] = dict.fromkeys(
            self._attempt.problem.sides, nothing if core is None else core
        )
        with precision(BITS):
            lower, uppers = joined(self.prepared, sides, far.cells)
        return lower, max(uppers.values())

    def beyond(self, reach: mpq, terms: int, most: int, suffices: Callable[[Far], bool]) -> Far:
        """Halves the worst cell until that `suffices`, at `most` so often."""
        roots, serials = tails_of(self._attempt.problem, reach), count()
        splits: dict[Tail, int] = {}

        def height(tail: Tail) -> Extended:
            return max(high for _, high in self._bounds(tail, terms))

        def leaves(tail: Tail) -> Iterator[tuple[int, Tail]]:
            yield splits.get(tail, -1) + 1, tail
            for half in tail.halves(splits[tail]) if tail in splits else ():
                yield from leaves(half)

        queue = sorted((-height(tail), next(serials), tail) for tail in roots)
        while True:
            visited = [each for root in roots for each in leaves(root)]
            cells = [self._bounds(tail, terms) for move, tail in visited if not move]
            far = Far(reach, terms, [move for move, _ in visited], cells)
            worst = queue[0][2]
            axes = [axis for axis, (a, b) in enumerate(worst.cell.parameters) if a != b]
            if suffices(far) or len(splits) >= most or not axes:
                return far
            heapq.heappop(queue)
            widths = {a: _share(worst, roots, a) for a in axes}
            splits[worst] = max(axes, key=widths.__getitem__)
            for half in worst.halves(splits[worst]):
                heapq.heappush(queue, (-height(half), next(serials), half))

    def until(self, start: mpq, suffices: Callable[[Far], bool]) -> tuple[Far, bool]:
        """The nearest reach that suffices; failing that, one that gives about the best bound."""
        best, stalls = None, 0
        for doublings in _DOUBLINGS:
            reach = start * 2**doublings
            far = self.beyond(reach, 3, _FIRST_HALVINGS, suffices)
            if self.total(far)[1] == INFINITY and not suffices(far):
                far = self.beyond(reach, 8, 0, suffices)
            if suffices(far):
                return far, True
            high = self.total(far)[1]
            if best is None or _is_clearly_below(high, self.total(best)[1]):
                best, stalls = far, 0
            elif (stalls := stalls + 1) > _PATIENCE and high < INFINITY and doublings > 20:
                break
        if best is not None and self.prepared.dimension > 1:
            far = self.beyond(2 * best.reach, best.terms, _MOST_HALVINGS, suffices)
            return (far, True) if suffices(far) else (best, False)
        return best or far, False


def _share(tail: Tail, roots: list[Tail], axis: int) -> mpq:
    """Of the parameter's first width."""
    low, high = map(mpq, tail.cell.parameters[axis])
    if axis in tail.cell.starts:
        return high - low
    sides = (root.cell.box[axis] for root in roots if axis not in root.cell.starts)
    return (high - low) / max(mpq(b) - mpq(a) for a, b in sides)


def _is_clearly_below(a: Extended, b: Extended) -> bool:
    return a < b and (isinstance(b, float) or isinstance(a, float) or b - a > abs(b) / 2**10)


def find_by_tails(attempt: Attempt) -> None:
    search, goal = _Search(attempt), attempt.goal
    is_integral, has_ceiling = search.prepared.exponent is not None, attempt.within_bound(-INFINITY)

    def is_a_start(far: Far) -> bool:
        low, high = search.total(far)
        if has_ceiling and low > -INFINITY and not attempt.within_bound(low):
            return True
        return low == INFINITY or (attempt.within_bound(high) if has_ceiling else high < INFINITY)

    far, is_bounded = search.until(search.least, is_a_start)
    if not is_bounded and search.total(far)[1] == INFINITY:
        raise Inapplicable(_TOO_WIDE)
    if search.total(far)[0] == INFINITY and _refuted_at_a_point(attempt, far):
        return
    if is_integral or goal.bound is None:
        _by_digits(attempt, search, far)
    else:
        core = _submit(attempt, far, goal)
        # The bound may lie between the core's value and what is known beyond it.
        is_open = not attempt.decided and attempt.ledger.upper > core.upper
        if is_open or (attempt.decided and attempt.options.sharpen and core.upper < INFINITY):
            _by_digits(attempt, search, far)
    if not attempt.decided:
        raise Inapplicable(_TOO_WIDE if search.total(far)[1] >= attempt.ledger.upper else "")


def _refuted_at_a_point(attempt: Attempt, far: Far) -> bool:
    """An infinite supremum has no witness, though a bound on it fails at points far enough out."""
    problem = attempt.problem
    if not (problem.is_extremum and attempt.within_bound(-INFINITY)):
        return False
    for doublings in _WITNESS_DOUBLINGS:
        for tail in tails_of(problem, far.reach * 2**doublings):
            attempt.ledger.tick()
            if tail.is_inside:
                attempt.offer(tail.corner)
            if attempt.decided:
                return True
    return False


def _by_digits(attempt: Attempt, search: _Search, far: Far) -> None:
    """Core and far ends take turns, each to the accuracy that the other makes worth having."""
    goal, ledger = attempt.goal, attempt.ledger
    rounds = [2, goal.digits] if goal.bound is None else [2, 5, goal.digits, 20, 40]
    for digits in rounds[ledger.upper < INFINITY :]:
        if digits == goal.digits and not attempt.decided:
            with suppress(Inapplicable):  # no number of digits would settle a tie
                find_antiderivative(attempt)
        if attempt.decided and (attempt.has_value or not attempt.options.sharpen):
            return
        if isinstance(level := ledger.lower, mpq) and ledger.upper < INFINITY:

            def is_small(far: Far, level: mpq = level, digits: int = digits) -> bool:
                low, high = search.total(far, level)
                return high <= _near(max(level, low), digits)

            if attempt.decided and search.prepared.dimension > 1:
                return
            further, suffices = search.until(far.reach, is_small)
            is_dear = not suffices or (
                search.has_waves and further.reach > _WAVES_REACH * far.reach
            )
            if is_dear if attempt.decided else not suffices and further.reach == far.reach:
                return
            far = further
        _submit(attempt, far, _core_goal(attempt, search, far) or Goal(digits=digits + 1))


def _core_goal(attempt: Attempt, search: _Search, far: Far) -> Goal | None:
    """What the far ends leave of a bound on an integral, once they are known to be small."""
    bound, is_first = attempt.goal.bound, attempt.ledger.upper == INFINITY
    if bound is None or is_first or attempt.decided or not attempt.within_bound(-INFINITY):
        return None
    most = enclose_real(bound, 40)[0]
    if search.prepared.exponent is None or not isinstance(total := search.total(far, most)[1], mpq):
        return None
    room = most - 2 * (total - most)
    return attempt.goal._replace(bound=room) if attempt.ledger.lower < room else None


def _near(value: Extended, digits: int) -> Extended:
    return value if isinstance(value, float) else value + abs(value) / (4 * 10 ** (digits + 1))


def _submit(attempt: Attempt, far: Far, goal: Goal) -> Ledger:
    problem = core_of(attempt.problem, far.reach)
    core = settled(attempt, problem, goal, sharpen=attempt.options.sharpen)
    steps = [entry.step for entry in core.entries]
    step = {"reach": str(far.reach), "terms": far.terms, "halvings": far.halvings, "lemma": steps}
    attempt.ledger.apply({"rule": "tails", **step})
    return core
