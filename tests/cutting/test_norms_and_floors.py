"""The rules `split_lp`, `sum_lp`, `partials` and `floors`, each with a bound a hair too low."""

from dataclasses import replace
from fractions import Fraction

import pytest
from cutting_checks import CUBE, NAMES, SQUARE, UNIT, applied, require_proof, square

from verify import (
    Network,
    activate,
    inputs,
    l1_error,
    l2_error,
    lipschitz,
    max_error,
    prove,
    relu,
    sup_error,
)
from verify.kernel.errors import Rejected
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger


def squares(m):
    xs = inputs(*NAMES)
    return Network(xs, [sum(square(x, m) for x in xs)]), sum(x * x for x in xs)


def require_sharp(quantity, value, rule):
    require_proof(quantity <= f"({value})*(1 + 10^-8)", rule)
    assert prove(quantity <= f"({value})*(1 - 10^-8)").status == "refuted"


def test_equal_steps_are_integrated_once():
    (x,) = inputs("x")
    error = l2_error(Network([x], [x]), "floor(10^10*x)/10^10", on=UNIT)
    require_sharp(error, "10^-10/sqrt(3)", "split_lp")


def test_separate_inputs_add_their_means_and_variances():
    # With h = 2^-m, each term has the mean h^2/6 and the variance h^4/180.
    require_sharp(l2_error(*squares(10), on=CUBE), "sqrt(81/36 + 9/180)*4^-10", "sum_lp")


def test_the_triangle_inequality_bounds_from_above_only():
    error, value = l1_error(*squares(10), on=CUBE), Fraction(9, 6 * 4**10)
    require_proof(error <= value, "sum_lp")
    assert not prove(error < value, timeout=0.5)


def test_a_gradient_in_separate_inputs():
    require_sharp(lipschitz(squares(6)[0], on=CUBE), "3*(2 - 2^-6)", "partials")


def test_a_fine_floor_is_a_real_number_less_a_rest():
    (x,), steps = inputs("x"), 10**11
    network = Network([x], [activate("sin", activate("floor", steps * x) / steps)])
    error = sup_error(network, "sin(x)", on=UNIT)
    require_proof(error <= Fraction(101, 100 * steps), "floors")
    require_proof(l2_error(network, "sin(x)", on=UNIT) <= Fraction(3, steps), "strips")
    assert prove(error <= Fraction(999, 1000 * steps)).status == "refuted"


def test_a_pole_between_the_values_of_a_floor_gives_no_bound():
    x, y = inputs("x y")
    error = max_error(Network([x, y], [0]), "1/(2*floor(x + y) + 1)", on=SQUARE)
    assert prove(error <= "-1/5")
    assert prove(error < "-1/5").status == "refuted"


def test_an_essential_supremum_behind_a_floor_keeps_both_signs():
    (x,) = inputs("x")
    error = sup_error(Network([x], [activate("floor", 7 * x) / 7]), "x", on=UNIT)
    ledger = Ledger(replace(error.problem, norm="esssup"))
    nodes = ledger.shared(residuals_of).graph.nodes
    ledger.apply({"rule": "floors", "nodes": [len(nodes) - 1], "lemma": [{"rule": "intervals"}]})
    assert Fraction(1, 7) <= ledger.upper < 2


def test_only_a_floor_has_a_rest():
    (x,) = inputs("x")
    with pytest.raises(Rejected, match="no floor"):
        applied(sup_error(Network([x], [relu(x)]), 0, on=UNIT), rule="floors", nodes=[1], lemma=[])


def test_a_cut_that_reads_no_input_would_count_a_piece_twice():
    (x,) = inputs("x")
    error, cuts = l1_error(Network([x], [x]), 0, on=UNIT), [[1, ["0", "0"]]]
    with pytest.raises(Rejected, match="reads no input"):
        applied(error, rule="split_lp", output=0, digits=10, cuts=cuts, lemmas=[])


def test_groups_that_share_an_input_do_not_add_their_variances():
    x, y = inputs("x y")
    error = l2_error(Network([x, y], [2 * x]), 0, on=SQUARE)
    groups = [{"terms": [[1, "1"]], "lemma": [], "shifted": []}] * 2
    with pytest.raises(Rejected, match="separate inputs"):
        applied(error, rule="sum_lp", output=0, digits=10, groups=groups)


def test_the_slopes_of_a_staircase_are_no_lipschitz_constant():
    (x,) = inputs("x")
    constant = lipschitz(Network([x], [activate("heaviside", 2 * x - 1)]), on=UNIT)
    with pytest.raises(Rejected, match="may jump"):
        applied(constant, rule="partials", output=0, digits=10, lemmas=[[]])
