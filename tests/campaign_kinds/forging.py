"""Well-formed steps that no search would take. Whichever of them pass must still tell the truth."""

from contextlib import suppress

from campaign_kinds.parts import small
from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.errors import OutOfTime, Rejected
from verify.kernel.nodes import Relu
from verify.kernel.parser import parse_constant
from verify.kernel.piecewise.merger import CellMerger
from verify.kernel.smooth.cells import Move
from verify.kernel.smooth.rule import roots_of, taylor_step

_RULES = {"l1": "integral", "l2": "integral", "variation": "kinks", "pieces": "kinks"}


def _peel_tree(rng, merger, objective, depth):
    units = [unit for unit in objective if isinstance(merger.graph.nodes[unit], Relu)]
    if not (units and depth):
        return None
    unit = max(units) if rng.random() < 0.7 else rng.choice(units)
    if rng.random() < 0.5:
        forms = (merger.replaced(objective, unit, parse_constant(s)) for s in "01")
        return {"unit": unit, "cases": [_peel_tree(rng, merger, f, depth - 1) for f in forms]}
    slope = rng.choice(("0", "1", "1/2", "2", "-1"))
    form = merger.replaced(objective, unit, parse_constant(slope))
    return {"unit": unit, "slope": slope, "then": _peel_tree(rng, merger, form, depth - 1)}


def forge_folds(trial, rng, ledger, steps):
    """Assume units stable, beyond those of the honest `steps`, and peel them at random."""
    problem, merger = ledger.problem, ledger.shared(CellMerger)
    units = [index for index, node in enumerate(merger.graph.nodes) if isinstance(node, Relu)]
    honest = {u: s for step in steps for s in ("active", "inactive") for u in step.get(s, [])}
    rule = "fold" if problem.is_extremum else _RULES.get(problem.norm, "slopes")
    for _ in range(3):
        side, assumed = rng.choice(problem.sides), dict(honest)
        for unit in rng.sample(units, min(len(units), rng.randrange(3))):
            assumed[unit] = rng.choice(("active", "active", "inactive", None))
        step = {"rule": rule, "output": side.output, "digits": 10}
        step |= {s: [u for u in assumed if assumed[u] == s] for s in ("active", "inactive")}
        step["apart"] = rng.sample(sorted(assumed), min(len(assumed), rng.choice((0, 0, 2, 16))))
        if problem.is_extremum:
            tree = _peel_tree(rng, merger, merger.objective(side), rng.randrange(3))
            step |= {"sign": side.sign, "lower": True, "peel": tree}
            step |= dict.fromkeys(rng.choice(((), ("loose",), ("pruned",))), True)
        trial.counts["check", "forged steps", "count"] += 1
        with suppress(Rejected, OutOfTime):
            ledger.apply(step)
        with suppress(Rejected, OutOfTime):  # a failed step must leave nothing that lets it pass
            ledger.apply(step)
            trial.counts["check", "forged steps that hold", "count"] += 1


def _wander(rng, cell, moves):
    """Make `moves` in turn, on `cell` and on the cells that they lead to."""
    if not moves:
        return
    kind, prepared = moves[0], cell.prepared
    if kind == "cut":
        node = rng.randrange(1, prepared.named) if prepared.problem.is_extremum else 1
        at = mpq(small(rng))
        if node <= prepared.dimension and cell.is_bounded and rng.random() < 0.8:
            at = sum(cell.box[node - 1]) / 2
        move = Move(rng.choice(("split", "split", "cases")), node, at)
    elif kind == "edge":
        move = Move("edge", 1, number=rng.choice((1, -1)))
    elif kind == "ranges" or not cell.is_bounded:
        move = Move("ranges")
    else:
        move = Move("model", kind, number=rng.randint(1, 6))
    for child in cell.after(move):
        _wander(rng, child, moves[1:])


def forge_taylor_moves(trial, rng, ledger):
    """At low precision and order, so that a rounding or a remainder that is left out shows."""
    if (
        not ledger.problem.is_extremum
        and ledger.problem.measure.orders
        and ledger.problem.measure.p == INFINITY
    ):
        return
    bits, moves = rng.choice((8, 12, 24, 64)), ["cut"] * rng.randint(0, 4)
    moves += rng.choice(([0, 1], [1, 0, "cut"], [0, "cut", 1, "ranges"], ["ranges"], ["edge"]))
    trial.counts["check", "forged steps", "count"] += 1
    with suppress(Rejected, OutOfTime):
        with precision(bits):
            roots = ledger.shared(roots_of)(bits)
            for root in roots:
                _wander(rng, root, moves)
        ledger.apply(taylor_step(roots, bits))
        trial.counts["check", "forged steps that hold", "count"] += 1
