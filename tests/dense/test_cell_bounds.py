"""The bounds on one cell: by hand, and in floats against the same bounds in rationals."""

from math import inf, nan, nextafter

import numpy as np
import pytest
from dense.networks import cube, graph_for, never, trained
from gmpy2 import mpq
from sample_networks import of_x, of_xy

from verify import Box, max_error, relu
from verify.kernel.dense.exact import ExactCell, enclose_exactly, exact_cell
from verify.kernel.dense.rounded import (
    STEEP,
    Batch,
    float_above,
    float_below,
    halves,
    root_cell,
    single_threaded,
)
from verify.kernel.errors import Inapplicable
from verify.kernel.graph import Graph

EPSILON = 2.0**-52


@pytest.fixture(autouse=True, scope="module")
def _single_threaded():
    with single_threaded():
        yield


def matrices_of_x(build, low, high):
    return graph_for(max_error(of_x(build), on=Box(x=(low, high))))


def cell_with(matrices, intervals):
    cell = root_cell(matrices, 0)
    for variable, interval in intervals.items():
        cell[:, variable] = interval
    return cell


def both_bounds(matrices, cell=None, sign=1, given=None):
    """In floats, their allowance for rounding, and in rationals on the same narrowed cell."""
    cells = (root_cell(matrices, 0) if cell is None else cell)[None]
    row = np.array([[given.get(i, nan) for i in range(matrices.size)]]) if given else None
    upper, rounding, _ = Batch(matrices, cells, never).enclose_residuals(
        np.array([0]), np.array([0]), np.array([sign], float), row
    )
    exact = ExactCell(*(list(map(mpq, ends)) for ends in cells[0].tolist()))
    multipliers = {variable: mpq(m) for variable, m in (given or {}).items()}
    return upper.item(), rounding.item(), enclose_exactly(matrices, exact, 0, sign, multipliers)


@pytest.mark.parametrize("value", ["1/3", "1/10", "-1/3", "-1/10", "1e-400", "-1e-400", "1e-320"])
def test_a_rational_lies_between_two_neighbouring_floats(value):
    below, above = float_below(mpq(value)), float_above(mpq(value))
    assert below < mpq(value) < above == nextafter(below, inf)
    assert float_below(mpq(above)) == float_above(mpq(above)) == above


def test_a_rational_past_the_floats_is_declined():
    with pytest.raises(Inapplicable, match="range of floats"):
        float_above(mpq(2**1024))


def test_the_root_is_the_box_rounded_outward_with_its_own_cuts():
    box = Box(x=("1/10", "1/3"), y=(-1, 2))
    matrices = graph_for(max_error(of_xy(lambda x, y: x), on=box | box.where("x <= y")))
    low, high = [1, nextafter(0.1, 0), -1], [1, nextafter(1 / 3, 1), 2, inf]
    assert root_cell(matrices, 0).tolist() == [[*low, -inf], high]
    assert root_cell(matrices, 1).tolist() == [[*low, 0], high]


@pytest.mark.parametrize(
    ("variable", "interval", "lower", "upper"),
    [
        (1, [1, 5], [1, 3], [3, 5]),
        (2, [-1, 5], [-1, 0], [0, 5]),
        (2, [1, 5], [1, 0], [1, 5]),
        (2, [-5, -1], [-5, -1], [0, -1]),
    ],
)
def test_an_input_is_halved_and_a_unit_is_split_at_zero(variable, interval, lower, upper):
    matrices = matrices_of_x(relu, -9, 9)
    other, cell, first, second = (
        cell_with(matrices, {variable: each}) for each in ([-2, 2], interval, lower, upper)
    )
    found = halves(matrices, np.array([other, cell]), np.array([variable] * 2))
    assert found[:2, :, variable].tolist() == [[-2, 0], [0, 2]]
    assert found[2:].tolist() == [first.tolist(), second.tolist()]


@pytest.mark.parametrize(
    ("low", "high", "sign", "given", "expected"),
    [
        (-1, 3, 1, {}, 1.5),  # the chord is exact at the ends
        (-0.25, 0.25, 1, {}, 0.125),
        (-1, 3, -1, {}, 0.5),  # h >= z
        (-3, 1, -1, {}, 0.5),  # h >= 0
        (-1, 1, -1, {}, 0.5),
        (-1, 1.001, -1, {}, 0.5),
        (1, 3, -1, {}, -0.5),
        (-3, -1, -1, {}, -0.5),
        (-1, 3, -1, {2: -0.5}, 0),  # h >= z/2 shows that the residual is never negative
        (-0.25, 0.25, -1, {2: -0.5}, 0),
        (-1, 3, -1, {2: 1.0}, 5.5),
        (-1, 3, 1, {2: 0.0}, 3.5),
    ],
)
def test_the_bounds_on_half_the_absolute_value(low, high, sign, given, expected):
    matrices = matrices_of_x(lambda x: relu(x) - x / 2, mpq(low), mpq(high))
    upper, _, exact = both_bounds(matrices, sign=sign, given=given)
    assert upper == pytest.approx(expected, abs=1e-12) == float(exact)


