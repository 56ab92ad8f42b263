"""Extremes of continuous piecewise-linear problems in any number of inputs, by z3."""

from fractions import Fraction

import z3

from oracles.program import INF, SIGNS, Truth, Unsupported, half_spaces, residuals


def _affine(constant, terms):
    return z3.Sum([z3.RealVal(constant), *(z3.RealVal(c) * x for c, x in terms if c)])


def _encoded(program, inputs):
    values = list(inputs)
    for name, *args in program.steps[len(inputs) :]:
        if name == "sum":
            values.append(_affine(args[0], ((c, values[i]) for c, i in args[1])))
        elif name == "relu":
            values.append(z3.If(values[args[0]] >= 0, values[args[0]], 0))
        elif name in ("mul", "inverse"):
            a, b = z3.simplify(values[args[0]]), z3.simplify(values[args[-1]])
            if not (z3.is_rational_value(a) or z3.is_rational_value(b)):
                raise Unsupported("not piecewise linear")
            values.append(a * b if name == "mul" else 1 / a)
        else:
            raise Unsupported(name)
    return [values[index] for index in program.outputs]


def _maximum(objective, inside):
    optimizer = z3.Optimize()
    optimizer.add(inside)
    goal = optimizer.maximize(objective)
    if optimizer.check() != z3.sat:
        raise Unsupported("z3 found no point")
    infinite, finite, _ = (Fraction(each.as_string()) for each in goal.upper_values())
    return INF if infinite else finite


def by_z3(network, claim):
    inputs = [z3.Real(name) for name in claim["domain"]["variables"]]
    inside = z3.Or(
        [
            z3.And([_affine(row[0], zip(row[1:], inputs)) >= 0 for row in half_spaces(part)])
            for part in claim["domain"]["parts"]
        ]
    )
    outputs = _encoded(residuals(network, claim), inputs)
    sides = (sign * output for output in outputs for sign in SIGNS[claim["norm"]])
    truth = Truth.of(max(_maximum(side, inside) for side in sides))
    return truth.negated() if claim["norm"] == "min" else truth
