"""From a graph of units to layers: what skips a layer is carried through it.

Layers are filled from the output back. Whatever a later unit needs from before the present layer is
one partial sum, carried as relu(z) if its signs show that z >= 0, else as relu(z) - relu(-z). A
network with other activations carries by identity units.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.api.networks.builder import Expression, Input, Node, Unit
from verify.api.networks.layers import to_row
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.network import IDENTITY, RELU, Activation, Layer, Net

_Terms = tuple[tuple[Node, Real], ...]  # by rising level


class _Pending(NamedTuple):
    """A unit whose weights wait for the layer before it: sign * terms + bias."""

    terms: _Terms
    bias: Real
    activation: Activation
    sign: int = 1


def _pending(value: Expression, activation: Activation) -> _Pending:
    value = value.through_ports()
    terms = sorted(value.terms.items(), key=lambda term: (term[0].level, term[0].serial))
    return _Pending(tuple(terms), value.offset, activation)


def _units_behind(outputs: Sequence[_Pending], inputs: Sequence[Node]) -> dict[Node, _Pending]:
    units: dict[Node, _Pending] = {}
    stack, declared = [node for output in outputs for node, _ in output.terms], set(inputs)
    while stack:
        node = stack.pop()
        if isinstance(node, Input) and node not in declared:
            raise InputError(f"the outputs depend on {node.name}, which is not among the inputs")
        if isinstance(node, Unit) and node not in units:
            units[node] = _pending(node.argument, node.activation)
            stack += [node for node, _ in units[node].terms]
    return units


def _known_sign(terms: _Terms) -> int:
    """1 or -1 if all terms are ReLU units with weights of that sign, else 0."""
    sign = 1 if isinstance(terms[-1][1], mpq) and terms[-1][1] > 0 else -1
    uniform = all(
        isinstance(node, Unit) and isinstance(c, mpq) and c * sign > 0 for node, c in terms
    )
    return sign if uniform else 0


class _Carriers:
    """The units that carry partial sums through one layer, placed after `units`."""

    def __init__(self, units: list[_Pending], *, by_relu: bool) -> None:
        self.units, self._by_relu = units, by_relu
        self._carried: dict[object, list[tuple[_Terms, dict[int, Real]]]] = {}

    def carry(self, terms: _Terms) -> dict[int, Real]:
        """Weights on this layer that rebuild the sum of `terms`."""
        scale: Real = ONE
        if len(terms) == 1:
            scale, terms = terms[0][1], ((terms[0][0], ONE),)
        similar = self._carried.setdefault((len(terms), terms[0][0], terms[-1][0]), [])
        for known, weights in similar:
            if (ratio := _ratio(terms, known)) is not None:
                return {column: scale * ratio * weight for column, weight in weights.items()}
        signs = [1] if not self._by_relu else [sign] if (sign := _known_sign(terms)) else [1, -1]
        weights = {len(self.units) + i: mpq(sign) for i, sign in enumerate(signs)}
        activation = RELU if self._by_relu else IDENTITY
        self.units += [_Pending(terms, ZERO, activation, sign) for sign in signs]
        similar.append((terms, weights))
        return {column: scale * weight for column, weight in weights.items()}

    def carry_each(self, terms: _Terms) -> dict[int, Real]:
        return {column: w for term in terms for column, w in self.carry((term,)).items()}


def _ratio(terms: _Terms, known: _Terms) -> mpq | None:
    if terms == known:
        return ONE
    a, b = terms[0][1], known[0][1]
    if not (isinstance(a, mpq) and isinstance(b, mpq)):
        return None
    ratio = a / b
    return ratio if all(m is n and c == ratio * d for (m, c), (n, d) in zip(terms, known)) else None


def _carried(
    units: list[_Pending], skips: list[_Terms], *, by_relu: bool
) -> tuple[list[_Pending], list[dict[int, Real]]]:
    """Carry each partial sum, or each of their terms if that takes fewer units."""
    sums = _Carriers(list(units), by_relu=by_relu)
    rows = [sums.carry(terms) if terms else {} for terms in skips]
    if max(map(len, skips)) < len(sums.units) - len(units):
        singles = _Carriers(list(units), by_relu=by_relu)
        single_rows = [singles.carry_each(terms) for terms in skips]
        if len(singles.units) < len(sums.units):
            return singles.units, single_rows
    return sums.units, rows


def lay_out(inputs: Sequence[Node], outputs: Sequence[Expression]) -> Net:
    waiting = [_pending(output, IDENTITY) for output in outputs]
    units = _units_behind(waiting, inputs)
    by_relu = all(unit.activation == RELU for unit in units.values())
    by_level: dict[int, list[Node]] = {}
    for node in sorted(units, key=lambda node: node.serial):
        by_level.setdefault(node.level, []).append(node)

    layers = []
    for level in range(max(by_level, default=0), -1, -1):
        present = by_level.get(level, []) if level else inputs
        column = {node: index for index, node in enumerate(present)}
        ends = [bisect_left(unit.terms, level, key=lambda term: term[0].level) for unit in waiting]
        skips = [unit.terms[:end] for unit, end in zip(waiting, ends)]
        below, rows = _carried([units[n] for n in present if level], skips, by_relu=by_relu)
        for row, unit, end in zip(rows, waiting, ends):
            row.update((column[node], c) for node, c in unit.terms[end:])
            if unit.sign < 0:
                row.update({j: -c for j, c in row.items()})
        biases, activations = zip(*((unit.bias, unit.activation) for unit in waiting))
        layers.append(Layer(tuple(map(to_row, rows)), biases, activations))
        waiting = below or [_Pending((), ZERO, RELU)]
    return Net(len(inputs), tuple(reversed(layers)))
