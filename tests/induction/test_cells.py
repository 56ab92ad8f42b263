"""Affine functions on polyhedra that may be unbounded."""

import pytest

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE
from verify.kernel.induction.cells import least_on, polyhedron

X = {(1,): ONE}


def test_a_function_that_falls_along_a_ray_or_a_line_has_no_least_value():
    beyond = polyhedron(2, [{(1,): ONE, (): 2 * ONE}])  # x >= -2
    assert least_on(beyond, {(1,): ONE / 4}) == -ONE / 2
    assert least_on(beyond, {(1,): -ONE / 4}) is None
    assert least_on(polyhedron(2, [X]), X) == 0
    assert least_on(polyhedron(3, []), X) is None


def test_a_curved_function_is_not_judged_by_its_vertices():
    with pytest.raises(Inapplicable, match="not linear"):
        least_on(polyhedron(2, [X]), {(1, 1): -ONE})


def test_an_invariant_must_hold_somewhere():
    with pytest.raises(Rejected, match="nowhere"):
        polyhedron(2, [X, {(1,): -ONE, (): -ONE}])


def test_a_curved_inequality_is_not_taken_for_its_linear_part():
    with pytest.raises(Inapplicable, match="not linear"):
        polyhedron(2, [{(1,): ONE, (1, 1): ONE}])


def test_a_polyhedron_has_a_coordinate_for_each_column_but_the_constant():
    assert polyhedron(3, [X]).dimension == 2
