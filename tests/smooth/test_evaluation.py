"""Rounded evaluation of a network in NumPy."""

import pytest

from verify import InputError, Network, layer
from verify.kernel.network import ACTIVATIONS


@pytest.mark.parametrize("activation", sorted(set(ACTIVATIONS) - {"sqrt", "log", "log2", "asin"}))
def test_numpy_agrees_with_the_enclosure(activation):
    network = Network.from_layers(
        [layer([["sqrt(2)"], [-1]], [0, 1], [activation] * 2, slope="1/pi")]
    )
    has_gaps = network.net.may_be_undefined or activation == "relu_derivative"
    points = [0.25, 0.625] if has_gaps else [-1, 0, 2]
    for x, found in zip(points, network.evaluate_numpy(points)):
        assert list(found) == pytest.approx([float(low) for low, _ in network.enclose([str(x)])])


@pytest.mark.parametrize(
    ("points", "dtype", "message"),
    [
        (["a"], "float64", "not an array of floats"),
        ([[1], [1, 2]], "float64", "not an array of floats"),
        ([1j], "float64", "not an array of floats"),
        ([1], "decimal", "'decimal' not understood"),
        ([1], "int32", "floating-point type, not int32"),
        ([[1, 2]], "float32", r"shape \(n, 1\), found \(1, 2\)"),
    ],
)
def test_bad_points_and_types_are_named(points, dtype, message):
    with pytest.raises(InputError, match=message):
        Network.from_layers([layer([[1]], [0], "tanh")]).evaluate_numpy(points, dtype)
