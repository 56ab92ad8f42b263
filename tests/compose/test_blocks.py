"""The rule `blocks`, on steps that are written out in full."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, of_x

from verify import Box, Network, inputs, l1_error, relu, sup_error
from verify.kernel.compose import rule
from verify.kernel.compose.rule import boxes, proved_lemma
from verify.kernel.compose.wiring import read_wiring, write_wiring
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import write_network
from verify.kernel.problem import Side

UP, DOWN = ({"rule": "pieces", "output": 0, "sign": sign, "digits": 6} for sign in (1, -1))
(X,) = inputs("x")

# The block is x - 3, and is said to be 2*x. It is fed relu(x); the outputs are it, and 5 times it.
SHIFT = {
    "name": "shift",
    "variables": ["u"],
    "formulas": ["2*u"],
    "network": write_network(of_x(lambda x: x - 3).net),
}
WIRING = {
    "blocks": [SHIFT],
    "uses": [[None, [[1, "1"]]], [0, [[2, "1"]]]],
    "outputs": [[[3, "1"]], [[3, "5"]]],
}
NETWORK = Network([X], [relu(X) - 3, 5 * relu(X) - 15])
PROBLEM = replace(sup_error(NETWORK, [0, 0], on=UNIT).problem, target=(mpq(0),), output=0)


def lemma(high=1, **proofs):
    return {"block": 0, "box": [[0, high]], "outputs": [{"error": [UP, DOWN]} | proofs]}


def finding(problem=PROBLEM, **changes):
    step = {"rule": "blocks", "wiring": WIRING, "lemmas": [lemma()], "grid": [[]]}
    return Ledger(problem).apply(step | {"ideal": [[UP, DOWN]]} | changes)


@pytest.mark.parametrize(("output", "scale"), [(0, 1), (1, 5)])
def test_a_side_is_at_most_the_ideal_plus_the_error_of_its_own_output(output, scale):
    found = finding(replace(PROBLEM, output=output))
    assert found.uppers == {Side(0, 1): scale * (2 + 4), Side(0, -1): scale * (0 + 4)}


def test_every_output_is_bounded_if_none_is_chosen():
    steps = [UP, DOWN, UP | {"output": 1}]
    found = finding(sup_error(NETWORK, [0, 1], on=UNIT).problem, ideal=[steps])
    assert list(found.uppers.values()) == [6, 4, 29, float("inf")]


def test_the_worst_box_counts_and_each_takes_its_best_lemma():
    found = finding(lemmas=[lemma(2), lemma("1/2")], grid=[["1/2"]], ideal=[[UP, DOWN]] * 2)
    assert found.uppers == {Side(0, 1): 2 + 5, Side(0, -1): -1 + 5}
    assert found.outline == (
        "1 use(s) of 1 block(s) rebuild the network's weights",
        "lemma on shift",
        "  sup |net[0] - 2*u| over u in [0, 2] <= 5, by every piece in turn",
        "lemma on shift",
        "  sup |net[0] - 2*u| over u in [0, 1/2] <= 7/2, by every piece in turn",
        "on 2 box(es), the blocks stay within their lemmas; errors add up to 5",
        "with formulas for the blocks, the error is at most 2",
    )


def test_a_bound_may_be_negative():
    problem = replace(PROBLEM, target=(mpq(100),), norm="max")
    assert finding(problem, ideal=[[UP]]).uppers == {Side(0, 1): -94}


def test_a_lemma_keeps_the_signs_of_its_bounds():
    def guarantees(**proofs):
        return proved_lemma(Ledger(PROBLEM), read_wiring(WIRING, 1), lemma(**proofs)).guarantees

    assert guarantees(min=[DOWN], max=[UP]) == [((-4, -3), -3, -2)]
    assert guarantees(min=[], max=[]) == guarantees() == [((-4, -3), None, None)]


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"more": 1}, InputError, "unknown field"),
        ({"lemmas": []}, Rejected, r"use 1 .* shift with \[0, 1\]; its lemma covers nothing"),
        ({"lemmas": [lemma("0.9")]}, Rejected, r"its lemma covers \[0, 9/10\]$"),
        ({"lemmas": [lemma(error=[UP])]}, Rejected, "no bound is shown"),
        ({"lemmas": [lemma(error=[DOWN])]}, Rejected, "no bound is shown"),
        ({"lemmas": [lemma() | {"block": 1}]}, InputError, r"lemma\.block"),
        ({"lemmas": [lemma() | {"box": [[0, 1], [0, 1]]}]}, InputError, "needs 1 variables"),
        ({"grid": [["1/2"]]}, InputError, "ideal: expected 2"),
        ({"grid": []}, InputError, "grid: expected 1"),
    ],
)
def test_a_damaged_step_is_refused(changes, error, cause):
    with pytest.raises(error, match=cause):
        finding(**changes)


def test_a_lemma_about_another_block_is_of_no_use():
    wiring = WIRING | {"blocks": [SHIFT, SHIFT]}
    with pytest.raises(Rejected, match="covers nothing"):
        finding(wiring=wiring, lemmas=[lemma() | {"block": 1}])


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"uses": [[]]}, InputError, "number of arguments"),
        ({"uses": [[0, [], []]]}, InputError, "number of arguments"),
        ({"uses": [[1, []]]}, InputError, "uses: .* from 0 to 0"),
        ({"uses": [[None, [[2, "1"]]]]}, InputError, "wires: .* from 0 to 1"),
        ({"outputs": [[[4, "1"]]]}, InputError, "wires: .* from 0 to 3"),
        ({"outputs": WIRING["outputs"][:1]}, Rejected, "rebuild"),
        ({"outputs": [[[3, "1"]], [[3, "5"], [0, "1e-99"]]]}, Rejected, "rebuild"),
    ],
)
def test_a_damaged_wiring_is_refused(changes, error, cause):
    with pytest.raises(error, match=cause):
        finding(wiring=WIRING | changes)


def test_a_wiring_is_written_as_it_is_read():
    assert write_wiring(read_wiring(WIRING, 1)) == WIRING


def test_the_rule_is_about_extrema_against_formulas():
    with pytest.raises(Inapplicable, match="rule blocks does not bound"):
        finding(l1_error(NETWORK, [0, 0], on=UNIT).problem)
    with pytest.raises(Inapplicable, match="formulas as its target"):
        finding(sup_error(NETWORK, NETWORK, on=UNIT).problem)


def test_only_cuts_inside_a_side_make_boxes(monkeypatch):
    region, cuts = (
        Box(x=(0, 3), y=(5, 5)).region,
        [list(map(mpq, (2, 3, 1, 0, 2, -1, 4))), [mpq(5)]],
    )
    monkeypatch.setattr(rule, "MOST_BOXES", 3)
    assert list(boxes(region, cuts)) == [((k, k + 1), (5, 5)) for k in range(3)]
    monkeypatch.setattr(rule, "MOST_BOXES", 2)
    with pytest.raises(Inapplicable, match="more than 2 boxes"):
        next(boxes(region, cuts))


@pytest.mark.parametrize("span", [(0, "inf"), ("-pi", 0)])
def test_only_a_bounded_rational_domain_has_a_cover_of_boxes(span):
    with pytest.raises(Inapplicable, match="bounded domain"):
        next(boxes(Box(x=span).region, [[]]))


def test_a_block_with_two_outputs_takes_the_lemma_whose_worse_error_is_least():
    network = Network([X], [X, X - 3])
    both = SHIFT | {"formulas": ["u", "2*u"], "network": write_network(network.net)}
    wiring = {"blocks": [both], "uses": [[0, [[1, "1"]]]], "outputs": [[[2, "1"]], [[3, "1"]]]}
    lemmas = [lemma(high) | {"outputs": [{"error": [UP, DOWN]}] * 2} for high in (2, 1)]
    found = finding(replace(PROBLEM, network=network.net, output=1), wiring=wiring, lemmas=lemmas)
    assert found.uppers[0, 1] == 2 + 4
    assert found.outline[0].startswith("1 use(s)")
