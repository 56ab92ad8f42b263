"""Plans the rule `split`, and hands the pieces to the other engines."""

from collections import deque
from collections.abc import Collection

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.cutting.split import WHOLE, Cutter, Leaf
from verify.kernel.cutting.tiles import as_grid
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.intervals import plus
from verify.kernel.ledger import Ledger, Point
from verify.kernel.nodes import Step
from verify.kernel.problem import Side
from verify.kernel.subgraph import Subgraph
from verify.kernel.verdict import Goal, status_of
from verify.search.attempt import Attempt
from verify.search.cutting.choosing import best_cut, front_of, heights_of
from verify.search.lemmas import settled, upper_steps

_MOST_INPUTS = 4  # for a mesh
_LEAST_FRONT, _LEAST_NODES, _MANY_STEPS, _MANY_PARTS = 8, 150, 12, 500
_SMALL = 24  # nodes, in a piece that is not worth cutting
_PATCH, _PATCH_DEPTH = 160, 6  # nodes, and ReLUs in a row
_GAIN = 1.7  # the halves of a piece together may be this much larger than it
_WORK_PER_PIECE, _WORK_PER_NODE, _LEAST_WORK = 30, 150, 60_000  # in nodes copied
_PATIENCE = 30  # times that work, as a last resort
_FULL_TURN = 2
_MOST_SIDES = 8
_SHARES = (ZERO, *(mpq(1, 2**bits) for bits in (8, 64, 512)))


def is_self_similar(attempt: Attempt) -> bool:
    """What no other rule folds: steps, floors, strips, and many periods of a target."""
    problem, graph = attempt.problem, attempt.ledger.shared(residuals_of).graph
    front = front_of(graph.nodes, problem.network.inputs)
    return bool(
        problem.region.strips
        or (len(problem.region.parts) > _MANY_PARTS and as_grid(problem.region))
        or front.floors
        or (front.units and front.half_turns > 2 * _FULL_TURN)
        or sum(type(node) is Step for node in graph.nodes) > _MANY_STEPS
    )


def is_local(attempt: Attempt) -> bool:
    """Many units, of which each cell of the domain may see few."""
    problem, graph = attempt.problem, attempt.ledger.shared(residuals_of).graph
    if problem.network.inputs > _MOST_INPUTS or len(graph.nodes) < _LEAST_NODES:
        return False
    units = front_of(graph.nodes, problem.network.inputs).units
    if not problem.is_extremum and any(
        type(node) is Step and node.argument not in units for node in graph.nodes
    ):
        return False  # a curved jump is for the rule on thin sets
    return sum(map(len, units.values())) >= _LEAST_FRONT


def find_by_self_similarity(attempt: Attempt) -> None:
    if attempt.problem.is_extremum and not is_self_similar(attempt):
        raise Inapplicable("")
    _split(attempt)


def find_by_locality(attempt: Attempt) -> None:
    if not is_local(attempt):
        raise Inapplicable("")
    _split(attempt)


def find_by_every_jump(attempt: Attempt) -> None:
    """Where nothing repeats, and yet no other rule follows the jumps."""
    if not is_self_similar(attempt):
        raise Inapplicable("")
    _split(attempt, _PATIENCE)


def find_on_the_hull(attempt: Attempt) -> None:
    """Few engines take a domain with strips, but they all take it with those filled in."""
    cutter = attempt.ledger.shared(Cutter)
    settle_pieces(attempt, cutter, {child.piece for child in cutter.children(WHOLE)})


def cut_up(attempt: Attempt, patience: int = 1) -> set[int]:
    """The pieces that are best left whole."""
    cutter = attempt.ledger.shared(Cutter)
    budget = patience * (_LEAST_WORK + _WORK_PER_NODE * cutter[WHOLE].size)
    if (leaves := _leaves(attempt, cutter, budget)) is None:
        raise Inapplicable("the pieces of the domain do not repeat")
    return leaves


def written_cuts(cutter: Cutter) -> list[object]:
    return [[cut[0], list(map(str, cut[1]))] for cut in cutter.log if cut]


def _split(attempt: Attempt, patience: int = 1) -> None:
    cutter = attempt.ledger.shared(Cutter)
    parts = {child.piece for child in cutter.children(WHOLE)}
    leaves = cut_up(attempt, patience)
    if (
        parts == leaves
        and attempt.problem.is_extremum
        and not attempt.problem.region.strips
        and any(any(cutter[number].roots) for number in leaves)
    ):
        raise Inapplicable("")
    if parts == leaves == {1} and _is_no_simpler(attempt, cutter):
        raise Inapplicable("")
    settle_pieces(attempt, cutter, leaves)


def _is_no_simpler(attempt: Attempt, cutter: Cutter) -> bool:
    """Whether the only piece of a lemma would be much the same lemma again."""
    net = attempt.problem.network
    return (
        isinstance(net, Subgraph)
        and cutter[1].jumps
        and not attempt.problem.region.strips
        and len(cutter.subgraph(1).nodes) >= len(net.nodes)
    )


def settle_pieces(attempt: Attempt, cutter: Cutter, leaves: Collection[int]) -> None:
    _Settler(attempt, cutter, leaves).settle()


def _leaves(attempt: Attempt, cutter: Cutter, budget: float) -> set[int] | None:
    pending = deque(dict.fromkeys(child.piece for child in cutter.children(WHOLE)))
    seen, leaves = set(pending), set()
    while pending:
        attempt.tick()
        number = pending.popleft()
        if (budget := budget - cutter[number].size - _WORK_PER_PIECE) < 0:
            return None
        if halves := _halves(cutter, number):
            pending += sorted(halves - seen)
            seen |= halves
        else:
            leaves.add(number)
    return leaves


