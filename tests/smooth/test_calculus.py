"""Whole lines, ties and identities: each value, its near misses, and moves that must not pass."""

import json
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import prod
from random import Random

import pytest
from campaign_kinds.parts import Unit, box, claim_of, domain_of, written
from gmpy2 import mpq
from oracles import number

from verify import (
    Box,
    Network,
    Reals,
    derivative_error,
    inputs,
    l1_error,
    l2_error,
    lipschitz,
    max_error,
    prove,
    sup_error,
)
from verify.kernel.balls import precision
from verify.kernel.calculus.asymptotics import Asymptotics, FarCell
from verify.kernel.calculus.inequalities import BITS
from verify.kernel.calculus.normal import normal_form
from verify.kernel.certificate import check_certificate, read_problem, write_certificate
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.functions import INFINITY
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import read_network
from verify.kernel.parser import parse_formula
from verify.kernel.reals import enclose_at
from verify.kernel.smooth.images import Unbounded

LINE, PLANE, UNIT = Reals("x"), Reals("x y"), Box(x=(0, 1))
SPACE, CUBE = Reals("x y z"), Box(x=(0, 1), y=(0, 1), z=(0, 1))
SECONDS = 60


def of(norm, formula, on):
    return norm(Network(inputs(" ".join(on.variables)), [0]), f"-({formula})", on=on)


def ledger_of(norm, formula, span):
    zero = written([[Unit([0], activation="identity")]])
    return Ledger(
        read_problem(read_network(zero), claim_of(f"-({formula})", domain_of(box(span)), norm))
    )


VALUES = {
    "a limit": (sup_error, "x/(1 + abs(x))", LINE, "1"),
    "a kink": (sup_error, "log(1 + exp(x)) - relu(x)", LINE, "log(2)"),
    "a slope": (lipschitz, "tanh(x)", LINE, "1"),
    "a slope beside a kink": (lipschitz, "x*abs(x)/(1 + x^2)", LINE, "3*sqrt(3)/8"),
    "a peak beside a pole": (sup_error, "where(x > 0, x*log(x), 0)", UNIT, "1/e"),
    "a cube root": (max_error, "x - x^4", UNIT, "3/4*4^(-1/3)"),
    "a rest": (sup_error, "cos(2*x) + 2*sin(x)^2 - 1 + relu(1 - abs(x - 99))/7", LINE, "1/7"),
    "a product": (max_error, "x*(1 - x)*y*(1 - y)*z*(1 - z)", CUBE, "1/64"),
    "a maximum": (sup_error, "log(exp(x) + exp(y) + exp(z)) - max(x, y, z)", SPACE, "log(3)"),
    "an integral": (l1_error, "1/(1 + x^2)", LINE, "pi"),
    "many periods": (l2_error, "sin(10^6*pi*x)", UNIT, "sqrt(1/2)"),
}


@pytest.mark.parametrize("name", VALUES)
def test_a_sharp_value_is_proved_and_its_proof_shows_no_less(name):
    *given, value = VALUES[name]
    verdict = prove(of(*given) == value, timeout=SECONDS)
    assert verdict.status == "proved"
    document = json.loads(json.dumps(write_certificate(verdict)))
    assert check_certificate(document).status == "proved"
    lower = f"{value} - 2^-300"
    claim = document["claim"] | {"relation": "<=", "bound": lower}
    proof = [step | {"value": lower} if "value" in step else step for step in document["proof"]]
    with pytest.raises(Rejected):
        check_certificate(document | {"claim": claim, "proof": proof, "lower": "0", "upper": "inf"})


