"""Irrational constants are rounded, and what that changes is added to the bound."""

from fractions import Fraction
from itertools import product

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, certificate, of_x, square, square_of, status

from constructions.mult import mult
from verify import Box, Network, l1_error, layer, max_error, min_error, prove, sup_error
from verify.kernel.balls import BALLS, INFINITY
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.ledger import Ledger
from verify.kernel.nearby import MOST_BITS, enclose_gaps, nearby_problem
from verify.kernel.parser import parse_constant
from verify.kernel.reals import compare
from verify.kernel.witness import enclose_largest_side

ZERO = of_x(lambda x: 0)
WIDE = Box(x=(-3, 2))


def gap_of(problem, bits):
    return enclose_gaps(problem, nearby_problem(problem, bits), bits)


def step(bits=2, *signs):
    folds = [{"rule": "fold", "output": 0, "sign": sign, "digits": 9} for sign in signs]
    return {"rule": "nearby", "bits": bits, "lemma": folds}


def leaky(slope):
    hidden = layer([["-e"], ["pi - 3"]], ["sqrt(2)", 1], ["leaky_relu", "relu2"], slope=slope)
    return Network.from_layers([hidden, layer([["sqrt(3)", -2]], ["1/pi"], "identity")])


# To two bits, pi is 3, e is 5/2 and sqrt(2) is 5/4. Each gap is attained at x = -3.
@pytest.mark.parametrize(
    ("target", "gap"),
    [
        ("x^2 - x/7", "0"),
        ("-pi", "pi - 3"),
        ("(1 - x)*pi", "4*(pi - 3)"),
        ("-4*pi*x", "12*(pi - 3)"),
        ("x/pi", "3*(1/3 - 1/pi)"),
        ("x/(-7*pi)", "3/7*(1/3 - 1/pi)"),
        ("abs(x*pi) + relu(-e*x)", "3*(pi - 3) + 3*(e - 5/2)"),
        ("max(-pi*x, 1) - min(e*x, 1)", "3*(pi - 3) + 3*(e - 5/2)"),
        ("(x - pi)^0 + sqrt(pi)", "sqrt(pi) - 3/2"),
    ],
)
def test_the_gap_is_sharp_where_constants_enter_once(target, gap):
    (found,) = gap_of(sup_error(ZERO, target, on=WIDE).problem, 2)
    assert compare(found, parse_constant(gap)) >= 0
    assert compare(found - mpq(1, 2**50), parse_constant(gap)) < 0


@pytest.mark.parametrize("bits", [1, 3, 12])
@pytest.mark.parametrize(
    ("network", "target"),
    [
        (ZERO, "(x - pi)^3"),
        (ZERO, "(x - pi)^256"),
        (ZERO, "(e - x)*(sqrt(2) - x)*(x - 1)"),
        (ZERO, "(1/e - 1/2)*(pi - x)"),
        (leaky("sqrt(2)"), "x"),
        (square(2), leaky("-1/e")),
    ],
)
def test_the_two_residuals_stay_within_the_gap(network, target, bits):
    problem = max_error(network, target, on=WIDE | Box(x=(0, 1))).problem
    nearby, (gap,) = nearby_problem(problem, bits), gap_of(problem, bits)
    assert nearby.network.is_rational
    for x in range(-3, 3):
        low, high, _ = enclose_largest_side(problem, (mpq(x),))
        near, _, exact = enclose_largest_side(nearby, (mpq(x),))
        assert exact
        assert near - gap <= low <= high <= near + gap


def test_the_domain_is_rounded_outward_and_keeps_its_cuts():
    domain = Box(x=("-pi", "sqrt(2)"), y=("1/3", "e")).where("x <= y")
    problem = max_error(mult(1), on=domain).problem
    (part,) = nearby_problem(problem, 2).region.parts
    assert part.spans == ((mpq(-13, 4), mpq(3, 2)), (mpq(1, 3), mpq(11, 4)))
    assert part.cuts == problem.region.parts[0].cuts


