"""SymPy expressions as targets, weights and bounds, and networks as expressions."""

import subprocess
import sys
from fractions import Fraction

import pytest
import sympy

from verify import Box, InputError, Network, exact, inputs, layer, sup_error, sympy_formula
from verify.api.notation.numbers import to_formula
from verify.kernel.formula import substitute
from verify.kernel.network import ACTIVATIONS
from verify.kernel.parser import parse_constant

X, THIRD = sympy.Symbol("x"), sympy.Rational(1, 3)
POINTS = (-1, 0, THIRD, 2)


def agree(ours, theirs):
    low, high = exact(ours).enclose(20)
    return abs(float((low + high) / 2) - float(theirs)) < 1e-12


@pytest.mark.parametrize(
    "expression",
    [
        sympy.sqrt(X + 2) * sympy.pi - sympy.E / (X + 3),
        sympy.tan(X) + sympy.sinh(X) * sympy.cosh(X) + sympy.log(X + 2, 2),
        sympy.Max(X, THIRD) + sympy.Min(X, 0) + abs(X) + sympy.ceiling(X) + sympy.floor(X),
        sympy.Heaviside(X) + 4 * sympy.Heaviside(X, 1) + 16 * sympy.sign(X),
        sympy.frac(X) + sympy.Mod(X, 2 * THIRD),
        sympy.Piecewise((1, X < 0), (2, sympy.Eq(X, 0)), (X, (X > 0) & (X <= THIRD)), (5, True)),
    ],
)
def test_a_converted_expression_has_the_same_values(expression):
    formula = to_formula(expression, ["x"])
    for point in POINTS:
        value = substitute(formula, {"x": parse_constant(str(point))})
        assert agree(value, expression.subs(X, point))


@pytest.mark.parametrize("activation", sorted(set(ACTIVATIONS) - {"sqrt", "log", "log2", "asin"}))
def test_a_converted_network_has_the_same_values(activation):
    hidden = layer([["sqrt(2)"], [-1]], [0, "1/3"], [activation] * 2, slope="1/10")
    network = Network.from_layers([hidden, layer([[2, "pi"]], [1], "identity")])
    expression = network.to_sympy("x")
    (symbol,) = expression.free_symbols
    kinks = (0, Fraction(1, 3)) if activation == "relu_derivative" else ()  # it has no value there
    for point in (each for each in POINTS if each not in kinks):
        assert agree(network(point), expression.subs(symbol, point))


def test_targets_weights_bounds_and_ends():
    (x,) = inputs("x")
    error = sup_error(Network([x], [x * sympy.sqrt(2)]), sympy.sin(X), on=Box(x=(0, sympy.pi)))
    assert error <= sympy.sqrt(2) * sympy.pi + sympy.Rational(1, 10**12)
    assert not error <= sympy.sqrt(2) * sympy.pi - sympy.Rational(1, 10**12)
    assert exact(THIRD) == Fraction(1, 3)


def test_a_formula_becomes_an_expression_and_is_never_run():
    assert sympy_formula("2^10*x", "x") == 1024 * sympy.Symbol("x", real=True)
    with pytest.raises(InputError):
        sympy_formula("__import__('os')", "x")


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (0.1 * X, "Float .* already rounded"),
        (sympy.Float(2), "already rounded"),
        (sympy.Symbol("y"), "unknown variable 'y'"),
        (sympy.besselj(0, X), "'besselj' is not in the formula language"),
        (sympy.Function("sin")(X), "'sin' is not in the formula language"),
        (sympy.I * X, "not a real number"),
        (sympy.oo, "not a real number"),
        (X > 0, "expected a SymPy expression"),
        (sympy.Piecewise((1, X > 0)), "last branch"),
        (sympy.Pow(9, 9**9, evaluate=False), "too large"),
    ],
)
def test_what_has_no_exact_meaning_is_refused(expression, message):
    with pytest.raises(InputError, match=message):
        to_formula(expression, ["x"])


def test_sympy_is_not_loaded_for_other_numbers():
    code = "import sys, verify; verify.exact('pi'); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
