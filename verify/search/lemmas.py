"""How one engine hands a smaller problem to all the others."""

import time
from dataclasses import replace

from verify.kernel.errors import InputError
from verify.kernel.fields import Json
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.solve import settle

_SHORT = 80  # characters


def settled(
    attempt: Attempt,
    problem: Problem,
    goal: Goal,
    seconds: float | None = None,
    *,
    sharpen: bool = False,
) -> Ledger:
    """The lemma's ledger, as far as the search gets. Equal problems share one, with the kernel too,
    so that steps which it has seen are not checked again."""
    ledger = attempt.ledger.lemma(problem, [])
    deadline = (
        min(attempt.deadline, Options.within(seconds).deadline) if seconds else attempt.deadline
    )
    options = replace(attempt.options, deadline=deadline, sharpen=sharpen)
    inner = Attempt(problem, goal, options, ledger, attempt)
    if not inner.decided and (cause := settle(inner)):
        attempt.open_lemma = inner.open_lemma or f"the lemma on {_brief(problem)} ({cause})"
    attempt.tick()
    return ledger


def lemma_for(attempt: Attempt, problem: Problem, goal: Goal, *, sharpen: bool = False) -> Ledger:
    """It gets half the time left. Its function may have no value on a box around its set."""
    seconds = max(attempt.deadline - time.monotonic(), 0.01) / 2
    try:
        return settled(attempt, problem, goal, seconds, sharpen=sharpen)
    except InputError:
        return Ledger(problem)


def _brief(problem: Problem) -> str:
    net, region = problem.network, str(problem.region)
    part = f"a part of depth {net.depth} in {net.inputs} input(s)"
    text = problem.measure.text.format(part)
    return f"{text} over {region}" if len(region) <= _SHORT else text


def upper_steps(ledger: Ledger) -> list[Json]:
    return [entry.step for entry in ledger.entries if entry.finding.uppers]
