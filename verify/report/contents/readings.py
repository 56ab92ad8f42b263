"""What a report works out from a reading: its problem, and how loose its bound is."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.certificate import read_problem
from verify.kernel.errors import InputError
from verify.kernel.network_file import read_network
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.verdict import Verdict
from verify.report.text.readings import Reading, series
from verify.report.text.verdicts import measured_text
from verify.suite.results import Outcome

LOOSE = 2  # the least factor between bound and value that is worth a mention
_LARGEST_CERTIFICATE = 2**21  # bytes; a larger network is too slow to draw, too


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
    return problem if str(problem) == measured_text(reading.verdict) else None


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


def is_stated(outcome: Outcome) -> bool:
    """False where the claim is somebody's own addition to a result of another source."""
    claim = outcome.entry.claim
    sources = {each.result.source for each in claim.coverage} - {""}
    return not (claim.source and sources) or claim.source in sources


class Looseness(NamedTuple):
    loosest: Reading
    least: mpq
    most: mpq


def loose_bounds(outcome: Outcome) -> Iterator[Looseness]:
    """The quantities of a proved claim whose bound is loose in every instance."""
    for readings in series(outcome) if outcome.status == "proved" and is_stated(outcome) else ():
        rooms = [(factor, r) for r in readings if (factor := room(r.verdict)) is not None]
        if len(rooms) == len(readings) and all(factor >= LOOSE for factor, _ in rooms):
            most, loosest = max(rooms, key=lambda pair: pair[0])
            yield Looseness(loosest, min(factor for factor, _ in rooms), most)
