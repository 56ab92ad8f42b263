"""The rule `fold`: bound a side by peeling units off its objective, then folding what is left.

Peeling uses c*relu(z) = max(0, c*z) for c > 0, and c*relu(z) <= c*s*z for c < 0 and 0 <= s <= 1.
"""

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Form
from verify.kernel.piecewise.merger import CellMerger
from verify.kernel.piecewise.steps import read_assumptions, read_effort, read_side

MOST_PEELED = 32


def _leaves(ledger: Ledger, objective: Form, tree: object, depth: int = 0) -> list[Form]:
    """Forms whose pointwise maximum is at least `objective`."""
    if tree is None:
        return [objective]
    if depth == MOST_PEELED:
        raise Rejected(f"more than {MOST_PEELED} units are peeled")
    ledger.tick()
    merger = ledger.shared(CellMerger)
    objective = merger.graph.opened(objective)
    by_cases = isinstance(tree, dict) and "cases" in tree
    node = fields(tree, "peel", "unit cases" if by_cases else "unit slope then")
    unit = integer(node["unit"], "peel.unit", 0, len(merger.graph.nodes) - 1)
    if by_cases:
        branches = list(zip((ZERO, ONE), items(node["cases"], "peel.cases", 2)))
    else:
        branches = [(rational(node["slope"], "peel.slope"), node["then"])]
        if not (objective.get(unit, ZERO) < 0 and 0 <= branches[0][0] <= 1):
            raise Rejected(f"node {unit} needs a negative weight and a slope in [0, 1]")
    return [
        leaf
        for slope, subtree in branches
        for leaf in _leaves(ledger, merger.replaced(objective, unit, slope), subtree, depth + 1)
    ]


def check_fold(ledger: Ledger, step: Json) -> Finding:
    """With "lower", a fold that is neither peeled nor loose also bounds the side from below."""
    fields(
        step,
        "fold",
        "rule output sign digits",
        "active inactive apart cells loose pruned peel lower",
    )
    if not ledger.problem.is_extremum:
        raise Inapplicable(f"the rule fold does not bound the norm {ledger.problem.norm}")
    merger, side, tree = (
        ledger.shared(CellMerger),
        read_side(ledger.problem, step),
        step.get("peel"),
    )
    assumed = read_assumptions(merger.graph, step)
    leaves = _leaves(ledger, merger.objective(side), tree)
    effort = read_effort(step)
    found = [merger.supremum(leaf, assumed, effort) for leaf in leaves]
    sharp = tree is None and not effort.loose
    return Finding(
        method="cell merging" if tree is None else "cell merging behind the last units",
        uppers={side: max(each.upper for each in found)},
        lower=found[0].lower if sharp and step.get("lower") is True else -INFINITY,
        trusts=tuple({name: None for each in found for name in each.trusts}),
        notes=found,
    )
