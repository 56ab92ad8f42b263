"""Variables are numbered as docs/dense.md says, since certificates refer to them by number."""

from dataclasses import replace

import numpy as np
import pytest
from dense.networks import cube, graph_for, never
from gmpy2 import mpq
from sample_networks import SQUARE, UNIT, of_x, of_xy

from verify import Network, layer, max_error
from verify.kernel.dense import matrices as graph_module
from verify.kernel.dense.matrices import Matrices
from verify.kernel.errors import Inapplicable


def two_layers():
    layers = [
        layer([[2, 4], [0, -1]], [-6, 0]),
        layer([[-1, 0], [0, 1]], [1, 0], ["relu", "identity"]),
        layer([[5, 3]], None, "identity"),
    ]
    return max_error(Network.from_layers(layers), "-x0", on=cube(2).where("x0 >= 2*x1") | cube(2))


def test_units_are_scaled_and_ordered_by_depth_with_the_cuts_last():
    matrices = graph_for(two_layers())
    assert matrices.arguments[3:] == [
        {0: -3, 1: 1, 2: 2},
        {2: -1},
        {1: 1, 2: -2},
        {0: mpq(1, 2), 3: -1},
        {1: 1, 4: 3, 6: 10},
    ]
    assert np.flatnonzero(matrices.is_relu).tolist() == [3, 4, 6]
    assert (matrices.size, matrices.cuts) == (7, [[5], []])
    assert [each.stop for each in matrices.layers] == [3, 6, 7, 8]


def test_the_matrices_hold_the_same_weights():
    matrices = graph_for(two_layers())
    matrix = np.zeros((8, 7))
    for rows, blocks in zip(matrices.layers, matrices.blocks):
        for source, weights, magnitudes in blocks:
            matrix[rows, matrices.layers[source]] = weights
            assert (magnitudes == abs(weights)).all()
    assert matrix.tolist() == [[form.get(j, 0) for j in range(7)] for form in matrices.arguments]


def test_a_cut_without_terms_is_in_the_first_layer():
    problem = max_error(of_x(lambda x: x), on=UNIT).problem
    parts = (problem.region.parts[0]._replace(cuts=((mpq(0), mpq(0)),)),)
    matrices = Matrices(replace(problem, region=replace(problem.region, parts=parts)), never)
    assert [each.stop for each in matrices.layers] == [2, 3, 4]


def test_a_unit_that_no_residual_needs_is_left_out():
    network = Network.from_layers([layer([[1], [1]], [-1, -2]), layer([[0, 1]], None, "identity")])
    assert graph_for(max_error(network, on=UNIT)).arguments[2:] == [{0: -2, 1: 1}, {2: 1}]


@pytest.mark.parametrize("count", [7, 8])
def test_a_value_of_more_than_eight_terms_becomes_a_variable(count):
    layers = [layer([[2] * count], [6], "identity"), layer([[5]], None, "identity")]
    matrices = graph_for(max_error(Network.from_layers(layers), on=cube(count)))
    inputs = range(1, count + 1)
    short, long = [dict.fromkeys(inputs, 10) | {0: 30}], [dict.fromkeys(inputs, 1), {0: 30, 9: 10}]
    assert matrices.arguments[count + 1 :] == (long if count == 8 else short)


def test_the_last_layer_allowed_is_the_128th():
    def chain(depth):
        return max_error(Network.from_layers([layer([[1]], [-1])] * depth), on=UNIT)

    assert graph_for(chain(128)).size == 130
    with pytest.raises(Inapplicable, match="at most 128 layers"):
        graph_for(chain(129))


def test_the_entries_of_all_matrices_are_limited_together(monkeypatch):
    entries = sum(block.weights.size for each in graph_for(two_layers()).blocks for block in each)
    monkeypatch.setattr(graph_module, "MOST_ENTRIES", entries)
    graph_for(two_layers())
    monkeypatch.setattr(graph_module, "MOST_ENTRIES", entries - 1)
    with pytest.raises(Inapplicable, match=f"at most {entries - 1} weights"):
        graph_for(two_layers())


@pytest.mark.parametrize(
    ("quantity", "reason"),
    [
        (max_error(of_x(lambda x: x * 10**400), on=UNIT), "range of floats"),
        (max_error(of_xy(lambda x, y: x), "x*y", on=SQUARE), "piecewise-linear"),
        (max_error(Network.from_layers([layer([[1]], None, "heaviside")]), on=UNIT), "continuous"),
    ],
    ids=range(3),
)
def test_what_the_graph_cannot_hold_is_declined(quantity, reason):
    with pytest.raises(Inapplicable, match=reason):
        graph_for(quantity)
