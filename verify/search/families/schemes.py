"""Proofs of the theorems that only one rule can read: folds, and networks with bad strips."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import Theorem
from verify.kernel.families.folds import LEAVES, folded, obligations
from verify.kernel.families.outliers import outvote
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO, Variable, call, substitute
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.lemmas import upper_steps
from verify.search.options import Options
from verify.search.solve import settle


def _guesses(case: Case) -> Iterator[Json]:
    """A subtree obeys the theorem's own bound, or that less the bound for one input. Its values
    stay in the range of one input, or add up, or are anything."""
    count = folded(case.error.network).fold.count
    if not isinstance(count, Variable):
        raise Inapplicable("the number of inputs must be a parameter itself")
    bound, first = (
        substitute(case.theorem.bound, {count.name: n}) for n in (Variable(LEAVES), ONE)
    )
    ranges = [["-inf", "inf"]]
    low, high = case.error.domain[0].box[0]
    if low is not None and high is not None:
        ranges[:0] = [[str(low), str(high)], [f"{LEAVES}*({end})" for end in (low, high)]]
    gaps = [bound]
    if bound == first:  # such as eps, of which each step or each input then has a share
        shares = (call("+", Variable(LEAVES), -ONE), Variable(LEAVES))
        gaps[:0] = [call("/", call("*", bound, share), count) for share in shares]
    else:
        with suppress(Rejected):
            has_first = bool(case.space.formula(first, case.scope))
            gaps += [call("+", bound, call("neg", first))] * has_first
    for slope, ends, gap in product(({"slope": "1"}, {}, {"slope": "2"}), ranges, gaps):
        yield {"rule": "fold", "range": ends, "gap": str(gap), **slope}


def find_fold(case: Case, steps_of: Callable[[Theorem], object]) -> Json:
    known: dict[Theorem, object] = {}
    failures, failed = [], set[Theorem]()
    for step in _guesses(case):
        lemmas = obligations(case.theorem, case.error, step)
        if not failed.isdisjoint(lemmas):
            continue
        try:
            # Those about the target come first, as they are quick to rule out a guess.
            for lemma in sorted(lemmas, key=lambda each: sum(len(b.lines) for b in each.blocks)):
                if lemma not in known:
                    known[lemma] = steps_of(lemma)
        except Rejected as failure:
            failed.add(lemma)
            failures.append(Rejected(f"the induction over the inputs needs {lemma}: {failure}"))
        else:
            return {**step, "lemmas": [known[lemma] for lemma in lemmas]}
    raise failures[0]


def find_outliers(case: Case, options: Options) -> Json:
    lemmas = []

    def steps_for(problem: Problem) -> list[Json]:
        attempt = Attempt(problem, Goal("<=", ZERO), replace(options, sharpen=False))
        settle(attempt)
        lemmas.append(upper_steps(attempt.ledger))
        return lemmas[-1]

    outvote(case, steps_for)
    return {"rule": "outliers", "lemmas": lemmas}
