"""To and from SymPy, by walking trees. SymPy runs strings as Python, so none is handed to it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import sympy
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError, quoted
from verify.kernel.formula import ONE, ZERO, Call, Formula, Variable, call, variables_of
from verify.kernel.functions import FUNCTIONS
from verify.kernel.graph import table_formula
from verify.kernel.network import Net
from verify.kernel.parser import parse_formula
from verify.kernel.reals import simplified
from verify.search.evaluation.namesakes import real_symbol

# Left unevaluated: SymPy would try to order the arguments, which takes long in a deep network.
_TO_SYMPY: dict[str, Callable[..., Any]] = {
    "pi": lambda: sympy.pi,
    "e": lambda: sympy.E,
    "+": sympy.Add,
    "*": sympy.Mul,
    "neg": lambda a: -a,
    "/": lambda a, b: a / b,
    "^": sympy.Pow,
    "min": lambda *args: sympy.Min(*args, evaluate=False),
    "max": lambda *args: sympy.Max(*args, evaluate=False),
    "relu": lambda a: sympy.Max(0, a, evaluate=False),
    "heaviside": lambda a: sympy.Heaviside(a, 1),
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
}


class Symbolic(Algebra[Any]):
    def rational(self, value: mpq) -> Any:
        return sympy.Rational(int(value.numerator), int(value.denominator))

    def apply(self, op: str, args: Sequence[Any]) -> Any:
        name = FUNCTIONS[op].sympy if op in FUNCTIONS else None
        if name == "":
            return self.formula(table_formula(FUNCTIONS[op].meaning), {"z": args[0]})
        return (_TO_SYMPY.get(op) or getattr(sympy, name or op))(*args)

    def where(self, args: Sequence[Formula], values: Mapping[str, Any]) -> Any:
        test, a, b = (self.formula(arg, values) for arg in args)
        return sympy.Piecewise((a, test >= 0), (b, True))


def network_to_sympy(net: Net, names: Sequence[Any]) -> list[Any]:
    """Each output as an expression in these symbols; a name stands for a real one."""
    return Symbolic().network(net, list(_symbols(names).values()))


def formula_to_sympy(formula: Formula, names: Sequence[str]) -> Any:
    return Symbolic().formula(formula, _symbols(names))


def _symbols(names: Sequence[Any]) -> dict[str, Any]:
    symbols = {str(n): n if isinstance(n, sympy.Symbol) else real_symbol(n) for n in names}
    if len(symbols) < len(names):
        raise InputError(f"a variable is named twice in {', '.join(map(str, names))}")
    return symbols


def _call(op: str, *args: Formula) -> Formula:
    formula = call(op, *args)
    return formula if variables_of(formula) else simplified(formula)


def _minus(a: Formula, b: Formula) -> Formula:
    return _call("+", a, _call("neg", b))


def _at_least(a: Formula, b: Formula) -> Formula:
    return _call("heaviside", _minus(a, b))


def _equal(a: Formula, b: Formula) -> Formula:
    return _minus(_call("+", _at_least(a, b), _at_least(b, a)), ONE)


def _step(z: Formula, at_zero: Formula) -> Formula:
    step = _call("heaviside", z)
    return step if at_zero == 1 else _minus(step, _call("*", _minus(ONE, at_zero), _equal(z, ZERO)))


def _piecewise(*pieces: Formula) -> Formula:
    """From value, condition, value, condition, ...; a condition is 1 where it holds, else 0."""
    if pieces[-1] != 1:
        raise InputError("a Piecewise needs a last branch with the condition True")
    total = pieces[-2]
    for value, holds in zip(pieces[-4::-2], pieces[-3::-2]):
        total = _call("where", _minus(holds, ONE), value, total)
    return total


_SAME = {
    sympy.Add: "+",
    sympy.Mul: "*",
    sympy.Pow: "^",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.And: "min",
    sympy.Or: "max",
    sympy.factorial: "factorial",
    sympy.binomial: "binomial",
    **{
        getattr(sympy, function.sympy or op): op
        for op, function in FUNCTIONS.items()
        if function.sympy != "" and op not in _TO_SYMPY
    },
}
_REWRITTEN: dict[Any, Callable[..., Formula]] = {
    sympy.frac: lambda z: _minus(z, _call("floor", z)),
    sympy.Mod: lambda a, b: _minus(a, _call("*", b, _call("floor", _call("/", a, b)))),
    sympy.Heaviside: _step,
    sympy.Piecewise: _piecewise,
    sympy.Ge: _at_least,
    sympy.Le: lambda a, b: _at_least(b, a),
    sympy.Gt: lambda a, b: _minus(ONE, _at_least(b, a)),
    sympy.Lt: lambda a, b: _minus(ONE, _at_least(a, b)),
    sympy.Eq: _equal,
    sympy.Ne: lambda a, b: _minus(ONE, _equal(a, b)),
    sympy.Not: lambda holds: _minus(ONE, holds),
}
_ATOMS: dict[Any, Formula] = {sympy.pi: Call("pi"), sympy.E: Call("e"), sympy.true: ONE}
_MOST_NODES = limits.FORMULA_LENGTH // 16


def formula_from_sympy(expression: Any, variables: Collection[str]) -> Formula:
    """Symbols are matched with `variables` by name."""
    if not isinstance(expression, sympy.Expr):
        raise InputError(f"expected a SymPy expression, found a {type(expression).__name__}")
    budget = iter(range(_MOST_NODES))

    def walk(node: Any, depth: int) -> Formula:
        if next(budget, None) is None or depth > limits.FORMULA_DEPTH:
            raise InputError("the SymPy expression is too large or too deeply nested")
        if node.is_Atom:
            return _atom(node, variables)
        args = node.args
        if node.func is sympy.Piecewise:
            args = [part for piece in args for part in piece.args]
        elif node.func not in _SAME and node.func not in _REWRITTEN:
            raise InputError(f"SymPy's {quoted(node.func.__name__)} is not in the formula language")
        formulas = [walk(arg, depth + 1) for arg in args]
        if node.func is sympy.log and len(formulas) == 2:
            return _call("/", *(_call("log", formula) for formula in formulas))
        if node.func in _SAME:
            return _call(_SAME[node.func], *formulas)
        return _REWRITTEN[node.func](*formulas)

    formula = walk(expression, 0)
    # A certificate holds the formula as text, so it has to be one that the parser takes.
    if isinstance(formula, Call):
        parse_formula(str(formula), variables)
    return formula


def _atom(node: Any, variables: Collection[str]) -> Formula:
    if node.is_Rational:
        return _call("+", mpq(node.p, node.q))
    if node.is_Float:
        raise InputError(
            f"the SymPy Float {node} is already rounded; say what you mean with Rational(1, 10)"
        )
    if node.is_Symbol and node.name in variables:
        return Variable(node.name)
    if node.is_Symbol:
        known = f"the variables are {', '.join(variables)}" if variables else "a constant is needed"
        raise InputError(f"unknown variable {quoted(node.name)}; {known}")
    if node is sympy.pi and "pi" in variables:
        raise InputError("the variable pi hides the constant; rename it")
    if node not in _ATOMS:
        raise InputError(f"SymPy's {quoted(node)} is not a real number of the formula language")
    return _ATOMS[node]
