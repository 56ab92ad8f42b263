"""The rule `level_set`: a tree of maxima and minima passes a level nowhere.

The tree is read off the graph from its end: rest + c relu(z) is the larger of rest and rest + c z
if c > 0, and else the smaller. A maximum passes the level where some branch does, and a minimum
where all do. So cells are cut only where a leaf meets the level, never at the network's kinks.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import mul
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.frozen import locked
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form, Linear, Relu, argument_of, combined, scaled
from verify.kernel.piecewise.polytope import Cell, cells_of, split
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Side

_MOST_ALTERNATIONS = 24
_TERMS_PER_NODE = 64  # a tree takes about 10; a sum of maxima doubles with each of its terms
_MISFIT = "the network is not a tree of maxima and minima"


class Branches(NamedTuple):
    is_max: bool
    children: list[Tree]


Tree: TypeAlias = int | Branches  # a leaf is its place in the list of affine functions


class MaxMinTree:
    """One side, whose `leaves` are affine functions: a constant, then a slope for each input."""

    def __init__(self, ledger: Ledger, side: Side) -> None:
        self._graph, residuals = ledger.shared(polynomial_residuals_of)
        self._tick = self._graph.tick
        self._terms_left = _TERMS_PER_NODE * len(self._graph.nodes)
        self.leaves: list[list[mpq]] = []
        self.root = self._tree(self._opened(scaled(side.sign, residuals[side.output])), 0)

    def _opened(self, form: Form) -> Form:
        """The same value, with a last node that is not linear."""
        while True:
            self._terms_left -= len(form) + 1
            if self._terms_left < 0:
                raise Inapplicable(_MISFIT)
            if not isinstance(node := self._graph.nodes[last := max(form, default=0)], Linear):
                return form
            form = combined([(ONE, form), (form[last], {**node.form, last: -ONE})])

    def _tree(self, form: Form, depth: int) -> Tree:
        size = len(self._graph.inputs)
        if max(form, default=0) <= size:
            self.leaves.append([form.get(index, ZERO) for index in range(size + 1)])
            return len(self.leaves) - 1
        branches, waiting = Branches(form[max(form)] > 0, []), [form]
        while waiting:
            self._tick()
            last = max(form := waiting.pop(), default=0)
            if last <= size or (form[last] > 0) != branches.is_max:
                branches.children.append(self._tree(form, depth + 1))
            elif isinstance(node := self._graph.nodes[last], Relu) and depth < _MOST_ALTERNATIONS:
                rest = {index: c for index, c in form.items() if index != last}
                active = combined([(ONE, rest), (form[last], argument_of(node))])
                waiting += [self._opened(active), self._opened(rest)]
            else:
                raise Inapplicable(_MISFIT)
        return branches

    def _heights(self, leaf: int, cell: Cell, level: mpq) -> list[mpq]:
        constant, *slopes = self.leaves[leaf]
        function = [constant - level, *slopes]
        return [sum(map(mul, function, row), ZERO) for row in (*cell.rows, *cell.lines)]

    def _narrowed(self, tree: Tree, cell: Cell, level: mpq) -> Tree | bool:
        """What of `tree` is in doubt on `cell`: False if it is at most `level`, True if no less."""
        if isinstance(tree, int):
            heights = self._heights(tree, cell, level)
            if any(heights[len(cell.rows) :]):
                return tree
            return False if max(heights) <= 0 else True if min(heights) >= 0 else tree
        children = []
        for child in tree.children:
            if (narrowed := self._narrowed(child, cell, level)) is tree.is_max:
                return narrowed
            if not isinstance(narrowed, bool):
                children.append(narrowed)
        if len(children) < 2:
            return children[0] if children else not tree.is_max
        return Branches(tree.is_max, children)

    def cover(self, whole: Cell, level: mpq, cut: Callable[[Tree | None, Cell], int]) -> None:
        """Returns only if the side is at most `level` on `whole`.

        `cut` gets what is in doubt on a cell, or None if all of it reaches the level. It names the
        leaf to cut along, or raises.
        """
        waiting: list[tuple[Tree, Cell]] = [(self.root, whole)]
        while waiting:
            self._tick()
            tree, cell = waiting.pop()
            if (rest := self._narrowed(tree, cell, level)) is False:
                continue
            if isinstance(rest, Branches) and rest.is_max:
                waiting += [(child, cell) for child in rest.children]
                continue
            leaf = cut(None if rest is True else rest, cell)
            halves = split(cell, self._heights(leaf, cell, level))
            waiting += [(tree if rest is True else rest, half) for half in halves if half]


def trees_of(ledger: Ledger) -> dict[Side, MaxMinTree]:
    """Use as `ledger.shared(trees_of)`."""
    return {side: locked(MaxMinTree(ledger, side)) for side in ledger.problem.sides}


def check_level_set(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "level_set", "rule output sign upper cuts")
    if not problem.is_extremum:
        raise Inapplicable(f"a level does not bound the norm {problem.norm}")
    side = read_side(problem, step)
    upper, tree = rational(step["upper"], "level_set.upper"), ledger.shared(trees_of)[side]
    cuts = items(step["cuts"], "level_set.cuts")[::-1]

    def next_cut(rest: Tree | None, cell: Cell) -> int:
        if rest is None or not cuts:
            raise Rejected(f"the cuts leave a cell on which the side may pass {upper}")
        return integer(cuts.pop(), "level_set.cuts", 0, len(tree.leaves) - 1)

    for cell in cells_of(problem.region):
        tree.cover(cell, upper, next_cut)
    if cuts:
        raise Rejected(f"{len(cuts)} cut(s) are left over")
    return Finding(method="level sets of maxima and minima", uppers={side: upper})
