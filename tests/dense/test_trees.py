"""Trees for the rule `branch`, written by hand: what each node means, and what is refused."""

import re

import pytest
from gmpy2 import mpq
from sample_networks import of_x

from verify import Box, Network, inputs, l1_error, max_error, relu, sup_error
from verify.kernel.dense import rule
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger

# Variable 1 is x, and 2 is relu(x). The peak is 0, but the default bound is 1/2.
PEAK = of_x(lambda x: x / 2 - relu(x))
DOMAIN = Box(x=(-1, 3))
MAXIMUM = max_error(PEAK, on=DOMAIN)


def check(*trees, upper="2^-40", quantity=MAXIMUM, **changes):
    step = {"rule": "branch", "output": 0, "sign": 1, "upper": upper, "trees": list(trees)}
    return Ledger(quantity.problem).apply(step | changes)


@pytest.mark.parametrize(
    "tree",
    [
        ["2:-0.5"],
        [{"2": "-1/2"}],
        [2, "2:-0.5", {"2": "-1/2"}],
        [1, 1, "", "", ""],
        [1, "2:-0.5", 1, "", ""],
        [1, 1, 1, {}, "", "2:-1", ""],
    ],
    ids=str,
)
def test_a_good_multiplier_or_a_split_at_the_kink_proves_the_peak(tree):
    assert check(tree).uppers == {(0, 1): mpq(1, 2**40)}
    with pytest.raises(Rejected, match="the bound is"):
        check(tree, upper="-2^-1000")


def test_only_a_rational_leaf_has_nothing_to_spare():
    check([{"2": "-1/2"}], upper="0")
    with pytest.raises(Rejected, match="at node 0"):
        check(["2:-0.5"], upper="0")


def test_a_rounded_leaf_proves_the_very_bound_that_it_gives():
    with pytest.raises(Rejected) as failure:
        check(["2:-0.5"], upper="0")
    bound = mpq(float(re.search("the bound is (.+),", str(failure.value))[1]))
    assert check(["2:-0.5"], upper=str(bound)).uppers == {(0, 1): bound}
    with pytest.raises(Rejected, match="the bound is"):
        check(["2:-0.5"], upper=f"{bound} - 2^-1000")


@pytest.mark.parametrize("bad", ["2:9", {"2": "9"}], ids=str)
@pytest.mark.parametrize("node", range(3, 7))
@pytest.mark.parametrize("entries", [1, 9, 2**16])
def test_every_leaf_is_checked_however_the_cells_are_batched(monkeypatch, entries, node, bad):
    monkeypatch.setattr(rule, "_BATCH_ENTRIES", entries)
    tree = [1, 1, 1, "", "", "", ""]
    check(tree)
    tree[node] = bad
    with pytest.raises(Rejected, match=f"at node {node} the bound is"):
        check(tree)


@pytest.mark.parametrize("leaf", ["2:1", {"2": "1"}], ids=str)
def test_a_cut_counts_through_its_multiplier(leaf):
    quantity = max_error(of_x(lambda x: x), on=DOMAIN.where("x <= 1"))
    check([leaf], upper="1 + 2^-40", quantity=quantity)
    for tree, upper in (([leaf], "1 - 2^-99"), ([type(leaf)()], "2")):
        with pytest.raises(Rejected, match="the bound is"):
            check(tree, upper=upper, quantity=quantity)


def test_every_part_has_its_own_tree():
    quantity = max_error(of_x(lambda x: x), on=Box(x=(0, 1)) | Box(x=(2, 3)))
    check([{}], [{}], upper="3", quantity=quantity)
    with pytest.raises(Rejected, match="the bound is 3"):
        check([{}], [{}], upper="2", quantity=quantity)


@pytest.mark.parametrize("leaf", ["", {}], ids=repr)
@pytest.mark.parametrize(("output", "sign", "peak"), [(0, 1, 3), (0, -1, 1), (1, 1, 2), (1, -1, 6)])
def test_a_step_bounds_the_side_that_it_names(output, sign, peak, leaf):
    (x,) = inputs("x")
    quantity = sup_error(Network([x], [x, -2 * x]), on=DOMAIN)
    side = {"quantity": quantity, "output": output, "sign": sign}
    assert list(check([leaf], upper=f"{peak} + 2^-40", **side).uppers) == [(output, sign)]
    with pytest.raises(Rejected, match="the bound is"):
        check([leaf], upper=f"{peak} - 2^-99", **side)


@pytest.mark.parametrize(
    ("tree", "reason"),
    [
        ([], "not a complete tree"),
        ([1, ""], "not a complete tree"),
        (["", 1, ""], "not a complete tree"),
        (["", ""], "not a complete tree"),
        ([0], "0 is neither a variable nor a leaf"),
        ([3, "", ""], "3 is neither a variable nor a leaf"),
        ([None], "None is neither"),
        (["1:0"], "'1:0' is not unit:multiplier"),
        (["3:0"], "'3:0' is not unit:multiplier"),
        (["2"], "'2' is not unit:multiplier"),
        ([{"1": "0"}], "are units"),
        ([{"3": "0"}], "are units"),
    ],
    ids=str,
)
def test_a_malformed_tree_is_named(tree, reason):
    with pytest.raises(InputError, match=reason):
        check(tree, upper="9")


@pytest.mark.parametrize(
    ("change", "error", "reason"),
    [
        ({"output": 1}, InputError, "from 0 to 0"),
        ({"sign": 2}, InputError, "from -1 to 1"),
        ({"sign": -2}, InputError, "from -1 to 1"),
        ({"sign": -1}, Rejected, "no side of sign -1"),
        ({"skip": 1}, InputError, "unknown field"),
        ({"quantity": l1_error(PEAK, on=DOMAIN)}, Inapplicable, "norm l1"),
    ],
    ids=range(6),
)
def test_a_step_about_no_side_of_the_problem_is_refused(change, error, reason):
    with pytest.raises(error, match=reason):
        check([""], upper="9", **change)


def test_the_nodes_of_a_tree_are_limited(monkeypatch):
    monkeypatch.setattr(rule, "MOST_NODES", 3)
    check([1, "", ""], upper="9")
    with pytest.raises(InputError, match="at most 3 nodes"):
        check([1, 1, "", "", ""], upper="9")


def test_the_batches_that_wait_are_limited(monkeypatch):
    monkeypatch.setattr(rule, "_BATCH_ENTRIES", 1)
    monkeypatch.setattr(rule, "_MOST_WAITING", 2)
    check([1, "", ""], upper="9")
    with pytest.raises(Rejected, match="wide on more than 2 levels"):
        check([1, "", 1, "", ""], upper="9")
