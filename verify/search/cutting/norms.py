"""Plans the rules that cut down integrals, derivatives and essential suprema."""

from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from verify.kernel.cutting.integrals import Share, lp_group, shares_of, volume_of
from verify.kernel.cutting.partials import partials_of
from verify.kernel.cutting.split import Cutter
from verify.kernel.cutting.sums import group_of, terms_of
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import NO_POLYNOMIAL
from verify.kernel.nodes import CONSTANT, UNIT, Form, combined
from verify.kernel.problem import Problem
from verify.kernel.smooth.substitution import write_form
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.cutting.adding import is_large
from verify.search.cutting.groups import separate_groups, supports_of, values_at
from verify.search.cutting.splitting import cut_up, is_local, is_self_similar, written_cuts
from verify.search.lemmas import settled

_FIRST_DIGITS = 3  # they decide most bounds
_FOR_A_MEAN = 40  # more digits, as it comes from the difference of two squares


def find_by_cutting(attempt: Attempt) -> None:
    norm = attempt.problem.measure
    if any(norm.orders):
        if is_local(attempt) or _separate(attempt):
            settle_partials(attempt)
    elif norm.orders and (groups := _separate(attempt)):
        if isinstance(norm.p, mpq):
            settle_sum(attempt, groups)
        elif norm.is_signed:
            _settle_essential_sum(attempt, groups)
    elif norm.orders and isinstance(norm.p, mpq) and is_self_similar(attempt):
        cut_up(attempt)
        settle_cuts(attempt)


def find_by_locality(attempt: Attempt) -> None:
    norm = attempt.problem.measure
    if norm.orders == (0,) and is_local(attempt) and not is_self_similar(attempt):
        cut_up(attempt)
        settle_cuts(attempt)


def _separate(attempt: Attempt) -> list[list[Form]]:
    """The groups of each output, if that is worth while."""
    if not is_large(attempt):
        return []
    graph, roots = attempt.ledger.shared(terms_of)
    supports = supports_of(graph)
    groups = [separate_groups(graph, root, supports) for root in roots]
    return groups if any(len(forms) > 2 for forms in groups) else []


def _rounds(attempt: Attempt) -> Iterator[tuple[int, int]]:
    """Digits and outputs, until the goal is settled."""
    first = () if attempt.goal.bound is None else (_FIRST_DIGITS,)
    for digits in (*first, attempt.goal.digits + 2):
        for output in range(attempt.problem.outputs):
            if not attempt.decided:
                yield digits, output


def _proof(attempt: Attempt, problem: Problem, digits: int) -> list[Json]:
    return [entry.step for entry in settled(attempt, problem, Goal(digits=digits)).entries]


def _apply(attempt: Attempt, rule: str, digits: int, output: int, **more: object) -> None:
    attempt.ledger.apply({"rule": rule, "output": output, "digits": digits + 10, **more})


def _proofs(attempt: Attempt, shares: Sequence[Share], digits: int) -> list[list[Json]]:
    return [_proof(attempt, share.problem, digits) for share in shares]


def settle_partials(attempt: Attempt) -> None:
    for digits, output in _rounds(attempt):
        lemmas = _proofs(attempt, partials_of(attempt.ledger, output), digits)
        _apply(attempt, "partials", digits, output, lemmas=lemmas)


def settle_cuts(attempt: Attempt) -> None:
    """With all the cuts that have been made."""
    cutter = attempt.ledger.shared(Cutter)
    leaves = set(range(1, len(cutter))) - {cut[0] for cut in cutter.log if cut}
    for digits, output in _rounds(attempt):
        lemmas = _proofs(attempt, shares_of(attempt.ledger, cutter, leaves, output), digits)
        _apply(attempt, "split_lp", digits, output, cuts=written_cuts(cutter), lemmas=lemmas)


def _levelled(attempt: Attempt, forms: Sequence[Form], constant: mpq) -> list[Form]:
    """With equal values at the lowest corner, where an interpolant is exact."""
    graph = attempt.ledger.shared(terms_of).graph
    corner = [span.low for span in attempt.problem.region.parts[0].spans]
    values = values_at(graph, forms, [x for x in corner if isinstance(x, mpq)])
    level = sum(values, constant) / len(forms)
    return [combined([(ONE, form), (level - v, UNIT)]) for form, v in zip(forms, values)]


def settle_sum(attempt: Attempt, groups: Sequence[Sequence[Form]]) -> None:
    ledger, region = attempt.ledger, attempt.problem.region
    volume_of(region)  # declines before any lemma is spent
    graph, roots = ledger.shared(terms_of)
    is_polynomial = graph.degree(index for root in roots for index in root) < NO_POLYNOMIAL
    with_means = attempt.problem.measure.p == 2 and not region.parts[0].cuts
    for digits, output in _rounds(attempt):
        forms = [form for form in groups[output] if form] or [{}]
        entries = []
        for form in _levelled(attempt, forms, roots[output].get(CONSTANT, ZERO)):
            entry = {"lemma": _proof(attempt, lp_group(ledger, form).problem, digits)}
            if with_means and (is_polynomial or digits > _FIRST_DIGITS):
                shifted = lp_group(ledger, form, ONE).problem
                entry["shifted"] = _proof(attempt, shifted, digits + _FOR_A_MEAN)
            entries.append({"terms": write_form(form), **entry})
        _apply(attempt, "sum_lp", digits + _FOR_A_MEAN, output, groups=entries)


def _settle_essential_sum(attempt: Attempt, groups: Sequence[Sequence[Form]]) -> None:
    (sign,) = attempt.problem.measure.signs
    for digits, output in _rounds(attempt):
        entries = [
            {
                "terms": write_form(form),
                "lemma": _proof(attempt, group_of(attempt.ledger, form, sign).problem, digits),
            }
            for form in groups[output]
            if form
        ]
        attempt.ledger.apply({"rule": "sum", "output": output, "sign": sign, "groups": entries})
