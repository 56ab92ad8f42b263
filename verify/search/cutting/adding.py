"""Plans the rule `sum`, and shares a bound out among the groups."""

import time
from collections.abc import Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.balls import INFINITY
from verify.kernel.cutting.sums import Group, group_of, terms_of
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ZERO, Real
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import CONSTANT, Form
from verify.kernel.problem import Side
from verify.kernel.reals import enclose_real
from verify.kernel.smooth.substitution import write_form
from verify.kernel.verdict import Goal, status_of
from verify.search.attempt import Attempt
from verify.search.cutting.groups import (
    matched_groups,
    overlapping_groups,
    separate_groups,
    supports_of,
)
from verify.search.lemmas import settled, upper_steps
from verify.search.sampling import inner_span, offer_samples

_LEAST_INPUTS, _LEAST_NODES = 4, 40  # other engines take a smaller problem whole
_SAMPLES = 3
_SHARE = 0.5  # of the time left, for groups that overlap


def is_large(attempt: Attempt) -> bool:
    """And on one box."""
    graph = attempt.ledger.shared(residuals_of).graph
    many = len(graph.inputs) >= _LEAST_INPUTS or len(graph.nodes) >= _LEAST_NODES
    return many and len(graph.inputs) > 1 and len(attempt.problem.region.parts) == 1


def find_by_matching(attempt: Attempt) -> None:
    """For a network that follows a series term by term."""
    (part, *others), graph = attempt.problem.region.parts, attempt.ledger.shared(residuals_of).graph
    if others or len(graph.nodes) < _LEAST_NODES or not attempt.within_bound(-INFINITY):
        raise Inapplicable("")
    graph, roots = attempt.ledger.shared(terms_of)
    groups = [matched_groups(graph, root, list(map(inner_span, part.spans))) for root in roots]
    if not all(groups):
        raise Inapplicable("")
    settle_groups(attempt, groups, sharp=False)


def find_by_groups(attempt: Attempt) -> None:
    if not is_large(attempt):
        raise Inapplicable("")
    (part,) = attempt.problem.region.parts
    graph, roots = attempt.ledger.shared(terms_of)
    supports = supports_of(graph)
    groups = [separate_groups(graph, root, supports) for root in roots]
    sharp = not part.cuts and any(len(forms) > 2 for forms in groups)
    if not sharp:
        if not (attempt.within_bound(-INFINITY) and len(graph.nodes) >= _LEAST_NODES):
            raise Inapplicable("")
        box = list(map(inner_span, part.spans))
        groups = [
            forms if len(forms) > 2 else overlapping_groups(graph, root, supports, box)
            for forms, root in zip(groups, roots)
        ]
        if not all(groups):
            raise Inapplicable("")
    settle_groups(attempt, groups, sharp=sharp)


def settle_groups(attempt: Attempt, groups: Sequence[Sequence[Form]], *, sharp: bool) -> None:
    """`groups` has those of each output. Unless they are `sharp`, only a bound is worth seeking."""
    roots = attempt.ledger.shared(terms_of).forms
    sums = [
        _Sum(attempt, side, groups[side.output], roots[side.output].get(CONSTANT, ZERO))
        for side in attempt.problem.sides
    ]
    for each in sorted(sums, key=lambda each: -each.reached):
        each.settle(sharp=sharp)
        if attempt.decided:
            return


class _Sum:
    """One side."""

    def __init__(self, attempt: Attempt, side: Side, forms: Sequence[Form], constant: mpq) -> None:
        self._attempt, self._side, self._constant = attempt, side, side.sign * constant
        self._forms = [form for form in forms if form]
        self._groups = [group_of(attempt.ledger, form, side.sign) for form in self._forms]
        self._lemmas = [attempt.ledger.lemma(group.problem, []) for group in self._groups]
        for lemma in dict.fromkeys(self._lemmas):
            if lemma.witness is None:
                offer_samples(self._inner(lemma, Goal()), _SAMPLES)
            if not isinstance(lemma.lower, mpq):
                raise Inapplicable("")

    def _inner(self, lemma: Ledger, goal: Goal) -> Attempt:
        inner = Attempt(lemma.problem, goal, self._attempt.options, lemma)
        inner.deadline = self._attempt.deadline
        return inner

    @property
    def reached(self) -> mpq:
        return sum((mpq(lemma.lower) for lemma in self._lemmas), self._constant)

    def _ceiling(self) -> mpq | None:
        """The claimed bound, or else a value that another side reaches."""
        attempt = self._attempt
        if (bound := attempt.goal.bound) is not None and attempt.within_bound(-INFINITY):
            bound = -bound if attempt.problem.measure.is_infimum else bound
            return mpq(enclose_real(bound, 30)[0])
        return lower if isinstance(lower := attempt.ledger.lower, mpq) and lower > 0 else None

    def settle(self, *, sharp: bool) -> None:
        attempt, ceiling = self._attempt, self._ceiling()
        seconds = None if sharp else _SHARE * (attempt.deadline - time.monotonic())
        for done, (group, lemma) in enumerate(zip(self._groups, self._lemmas)):
            if lemma in self._lemmas[:done]:
                continue
            # What the groups so far have not used is shared among the rest.
            gaps = (mpq(each.upper) - mpq(each.lower) for each in self._lemmas[:done])
            used = sum(gaps, self.reached)
            if not sharp and (ceiling is None or used > ceiling):
                raise Inapplicable("")
            if ceiling is not None and used <= ceiling:
                most = mpq(lemma.lower) + (ceiling - used) / (len(self._lemmas) - done)
                goal = Goal("<=", most) if self._side.sign > 0 else Goal(">=", -most)
                if status_of(self._settled(group, lemma, goal, seconds), goal) == "refuted":
                    self._settled(group, lemma, Goal(digits=attempt.goal.digits + 2), seconds)
            else:
                self._settled(group, lemma, Goal(digits=attempt.goal.digits + 2), seconds)
            if not (isinstance(lemma.upper, mpq) and isinstance(lemma.lower, mpq)):
                raise Inapplicable("")
            if ceiling is not None and self.reached > ceiling and attempt.within_bound(-INFINITY):
                self._offer()
                if attempt.decided:
                    return
        self._offer()
        groups = [
            {"terms": write_form(form), "lemma": upper_steps(lemma)}
            for form, lemma in zip(self._forms, self._lemmas)
        ]
        attempt.ledger.apply({"rule": "sum", **self._side._asdict(), "groups": groups})

    def _settled(self, group: Group, lemma: Ledger, goal: Goal, seconds: float | None) -> Ledger:
        if len(group.inputs) > 1:  # a ridge is quickest in its own variable
            from verify.search.smooth.substitution import find_by_substitution

            with suppress(Rejected):
                find_by_substitution(self._inner(lemma, goal))
        return settled(self._attempt, group.problem, goal, seconds)

    def _offer(self) -> None:
        spans = self._attempt.problem.region.parts[0].spans
        point: list[Real] = [inner_span(s)[0] if s.low is None else s.low for s in spans]
        for group, lemma in zip(self._groups, self._lemmas):
            for index, x in zip(group.inputs, lemma.witness or ()):
                point[index - 1] = x
        self._attempt.offer(tuple(point))
