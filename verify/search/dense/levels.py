"""The engine for the rule `level_set`: raise the level to each better summit until none is left."""

from gmpy2 import mpq

from verify.kernel.dense.level_set import MaxMinTree, Tree, trees_of
from verify.kernel.errors import Inapplicable
from verify.kernel.piecewise.polytope import Cell, Point, cells_of, dot, inner_point
from verify.kernel.problem import Side
from verify.search.attempt import Attempt
from verify.search.dense.summits import summits


class _Higher(Exception):
    """The side passes the level at the point that this holds."""


def _highest(leaves: list[list[mpq]], tree: Tree, point: Point) -> tuple[mpq, int, list[int]]:
    """The value, its leaf, and leaves whose minimum equals the tree here and is never more."""
    if isinstance(tree, int):
        return dot(leaves[tree], point), tree, [tree]
    children = [_highest(leaves, child, point) for child in tree.children]
    if tree.is_max:
        return max(children)
    value, leaf, _ = min(children)
    return value, leaf, [each for *_, support in children for each in support]


def _climb(attempt: Attempt, tree: MaxMinTree, point: Point) -> None:
    part = next(p for p in attempt.problem.region.parts if p.contains(point[1:]))
    ledger = attempt.ledger
    level, best = ledger.lower, None
    support = _highest(tree.leaves, tree.root, point)[2]
    while True:
        found = None
        for summit in summits([tree.leaves[leaf] for leaf in support], part, attempt.tick):
            value, _, leaves = _highest(tree.leaves, tree.root, [point[0], *summit.point])
            if value > level and part.contains(summit.point):
                level, best, found = value, summit.point, leaves
        if found in (None, support):
            break
        support = found or []
    if best is None and ledger.witness is not None:
        attempt.offer(tuple(point[1:]))
        raise Inapplicable("the maxima and minima seem to rise without end")
    attempt.offer(best or tuple(point[1:]))


def _try_level(attempt: Attempt, side: Side, tree: MaxMinTree, cells: list[Cell]) -> None:
    level, cuts = attempt.ledger.lower, []
    if attempt.ledger.witness is None or not isinstance(level, mpq):
        raise _Higher(inner_point(cells[0]))

    def choose(rest: Tree | None, cell: Cell) -> int:
        point = inner_point(cell)
        if rest is None or (found := _highest(tree.leaves, rest, point))[0] > level:
            raise _Higher(point)
        cuts.append(found[1])
        return cuts[-1]

    for cell in cells:
        tree.cover(cell, level, choose)
    attempt.ledger.apply({"rule": "level_set", **side._asdict(), "upper": str(level), "cuts": cuts})


def find_by_levels(attempt: Attempt) -> None:
    ledger, cells = attempt.ledger, cells_of(attempt.problem.region)
    for side, tree in ledger.shared(trees_of).items():
        while ledger.uppers[side] > ledger.lower:
            if attempt.decided and not attempt.options.sharpen:
                return
            try:
                _try_level(attempt, side, tree, cells)
            except _Higher as higher:
                before = ledger.lower, ledger.witness
                _climb(attempt, tree, higher.args[0])
                if before == (ledger.lower, ledger.witness):
                    raise Inapplicable("no point passes the level") from None
