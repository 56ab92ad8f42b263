"""How much a claim's verdict says, in the words that every format uses."""

from typing import NamedTuple

from verify.report.text.verdicts import basis_of, failing_values, joined_ranges, ranges_of
from verify.report.text.words import counted, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

VACUOUS = "a constant meets the bound"
ALTERED = {"ours": "our network or example", "repaired": "repaired"}


class Strength(NamedTuple):
    """Its fields are those of the JSON."""

    scope: str
    for_all: list[str]
    ranges: list[str]
    certified: bool
    assumes: list[str]
    vacuous: bool
    kinds: list[str]


def strength_of(outcome: Outcome) -> Strength:
    grounds = [each.verdict for each in outcome.grounds]
    names = dict.fromkeys(name for verdict in grounds for name in verdict.for_all)
    leaves = (leaf for each in outcome.grounds for leaf in each.leaves)
    ranges = dict.fromkeys(each for leaf in leaves for each in ranges_of(leaf))
    return Strength(
        scope=outcome.scope,
        for_all=list(names) if outcome.scope == "all" else [],
        ranges=list(ranges) if outcome.scope == "all" else [],
        certified=all(verdict.certified for verdict in grounds),
        assumes=list(dict.fromkeys(name for verdict in grounds for name in verdict.assumes)),
        vacuous=any(each.vacuous for each in outcome.everything),
        kinds=sorted({kind for each in outcome.everything for kind in each.verdict.kinds}),
    )


def verdict_word(outcome: Outcome) -> str:
    expected = outcome.entry.claim.expected
    if outcome.exit_code != AS_EXPECTED:
        return outcome.status.upper() + ("" if expected == "proved" else f" (expected {expected})")
    if outcome.is_settled:
        return "proved (no longer undecided)"
    return outcome.status + ", as expected" * (outcome.status == expected != "proved")


def _quantifier(strength: Strength, *, brief: bool) -> str:
    names = plain(", ".join(strength.for_all), 40) or "parameters"
    if brief or not strength.ranges:
        return names
    heads = [tuple(each.split()[:2]) for each in strength.ranges]
    if len(set(heads)) == len(heads) and len(ranges := joined_ranges(strength.ranges)) <= 120:
        return ranges
    return f"{names} in each statement's ranges"


def scope_words(outcome: Outcome, *, brief: bool = False) -> str:
    """A `brief` one leaves out the ranges of the parameters, for where they stand beside it."""
    count = len(outcome.instances)
    if outcome.scope == "all":
        listed = outcome.general is None and any(each.parameters for each in outcome.instances)
        cases = f", in {counted(count, 'case')}" * listed
        return f"for all {_quantifier(strength_of(outcome), brief=brief)}{cases}"
    if values := failing_values(outcome.telling.verdict):
        return "a member fails" if brief else f"fails at {plain(values, 60)}"
    if outcome.status == "undecided" and any(map(ranges_of, outcome.telling.leaves)):
        return "no general proof"
    alike = sum(each.verdict.status == outcome.status for each in outcome.instances)
    return f"{alike} of " * (0 < alike < count) + counted(count, "instance")


def basis_word(outcome: Outcome) -> str:
    """Empty for a verdict that decides nothing."""
    decided = outcome.status in ("proved", "refuted")
    return basis_of([each.verdict for each in outcome.grounds if decided])


def aside(outcome: Outcome) -> str:
    """ "step" or "remark" for a claim that checks none of the results that it bears on."""
    roles = [role for _, role in outcome.entry.claim.coverage]
    return roles[0] if roles and "statement" not in roles else ""


def caveats(outcome: Outcome) -> list[str]:
    strength = strength_of(outcome)
    assumed = [f"assuming {plain(name)}" for name in strength.assumes]
    return assumed + [VACUOUS] * strength.vacuous


def strength_words(outcome: Outcome) -> str:
    words = [scope_words(outcome), basis_word(outcome), *caveats(outcome)]
    return "; ".join(filter(None, [*words, f"a {aside(outcome)}" * bool(aside(outcome))]))


def strength_sentences(outcomes: list[Outcome]) -> list[str]:
    """What a count of proved claims holds."""
    strengths = [strength_of(each) for each in outcomes if each.status == "proved"]
    if not strengths:
        return []
    general = sum(each.scope == "all" for each in strengths)
    certified = sum(each.certified for each in strengths)
    assuming = sum(bool(each.assumes) for each in strengths)
    vacuous = sum(each.vacuous for each in strengths)
    asides = sum(bool(aside(each)) for each in outcomes if each.status == "proved")
    return [
        f"Of those proved, {general} for all values of a parameter, and "
        f"{len(strengths) - general} only at the instances checked.",
        f"Fully certified: {certified}. With an assumption: {assuming}. "
        f"With a bound that a constant was seen to meet: {vacuous}.",
        *[f"Steps and remarks, which establish no result of a source: {asides}."] * bool(asides),
    ]
