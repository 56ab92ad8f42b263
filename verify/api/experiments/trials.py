"""Users' random functions, which are called long after they are handed over."""

import inspect
from collections.abc import Callable
from random import Random
from typing import Any, TypeVar

from verify.api.statements.statement import Undecided
from verify.kernel.errors import InputError, InternalError, quoted

T = TypeVar("T")


def _variables(function: Callable[..., object]) -> dict[str, Any]:
    """Those of the surrounding code that `function` reads."""
    try:
        found = inspect.getclosurevars(function)
    except (TypeError, ValueError):  # no Python function, or it reads what is not yet defined
        return {}
    return {**found.globals, **found.nonlocals}


def deferred(function: Callable[[Random], T], name: str) -> Callable[[Random], T]:
    """`function`, checked to mean at its first call what it means now."""
    if not callable(function):
        raise InputError(f"{name}: expected a function of random, found {quoted(function)}")
    handed_over = _variables(function)

    def call(random: Random) -> T:
        if handed_over:
            now = _variables(function)
            for variable, value in handed_over.items():
                if now.get(variable) is not value:
                    raise InputError(
                        f"{name}: {variable} has changed since the experiment was set up, as in a "
                        f"loop; bind it, as in lambda random, {variable}={variable}: ..."
                    )
            handed_over.clear()
        try:
            outcome = function(random)
        except (InputError, InternalError, MemoryError, Undecided):
            raise
        except Exception as error:
            raise InputError(f"{name}: {type(error).__name__}: {error}") from error
        if outcome is None or inspect.isgenerator(outcome):
            raise InputError(f"{name}: it must return its outcome")
        return outcome

    return call
