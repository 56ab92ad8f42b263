"""The rule `lattice`: tournaments are maxima however they are built, and near misses are not."""

from random import Random

import pytest
from dense.networks import cube, trained
from dense.test_optima import assert_optimal, awkward_quantity
from gmpy2 import mpq

from verify import Box, Network, Reals, inputs, max_error, relu, sup_error
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger
from verify.search.dense import find_by_structure

NAMES = [f"x{i}" for i in range(16)]
GADGETS = [
    lambda a, b: b + relu(a - b),
    lambda a, b: a + 3 * relu((b - a) / 3),
    lambda a, b: (relu(a + b) - relu(-a - b) + relu(a - b) + relu(b - a)) / 2,
    lambda a, b: relu(a - b) + relu(b) - relu(-b),
]


def tournament(players, random, sign=1, gadgets=GADGETS):
    players = [sign * player for player in players]
    while len(players) > 1:
        random.shuffle(players)
        players.append(random.choice(gadgets)(players.pop(), players.pop()))
    return sign * players[0]


def extreme(name, names=NAMES):
    return f"{name}({', '.join(names)})"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("domain", [cube(16, 0, 1), Reals(*NAMES)], ids=["cube", "reals"])
@pytest.mark.parametrize(("name", "sign"), [("max", 1), ("min", -1)])
def test_any_tournament_is_the_extreme(settle, seed, domain, name, sign):
    x = inputs(*NAMES)
    network = Network(x, [tournament(x, Random(seed), sign)])
    verdict = settle(sup_error(network, extreme(name), on=domain), engine=find_by_structure)
    assert (verdict.exact, verdict.method) == (0, "maxima of affine forms")


@pytest.mark.parametrize(
    ("name", "gadget"),
    [
        ("max", lambda a, b: relu(a - b) + relu(b)),
        ("min", lambda a, b: relu(a) - relu(a - b)),
        ("max", lambda a, b: (relu(a + b) + relu(a - b) + relu(b - a)) / 2),
        ("min", lambda a, b: (relu(a + b) - relu(a - b) - relu(b - a)) / 2),
    ],
)
def test_an_unsigned_carry_is_right_only_on_non_negative_inputs(settle, name, gadget):
    x = inputs(*NAMES)
    network = Network(x, [tournament(x, Random(0), gadgets=[gadget])])
    error = sup_error(network, extreme(name), on=cube(16, 0, 1))
    assert settle(error, engine=find_by_structure).exact == 0
    error = sup_error(network, extreme(name), on=cube(16, "-2^-100", 1))
    assert settle(error, "<=", mpq(0), sharpen=False).status == "refuted"


def test_a_missing_player_is_found(settle):
    x = inputs(*NAMES)
    network = Network(x, [tournament(x[:-1], Random(0))])
    error = sup_error(network, extreme("max"), on=cube(16, 0, 1))
    verdict = settle(error, engine=find_by_structure)
    assert (verdict.exact, verdict.witness) == (1, (0,) * 15 + (1,))


@pytest.mark.parametrize("domain", [cube(16, 0, 1), Reals(*NAMES)], ids=["cube", "reals"])
def test_a_tiny_handicap_is_measured_exactly(settle, domain):
    x, handicap = inputs(*NAMES), mpq(1, 2**200)
    network = Network(x, [tournament([x[0] + handicap, *x[1:]], Random(0))])
    error = sup_error(network, extreme("max"), on=domain)
    assert settle(error, engine=find_by_structure).exact == handicap


def test_a_scaled_player_has_no_bound_on_all_of_space():
    x = inputs(*NAMES)
    network = Network(x, [tournament([x[0] * mpq(1001, 1000), *x[1:]], Random(0))])
    ledger = Ledger(sup_error(network, extreme("max"), on=Reals(*NAMES)).problem)
    ledger.apply({"rule": "lattice"})
    assert ledger.upper == float("inf")


def test_the_bound_is_never_below_the_optimum(settle):
    bounded = 0
    for seed in range(200, 260):
        quantity = awkward_quantity(seed)
        ledger = Ledger(quantity.problem)
        try:
            ledger.apply({"rule": "lattice"})
        except Inapplicable:
            continue
        verdict = settle(quantity)
        assert_optimal(verdict)
        assert ledger.upper >= verdict.exact * (-1 if quantity.problem.norm == "min" else 1)
        bounded += 1
    assert bounded > 15


def test_other_networks_are_declined(settle):
    (x,) = inputs("x")
    tooth = x
    for _ in range(100):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - mpq(1, 2))
    for quantity in (
        max_error(Network([x], [tooth]), on=Box(x=(0, 1))),
        max_error(Network([x], [relu(x)]), "x^2", on=Box(x=(0, 1))),
        max_error(trained((4, 16, 16, 1), 0), on=cube(4)),
    ):
        with pytest.raises(Inapplicable):
            settle(quantity, engine=find_by_structure)
