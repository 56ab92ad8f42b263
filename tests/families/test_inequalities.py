"""Inequalities for all whole numbers."""

from dataclasses import replace

import pytest

from verify import for_all, prove
from verify.kernel.formula import substitute
from verify.kernel.parser import parse_formula
from verify.kernel.verdict import RELATIONS


def formula(text):
    return parse_formula(text, "kmn")


def decide(claim, **least):
    left, relation, right = claim.split("  ")
    symbol = for_all(*least, least=list(least.values()))
    return prove(replace(sum(symbol), formula=formula(left))._compared(relation, right), timeout=20)


def require_counterexample(claim, **least):
    verdict = decide(claim, **least)
    assert (verdict.status, verdict.scope, verdict.reason) == ("refuted", "instances", "")
    point = dict(zip(verdict.variables, verdict.witness, strict=True))
    assert all(point[name] >= start for name, start in least.items())
    left, relation, right = claim.split("  ")
    gap = substitute(formula(f"{left} - ({right})"), point)
    assert (gap > 0) - (gap < 0) not in RELATIONS[relation]


@pytest.mark.parametrize(
    ("true", "near_miss"),
    [
        ("m^2  <=  2^m + 1", "m^2  <  2^m + 1"),
        ("2^m + 1  >=  m^2", "2^m + 1  >  m^2"),
        ("m^2  <  2^m + 1.01", "m^2  <=  2^m + 0.99"),
        ("0  <=  m", "0  <  m"),
        ("m*2^-m  <=  1/2", "m*2^-m  <=  0.499"),
        ("2^-m  >  0", "2^-m  >  1e-9"),
        ("abs(1 - m)  <=  min(m + 1, 2^m)", "abs(1 - m)  <=  min(m + 1, 100)"),
        ("abs(1 - m)  <=  m + 1", "abs(1 - m)  <=  m"),
        ("max(0, max(m, 3))  <=  m + 3", "max(0, max(m, 3))  <=  m + 2"),
        ("(m + 1)^2  ==  m^2 + 2*m + 1", "m  ==  m + 2^-m"),
        ("2^(m + 1)  ==  2*2^m", "m + 2^-m  ==  m"),
        ("n*k  <=  2^n*2^k/4", "n*k  <  2^n*2^k/4"),
        ("n*k*2^-n  <=  k/2", "n*k*2^-n  <=  0.499*k"),
        ("(n - 3)^2 + (k - 5)^2  >=  0", "(n - 3)^2 + (k - 5)^2  >  0"),
    ],
)
def test_each_inequality_has_a_near_miss(true, near_miss):
    verdict = decide(true, m=0, n=0, k=0)
    assert (verdict.status, verdict.scope, verdict.witness) == ("proved", "all", None)
    require_counterexample(near_miss, m=0, n=0, k=0)


def test_a_range_starts_at_its_least_value():
    assert decide("m^2  <=  2^m", m=4).statement == "m^2 <= 2^m for all whole m >= 4"
    assert decide("m^2  <=  2^m", m=4)
    require_counterexample("m^2  <=  2^m", m=3)
    require_counterexample("m^3  >=  -26", m=-3)


@pytest.mark.parametrize("claim", ["m  !=  m + 1", "0  <=  abs(m - 3)", "min(m, 1)  <=  1"])
def test_kinks_and_unequal_sides(claim):
    assert decide(claim, m=0)


def test_what_is_out_of_reach_is_undecided():
    verdict = decide("m  <=  2^(m*m)", m=0)
    assert (verdict.status, verdict.scope) == ("undecided", "instances")


@pytest.mark.parametrize(
    ("claim", "least"),
    [
        ("n*k  <=  2^n + 2^k", {"n": 0, "k": 0}),
        ("2*n*k  <=  n^2 + k^2", {"n": 3, "k": -1}),
        ("2*2^n*2^k  <  4^n + 4^k + 1e-9", {"n": 0, "k": 0}),
        ("3*m*n*k  <=  m^3 + n^3 + k^3", {"m": 0, "n": 0, "k": 0}),
    ],
)
def test_variables_are_compared_with_each_other(claim, least):
    assert decide(claim, **least)


@pytest.mark.parametrize("far", ["n", "k"])
def test_an_exception_in_one_order_alone_is_found(far):
    # It fails only at a point that the cases for small values do not reach.
    near = "k" if far == "n" else "n"
    claim = f"({far} - {near} - 1)^2*1000 + ({near} - 9)^2  >  0"
    require_counterexample(claim, m=7, n=1, k=1)


@pytest.mark.parametrize(
    "claim",
    [
        "m  <=  100",
        "(n - k)^2 + (n - 99)^2  >  0",
        "(n - 3*k)^2 + (k - 99)^2  >  0",
        "(k - 3*n)^2 + (n - 99)^2  >  0",
    ],
)
def test_an_exception_far_out_is_no_proof(claim):
    assert decide(claim, m=0, n=0, k=0).status != "proved"
