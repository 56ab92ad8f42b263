"""Branch and bound on the forms that units read, for smooth networks of many inputs."""

import heapq
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, cast

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, precision
from verify.kernel.errors import Inapplicable
from verify.kernel.graph import residuals_of
from verify.kernel.nodes import Apply, forms_of
from verify.kernel.problem import Side
from verify.kernel.reals import enclose_at
from verify.kernel.smooth.hulls import BITS, Hull, Relaxation, halves, relaxations_of
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Empty, Limit, Limits
from verify.kernel.smooth.ranges import Ranges
from verify.search.attempt import Attempt
from verify.search.sampling import inner_span
from verify.search.smooth.numbers import log_gap, log_size

_FEWEST_INPUTS, _MOST_NODES = 4, 400
_LARGEST_WEIGHT = 2**10  # larger ones cancel, which only Taylor models follow
_HOPELESS = 8  # bits by which a first bound may exceed what is sought
_BATCH = 12
_SHARE = 0.7  # of the time left
_DEEPEST = 400  # moves from the root, after which floats are taken to have given out


@dataclass(eq=False)
class _Cell:
    limits: Limits
    upper: Extended = INFINITY
    depth: int = 0
    moves: list[list[Any]] = field(default_factory=list)
    parts: list["_Cell"] = field(default_factory=list)
    last_word: list[Any] | None = None  # a move that ends it, should the search stop here


class _Tree:
    """For one side."""

    def __init__(self, attempt: Attempt, side: Side) -> None:
        from verify.search.smooth.programs import Programs  # NumPy is slow to load

        self.side, self.relaxation = side, attempt.ledger.shared(relaxations_of)(side)
        self.programs, self.root = Programs(self.relaxation), _Cell(self.relaxation.box)
        self.root.last_word = ["end", ["0"] * len(self.relaxation.forms)]
        self._serials = count()
        self.queue: list[tuple[Extended, int, _Cell]] = [(-INFINITY, -1, self.root)]

    @property
    def upper(self) -> Extended:
        return -self.queue[0][0] if self.queue else -INFINITY

    def push(self, parent: _Cell, limits: Limits | None) -> None:
        if limits is not None:
            cell = _Cell(limits, parent.upper, parent.depth + 1, last_word=parent.last_word)
            parent.parts.append(cell)
            heapq.heappush(self.queue, (-cell.upper, next(self._serials), cell))

    def step(self) -> dict[str, Any]:
        moves, pending = [], [self.root]
        while pending:
            cell = pending.pop()
            moves += cell.moves or [cast("list[Any]", cell.last_word)]
            pending += reversed(cell.parts)
        return {"rule": "hulls", "output": self.side.output, "sign": self.side.sign, "moves": moves}