@pytest.mark.parametrize(("high", "expected"), [(STEEP, STEEP), (nextafter(STEEP, 2), 0)])
def test_the_line_below_a_relu_turns_steep_just_past_symmetry(high, expected):
    matrices = matrices_of_x(lambda x: x - relu(x), -1, mpq(high))
    upper, _, exact = both_bounds(matrices, cell_with(matrices, {2: [-1, high]}))
    assert exact == expected <= upper < expected + 1e-12


@pytest.mark.parametrize(("low", "high"), [(-(2.0**-60), 1), (-(2.0**200), 2.0**-1000)])
def test_the_line_above_a_relu_clears_both_ends_when_its_slope_rounds_to_0_or_1(low, high):
    matrices = matrices_of_x(relu, -(2**201), 2)
    lines = Batch(matrices, cell_with(matrices, {2: [low, high]})[None], never).lines[1]
    slope, offset = mpq(lines.above.item()), mpq(lines.offset.item())
    assert slope in (0, 1) and all(slope * mpq(z) + offset >= max(z, 0) for z in (low, high))


def mixed_graph(seed):
    """With leaky units, long linear values, a cut, and a target that skips every layer."""
    network = trained((2, 9, 3, 1), seed, ["relu", "leaky_relu"][seed % 2])
    return graph_for(max_error(network, "abs(x0)", on=cube(2, -1, 2).where("x0 + x1 <= 1")))


@pytest.mark.parametrize("seed", range(6))
def test_floats_exceed_rationals_by_no_more_than_twice_the_allowance(seed):
    matrices, random = mixed_graph(seed), np.random.default_rng(seed)
    cell = root_cell(matrices, 0)
    for size in (1, 1e-3, 1e17, 1):
        units = random.integers(3, matrices.size, 4).tolist()
        for sign, given in ((1, {}), (-1, {}), (1, dict(zip(units, random.normal(0, size, 4))))):
            upper, rounding, exact = both_bounds(matrices, cell, sign, given)
            assert exact <= upper <= exact + 2 * rounding if exact > -inf else upper == -inf
        cell = halves(matrices, cell[None], random.integers(1, matrices.size, 1))[
            random.integers(2)
        ]


@pytest.mark.parametrize(
    ("sign", "given", "m"), [(1, {}, 3 / 4), (-1, {}, 0), (1, {2: -100.0}, 100)], ids=str
)
def test_the_allowance_is_the_documented_one(sign, given, m):
    matrices = matrices_of_x(lambda x: 3 * relu(x - 1) - 5 * x + 7, -2, 2)
    residual, unit = 3 * 1 + 5 * 2 + 7, (2 + 1) + 3
    _, rounding, _ = both_bounds(matrices, sign=sign, given=given)
    assert rounding / EPSILON == pytest.approx((8 * 4 + 32) * (residual + m * unit))


def test_a_coefficient_that_loses_a_term_in_every_layer_stays_within_the_allowance():
    def build(x):
        total, unit = 0, x
        for _ in range(40):
            unit = relu(x - unit / 2**200)
            total += unit / 2**53
        return total

    matrices = graph_for(max_error(of_x(build), "-x", on=Box(x=("1/2", 1))))
    upper, rounding, exact = both_bounds(matrices)
    assert upper - rounding == 1  # each 2^-53 was lost
    assert 1 + mpq(rounding) / 40 < exact <= upper


def test_a_unit_whose_argument_cancels_in_floats_is_not_taken_for_dead():
    network = of_xy(lambda x, y: relu(x - (1 - mpq(1, 2**60)) * y))
    upper, _, exact = both_bounds(graph_for(max_error(network, on=Box(x=2**60, y=2**60))))
    assert 1 <= exact <= upper


@pytest.mark.parametrize(("inner", "outer"), [(0, 1100), (1100, 0), (600, 600), (500, 574)])
def test_a_weight_or_a_product_that_underflows_is_allowed_for(inner, outer):
    network = of_xy(lambda x, y: relu(x + y / 2**inner / 3) / 2**outer)
    upper, _, _ = both_bounds(graph_for(max_error(network, on=Box(x=0, y=(0, "2^298")))))
    assert 0 < network.enclose([0, "2^298"])[0][0] <= upper


@pytest.mark.parametrize("m", [1e300, -1e300, 2.0**600])
def test_a_multiplier_that_might_overflow_gives_no_bound(m):
    assert both_bounds(matrices_of_x(relu, -1, 1), given={2: m})[0] == inf
    assert both_bounds(matrices_of_x(relu, -1, 1), given={2: 2.0**598})[0] < inf


