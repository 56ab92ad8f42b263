"""What an expression is a sum of: inputs, units, and names for the values of larger parts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias
from weakref import WeakSet

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import TooLarge
from verify.kernel.families.family import Use
from verify.kernel.formula import ZERO, Real
from verify.kernel.network import Activation, Net

if TYPE_CHECKING:
    from verify.api.networks.builder import Expression

serials = count()


@dataclass(eq=False)
class Node:
    level: int  # the hidden layer that it sits in; 0 for an input
    serial: int = field(default_factory=serials.__next__, kw_only=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy, or a node from another process, must not pass for one that is here already."""
        vars(self).update(state, serial=next(serials))


@dataclass(eq=False)
class Input(Node):
    name: str


@dataclass(eq=False)
class Unit(Node):
    """A gate has several arguments. Its activation gets their rows when it is laid out."""

    activation: Activation
    arguments: tuple[Expression, ...] = field(repr=False)
    _alive: ClassVar[list[int]] = [0]

    def __new__(cls, *_: object) -> Unit:
        if cls._alive[0] >= limits.UNITS:
            raise TooLarge(f"a network may have at most {limits.UNITS} units")
        cls._alive[0] += 1
        return super().__new__(cls)

    def __del__(self) -> None:
        self._alive[0] -= 1


@dataclass(eq=False)
class Application:
    """One use of a network inside another."""

    net: Net
    arguments: tuple[Expression, ...]
    level: int  # of its last hidden layer
    values: list[Expression]  # of its outputs, over its own units


@dataclass(eq=False)
class Port(Node):
    """An output of an application. It is no unit itself: it stands for that output's value."""

    application: Application = field(repr=False)
    index: int


@dataclass(eq=False)
class Invocation:
    """A loop, a family or an any_network at some arguments. It has no units to lay out."""

    line: Use
    arguments: tuple[Expression, ...]
    alive: ClassVar[WeakSet[Invocation]] = WeakSet()


@dataclass(eq=False)
class Called(Node):
    """An output of an invocation."""

    application: Invocation = field(repr=False)
    index: int


@dataclass(eq=False)
class Subtotal(Node):
    """What a residual stream has gathered up to a layer, under one name. It is no unit either."""

    value: Expression = field(repr=False)  # any Subtotal in it is of an earlier layer
    sign: int  # 1 or -1 if it is a sum of units whose weights all have that sign, else 0
    portless: Expression | None = field(repr=False)  # the same value, if it has ports

    @cached_property
    def is_first(self) -> bool:
        return not any(isinstance(node, Subtotal) for node in self.value.terms)


Terms: TypeAlias = dict[Node, Real]


def add_to(total: Terms, scale: Real, terms: Terms) -> None:
    for node, c in terms.items():
        total[node] = weight = total.get(node, ZERO) + scale * c
        if weight == 0:
            del total[node]


def sign_of(node: Node, weight: Real) -> int:
    """That of a term, if its units are ReLUs; 0 if it may have either."""
    own = node.sign if isinstance(node, Subtotal) else isinstance(node, Unit)
    return (own if weight > 0 else -own) if isinstance(weight, mpq) else 0


def opened(terms: Terms, is_due: Callable[[Subtotal], bool]) -> Terms:
    """The same sum, with the terms of some of its Subtotals in their place."""
    due = {node: c for node, c in terms.items() if isinstance(node, Subtotal) and is_due(node)}
    total = {node: c for node, c in terms.items() if node not in due} if due else terms
    for node, c in due.items():
        add_to(total, c, node.value.terms)
    return total


def opened_at(terms: Terms, level: int) -> Terms:
    return opened(terms, lambda node: node.level == level)


def split_at_last_layer(terms: Terms) -> tuple[Terms, Terms]:
    """The earlier terms, and those of the last layer that the sum really reads."""
    while True:
        level = max([node.level for node in terms], default=0)
        last = {node: c for node, c in terms.items() if node.level == level}
        if not any(isinstance(node, Subtotal) for node in last):
            return {node: c for node, c in terms.items() if node.level < level}, last
        terms = opened_at(terms, level)
