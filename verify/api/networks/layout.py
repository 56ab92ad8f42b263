"""From a graph of units to layers: what skips a layer is carried through it.

Layers are filled from the output back. Whatever a later unit needs from before the present layer is
one partial sum, carried as relu(z) if its signs show that z >= 0, else as relu(z) - relu(-z). A
network with other activations carries by identity units.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress, groupby, islice, starmap
from operator import eq
from typing import NamedTuple

from gmpy2 import mpq

from verify.api.networks.builder import Expression
from verify.api.networks.layers import to_row
from verify.api.networks.nodes import Input, Node, Subtotal, Unit, opened, opened_at, sign_of
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import IDENTITY, RELU, Activation, Layer, Net
from verify.search.memory import seldom_collecting

_Term = tuple[Node, Real]


class _Sum(NamedTuple):
    """The first `size` of `terms`, which are by rising level. The parts of a sum share them."""

    terms: Sequence[_Term]
    size: int
    signed: int  # how many terms from the start are units with rational weights of one sign

    @classmethod
    def of(cls, terms: Sequence[_Term]) -> _Sum:
        sign, run = next(groupby(starmap(sign_of, terms)), (0, ()))
        return cls(terms, len(terms), len(list(run)) if sign else 0)

    def opened(self, level: int) -> _Sum:
        """Without a Subtotal of this level, which is the last that it has."""
        last = self.terms[self.before(level).size : self.size]
        if not any(isinstance(node, Subtotal) for node, _ in last):
            return self
        new = _in_order(opened_at(dict(last), level))
        kept = self.before(new[0][0].level if new else level).size
        rest = _in_order(opened_at(dict(self.terms[kept : self.size]), level))
        terms, signed = [*self.terms[:kept], *rest], min(self.signed, kept)
        if signed == kept:
            signed += _Sum.of([*terms[:kept][:1], *rest]).signed - (kept > 0)
        return _Sum(terms, len(terms), signed)

    def before(self, level: int) -> _Sum:
        size = bisect_left(self.terms, level, hi=self.size, key=lambda term: term[0].level)
        return self._replace(size=size)

    def each(self) -> Iterator[_Term]:
        return islice(self.terms, self.size)

    @property
    def signs(self) -> list[int]:
        """Those that it can take, if its units are ReLUs."""
        return [1, -1] if self.size > self.signed else [sign_of(*self.terms[0])]


class _Pending(NamedTuple):
    """A unit whose weights wait for the layer before it: sign * sum + bias."""

    sum: _Sum
    bias: Real
    activation: Activation
    sign: int = 1
    others: tuple[_Pending, ...] = ()  # the further arguments of a gate


def _in_order(terms: dict[Node, Real]) -> list[_Term]:
    # Sums that were made just before a stream got its first Subtotal must still match it.
    terms = opened(terms, lambda node: node.is_first)
    return sorted(terms.items(), key=lambda term: (term[0].level, term[0].serial))


def _pending(value: Expression, activation: Activation = IDENTITY) -> _Pending:
    value = value.through_ports()
    return _Pending(_Sum.of(_in_order(value.terms)), value.offset, activation)


def _units_behind(
    outputs: Sequence[_Pending], inputs: Sequence[Node]
) -> tuple[dict[Node, _Pending], bool]:
    """With whether a Subtotal is on the way to them."""
    units: dict[Node, _Pending] = {}
    stack, seen = [node for output in outputs for node, _ in output.sum.terms], set(inputs)
    while stack:
        if (node := stack.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, Input):
            raise InputError(f"the outputs depend on {node.name}, which is not among the inputs")
        if isinstance(node, Subtotal):
            stack += node.value.terms
        elif isinstance(node, Unit):
            first, *others = (_pending(each, node.activation) for each in node.arguments)
            units[node] = first._replace(others=tuple(others)) if others else first
            stack += [node for each in (first, *others) for node, _ in each.sum.terms]
    return units, any(isinstance(node, Subtotal) for node in seen)


class _Carriers:
    """The units that carry partial sums through one layer, placed after `units`."""

    def __init__(self, units: list[_Pending], *, by_relu: bool) -> None:
        self.units, self._by_relu = units, by_relu
        self._carried: dict[object, list[tuple[_Sum, dict[int, Real]]]] = {}
        self._singles: dict[Node, dict[int, Real]] = {}

    def carry(self, skip: _Sum) -> dict[int, Real]:
        """Weights on this layer that rebuild `skip`."""
        if not skip.size:
            return {}
        (first, weight), (last, _) = skip.terms[0], skip.terms[skip.size - 1]
        scale, skip = (weight, _Sum.of([(first, ONE)])) if skip.size == 1 else (ONE, skip)
        similar = self._carried.setdefault((skip.size, first, last), [])
        for known, weights in similar:
            if (ratio := _ratio(skip, known)) is not None:
                return {column: scale * ratio * weight for column, weight in weights.items()}
        signs, activation = (skip.signs, RELU) if self._by_relu else ([1], IDENTITY)
        weights = {len(self.units) + i: mpq(sign) for i, sign in enumerate(signs)}
        self.units += [_Pending(skip, ZERO, activation, sign) for sign in signs]
        similar.append((skip, weights))
        return {column: scale * weight for column, weight in weights.items()}

    def carry_each(self, skip: _Sum) -> dict[int, Real]:
        for node, _ in skip.each():
            if node not in self._singles:
                self._singles[node] = self.carry(_Sum.of([(node, ONE)]))
        return {j: c * sign for node, c in skip.each() for j, sign in self._singles[node].items()}


def _ratio(skip: _Sum, known: _Sum) -> mpq | None:
    """skip / known, for sums of one size, if that is a rational number."""
    if skip.terms is known.terms or all(map(eq, skip.each(), known.each())):
        return ONE
    a, b = skip.terms[0][1], known.terms[0][1]
    if not (isinstance(a, mpq) and isinstance(b, mpq)):
        return None
    ratio, pairs = a / b, zip(skip.each(), known.each())
    return ratio if all(m is n and c == ratio * d for (m, c), (n, d) in pairs) else None


def _carried(
    units: list[_Pending], skips: list[_Sum], *, by_relu: bool, has_streams: bool
) -> tuple[list[_Pending], list[dict[int, Real]]]:
    """Carry each partial sum, or each of their terms if that takes fewer units."""
    sums = _Carriers(list(units), by_relu=by_relu)
    rows = list(map(sums.carry, skips))
    carriers = len(sums.units) - len(units)
    is_short = [skip.size < carriers for skip in skips]
    nodes = (node for skip in compress(skips, is_short) for node, _ in skip.each())
    if (any(is_short) if has_streams else all(is_short)) and len(set(nodes)) < carriers:
        singles = _Carriers(list(units), by_relu=by_relu)
        single_rows = [
            singles.carry_each(skip) if short else singles.carry(skip)
            for skip, short in zip(skips, is_short)
        ]
        if len(singles.units) < len(sums.units):
            return singles.units, single_rows
    return sums.units, rows


@seldom_collecting()
def lay_out(inputs: Sequence[Node], outputs: Sequence[Expression]) -> Net:
    waiting = [_pending(output) for output in outputs]
    units, has_streams = _units_behind(waiting, inputs)
    by_relu = all(unit.activation == RELU for unit in units.values())
    layers = []
    for level in range(max((node.level for node in units), default=0), -1, -1):
        readers = [*waiting, *(other for unit in waiting for other in unit.others)]
        sums = [unit.sum.opened(level) for unit in readers]
        skips = [each.before(level) for each in sums]
        lasts = [each.terms[skip.size : each.size] for each, skip in zip(sums, skips)]
        read = {node.serial: node for last in lasts for node, _ in last}
        present = [read[serial] for serial in sorted(read)] if level else inputs
        column = {node: index for index, node in enumerate(present)}
        below, rows = _carried(
            [units[n] for n in present if level], skips, by_relu=by_relu, has_streams=has_streams
        )
        for row, unit, last in zip(rows, readers, lasts):
            row.update((column[node], c) for node, c in last)
            if unit.sign < 0:
                row.update({j: -c for j, c in row.items()})
        affine = [(to_row(row), unit.bias) for row, unit in zip(rows, readers)]
        further = iter(affine[len(waiting) :])
        activations = tuple(
            unit.activation._replace(others=tuple(islice(further, len(unit.others))))
            if unit.others
            else unit.activation
            for unit in waiting
        )
        weights, biases = zip(*affine[: len(waiting)])
        layers.append(Layer(weights, biases, activations))
        waiting = below or [_Pending(_Sum.of(()), ZERO, RELU)]
    return Net(len(inputs), tuple(reversed(layers)))
