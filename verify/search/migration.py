"""Certificates of format 1. Some of their steps steer rules that now work otherwise.

Where those no longer fit, a new proof of the stored statement is sought, and checked as any other.
"""

from verify.kernel.certificate import FORMAT, read_statement
from verify.kernel.fields import Json
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.options import DEFAULT_TIMEOUT, Options
from verify.search.solve import settle

_CHANGED_RULES = ("taylor", "blocks", "lattice", "branch")


def is_outdated(document: Json) -> bool:
    pending = [document.get("proof")] if document["format"] == 1 and "lower" in document else []
    while pending:
        if isinstance(entry := pending.pop(), dict):
            if entry.get("rule") in _CHANGED_RULES:
                return True
            pending += entry.values()
        elif isinstance(entry, list):
            pending += entry
    return False


def with_new_proof(document: Json) -> Json:
    problem, goal, _, lower, upper = read_statement(document)
    options = Options.within(DEFAULT_TIMEOUT, sharpen=False)
    attempt = Attempt(problem, goal, options)
    ends = [Goal(sign, x) for sign, x in ((">=", lower), ("<=", upper)) if not isinstance(x, float)]
    for each in (goal, *ends):
        attempt = Attempt(problem, each, options, attempt.ledger)
        if not attempt.decided:
            settle(attempt)
    return {**document, "format": FORMAT, "proof": [e.step for e in attempt.ledger.entries]}
