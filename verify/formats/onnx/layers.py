"""From the units of a graph to layers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from verify.formats.onnx.budget import Budget
from verify.kernel import limits
from verify.kernel.formula import (
    ONE,
    ZERO,
    Call,
    Formula,
    Real,
    Variable,
    may_be_undefined,
    substitute,
)
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import IDENTITY, Activation, Layer, Row, argument_names

Affine: TypeAlias = tuple[Mapping[int, Real], Real]  # weights by unit, and a bias

_MOST_INLINED = limits.FORMULA_DEPTH // 8  # units, one inside another
_WIDEST_INLINED = 64


class Unit(NamedTuple):
    level: int
    activation: Activation
    arguments: tuple[Affine, ...]

    @property
    def reads(self) -> list[int]:
        return [number for terms, _ in self.arguments for number in terms]

    @property
    def may_be_undefined(self) -> bool:
        return _may_be_undefined(self.activation)


@lru_cache(256)
def _may_be_undefined(activation: Activation) -> bool:
    is_total = activation.own is None and activation.name not in FUNCTIONS  # as softplus is
    return not is_total and may_be_undefined(activation.formula)


def lay_out(units: Sequence[Unit], outputs: Sequence[Unit]) -> tuple[Layer, ...]:
    """The layers behind `outputs`. A unit that is needed later is carried by identity units."""
    waiting, layers, budget = outputs, [], Budget()
    for level in range(max(unit.level for unit in waiting), -1, -1):
        reads = [number for unit in waiting for number in unit.reads]
        budget.spend(len(waiting), "units")
        budget.spend(len(reads), "coefficients")
        needed = sorted(set(reads))
        column = {number: index if level else number for index, number in enumerate(needed)}
        layers.append(Layer(*zip(*(_placed(unit, column) for unit in waiting))))
        if not needed:
            break
        waiting = [
            units[n] if units[n].level == level else Unit(level, IDENTITY, (({n: ONE}, ZERO),))
            for n in needed
        ]
    if len(layers) > 1 and _passes_on(layers[0], len(layers[1].rows)):
        del layers[0]  # the graph ends in an activation
    return tuple(reversed(layers))


def _placed(unit: Unit, column: Mapping[int, int]) -> tuple[Row, Real, Activation]:
    first, *others = (
        (tuple([(column[number], terms[number]) for number in sorted(terms)]), bias)
        for terms, bias in unit.arguments
    )
    return *first, unit.activation._replace(others=tuple(others)) if others else unit.activation


def _passes_on(layer: Layer, columns: int) -> bool:
    return layer.rows == tuple(((j, ONE),) for j in range(columns)) and set(layer.bias) == {ZERO}


def behind(units: Sequence[Unit], ends: Iterable[int], budget: Budget) -> set[int]:
    found = set(ends)
    pending = list(found)
    while pending:
        reads = units[pending.pop()].reads
        budget.spend(len(reads), "tensor entries")
        pending += (fresh := set(reads) - found)
        found |= fresh
    return found


def with_branches(
    units: Sequence[Unit], choices: Sequence[Sequence[Affine]], budget: Budget, moved: set[int]
) -> list[tuple[Activation, list[Affine]]]:
    """A gate for each test and its two branches.

    Every unit of a layer must have a value, so those that only a branch needs, and that may have
    none, move into the gate's formula. They are added to `moved`.
    """
    tested = behind(units, (number for (test, *_) in choices for number in test[0]), budget)
    branches = (number for (_, *both) in choices for terms, _ in both for number in terms)
    partial: set[int] = set()
    for number in sorted(behind(units, branches, budget) - tested):
        if units[number].may_be_undefined or not partial.isdisjoint(units[number].reads):
            partial.add(number)

    def formula(affine: Affine, arguments: list[Affine], depth: int) -> Formula:
        terms, bias = affine
        budget.spend(1 + len(terms), "coefficients")
        inner = [number for number in terms if number in partial]
        if depth == _MOST_INLINED or len(inner) + len(arguments) > _WIDEST_INLINED:
            inner = []
        rest = {number: weight for number, weight in terms.items() if number not in inner}
        if rest and (rest, bias) not in arguments:
            arguments.append((rest, bias))
        name = argument_names(arguments.index((rest, bias)) + 1)[-1] if rest else ""
        parts: list[Formula] = [Variable(name)] if rest else [bias] * (bias != 0 or not inner)
        for number in inner:
            moved.add(number)
            unit = units[number]
            args = [formula(argument, arguments, depth + 1) for argument in unit.arguments]
            values = dict(zip(argument_names(len(args)), args), slope=unit.activation.slope)
            value = substitute(unit.activation.formula, values)
            parts.append(value if terms[number] == 1 else Call("*", (terms[number], value)))
        return parts[0] if len(parts) == 1 else Call("+", tuple(parts))

    gates = []
    for choice in choices:
        arguments: list[Affine] = []
        parts = tuple(formula(affine, arguments, 0) for affine in choice)
        gates.append((Activation.of(Call("where", parts)), arguments))
    return gates