def _halves(cutter: Cutter, number: int) -> set[int]:
    """No halves if the piece is best left whole."""
    tile, roots, size, jumps = cutter[number]
    if all(index <= len(tile.axes) for root in roots for index in root):
        return set()
    nodes = cutter.subgraph(number).nodes
    front = front_of(nodes, len(tile.axes))
    needed = jumps or front.half_turns > _FULL_TURN or any(axis.strips for axis in tile.axes)
    # A small patch of a mesh is cut right down, as its cells repeat once no unit is left.
    if len(tile.axes) > 1 and number > len(cutter.children(WHOLE)) and size <= _PATCH:
        needed = needed or max(heights_of(nodes)) <= _PATCH_DEPTH
    if not (needed or size > _SMALL) or (row := best_cut(tile, nodes, front)) is None:
        return set()
    halves = {child.piece for child in cutter.children(number) or cutter.cut(number, row)}
    if number in halves or not (needed or sum(cutter[h].size for h in halves) < _GAIN * size):
        return set()
    return halves


def _share_of_goal(attempt: Attempt, best: Extended, slack: mpq) -> Goal | None:
    """What a lemma with that slack has to meet: the claimed bound, or else `best`."""
    relation, bound, digits = attempt.goal
    sign, at_most = (-1, ">=") if attempt.problem.measure.is_infimum else (1, "<=")
    if bound is not None and attempt.within_bound(-INFINITY):
        return Goal(relation, bound - sign * slack, digits)
    if not isinstance(best, mpq) or best <= 0:
        return None
    hair = ZERO if relation == "==" else best / 10 ** (digits + 1)
    return Goal(at_most, sign * (best + hair - slack), digits)


class _Settler:
    def __init__(self, attempt: Attempt, cutter: Cutter, leaves: Collection[int]) -> None:
        self._attempt, self._cutter, self._leaves = attempt, cutter, leaves
        self._reaches = cutter.reaches(leaves)
        self._parents: dict[int, list[int]] = {}
        for number in self._reaches:
            for child in () if number in leaves else cutter.children(number):
                self._parents.setdefault(child.piece, []).append(number)

    def settle(self) -> None:
        attempt, cutter, ledger = self._attempt, self._cutter, self._attempt.ledger
        lemmas, best = [], ledger.lower
        used = self._reaches.keys() & self._leaves
        for number in sorted(used, key=lambda number: cutter[number].size):
            reach, point = self._reaches[number], None
            if any(cutter[number].roots):
                lemma = self._lemma(leaf := cutter.leaf(number, reach), best)
                lemmas.append((number, lemma))
                least, point = plus(lemma.lower, min(leaf.slacks.values())), lemma.witness
            else:
                least = max(reach.values())
            if least > best or ledger.witness is None:
                best = max(best, least)
                self._offer(number, point, least)
                if attempt.decided:
                    return
        step = {
            "rule": "split",
            "cuts": written_cuts(cutter),
            "lemmas": [[number, upper_steps(lemma)] for number, lemma in lemmas],
        }
        ledger.apply(step)
        if best > ledger.lower and (attempt.goal.bound is None or not attempt.decided):
            whole = [[number, [entry.step for entry in each.entries]] for number, each in lemmas]
            ledger.apply({**step, "lemmas": whole, "lower": True})

    def _lemma(self, leaf: Leaf, best: Extended) -> Ledger:
        """The claimed bound if there is one; otherwise no more than is needed to know the value."""
        attempt, slack = self._attempt, max(leaf.slacks.values())
        if (goal := _share_of_goal(attempt, best, slack)) is not None:
            lemma = settled(attempt, leaf.problem, goal)
            if status_of(lemma, goal) != "refuted":
                return lemma
            if attempt.within_bound(-INFINITY) and slack == min(leaf.slacks.values()):
                return lemma
        return settled(attempt, leaf.problem, Goal(digits=attempt.goal.digits + 1))

    def _offer(self, number: int, point: Point | None, least: Extended) -> None:
        """The point may lie on an open face, so others nearby within the tile follow it."""
        attempt, tile = self._attempt, self._cutter[number].tile
        if not attempt.problem.is_extremum:
            return
        if tile.cuts:
            inner = [sum(column, ZERO) / len(column) for column in zip(*tile.vertices)][1:]
        else:
            inner = [axis.low if axis.strips else axis.high / 2 for axis in tile.axes]
        reach = self._reaches[number]
        sides = sorted(reach, key=reach.__getitem__)[-_MOST_SIDES:]
        for share in _SHARES if point else (ONE,):
            near = tuple(x * (1 - share) + y * share for x, y in zip(point or inner, inner))
            for traced in dict.fromkeys(self._traced(number, near, side) for side in sides):
                attempt.offer(traced)
            if attempt.ledger.lower >= least or (
                attempt.decided and attempt.goal.bound is not None
            ):
                return

    def _traced(self, number: int, point: Point, side: Side) -> Point:
        """Back into the domain, by the way that adds most to `side`."""
        while number != WHOLE:
            _, number, place = max(
                (self._reaches[parent][side] + side.sign * offsets[side.output], parent, place)
                for parent in self._parents[number]
                for piece, offsets, place in self._cutter.children(parent)
                if piece == number
            )
            point = tuple(u * size + origin for u, origin, size in zip(point, *place))
        return point