@pytest.mark.parametrize(
    ("formula", "bound"),
    [
        ("exp(-min(x^2 + y^2, 5)) - exp(-x^2 - y^2)", "exp(-5)"),
        ("exp(-min(x^2 + x*y + 2*y^2, 5)) - exp(-x^2 - x*y - 2*y^2)", "exp(-5)"),
        ("exp(-min(x^2, 5) - min(y^2, 5)) - exp(-x^2 - y^2)", "exp(-5)"),
        ("x/sqrt((x^2 + y^2)/2 + 1/1000)", "sqrt(2)"),
        ("x*y/(1 + x^2 + y^2)", "0.501"),
        ("(x*sigmoid(x) - relu(x))*tanh(y)", "0.279"),
        ("(x + y)^2/((x - 2*y)^2 + (2*x - y)^2 + (x + y)^2 + 1)^2", "0.1675"),
        ("(x*exp(99*x) + y*exp(99*y))/(exp(99*x) + exp(99*y)) - max(x, y)", "0.27847/99"),
    ],
)
def test_a_bound_on_the_plane(formula, bound):
    error = of(sup_error, formula, PLANE)
    assert prove(error <= bound, timeout=SECONDS).status == "proved"
    assert prove(error <= f"0.99*{bound}", timeout=SECONDS).status == "refuted"


SUM, MIXED = "exp(x) + exp(y) + exp(z)", "(x - y)^2 + (y - z)^2 + (z - x)^2 + 1"
STRIP = Box(x=("-inf", "inf"), y=(-1, 1))
FAR_BOUNDS = {
    "squares": (max_error, f"(2*x - y - z)/sqrt({MIXED})", SPACE, "sqrt(2)", "1.414"),
    "squares on a box": (max_error, f"(2*x - y - z)/sqrt({MIXED}/10^6)", CUBE, "sqrt(2)", "1.414"),
    "squares on an orthant": (max_error, f"exp(y)*exp(z)/({SUM})^2", SPACE, "1/4", "0.2499"),
    "a slope in fewer inputs": (lipschitz, f"(x - y)/sqrt({MIXED})", SPACE, "1.5", "1.41"),
    "a descent": (
        max_error,
        f"max(x, y, z) - (x*exp(x) + y*exp(y) + z*exp(z))/({SUM})",
        SPACE,
        "1",
        "0.46",
    ),
    "a gate": (sup_error, "y + sigmoid(2*x + y)*(tanh(x + y^2) - y)", STRIP, "1", "1 - 2^-40"),
}


@pytest.mark.parametrize("name", FAR_BOUNDS)
def test_a_quotient_or_gate_far_out(name):
    *given, bound, missed = FAR_BOUNDS[name]
    verdict = prove(of(*given) <= bound, timeout=SECONDS)
    assert check_certificate(json.loads(json.dumps(write_certificate(verdict)))).status == "proved"
    assert prove(of(*given) <= missed, timeout=SECONDS).status == "refuted"


@pytest.mark.parametrize("rest", ["2^-300", "2^-300*cos(x)", "exp(-(x - 10^9)^2)/10^6"])
def test_a_near_identity_is_refuted(rest):
    error = of(sup_error, f"tanh(x) - 2*sigmoid(2*x) + 1 + {rest}", LINE)
    assert prove(error <= 0, timeout=SECONDS).status == "refuted"


