"""Networks and formulas as one graph, in which equal units are one node and so cancel exactly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.errors import TooLarge
from verify.kernel.formula import ONE, ZERO, Call, Formula, Real, call, rational_value, variables_of
from verify.kernel.network import Activation, Layer, Row
from verify.kernel.reals import simplified

JUMPS = frozenset({"heaviside", "floor", "impulse"})
_PARTIAL = frozenset({"log", "factorial", "binomial"})


class Form(NamedTuple):
    """offset + the sum of weight * node, with the nodes rising."""

    terms: tuple[tuple[int, Real], ...]
    offset: Real = ZERO


class Node(NamedTuple):
    """`op` applied to numbered forms. A kink or jump lies where the form `switch` is 0 or whole."""

    op: str
    args: tuple[int, ...]
    switch: int | None = None


class Scaled(NamedTuple):
    """A form as scale * gauge + offset. Parallel kinks and cuts share their gauge."""

    gauge: int
    scale: mpq
    offset: mpq


def combination(parts: Iterable[tuple[Real, Form]], offset: Real = ZERO) -> Form:
    weights: dict[int, list[Real]] = {}
    offsets = [offset]
    for scale, form in parts:
        offsets.append(scale * form.offset)
        for node, weight in form.terms:
            weights.setdefault(node, []).append(scale * weight)
    totals = ((node, w[0] if len(w) == 1 else simplified(_sum(w))) for node, w in weights.items())
    terms = tuple(sorted(term for term in totals if term[1] != 0))
    return Form(terms, _sum(offsets) if terms else simplified(_sum(offsets)))


def _sum(values: list[Real]) -> Real:
    symbolic = [value for value in values if isinstance(value, Call)]
    rational = sum((value for value in values if isinstance(value, mpq)), ZERO)
    if not symbolic:
        return rational
    return rational + (symbolic[0] if len(symbolic) == 1 else Call("+", tuple(symbolic)))


def negated(form: Form) -> Form:
    return combination([(-ONE, form)])


class Graph(Algebra[Form]):
    """Nodes and forms are numbered so that each comes after all that it uses; inputs come first.

    `partial` lists the nodes that are not defined everywhere, even those that have cancelled.
    """

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.nodes = [Node("input", ())] * dimension
        self.inputs = [Form(((axis, ONE),)) for axis in range(dimension)]
        self.forms = list(self.inputs)
        self.scaled: dict[int, Scaled] = {}
        self.partial: list[int] = []
        self.rough: set[int] = set()  # the nodes at or after a kink, a jump or a partial node
        self._form_numbers = {form: number for number, form in enumerate(self.forms)}
        self._node_numbers: dict[Node, int] = {}
        self._ancestors: dict[tuple[int, ...], list[int]] = {}

    def number(self, form: Form) -> int:
        number = self._form_numbers.setdefault(form, len(self.forms))
        if number == len(self.forms):
            self.forms.append(form)
        return number

    def gauged(self, form: Form) -> int:
        """The number of `form`, which gets an entry in `scaled`."""
        number = self.number(form)
        scale = form.terms[0][1] if form.terms else None
        if isinstance(scale, mpq) and isinstance(form.offset, mpq):
            gauge = self.number(combination([(1 / scale, Form(form.terms))]))
            self.scaled[number] = Scaled(gauge, scale, form.offset)
        else:
            self.scaled[number] = Scaled(number, ONE, ZERO)
        return number

    def is_affine(self, form: int) -> bool:
        terms = self.forms[form].terms
        return not terms or terms[-1][0] < self.dimension

    def ancestors(self, *forms: int) -> list[int]:
        """The nodes on which `forms` depend, rising."""
        if forms not in self._ancestors:
            found: set[int] = set()
            pending = list(forms)
            while pending:
                for node, _ in self.forms[pending.pop()].terms:
                    if node not in found:
                        found.add(node)
                        pending += self.nodes[node].args
            self._ancestors[forms] = sorted(found)
        return self._ancestors[forms]

    def has_jumps(self, *forms: int) -> bool:
        return any(self.nodes[node].op in JUMPS for node in self.ancestors(*forms))

    def node(self, op: str, *args: Form, switch: Form | None = None) -> Form:
        partial = natural_number(args[1]) is None if op == "^" else op in _PARTIAL
        numbers = tuple(map(self.gauged if partial else self.number, args))
        node = Node(op, numbers, None if switch is None else self.gauged(switch))
        number = self._node_numbers.setdefault(node, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
            if partial:
                self.partial.append(number)
            inherited = self.rough and any(n in self.rough for arg in args for n, _ in arg.terms)
            if partial or switch is not None or inherited:
                self.rough.add(number)
        return Form(((number, ONE),))

    def rational(self, value: mpq) -> Form:
        return Form((), value)

    def constant(self, value: Real) -> Form:
        return Form((), value)

    def formula(self, formula: Formula, values: Mapping[str, Form]) -> Form:
        if isinstance(formula, Call) and not variables_of(formula):
            return Form((), formula)
        return super().formula(formula, values)

    def affine(self, row: Row, bias: Real, values: Sequence[Form]) -> Form:
        return combination([(weight, values[column]) for column, weight in row], bias)

    def activate(self, activation: Activation, z: Form) -> Form:
        if activation.name == "gaussian" and z.terms:
            return self.node("gaussian", z)
        if activation.name in ("sigmoid", "tanh"):
            return self.apply(activation.name, [z])
        return super().activate(activation, z)

    def layer(self, layer: Layer, values: Sequence[Form]) -> list[Form]:
        # A long sum becomes a node of its own, or forms and their weights would grow with depth.
        short = [self.node("identity", v) if self._is_long(v) else v for v in values]
        return super().layer(layer, short)

    def _is_long(self, form: Form) -> bool:
        numbers = (form.offset, *(weight for _, weight in form.terms))
        return len(form.terms) > self.dimension + 8 or any(isinstance(n, Call) for n in numbers)

    def apply(self, op: str, args: Sequence[Form]) -> Form:
        first = args[0]
        rationals = [arg.offset for arg in args if not arg.terms and isinstance(arg.offset, mpq)]
        if len(rationals) == len(args):
            with suppress(TooLarge):
                if (value := rational_value(op, rationals)) is not None:
                    return Form((), value)
        match op:
            case "+":
                return combination((ONE, arg) for arg in args)
            case "neg":
                return negated(first)
            case "*":
                return reduce(self.times, args)
            case "/" if not args[1].terms:
                return combination([(simplified(call("/", ONE, args[1].offset)), first)])
            case "/":
                return self.times(first, self.power(args[1], Form((), -ONE)))
            case "^":
                return self.power(*args)
            case "sqrt":
                return self.power(first, Form((), ONE / 2))
            case "log2":
                scale = Call("/", (ONE, Call("log", (mpq(2),))))
                return combination([(scale, self.apply("log", args))])
            case "relu":
                return self._larger(first, Form(()))
            case "max":
                return reduce(self._larger, args)
            case "min":
                return negated(reduce(self._larger, map(negated, args)))
            case "ceil":
                return negated(self.apply("floor", [negated(first)]))
            case "abs" | "heaviside" | "floor":
                return self.node(op, first, switch=first)
        return self.node(op, *args)

    def times(self, a: Form, b: Form) -> Form:
        if not (a.terms and b.terms):
            return combination([(b.offset, a) if a.terms else (a.offset, b)])
        return self.power(a, Form((), mpq(2))) if a == b else self.node("*", a, b)

    def power(self, base: Form, exponent: Form) -> Form:
        n = natural_number(exponent)
        if n in (0, 1):
            return base if n else Form((), ONE)
        return self.node("^", base, exponent)

    def _larger(self, a: Form, b: Form) -> Form:
        return self.node("max", a, b, switch=combination([(ONE, a), (-ONE, b)]))


def rational_constant(form: Form) -> mpq | None:
    return form.offset if not form.terms and isinstance(form.offset, mpq) else None


def natural_number(form: Form) -> int | None:
    value = rational_constant(form)
    return None if value is None or value < 0 or value.denominator != 1 else int(value)
