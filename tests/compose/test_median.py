"""The rule `median`, on steps that are written out in full."""

import pytest
from gmpy2 import mpq
from sample_networks import SQUARE, UNIT, of_x, of_xy, status

from verify import Box, Network, activate, l1_error, median_smoothing, sup_error
from verify.kernel.compose import median
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import write_network
from verify.kernel.problem import Side
from verify.kernel.region import Part

UP, DOWN = ({"rule": "pieces", "output": 0, "sign": sign, "digits": 6} for sign in (1, -1))
SLOPES = {"rule": "slopes", "output": 0, "digits": 6}
LINE = of_x(lambda x: 3 * x + 1)


def smoothing(inner=LINE, target="3*x", on=UNIT, cells=2, delta="1/7"):
    network = median_smoothing(inner, cells=cells, delta=delta)
    step = {"rule": "median", "network": write_network(inner.net), "cells": cells, "delta": delta}
    return sup_error(network, target, on=on).problem, step | {
        "good": [UP, DOWN],
        "slopes": [SLOPES],
    }


def finding(problem, step):
    return Ledger(problem).apply(step)


@pytest.mark.parametrize(
    ("inner", "target", "on", "added"),
    [
        (LINE, "3*x", UNIT, mpq(3, 7)),
        (of_x(lambda x: x / 5 + 1), "x/5", Box(x=("1/3", "1/2")), mpq(1, 35)),
        (of_xy(lambda x, y: 2 * x - 5 * y + 1), "2*x - 5*y", SQUARE, mpq(2 * 5, 7)),
    ],
)
def test_each_input_adds_delta_times_the_largest_slope(inner, target, on, added):
    found = finding(*smoothing(inner, target, on))
    assert found.uppers == {Side(0, 1): 1 + added, Side(0, -1): -1 + added}


def test_smoothing_can_cost_all_that_the_lemma_allows():
    # Exact on [0, 1], but at x = 0 the copies give 9 delta, 0 and 3 delta.
    problem, step = smoothing(of_x(lambda x: 6 * abs(x) - 3 * x), cells=1, delta="1/3")
    ledger = Ledger(problem)
    ledger.apply(step)
    ledger.apply({"rule": "witness", "point": ["0"]})
    assert ledger.lower == ledger.upper == 1


def test_the_outline_counts_copies_and_cells():
    problem, step = smoothing(of_xy(lambda x, y: x + 1), "x", SQUARE)
    assert finding(problem, step).outline == (
        "the network is the median of 9 copies of an inner one, 1/7 apart",
        "on the 4 good cell(s), the inner network errs by at most 1",
        "the target's partial derivatives are at most 1, which adds 2/7",
    )


def test_a_side_without_a_lemma_stays_unbounded():
    problem, step = smoothing()
    assert list(finding(problem, step | {"good": [UP]}).uppers) == [Side(0, 1)]


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"cells": 0}, InputError, "cells"),
        ({"more": 1}, InputError, "unknown field"),
        ({"network": {}}, InputError, "median.network"),
        ({"delta": "1/8"}, Rejected, "rebuild"),
        ({"delta": "0"}, Inapplicable, "0 < delta"),
        ({"cells": 3}, Rejected, "delta <= 1/9"),
        ({"slopes": []}, Rejected, "slopes"),
    ],
)
def test_a_damaged_step_is_refused(changes, error, cause):
    problem, step = smoothing(of_x(abs))
    with pytest.raises(error, match=cause):
        finding(problem, step | changes)


@pytest.mark.parametrize("span", [("-1/99", 1), (0, "100/99"), (0, "inf")])
def test_the_domain_must_lie_in_the_unit_cube(span):
    with pytest.raises(Rejected, match="unit cube"):
        finding(*smoothing(on=Box(x=span)))


def test_the_lemma_is_about_extrema_against_formulas():
    problem, step = smoothing()
    network = Network.of(problem.network)
    for quantity in (l1_error(network, "3*x", on=UNIT), sup_error(network, LINE, on=UNIT)):
        with pytest.raises(Inapplicable, match="from a formula"):
            finding(quantity.problem, step)


def test_the_last_good_cell_has_no_strip():
    spans = [(0, mpq(2, 9)), (mpq(1, 3), mpq(5, 9)), (mpq(2, 3), 1)]
    assert median.good_region("x", 3, mpq(1, 9)).parts == tuple(Part((s,)) for s in spans)


@pytest.mark.parametrize(("cells", "delta"), [(2, "1/2"), (2, 0), (0, "1/9"), (-1, "-1/9")])
def test_strips_must_be_narrower_than_cells(cells, delta):
    with pytest.raises(InputError, match="delta < 1/cells"):
        median.good_region("x", cells, mpq(delta))


def test_the_limit_on_cells(monkeypatch):
    monkeypatch.setattr(median, "MOST_CELLS", 9)
    assert len(median.good_region("xy", 3, mpq(1, 99)).parts) == 9
    with pytest.raises(InputError, match="more than 9 cells"):
        median.good_region("x", 10, mpq(1, 99))


def test_with_too_many_cells_another_method_decides():
    network = median_smoothing(of_xy(lambda x, y: x + y), cells=1000, delta="1/3000")
    assert status(sup_error(network, "x + y", on=SQUARE) <= 0) == "proved"


def test_the_limit_on_inputs(monkeypatch):
    one, two = smoothing(), smoothing(of_xy(lambda x, y: x), "x", SQUARE)
    monkeypatch.setattr(median, "MOST_INPUTS", 1)
    assert finding(*one).uppers
    with pytest.raises(Inapplicable, match="at most 1 inputs"):
        finding(*two)


def test_a_lemma_may_itself_be_shown_by_smoothing():
    once, inner = smoothing(of_x(abs), "x", cells=1)
    twice, outer = smoothing(Network.of(once.network), "x", cells=1)
    found = finding(twice, outer | {"good": [inner]})
    assert found.uppers[0, 1] == mpq(2, 7)
    assert found.outline[2].strip() == found.outline[0]


def test_the_inner_lemma_must_hold_at_every_point():
    problem, step = smoothing(of_x(lambda x: activate("heaviside", x)))
    vague = of_x(lambda x: activate("relu_derivative", x))
    with pytest.raises(Inapplicable, match="no value at 0"):
        finding(problem, step | {"network": write_network(vague.net)})


def test_a_copy_needs_a_value_outside_the_good_cells_too():
    def found(pole):
        problem, step = smoothing(of_x(lambda x: 1 / (x - mpq(pole))))
        return finding(problem, step | {"good": [{"rule": "intervals"}]})

    assert found(-1).uppers
    with pytest.raises(Inapplicable, match="defined"):
        found("-1/8")
