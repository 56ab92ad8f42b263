"""The rule `branch` accepts no false bound, whatever the step says and however floats round."""

from copy import deepcopy
from random import Random

import numpy as np
import pytest
from dense.networks import cube, trained
from dense.test_optima import awkward_quantity
from gmpy2 import mpq

from verify import Box, Network, l1_error, layer, max_error
from verify.kernel.dense.exact import enclose_exactly, exact_cell
from verify.kernel.dense.matrices import matrices_of
from verify.kernel.dense.rounded import Batch, halves, root_cell, single_threaded
from verify.kernel.errors import InputError, Rejected
from verify.kernel.ledger import Ledger


@pytest.fixture(scope="module")
def proof(settle):
    verdict = settle(max_error(trained((9, 8, 8, 1), 1), on=cube(9)))
    step = next(step for step in verdict.steps if step["rule"] == "branch")
    assert {type(node) for node in deepcopy(step)["trees"][0]} == {int, str, dict}
    return verdict.problem, step, verdict.exact


def test_the_optimum_is_accepted_and_nothing_below_it(proof):
    problem, step, optimum = proof
    assert Ledger(problem).apply(step).uppers == {(0, 1): optimum}
    with pytest.raises(Rejected, match="the bound is"):
        Ledger(problem).apply({**step, "upper": str(optimum - mpq(1, 2**500))})


def test_no_damage_proves_a_false_bound(proof):
    problem, step, optimum = proof
    random, unit = Random(0), 12
    leaves = ["", {}, {str(unit): "-10^30"}]
    leaves += [f"{unit}:{m}" for m in ("nan", "inf", "-inf", "1e308", "-1e308", "-1e150", "5e-324")]
    for _ in range(80):
        damaged = deepcopy(step) | {"upper": str(optimum - mpq(1, 2**80))}
        nodes = damaged["trees"][0]
        exact = [i for i, node in enumerate(nodes) if isinstance(node, dict)]
        for i in (*exact, random.randrange(len(nodes))):
            nodes[i] = random.randint(1, 20) if type(nodes[i]) is int else random.choice(leaves)
        with pytest.raises(Rejected, match="the bound is"):
            Ledger(problem).apply(damaged)


@pytest.mark.parametrize(
    "change",
    [
        {"trees": []},
        {"trees": [[]]},
        {"trees": [[1]]},
        {"trees": [[1, ""]]},
        {"trees": [["", 1, ""]]},
        {"trees": [["", ""]]},
        {"trees": [[0, "", ""]]},
        {"trees": [[-1, "", ""]]},
        {"trees": [[10**30, "", ""]]},
        {"trees": [[True, "", ""]]},
        {"trees": [[None]]},
        {"trees": [["1:1"]]},
        {"trees": [["-1:1"]]},
        {"trees": [["12"]]},
        {"trees": [["12:x"]]},
        {"trees": [[{"0": "1"}]]},
        {"trees": [[{"12": "pi"}]]},
        {"trees": [[{"12": 0.5}]]},
        {"trees": [""]},
        {"output": 1},
        {"sign": 0},
        {"sign": -1},
        {"upper": "inf"},
        {"upper": "-10^400"},
        {"skip": True},
    ],
    ids=str,
)
def test_a_malformed_step_is_refused(proof, change):
    problem, step, _ = proof
    with pytest.raises((InputError, Rejected)):
        Ledger(problem).apply({**step, "upper": "1000", **change})


def test_a_step_is_tied_to_its_problem(proof):
    step, network = proof[1], trained((9, 8, 8, 1), 1)
    for quantity in (
        max_error(network, "-2^-300", on=cube(9)),
        max_error(network, on=cube(9, "-1-2^-300", "1+2^-300")),
        l1_error(network, on=cube(9)),
    ):
        with pytest.raises(Rejected):
            Ledger(quantity.problem).apply(step)


def test_what_floats_lose_in_a_sum_is_allowed_for():
    network = Network.from_layers([layer([["1+2^-60", -1]], [0], "identity")])
    problem = max_error(network, on=Box(x=2**60, y=2**60)).problem
    step = {"rule": "branch", "output": 0, "sign": 1}
    Ledger(problem).apply({**step, "upper": "1", "trees": [[{}]]})
    for leaf in ("", {}):
        with pytest.raises(Rejected):
            Ledger(problem).apply({**step, "upper": "1/2", "trees": [[leaf]]})


def exact_arguments(matrices, point):
    arguments, values = [mpq(1), *point], [mpq(1), *point]
    for variable in range(matrices.inputs + 1, len(matrices.arguments)):
        z = sum(c * values[operand] for operand, c in matrices.arguments[variable].items())
        arguments.append(z)
        values.append(max(z, 0) if variable < matrices.size and matrices.is_relu[variable] else z)
    return arguments


@pytest.mark.parametrize("seed", range(60))
@single_threaded()
def test_a_point_stays_inside_its_cell_and_below_its_bounds(settle, seed):
    """Follows the optimum down random splits, with random multipliers."""
    verdict, random = settle(awkward_quantity(1000 + seed)), np.random.default_rng(seed)
    problem, tick = verdict.problem, lambda: None
    matrices = Ledger(problem).shared(matrices_of)
    z = exact_arguments(matrices, verdict.witness)
    part = next(i for i, part in enumerate(problem.region.parts) if part.contains(verdict.witness))

    def holds_point(low, high):
        return all(a <= x <= b for a, x, b in zip(low, z, high))

    cells = root_cell(matrices, part)[None]
    for _ in range(8):
        batch, given = Batch(matrices, cells, tick), np.full((1, matrices.size), np.nan)
        exact = exact_cell(matrices, part, cells[0], tick)
        assert holds_point(*cells[0].tolist()) and holds_point(*exact)
        chosen = [i for i in range(matrices.inputs + 1, matrices.size) if random.random() < 0.2]
        given[0, chosen] = random.normal(size=len(chosen))
        for output, sign in problem.sides:
            value, row = sign * z[matrices.size + output], map(np.array, ([0], [output], [sign]))
            assert value <= float(batch.enclose_residuals(*row, given).upper[0])
            multipliers = {i: mpq(given[0, i]) for i in chosen}
            assert value <= enclose_exactly(matrices, exact, output, sign, multipliers)
        both = halves(matrices, cells, random.integers(1, matrices.size, 1))
        cells = next(cell for cell in both if holds_point(*cell.tolist()))[None]