def test_values_past_2_to_the_300_are_declined():
    both_bounds(matrices_of_x(lambda x: x, 0, "2^300"))
    for build, end in ((lambda x: x, "2^300 + 1"), (lambda x: 2**301 * x, 1)):
        with pytest.raises(Inapplicable, match="too large for floats"):
            both_bounds(matrices_of_x(build, 0, end))


@pytest.mark.parametrize(
    ("variable", "before", "after"),
    [
        (2, [-inf, inf], [-2, 3]),
        (2, [-9, 9], [-2, 3]),
        (2, [-1, 0.5], [-1, 0.5]),
        (2, [-9, 0.5], [-2, 0.5]),
        (2, [0, 9], [0, 3]),
        (2, [-9, 0], [-2, 0]),
        (2, [1, 9], [1, 9]),
        (2, [-9, -1], [-9, -1]),
        (3, [-inf, inf], [-1, 4]),
        (3, [0, 9], [0, 4]),
        (3, [-9, 9], [-9, 9]),
    ],
    ids=str,
)
def test_a_relu_or_a_cut_is_narrowed_while_its_interval_holds_zero(variable, before, after):
    domain = Box(x=(-1, 4)).where("x >= 0")
    matrices = graph_for(max_error(of_x(lambda x: relu(x - 1)), on=domain))
    cells = cell_with(matrices, {variable: before})[None]
    Batch(matrices, cells, never)
    low, high = cells[0, :, variable]
    assert low <= after[0] and after[1] <= high and [low, high] == pytest.approx(after)


@pytest.mark.parametrize("cached", [1, 2**14])
def test_a_cell_is_narrowed_alike_alone_and_in_a_crowd(monkeypatch, cached):
    monkeypatch.setattr("verify.kernel.dense.rounded._CACHED_ENTRIES", cached)
    matrices = mixed_graph(0)
    alone, crowd = (np.repeat(root_cell(matrices, 0)[None], count, axis=0) for count in (1, 500))
    Batch(matrices, alone, never), Batch(matrices, crowd, never)
    assert np.allclose(alone, crowd)


@pytest.mark.parametrize(("interval", "is_empty"), [([0, 0], False), ([1, 0], True)])
def test_only_an_empty_cell_has_the_bound_minus_infinity(interval, is_empty):
    matrices = matrices_of_x(relu, -1, 2)
    cell = cell_with(matrices, {2: interval})
    upper, _, exact = both_bounds(matrices, cell)
    assert (upper == -inf) == (exact == -inf) == is_empty


@pytest.fixture
def _as_written(monkeypatch):
    """The graph would see that relu(x) - x is never negative, and drop a ReLU of it."""
    monkeypatch.setattr(Graph, "_keeps_sign", lambda *_: False)


def exact_interval(matrices, intervals):
    cell = exact_cell(matrices, 0, cell_with(matrices, intervals), never)
    return [ends[max(intervals)] for ends in cell]


def test_an_exact_cell_keeps_what_is_in_both_the_box_and_the_cell():
    matrices = matrices_of_x(lambda x: x, "1/10", "1/3")
    assert exact_interval(matrices, {1: [0, 0.25]}) == [mpq(1, 10), 0.25]
    assert exact_interval(matrices, {1: [0.25, 1]}) == [0.25, mpq(1, 3)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([-9, 9], [-9, 9], [-2, 3]),
        ([-9, 9], [-0.5, 0.5], [-0.5, 0.5]),
        ([-9, 9], [-9, 0.5], [-2, 0.5]),
        ([-9, 1], [-9, 9], [-2, 2]),
        ([0.5, 2], [-9, 9], [-1.5, 3]),
        ([-1, -0.5], [-9, 9], [-2, 1]),
        ([-9, 9], [0, 9], [0, 9]),
        ([-9, 9], [-9, 0], [-9, 0]),
    ],
    ids=str,
)
@pytest.mark.usefixtures("_as_written")
def test_a_relu_that_may_switch_is_narrowed_by_exact_intervals(first, second, expected):
    matrices = matrices_of_x(lambda x: relu(relu(x) - x), -1, 2)
    assert exact_interval(matrices, {2: first, 3: second}) == expected


def test_a_small_weight_takes_the_same_end_as_a_large_one():
    matrices = matrices_of_x(lambda x: relu(x + relu(x) / 2), -1, 2)
    assert exact_interval(matrices, {2: [-1, 2], 3: [-9, 9]}) == [-1, 3]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("shift", "margin", "expected"),
    [(0, 2**-21, 0), (0, 2**-20, 2**-20), (2**-30, 2**-21, 2**-30), (2**-30, 2**-40, 2**-40)],
)
@pytest.mark.usefixtures("_as_written")
def test_an_end_that_barely_passes_zero_is_narrowed_by_substitution(sign, shift, margin, expected):
    matrices = matrices_of_x(lambda x: relu(sign * (relu(x) - x - mpq(shift))), -1, 2)
    found = exact_interval(matrices, {2: [-1, 2], 3: sorted([-sign * margin, sign])})
    assert found == sorted([-sign * expected, sign])
