"""Near misses for the rule `induction`, on steps that are written out in full."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from induction.families import HALVES, dense, formula, tick
from sample_networks import SQUARE, UNIT

from verify import Box, Network, l1_error, sup_error
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.formula import ONE
from verify.kernel.induction.cells import polyhedron
from verify.kernel.induction.document import certified
from verify.kernel.induction.rescaled import Rescaled
from verify.kernel.induction.rule import Theorem, _least_multiple, check_induction
from verify.kernel.induction.scheme import Scheme
from verify.kernel.parser import parse_formula

X = {(1,): ONE}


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
        ("x^2", "h^2", (RATIONALS,)),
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


def test_an_error_that_grows_along_one_line_of_two_has_no_bound():
    assert _least_multiple([(polyhedron(3, []), X)], 1, {(): ONE}) is None
    assert _least_multiple([(polyhedron(2, [X]), {(1,): ONE / 4})], 1, {(): ONE}) is None
    assert _least_multiple([(polyhedron(2, [X]), X)], -1, {(): ONE}) == 0


def test_the_base_case_needs_rational_weights():
    family = Rescaled(replace(HALVES, first=(dense([["pi"]]),)), [[ONE] * 3, [ONE], [ONE]])
    with pytest.raises(Inapplicable, match="irrational"):
        next(family.starts(polyhedron(2, [X]), tick))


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


# Member m is x / 2^(m - 1), in m - 1 blocks.
STEP = {
    "rule": "induction",
    "rates": [["2"] * 3, ["2"], ["2"]],
    "state": ["h"],
    "inequalities": ["h", "2^-k - h"],
    "target": "0",
}


def theorem(bound="2^(1 - m)", relation="<=", scheme=HALVES, target=0, on=UNIT, **changes):
    problem = sup_error(Network.of(scheme.network(scheme.least)), on=on).problem
    problem = replace(problem, target=(parse_formula(str(target), "x"),), **changes)
    return Theorem(scheme, problem, relation, formula(bound))


@pytest.mark.parametrize(
    ("norm", "relation", "sharp", "beyond"),
    [
        ("sup", "<=", "2^(1 - m)", "2^(1 - m) - 9^-m"),
        ("sup", "<", "2^(1 - m) + 9^-m", "2^(1 - m)"),
        ("max", "<=", "2^(1 - m)", "2^(1 - m) - 9^-m"),
        ("min", ">=", "2^-m", "2^-m + 9^-m"),
        ("min", ">", "2^-m - 9^-m", "2^-m"),
    ],
)
def test_the_conclusion_is_as_sharp_as_the_invariant(norm, relation, sharp, beyond):
    step, on = STEP | {"inequalities": ["h - 2^-k/2", "2^-k - h"]}, Box(x=("1/2", 1))
    assert check_induction(theorem(sharp, relation, on=on, norm=norm), step, tick)
    with pytest.raises(
        Rejected, match=r"conclusion fails: the invariant gives only the bound .*\^m"
    ):
        check_induction(theorem(beyond, relation, on=on, norm=norm), step, tick)


@pytest.mark.parametrize(("norm", "relation"), [("sup", ">="), ("max", "=="), ("min", "<=")])
def test_the_error_is_bounded_from_one_side_only(norm, relation):
    with pytest.raises(Inapplicable, match="one side only"):
        check_induction(theorem("9", relation, norm=norm), STEP, tick)


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"more": 1}, InputError, "unknown field"),
        ({"rule": "fold"}, Rejected, "must be an induction"),
        ({"rates": STEP["rates"][:2]}, Rejected, "one rate for each"),
        ({"rates": [["2"] * 3, ["2"], ["3"]]}, Rejected, "no rescaling"),
        ({"state": ["k"]}, Rejected, "different names"),
        ({"state": ["#"]}, Rejected, "different names"),
        ({"inequalities": ["h - 1e-9*2^-k"]}, Rejected, "the base k = 1 fails"),
        ({"inequalities": ["h", "2*4^-k - h"]}, Rejected, "the step from k to k . 1 fails"),
        ({"inequalities": ["h"]}, Rejected, "gives no bound"),
        ({"inequalities": ["k - h"]}, Inapplicable, "not a sum of exponentials"),
        ({"inequalities": ["h + 2^k*h"]}, Inapplicable, "mixes rates"),
        ({"target": "h"}, Rejected, "the base k = 1 fails: target"),
    ],
)
def test_a_damaged_step_is_refused(changes, error, cause):
    with pytest.raises(error, match=cause):
        check_induction(theorem(), STEP | changes, tick)


def test_an_invariant_is_a_polynomial_in_the_units():
    family = Rescaled(replace(HALVES, block=HALVES.first), [[ONE], [ONE]])
    with pytest.raises(Inapplicable, match="polynomial in the units"):
        family.polynomial(formula("2^n"), ["n"], None)


@pytest.mark.parametrize("section", ["first", "block"])
def test_only_the_last_layers_may_know_the_member(section):
    with pytest.raises(Inapplicable, match="only the last layers"):
        Rescaled(
            replace(HALVES, **{"block": HALVES.first, section: (dense([["2^m"]], bias=1),)}),
            [[1], [1]],
        )


def test_the_chosen_output_is_the_one_that_is_bounded():
    scheme = replace(HALVES, last=(dense([[1], ["4^m"]], "identity"),))
    step = STEP | {"rates": [*STEP["rates"][:2], ["2", "1/2"]]}
    problem = sup_error(Network.of(scheme.network(2)), [0, 0], on=UNIT).problem
    for output, sharp in enumerate(("2^(1 - m)", "2^(1 + m)")):
        chosen = replace(problem, target=(mpq(0),), output=output)
        assert check_induction(Theorem(scheme, chosen, "<=", formula(sharp)), step, tick)
        with pytest.raises(Rejected, match="conclusion fails"):
            check_induction(Theorem(scheme, chosen, "<", formula(sharp)), step, tick)
    with pytest.raises(Inapplicable, match="one output"):
        check_induction(Theorem(scheme, problem, "<=", ONE), step, tick)


@pytest.mark.parametrize(
    ("damage", "error", "cause"),
    [
        (lambda document: document.update(verdict="refuted"), InputError, "verdict"),
        (lambda document: document.update(proof=[STEP, STEP]), Rejected, "expected 1"),
        (lambda document: document.update(proof=[{}]), Rejected, "missing"),
        (lambda document: document["family"].update(least=3), Rejected, "least member"),
        (lambda document: document["claim"].update(bound="k"), InputError, "claim.bound"),
    ],
)
def test_a_certificate_replays_until_it_is_damaged(damage, error, cause):
    document = certified(theorem(), STEP, tick).document
    assert check_certificate(document).statement.endswith("2^(1 - m) for all whole m >= 2")
    damage(document)
    with pytest.raises(error, match=cause):
        check_certificate(document)


def test_the_least_multiple_of_a_clock_is_taken_at_the_worst_corner():
    between = polyhedron(2, [X | {(): -2 * ONE}, {(1,): -ONE, (): 4 * ONE}])  # 2 <= x <= 4
    assert _least_multiple([(between, {(): ONE})], 1, X) == ONE / 2


def test_the_outline_gives_the_bound_of_each_side():
    assert check_induction(theorem(), STEP, tick).outline[-2:] == (
        "so net - target <= 2*(1/2)^m",
        "so target - net <= 0",
    )


@pytest.mark.parametrize("offset", [-1, 0, 2])
@pytest.mark.parametrize("base", ["(2/3)", "(3/2)"])
def test_a_bias_is_taken_at_the_index_of_its_own_block(offset, base):
    """Member m is the constant base^(m + offset), which no other exponential bounds."""
    scheme = Scheme((), (dense([[0]], bias=f"{base}^k"),), HALVES.last, "k", 1, "m", offset, 2)
    step = STEP | {"rates": [["1"], ["1"]], "inequalities": [f"h - {base}^k", f"{base}^k - h"]}
    for norm, relation in (("max", "<"), ("min", ">")):
        sharp = theorem(f"{base}^(m + {offset})", relation + "=", scheme, norm=norm)
        assert check_induction(sharp, step, tick)
        first = sharp._replace(bound=formula(f"{base}^(2 + {offset})"))
        wrong = [sharp._replace(relation=relation)]
        wrong += [first] * ((norm == "max") == (base == "(3/2)"))
        for each in wrong:
            with pytest.raises(Rejected, match="conclusion fails"):
                check_induction(each, step, tick)


@pytest.mark.parametrize("rate", ["1", "2", "1/2"])
@pytest.mark.parametrize(("norm", "relation", "sharp"), [("max", "<", "-1"), ("min", ">", "-5")])
def test_the_target_keeps_its_range_over_all_parts_of_the_domain(rate, norm, relation, sharp):
    """Every member is 0, and the invariant says nothing but that h is the target."""
    layers = (dense([[1]], "identity"),), (dense([[0]], "identity"),)
    on = Box(x=(2, 3)) | Box(x=(4, 5)) | Box(x=(1, 2)) | Box(x=(3, 4))
    claim = theorem(sharp, relation, Scheme((), *layers, "k", 1, "m", 0, 1), "x", on, norm=norm)
    step = STEP | {"rates": [[rate]] * 2, "inequalities": [], "target": "h"}
    assert check_induction(claim._replace(relation=relation + "="), step, tick)
    with pytest.raises(Rejected, match="conclusion fails"):
        check_induction(claim, step, tick)


def test_the_base_case_reads_each_input():
    scheme = replace(HALVES, first=(dense([["1/4", "3/4"]]),))
    assert check_induction(theorem(scheme=scheme, on=SQUARE), STEP, tick)
    with pytest.raises(Rejected, match="the base"):
        check_induction(theorem(scheme=scheme, on=Box(x=(0, 1), y=(0, "1.01"))), STEP, tick)


def test_each_clock_runs_at_its_own_rate():
    bias = "2^-k + 3^-k + 5^-k"
    scheme = replace(HALVES, block=(dense([[0]], bias=bias),))
    step = STEP | {"rates": [["1"], ["1"]], "inequalities": ["h", f"{bias} - h"]}
    assert check_induction(theorem("31/30", scheme=scheme), step, tick)
    with pytest.raises(Rejected, match="the step"):
        check_induction(theorem("9", scheme=scheme), step | {"inequalities": ["h - 2*2^-k"]}, tick)
