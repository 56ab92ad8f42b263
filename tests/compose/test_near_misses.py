"""Near misses for the parts of a composed proof."""

from itertools import product

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, certificate, of_x

from constructions.product import cube
from constructions.product import product as product_network
from verify import Box, l1_error, sup_error
from verify.kernel.certificate import check_certificate
from verify.kernel.compose import median
from verify.kernel.compose.propagation import Interval, Pair, Pairs
from verify.kernel.compose.rule import boxes, ideal_problem, proved_lemma
from verify.kernel.compose.sameness import Namer
from verify.kernel.compose.wiring import Block, Wiring, read_wiring
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.formula import substitute
from verify.kernel.ledger import Ledger
from verify.kernel.network import RELU, zero_network
from verify.kernel.parser import parse_formula
from verify.kernel.piecewise.circuit import combined, scaled
from verify.kernel.problem import Problem


@pytest.mark.parametrize(
    "text", ["x/3 - y/7", "-x*y", "x^2", "y^3", "abs(x - y)", "relu(x)", "min(x, y)", "max(x, y)"]
)
def test_a_pair_holds_every_two_values_that_it_stands_for(text):
    formula, gap = parse_formula(text, "xy"), mpq(1, 2)
    spans = {"x": Interval(mpq(-2), mpq(1)), "y": Interval(mpq(1, 2), mpq(3))}
    result = Pairs().formula(formula, {name: Pair(span, gap) for name, span in spans.items()})
    grids = (
        [low + k * gap for k in range(int((high - low) / gap) + 1)] for low, high in spans.values()
    )
    values = {point: substitute(formula, dict(zip(spans, point))) for point in product(*grids)}
    assert result.span == (min(values.values()), max(values.values()))
    for (a, at_a), (b, at_b) in product(values.items(), repeat=2):
        if all(abs(u - v) <= gap for u, v in zip(a, b)):
            assert abs(at_a - at_b) <= result.gap


@pytest.mark.parametrize("first", ["-3", "-1/2", "1/2", "1", "2"])
def test_units_share_a_name_only_up_to_a_positive_factor(first):
    namer = Namer(1, lambda: None)
    (x,) = namer.inputs

    def relu(scale):
        return namer.canonical(namer.unit(RELU, scaled(scale, x)))

    relu(mpq(first))
    up, down = relu(mpq(1)), relu(mpq(-1))
    assert combined([(1, up), (-1, down)]) == x
    for scale in map(mpq, ("1/2", 2, 3)):
        assert (relu(scale), relu(-scale)) == (scaled(scale, up), scaled(scale, down))


def test_a_composition_speaks_of_extrema_and_of_its_own_blocks():
    document = certificate(sup_error(product_network(3, 4), "x1*x2*x3", on=cube(3)) <= "2/4^6")
    step = next(step for step in document["proof"] if step["rule"] == "blocks")
    with pytest.raises(Inapplicable, match="does not bound"):
        Ledger(l1_error(of_x(abs), on=UNIT).problem).apply(step)
    with pytest.raises(Inapplicable, match="formulas as its target"):
        ideal_problem(sup_error(of_x(abs), of_x(abs), on=UNIT).problem, (), [])
    with pytest.raises(InputError, match="number of arguments"):
        read_wiring({**step["wiring"], "uses": [[0, []]]}, 3)
    step["lemmas"][0]["outputs"][0]["error"] = []
    with pytest.raises(Rejected, match="no bound is shown"):
        check_certificate(document)
    step["lemmas"][0]["block"] = len(step["wiring"]["blocks"])
    with pytest.raises(Rejected, match=r"lemma\.block"):
        check_certificate(document)


def test_smoothing_is_refused_past_its_limits(monkeypatch):
    monkeypatch.setattr(median, "MOST_CELLS", 8)
    with pytest.raises(InputError, match="more than 8 cells"):
        median.good_region("xy", 3, mpq(1, 9))
    with pytest.raises(InputError, match="delta < 1/cells"):
        median.good_region("x", 2, mpq(1, 2))
    size = median.MOST_INPUTS + 1
    ledger = Ledger(Problem(zero_network(size, 1), (mpq(0),), cube(size).region, "sup"))
    with pytest.raises(Inapplicable, match="at most"):
        ledger.apply(
            dict.fromkeys(["rule", "network", "cells", "delta", "good", "slopes"], "median")
        )


def test_a_sum_of_units_keeps_its_sign():
    namer = Namer(1, lambda: None)
    unit = namer.unit(RELU, namer.inputs[0])
    assert [namer.unit(RELU, scaled(sign, unit)) for sign in (1, -1)] == [unit, {}]


@pytest.mark.parametrize("text", ["1/x", "2^x"])
def test_a_divisor_or_an_exponent_must_not_vary(text):
    with pytest.raises(Inapplicable):
        Pairs().formula(parse_formula(text, "x"), {"x": Pair(Interval(mpq(1), mpq(2)))})


def test_a_ray_has_no_cover_of_boxes():
    with pytest.raises(Inapplicable, match="bounded domain"):
        next(boxes(Box(x=(0, "inf")).region, [[]]))


def test_a_lemma_keeps_the_signs_of_its_bounds_and_needs_both_sides():
    network = of_x(lambda x: x - 3)
    wiring = Wiring((Block("shift", network.net, ("x",), (parse_formula("2*x", "x"),)),), (), ())
    up, down = ({"rule": "pieces", "output": 0, "sign": sign, "digits": 6} for sign in (1, -1))

    def guarantees(**proofs):
        lemma = {"block": 0, "box": [[0, 1]], "outputs": [proofs]}
        return proved_lemma(Ledger(sup_error(network, on=UNIT).problem), wiring, lemma).guarantees

    assert guarantees(error=[up, down], min=[down], max=[up]) == [((-4, -3), -3, -2)]
    with pytest.raises(Rejected, match="no bound is shown"):
        guarantees(error=[up])
