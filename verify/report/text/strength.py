"""How much a claim's verdict says, in the words that every format uses."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from verify.report.text.numbers import with_short_powers
from verify.report.text.verdicts import (
    basis_of,
    failing_values,
    joined_names,
    joined_ranges,
    ranges_of,
)
from verify.report.text.words import counted, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Instance, Outcome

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


def _values(texts: Sequence[str]) -> str:
    """A run of whole numbers is shortened; no other list may read as one."""
    values = list(dict.fromkeys(texts))
    runs: list[list[str]] = []
    for value in values:
        last = runs[-1][-1] if runs else ""
        if last.isdecimal() and len(last) < 20 and value == str(int(last) + 1):
            runs[-1].append(value)
        else:
            runs.append([value])
    listed = [f"{run[0]}..{run[-1]}" if len(run) > 3 else ", ".join(run) for run in runs]
    if len(listed) > 12:
        listed[8:] = [f"and {sum(map(len, runs[8:]))} more"]
    return plain(with_short_powers(", ".join(listed)), 160)


def listed_values(instances: Sequence[Instance]) -> str:
    names = dict.fromkeys(name for each in instances for name in each.parameters)
    values = {name: [each.parameters.get(name, "default") for each in instances] for name in names}
    listed = "; ".join(f"{name} = {_values(texts)}" for name, texts in values.items())
    is_partial = len(instances) < prod(len(set(texts)) for texts in values.values())
    return listed + " (not in every combination)" * is_partial


def cases_of(outcome: Outcome) -> str:
    """The values of those parameters that a proof for all values of the others leaves fixed."""
    return (
        listed_values(outcome.instances) if outcome.scope == "all" and not outcome.general else ""
    )


def _quantifier(strength: Strength, *, brief: bool) -> str:
    names = joined_names(strength.for_all) or "parameters"
    if brief:
        return names if len(names) <= 16 else "values"
    heads = [each.split()[:2] for each in strength.ranges]
    if len(text := joined_ranges(strength.ranges)) <= 120 and all(
        heads.count(h) == 1 for h in heads
    ):
        return text or plain(names, 60)
    # Else only the parameters are shown, each with its range if the statements agree on it.
    single = [
        (head[1], each)
        for head, each in zip(heads, strength.ranges)
        if heads.count(head) == 1 and head[1] in strength.for_all
    ]
    shown = dict(single) if len(joined_ranges([each for _, each in single])) <= 160 else {}
    others = plain(joined_names(name for name in strength.for_all if name not in shown), 60)
    words = (
        joined_ranges(list(shown.values())),
        f"{others} in each statement's ranges" * bool(others),
    )
    return " and all ".join(filter(None, words)) or names


def scope_words(outcome: Outcome, *, brief: bool = False) -> str:
    """A `brief` one leaves out ranges and listed values, for where they stand beside it."""
    count = len(outcome.instances)
    if outcome.scope == "all":
        listed = cases_of(outcome)
        cases = (f", in {counted(count, 'case')}" if brief else f", only at {listed}") * bool(
            listed
        )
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
    asides = [each.scope for each in outcomes if each.status == "proved" and aside(each)]
    of_asides = f"{len(asides)}, with {asides.count('all')} of those for all values"
    return [
        f"Of those proved, {general} for all values of a parameter, and "
        f"{len(strengths) - general} only at the instances checked.",
        f"Fully certified: {certified}. With an assumption: {assuming}. "
        f"With a bound that a constant was seen to meet: {vacuous}.",
        *[f"Steps and remarks, which establish no result of a source: {of_asides}."] * bool(asides),
    ]
