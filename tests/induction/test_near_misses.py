"""Near misses for the parts of a proof by induction."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from sample_networks import UNIT

from verify import Box, l1_error, sup_error
from verify.api.networks.network import Network
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.formula import substitute
from verify.kernel.induction.cells import least_on, polyhedron
from verify.kernel.induction.inequalities import decide_for_all
from verify.kernel.induction.rescaled import Rescaled
from verify.kernel.induction.rule import Theorem, _least_multiple, check_induction
from verify.kernel.induction.scheme import Scheme, Template
from verify.kernel.induction.series import expand
from verify.kernel.induction.sizes import decide_size
from verify.kernel.parser import parse_formula

ONE = mpq(1)


def tick():
    pass


def formula(text):
    return parse_formula(str(text), "kmn")


def dense(rows, activation="relu", bias=0):
    weights = tuple(tuple(map(formula, row)) for row in rows)
    return Template(weights, (formula(bias),) * len(rows), (activation,) * len(rows))


# m - 1 blocks, each of which widens one value to three and halves it.
BLOCK = dense([[1], [0], ["1/2"]]), dense([[0, 0, 1]])
HALVES = Scheme((dense([[1]]),), BLOCK, (dense([[1]], "identity"),), "k", 1, "m", -1, 2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"block": ()}, "needs a block"),
        ({"last": (dense([[1]]),)}, "identity layer"),
        ({"index": "m"}, "different names"),
        ({"index": "#"}, "different names"),
        ({"first": (dense([[1]], bias="k"),)}, "only the block"),
        ({"first": (dense([[1]])._replace(activations=()),)}, "one activation"),
    ],
)
def test_one_flaw_spoils_a_family(changes, cause):
    with pytest.raises(InputError, match=cause):
        replace(HALVES, **changes)


@pytest.mark.parametrize("first", [(), HALVES.first, (dense([[1]] * 4), dense([[1] * 4]))])
@pytest.mark.parametrize("measure", ["depth", "width", "units", "nonzero_parameters"])
def test_sizes_for_all_members_are_those_of_the_members(first, measure):
    scheme = replace(HALVES, first=first)
    at_2, at_3 = (int(getattr(Network.of(scheme.network(m)), measure)) for m in (2, 3))
    size = f"{at_2} + {at_3 - at_2}*(m - 2)"
    assert decide_size(scheme, measure, "==", formula(size), tick)
    assert not decide_size(scheme, measure, "<", formula(size), tick)


@pytest.mark.parametrize("changes", [{}, {"first": (), "block": HALVES.first}])
def test_a_member_without_blocks_may_be_narrower(changes):
    with pytest.raises(Inapplicable, match="narrower"):
        decide_size(replace(HALVES, least=1, **changes), "width", ">=", ONE, tick)


def test_the_largest_parameter_is_bounded_from_above_only():
    with pytest.raises(Inapplicable, match="only upper bounds"):
        decide_size(HALVES, "largest_parameter", ">=", ONE, tick)


def test_a_rate_of_zero_is_no_rescaling():
    with pytest.raises(Rejected, match="positive"):
        Rescaled(HALVES, [[ONE, 0 * ONE, ONE], [ONE], [ONE]])


def test_induction_speaks_of_extrema_only():
    problem = l1_error(Network.of(HALVES.network(2)), on=UNIT).problem
    with pytest.raises(Inapplicable, match="distance of one output"):
        Theorem(HALVES, problem, "<=", ONE).target_pieces(tick)


@pytest.mark.parametrize(
    ("target", "identity", "trusts"),
    [
        ("x", "h", (RATIONALS,)),
        ("x^3", "h^3", (RATIONALS, BALLS)),
        ("x", "h^3", (RATIONALS, BALLS)),
    ],
)
def test_an_induction_says_what_it_showed_and_what_it_trusts(target, identity, trusts):
    keeps = Scheme((), (dense([[1]]),), HALVES.last, "k", 1, "m", -1, 2)
    problem = sup_error(Network.of(keeps.network(2)), target, on=Box(x=(1, 1))).problem
    step = {
        "rule": "induction",
        "rates": [["1"], ["1"]],
        "state": ["h"],
        "inequalities": ["h", "1 - h"],
        "target": identity,
    }
    verdict = check_induction(Theorem(keeps, problem, "<=", ONE), step, tick)
    assert verdict.trusts == trusts
    assert "it holds at k = 1, and each block keeps it" in verdict.outline
    assert verdict.outline[-2] != verdict.outline[-1] == "so target - net <= 0"


X = {(1,): ONE}


def test_a_function_that_falls_along_a_ray_or_a_line_has_no_least_value():
    beyond = polyhedron(2, [{(1,): ONE, (): 2 * ONE}])  # x >= -2
    assert least_on(beyond, {(1,): ONE / 4}) == -ONE / 2
    assert least_on(beyond, {(1,): -ONE / 4}) is None
    assert least_on(polyhedron(2, [X]), X) == 0
    assert least_on(polyhedron(3, []), X) is None


def test_an_error_that_grows_along_one_line_of_two_has_no_bound():
    assert _least_multiple([(polyhedron(3, []), X)], 1, {(): ONE}) is None
    assert _least_multiple([(polyhedron(2, [X]), {(1,): ONE / 4})], 1, {(): ONE}) is None
    assert _least_multiple([(polyhedron(2, [X]), X)], -1, {(): ONE}) == 0


@pytest.mark.parametrize(
    "text",
    ["1/(3^m/2)", "1/(-2*3^m)", "(-2*3^m)^-2", "(4*9^m)^(1/2)", "2^(2*m - n + 1)", "(m + 2^n)^3"],
)
def test_an_expansion_has_the_values_of_its_formula(text):
    point = {"m": mpq(2), "n": mpq(3)}
    total = 0
    for term, c in expand(formula(text)).items():
        for name, power, base in term:
            c *= point[name] ** power * base ** int(point[name])
        total += c
    assert total == substitute(formula(text), point)


@pytest.mark.parametrize(
    "text",
    [
        "1/(m*2^n)",
        "1/(1 + 2^m)",
        "(-4*4^m)^(1/2)",
        "(-2)^m",
        "m^200*m^200",
        "2^(m + n^2)",
        "2^(m*n)",
    ],
)
def test_what_is_no_sum_of_powers_is_not_expanded(text):
    with pytest.raises(Inapplicable):
        expand(formula(text))


@pytest.mark.parametrize(
    ("left", "relation", "right", "status"),
    [
        ("m^2", "<=", "2^m + 1", "proved"),
        ("m^2", "<", "2^m + 1", "refuted"),
        ("abs(1 - m)", "<=", "min(m + 1, 2^m)", "proved"),
        ("abs(1 - m)", "<=", "min(m + 1, 100)", "refuted"),
        ("m", "==", "m + 2^-m", "refuted"),
        ("m + 2^-m", "==", "m", "refuted"),
        ("m", "!=", "m", "undecided"),
    ],
)
def test_each_relation_has_its_own_near_miss(left, relation, right, status):
    assert decide_for_all(formula(left), relation, formula(right), {"m": 0}, tick).status == status


def test_a_curved_function_is_not_judged_by_its_vertices():
    with pytest.raises(Inapplicable, match="not linear"):
        least_on(polyhedron(2, [X]), {(1, 1): -ONE})


def test_the_base_case_needs_rational_weights():
    family = Rescaled(replace(HALVES, first=(dense([["pi"]]),)), [[ONE] * 3, [ONE], [ONE]])
    with pytest.raises(Inapplicable, match="irrational"):
        next(family.starts(polyhedron(2, [X]), tick))


def test_an_invariant_must_hold_somewhere():
    with pytest.raises(Rejected, match="nowhere"):
        polyhedron(2, [X, {(1,): -ONE, (): -ONE}])


def test_an_error_that_doubles_with_each_block_has_no_constant_bound():
    doubles = Scheme((), (dense([[2]]),), (dense([["2^m"]], "identity"),), "k", 1, "m", -1, 2)
    step = {"rule": "induction", "state": ["h"], "inequalities": ["h", "2^k - h"], "target": "0"}
    plain = replace(doubles, last=HALVES.last)
    cases = (plain, "1/2", "2^m/2", "m"), (doubles, "1/4", "4^m/2", "2*2^m")
    for scheme, rate, sharp, short in cases:
        problem = sup_error(Network.of(scheme.network(2)), on=UNIT).problem
        step["rates"] = [["1/2"], [rate]]
        assert check_induction(Theorem(scheme, problem, "<=", formula(sharp)), step, tick)
        with pytest.raises(Rejected, match="conclusion fails"):
            check_induction(Theorem(scheme, problem, "<=", formula(short)), step, tick)
