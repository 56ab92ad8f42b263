"""Quantities of a family, whose comparisons are theorems."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from verify.api.notation.parameters import setting
from verify.api.statements.provenance import provenance_of
from verify.api.statements.statement import Comparable, Statement
from verify.api.statements.symbols import General, Symbolic, formula_in, joined
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Error, Parameter, Size, Theorem, describe_parameters


def parameters_beside(own: Sequence[Parameter]) -> tuple[Parameter, ...]:
    """Those of the theorem that is being stated, and a `Repeated` family's `own`."""
    if taken := {each.name for each in own} & setting().values.keys():
        raise InputError(
            f"the theorem has its own {min(taken)}; call the family, as in family({min(taken)})"
        )
    return (*setting().parameters, *own)


@dataclass(frozen=True, eq=False, repr=False)
class OfEveryMember(Comparable):
    parameters: tuple[Parameter, ...]
    subject: Error | Size
    concrete: Callable[[Theorem], Statement]

    def __repr__(self) -> str:
        return f"{self.subject}, for all {describe_parameters(self.parameters) or 'choices'}"

    def _compared(self, relation: str, bound: object) -> Statement:
        with located("bound"):
            if isinstance(bound, Symbolic):
                formula, parameters = bound.formula, joined(self.parameters, bound.parameters)
            else:
                formula, parameters = formula_in(bound, self.parameters), self.parameters
        theorem = Theorem(parameters, self.subject, relation, formula)
        return General(theorem, self.concrete, provenance_of(bound))

    @property
    def problem(self) -> NoReturn:
        raise InputError("this needs a single network, and not a family; take one member of it")

    def _no_number(self, *_: object) -> Statement:
        raise InputError(
            f"the {self.subject} differs from member to member; compare it with a formula"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _no_number
    __pow__ = __index__ = request = value = _no_number
