"""What a report works out from a reading: its problem, and how loose its bound is."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.certificate import read_problem
from verify.kernel.errors import InputError
from verify.kernel.families.document import read_theorem
from verify.kernel.families.family import Theorem
from verify.kernel.fields import Json
from verify.kernel.network_file import read_network
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.verdict import Verdict
from verify.report.text.readings import Reading, series
from verify.report.text.verdicts import measured_text
from verify.suite.results import Outcome

LOOSE = 2  # the least factor between bound and value that is worth a mention
_LARGEST_CERTIFICATE = 2**21  # bytes; a larger network is too slow to draw, too


def _certificate_of(reading: Reading) -> Json:
    certified = [leaf for leaf in reading.instance.leaves if leaf.certified]
    if len(certified) != len(reading.instance.certificates):
        return {}
    pairs = zip(certified, reading.instance.certificates)
    data = next((data for leaf, data in pairs if leaf is reading.verdict), b"{}")
    return json.loads(data) if len(data) <= _LARGEST_CERTIFICATE else {}


def subject_of(reading: Reading) -> Problem | Theorem | None:
    """Read back from the certificate, so that no claim's code runs again."""
    verdict = reading.verdict
    document = verdict.document or _certificate_of(reading)
    try:
        if "parameters" in document:
            return read_theorem(document)
        problem = verdict.problem or read_problem(
            read_network(document["network"]), document["claim"]
        )
    except (KeyError, InputError):
        return None  # too large, or about something other than one network on a region
    # A statement about floats, say, is not the plain statement about its problem.
    return problem if str(problem) == measured_text(verdict) else None


def problem_of(reading: Reading) -> Problem | None:
    return subject if isinstance(subject := subject_of(reading), Problem) else None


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
