"""Targets that a face or a corner of the box makes singular."""

import pytest

from verify import Box, Network, inputs, l1_error, prove, sup_error

x, y = inputs("x y")
LINE = Network([x], [0]), Box(x=(0, 1))
SQUARE = Network([x, y], [0]), Box(x=(0, 1), y=(0, 1))


@pytest.mark.parametrize(
    ("error", "space", "target", "value"),
    [
        (l1_error, LINE, "x^(-2/3)", 3),
        (l1_error, SQUARE, "1/sqrt(x^2 + y^2)", 1.7627472),  # 2 log(1 + sqrt(2))
        (sup_error, LINE, "where(x > 0, relu(sin(x) - x^2)/x, 0)", 1),
        (sup_error, LINE, "where(x > 0, sqrt(x)*relu(-log(3*x)), 0)", 0.4247906),  # 2/(e sqrt(3))
    ],
)
def test_the_value_is_enclosed(error, space, target, value):
    zero, box = space
    verdict = prove(error(zero, target, on=box), digits=2)
    assert 0.98 * value <= verdict.lower <= 1.000001 * value
    assert 0.999999 * value <= verdict.upper <= 1.02 * value
