"""SymPy takes Symbol("x") and our Symbol("x", real=True) for unrelated variables.

A derivative of ours by the user's is then a plain 0, which shows no trace of the mistake when it
comes back as a target. So the mistake is refused where SymPy would make it.
"""

from collections.abc import Iterable
from functools import cache, wraps
from typing import Any

import sympy

from verify.kernel.errors import InputError

_handed_out: dict[str, Any] = {}


def real_symbol(name: str) -> Any:
    _guard_sympy()
    return _handed_out.setdefault(name, sympy.Symbol(name, real=True))


def _require_one_symbol(variable: Any, others: Iterable[Any]) -> None:
    if type(variable) is not sympy.Symbol or (name := variable.name) not in _handed_out:
        return
    namesakes = {variable, *(s for s in others if type(s) is sympy.Symbol and s.name == name)}
    if len(namesakes) > 1 and _handed_out[name] in namesakes:
        raise InputError(
            f"two different SymPy symbols are named {name}, so one would count as a constant; "
            f'make yours with Symbol("{name}", real=True), or pass it in, as in to_sympy({name})'
        )


def _guard_operator(operator: Any) -> None:
    make = operator.__new__

    @wraps(make)
    def guarded(cls: Any, expression: Any, *variables: Any, **options: Any) -> Any:
        for variable in sympy.flatten(variables):
            _require_one_symbol(variable, getattr(expression, "free_symbols", ()))
        return make(cls, expression, *variables, **options)

    operator.__new__ = staticmethod(guarded)


@cache
def _guard_sympy() -> None:
    _guard_operator(sympy.Derivative)
    _guard_operator(sympy.Integral)
    substitute = sympy.Symbol._eval_subs

    def guarded(symbol: Any, old: Any, new: Any) -> Any:
        if symbol == _handed_out.get(symbol.name):
            _require_one_symbol(old, [symbol])
        return substitute(symbol, old, new)

    sympy.Symbol._eval_subs = guarded
