"""Cells: cutting and triangulating them, and making them from domains."""

import math
from random import Random

import pytest
from flint import fmpq_mat
from gmpy2 import mpq
from oracles import geometry
from piecewise.by_hand import QUADRANT, cube, rows
from sample_networks import SQUARE, UNIT

from verify import Box
from verify.kernel import limits
from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.piecewise.polytope import (
    cell_of,
    cells_of,
    disjoint_cells,
    dot,
    independent,
    inequalities,
    inner_point,
    intervals_of,
    keep,
    pointed,
    simplices,
    solve_linear,
    split,
    values_on,
    whole_space,
)
from verify.kernel.region import Part, Region, Span


def test_linear_algebra():
    assert independent(rows((1, 2), (3, 6), (0, 1)), 2) == [0, 2]
    assert solve_linear(rows((1, 1), (0, 2)), rows((1, 3), (2, 0))) == [[1, 1], [2, -1]]


def test_a_line_is_cut_where_the_function_vanishes():
    assert keep(whole_space(1), [mpq(-1), mpq(3)]).rows[0] == [1, mpq(1, 3)]


@pytest.mark.parametrize(("on", "count"), [(SQUARE, 2), (Box(x=(0, 1), y=(0, 1), z=(0, "inf")), 2)])
def test_simplices_have_full_dimension_and_use_every_generator(on, count):
    (cell,) = cells_of(on.region)
    parts = list(simplices(cell))
    assert [len(part) for part in parts] == [cell.dimension + 1] * count
    assert set().union(*parts) == set(range(len(cell.rows)))


@pytest.mark.parametrize("order", [1, -1])
def test_simplices_cover_the_far_side_of_an_unbounded_cell(order):
    cell = keep(*cells_of(QUADRANT.region), [mpq(-1), mpq(1), mpq(1)])
    cell = cell._replace(rows=cell.rows[::order], masks=cell.masks[::order])
    assert [len(part) for part in simplices(cell)] == [3, 3]


def test_intervals_that_touch_are_one():
    parts = tuple(Part((Span(mpq(k), mpq(k + 1)),)) for k in (0, 1))
    assert len(intervals_of(Region(("x",), parts))) == 1


def test_rays_swallow_the_intervals_that_they_hold():
    spans = [(None, mpq(-1)), (mpq(-3), mpq(-2)), (mpq(1), None), (mpq(2), mpq(3))]
    region = Region(("x",), tuple(Part((Span(*span),)) for span in spans))
    assert [cell.rows for cell in intervals_of(region)] == [[[1, -1], [0, -1]], [[1, 1], [0, 1]]]


def region_of(*boxes):
    """Each box is a list of spans, as tuples, and perhaps of cuts, as lists."""
    parts = [
        Part(
            tuple(Span(*(e if e is None else mpq(e) for e in s)) for s in box if type(s) is tuple),
            tuple(tuple(map(mpq, cut)) for cut in box if type(cut) is list),
        )
        for box in boxes
    ]
    return Region(tuple(f"x{i}" for i in range(len(parts[0].spans))), tuple(parts))


def volume(cell):
    corners = ([cell.rows[i] for i in simplex] for simplex in simplices(cell))
    matrices = (fmpq_mat([list(map(to_fmpq, row)) for row in each]) for each in corners)
    return sum(abs(from_fmpq(m.det())) for m in matrices) / math.factorial(cell.dimension)


@pytest.mark.parametrize("seed", range(12))
def test_cuts_through_vertices_and_edges_leave_just_the_true_vertices(seed):
    random, size = Random(seed), 2 + seed % 2
    cuts = [[random.randint(0, 2), *(random.randint(-1, 1) for _ in range(size))] for _ in range(4)]
    (part,) = region_of([(-1, 1)] * size + cuts).parts
    cell, truth = cell_of(part), geometry.vertices(inequalities(part))
    assert sorted(tuple(row[1:]) for row in cell.rows) == sorted(truth)
    assert cell.dimension == len(geometry.directions(truth))


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_the_halves_of_a_cube_are_triangulated_without_gap_or_overlap(size):
    (cell,) = cells_of(cube(size).region)
    below, above = split(cell, values_on(cell, [-mpq(1, 2), *[mpq(1)] * size]))
    corner = mpq(1, 2**size * math.factorial(size))
    assert (volume(below), volume(above)) == (corner, 1 - corner)
    assert all(len(simplex) == size + 1 for simplex in simplices(above))


def test_a_square_face_of_many_constraints_gets_no_diagonal():
    box = [(0, 1), (0, 1), (0, 0), [0, 0, 0, 1], [3, -2, -2, 0]]
    assert len(cell_of(region_of(box).parts[0]).rows) == 5


@pytest.mark.parametrize(
    ("function", "sides"),
    [((0, 0), (1, 0)), ((0, -1), (1, 0)), ((0, 1), (0, 1)), ((1, -1), (0, 1)), ((-1, 1), (1, 0))],
)
def test_a_function_of_one_sign_leaves_the_cell_whole(function, sides):
    (cell,) = cells_of(UNIT.region)
    halves = split(cell, values_on(cell, *rows(function)))
    assert halves == tuple(cell if side else None for side in sides)


