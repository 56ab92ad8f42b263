"""The rule `secant`: the slope between two points bounds the largest slope from below."""

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import BALLS, INFINITY, RATIONALS, enclose_call, ends, precision
from verify.kernel.definedness import is_plainly_defined
from verify.kernel.derivatives import smoothness
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.evaluate import VALUES
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ZERO
from verify.kernel.graph import residuals_of
from verify.kernel.intervals import magnitude, times
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import Apply
from verify.kernel.reals import compare
from verify.kernel.witness import describe_point


def check_secant(ledger: Ledger, step: Json) -> Finding:
    """The points differ in every input, so the box between them has volume. Segments beside theirs
    have nearly the same rise, so it is no matter that sets of measure zero do not count."""
    fields(step, "secant", "rule points bits")
    problem, norm = ledger.problem, ledger.problem.measure
    if 1 not in norm.orders or norm.p != INFINITY:
        raise Inapplicable(f"two points do not bound the norm {problem.norm}")
    a, b = (
        tuple(rational(x, "points") for x in items(point, "points", problem.network.inputs))
        for point in items(step["points"], "points", 2)
    )
    steps = [abs(x - y) for x, y in zip(a, b)]
    low, high = tuple(map(min, a, b)), tuple(map(max, a, b))
    if not all(steps) or not any(
        all(map(part.contains, (low, high, *(_worst(cut, low, high) for cut in part.cuts))))
        for part in problem.region.parts
    ):
        raise Rejected("the points do not span a box with volume in one part of the domain")
    if not _is_continuous(ledger):
        raise Inapplicable("the error is not seen to be continuous")
    with precision(integer(step["bits"], "bits", 2, limits.PRECISION_BITS)):
        here, there = (problem.residuals(VALUES, point) for point in (a, b))
        rise = max(
            magnitude(*ends(enclose_call("+", [u, enclose_call("neg", [v])])))[0]
            for u, v in zip(here, there)
        )
        squares = sum((each * each for each in steps), ZERO)
        run = ends(enclose_call("sqrt", [squares]))[1] if norm.euclidean else sum(steps, ZERO)
    return Finding(
        method="the slope between two points",
        lower=times(rise, 1 / run) if isinstance(run, mpq) else ZERO,
        trusts=(RATIONALS, BALLS),
        outline=(f"from {describe_point(problem, a)} to {describe_point(problem, b)}",),
    )


def _is_continuous(ledger: Ledger) -> bool:
    """0^z jumps at z = 0. Rules that take its derivative meet log(0), but this one takes none."""
    graph, forms = ledger.shared(residuals_of)
    for node in map(graph.nodes.__getitem__, graph.partial):
        if isinstance(node, Apply) and node.function == "^":
            base, exponent = map(graph.real, node.args)
            if exponent is None and (base is None or compare(base, ZERO) != 1):
                return False
    return smoothness(graph, forms) >= 0 and ledger.shared(is_plainly_defined)


def _worst(cut: tuple[mpq, ...], low: tuple[mpq, ...], high: tuple[mpq, ...]) -> tuple[mpq, ...]:
    """The corner of the box at which `cut` is least."""
    return tuple(x if c > 0 else y for c, x, y in zip(cut[1:], low, high))
