"""Following one quantity through a sweep, whose instances may each compare several."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from verify.kernel.verdict import WORST_FIRST, Verdict
from verify.report.text.numbers import with_short_powers
from verify.report.text.verdicts import quantity_name
from verify.report.text.words import plain
from verify.suite.results import Instance, Outcome


class Reading(NamedTuple):
    """One comparison of one instance."""

    instance: Instance
    verdict: Verdict


def _rank(leaf: Verdict) -> tuple[int, bool, bool]:
    """What decides a claim comes first. That something vanishes is mostly a side condition."""
    return WORST_FIRST.index(leaf.status), leaf.bound == 0, not leaf.variables


def _kind(leaf: Verdict) -> tuple[str, str | None]:
    return re.sub(r"[0-9]+(/[0-9]+)?", "", quantity_name(leaf)), leaf.relation


def ranked(instance: Instance) -> list[Verdict]:
    """Its statements, the most telling first; those that repeat a quantity come last."""
    seen: Counter[object] = Counter()
    places = []
    for index, leaf in enumerate(sorted(instance.leaves, key=_rank)):
        places.append((WORST_FIRST.index(leaf.status), seen[_kind(leaf)], index, leaf))
        seen[_kind(leaf)] += 1
    return [place[-1] for place in sorted(places)]


def most_telling(instance: Instance, count: int) -> list[tuple[int, Verdict]]:
    """The first of `ranked`, each with its number in the claim."""
    numbers = {id(leaf): number for number, leaf in enumerate(instance.leaves, 1)}
    return [(numbers[id(leaf)], leaf) for leaf in ranked(instance)[:count]]


def label_text(instance: Instance, longest: int = 80) -> str:
    return plain(with_short_powers(instance.label), longest)


def on_display(outcome: Outcome) -> Instance:
    """The proof for all values, where there is one."""
    return outcome.general if outcome.general and outcome.scope == "all" else outcome.telling


def principal(outcome: Outcome) -> Reading:
    """The comparison whose figures stand for the claim."""
    return Reading(outcome.telling, min(outcome.telling.leaves, key=_rank))


def series(outcome: Outcome) -> list[list[Reading]]:
    """The readings of each quantity, the principal one first.

    Two comparisons measure the same quantity if they differ in their numbers and domain alone.
    """
    groups: dict[object, list[Reading]] = defaultdict(list)
    for instance in outcome.instances:
        seen: Counter[object] = Counter()
        for leaf in instance.leaves:
            seen[kind := _kind(leaf)] += 1
            groups[kind, seen[kind]].append(Reading(instance, leaf))
    chief = principal(outcome).verdict
    return sorted(groups.values(), key=lambda group: all(r.verdict is not chief for r in group))
