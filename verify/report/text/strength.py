"""How much a claim's verdict says, in the words that every format uses."""

from typing import NamedTuple

from verify.report.text.words import counted, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

VACUOUS = "a constant meets the bound"


class Strength(NamedTuple):
    """Its fields are those of the JSON."""

    scope: str
    for_all: list[str]
    certified: bool
    assumes: list[str]
    vacuous: bool
    kinds: list[str]


def strength_of(outcome: Outcome) -> Strength:
    grounds = [each.verdict for each in outcome.grounds]
    names = dict.fromkeys(name for verdict in grounds for name in verdict.for_all)
    return Strength(
        scope=outcome.scope,
        for_all=list(names) if outcome.scope == "all" else [],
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


def scope_words(outcome: Outcome) -> str:
    count = len(outcome.instances)
    if outcome.scope != "all":
        return counted(count, "instance")
    names = plain(", ".join(strength_of(outcome).for_all), 40) or "parameters"
    listed = outcome.general is None and any(each.parameters for each in outcome.instances)
    return f"for all {names}" + f", in {counted(count, 'case')}" * listed


def basis_word(outcome: Outcome) -> str:
    """Empty for a verdict that decides nothing."""
    if outcome.status not in ("proved", "refuted"):
        return ""
    certified = {leaf.certified for each in outcome.grounds for leaf in each.leaves}
    return "computed" if True not in certified else "partly " * (False in certified) + "certified"


def caveats(outcome: Outcome) -> list[str]:
    strength = strength_of(outcome)
    assumed = [f"assuming {plain(name)}" for name in strength.assumes]
    return assumed + [VACUOUS] * strength.vacuous


def strength_words(outcome: Outcome) -> str:
    return "; ".join(filter(None, [scope_words(outcome), basis_word(outcome), *caveats(outcome)]))


def strength_sentences(outcomes: list[Outcome]) -> list[str]:
    """What a count of proved claims holds."""
    strengths = [strength_of(each) for each in outcomes if each.status == "proved"]
    if not strengths:
        return []
    general = sum(each.scope == "all" for each in strengths)
    certified = sum(each.certified for each in strengths)
    assuming = sum(bool(each.assumes) for each in strengths)
    vacuous = sum(each.vacuous for each in strengths)
    return [
        f"Of those proved, {general} for all values of a parameter, and "
        f"{len(strengths) - general} only at the instances checked.",
        f"Fully certified: {certified}. With an assumption: {assuming}. "
        f"With a bound that a constant was seen to meet: {vacuous}.",
    ]
