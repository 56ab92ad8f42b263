"""Arithmetic on units, so that a construction reads like its paper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import starmap
from numbers import Number as AnyNumber
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from flint import fmpq_mat
from gmpy2 import mpq

from verify.api.networks import streams
from verify.api.networks.layers import of_own_formula, to_activation
from verify.api.networks.nodes import (
    Application,
    Called,
    Input,
    Invocation,
    Node,
    Port,
    Subtotal,
    Terms,
    Unit,
    add_to,
    opened_at,
    serials,
    sign_of,
    split_at_last_layer,
)
from verify.api.networks.streams import NO_COURSE, Course, together
from verify.api.notation.names import split_names
from verify.api.notation.numbers import Number, to_formula, to_weight
from verify.api.notation.parameters import LongStreams
from verify.kernel.algebra import Algebra
from verify.kernel.balls import to_fmpq
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.families.family import Use
from verify.kernel.formula import (
    ONE,
    ZERO,
    Call,
    Real,
    Variable,
    call,
    may_be_undefined,
    variables_of,
)
from verify.kernel.network import (
    ACTIVATIONS,
    RELU,
    RELU_DERIVATIVE,
    Activation,
    Net,
    Row,
    argument_names,
)
from verify.kernel.reals import simplified

_Z = Variable("z")
_WIDE = 256  # terms


_Added: TypeAlias = "tuple[_Added, Real, Terms] | None"  # earlier ones, then scale * terms


def _subtotal(terms: Terms) -> Terms:
    if len(terms) < 2:
        return terms
    value = Expression(terms)
    if (node := _shared.get(key := (Subtotal, _key(value)))) is None:
        portless = None
        if (plain := value.through_ports()) is not value:
            earlier, last = split_at_last_layer(plain.terms)
            portless = Expression(_subtotal(earlier | last), plain.offset)
        signs = set(starmap(sign_of, terms.items()))
        sign = signs.pop() if len(signs) == 1 else 0
        node = _shared[key] = Subtotal(value.level, value, sign, portless)
    return {node: ONE}


def _shortened(terms: Terms) -> Terms:
    """The last layer's terms stay as they are, so a level, or that nothing is left, is exact."""
    LongStreams.steps += 1
    earlier, last = split_at_last_layer(terms)
    loose = [node.level for node in earlier if not isinstance(node, Subtotal)]
    # A few terms from further back, such as an input, stay beside the Subtotal that others share.
    if len(loose) >= streams.LONG or (loose and max(loose) == max(node.level for node in earlier)):
        older, newer = split_at_last_layer(earlier)
        earlier = _subtotal(older | newer)
    return earlier | last


