"""When branch and bound is chosen, when it stops, and what it leaves behind."""

import subprocess
import sys

import pytest
from dense.networks import cube, trained
from gmpy2 import mpq

from verify import (
    Box,
    InputError,
    Network,
    Reals,
    add,
    inputs,
    max_error,
    min_error,
    prove,
    relu,
)
from verify.kernel.certificate import replay_steps
from verify.kernel.errors import Inapplicable
from verify.kernel.verdict import Goal
from verify.search.dense import branching, find_if_dense

NETWORK = trained((4, 16, 16, 1), 1)


def cells(verdict):
    return sum(len(tree) for step in verdict.steps for tree in step.get("trees", []))


def sawtooth(teeth):
    (x,) = inputs("x")
    tooth = x
    for _ in range(teeth):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - mpq(1, 2))
    return Network([x], [tooth])


@pytest.mark.parametrize(("measure", "sign"), [(max_error, 1), (min_error, -1)])
def test_bounds_at_and_next_to_the_optimum(settle, measure, sign):
    quantity, (weak, strict) = measure(NETWORK, on=cube(4)), {1: ("<=", "<"), -1: (">=", ">")}[sign]
    optimum, hair = settle(quantity).exact, sign * mpq(1, 2**200)
    for relation, bound, status in [
        (weak, optimum, "proved"),
        (strict, optimum, "refuted"),
        (weak, optimum - hair, "refuted"),
        (strict, optimum + hair, "proved"),
        ("==", optimum, "proved"),
    ]:
        assert settle(quantity, relation, bound, sharpen=False).status == status


def test_a_loose_bound_ends_the_search_unless_the_value_is_wanted(settle):
    quantity = max_error(NETWORK, on=cube(4))
    full = settle(quantity)
    for bound, status in ((full.exact + 1, "proved"), (full.exact - 1, "refuted")):
        quick = settle(quantity, "<=", bound, sharpen=False)
        assert quick.status == status and 2 * cells(quick) < cells(full)
        assert settle(quantity, "<=", bound).exact == full.exact


def test_the_time_limit_leaves_a_proved_enclosure():
    verdict = prove(max_error(trained((30, 40, 40, 40, 1), 0), on=cube(30)), timeout=1)
    assert (verdict.status, verdict.method) == ("undecided", "branch and bound")
    replayed = replay_steps(verdict.problem, Goal(), list(verdict.steps), lambda: None)
    assert replayed.lower == verdict.lower < verdict.upper == replayed.upper < 1000


def test_a_full_queue_changes_the_order_and_not_the_answer(settle, monkeypatch):
    quantity = max_error(NETWORK, on=cube(4))
    optimum = settle(quantity).exact
    monkeypatch.setattr(branching, "_QUEUE_ENTRIES", 100)
    assert settle(quantity).exact == optimum


def test_an_empty_domain_with_too_many_corners_to_list_is_refused(settle):
    domain = cube(20).where("x0 + x1 >= 1", "x0 - x1 >= 1", "x0 <= 1 - 2^-100")
    with pytest.raises(InputError, match="empty"):
        settle(max_error(trained((20, 4, 1), 0), on=domain), "<=", mpq(1000))


@pytest.mark.parametrize(
    ("quantity", "reason"),
    [
        (max_error(NETWORK, on=Reals("a b c d")), "bounded domain"),
        (max_error(NETWORK, "x0^2", on=cube(4)), "piecewise-linear"),
        (max_error(trained((2, 4, 1), 0, "tanh"), on=cube(2)), "piecewise-linear"),
        (max_error(add(NETWORK, weights=["10^200"]), on=cube(4)), "floats"),
        (max_error(add(NETWORK, weights=["10^400"]), on=cube(4)), "floats"),
        (max_error(sawtooth(200), on=Box(x=(0, 1))), "layers"),
        (max_error(sawtooth(40), on=Box(x=(0, 1))), "floats"),
    ],
    ids=range(7),
)
def test_what_floats_cannot_guide_is_declined(settle, quantity, reason):
    with pytest.raises(Inapplicable, match=reason):
        settle(quantity)


def test_only_trained_networks_go_first_to_branch_and_bound(settle):
    assert settle(max_error(NETWORK, on=cube(4)), engine=find_if_dense).status == "proved"
    with pytest.raises(Inapplicable):
        settle(max_error(sawtooth(10), on=Box(x=(0, 1))), engine=find_if_dense)


def test_the_engines_are_imported_without_numpy():
    code = "import sys, verify.search.dense; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
