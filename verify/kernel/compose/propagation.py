"""Carries ranges and errors along the wires, over one box of inputs.

Each wire's actual value is compared with an *ideal* formula in the inputs, in which every block is
replaced by the formula that it approximates. Each use of a block adds its own error.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.compose.wiring import Affine, Wiring
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Formula, Variable, bits, call, substitute

_LARGEST_IDEAL = 100_000
_DEEPEST_IDEAL = 150


class Interval(NamedTuple):
    low: mpq
    high: mpq

    def __str__(self) -> str:
        return f"[{self.low}, {self.high}]"

    @property
    def size(self) -> mpq:
        return max(-self.low, self.high)

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def times(self, other: Interval) -> Interval:
        corners = [a * b for a in self for b in other]
        return Interval(min(corners), max(corners))

    def hull(self, other: Interval) -> Interval:
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def holds(self, other: Interval) -> bool:
        return self.low <= other.low and other.high <= self.high


class Pair(NamedTuple):
    """Two numbers that both lie in `span` and differ by at most `gap`."""

    span: Interval
    gap: mpq = ZERO


def _times(a: Pair, b: Pair) -> Pair:
    span = a.span.times(b.span)
    if max(map(bits, span)) > limits.NUMBER_BITS:  # each squaring doubles them
        raise Inapplicable(f"the range of a wire needs over {limits.NUMBER_BITS} bits")
    return Pair(span, a.span.size * b.gap + b.span.size * a.gap)


class Pairs(Algebra[Pair]):
    def rational(self, value: mpq) -> Pair:
        return Pair(Interval(value, value))

    def apply(self, op: str, args: Sequence[Pair]) -> Pair:
        spans = [arg.span for arg in args]
        fixed = spans[-1].low if args and spans[-1].low == spans[-1].high else None
        match op:
            case "+":
                return Pair(reduce(Interval.plus, spans), sum((arg.gap for arg in args), ZERO))
            case "*":
                return reduce(_times, args)
            case "neg":
                return _times(self.rational(-ONE), args[0])
            case "/" if fixed:
                return _times(self.rational(1 / fixed), args[0])
            case "^" if fixed is not None and fixed in range(1, 65):
                base = args[0] if fixed % 2 else self.apply("abs", [args[0]])
                return reduce(_times, [base] * int(fixed))
            case "abs":
                low, high = spans[0]
                return Pair(Interval(max(low, -high, ZERO), spans[0].size), args[0].gap)
            case "relu":
                return self.apply("max", [args[0], self.rational(ZERO)])
            case "max" | "min":
                ends = map(max if op == "max" else min, zip(*spans))
                return Pair(Interval(*ends), max(arg.gap for arg in args))
        raise Inapplicable(f"a block's formula cannot use {op} in this way")


class Guarantee(NamedTuple):
    """What lemmas show of one output of a block: bounds on output - formula, and on the output."""

    error: Interval
    low: mpq | None = None
    high: mpq | None = None


_EXACT = Guarantee(Interval(ZERO, ZERO))


class Wire(NamedTuple):
    actual: Interval
    pair: Pair  # the actual and the ideal value
    ideal: Formula
    size: int = 1  # of the ideal, in nodes of its tree
    depth: int = 0


def _fixed(value: mpq) -> Wire:
    return Wire(Interval(value, value), Pair(Interval(value, value)), value)


def _size_and_depth(formula: Formula, wires: Mapping[str, Wire]) -> tuple[int, int]:
    if isinstance(formula, Call):
        sizes, depths = zip(*(_size_and_depth(arg, wires) for arg in formula.args))
        return 1 + sum(sizes), 1 + max(depths)
    wire = wires[formula.name] if isinstance(formula, Variable) else _fixed(formula)
    return wire.size, wire.depth


def _through(formula: Formula, wires: Mapping[str, Wire], lemma: Guarantee = _EXACT) -> Wire:
    """The output of a part that `lemma` compares with `formula`, when it is fed `wires`."""
    at_actual = Pairs().formula(formula, {name: Pair(wire.actual) for name, wire in wires.items()})
    low, high = at_actual.span.plus(lemma.error)
    actual = Interval(
        low if lemma.low is None else max(low, lemma.low),
        high if lemma.high is None else min(high, lemma.high),
    )
    if actual.low == actual.high:
        return _fixed(actual.low)  # the ideal is ours to choose, and this one has no error
    size, depth = _size_and_depth(formula, wires)
    if size > _LARGEST_IDEAL or depth > _DEEPEST_IDEAL:
        raise Inapplicable("with formulas for its blocks, the network is too large a formula")
    # |part(u) - f(v)| <= |part(u) - f(u)| + |f(u) - f(v)|, for u actual and v ideal.
    span, gap = Pairs().formula(formula, {name: wire.pair for name, wire in wires.items()})
    ideal = substitute(formula, {name: wire.ideal for name, wire in wires.items()})
    return Wire(actual, Pair(span.hull(actual), gap + lemma.error.size), ideal, size, depth)


def _affine(affine: Affine, wires: Sequence[Wire]) -> Wire:
    if list(affine.values()) == [ONE]:
        return wires[next(iter(affine))]
    terms = [call("*", c, Variable(str(index))) for index, c in affine.items()]
    return _through(call("+", *terms or [ZERO]), {str(index): wires[index] for index in affine})


def _relu(wire: Wire) -> Wire:
    return wire if wire.actual.low >= 0 else _through(call("relu", Variable("z")), {"z": wire})


# Given a use's number, its block's number and the ranges of its arguments.
Lemmas = Callable[[int, int, list[Interval]], Sequence[Guarantee]]


def propagate(
    wiring: Wiring,
    variables: Sequence[str],
    box: Sequence[Interval],
    lemmas: Lemmas,
    tick: Callable[[], None],
) -> list[Wire]:
    """The network's outputs on `box`."""
    wires = [_fixed(ONE), *(Wire(span, Pair(span), Variable(x)) for x, span in zip(variables, box))]
    for number, (index, arguments) in enumerate(wiring.uses):
        tick()
        given = [_affine(argument, wires) for argument in arguments]
        if index is None:
            wires.append(_relu(given[0]))
            continue
        block, guarantees = wiring.blocks[index], lemmas(number, index, [w.actual for w in given])
        named = dict(zip(block.variables, given))
        wires += [_through(f, named, lemma) for f, lemma in zip(block.formulas, guarantees)]
    return [_affine(output, wires) for output in wiring.outputs]
