"""The rule `tails`, piece by piece: its cells, their bounds, and how those join the core's."""

import mpmath
import pytest
from gmpy2 import mpq

from verify import Box, Network, Reals, inputs, l2_error, max_error, min_error, prove
from verify.kernel.balls import precision
from verify.kernel.calculus.inequalities import BITS
from verify.kernel.calculus.scales import Scale, Scales
from verify.kernel.calculus.tails import core_of, enclose_tail, joined, tails_of
from verify.kernel.functions import INFINITY
from verify.kernel.ledger import Ledger
from verify.kernel.smooth.prepared import prepare

LINE = Reals("x")


def problem_of(norm, formula, on):
    return norm(Network(inputs(" ".join(on.variables)), [0]), f"-({formula})", on=on).problem


def far_finding(problem):
    halvings = [0] * len(tails_of(problem, mpq(2)))
    step = {"rule": "tails", "reach": "2", "terms": 3, "halvings": halvings, "lemma": []}
    return Ledger(problem).apply(step)


@pytest.mark.parametrize(("norm", "formula"), [(max_error, "x^2"), (min_error, "-exp(x)")])
def test_growth_makes_only_its_own_side_infinite(norm, formula):
    assert far_finding(problem_of(norm, formula, LINE)).lower == INFINITY
    assert far_finding(problem_of(norm, f"-({formula})", LINE)).lower <= 0


def test_the_far_cells_reach_across_the_whole_core():
    tails = tails_of(problem_of(max_error, "0", Reals("x y")), mpq(2))
    beside = [tail.cell for tail in tails if len(tail.cell.starts) == 1]
    assert [(-2, 2) in cell.parameters for cell in beside] == [True] * 4


def test_norms_join_as_their_powers_add():
    problem = problem_of(l2_error, "exp(-x)", Box(x=(0, "inf")))
    prepared, (side,) = Ledger(core_of(problem, mpq(2))).shared(prepare), problem.sides
    with precision(BITS):
        _, uppers = joined(prepared, {side: mpq(3)}, [[(mpq(0), mpq(7))], [(mpq(0), mpq(9))]])
    assert 5 <= uppers[side] < 5 + mpq(1, 10**9)


@pytest.mark.parametrize("logs", [-1, 0, 1, 3])
@pytest.mark.parametrize("power", ["-3/2", "-3"])
def test_the_integral_of_a_scale_is_bounded_from_above(power, logs):
    rate = float(mpq(power)) + 1
    truth = mpmath.quad(lambda t: mpmath.exp(rate * t) * (1 + t) ** logs, [0, 10, mpmath.inf])
    with precision(BITS):
        bound = Scales().integral(Scale(mpq(power), mpq(logs)))
    assert float(truth) * (1 - 1e-9) <= bound < 100 * float(truth)


def test_one_over_s_has_no_integral():
    assert Scales().integral(Scale(mpq(-1))) == INFINITY


def test_a_quotient_of_like_degrees_is_bounded_beside_the_core():
    problem = problem_of(max_error, "x/sqrt(1 + x^2 + y^2)", Reals("x y"))
    prepared = Ledger(core_of(problem, mpq(8))).shared(prepare)
    with precision(BITS):
        highs = [enclose_tail(prepared, tail, 3)[0][1] for tail in tails_of(problem, mpq(8))]
    assert 1 <= max(highs) < mpq(101, 100)


def test_the_core_of_an_integral_gets_what_the_far_ends_leave_of_the_bound():
    error = l2_error(Network(inputs("x"), [0]), "exp(-abs(x))*cos(x^2/64)", on=LINE)
    assert prove(error <= "1").status == "proved"
    assert prove(error <= "0.999").status == "refuted"
