"""Trees of splits. A leaf is null; a node is {"split": name, "at": [formulas], "parts": [...]}."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from verify.kernel import limits
from verify.kernel.errors import Rejected
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.families.symbols import End
from verify.kernel.fields import Json, choice, fields, items, text
from verify.kernel.parser import parse_formula

Scope = Mapping[str, Sum]


def read_value(space: Space, written: object, scope: Scope) -> Sum:
    return space.formula(parse_formula(text(written, "formula"), scope), scope)


def split(space: Space, node: Json, names: Scope, scope: Scope) -> list[Space]:
    """The parts between the points, which must rise.

    A point belongs to the part after it, or with "closed": "high" to the part before it.
    """
    (name,) = names[choice(node["split"], "split", names)].names
    points = [read_value(space, each, scope) for each in items(node["at"], "at")]
    for a, b in pairwise(points):
        space.require(b - a, "the points of a split are not shown to rise")
    before = choice(node.get("closed", "low"), "closed", ("low", "high")) == "high"
    whole = space.symbols[name].whole and all(map(space.is_whole, points))

    def end(point: Sum | None, step: int, *, is_open: bool) -> End | None:
        if point is None:
            return None
        return End(point + step) if whole and is_open else End(point, is_open)

    return [
        space.restricted(name, low=end(a, 1, is_open=before), high=end(b, -1, is_open=not before))
        for a, b in pairwise([None, *points, None])
    ]


def branches(
    space: Space, node: object, names: Scope, scope: Scope
) -> Sequence[tuple[Space, object]]:
    written = fields(node, "cells", "split at parts", "closed rule")
    parts = split(space, written, names, scope)
    return list(zip(parts, items(written["parts"], "parts", len(parts))))


def leaves(
    space: Space, tree: object, names: Scope, scope: Scope, depth: int = 0
) -> Iterator[Space]:
    """`names` are the symbols that may be split, and `scope` what the points may be formulas in."""
    space.tick()
    if tree is None:
        yield space.copy()
    elif depth == limits.CASE_DEPTH:
        raise Rejected(f"splits are nested more than {limits.CASE_DEPTH} deep")
    else:
        for part, subtree in branches(space, tree, names, scope):
            yield from leaves(part, subtree, names, scope, depth + 1)
