"""The rule `strips`: an L^p norm from the supremum off evenly spaced strips, and their measure."""

from dataclasses import replace

from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json, fields, items
from verify.kernel.formula import ZERO
from verify.kernel.integrals.masses import BITS, Integrand, finding, integrand_of, volume
from verify.kernel.integrals.slices import Slice
from verify.kernel.integrals.thin import Share, mass_of
from verify.kernel.intervals import EVERYTHING
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.piecewise.steps import read_side
from verify.kernel.problem import Problem
from verify.kernel.region import Strips, read_strips


def off_strips(problem: Problem, strips: tuple[Strips, ...]) -> Problem:
    return replace(problem, region=replace(problem.region, strips=strips), norm="esssup")


def strip_measure(integrand: Integrand, strips: tuple[Strips, ...]) -> mpq:
    left = ((low, mpq(high) - s.number * s.width) for (low, high), s in zip(integrand.box, strips))
    return mpq(volume(integrand.box)) - mpq(volume(left))


def check_strips(ledger: Ledger, step: Json) -> Finding:
    fields(step, "strips", "rule output strips off", "on")
    output = read_side(ledger.problem, step).output
    if not (integrand := integrand_of(ledger, output)).fills_box:
        raise Inapplicable("strips need a box with rational ends")
    listed = items(step["strips"], "strips", len(integrand.box))
    strips = tuple(read_strips(items(each, "strips", 4)) for each in listed)
    lemmas = [ledger.lemma(off_strips(ledger.problem, strips), step["off"])]
    if "on" in step:
        lemmas.append(ledger.lemma(replace(ledger.problem, norm="esssup"), step["on"]))
    with precision(BITS):
        plain = Slice(integrand, 1, {}, EVERYTHING, ledger.tick).sizes[1]
        crude, room = min([plain, *(each.upper for each in lemmas[1:])]), volume(integrand.box)
        shares = (
            Share(integrand.power((ZERO, height)), (ZERO, measure))
            for height, measure in (
                (lemmas[0].upper, room),
                (crude, strip_measure(integrand, strips)),
            )
        )
        outline = f"{sum(each.number for each in strips)} strip(s) are left out of a supremum"
        mass = mass_of(shares, room)
        return finding(integrand, output, mass, lemmas, "thin exceptional sets", outline)
