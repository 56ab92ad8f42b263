"""Arithmetic on units, so that a construction reads like its paper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from gmpy2 import mpq

from verify.api.networks.layers import to_activation
from verify.api.notation.domains import split_names
from verify.api.notation.numbers import Number, to_real
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real, call
from verify.kernel.network import RELU, Activation, Net
from verify.kernel.reals import simplified

_serials = count()


@dataclass(eq=False)
class Node:
    level: int  # the hidden layer that it sits in; 0 for an input
    serial: int = field(default_factory=_serials.__next__, kw_only=True)


@dataclass(eq=False)
class Input(Node):
    name: str


@dataclass(eq=False)
class Unit(Node):
    activation: Activation
    argument: Expression = field(repr=False)


@dataclass(eq=False)
class Application:
    """One use of a network inside another."""

    net: Net
    arguments: tuple[Expression, ...]


@dataclass(eq=False)
class Port(Node):
    """An output of an application. It is no unit itself: it stands for `value`."""

    application: Application = field(repr=False)
    index: int
    value: Expression = field(repr=False)


class Expression:
    """An affine combination of inputs and units."""

    __slots__ = ("offset", "terms")
    __array_ufunc__ = None  # so that NumPy scalars defer to the operators below

    def __init__(self, terms: dict[Node, Real], offset: Real = ZERO) -> None:
        self.terms, self.offset = terms, offset

    @property
    def level(self) -> int:
        return max([node.level for node in self.terms], default=0)

    def __add__(self, other: Expression | Number) -> Expression:
        return weighted_sum([(ONE, self), (ONE, as_expression(other))])

    def __sub__(self, other: Expression | Number) -> Expression:
        return weighted_sum([(ONE, self), (-ONE, as_expression(other))])

    def __rsub__(self, other: Number) -> Expression:
        return -self + other

    def __neg__(self) -> Expression:
        return self * -1

    def __pos__(self) -> Expression:
        return self

    def __mul__(self, factor: Number) -> Expression:
        if isinstance(factor, Expression):
            raise InputError("a network cannot multiply two of its values; apply a product network")
        return weighted_sum([(to_real(factor), self)])

    def __truediv__(self, divisor: Number) -> Expression:
        return self * simplified(call("/", ONE, to_real(divisor)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __abs__(self) -> Expression:
        return relu(self) + relu(-self)

    def __bool__(self) -> bool:
        raise InputError("a value in a network cannot steer Python; use relu, maximum or minimum")

    def __lt__(self, other: object) -> bool:
        raise InputError("values in a network have no order; use verify's maximum and minimum")

    __le__ = __gt__ = __ge__ = __lt__

    def through_ports(self) -> Expression:
        """The same value, over units and inputs alone."""
        ports = [node for node in self.terms if isinstance(node, Port)]
        if not ports:
            return self
        rest = {node: c for node, c in self.terms.items() if not isinstance(node, Port)}
        opened = [(self.terms[port], port.value) for port in ports]
        return weighted_sum([(ONE, Expression(rest, self.offset)), *opened])


def as_expression(value: Expression | Number) -> Expression:
    return value if isinstance(value, Expression) else Expression({}, to_real(value))


def weighted_sum(parts: Iterable[tuple[Real, Expression]], offset: Real = ZERO) -> Expression:
    terms: dict[Node, Real] = {}
    for scale, part in parts:
        offset += scale * part.offset
        if scale == 1 and not terms:
            terms = dict(part.terms)  # keeps a growing sum linear in practice
            continue
        for node, c in part.terms.items():
            terms[node] = total = terms.get(node, ZERO) + scale * c
            if total == 0:
                del terms[node]
    return Expression(terms, offset)


def inputs(*names: str) -> tuple[Expression, ...]:
    """One fresh input for each name: `x, y = inputs("x", "y")`."""
    return tuple(Expression({Input(0, name): ONE}) for name in split_names(names))


# Keyed by serial numbers, which are never reused, so that a key keeps no unit alive.
_shared: WeakValueDictionary[object, Any] = WeakValueDictionary()


def _key(value: Expression) -> object:
    return frozenset((node.serial, c) for node, c in value.terms.items()), value.offset


def _unit(activation: Activation, argument: Expression) -> Expression:
    key = (activation, _key(argument))
    unit = _shared.setdefault(key, Unit(argument.level + 1, activation, argument))
    return Expression({unit: ONE})


def activate(name: str, value: Expression | Number, *, slope: Number | None = None) -> Expression:
    """A unit with any activation of the network file."""
    return _unit(to_activation(name, slope), as_expression(value))


def relu(value: Expression | Number) -> Expression:
    argument = as_expression(value)
    if not argument.terms and isinstance(argument.offset, mpq):
        return Expression({}, max(argument.offset, ZERO))
    return _unit(RELU, argument)


def _tournament(
    pick: Callable[[Expression, Expression], Expression], args: Sequence[Any]
) -> Expression:
    several = len(args) == 1 and isinstance(args[0], Iterable) and not isinstance(args[0], str)
    values = [as_expression(value) for value in (args[0] if several else args)]
    if not values:
        raise InputError("maximum and minimum need at least one value")
    while len(values) > 1:
        winners = [pick(a, b) for a, b in zip(values[::2], values[1::2])]
        values = winners + values[2 * len(winners) :]
    return values[0]


def maximum(*values: Expression | Number | Iterable[Expression]) -> Expression:
    """A balanced tree of max(a, b) = b + relu(a - b): ceil(log2 n) layers."""
    return _tournament(lambda a, b: b + relu(a - b), values)


def minimum(*values: Expression | Number | Iterable[Expression]) -> Expression:
    """A balanced tree of min(a, b) = a - relu(a - b): ceil(log2 n) layers."""
    return _tournament(lambda a, b: a - relu(a - b), values)


def apply_network(net: Net, arguments: Sequence[Expression]) -> list[Expression]:
    """The outputs of `net` at `arguments`. Its layers start after the last argument is ready."""
    keys = [(id(net), index, *map(_key, arguments)) for index in range(net.outputs)]
    ports = [_shared.get(key) for key in keys]
    if None in ports:
        application = Application(net, tuple(arguments))
        level = max(argument.level for argument in arguments)
        values = [argument.through_ports() for argument in arguments]
        for index, layer in enumerate(net.layers):
            values = [
                weighted_sum(((weight, values[column]) for column, weight in row), bias)
                for row, bias in zip(layer.rows, layer.bias)
            ]
            if index < len(net.hidden):
                level += 1
                units = (Unit(level, *pair) for pair in zip(layer.activations, values))
                values = [Expression({unit: ONE}) for unit in units]
        fresh = (Port(level, application, index, value) for index, value in enumerate(values))
        ports = [_shared.setdefault(key, port) for key, port in zip(keys, fresh)]
    return [Expression({port: ONE}) for port in ports]  # type: ignore[dict-item]
