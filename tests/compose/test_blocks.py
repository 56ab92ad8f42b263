"""The rule `blocks`, on steps that are written out in full."""

from dataclasses import replace

import pytest
from gmpy2 import mpq
from sample_networks import UNIT, of_x

from verify import (
    Box,
    Network,
    Reals,
    activate,
    block,
    inputs,
    l1_error,
    l2_error,
    linear_pieces,
    prove,
    relu,
    sup_error,
)
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import write_network
from verify.kernel.problem import Side
from verify.kernel.region import write_region

UP, DOWN = ({"rule": "pieces", "output": 0, "sign": sign, "digits": 6} for sign in (1, -1))
(X,) = inputs("x")

# The block is x - 3, and is said to be 2*u. It is fed relu(x); the outputs are it, and 5 times it.
NETWORK = Network([X], [relu(X) - 3, 5 * relu(X) - 15])
PROBLEM = replace(sup_error(NETWORK, [0, 0], on=UNIT).problem, target=(mpq(0),), output=0)
RELU = {"network": write_network(of_x(relu).net)}


def shift(low=0, high=1, **proofs):
    return {
        "network": write_network(of_x(lambda x: x - 3).net),
        "name": "shift",
        "domain": write_region(Box(u=(low, high)).region),
        "outputs": [{"formula": "2*u", "error": [UP, DOWN]} | proofs],
    }


STEP = {
    "rule": "blocks",
    "parts": [RELU, shift()],
    "uses": [[0, ["0", [0, "1"]]], [1, ["0", [1, "1"]]]],
    "outputs": [["0", [2, "1"]], ["0", [2, "5"]]],
    "bits": 64,
    "signed": False,
    "boxes": [0],
    "ideal": [UP, DOWN],
}


def finding(problem=PROBLEM, **changes):
    return Ledger(problem).apply(STEP | changes)


@pytest.mark.parametrize(("output", "scale"), [(0, 1), (1, 5)])
def test_a_side_is_at_most_the_ideal_plus_the_signed_error_of_its_own_output(output, scale):
    found = finding(replace(PROBLEM, output=output))
    assert found.uppers == {Side(0, 1): scale * (2 - 3), Side(0, -1): scale * (0 + 4)}


def test_every_output_is_bounded_if_none_is_chosen():
    steps = [UP, DOWN, UP | {"output": 1}]
    found = finding(sup_error(NETWORK, [0, 1], on=UNIT).problem, ideal=steps)
    assert list(found.uppers.values()) == [-1, 4, -6, float("inf")]


def test_a_wider_domain_gives_a_weaker_lemma():
    assert finding(parts=[RELU, shift(high=2)]).uppers[0, -1] == 5


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"more": 1}, InputError, "unknown field"),
        (
            {"parts": [RELU, shift(high="1 - 2^-200")]},
            Rejected,
            r"1 of 1 \(shift\) may be fed",
        ),
        ({"parts": [RELU, shift(low="2^-200")]}, Rejected, "may be fed"),
        ({"parts": [RELU, shift(error=[UP])]}, Rejected, "no bound is shown"),
        ({"parts": [RELU, shift(error=[DOWN])]}, Rejected, "no bound is shown"),
        ({"parts": [RELU, shift(formula="v")]}, InputError, "formula"),
        ({"parts": [RELU, shift() | {"outputs": []}]}, InputError, "outputs"),
        ({"boxes": []}, Rejected, "unvisited"),
        ({"boxes": [[0, "1/2"], 0]}, Rejected, "unvisited"),
        ({"boxes": [[1, "1/2"], 0, 0]}, InputError, "boxes"),
        ({"boxes": [0, 0]}, Rejected, "no box left"),
        ({"boxes": [[0, "1"], 0, 0]}, Rejected, "not inside"),
        ({"uses": [[0]]}, InputError, "number of arguments"),
        ({"uses": [[2, ["0"]]]}, InputError, "uses: .* from 0 to 1"),
        ({"uses": [[0, ["0", [1, "1"]]]]}, InputError, "wires: .* from 0 to 0"),
        ({"outputs": STEP["outputs"][:1]}, Rejected, "rebuild"),
        ({"outputs": [["0", [2, "1"]], ["1e-99", [2, "5"]]]}, Rejected, "rebuild"),
    ],
)
def test_a_damaged_step_is_refused(changes, error, cause):
    with pytest.raises(error, match=cause):
        finding(**changes)


def test_a_domain_has_a_variable_for_each_input_of_its_block():
    part = shift() | {"domain": write_region(Box(u=(0, 1), v=(0, 1)).region)}
    with pytest.raises(InputError):
        finding(parts=[RELU, part])


def test_a_count_of_pieces_does_not_compose():
    with pytest.raises(Inapplicable):
        finding(linear_pieces(of_x(lambda x: relu(x) - 3), on=UNIT).problem)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("order", [0, 2])
def test_errors_in_an_exponent_and_beside_it_add_up(signed, order):
    # At 1 the block is -2 and not 2, so the error is 1/4 - 4 - 4000.
    network, power = of_x(lambda x: 2 ** (x - 3) + 1000 * (x - 3)), of_x(lambda x: 2**x)
    found = finding(
        sup_error(network, "2^(2*x) + 2000*x", on=UNIT).problem,
        parts=[{"network": write_network(power.net)}, shift()],
        uses=[[1, ["0", [0, "1"]]], [0, ["0", [1, "1"]]]],
        outputs=[["0", [1, "1000"], [2, "1"]]],
        signed=signed,
        boxes=[order],
        ideal=[{"rule": "taylor", "bits": 64, "moves": [["ranges"], ["end"]]}],
    )
    assert 4000 + mpq(15, 4) <= found.uppers[0, -1] < 4010


def test_a_lemma_must_hold_at_every_point():
    part = shift() | {"network": write_network(of_x(lambda x: activate("relu_derivative", x)).net)}
    with pytest.raises(Inapplicable, match="no value at 0"):
        finding(parts=[RELU, part])


@pytest.mark.parametrize("norm", [l1_error, l2_error])
def test_errors_with_no_finite_norm_may_cancel_an_ideal_with_none(norm):
    line = Reals("x")
    squash = block(of_x(lambda x: activate("tanh", x)), "0", on=line)
    error = norm(of_x(squash), "erf(x)", on=line)
    assert prove(error <= 1).status == "proved"