class Expression:
    """An affine combination of inputs and units.

    Once it has gained `streams.LONG` times what later units made of it, it counts as a residual
    stream, whose earlier terms are handed on as a Subtotal. A sum that no unit reads is none.
    """

    __slots__ = ("_added", "_course", "_terms", "_waiting", "offset")
    __array_ufunc__ = None  # so that NumPy scalars defer to the operators below

    def __init__(self, terms: Terms, offset: Real = ZERO, course: Course | None = None) -> None:
        if not terms:
            course = NO_COURSE
        self._course = course or Course(max([node.level for node in terms]))
        self._terms = _shortened(terms) if self._is_stream else terms
        self.offset, self._waiting = offset, 0
        self._added: _Added = None

    @property
    def _is_stream(self) -> bool:
        return self._course.steps >= streams.LONG

    @property
    def terms(self) -> Terms:
        if self._added is not None:
            later = []
            added: _Added = self._added
            while added is not None:
                later.append(added[1:])
                added = added[0]
            terms = dict(self._terms)
            for scale, more in reversed(later):
                add_to(terms, scale, more)
            self._terms = _shortened(terms) if self._is_stream else terms
            self._added, self._waiting = None, 0
        return self._terms

    def _plus(self, scale: Real, other: Expression) -> Expression:
        """What is added waits until it outweighs the rest, so that a long sum is seldom copied."""
        total = Expression({}, self.offset + scale * other.offset)
        total._terms = self._terms
        total._added = (self._added, scale, other.terms)
        total._waiting = self._waiting + len(other.terms) + 1
        total._course = self._course
        if other._terms and other._course != self._course:
            total._course = together((self._course, other._course))
        is_wide = self._is_stream and len(self._terms) >= _WIDE
        if total._waiting >= len(self._terms) or (total._is_stream and not is_wide):
            total._terms = total.terms
        return total

    @property
    def level(self) -> int:
        return max([node.level for node in self.terms], default=0)

    def __repr__(self) -> str:
        return f"<Expression in layer {self.level}>"

    def __add__(self, other: Expression | Number) -> Expression:
        other = as_expression(other)
        if len(other._terms) > 2 * len(self._terms):
            return other._plus(ONE, self)
        return self._plus(ONE, other)

    def __sub__(self, other: Expression | Number) -> Expression:
        return self._plus(-ONE, as_expression(other))

    def __rsub__(self, other: Number) -> Expression:
        return -self + other

    def __neg__(self) -> Expression:
        return self * -1

    def __pos__(self) -> Expression:
        return self

    def __mul__(self, factor: Expression | Number) -> Expression:
        factor = as_expression(factor)
        if self.terms and factor.terms:
            return unit(_gate("*"), self, factor)
        return weighted_sum([(self.offset, factor) if factor.terms else (factor.offset, self)])

    def __truediv__(self, divisor: Expression | Number) -> Expression:
        if (divisor := as_expression(divisor)).terms:
            if self.terms:
                return unit(_gate("/"), self, divisor)
            return unit(Activation.of(Call("/", (ONE, _Z))), divisor) * self.offset
        return self * _number("/", ONE, divisor.offset)

    def __rtruediv__(self, other: Number) -> Expression:
        return as_expression(other) / self

    def __pow__(self, exponent: Expression | Number) -> Expression:
        exponent = as_expression(exponent)
        if not (self.terms or exponent.terms):
            return Expression({}, _number("^", self.offset, exponent.offset))
        if self.terms and exponent.terms:
            return unit(_gate("^"), self, exponent)
        if exponent.terms:
            return unit(Activation.of(Call("^", (self.offset, _Z))), exponent)
        power = Activation.of(Call("^", (_Z, exponent.offset)))
        return self if exponent.offset == 1 else unit(power, self)

    def __rpow__(self, base: Number) -> Expression:
        return as_expression(base) ** self

    __radd__ = __add__
    __rmul__ = __mul__

    def __abs__(self) -> Expression:
        return relu(self) + relu(-self)

    def __bool__(self) -> bool:
        raise InputError("a value in a network cannot steer Python; use relu, maximum or minimum")

    def __lt__(self, other: object) -> bool:
        raise InputError("values in a network have no order; use verify's maximum and minimum")

    __le__ = __gt__ = __ge__ = __lt__

    def __eq__(self, other: object) -> bool:
        # `if x == 0:` must not quietly take one branch at every input.
        return bool(self) if isinstance(other, AnyNumber) else self is other

    __hash__ = object.__hash__

    def through_ports(self) -> Expression:
        """The same value, over units and inputs alone."""
        values = {
            node: value
            for node in self.terms
            if isinstance(node, Port | Subtotal) and (value := _without_ports(node)) is not None
        }
        if not values:
            return self
        terms, offset = {n: c for n, c in self.terms.items() if n not in values}, self.offset
        for node, value in values.items():
            add_to(terms, self.terms[node], value.terms)
            offset += self.terms[node] * value.offset
        steps = max(each._course.steps for each in (self, *values.values()))
        return Expression(terms, offset, self._course._replace(steps=steps))

    def written_out(self) -> Terms:
        """Its terms, without any Subtotal."""
        terms = self.terms
        while levels := [node.level for node in terms if isinstance(node, Subtotal)]:
            terms = opened_at(terms, max(levels))
        return terms


def _without_ports(node: Port | Subtotal) -> Expression | None:
    return node.application.values[node.index] if isinstance(node, Port) else node.portless


def _number(op: str, *args: Real) -> Real:
    value = call(op, *args)
    return value if variables_of(value) else simplified(value)


def as_expression(value: Expression | Number) -> Expression:
    if isinstance(value, list | tuple):
        raise InputError(f"expected one value, found {quoted(value)}; unpack it, as in (x,) = ...")
    return value if isinstance(value, Expression) else Expression({}, to_weight(value))


def weighted_sum(parts: Iterable[tuple[Real, Expression]], offset: Real = ZERO) -> Expression:
    terms: Terms = {}
    courses = []
    for scale, part in parts:
        offset += scale * part.offset
        if scale != 0:
            courses.append(part._course)
        if scale == 1 and not terms:
            terms = dict(part.terms)
        else:
            add_to(terms, scale, part.terms)
    return Expression(terms, offset, courses[0] if len(courses) == 1 else together(courses))


def inputs(*names: str) -> tuple[Expression, ...]:
    """One fresh input for each name: `x, y = inputs("x", "y")`."""
    return tuple(Expression({Input(0, name): ONE}) for name in split_names(names))


# A key keeps no unit alive. It holds serial numbers, which are never reused, and the `id` of
# only what its own value keeps alive.
_shared: WeakValueDictionary[object, Any] = WeakValueDictionary()


_maker = ContextVar("maker", default=-1)


@contextmanager
def own_units() -> Iterator[None]:
    """Equal units are one unit only if both are made inside this, or both outside."""
    token = _maker.set(next(serials))
    try:
        yield
    finally:
        _maker.reset(token)


def _key(value: Expression) -> object:
    return frozenset((node.serial, c) for node, c in value.terms.items()), value.offset


def _outputs(nodes: Sequence[Node], arguments: Sequence[Expression]) -> list[Expression]:
    """The `nodes`, which are of one level, as made from the `arguments`."""
    course = together(argument._course for argument in arguments).read_at(nodes[0].level)
    return [Expression({node: ONE}, ZERO, course) for node in nodes]


def _gate(op: str, arguments: int = 2) -> Activation:
    return Activation.of(Call(op, tuple(map(Variable, argument_names(arguments)))))


