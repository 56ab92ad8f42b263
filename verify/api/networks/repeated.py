"""A family of networks written as layers of formulas."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

from gmpy2 import mpq

from verify.api.networks.layers import WrittenLayer
from verify.api.networks.loops import hints_from
from verify.api.networks.members import net_of
from verify.api.networks.network import Network
from verify.api.notation.names import split_names
from verify.api.notation.numbers import to_formula, to_list
from verify.api.notation.parameters import Setting, setting, steps_to_make, within
from verify.api.statements.symbols import Symbolic
from verify.kernel.errors import Inapplicable, InputError, located, quoted
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.family import Block, Line, Loop, Parameter
from verify.kernel.families.members import block_with
from verify.kernel.fields import choice
from verify.kernel.formula import ZERO, Formula, Variable, call, substitute, variables_of
from verify.kernel.parser import NAME, parse_formula
from verify.search.families.layered import HOMOGENEOUS, Layered, Template

_RANGE = re.compile(rf"\s*({NAME.pattern})\s*=\s*(-?[0-9]{{1,9}})\s*\.\.(.+)")


def _template(given: Sequence[Any], names: Sequence[str]) -> Template:
    if (
        isinstance(given, WrittenLayer)
        or not isinstance(given, list | tuple)
        or not 1 <= len(given) <= 3
    ):
        raise InputError(f"expected a tuple (weights, bias, activation), found {quoted(given)}")

    def formulas(entries: Iterable[object], of: str) -> tuple[Formula, ...]:
        return tuple(to_formula(entry, names, varying=True) for entry in to_list(entries, of))

    defaults: list[Any] = [None, None, "relu"]
    weights, bias, activation = list(given) + defaults[len(given) :]
    rows = tuple(formulas(row, "weights") for row in to_list(weights, "rows"))
    biases = (ZERO,) * len(rows) if bias is None else formulas(bias, "biases")
    kinds = (
        [activation] * len(rows)
        if isinstance(activation, str)
        else to_list(activation, "activations")
    )
    return Template(rows, biases, tuple(choice(kind, "activation", HOMOGENEOUS) for kind in kinds))


def _range(over: str) -> tuple[str, int, str, int]:
    if isinstance(over, str) and (match := _RANGE.fullmatch(over)):
        end = parse_formula(match[3], NAME.findall(match[3]))
        if len(names := variables_of(end)) == 1:
            space, symbols = declare_parameters(
                [Parameter(min(names), whole=True, low=None)], lambda: None
            )
            try:
                offset = (space.formula(end, symbols) - symbols[min(names)]).constant
            except Inapplicable:
                offset = None
            if offset is not None and offset % 1 == 0:
                return match[1], int(match[2]), min(names), int(offset)
    raise InputError(f'over: expected a range such as "k = 2..m+1", found {quoted(over)}')


def _in_brief(line: Line) -> Line:
    return replace(line, count=steps_to_make(line.count)) if isinstance(line, Loop) else line


class Repeated(Network):
    """The networks `first`, then `block` for each index in the range `over`, then `last`.

    A layer is (weights, bias, activation), where the bias may be None and the activation is "relu"
    if left out. Entries may be formulas in the parameter and, in the block, in the index. `state`
    names the outputs of the block, for invariants. Call the family with a number to get a member,
    or with a formula in a theorem's parameters to use it there.
    """

    program: Block

    def __init__(
        self,
        *,
        first: Iterable[Sequence[Any]] = (),
        block: Iterable[Sequence[Any]],
        last: Iterable[Sequence[Any]],
        over: str,
        least: int = 1,
        state: str = "",
    ) -> None:
        index, start, parameter, offset = _range(over)
        if not isinstance(least, int | Integral):
            raise InputError(f"least must be a whole number, not {quoted(least)}")
        sections = []
        for name, layers in (("first", first), ("block", block), ("last", last)):
            with located(name):
                written = to_list(layers, "layers")
                sections.append(tuple(_template(each, (index, parameter)) for each in written))
        self.layered = Layered(*sections, index, start, parameter, offset, int(least))  # type: ignore[call-arg, arg-type]
        size = len(self.layered.block[-1].bias)
        self._state = split_names([state]) or tuple(f"s{unit}" for unit in range(1, size + 1))
        if len({*self._state} - {index, parameter, *setting().values}) != size:
            raise InputError(
                f"state needs {size} different names, one for each output of the block"
            )
        self.program = self.layered.program(self._state)
        self.parameters = (Parameter(parameter, whole=True, low=mpq(int(least))),)

    def __call__(self, value: Any) -> Network:  # type: ignore[override]
        (name, _, least, *_), program = self.parameters[0], self.program
        if setting().is_brief:
            program = program._replace(lines=tuple(map(_in_brief, program.lines)))
        if isinstance(value, Symbolic):
            space, symbols = declare_parameters(value.parameters, lambda: None)
            if not variables_of(value.formula) <= symbols.keys() & setting().values.keys() or not (
                space.holds(space.formula(call("+", value.formula, -least), symbols))  # type: ignore[operator]
            ):
                raise InputError(
                    f"{name} must be at least {least}, which {value} is not shown to be"
                )
            return Network.of_program(block_with(program, {name: value.formula}))
        if not isinstance(value, int | Integral):
            raise InputError(f"{name} must be a whole number, not {value}")
        if int(value) < self.layered.least:
            raise InputError(f"{name} must be at least {least}, not {value}")
        program = block_with(program, {name: mpq(int(value))})
        if setting().parameters:
            return Network.of_program(program)
        return Network.of(net_of(program, {}))

    def with_invariant(self, *inequalities: str, target: str | None = None) -> Repeated:
        """The same family, with what holds of the outputs of the block with a given index.

        `inequalities` are linear in those outputs; `target` is a polynomial in them that equals the
        target. What is left out is searched for, and what is given is checked like anything else.
        """
        index, before, twin = self.layered.index, mpq(self.layered.start - 1), copy(self)
        names = (*self._state, index, self.layered.parameter)
        with located("invariant"), within(Setting()):
            hints = hints_from(inequalities, names)
            kept = None if target is None else to_formula(target, names)
        first = {name: Variable(f"{name}_0") for name in self._state} | {index: ZERO}
        shift = {index: call("+", Variable(index), before)}
        hints = tuple((substitute(formula, shift), is_zero) for formula, is_zero in hints)
        if kept is not None:
            kept = substitute(kept, shift)
            hints += ((call("+", kept, call("neg", substitute(kept, first))), True),)
        lines = (replace(e, hints=hints) if isinstance(e, Loop) else e for e in self.program.lines)
        twin.program = self.program._replace(lines=tuple(lines))
        return twin