class _Search:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, goal = attempt, attempt.goal
        self.trees = [_Tree(attempt, side) for side in attempt.problem.sides]
        self._sides = list(map(inner_span, attempt.problem.region.parts[0].spans))
        self._best = attempt.ledger.lower
        self._bound: Extended = -INFINITY
        if goal.bound is not None:
            sought = -goal.bound if attempt.problem.measure.is_infimum else goal.bound
            self._bound = enclose_at(sought, BITS)[0]

    @property
    def _level(self) -> mpq | None:
        """What the cells have to get below."""
        if not isinstance(best := self._best, mpq):
            return None
        if isinstance(bound := self._bound, mpq) and bound > best:
            return bound - (bound - best) / 1024
        return best + abs(best) / (2 * mpq(10) ** (self._attempt.goal.digits + 1))

    def run(self, deadline: float) -> None:
        while not self._attempt.decided and time.monotonic() < deadline:
            tree, level = max(self.trees, key=lambda each: each.upper), self._level
            cells: list[tuple[_Cell, list[Hull]]] = []
            if not tree.queue or tree.queue[0][2].depth > _DEEPEST:
                return
            while tree.queue and len(cells) < _BATCH:
                cell = heapq.heappop(tree.queue)[2]
                try:
                    cells.append((cell, tree.relaxation.hulls(cell.limits)))
                except Empty:
                    cell.moves = [cast("list[Any]", cell.last_word)]
            if cells:
                self._refine(tree, cells, -math.inf if level is None else float(level))

    def _refine(self, tree: _Tree, cells: list[tuple[_Cell, list[Hull]]], enough: float) -> None:
        relaxation = tree.relaxation
        answers = tree.programs.solved([(cell.limits, hulls) for cell, hulls in cells], enough)
        self._try(relaxation, max(answers, key=lambda answer: answer.value).inputs)
        for (cell, hulls), answer in zip(cells, answers):
            level, written = self._level, list(map(str, answer.multipliers))
            upper, narrowed = relaxation.bound(cell.limits, answer.multipliers, level)
            if level is None or upper == INFINITY:
                raise Inapplicable("")
            if cell is tree.root and log_size(max(upper, level)) > log_size(level) + _HOPELESS:
                raise Inapplicable("")
            cell.upper, cell.last_word = upper, ["end", written]
            if upper <= level:
                continue
            cell.moves = [["narrow", written, str(level)]]
            if narrowed is None:
                continue
            sides = [side for hull in hulls for side in _sides_of(hull)]
            if _shrinking(cell.limits, narrowed) > 1 + len(sides) / 4:
                tree.push(cell, narrowed)
                continue
            # Of the two forms of a product, the wider one is split.
            place = max(range(len(sides)), key=lambda i: (answer.misfits[i], log_gap(*sides[i])))
            low, high = sides[place]
            share = min(max((answer.forms[place] - float(low)) / float(high - low or 1), 0.2), 0.8)
            at = low + (high - low) * mpq(round(share * 64), 64)
            cell.moves.append(["split", place, str(at)])
            for half in halves(relaxation, narrowed, place, at):
                tree.push(cell, half)

    def _try(self, relaxation: Relaxation, inputs: list[float]) -> None:
        if not all(map(math.isfinite, inputs)):
            return
        point = tuple(min(max(mpq(x), low), high) for x, (low, high) in zip(inputs, self._sides))
        at = Ranges(relaxation.cache, {n: Limit.closed(x, x) for n, x in enumerate(point, 1)})
        if at.of(relaxation.objective)[0] > self._best:
            self._attempt.offer(point)
            self._best = self._attempt.ledger.lower


def _sides_of(hull: Hull) -> list[tuple[mpq, mpq]]:
    return [(min(values), max(values)) for values in zip(*hull.points)]


def _shrinking(old: Limits, new: Limits) -> float:
    """In bits, over the nodes that had limits."""
    gaps = ((log_gap(*limit.ends), log_gap(*new[node].ends)) for node, limit in old.items())
    return sum(min(before - after, 4) for before, after in gaps if -math.inf < before < math.inf)


def find_by_hulls(attempt: Attempt) -> None:
    problem, (graph, roots) = attempt.problem, attempt.ledger.shared(residuals_of)
    if not (len(graph.inputs) >= _FEWEST_INPUTS and len(graph.nodes) <= _MOST_NODES):
        raise Inapplicable("")
    forms = [*roots, *(form for node in graph.nodes for form in forms_of(node))]
    is_tame = all(log_size(c) < math.log2(_LARGEST_WEIGHT) for form in forms for c in form.values())
    is_box = len(problem.region.parts) == 1 and problem.region.parts[0].is_bounded_box
    if not (is_tame and is_box and any(isinstance(node, Apply) for node in graph.nodes)):
        raise Inapplicable("")
    now = time.monotonic()
    with precision(BITS):
        search = _Search(attempt)
        with suppress(Unbounded):
            search.run(now + (attempt.deadline - now) * _SHARE)
    if not attempt.decided:
        for tree in search.trees:
            attempt.ledger.apply(tree.step())
    if not attempt.decided:
        raise Inapplicable("")
