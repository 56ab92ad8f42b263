"""The rule `branch`: a tree of splits covers each part, and one side is bounded on every leaf."""

from typing import Any

import numpy as np
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.dense.boxes import box_trusts
from verify.kernel.dense.exact import enclose_exactly, exact_cell
from verify.kernel.dense.matrices import Floats, Indices, Matrices, matrices_of
from verify.kernel.dense.rounded import Batch, float_below, halves, root_cell, single_threaded
from verify.kernel.errors import Inapplicable, InputError, Rejected, quoted
from verify.kernel.fields import Json, fields, items, rational
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Side

FLOATS = "IEEE 754 floats, with their rounding bounded"
MOST_NODES = limits.JSON_ENTRIES // 4
_BATCH_ENTRIES = 2**16
_MOST_WAITING = 512


def _unit(matrices: Matrices, text: str) -> int:
    if not matrices.inputs < (variable := int(text)) < matrices.size:
        raise ValueError
    return variable


def _read_splits(matrices: Matrices, nodes: list[Any]) -> Indices:
    """The variable that each node splits, or 0 for a leaf, once the list is known to be a tree."""
    if len(nodes) > MOST_NODES:
        raise InputError(f"branch: a tree may have at most {MOST_NODES} nodes")
    for node in nodes:
        if not (0 < node < matrices.size if type(node) is int else isinstance(node, str | dict)):
            raise InputError(f"branch: {quoted(node)} is neither a variable nor a leaf")
    splits = np.array([node if type(node) is int else 0 for node in nodes], np.intp)
    waiting = 1 + np.cumsum(np.where(splits, 1, -1))
    if not (nodes and waiting[-1] == 0 and waiting[:-1].all()):
        raise InputError("branch: the nodes are not a complete tree in breadth-first order")
    return splits


def _read_rounded(matrices: Matrices, leaves: list[str]) -> Floats | None:
    """Any multiplier is sound, so these need not be read exactly."""
    if not any(leaves):
        return None
    given = np.full((len(leaves), matrices.size), np.nan)
    for row, leaf in zip(given, leaves):
        for pair in leaf.split():
            try:
                variable, value = pair.split(":")
                row[_unit(matrices, variable)] = float(value)
            except ValueError:
                raise InputError(f"branch: {quoted(pair)} is not unit:multiplier") from None
    return given


def _read_exact(matrices: Matrices, leaf: Json) -> dict[int, mpq]:
    try:
        units = [_unit(matrices, variable) for variable in leaf]
    except ValueError:
        raise InputError(f"branch: not all of {quoted(list(leaf))} are units") from None
    return {unit: rational(value, "branch") for unit, value in zip(units, leaf.values())}


def _check_tree(ledger: Ledger, part: int, side: Side, upper: mpq, nodes: list[Any]) -> None:
    matrices = ledger.shared(matrices_of)
    splits, rounded_upper = _read_splits(matrices, nodes), float_below(upper)
    first_child = 2 * np.cumsum(splits > 0) - 1
    most = max(1, _BATCH_ENTRIES // matrices.size)
    # Batches are taken depth first, so memory follows the tree's depth and not its width.
    waiting: list[tuple[Indices, Floats]] = [
        (np.zeros(1, np.intp), root_cell(matrices, part)[None])
    ]
    while waiting:
        ledger.tick()
        if len(waiting) > _MOST_WAITING:
            raise Rejected(f"the tree is wide on more than {_MOST_WAITING} levels")
        numbers, cells = waiting.pop()
        batch, entries = Batch(matrices, cells, ledger.tick), [nodes[n] for n in numbers.tolist()]
        if rows := [row for row, entry in enumerate(entries) if isinstance(entry, str)]:
            given = _read_rounded(matrices, [entries[row] for row in rows])
            output, sign = np.full(len(rows), side.output), np.full(len(rows), float(side.sign))
            bounds = batch.enclose_residuals(np.array(rows), output, sign, given).upper
            if not (bounds <= rounded_upper).all():
                node = numbers[rows[bounds.argmax()]]
                raise Rejected(f"at node {node} the bound is {bounds.max()}, above {upper}")
        for node, cell, entry in zip(numbers, cells, entries):
            if isinstance(entry, dict):
                exact = exact_cell(matrices, part, cell, ledger.tick)
                bound = enclose_exactly(matrices, exact, *side, _read_exact(matrices, entry))
                if not bound <= upper:
                    raise Rejected(f"at node {node} the bound is {bound}, above {upper}")
        inner = np.flatnonzero(splits[numbers])
        children = np.add.outer(first_child[numbers[inner]], [0, 1]).ravel()
        cells = halves(matrices, cells[inner], splits[numbers[inner]])
        waiting += [
            (children[i : i + most], cells[i : i + most].copy()) for i in range(0, len(cells), most)
        ]


def check_branch(ledger: Ledger, step: Json) -> Finding:
    problem = ledger.problem
    fields(step, "branch", "rule output sign upper trees")
    if not problem.is_extremum:
        raise Inapplicable(f"branch and bound does not bound the norm {problem.norm}")
    side = read_side(problem, step)
    upper = rational(step["upper"], "branch.upper")
    trees = items(step["trees"], "branch.trees", len(problem.region.parts))
    with single_threaded():
        for part, nodes in enumerate(trees):
            _check_tree(ledger, part, side, upper, items(nodes, "branch.trees"))
    return Finding(
        method="branch and bound",
        uppers={side: upper},
        trusts=(*box_trusts(problem.region), FLOATS),
    )