FORWARD, SIGNED, RANGE = (0, 1), (-1, 1), ["range"]
FALSE_PROOFS = {
    "a slope of the wrong sign": ("x", FORWARD, [["monotone", 1, -1], RANGE, RANGE]),
    "a slope across a jump": ("heaviside(x - 1/2)", FORWARD, [["monotone", 1, -1], RANGE, RANGE]),
    "a side left out": ("x", SIGNED, [["split", 1, "0"], RANGE]),
    "a point left out": ("heaviside(x)*heaviside(-x)", SIGNED, [["split", 1, "0"], RANGE, RANGE]),
    "a narrower box": ("x", SIGNED, [["widen", 1, "-1", "0"], RANGE]),
    "a box that starts later": ("-x", SIGNED, [["widen", 1, "0", "1"], RANGE]),
    "a change that folds": ("-x", SIGNED, [["change", 1, "x1^2", "sqrt(x1)"], RANGE]),
    "a convex function": ("x^2", SIGNED, [["concave", ["0"]], RANGE]),
    "a pole that cancels": ("x/x - 1", SIGNED, [["factors", 0, []], RANGE, RANGE]),
    "the wrong signs": ("x*(1 - x)", FORWARD, [["factors", 0, [1]], RANGE]),
    "a root against a negative": ("sqrt(x) + 2", FORWARD, [["unfold"], RANGE, RANGE]),
    "a root of either sign": ("x*sqrt(x + 2)", SIGNED, [["unfold"], RANGE]),
    "a term that counts": ("x - x^2", FORWARD, [["drop"], RANGE]),
    "a slide downhill": ("x", FORWARD, [["slide", ["0"]], RANGE, RANGE]),
    "a late leading term": ("1/x^2 - 1/(9*x)", (2, "inf"), [["leading", 3]]),
    "an empty lemma": ("x", FORWARD, [["lemma", []]]),
}


@pytest.mark.parametrize("name", FALSE_PROOFS)
def test_a_false_inequality_is_rejected(name):
    formula, on, moves = FALSE_PROOFS[name]
    ledger = ledger_of("max", formula, on)
    with pytest.raises(Rejected):
        ledger.apply({"rule": "tie", "value": "0", "moves": moves})


def test_a_slope_is_not_reached_at_a_kink():
    ledger = ledger_of("lipschitz", "relu(x)", (-1, 0))
    step = {"rule": "tie", "value": "1", "moves": [], "reached": {"objective": 0, "point": ["0"]}}
    with pytest.raises(Rejected, match="may jump"):
        ledger.apply(step)


@pytest.mark.parametrize(
    ("end", "inside", "outside"), [(0, "above", "below"), (1, "below", "above")]
)
def test_a_limit_is_taken_from_within_the_domain(end, inside, outside):
    def finding(side):
        reached = {"objective": 0, "point": [str(end)], "input": 1, "towards": side}
        step = {"rule": "tie", "value": "0", "moves": [["widen", 1, "-1", "2"], RANGE]}
        return ledger_of("max", f"-(x - {end})^2", (0, 1)).apply(step | {"reached": reached})

    assert finding(inside).exact == 0
    with pytest.raises(Rejected, match="within the domain"):
        finding(outside)


def test_an_essential_value_is_not_reached_at_zero_to_the_zero():
    reached = {"objective": 0, "point": ["0"]}
    step = {"rule": "tie", "value": "1", "moves": [RANGE], "reached": reached}
    for formula in ("0^x", "relu(x - 1)^x"):
        assert ledger_of("max", formula, FORWARD).apply(step).exact == 1
        with pytest.raises(Rejected):
            ledger_of("essmax", formula, FORWARD).apply(step)


def test_a_jump_counts_where_cuts_leave_nothing_else():
    problem = ledger_of("essmax", "heaviside(x)*heaviside(-x)", SIGNED).problem
    step = {"rule": "tie", "value": "0", "moves": [["split", 1, "0"], RANGE, RANGE, RANGE]}
    assert Ledger(problem).apply(step).uppers
    point = problem.region.parts[0]._replace(cuts=((mpq(0), mpq(1)), (mpq(0), mpq(-1))))
    with pytest.raises(Rejected):
        Ledger(replace(problem, region=replace(problem.region, parts=(point,)))).apply(step)


@pytest.mark.parametrize(
    ("formula", "bound"),
    [("tanh(x)", "1/2"), ("65*sigmoid(x)", "64"), ("atan(x)", "1.5707"), ("log(1 + x^2)", "100")],
)
def test_a_bound_that_fails_far_out_has_a_witness(formula, bound):
    verdict = prove(of(sup_error, formula, LINE) <= bound, timeout=SECONDS)
    assert verdict.status == "refuted"
    (x,) = verdict.witness
    assert abs(number(formula.replace("x", f"({x})"))) > number(bound)


