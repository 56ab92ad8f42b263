"""The rules `split_lp` and `sum_lp`: L^p norms piece by piece, and group by group."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import BALLS, INFINITY, Extended
from verify.kernel.cutting.powers import Total, norm_of, power_of, raised, root_of
from verify.kernel.cutting.split import WHOLE, Cutter, cutter_for, read_cuts, trusts_of
from verify.kernel.cutting.sums import Group, are_separate, group_on, read_groups, terms_of
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, items
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger, methods_of
from verify.kernel.nodes import UNIT, Form, combined
from verify.kernel.piecewise.steps import read_digits, read_side
from verify.kernel.problem import Problem, Side, about
from verify.kernel.region import Region

MOST_SHIFTED_PIECES = 100_000


class Share(NamedTuple):
    """The integral of |problem|^p counts `weight` times. Unless `is_exact`, that may be more."""

    weight: mpq
    problem: Problem
    is_exact: bool


def _exponent(problem: Problem) -> mpq:
    if problem.measure.orders != (0,) or not isinstance(problem.measure.p, mpq):
        raise Inapplicable(f"this rule does not bound the norm {problem.norm}")
    return problem.measure.p


def shares_of(ledger: Ledger, cutter: Cutter, leaves: Collection[int], output: int) -> list[Share]:
    """One for each leaf and each constant that is added to it, in the order of both."""
    problem, count = ledger.problem, 0
    weights = {WHOLE: {ZERO: ONE}}
    for number in cutter.reaches(leaves):
        ledger.tick()
        for piece, offsets, place in () if number in leaves else cutter.children(number):
            known, volume = weights.setdefault(piece, {}), math.prod(place.size)
            for shift, weight in weights[number].items():
                shift += offsets[output]
                known[shift] = known.get(shift, ZERO) + weight * volume
            if (count := count + len(weights[number])) > MOST_SHIFTED_PIECES:
                raise Inapplicable("the pieces of the domain do not repeat")
    shares = []
    for number in sorted(weights.keys() & leaves):
        tile = cutter[number].tile
        region = Region(problem.region.variables, (tile.hull,))
        for shift, weight in sorted(weights[number].items()):
            ledger.tick()
            lemma = about(cutter.subgraph(number, [shift], output), region, problem.norm)
            shares.append(Share(weight, lemma, not any(axis.strips for axis in tile.axes)))
    return shares


def check_split_lp(ledger: Ledger, step: Json) -> Finding:
    fields(step, "split_lp", "rule output digits cuts lemmas")
    p, digits, side = _exponent(ledger.problem), read_digits(step), read_side(ledger.problem, step)
    cuts = read_cuts(ledger, step)
    if not all(any(row[1:]) for _, row in cuts):  # both halves could be the whole piece
        raise Rejected("a cut reads no input")
    cutter = cutter_for(ledger, cuts)
    leaves = set(range(1, len(cutter))) - {number for number, _ in cuts}
    shares = shares_of(ledger, cutter, leaves, side.output)
    proofs = items(step["lemmas"], "lemmas", len(shares))
    lemmas = [ledger.lemma(share.problem, proof) for share, proof in zip(shares, proofs)]
    total = norm_of(((share.weight, lemma) for share, lemma in zip(shares, lemmas)), p, digits)
    # The parts of a domain may overlap.
    if len(cutter.children(WHOLE)) > 1 or not all(share.is_exact for share in shares):
        total = Total(ZERO, total.high, None)
    outline = f"{len(cuts)} cut(s) leave {len(lemmas)} kind(s) of piece"
    return finding_of(ledger, side, total, lemmas, "cutting the domain", outline, *cutter.trusts)


def finding_of(
    ledger: Ledger,
    side: Side,
    total: Total,
    lemmas: Sequence[Ledger],
    method: str,
    outline: str,
    *trusts: str,
) -> Finding:
    return Finding(
        method=methods_of(method, lemmas),
        uppers={side: total.high},
        lower=total.low,
        exact=total.exact,
        trusts=(*trusts_of(ledger, lemmas), *trusts, *([] if total.low == total.high else [BALLS])),
        outline=(outline,),
    )


def volume_of(region: Region) -> mpq:
    """Of its box."""
    part, *others = region.parts
    ends = [end for span in part.spans for end in span]
    if others or not all(isinstance(end, mpq) for end in ends):
        raise Inapplicable("the domain is no bounded box with rational ends")
    spans = cast("Sequence[tuple[mpq, mpq]]", part.spans)
    if not (volume := math.prod((high - low for low, high in spans), start=ONE)):
        raise Inapplicable("the domain has measure zero")
    return volume


def lp_group(ledger: Ledger, form: Form, shift: mpq = ZERO) -> Group:
    shifted = combined([(ONE, form), (shift, UNIT)])
    return group_on(
        ledger.shared(terms_of).graph, ledger.problem.region, shifted, ledger.problem.norm
    )


def check_sum_lp(ledger: Ledger, step: Json) -> Finding:
    """By the triangle inequality. If every group has a lemma "shifted" too, exactly."""
    fields(step, "sum_lp", "rule output digits groups")
    problem, digits = ledger.problem, read_digits(step)
    p, side, volume = _exponent(problem), read_side(problem, step), volume_of(problem.region)
    forms, entries, constant = read_groups(ledger, step, side, "shifted")
    groups = [lp_group(ledger, form) for form in forms]
    lemmas = [ledger.lemma(group.problem, each["lemma"]) for group, each in zip(groups, entries)]

    def mean_power(lemma: Ledger) -> intervals.Interval:
        return intervals.scale(1 / volume_of(lemma.problem.region), power_of(lemma, p, digits))

    powers = list(map(mean_power, lemmas))
    if any("shifted" in entry for entry in entries):
        if p != 2 or not (all("shifted" in e for e in entries) and are_separate(problem, groups)):
            raise Rejected("means serve only for L2 on a box, and groups in separate inputs")
        # The mean of (f + 1)^2 is that of f^2 + 2f + 1. Independent terms add means and variances.
        mean: intervals.Interval = (constant, constant)
        variance = intervals.NOUGHT
        for form, entry, square in zip(forms, entries, powers):
            lemmas.append(ledger.lemma(lp_group(ledger, form, ONE).problem, entry["shifted"]))
            terms = (ONE, mean_power(lemmas[-1])), (-ONE, square), (-ONE, (ONE, ONE))
            own = intervals.scale(ONE / 2, intervals.weighted(terms))
            mean = intervals.add(mean, own)
            spread = intervals.weighted([(ONE, square), (-ONE, intervals.square(own))])
            variance = intervals.add(variance, spread)
        power = intervals.add(variance, intervals.square(mean))
    else:
        most: Extended = abs(constant)
        for _, high in powers:
            most = intervals.plus(most, raised(high, 1 / p, digits)[1])
        power = ZERO, raised(most, p, digits)[1] if most < INFINITY else INFINITY
    outline = f"{len(forms)} group(s) of terms need {len(set(lemmas))} lemma(s)"
    total = root_of(intervals.scale(volume, power), p, digits)
    return finding_of(ledger, side, total, lemmas, "groups of terms", outline)
