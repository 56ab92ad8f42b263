"""Looks for a point that satisfies a property, or for a proof of each case that none does."""

import time
from collections.abc import Iterator
from dataclasses import replace

from gmpy2 import mpq

from verify.kernel.properties import Case, Property, margin_claim, satisfied_at, unsatisfiable
from verify.kernel.verdict import Goal, Verdict
from verify.search.options import Options
from verify.search.solve import solve

_PENALTIES = [mpq(2) ** exponent for exponent in (0, 4, 16, 64, 256, 1024)]
_FIRST_SHARE = (
    1 / 8
)  # of the time, for a look at every case: a hard one must not hide an easy point


def _margins(claim: Property, case: Case, options: Options) -> Iterator[tuple[mpq | None, Verdict]]:
    """Verdicts on ever finer claims. Each is needed only if the last ended in a tie."""
    strict = [[condition.strict for condition in option] for option in case.options]
    if all(option and all(option) for option in strict):
        yield _PENALTIES[0], solve(*margin_claim(claim.network, case, _PENALTIES[0]), options)
        return
    yield None, solve(*margin_claim(claim.network, case, None), options)
    for penalty in _PENALTIES if all(map(any, strict)) else ():
        problem, goal = margin_claim(claim.network, case, penalty)
        yield penalty, solve(problem, goal, options)
        # That witness may break a closed condition. Under a high penalty the best point does not.
        best = solve(problem, Goal(), options)
        yield penalty, replace(best, status="refuted" if best else "undecided")


def find_answer(claim: Property, options: Options) -> Verdict:
    """Proved if `claim` is unsatisfiable; refuted, with a witness, if it is satisfiable."""
    proofs: dict[int, tuple[mpq | None, Verdict]] = {}
    count, reason = len(claim.cases), ""
    glance = (options.deadline - time.monotonic()) * _FIRST_SHARE / count
    for seconds in (glance, None) if count > 1 else (None,):
        for index, case in enumerate(claim.cases):
            if index in proofs:
                continue
            if (now := time.monotonic()) > options.deadline:
                reason = "the time limit was reached"
                break
            limited = options if seconds is None else replace(options, deadline=now + seconds)
            for penalty, margin in _margins(claim, case, limited):
                if margin.status == "proved":
                    proofs[index] = penalty, margin
                elif margin.witness and (found := satisfied_at(claim, margin.witness)) is not None:
                    return found
                if margin.status != "refuted":
                    break
            if index not in proofs:
                reason = margin.reason or "no point was found, and the conditions nearly meet"
    if len(proofs) == count:
        return unsatisfiable(claim, [proofs[index] for index in range(count)])
    return Verdict(status="undecided", statement=str(claim), method="none", reason=reason)
