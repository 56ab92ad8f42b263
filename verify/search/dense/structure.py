"""The engine for the rule `lattice`: networks that take maxima and minima."""

from verify.kernel.dense.lattice import MISFIT, Peak, peaks_of
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO
from verify.kernel.ledger import Point
from verify.search.attempt import Attempt
from verify.search.dense.shape import looks_dense
from verify.search.sampling import corners, inner_span


def _corner(peak: Peak) -> Point:
    point = []
    for node, span in enumerate(peak.part.spans, 1):
        side = peak.affine.get(node, ZERO) > 0
        end = span[side]
        point.append(inner_span(span)[side] if end is None else end)
    return tuple(point)


def find_by_structure(attempt: Attempt) -> None:
    """Deep networks of another kind are declined at the first unit that does not fit."""
    ledger, net = attempt.ledger, attempt.problem.network
    # Wide ones would cost a whole layer. A tournament adds up a few units for each input at most.
    if max(map(len, net.layers[-1].rows)) > 4 * net.inputs + 8 or looks_dense(net):
        raise Inapplicable(MISFIT)
    peak = max(ledger.shared(peaks_of), key=lambda peak: peak.upper)
    attempt.offer(_corner(peak))
    if ledger.witness is None and peak.part.cuts:
        for point in corners(peak.part)[:1]:
            attempt.offer(point)
    # A bound that no point attains could settle the goal and hide the value from better engines.
    if ledger.witness is None or (ledger.lower < peak.upper and attempt.options.sharpen):
        raise Inapplicable("maxima of affine forms give only a loose bound")
    ledger.apply({"rule": "lattice"})