def unit(activation: Activation, *arguments: Expression) -> Expression:
    first = arguments[0]
    if not first.terms and activation == RELU and isinstance(first.offset, mpq):
        return Expression({}, max(first.offset, ZERO))
    key = (_maker.get(), activation, *map(_key, arguments))
    if (node := _shared.get(key)) is None:
        level = max(argument.level for argument in arguments) + 1
        node = _shared[key] = Unit(level, activation, arguments)
    return _outputs([node], arguments)[0]


def activate(name: str, value: Expression | Number, *, slope: Number | None = None) -> Expression:
    """A unit with a named activation, or any function of one argument."""
    return unit(to_activation(name, slope), as_expression(value))


def activation(formula: object) -> Callable[[Expression | Number], Expression]:
    """From a formula in z, a function that makes one unit."""
    with located("activation"):
        kind = of_own_formula(to_formula(formula, ["z"], varying=True))
    return lambda value: unit(kind, as_expression(value))


def relu(value: Expression | Number) -> Expression:
    return unit(RELU, as_expression(value))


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


def _are_independent(values: Sequence[Expression]) -> bool:
    """Affine in the inputs and of full rank, so only a null set of inputs leads to a null set."""
    nodes = {node: None for value in values for node in value.terms}
    weights = [value.terms.get(node, ZERO) for value in values for node in nodes]
    rationals = [to_fmpq(weight) for weight in weights if isinstance(weight, mpq)]
    if len(rationals) < len(weights) or not all(isinstance(node, Input) for node in nodes):
        return False
    return bool(fmpq_mat(len(values), len(nodes), rationals).rank() == len(values))


def _application(net: Net, arguments: Sequence[Expression]) -> Application:
    level, depth = max(argument.level for argument in arguments), len(net.hidden)
    values = [argument.through_ports() for argument in arguments]
    if RELU_DERIVATIVE in net.activations and not _are_independent(values):
        raise InputError(
            "a derivative that jumps has no value at a kink, and these arguments may stay at one; "
            "feed it independent rational sums of inputs, or take the derivative last"
        )
    for index, layer in enumerate(net.layers, 1):

        def summed(row: Row, bias: Real, values: list[Expression] = values) -> Expression:
            return weighted_sum(((weight, values[column]) for column, weight in row), bias)

        values = list(map(summed, layer.rows, layer.bias))
        if index <= depth:
            units = (
                Unit(level + index, kind._replace(others=()), (z, *starmap(summed, kind.others)))
                if kind.others
                else Unit(level + index, kind, (z,))
                for kind, z in zip(layer.activations, values)
            )
            values = [Expression({node: ONE}) for node in units]
    return Application(net, tuple(arguments), level + depth, values)


def apply_network(net: Net, arguments: Sequence[Expression]) -> list[Expression]:
    """The outputs of `net` at `arguments`. Its layers start after the last argument is ready."""
    key = (_maker.get(), id(net), *map(_key, arguments))
    if (use := _shared.get(key)) is None:
        use = _shared[key] = _application(net, arguments)
    ports = (Port(use.level, use, index) for index in range(net.outputs))
    return _outputs([_shared.setdefault((id(use), p.index), p) for p in ports], arguments)


def invoke(line: Use, arguments: Sequence[Expression]) -> list[Expression]:
    """The outputs of a line of a family, whose own names and arguments are left open."""
    key = (_maker.get(), id(line.body), *map(_key, arguments))
    if (use := _shared.get(key)) is None:
        use = _shared[key] = Invocation(line, tuple(arguments))
        Invocation.alive.add(use)
    level = max(argument.level for argument in arguments) + 1
    outputs = (Called(level, use, index) for index in range(len(line.body.outputs)))
    return _outputs([_shared.setdefault((id(use), c.index), c) for c in outputs], arguments)


class Units(Algebra[Expression]):
    """Builds each operation from units. `partial` lists those that are not defined everywhere."""

    def __init__(self) -> None:
        self.partial: list[Expression] = []

    def rational(self, value: mpq) -> Expression:
        return Expression({}, value)

    def constant(self, value: Real) -> Expression:
        return Expression({}, value)

    def affine(self, row: Row, bias: Real, values: Sequence[Expression]) -> Expression:
        return weighted_sum(((weight, values[column]) for column, weight in row), bias)

    def apply(self, op: str, args: Sequence[Expression]) -> Expression:
        match op:
            case "+" | "neg":
                return weighted_sum((-ONE if op == "neg" else ONE, arg) for arg in args)
            case "*":
                return reduce(Expression.__mul__, args)
            case "max" | "min":
                return maximum(args) if op == "max" else minimum(args)
            case "/" | "^":
                value = args[0] / args[1] if op == "/" else args[0] ** args[1]
            case _:
                value = unit(Activation(op) if op in ACTIVATIONS else _gate(op, len(args)), *args)
        operands = tuple(_Z if arg.terms else arg.offset for arg in args)
        self.partial += [value] * may_be_undefined(Call(op, operands))
        return value
