"""Constructions damaged in four ways. Each fault must be seen, and seen rightly."""

from fractions import Fraction

import pytest
from sample_networks import SQUARE, UNIT, changed, status

from constructions import median, mult, parabola, product, sawtooth
from verify import Network, equal, inputs, prove, relu, sup_error

# The network, and the claim about it as a function of the network.
CLAIMED = {
    "sawtooth": (sawtooth.sawtooth(1), lambda net: equal(net, "min(2*x, 2 - 2*x)", on=UNIT)),
    "parabola": (parabola.parabola(12), lambda net: sup_error(net, "x*(1-x)", on=UNIT) <= "4^-13"),
    "shallow": (parabola.shallow(5), lambda net: sup_error(net, "x*(1-x)", on=UNIT) <= "1/200"),
    "mult": (mult.mult(3), lambda net: sup_error(net, "x*y", on=SQUARE) <= "4^-5"),
    "square": (product.monomial([2], 3), lambda net: sup_error(net, "x^2", on=UNIT) <= "4^-5"),
    "stated median": (median.stated(), lambda net: equal(net, median.MIDDLE, on=median.SPACE)),
    "compact median": (median.compact(), lambda net: equal(net, median.MIDDLE, on=median.SPACE)),
}


def faults(network):
    layers = network.layers
    weights = [
        (index, unit, column)
        for index, (rows, _, _) in enumerate(layers)
        for unit, row in enumerate(rows)
        for column, weight in enumerate(row)
        if weight != 0
    ]
    last = [place for place in weights if place[0] == len(layers) - 1]
    yield changed(network, last[0], Fraction(-1, 16))
    yield changed(network, (*last[0][:2], None), Fraction(1, 2**100))
    index, unit, column = last[-1]
    yield changed(network, (index, unit, column), -layers[index][0][unit][column])
    point = inputs(*(f"u{j}" for j in range(network.inputs)))
    spike = relu(Fraction(1, 2**60) - abs(point[0] - Fraction(1234, 3141)))
    yield Network(point, [network(*point) + 2**60 * spike])


@pytest.mark.parametrize("name", CLAIMED)
def test_each_fault_is_refuted_with_a_witness(name):
    network, claim = CLAIMED[name]
    assert status(claim(network)) == "proved"
    verdicts = [prove(claim(damaged)) for damaged in faults(network)]
    # Raising the parabola a little only helps it, as it lies below its target.
    expected = ["refuted", "proved" if name == "parabola" else "refuted", "refuted", "refuted"]
    assert [verdict.status for verdict in verdicts] == expected
    assert all(verdict.witness for verdict in verdicts)