def test_each_side_gets_its_own_lemma_and_gap():
    network = Network.from_layers([layer([[1], ["-pi"]], [0, 0], "identity")])
    ledger = Ledger(sup_error(network, on=UNIT).problem)
    given = step(2, 1, -1)
    given["lemma"].append({**given["lemma"][1], "output": 1})
    finding = ledger.apply(given)
    assert ledger.uppers[0, 1] == 1 and ledger.uppers[1, 1] == INFINITY
    assert compare(ledger.uppers[1, -1], parse_constant("pi")) == 1
    assert ledger.uppers[1, -1] < mpq(3142, 1000)
    assert BALLS in finding.trusts and finding.lower == -INFINITY


@pytest.mark.parametrize(
    ("quantity", "reason"),
    [
        (l1_error(ZERO, "pi*x", on=UNIT), "does not bound the norm"),
        (sup_error(ZERO, "pi", on=Box(x=(0, "inf"))), "bounded domains"),
        (sup_error(ZERO, "heaviside(x - 1/pi)", on=UNIT), "heaviside"),
        (sup_error(ZERO, "pi/(x + 1)", on=UNIT), "use of /"),
        (sup_error(ZERO, "(x + pi)^-1", on=UNIT), r"use of \^"),
        (sup_error(ZERO, "(x + pi)^257", on=UNIT), r"use of \^"),
        (sup_error(ZERO, "x/(pi - 3)", on=UNIT), "once rounded: division by zero"),
        (sup_error(ZERO, "(((x + pi)^256)^256)^256", on=UNIT), "without bound"),
    ],
)
def test_what_the_rule_cannot_bound_is_declined(quantity, reason):
    with pytest.raises(Inapplicable, match=reason):
        Ledger(quantity.problem).apply(step())


def test_one_output_without_a_bound_is_enough_to_decline():
    targets = ["x", "(((x + pi)^256)^256)^256"]
    network = Network.from_layers([layer([[1], [1]], [0, 0], "identity")])
    with pytest.raises(Inapplicable, match="without bound"):
        Ledger(sup_error(network, targets, on=UNIT).problem).apply(step())


def test_a_constant_that_rounding_makes_huge_is_declined():
    with pytest.raises(Inapplicable, match="too large to round"):
        Ledger(sup_error(ZERO, "x*exp(10^7*(3.14 - pi))", on=UNIT).problem).apply(step())


def test_the_precision_has_limits_and_unknown_fields_are_errors():
    ledger = Ledger(sup_error(ZERO, "pi", on=UNIT).problem)
    for bits in (1, MOST_BITS):
        assert ledger.apply(step(bits)).uppers == {}
    for damaged in (step(0), step(MOST_BITS + 1), step() | {"lower": True}):
        with pytest.raises(InputError):
            ledger.apply(damaged)


@pytest.mark.parametrize(
    ("quantity", "value"),
    [
        (sup_error(of_x(lambda x: square_of(x, 30) * "pi"), "pi*x^2", on=UNIT), "pi*4^-31"),
        (
            max_error(of_x(lambda x: square_of(x * "1/pi", 30)), "(x/pi)^2", on=Box(x=(0, "pi"))),
            "4^-31",
        ),
        (sup_error(mult(20), "x*y", on=Box(x=(0, "1/sqrt(2)"), y=("1/pi", 1))), "4^-22"),
    ],
    ids=["weights", "inputs", "domain"],
)
def test_a_deep_network_folds_whatever_its_constants(quantity, value):
    assert check_certificate(certificate(quantity <= f"{value}*(1 + 2^-40)"))
    assert status(quantity <= f"{value}*(1 - 2^-40)") == "refuted"


def test_a_witness_at_an_irrational_end_stays_inside():
    for measure, end in product((max_error, min_error), ("1/pi", "1/sqrt(2)")):
        verdict = prove(measure(square(30), on=Box(x=("1/pi", end))))
        assert verdict.status == "proved"
        assert Fraction(1, 10) < verdict.lower <= verdict.upper < Fraction(51, 100)