def test_an_identity_serves_no_norm_with_derivatives():
    ledger = ledger_of("lipschitz", "tanh(x)", FORWARD)
    with pytest.raises(Inapplicable):
        ledger.apply({"rule": "identity", "expanded": 0, "lemma": []})


def random_formula(rng, depth):
    if not depth:
        return rng.choice(("x", "x", "(1 - 2*x)", "(x/3 + 1)", "(1/x)", "(3/2)"))
    a, b = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    shapes = ("(A + B)", "(A - B)", "(A*B)", "(A/(1 + B^2))", "sqrt(1 + A^2)", "log(2 + A^2)")
    shapes += ("tanh(A)", "sigmoid(A)", "atan(A)", "erf(A)", "exp(-abs(A))", "cos(A)", "relu(A)")
    return rng.choice(shapes).replace("A", a).replace("B", b)


def graph_of(text):
    graph = Graph(1)
    return graph, graph.formula(parse_formula(text, ["x"]), {"x": graph.inputs[0]})


ROUNDING = Fraction(1, 10**60)


@pytest.mark.parametrize("seed", range(4))
def test_asymptotics_hold_the_values_of_mpmath(seed):
    rng, compared = Random(seed), 0
    for _ in range(40):
        text, start = random_formula(rng, 3), rng.choice((1, -1)) * rng.choice((1, 3, 20))
        graph, form = graph_of(text)
        side = (mpq(start), INFINITY) if start > 0 else (-INFINITY, mpq(start))
        with precision(BITS), suppress(Unbounded):
            far = Asymptotics(graph, FarCell.covering([side])[0], rng.choice((1, 2, 3, 6)))
            low, high = far.values(far.of(form))
            for stretch in (1, Fraction(9, 8), 2, 7, 100, 10**6):
                value = number(text, x=start * stretch)
                assert low <= mpq(value + ROUNDING) and mpq(value - ROUNDING) <= high, (text, start)
            compared += 1
    assert compared > 30


@pytest.mark.parametrize("seed", range(4))
def test_the_normal_form_has_the_values_of_mpmath(seed):
    rng, compared = Random(seed), 0
    for _ in range(40):
        text, side = random_formula(rng, 3), rng.choice(((1, 3), (-3, -1), (mpq(1, 8), 1)))
        graph, form = graph_of(text)
        x = mpq(side[0] * 4 + side[1] * 3) / 7
        with precision(BITS), suppress(Inapplicable):
            net, box = graph.subgraph([form], defined=True), [tuple(map(mpq, side))]
            normal, value = normal_form(net, box, graph.tick, expanded=rng.random() < 0.5)
            point = Graph(1)
            (there,) = point.copied(normal.graph, [normal.written(value)], {1: point.rational(x)})
            found = enclose_at(point.real(there), BITS)[0]
            assert abs(found - mpq(number(text, x=str(x)))) < mpq(1, 10**40), text
            compared += 1
    assert compared > 30


@pytest.mark.parametrize(("factor", "status"), [("1", "proved"), ("(1 + 2^-300)", "refuted")])
def test_products_that_are_grouped_in_two_ways_cancel(factor, status):
    names = [f"x{i}" for i in range(80)]
    point = inputs(*names)
    network = Network(point, [prod(point[:40]) * prod(point[40:])])
    cube = Box(**dict.fromkeys(names, (0, 1)))
    verdict = prove(sup_error(network, "*".join([factor, *names]), on=cube) <= 0)
    assert verdict.status == status and (not verdict or "identities" in verdict.method)


def test_a_slope_on_the_plane_is_bounded_in_the_values_of_its_units():
    slope = of(derivative_error, "1/(1 + exp(x) + exp(y))", PLANE)
    verdict = prove(slope <= "0.3", timeout=SECONDS)
    assert verdict.status == "proved"
