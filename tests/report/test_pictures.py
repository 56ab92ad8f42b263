from fractions import Fraction

import pytest
from gmpy2 import mpq

from constructions import figures
from constructions.mult import SQUARE, mult
from verify import (
    Box,
    Curve,
    InputError,
    Network,
    Plot,
    activate,
    error_map,
    exact,
    figure,
    graph,
    inputs,
    prove,
    relu,
    sup_error,
)
from verify.api.figures import Figure
from verify.report.figures.drawing import draw, sketch
from verify.report.figures.plots import problem_plot

UNIT = Box(x=(0, 1))
(X,) = inputs("x")


def zigzag(base, depth):
    value = X
    for _ in range(depth):
        bends = (2 * (-1) ** j * relu(base * value - j) for j in range(1, base))
        value = relu(base * value) + sum(bends)
    return Network([X], [value])


def heights(curve):
    return [y for _, y in curve.points if y is not None]


@pytest.mark.parametrize(("base", "depth"), [(2, 9), (2, 12), (2, 80), (3, 40), (5, 30)])
def test_a_fine_sawtooth_is_neither_flat_nor_a_false_wave(base, depth):
    curve = graph(zigzag(base, depth), on=UNIT)
    assert curve.style == "dots"
    assert {int(10 * y) for y in heights(curve)} >= set(range(10))


def test_a_coarse_sawtooth_is_a_line_through_all_its_corners():
    curve = graph(zigzag(2, 5), on=UNIT)
    assert curve.style == "line"
    assert {(mpq(j, 32), j % 2) for j in range(33)} <= set(curve.points)


def test_a_spike_between_the_samples_is_drawn():
    distance = relu(X - Fraction(1, 3)) + relu(Fraction(1, 3) - X)
    assert max(heights(graph(Network([X], [relu(1 - 2**60 * distance)]), on=UNIT))) == 1


def test_huge_weights_cancel_without_noise():
    h = Fraction(1, 10**100)
    difference = (activate("exp", h * X) - activate("exp", 0 * X)) / h
    for x, y in graph(Network([X], [difference]), "x", on=UNIT).points[1:]:
        assert abs(y / (mpq(h) * x * x / 2) - 1) < mpq(1, 100)


def test_gaps_in_the_domain_are_gaps_in_the_curve():
    curve = graph(Network([X], [X]), on=Box(x=(0, 1)) | Box(x=(2, 3)))
    assert all((y is None) == (1 < x < 2) for x, y in curve.points)


@pytest.mark.parametrize(("m", "resolved"), [(1, True), (8, False), (30, False)])
def test_an_error_map_shows_both_signs_at_full_size(m, resolved):
    grid = error_map(mult(m), "x*y", on=SQUARE).grid
    values = [value * 4 ** (m + 2) for row in grid.rows for value in row]
    assert grid.resolved == resolved
    assert -1 <= min(values) < -0.9
    assert 0.9 < max(values) <= 1


def test_a_default_plot_passes_through_the_witness_and_admits_what_it_misses():
    verdict = prove(sup_error(zigzag(2, 30), on=UNIT) <= "1/2")
    drawing = problem_plot(verdict.problem, verdict, "", 10**6)
    assert drawing.panels[0].curves[-1].points == [(verdict.witness[0], 1)]
    assert "finer than the picture" in drawing.caption
    assert problem_plot(verdict.problem, verdict, "", 10**3) is None


@pytest.mark.parametrize("log", ["", "xy"])
def test_values_outside_the_range_of_floats_are_drawn(log):
    points = [(1, "10^-900"), (2, "3*10^-900"), (3, None), (4, float("nan")), (5, 0)]
    picture = sketch([Plot(Curve("tiny", points), log=log)])
    assert picture.panels[0].curves[0][3][0] == (-900 if log else 1)
    assert draw(picture) == draw(picture)


def test_a_network_that_is_zero_throughout_gets_no_plot():
    (x,) = inputs("x")
    for low, is_drawn in (0, False), (-1, True):
        verdict = prove(sup_error(Network([x], [relu(-x)]), on=Box(x=(low, 1))))
        assert (problem_plot(verdict.problem, verdict, "", 10**6) is not None) == is_drawn


def test_a_plot_of_nothing_can_be_drawn():
    assert b"<svg" in draw(sketch([Plot(Curve("", []), log="xy"), Plot(Curve("", [(0, 0)]))]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Plot(), "one or more curves"),
        (lambda: Plot(Curve("", []), log="z"), "log must be"),
        (lambda: Curve("", [], "bars"), "style must be"),
        (lambda: graph(mult(1), on=SQUARE), "1 input"),
        (lambda: figure(lambda m: None), "missing a required argument"),
        (lambda: figure(lambda: exact(1)).panels(), "expected 1 to 12"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_the_built_in_figures_show_what_their_captions_say():
    panels = {n: f.panels() for n, f in vars(figures).items() if isinstance(f, Figure)}
    before, after = (max(map(abs, heights(p.curves[0]))) for p in panels["median_repair"])
    assert before > 1 > 20 * after
    ridge, optimal = map(heights, panels["parity_norms"][0].curves)
    assert 2.8 < ridge[-1] / ridge[-2] < 2.9
    assert 1.99 < optimal[-1] / optimal[-2] < 2.01
    exactly, in_floats = map(heights, panels["float_breakdown"][0].curves)
    assert exactly[-1] < 0.01 < 10**20 < in_floats[-1]
