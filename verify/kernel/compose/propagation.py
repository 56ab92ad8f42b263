"""Carries ranges and errors along the wires, over one box of inputs.

Each wire's actual value is compared with an *ideal* formula in the inputs, in which every block is
replaced by the formula that it approximates. Each use of a block adds its own error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.compose.wiring import Affine, Block, Wiring
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO, Call, Formula, Variable, call, substitute

_LARGEST_IDEAL = 100_000  # nodes, counted as a tree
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
    return Pair(a.span.times(b.span), a.span.size * b.gap + b.span.size * a.gap)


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
                base = args[0] if fixed % 2 else self.apply("abs", args[:1])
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


class Wire(NamedTuple):
    actual: Interval
    pair: Pair  # the actual and the ideal value
    ideal: Formula
    size: int = 1
    depth: int = 0


def _fixed(value: mpq) -> Wire:
    return Wire(Interval(value, value), Pair(Interval(value, value)), value)


def _wire(actual: Interval, pair: Pair, ideal: Formula, sources: Sequence[Wire], size: int) -> Wire:
    if actual.low == actual.high:
        return _fixed(actual.low)  # the ideal is ours to choose, and this one has no error
    depth = 2 + max(source.depth for source in sources)
    if size > _LARGEST_IDEAL or depth > _DEEPEST_IDEAL:
        raise Inapplicable("too much of the network lies outside its blocks")
    return Wire(actual, pair._replace(span=pair.span.hull(actual)), ideal, size, depth)


def _affine(affine: Affine, wires: Sequence[Wire]) -> Wire:
    sources = [wires[index] for index in affine]
    if list(affine.values()) in ([], [ONE]):
        return sources[0] if sources else _fixed(ZERO)
    terms = [(Interval(c, c), wires[index]) for index, c in affine.items()]
    actual = reduce(Interval.plus, (c.times(wire.actual) for c, wire in terms))
    pair = Pairs().apply("+", [_times(Pair(c), wire.pair) for c, wire in terms])
    ideal = call("+", *(call("*", c.low, wire.ideal) for c, wire in terms))
    return _wire(actual, pair, ideal, sources, sum(source.size + 2 for source in sources))


def _relu(wire: Wire) -> Wire:
    if wire.actual.low >= 0:
        return wire
    actual, pair = Interval(ZERO, max(wire.actual.high, ZERO)), Pairs().apply("relu", [wire.pair])
    return _wire(actual, pair, call("relu", wire.ideal), [wire], wire.size + 1)


def _size(formula: Formula, sizes: dict[str, int]) -> int:
    if isinstance(formula, Call):
        return 1 + sum(_size(arg, sizes) for arg in formula.args)
    return sizes[formula.name] if isinstance(formula, Variable) else 1


def _through_block(block: Block, formula: Formula, given: Sequence[Wire], lemma: Guarantee) -> Wire:
    named = dict(zip(block.variables, given))
    # |block(u) - f(v)| <= |block(u) - f(u)| + |f(u) - f(v)|, for u actual and v ideal.
    span, gap = Pairs().formula(formula, {name: wire.pair for name, wire in named.items()})
    at_actual = Pairs().formula(formula, {name: Pair(wire.actual) for name, wire in named.items()})
    low, high = at_actual.span.plus(lemma.error)
    actual = Interval(
        low if lemma.low is None else max(low, lemma.low),
        high if lemma.high is None else min(high, lemma.high),
    )
    ideal = substitute(formula, {name: wire.ideal for name, wire in named.items()})
    size = _size(formula, {name: wire.size for name, wire in named.items()})
    return _wire(actual, Pair(span, gap + lemma.error.size), ideal, given, size)


# Given a use's number, its block's number and the ranges of its arguments.
Lemmas = Callable[[int, int, list[Interval]], Sequence[Guarantee]]


def propagate(
    wiring: Wiring, variables: Sequence[str], box: Sequence[Interval], lemmas: Lemmas
) -> list[Wire]:
    """The network's outputs on `box`."""
    wires = [_fixed(ONE), *(Wire(span, Pair(span), Variable(x)) for x, span in zip(variables, box))]
    for number, (index, arguments) in enumerate(wiring.uses):
        given = [_affine(argument, wires) for argument in arguments]
        if index is None:
            wires.append(_relu(given[0]))
            continue
        block, guarantees = wiring.blocks[index], lemmas(number, index, [w.actual for w in given])
        wires += [_through_block(block, f, given, g) for f, g in zip(block.formulas, guarantees)]
    return [_affine(output, wires) for output in wiring.outputs]
