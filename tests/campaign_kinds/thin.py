"""Quantities for the rules `thin`, `strips`, `rival` and `secant`, and odd steps of them."""

from fractions import Fraction
from random import Random

from campaign_kinds import parts as p
from campaign_kinds.parts import NAMES, Case, Unit, claim_of, written
from gmpy2 import mpq

from verify.kernel.integrals.masses import integrand_of
from verify.kernel.integrals.rival import Rivalry
from verify.kernel.integrals.strips import off_strips
from verify.kernel.region import Strips
from verify.kernel.verdict import Goal
from verify.search.integrals import thin
from verify.search.integrals.budget import steps_of
from verify.search.integrals.covers import Tree
from verify.search.integrals.rival import rival_step
from verify.search.lemmas import lemma_for


def _domain(rng, size):
    if rng.random() < 0.7:
        return p.domain_of(p.box(*[(-1, rng.choice((1, 2)))] * size))
    return p.random_domain(rng, size, flat=0, unbounded=0)


def on_a_box(attempt):
    if integrand_of(attempt.ledger, 0).fills_box:
        thin._settle(attempt, 0, locally=True)


def steep_ramps(rng):
    """A ramp along a slightly bent line, against a step along the straight one."""
    size, width = rng.choice((1, 2, 2, 2)), Fraction(1, 10 ** rng.choice((2, 6, 12)))
    slopes = [p.small(rng) or Fraction(1), *(p.small(rng) for _ in range(size - 1))]
    offset, jump, bend = p.small(rng, 1), p.small(rng) or 1, p.small(rng, 1) * width
    first = [Unit(slopes, offset, "identity"), Unit([p.small(rng) for _ in slopes], p.small(rng))]
    start = rng.choice((0, 0, 1, Fraction(1, 2), -1))
    ramp = [Unit([1 / width, bend / width], start - k) for k in (0, 1)]
    last = Unit([jump, -jump, rng.choice((0, 0, width, 1))], activation="identity")
    line = " + ".join([f"({offset})", *(f"({c})*{x}" for c, x in zip(slopes, NAMES))])
    claim = claim_of(f"({jump})*heaviside({line})", _domain(rng, size), rng.choice(("l1", "l2")))
    layers = [first, [*ramp, Unit([0, 1])], [last]]
    return Case(written(layers), claim, engines=("integrals.thin.find_by_thin_sets", on_a_box))


def any_boxes(attempt):
    rng, integrand = Random(str(attempt.goal)), integrand_of(attempt.ledger, 0)
    deep = [node for node in integrand.form if node and rng.random() < 0.7]
    rivalry, tree, proofs = Rivalry(integrand, deep, attempt.tick), Tree(integrand.box), []
    cells = [tree.root]
    for _ in range(rng.choice((0, 2, 6))):
        cell, axis = cells.pop(0), rng.randrange(len(integrand.box))
        cells += cell.cut(axis, (sum(cell.box[axis]) + rng.choice(cell.box[axis])) / 3)
    for cell in cells:
        shift = rng.choice((*rivalry.values(cell.box), mpq(0)))
        norm, cell.entry = rng.choice(("max", "min", "sup")), {"shift": str(shift)}
        mean = rivalry.mean(cell.box, shift, attempt.problem.norm)
        for name, problem in ((norm, rivalry.extremum(cell.box, norm)), ("mean", mean)):
            cell.entry[name] = len(proofs)
            proofs.append(steps_of(lemma_for(attempt, problem, Goal(digits=5))))
    attempt.ledger.apply(rival_step(0, deep, tree, proofs))


def any_strips(attempt):
    rng, strips = Random(str(attempt.goal)), []
    for low, high in attempt.problem.region.parts[0].spans:
        period = (high - low) / (number := rng.randint(1, 3))
        width = period * rng.randint(1, 7) / 8
        strips.append(Strips(low + rng.choice((0, period - width)), width, period, number))
    lemma = lemma_for(attempt, off_strips(attempt.problem, tuple(strips)), Goal(digits=5))
    listed = [list(map(str, each)) for each in strips]
    attempt.ledger.apply({"rule": "strips", "output": 0, "strips": listed, "off": steps_of(lemma)})


def strips(rng):
    """A spike that the strips may or may not hide."""
    height, at = p.small(rng) or 1, Fraction(rng.randint(0, 8), 8)
    hat = [Unit([8], k - 8 * at) for k in (1, 0, -1)]
    layers = [hat, [Unit([height, -2 * height, height], p.small(rng, 1) / 9, "identity")]]
    claim = claim_of("0", p.domain_of(p.box((0, 1))), rng.choice(("l1", "l2")))
    return Case(written(layers), claim, engines=(any_strips,))


def rivals(rng):
    size = rng.choice((1, 1, 2))
    layers = p.random_layers(rng, [size, 2, 2, 1], rng.choice((("relu",), ("relu", "heaviside"))))
    target = p.linear_target(rng, NAMES[:size])
    claim = claim_of(target, _domain(rng, size), rng.choice(("l1", "l2")))
    return Case(written(layers), claim, engines=(any_boxes,))


def any_secant(attempt):
    rng = Random(str(attempt.goal))
    spans = rng.choice(attempt.problem.region.parts).spans
    points = [[str(a + (b - a) * mpq(rng.randint(0, 9), 9)) for a, b in spans] for _ in range(2)]
    attempt.ledger.apply({"rule": "secant", "points": points, "bits": 64})


def secants(rng):
    size, norm = rng.choice((1, 2, 2)), rng.choice(("lipschitz", "partial", "w1inf"))
    claim = claim_of(p.affine(rng, NAMES[:size]), _domain(rng, size), norm)
    return Case(written(p.random_layers(rng, [size, 2, 1])), claim, engines=(any_secant,))
