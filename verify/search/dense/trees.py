"""The record of a search, and the steps that it amounts to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.fields import Json
from verify.kernel.problem import Side
from verify.search.dense.appraisal import Multipliers


@dataclass(slots=True, eq=False)
class Node:
    """A cell, with the bound that it has as a leaf. That bound may be a rounded float."""

    side: Side
    part: int
    upper: Extended = INFINITY
    multipliers: tuple[Multipliers, int] | dict[int, mpq] | None = None
    split: int = 0
    children: tuple[Node, ...] = ()

    def as_leaf(self) -> str | Json:
        if self.multipliers is None:
            return ""
        if isinstance(self.multipliers, dict):
            return {str(unit): str(value) for unit, value in sorted(self.multipliers.items())}
        (units, values), row = self.multipliers
        pairs = zip(units[row].tolist(), values[row].tolist())
        return " ".join([f"{unit}:{value!r}" for unit, value in pairs if not math.isnan(value)])


def _breadth_first(root: Node, enough: Extended) -> Iterator[Node]:
    """Down to the nodes whose own bound is `enough`."""
    queue = [root]
    for node in queue:
        if node.upper > enough:
            queue += node.children
        yield node


def _proved(root: Node) -> Extended:
    proved: dict[Node, Extended] = {}
    for node in reversed(list(_breadth_first(root, -INFINITY))):
        below = max([proved.pop(child) for child in node.children], default=INFINITY)
        proved[node] = min(node.upper, below)
    return proved[root]


def branch_step(roots: list[Node], least: Extended) -> Json | None:
    """The best step for one side, given its root in each part. No bound need go below `least`."""
    upper = max(least, *map(_proved, roots))
    if upper == INFINITY:
        return None
    trees = [
        [n.split if n.upper > upper else n.as_leaf() for n in _breadth_first(root, upper)]
        for root in roots
    ]
    output, sign = roots[0].side
    return {
        "rule": "branch",
        "output": output,
        "sign": sign,
        "upper": str(mpq(upper)),
        "trees": trees,
    }
