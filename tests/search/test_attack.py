from fractions import Fraction

import pytest
from forged import forged
from gmpy2 import mpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_networks import SQUARE, UNIT, of_x, square, square_of

from constructions import mult
from verify import Box, Polytope, exact, min_error, prove, relu, strategies, sup_error
from verify.kernel.errors import Contradiction
from verify.search.attack import attack
from verify.search.points import linear_stretch
from verify.suite.loading import select
from verify.suite.results import Instance
from verify.suite.tasks import outcome_of

CENTRE = Fraction(12345, 31415)
NEEDLE = of_x(lambda x: square_of(x, 6) + 2**40 * relu(Fraction(1, 2**50) - abs(x - CENTRE)))
quick = settings(max_examples=30, derandomize=True, database=None, deadline=None)


def test_true_verdicts_withstand_it_and_no_folder_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verdicts = [prove(sup_error(square(m), "x^2", on=UNIT) <= 1) for m in (1, 9)]
    assert attack(verdicts) == verdicts
    assert not list(tmp_path.iterdir())


def test_a_false_proof_is_a_loud_error():
    verdict = prove(sup_error(square(30), "x^2", on=UNIT) <= 1)
    with pytest.raises(Contradiction, match="contradicts"):
        attack([forged(verdict, upper=verdict.upper * Fraction(999, 1000))])
    lowest = prove(min_error(square(3), "x^2", on=UNIT) >= 0)
    with pytest.raises(Contradiction):
        attack([forged(lowest, lower=Fraction(1, 10**9))])


def test_a_member_that_contradicts_its_theorem_is_a_loud_error():
    (entry,) = select(["mult.parameters"])
    proved, refuted = (Instance({"m": "3"}, prove(exact(1) <= bound)) for bound in (1, 0))
    assert outcome_of(entry, [proved, proved]).status == "proved"
    with pytest.raises(Contradiction, match="m=3"):
        outcome_of(entry, [refuted, proved])


def test_it_refutes_what_the_search_left_open_by_aiming_at_kinks(monkeypatch):
    monkeypatch.setattr("verify.search.sidelines.Sidelines.last_hunt", lambda _: None)
    verdict = prove(sup_error(NEEDLE, "x^2", on=UNIT) <= Fraction(1, 4**7), timeout=1e-9)
    (after,) = attack([verdict])
    assert (verdict.status, after.status) == ("undecided", "refuted")
    assert abs(after.witness[0] - CENTRE) < Fraction(1, 2**50)


def test_it_shrinks_to_a_simple_witness_repeatably():
    verdict = prove(sup_error(square(30), "x^2", on=UNIT) <= Fraction(1, 4**32))
    (first,), (second,) = attack([verdict]), attack([verdict])
    (x,) = first.simple_witness
    assert first == second
    assert x.denominator < 100 < first.witness[0].denominator
    assert square(30)(x) - x * x > Fraction(1, 4**32)


@quick
@given(st.data())
def test_exported_strategies_draw_exact_points_of_the_domain(data):
    line = Polytope("x y", "x + y == 1", "x >= 0")
    domain = data.draw(
        st.sampled_from([SQUARE, line, line | Box(x=("-inf", "-pi"), y=2)])
        | strategies.boxes("x", "y")
    )
    point = data.draw(strategies.points(domain, mult.mult(2)))
    assert point in domain
    assert {type(x) for x in point} == {Fraction}
    assert data.draw(strategies.parameters(mult.error))["m"] in mult.DEPTHS


@pytest.mark.parametrize(
    ("share", "layers", "ends"),
    [("1/3", 1, ("0", "1/2")), ("1/3", 3, ("1/4", "3/8")), ("1/2", 3, ("1/2", "5/8"))],
)
def test_points_are_aimed_between_the_nearest_kinks(share, layers, ends):
    stretch = linear_stretch(square(3).net, (mpq(0),), (mpq(1),), mpq(share), layers)
    assert stretch == tuple(map(mpq, ends))
