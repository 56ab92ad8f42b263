"""How one engine hands a smaller problem to all the others."""

from dataclasses import replace

from verify.kernel.fields import Json
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.solve import settle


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
    inner = Attempt(
        problem, goal, replace(attempt.options, deadline=deadline, sharpen=sharpen), ledger
    )
    if not inner.decided:
        settle(inner)
    attempt.tick()
    return ledger


def upper_steps(ledger: Ledger) -> list[Json]:
    return [entry.step for entry in ledger.entries if entry.finding.uppers]
