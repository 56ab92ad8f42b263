"""Cells that a slanting edge or a faulty tooth has cut, and that whole cells cover."""

from fractions import Fraction
from random import Random

import pytest
from campaign_kinds import folding
from campaign_kinds.parts import claim_of, perturbed, small, written
from gmpy2 import mpq
from piecewise.by_hand import step, units_of
from sample_networks import SQUARE, certificate, of_xy, square_of, status

from constructions.mult import mult
from verify import Network, max_error, relu, sup_error
from verify.kernel.certificate import check_certificate, read_problem
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.network import Net
from verify.kernel.network_file import read_network
from verify.kernel.piecewise import merging
from verify.kernel.piecewise.merger import GuardsFailed
from verify.kernel.piecewise.merging import TooManyCells

SLANTED = SQUARE.where("x + 0.317*y <= 0.9")


def outcome(problem, **more):
    try:
        return Ledger(problem).apply(step("fold", sign=1, **more)).uppers
    except GuardsFailed as failure:
        return failure.units


def random_problem(seed):
    rng = Random(seed)
    layers, target, domain = folding.folded(rng, 2)
    if rng.random() < 0.5:
        layers, target = perturbed(rng, folding.product(rng, 3)), rng.choice(("x*y", "0", "x^2"))
    a, b = small(rng), small(rng)
    domain["parts"][0]["cuts"] = [[str(c) for c in (Fraction(1, 99) - (a + b) * 2 / 5, a, b)]]
    target = f"({rng.choice((1, 1, -1))})*({target})"
    return read_problem(read_network(written(layers)), claim_of(target, domain, "max"))


@pytest.mark.parametrize("seed", range(12))
def test_covering_keeps_the_supremum(seed, monkeypatch):
    monkeypatch.setattr(merging, "_MOST_HOSTS", 1 + seed % 3)
    problem = random_problem(seed)
    assert outcome(problem, pruned=True) == outcome(problem)


def test_without_hosts_the_cells_along_a_slanting_edge_pile_up(monkeypatch):
    network = of_xy(lambda x, y: square_of(x, 7) + square_of(y, 7))
    problem = max_error(network, "x^2 + y^2", on=SLANTED).problem
    assert outcome(problem, pruned=True, cells=60) == {(0, 1): mpq(2, 4**8)}
    monkeypatch.setattr(merging, "_MOST_HOSTS", 0)
    with pytest.raises(TooManyCells):
        outcome(problem, pruned=True, cells=60)


@pytest.mark.parametrize("hosts", [1, 2, 8])
def test_a_cut_cell_is_kept_if_its_guard_is_lower(hosts, monkeypatch):
    # The last unit switches only near the corner that the slanting edge makes with y = 1.
    def failed(level):
        def build(x, y):
            sums = square_of(x, 3) + 3 * square_of(y, 3)
            return relu(level - sums) + sums - 5 * x - 9 * y

        problem = max_error(of_xy(build), on=SLANTED).problem
        nodes = Ledger(problem).shared(polynomial_residuals_of).graph.nodes
        (last,) = (u for u in units_of(Ledger(problem)) if nodes[u].threshold < -1)
        return outcome(problem, pruned=True, active=[last]) == {last}

    monkeypatch.setattr(merging, "_MOST_HOSTS", hosts)
    largest = of_xy(lambda x, y: square_of(x, 3) + 3 * square_of(y, 3))(Fraction(583, 1000), 1)
    assert failed(largest - Fraction(1, 10**9))
    assert not failed(5)


def test_mult_keeps_its_sharp_error_under_a_slanting_edge():
    assert check_certificate(certificate(max_error(mult(9), "x*y", on=SLANTED) == "4^-11"))


@pytest.mark.parametrize("change", [mpq(1, 2**40), mpq(-1, 2**40)])
def test_a_tooth_that_is_slightly_off_spoils_only_the_sharp_bound(change):
    layers = list(mult(9).net.layers)
    ((column, weight), *others), *rows = layers[3].rows
    layers[3] = layers[3]._replace(rows=(((column, weight + change), *others), *rows))
    error = sup_error(Network.of(Net(2, tuple(layers))), "x*y", on=SQUARE)
    assert status(error <= "4^-11 + 2^-38") == "proved"
    assert status(error <= "4^-11") == "refuted"
