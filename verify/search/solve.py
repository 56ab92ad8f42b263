"""Tries the engines in turn until the goal is settled or time is up."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from verify.kernel.balls import INFINITY
from verify.kernel.errors import OutOfTime
from verify.kernel.graph import residuals_of
from verify.kernel.nodes import Apply, Product
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, decide
from verify.search.advice import reason_for
from verify.search.attempt import Attempt
from verify.search.engines import DEFINING, Engine, Kind, Setback, at_limit
from verify.search.options import Options
from verify.search.sidelines import Sidelines
from verify.search.supervision import supervised

_LAST_WORD_SECONDS = 1.0
_FEW_PARTS = 64  # of a domain, for an engine that probes each


def _plain(attempt: Attempt) -> bool:
    return attempt.problem.norm != "rnorm" and not attempt.problem.region.strips


def _few_parts(attempt: Attempt) -> bool:
    return _plain(attempt) and len(attempt.problem.region.parts) <= _FEW_PARTS


def _pointwise(attempt: Attempt) -> bool:
    """With strips or without."""
    return attempt.problem.is_extremum


def _supremum_off_strips(attempt: Attempt) -> bool:
    return bool(attempt.problem.region.strips) and attempt.problem.measure.p == INFINITY


def _extremum(attempt: Attempt) -> bool:
    return _plain(attempt) and attempt.problem.is_extremum


def _any_supremum(attempt: Attempt) -> bool:
    problem = attempt.problem
    return problem.is_extremum or problem.norm.startswith("ess") or bool(problem.region.strips)


def _essential(attempt: Attempt) -> bool:
    return _plain(attempt) and attempt.problem.norm.startswith("ess")


def _value_sup(attempt: Attempt) -> bool:
    return _extremum(attempt) or _essential(attempt)


def _other_norm(attempt: Attempt) -> bool:
    return _plain(attempt) and not _any_supremum(attempt)


def _summable(attempt: Attempt) -> bool:
    return _extremum(attempt) or _other_norm(attempt)


def _lp_bound(attempt: Attempt) -> bool:
    is_lp = _other_norm(attempt) and attempt.problem.measure.orders == (0,)
    return is_lp and attempt.goal.bound is not None


def _rnorm(attempt: Attempt) -> bool:
    return attempt.problem.norm == "rnorm" and not attempt.problem.region.strips


def _partial(attempt: Attempt) -> bool:
    return attempt.problem.may_be_undefined and not attempt.problem.region.strips


def _unbounded(attempt: Attempt) -> bool:
    parts = attempt.problem.region.parts
    return _plain(attempt) and any(None in span for part in parts for span in part.spans)


def _is_curved(attempt: Attempt) -> bool:
    """More than piecewise quadratic."""
    graph, roots = attempt.ledger.shared(residuals_of)
    return bool(graph.partial) or graph.degree(node for root in roots for node in root) > 2


def _is_gated(attempt: Attempt) -> bool:
    graph = attempt.ledger.shared(residuals_of).graph
    return len(graph.inputs) > 1 and {Apply, Product} <= set(map(type, graph.nodes))


def _blocks(*, from_above: bool) -> Callable[[Attempt], bool]:
    """Composition gives upper bounds only, so it goes first just when one is asked for."""
    return lambda attempt: (
        _plain(attempt)
        and attempt.problem.network.origin is not None
        and attempt.within_bound(-INFINITY) == from_above
    )


_COMPOSING, _CUTTING = "composing the marked blocks", "cutting the domain"
_ADDING = "bounding a sum group by group"
_SUMMING_UP, _MERGING = "summarising the parts", "merging cells"
_BRANCHING, _TYING = "searching by branch and bound", "working on a tie"
_THIN, _CANCELLING = "measuring thin sets", "cancelling terms"
_NAMING, _UNROUNDING = "naming inner values", "taking floors as real numbers"
_INTEGRATING, _CHANGING = "integrating exactly", "working in other variables"

# Best first. Whoever marked blocks wants to hear why they were refused.
# fmt: off
PLAN = (
    Engine("smooth.require_defined", DEFINING, _partial, Kind.FAILURE),
    Engine("composition.find_by_composition", _COMPOSING, _blocks(from_above=True), Kind.FAILURE),
    Engine("rnorm.find_rnorm", "finding the R-norm", _rnorm),
    Engine("dense.find_by_structure", "comparing maxima and minima", _extremum, None),
    Engine("dense.find_if_dense", _BRANCHING, _extremum, None),
    Engine("calculus.identities.find_by_identities", _CANCELLING, _plain, None, _is_curved),
    Engine("smooth.substitution.find_by_ranges_of_gates", _CHANGING, _extremum, None, _is_gated),
    Engine("calculus.ties.find_at_ties", _TYING, _few_parts, None, _is_curved),
    Engine("cutting.adding.find_by_groups", _ADDING, _pointwise),
    Engine("cutting.gating.find_by_gates", "reading gates as products", _extremum),
    Engine("cutting.naming.find_by_names", _NAMING, _pointwise),
    Engine("cutting.norms.find_by_cutting", _CUTTING, lambda a: _plain(a) and not _extremum(a)),
    Engine("cutting.splitting.find_by_self_similarity", _CUTTING, _any_supremum),
    Engine("cutting.naming.find_behind_a_staircase", _NAMING, _pointwise),
    Engine("cutting.splitting.find_on_the_hull", _CUTTING, _supremum_off_strips),
    Engine("cutting.splitting.find_by_locality", _CUTTING, _extremum),
    Engine("integrals.thin.find_if_large", _THIN, _lp_bound),
    Engine("integrals.strips.find_by_strips", _THIN, _lp_bound),
    Engine("integrals.rival.find_by_rival", "holding the rival constant on boxes", _lp_bound),
    Engine("cutting.norms.find_by_locality", _CUTTING, _other_norm),
    Engine("cutting.rounding.find_by_relaxing_floors", _UNROUNDING, _value_sup),
    Engine("summaries.find_if_nested", _SUMMING_UP, _summable),
    Engine("composition.find_by_composition", _COMPOSING, _blocks(from_above=False), Kind.FAILURE),
    Engine("piecewise.folding.find_by_folding", _MERGING, _extremum),
    Engine("piecewise.rounding.find_by_rounding", _MERGING, _extremum),
    Engine("piecewise.norms.find_essential_extremum", _MERGING, _essential),
    Engine("piecewise.norms.find_norm", _MERGING, _other_norm),
    Engine("integrals.thin.find_if_small", _THIN, _lp_bound),
    Engine("integrals.rival.find_by_supremum", "bounding the supremum", _lp_bound),
    Engine("summaries.find_by_summaries", _SUMMING_UP, _summable),
    Engine("cutting.adding.find_by_matching", _ADDING, _extremum),
    Engine("cutting.splitting.find_by_every_jump", _CUTTING, _any_supremum),
    Engine("smooth.substitution.find_by_substitution", _CHANGING, _extremum),
    Engine("smooth.ridge.find_along_a_ridge", _CHANGING, _plain, None),
    Engine("dense.find_by_branching", _BRANCHING, _extremum),
    Engine("piecewise.folding.find_by_enumeration", "visiting every cell", _extremum),
    Engine("calculus.tails.find_by_tails", "bounding the far ends", _unbounded),
    Engine("smooth.hulls.find_by_hulls", _BRANCHING, _extremum),
    Engine("calculus.antiderivatives.find_across_waves", _INTEGRATING, _other_norm),
    Engine("smooth.find_by_taylor_models", "refining Taylor models", _plain),
    Engine("calculus.ties.find_at_last", _TYING, _plain),
    Engine("calculus.antiderivatives.find_antiderivative", _INTEGRATING, _other_norm),
)
# fmt: on


def solve(problem: Problem, goal: Goal, options: Options) -> Verdict:
    if options.known is not None:
        return options.known.solve(problem, goal, replace(options, known=None))
    attempt = Attempt(problem, goal, options)
    reason = settle(attempt)
    return decide(attempt.ledger, goal, reason)


def settle(attempt: Attempt) -> str:
    """Returns why the goal is undecided, in case it is."""
    waiting, setbacks = [engine for engine in PLAN if engine.suits(attempt)], list[Setback]()
    sidelines = Sidelines(attempt, waiting)

    def take_turns() -> None:
        attempt.pause_for(sidelines.pauses())
        while waiting:
            setbacks.extend(filter(None, [waiting.pop(0).run(attempt)]))
            if attempt.decided or (attempt.is_late and Kind.LIMIT in dict(setbacks)):
                return

    def interrupted(limit: str) -> None:
        attempt.ledger.forget()
        setbacks.append(at_limit(attempt, limit))

    supervised(take_turns, lambda: attempt.deadline, interrupted)
    attempt.pause_for(iter(()))
    if attempt.decided:
        return ""
    supervised(
        lambda: _last_word(attempt, sidelines),
        lambda: attempt.deadline,
        lambda _: attempt.ledger.forget(),
    )
    return "" if attempt.decided else reason_for(attempt, setbacks)


def _last_word(attempt: Attempt, sidelines: Sidelines) -> None:
    # All the parts of a claim share one deadline, so their last words must not add up.
    latest = attempt.options.deadline + 2 * _LAST_WORD_SECONDS
    with suppress(OutOfTime):
        if sidelines.has_decided:
            attempt.deadline = latest
        else:
            attempt.deadline = min(time.monotonic() + _LAST_WORD_SECONDS, latest)
        sidelines.hand_in()
        if attempt.problem.is_extremum and not attempt.decided:
            if attempt.ledger.upper == INFINITY:
                attempt.ledger.apply({"rule": "intervals"})
            sidelines.last_hunt()
