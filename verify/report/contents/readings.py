"""Following one quantity through a sweep, whose instances may each compare several."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.certificate import read_problem
from verify.kernel.errors import InputError
from verify.kernel.network_file import read_network
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.verdict import Verdict
from verify.report.text.verdicts import quantity_name, quantity_text
from verify.suite.results import Instance, Outcome

LOOSE = 2  # the least factor between bound and value that is worth a mention
_LARGEST_CERTIFICATE = 2**21  # bytes; a larger network is too slow to draw, too


class Reading(NamedTuple):
    """One comparison of one instance."""

    instance: Instance
    verdict: Verdict


def principal(outcome: Outcome) -> Reading:
    """The comparison that stands for the claim: one that decides it, on a network if possible."""
    instance = outcome.telling
    deciding = [leaf for leaf in instance.leaves if leaf.status == instance.verdict.status]
    return Reading(instance, min(deciding or instance.leaves, key=lambda leaf: not leaf.variables))


def series(outcome: Outcome) -> list[list[Reading]]:
    """The readings of each quantity, the principal one first.

    Two comparisons measure the same quantity if they differ in their numbers and domain alone.
    """
    groups: dict[object, list[Reading]] = defaultdict(list)
    for instance in outcome.instances:
        seen: Counter[object] = Counter()
        for leaf in instance.leaves:
            name = re.sub(r"[0-9]+(/[0-9]+)?", "", quantity_name(leaf)), leaf.relation
            seen[name] += 1
            groups[name, seen[name]].append(Reading(instance, leaf))
    chief = principal(outcome).verdict
    return sorted(groups.values(), key=lambda group: all(r.verdict is not chief for r in group))


def problem_of(reading: Reading) -> Problem | None:
    """Read back from the certificate, so that no claim's code runs again."""
    if not reading.verdict.variables:
        return None
    certified = [leaf for leaf in reading.instance.leaves if has_certificate(leaf)]
    pairs = zip(certified, reading.instance.certificates)
    data = next((data for leaf, data in pairs if leaf is reading.verdict), None)
    if data is None or len(certified) != len(reading.instance.certificates):
        return None
    document = json.loads(data) if len(data) <= _LARGEST_CERTIFICATE else {}
    try:
        problem = read_problem(read_network(document["network"]), document["claim"])
    except (KeyError, InputError):
        return None  # too large, or about something other than one network on a region
    return problem if str(problem) == quantity_text(reading.verdict) else None


def has_certificate(leaf: Verdict) -> bool:
    return bool(leaf.variables) and leaf.status in ("proved", "refuted")


def room(verdict: Verdict) -> mpq | None:
    """A factor by which a proved inequality between positive numbers could be tightened."""
    if verdict.status != "proved" or verdict.bound is None or verdict.relation in ("==", "!="):
        return None
    low, high = enclose_real(verdict.bound, 10)
    upward = verdict.relation in ("<=", "<")
    large, small = (low, verdict.upper) if upward else (verdict.lower, high)
    if isinstance(large, mpq) and isinstance(small, mpq) and small > 0:
        return large / small
    return None


class Looseness(NamedTuple):
    loosest: Reading
    least: mpq
    most: mpq


def loose_bounds(outcome: Outcome) -> Iterator[Looseness]:
    """The quantities of a proved claim whose bound is loose in at least half of the instances."""
    for readings in series(outcome) if outcome.status == "proved" else ():
        rooms = [(factor, r) for r in readings if (factor := room(r.verdict)) is not None]
        if 2 * sum(factor >= LOOSE for factor, _ in rooms) >= len(readings):
            most, loosest = max(rooms, key=lambda pair: pair[0])
            yield Looseness(loosest, min(factor for factor, _ in rooms), most)
