"""From where an exact rule met its supremum to a witness on the whole network."""

from collections.abc import Iterable

from verify.kernel.balls import INFINITY
from verify.kernel.fields import Json
from verify.kernel.piecewise.merger import Enclosure
from verify.kernel.piecewise.polytope import inner_point
from verify.kernel.piecewise.tallies import traced
from verify.search.attempt import Attempt
from verify.search.sampling import scattered

_EXPONENTS = (0, 1, 2, 4, 8, 16, 32, 64, 256, 1024, 4096, 16384)


def offer_peak(attempt: Attempt, found: Enclosure, *, jumps: bool = False) -> None:
    ledger, peak, inputs = attempt.ledger, found.peak, attempt.problem.network.inputs
    if found.lower < ledger.lower or (found.lower == ledger.lower and ledger.witness is not None):
        return None
    if peak is None:
        for point in scattered(attempt.problem.region):
            return attempt.offer(point)
        return None
    attempt.offer(traced(peak.tag, peak.row, inputs))
    if peak.direction is not None and attempt.goal.bound is not None:
        steps = ([c * 2**k for c in peak.direction] for k in _EXPONENTS)
    elif jumps:
        # The peak may lie on a jump, just outside its piece: approach it from within.
        inward = [a - b for a, b in zip(inner_point(peak.cell), peak.row)]
        steps = ([c / 2**k for c in inward] for k in _EXPONENTS)
    else:
        return None
    for step in steps:
        if ledger.lower >= found.lower or (attempt.decided and attempt.goal.bound is not None):
            return None
        attempt.offer(traced(peak.tag, [a + b for a, b in zip(peak.row, step)], inputs))
    return None


def apply_with_witnesses(attempt: Attempt, steps: Iterable[Json], *, jumps: bool = False) -> None:
    """Apply each step and offer its peaks. A supremum that no point attains is taken on the rule's
    own word, unless the witnesses refute the bound already."""
    ledger, applied = attempt.ledger, []
    for step in steps:
        applied.append((step, ledger.apply(step).notes))
    for found in sorted((f for _, notes in applied for f in notes), key=lambda f: -f.lower):
        offer_peak(attempt, found, jumps=jumps)
    for step, (found, *_) in applied:
        needed = attempt.goal.bound is None or not attempt.decided
        if needed and found.lower > ledger.lower and found.lower > -INFINITY:
            ledger.apply({**step, "lower": True})
