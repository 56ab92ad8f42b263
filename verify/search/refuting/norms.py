"""Hunts for the other norms. Each finds a point first, by the hunt on a problem of its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Residuals, residuals_of
from verify.kernel.integrals.masses import BITS, integrand_of, volume
from verify.kernel.integrals.rival import Rivalry
from verify.kernel.problem import about
from verify.kernel.reals import enclose_real
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.integrals.budget import Samples, height_for, mass_allowed
from verify.search.integrals.covers import Tree
from verify.search.integrals.rival import rival_step
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.refuting.batches import Batches
from verify.search.refuting.hunt import Hunt
from verify.search.sampling import RationalPoint

_STEP_BITS = (24, 64, 256)
_HALVINGS = 200


def slope_rounds(attempt: Attempt) -> Iterator[None]:
    """For a point where the gradient is too long, and then for a secant beside it."""
    problem, (source, forms) = attempt.problem, attempt.ledger.shared(residuals_of)
    if smoothness(source, forms) < 0:
        return
    graph, level = source.clone(), enclose_real(attempt.goal.bound or ZERO, 40)[1]
    along = [Derivatives(graph, axis) for axis in range(problem.network.inputs)]
    gradients = [[each.of(form) for each in along] for form in forms]
    roots = [slope for gradient in gradients for slope in gradient]
    if problem.measure.euclidean:
        roots = [graph.apply("+", [graph.product(s, s) for s in each]) for each in gradients]
        level *= level
    slopes = about(graph.subgraph(roots, defined=True), problem.region, "sup")
    for margin in (mpq(1, 2**40), mpq(1, 2**10), mpq(1, 4)):  # a point on a kink may mislead
        options = replace(attempt.options, deadline=INFINITY)
        inner = Attempt(slopes, Goal("<=", level * (1 + margin)), options)
        yield from Hunt(inner, Residuals(graph, roots)).rounds()
        point = tuple(map(mpq, inner.ledger.witness or ()))  # type: ignore[arg-type]
        batches = Batches(graph, [slope for each in gradients for slope in each], 2 * BITS)
        values = batches.values([point])
        for gradient, bits in product(gradients, _STEP_BITS):
            _try_secants(attempt, point, [batches.of(values, s)[0] for s in gradient], bits)
            if attempt.decided:
                return


def _try_secants(attempt: Attempt, point: RationalPoint, gradient: list[mpq], bits: int) -> None:
    """From just inside the domain, since the gradient may lead out of it."""
    if not (top := max(map(abs, gradient))):
        return
    size, slight = mpq(1, 2**bits), mpq(1, 2**48)
    if attempt.problem.measure.euclidean:
        way = [(slope / top // slight) * slight or slight for slope in gradient]
    else:
        way = [
            ONE if j == list(map(abs, gradient)).index(top) else slight for j in range(len(point))
        ]
    for sign in (1, -1):
        start = [x + sign * size * slight * j for j, x in enumerate(point, 1)]
        end = [x + sign * size * w for x, w in zip(start, way)]
        for part in attempt.problem.region.parts:
            shifts = [
                2 * size * ((low is not None and low == x) - (high is not None and high == x))
                for x, (low, high) in zip(point, part.spans)
            ]
            points = [[str(x + s) for x, s in zip(each, shifts)] for each in (start, end)]
            with suppress(Rejected):
                attempt.ledger.apply({"rule": "secant", "points": points, "bits": 4 * bits + BITS})


def mass_rounds(attempt: Attempt) -> Iterator[None]:
    """A box on which the error stays above half of a sample, and that alone has too much mass."""
    for output in range(attempt.problem.outputs):
        with suppress(Rejected):
            _try_box(attempt, output)
        yield


def _try_box(attempt: Attempt, output: int) -> None:
    integrand = integrand_of(attempt.ledger, output)
    samples = Samples(attempt, integrand)
    value, point = max(zip(samples.of(integrand.form), samples.points), key=lambda s: abs(s[0]))
    with precision(BITS):
        allowed = mass_allowed(attempt, integrand)
    tree, reach = Tree(integrand.box), None
    for radius in (mpq(1, 2**k) for k in range(_HALVINGS)):
        box = [(max(a, x - radius), min(b, x + radius)) for x, (a, b) in zip(point, integrand.box)]
        if 2 * height_for(allowed, volume(box), integrand.p) >= abs(value):
            break
        reach = box
    if reach is None or not integrand.fills_box:
        return
    cell = tree.root
    for (axis, side), end in product(enumerate(reach), (0, 1)):
        if side[end] != cell.box[axis][end]:
            halves = cell.cut(axis, mpq(side[end]))
            halves[end].entry, cell = {}, halves[1 - end]
    level = height_for(allowed, volume(reach), integrand.p) * 17 / 16
    norm, goal = ("min", Goal(">=", level)) if value > 0 else ("max", Goal("<=", -level))
    problem = Rivalry(integrand, (), attempt.tick).extremum(cell.box, norm)
    cell.entry, proof = {norm: 0}, upper_steps(lemma_for(attempt, problem, goal))
    attempt.ledger.apply(rival_step(output, [], tree, [proof]))