@pytest.mark.parametrize(
    ("box", "generators", "lines", "dimension"),
    [
        ([(0, None), [-3, 2]], [(0, 1), (1, "3/2")], 0, 1),
        ([(1, None), [7, -2]], [(1, 1), (1, "7/2")], 0, 1),
        ([(None, 2), (None, None)], [(0, -1, 0), (1, 2, 0)], 1, 2),
        ([(2, 2), (None, None)], [(1, 2, 0)], 1, 1),
        ([(0, None), (0, None), [0, 1, -1]], [(0, 1, 0), (0, "1/2", "1/2"), (1, 0, 0)], 0, 2),
        ([(0, 1), (0, 1), [-2, 1, 1]], [(1, 1, 1)], 0, 0),
        ([(0, 1), (0, 1), [0, 0, 0]], [(1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)], 0, 2),
    ],
)
def test_the_generators_of_faces_and_unbounded_cells(box, generators, lines, dimension):
    (cell,) = cells_of(region_of(box))
    assert sorted(cell.rows) == sorted(rows(*generators))
    assert (len(cell.lines), cell.dimension) == (lines, dimension)
    assert cell.is_bounded == (not lines and all(row[0] for row in generators))


@pytest.mark.parametrize("box", [[(0, 1), [-2, 1]], [(0, 1), (0, None), [-2, 1, 0], [1, 0, 0]]])
def test_a_part_that_is_cut_away_has_no_cell(box):
    assert len(cells_of(region_of(box, box[: len(box[-1]) - 1]))) == 1
    with pytest.raises(InputError, match="empty"):
        cells_of(region_of(box))


def test_an_irrational_end_is_declined():
    with pytest.raises(Inapplicable, match="irrational"):
        cells_of(Box(x=(0, "pi")).region)


def test_the_limit_on_corners_counts_only_sides_with_two_ends(monkeypatch):
    monkeypatch.setattr(limits, "CELL_VERTICES", 8)
    assert cells_of(region_of([(5, 5), (0, None), *[(0, 1)] * 3]))[0].dimension == 4
    with pytest.raises(Inapplicable, match="more than 8 corners"):
        cells_of(region_of([(0, 1)] * 4))


def test_the_limit_on_variables():
    assert cells_of(region_of([(None, None)] * 256))[0].dimension == 256
    with pytest.raises(Inapplicable, match="more than 256 variables"):
        cells_of(region_of([(None, None)] * 257))


def test_a_split_is_declined_once_its_halves_average_more_vertices_than_the_limit(monkeypatch):
    (cell,) = cells_of(cube(3).region)
    monkeypatch.setattr(limits, "CELL_VERTICES", 6)
    assert split(cell, values_on(cell, *rows((-1, 2, 0, 0))))[0].dimension == 3
    with pytest.raises(Inapplicable, match="more than 6 vertices"):
        split(cell, values_on(cell, *rows((-3, 2, 2, 2))))


def test_the_plane_is_pointed_as_four_quadrants():
    quadrants = [sorted(cell.rows) for cell in pointed(whole_space(2))]
    signs = [(a, b) for a in (1, -1) for b in (1, -1)]
    assert sorted(quadrants) == sorted(
        sorted(rows((1, 0, 0), (0, a, 0), (0, 0, b))) for a, b in signs
    )


@pytest.mark.parametrize("box", [[(1, 2), (3, 5)], [(1, 2), (3, None)], [(None, 2), (3, None)]])
def test_an_inner_point_meets_no_side(box):
    (part,) = region_of(box).parts
    point = inner_point(cell_of(part))
    assert point[0] == 1
    assert all(dot(side, point) > 0 for side in inequalities(part))


@pytest.mark.parametrize(
    ("boxes", "area"),
    [
        ([[(0, 2), (0, 2)], [(1, 3), (1, 3)], [(0, 3), (0, 1)]], 8),
        ([[(0, 1), (0, 1)], [(5, 6), (0, 2)], [(-3, -2), (0, 1)]], 4),
        ([[(0, 2), (0, 2), [0, 0, 0]], [(0, 1), (0, 1)]], 4),
        ([[(0, 9), (1, 1)], [(0, 1), (0, 1), [-9, 1, 1]], [(1, 2), (0, 2)]], 2),
    ],
)
def test_disjoint_cells_cover_a_union_once(boxes, area):
    cells = disjoint_cells(region_of(*boxes))
    assert {cell.dimension for cell in cells} == {2}
    assert sum(map(volume, cells)) == area


@pytest.mark.parametrize(
    ("spans", "components"),
    [
        ([(4, 5), (0, 1), (2, 3), (3, 4)], [(0, 1), (2, 5)]),
        ([(0, 9), (1, 2), (10, 10)], [(0, 9), (10, 10)]),
        ([(None, None), (1, 2)], [(None, None)]),
        ([(None, 1), (0, None)], [(None, None)]),
    ],
)
def test_intervals_are_the_components(spans, components):
    truth = cells_of(region_of(*([span] for span in components)))
    assert intervals_of(region_of(*([span] for span in spans))) == truth


def test_a_short_ray_still_reaches_infinity():
    (cell,) = intervals_of(region_of([(None, None), [-1, 9]]))
    assert cell.rows == rows((1, "1/9"), (0, 1))


def test_elimination_passes_over_zeros_and_dependent_vectors():
    vectors = rows((0, 0, 0), (0, 2, 4), (0, 3, 6), (5, 1, 0), (5, 4, 6), (0, 0, 1))
    assert [independent(vectors, most) for most in (1, 2, 9)] == [[1], [1, 3], [1, 3, 5]]
    assert solve_linear(vectors[1:3], []) is None
    assert solve_linear([vectors[1], vectors[3]], [vectors[4]]) == [[mpq(3, 2), 1]]
