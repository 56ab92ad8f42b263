"""Tries the engines in turn until the goal is settled or time is up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, InputError, InternalError, OutOfTime, Rejected
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, decide
from verify.search.advice import advice
from verify.search.attempt import Attempt
from verify.search.climbing import climb
from verify.search.options import Options
from verify.search.supervision import OUT_OF_MEMORY, OUT_OF_TIME, OutOfMemory, supervised

# "module.function" under verify.search, best first. An engine takes an Attempt and applies steps to
# its ledger. It raises Rejected, with the reason, if the problem is not for it or it gives up.
_EXTREMUM_ENGINES = (
    "dense.find_by_structure",
    "dense.find_if_dense",
    "cutting.splitting.find_by_self_similarity",
    "cutting.splitting.find_by_locality",
    "summaries.find_if_nested",
    "piecewise.folding.find_by_folding",
    "piecewise.rounding.find_by_rounding",
    "summaries.find_by_summaries",
    "smooth.substitution.find_by_substitution",
    "dense.find_by_branching",
    "piecewise.folding.find_by_enumeration",
    "smooth.find_by_taylor_models",
)
_OTHER_ENGINES: dict[str, tuple[str, ...]] = {
    "rnorm": ("rnorm.find_rnorm",),
    **dict.fromkeys(
        ("esssup", "essmax", "essmin"),
        (
            "cutting.splitting.find_by_self_similarity",
            "piecewise.norms.find_essential_extremum",
            "smooth.find_by_taylor_models",
        ),
    ),
}
_ANY_NORM = (
    "summaries.find_by_summaries",
    "summaries.find_if_nested",
    "piecewise.norms.find_norm",
    "smooth.find_by_taylor_models",
)
_COMPOSITION = "composition.find_by_composition"  # whoever marked blocks wants to hear of it
_SHORTCUTS = _EXTREMUM_ENGINES[:2]  # that they do not apply tells a user nothing
_PATIENCE_SECONDS = 5.0
_CLIMBING_SECONDS = 2.5
_LAST_WORD_SECONDS = 1.0


def solve(problem: Problem, goal: Goal, options: Options) -> Verdict:
    if options.known is not None:
        return options.known.solve(problem, goal, replace(options, known=None))
    attempt = Attempt(problem, goal, options)
    reason = settle(attempt)
    return decide(attempt.ledger, goal, reason)


def _engines(attempt: Attempt) -> tuple[str, ...]:
    problem = attempt.problem
    if problem.region.strips:
        return ("cutting.splitting.find_by_self_similarity",)
    engines = (
        _EXTREMUM_ENGINES if problem.is_extremum else _OTHER_ENGINES.get(problem.norm, _ANY_NORM)
    )
    if problem.is_extremum and problem.network.origin is not None:
        # Composition gives upper bounds only, so it goes first just when one is asked for.
        place = 0 if attempt.within_bound(-INFINITY) else 5
        engines = (*engines[:place], _COMPOSITION, *engines[place:])
    if problem.may_be_undefined:
        engines = ("smooth.require_defined", *engines)
    return engines


def settle(attempt: Attempt) -> str:
    """Returns why the goal is undecided, in case it is."""
    reason = _within_limits(attempt, _try_engines)
    if attempt.problem.is_extremum and not attempt.decided:
        _within_limits(attempt, _best_enclosure)
    reason = reason or "the enclosure could not be narrowed enough"
    return "; ".join(filter(None, (reason, advice(attempt))))


def _within_limits(attempt: Attempt, work: Callable[[Attempt], str | None]) -> str | None:
    def interrupted(reason: str) -> str:
        attempt.ledger.forget()
        return reason

    return supervised(lambda: work(attempt), lambda: attempt.deadline, interrupted)


def _try_engines(attempt: Attempt) -> str:
    failures: list[str] = []
    refusals: list[str] = []  # most engines are for other problems, so these say less
    if attempt.problem.is_extremum and attempt.goal.bound is not None:
        attempt.after(_PATIENCE_SECONDS, lambda: _stop_if_a_point_decides(attempt))
    for engine in _engines(attempt):
        module, function = engine.rsplit(".", 1)
        try:
            getattr(import_module(f"verify.search.{module}"), function)(attempt)
        except Rejected as error:
            if engine == _COMPOSITION or not isinstance(error, Inapplicable):
                failures.append(str(error))
            elif engine not in _SHORTCUTS:
                refusals.append(str(error))
        except (OutOfMemory, MemoryError):
            failures.append(OUT_OF_MEMORY)
            attempt.ledger.forget()
        except OutOfTime:
            refusals = [OUT_OF_TIME]
            break
        except (InputError, InternalError):
            raise
        except Exception as error:
            # Otherwise it could pass for a mistake in the user's claim, which may have called us.
            raise InternalError(f"{function} failed on {attempt.problem}: {error!r}") from error
        if attempt.decided:
            break
    return "; ".join(filter(None, dict.fromkeys([*failures, *reversed(refusals)])))


def _stop_if_a_point_decides(attempt: Attempt) -> None:
    """A false bound need not wait for the time limit. If no point decides, nothing changes."""
    aside = Attempt(attempt.problem, attempt.goal, attempt.options)
    aside.deadline = min(attempt.deadline, Options.within(_CLIMBING_SECONDS).deadline)
    with suppress(OutOfTime):
        if attempt.ledger.witness is not None:
            aside.offer(attempt.ledger.witness)
        climb(aside)
    if aside.decided:
        for entry in aside.ledger.entries:
            attempt.ledger.apply(entry.step)
        raise OutOfTime


def _best_enclosure(attempt: Attempt) -> None:
    # All the parts of a claim share one deadline, so their last words must not add up.
    latest = attempt.options.deadline + 2 * _LAST_WORD_SECONDS
    attempt.deadline = min(Options.within(_LAST_WORD_SECONDS).deadline, latest)
    with suppress(OutOfTime):
        if attempt.ledger.upper == INFINITY:
            attempt.ledger.apply({"rule": "intervals"})
        climb(attempt)
