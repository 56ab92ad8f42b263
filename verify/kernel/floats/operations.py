"""The single operations of a float run: what each means, how steep it is, and how it rounds."""

from functools import cache
from typing import Literal, NamedTuple

from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Call, Formula, Variable, substitute, variables_of
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import ACTIVATIONS, Activation
from verify.kernel.parser import parse_formula

OPERANDS = ("z", "w")
WHOLE_ACTIVATIONS = ("relu2", "leaky_relu", "gaussian")  # each is one operation

_FORMULAS = {
    "*": "z*w",
    "/": "z/w",
    "^": "z^w",
    "max": "max(z, w)",
    "min": "min(z, w)",
    "cast": "z",
    "square": "z^2",
}
# What IEEE 754 fixes. Any other function is a library's.
_EXACT = ("max", "min", "relu", "abs", "heaviside", "sign", "floor", "ceil")
_ROUNDED = ("*", "/", "cast", "square", "sqrt", "relu2", "leaky_relu")
# Bounds on slopes that the derivative's formula overestimates on a wide interval.
_STEEPEST = {"sigmoid": "1/4", "gaussian": "1"}
# As libraries work these out: the usual formulas overflow or cancel.
_SPELLINGS = {
    "softplus": "relu(z) + log(1 + exp(-abs(z)))",
    "elu": "exp(min(z, 0)) - 1 + relu(z)",
    "gelu": "z/2*(1 + erf(z/sqrt(2)))",
}


class Operation(NamedTuple):
    """A formula in `OPERANDS`, with its derivative by each; none if it jumps.

    An "exact" one rounds nothing, a "rounded" one at most twice, and a "library" one is assumed
    to be nearly right.
    """

    formula: Formula
    derivatives: tuple[Formula, ...]
    accuracy: Literal["exact", "rounded", "library"]


class _Jump(Exception):
    """A formula has a step function in it."""


@cache
def _parsed(text: str) -> Formula:
    return parse_formula(text, (*OPERANDS, "y"))


def spelled(activation: Activation) -> Formula:
    text = _SPELLINGS.get(activation.name) if activation.own is None else None
    return activation.formula if text is None else _parsed(text)


def _partials(call: Call) -> list[Formula]:
    """By each argument."""
    op, args = call.op, call.args
    if op in ("+", "neg"):
        return [ONE if op == "+" else -ONE] * len(args)
    if op == "*":
        return [Call("*", (ONE, *args[:i], *args[i + 1 :])) for i in range(len(args))]
    if op not in FUNCTIONS:
        formulas = list(map(_parsed, _PARTIALS[op]))
    elif (entry := FUNCTIONS[op]).jumps:
        raise _Jump
    elif entry.meaning:
        formulas = [_derivative(_parsed(entry.meaning), "z")]
    else:
        formulas = [_parsed(entry.derivative or _PARTIALS[op][0])]
    return [substitute(each, {**dict(zip(OPERANDS, args)), "y": call}) for each in formulas]


_PARTIALS = {
    "/": ("1/w", "-z/w^2"),
    "^": ("w*z^(w - 1)", "y*log(z)"),
    "max": ("heaviside(z - w)", "heaviside(w - z)"),
    "min": ("heaviside(w - z)", "heaviside(z - w)"),
    "relu": ("heaviside(z)",),
}


def _derivative(formula: Formula, name: str) -> Formula:
    if not (isinstance(formula, Call) and name in variables_of(formula)):
        return ONE if formula == Variable(name) else ZERO
    pairs = zip(_partials(formula), formula.args)
    terms = (
        Call("*", (p, _derivative(arg, name))) for p, arg in pairs if name in variables_of(arg)
    )
    return Call("+", tuple(terms))


@cache
def operation(op: str) -> Operation:
    if op not in _FORMULAS and op not in ACTIVATIONS:
        raise InputError(f"{op} has no float run")
    formula = _parsed(_FORMULAS[op]) if op in _FORMULAS else ACTIVATIONS[op]
    formula = substitute(formula, {"slope": Variable("w")})
    try:
        derivatives = [_derivative(formula, name) for name in OPERANDS]
    except _Jump:
        derivatives = []
    if most := _STEEPEST.get(op):
        derivatives[0] = substitute(_parsed(f"max(-{most}, min({most}, y))"), {"y": derivatives[0]})
    return Operation(
        formula,
        tuple(derivatives),
        "exact" if op in _EXACT else "rounded" if op in _ROUNDED else "library",
    )
