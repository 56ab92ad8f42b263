"""The rule `sum`: separate inputs, ridges, and terms in few inputs."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import pytest

from verify import Box, Network, inputs, max_error, prove, relu, sup_error
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.region import read_strips

NAMES = [f"x{i}" for i in range(16)]
CUBE, HAIR = Box(**dict.fromkeys(NAMES, (0, 1))), 1 - Fraction(1, 10**30)


def chords(t, n=4):
    """Of t^2 on [0, 1], which they exceed by at most 1/(4 n^2)."""
    return t / n + sum(relu(t - Fraction(k, n)) * Fraction(2, n) for k in range(1, n))


def require_sharp(quantity, value):
    verdict = prove(quantity <= value)
    assert verdict.method.startswith("groups of terms")
    assert check_certificate(json.loads(json.dumps(write_certificate(verdict))))
    assert prove(quantity <= value * HAIR, timeout=20).status == "refuted"
    return verdict


def test_suprema_in_separate_inputs_add_and_equal_groups_are_one_lemma():
    xs = inputs(*NAMES)
    error = sup_error(Network(xs, [sum(map(chords, xs))]), sum(x * x for x in xs), on=CUBE)
    assert "1 lemma" in require_sharp(error, Fraction(1, 4)).outline[0]


def test_each_sign_has_its_own_sum():
    xs = inputs(*NAMES)
    weights = [1, -2] * 8
    network = Network(xs, [sum(w * chords(x) for w, x in zip(weights, xs)) + Fraction(1, 100)])
    error = sup_error(network, sum(w * x * x for w, x in zip(weights, xs)), on=CUBE)
    assert prove(error).exact == Fraction(1, 4) - Fraction(1, 100)


def test_an_irrational_weight_does_not_join_inputs():
    xs = inputs(*NAMES)
    network = Network(xs, [sum(map(chords, xs)) * "pi"])
    error = sup_error(network, " + ".join(f"pi*{x}^2" for x in NAMES), on=CUBE)
    assert prove(error <= "0.7854")
    assert prove(error <= "0.7853").status == "refuted"


def test_ridges_pair_off_with_the_terms_of_the_target():
    xs = inputs(*NAMES)
    means = [(a + b) / 2 for a, b in pairwise(xs)] + [sum(xs) / 16]
    network, target = Network(xs, [sum(map(chords, means))]), sum(t * t for t in means)
    error = sup_error(network, target, on=CUBE)
    assert prove(error <= Fraction(1, 4)).method.startswith("groups of terms")
    assert not prove(error <= Fraction(1, 4) * HAIR, timeout=0.5)


def step(*groups):
    lemma = [{"rule": "intervals"}]
    return {
        "rule": "sum",
        "output": 0,
        "sign": 1,
        "groups": [{"terms": g, "lemma": lemma} for g in groups],
    }


def test_groups_must_add_up():
    x, y = inputs("x y")
    ledger = Ledger(max_error(Network([x, y], [x + y + 1]), on=Box(x=(0, 1), y=(0, 2))).problem)
    with pytest.raises(Rejected, match="do not add up"):
        ledger.apply(step([[1, "1"]], [[2, str(HAIR)]]))
    ledger.apply(step([[1, "1"]], [[2, "1"]]))
    assert 4 <= ledger.upper < 4.001


def test_a_pole_that_cancels_is_not_lost():
    x, y = inputs("x y")
    error = max_error(Network([x, y], [x]), "1/y - 1/y", on=Box(x=(0, 1), y=(-1, 1)))
    with pytest.raises(Rejected, match="undefined"):
        Ledger(error.problem).apply(step([[1, "1"]]))


@pytest.mark.parametrize(("width", "lower"), [("1/2", -7), ("1", float("-inf"))])
def test_an_essential_maximum_is_reached_only_on_a_domain_with_volume(width, lower):
    (x,) = inputs("x")
    problem = max_error(Network([x], [0 * x - 7]), 0, on=Box(x=(0, 1))).problem
    region = replace(problem.region, strips=(read_strips([0, width, 1, 1]),))
    ledger = Ledger(replace(problem, region=region, norm="essmax"))
    ledger.apply({"rule": "sum", "output": 0, "sign": 1, "groups": []})
    assert ledger.lower == lower
