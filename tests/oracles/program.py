"""Network minus target as a straight-line program, and its value at a point.

Formulas are read by Python's own parser. An instruction is ("sum", constant, [(weight, index)]), or
a name followed by the indices of its arguments. The inputs come first.
"""

import ast
import math
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import mpmath

INF = math.inf
SIGNS = {"sup": (1, -1), "max": (1,), "min": (-1,)}
MP = mpmath.mp.clone()
MP.dps = 120


class Unsupported(Exception):
    """This oracle cannot answer."""


class Truth(NamedTuple):
    """low <= value <= high. `formula` is the exact value, where that is known."""

    low: Fraction | float
    high: Fraction | float
    formula: str | None = None

    @staticmethod
    def of(value, slack=0):
        if abs(value) == INF:
            return Truth(value, value)
        return Truth(value - slack, value + slack, None if slack else str(value))

    def negated(self):
        return Truth(-self.high, -self.low, self.formula and f"-({self.formula})")


class Program:
    def __init__(self, variables):
        self.steps = [("input",)] * len(variables)
        self.names = {name: index for index, name in enumerate(variables)}
        self.outputs = []

    def add(self, *step):
        self.steps.append(step)
        return len(self.steps) - 1

    def sum(self, *terms, constant=0):
        return self.add("sum", Fraction(constant), [(c, i) for c, i in terms if c])

    def larger(self, a, b):
        return self.sum((1, a), (1, self.add("relu", self.sum((1, b), (-1, a)))))

    def call(self, name, *args):
        z = args[0]
        match name:
            case "identity":
                return z
            case "max":
                return reduce(self.larger, args)
            case "min":
                return self.sum((-1, self.call("max", *(self.sum((-1, a)) for a in args))))
            case "abs":
                return self.sum((2, self.add("relu", z)), (-1, z))
            case "relu2":
                return self.add("mul", *[self.add("relu", z)] * 2)
            case "gaussian":
                return self.add("exp", self.sum((-1, self.add("mul", z, z))))
            case "sigmoid":
                half = Fraction(1, 2)
                return self.sum((half, self.add("tanh", self.sum((half, z)))), constant=half)
        return self.add(name, z)

    def formula(self, text):
        return self._node(ast.parse(text.replace("^", "**"), mode="eval").body)

    def _node(self, node):
        match node:
            case ast.Constant(value=int(value)):
                return self.sum(constant=value)
            case ast.Name(id=name):
                return self.names[name] if name in self.names else self.add(name)
            case ast.UnaryOp(op=ast.USub()):
                return self.sum((-1, self._node(node.operand)))
            case ast.Call():
                return self.call(node.func.id, *map(self._node, node.args))
        a, b = self._node(node.left), self._node(node.right)
        match node.op:
            case ast.Add() | ast.Sub():
                return self.sum((1, a), (1 if isinstance(node.op, ast.Add) else -1, b))
            case ast.Mult():
                return self.add("mul", a, b)
            case ast.Div():
                return self.add("mul", a, self.add("inverse", b))
        if isinstance(node.right, ast.Constant) and node.right.value > 0:
            return reduce(lambda left, _: self.add("mul", left, a), range(node.right.value - 1), a)
        return self.add("power", a, b)

    def network(self, network):
        values = list(range(network["inputs"]))
        for layer in network["layers"]:
            rows = layer.get("sparse") or [list(enumerate(row)) for row in layer["weights"]]
            columns = [layer["bias"], layer["activation"], layer.get("slope", "0")]
            columns = [each if isinstance(each, list) else [each] * len(rows) for each in columns]
            values = [self._unit(values, *unit) for unit in zip(rows, *columns, strict=True)]
        return values

    def _unit(self, values, row, bias, activation, slope):
        z = self.sum(*((number(w), values[j]) for j, w in row if w != "0"), constant=number(bias))
        if activation == "leaky_relu":
            return self.sum((Fraction(slope), z), (1 - Fraction(slope), self.add("relu", z)))
        return self.call(activation, z)

    def run(self, point, convert=Fraction, library=MP):
        """Exact for as long as it can be; with `float` and `math`, in floats throughout."""
        values = list(point)
        for name, *args in self.steps[len(point) :]:
            if name == "sum":
                values.append(_total(convert(args[0]), args[1], values, convert))
            else:
                values.append(_applied(name, [values[i] for i in args], convert, library))
        return [values[index] for index in self.outputs]


def _total(total, terms, values, convert):
    for weight, index in terms:
        total += convert(weight) * values[index]
    return total


def _applied(name, args, convert, library):
    match name:
        case "mul":
            return args[0] * args[1]
        case "inverse":
            return 1 / args[0]
        case "relu":
            return max(args[0], convert(0))
        case "heaviside":
            return convert(args[0] >= 0)
        case "floor":
            return convert(math.floor(args[0]))
        case "power" if args[1] % 1 == 0:
            return args[0] ** int(args[1])
    if library is MP:
        args = [MP.mpf(x.numerator) / x.denominator for x in args]
    function = pow if name == "power" else getattr(library, name)
    value = function(*args) if args else +function
    if library is not MP:
        return value
    sign, mantissa, exponent, _ = value._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** max(exponent, -2000)


def residuals(network, claim):
    program = Program(claim["domain"]["variables"])
    outputs, target = program.network(network), claim["target"]
    if "output" in claim:
        outputs = [outputs[claim["output"]]]
    targets = program.network(target) if isinstance(target, dict) else map(program.formula, target)
    pairs = zip(outputs, targets, strict=True)
    program.outputs = [program.sum((1, a), (-1, b)) for a, b in pairs]
    return program


def number(text, **values):
    """The value of a formula: exact, or to over 100 digits if it calls for more than Fractions."""
    if text in ("inf", "-inf"):
        return float(text)
    with suppress(ValueError):
        return Fraction(text)
    program = Program(list(values))
    program.outputs = [program.formula(text)]
    return program.run(list(map(Fraction, values.values())))[0]


def objective_at(network, claim, point):
    """What an extremum is taken of, at one point; for "min", its negative."""
    values = residuals(network, claim).run(point)
    return max(sign * value for value in values for sign in SIGNS[claim["norm"]])


def half_spaces(part, reach=None):
    """Rows (c0, c1, ...) with c0 + c1*x1 + ... >= 0. An infinite end stops at `reach`, if given."""
    size, rows = len(part["box"]), [tuple(map(Fraction, cut)) for cut in part.get("cuts", [])]
    for axis, ends in enumerate(part["box"]):
        for sign, end in zip((1, -1), ends):
            if "inf" not in end or reach:
                offset = Fraction(reach) if "inf" in end else -sign * number(end)
                rows.append((offset, *(Fraction(sign * (j == axis)) for j in range(size))))
    return rows


def height(row, point):
    return sum((c * x for c, x in zip(row[1:], point) if c), row[0])


def contains(domain, point):
    return any(all(height(r, point) >= 0 for r in half_spaces(part)) for part in domain["parts"])
