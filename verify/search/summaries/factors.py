"""Sees products in sums of squares, so that ranges and errors pass through them sharply."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.formula import ONE, rational_value
from verify.kernel.nodes import CONSTANT, UNIT, Form, combined, difference, ratio, scaled


class Square(NamedTuple):
    """A sum holds weight * value^2, from a block whose argument is value + zero."""

    value: Form
    zero: mpq
    weight: mpq
    is_centred: bool  # the value takes both signs


def _varying(form: Form) -> Form:
    return {index: c for index, c in form.items() if index != CONSTANT}


def _direction(form: Form) -> object:
    return frozenset(scaled(1 / form[max(form)], form).items())


class Squares:
    """Remembers the values that have been squared, since a later product may share one."""

    def __init__(self) -> None:
        self._known: dict[object, Form] = {}
        self._holding: dict[int, list[Form]] = {}

    def factored(self, squares: Sequence[Square]) -> list[list[Form]]:
        """Terms for each argument, such that the squares of single terms cancel in the sum."""
        weights: dict[object, mpq] = {}  # of the squares of values whose last weight is 1
        for value, _, weight, _ in squares:
            key = _direction(value)
            weights[key] = weights.get(key, mpq(0)) + weight * value[max(value)] ** 2
            if self._known.setdefault(key, value) is value:
                for index in _varying(value):
                    self._holding.setdefault(index, []).append(value)
        terms: dict[int, list[Form]] = {}
        whole: set[object] = set()
        for place, square in sorted(enumerate(squares), key=lambda each: -len(each[1].value)):
            if _direction(square.value) not in whole and (
                pair := self._sum_of_two(square, weights)
            ):
                terms[place] = pair
                whole.update(map(_direction, pair))
        for place, square in enumerate(squares):
            for other, rival in enumerate(squares[:place]):
                is_free = whole.isdisjoint(map(_direction, (square.value, rival.value)))
                if (
                    is_free
                    and not {place, other} & terms.keys()
                    and (halves := _halves(square, rival))
                ):
                    terms[place], terms[other] = halves
        chosen = (terms.get(place, [square.value]) for place, square in enumerate(squares))
        return [
            [*each, combined([(ONE, s.value), (s.zero, UNIT), *((-ONE, term) for term in each)])]
            for each, s in zip(chosen, squares)
        ]

    def _sum_of_two(self, square: Square, weights: dict[object, mpq]) -> list[Form] | None:
        """(a + b)^2 - a^2 - b^2"""
        value, last = square.value, max(square.value)
        others = [known for known in reversed(self._holding[last]) if ratio(known, value) is None]
        for known in others:
            for pair in self._completed(value, known, others):
                if all(
                    weights.get(_direction(term)) in (None, -square.weight * term[max(term)] ** 2)
                    for term in pair
                ):
                    return pair
        return None

    def _completed(self, value: Form, known: Form, others: list[Form]) -> Iterator[list[Form]]:
        """Multiples of `known` and of another known value that add up to `value`."""
        last = max(value)
        first = scaled(value[last] / known[last], known)
        rest = difference(value, first)
        if _varying(rest):
            if _direction(rest) in self._known:
                yield [first, rest]
            return
        for other in others:  # all three differ by constants alone
            gap = difference(scaled(value[last] / other[last], other), first)
            if gap.keys() == {CONSTANT}:
                share = rest[CONSTANT] / gap[CONSTANT]
                yield [scaled(1 - share, first), difference(value, scaled(1 - share, first))]


def _halves(square: Square, rival: Square) -> tuple[list[Form], list[Form]] | None:
    """(a + b)^2 - (a - b)^2"""
    if not square.weight * rival.weight < 0 or len(square.value.keys() & rival.value.keys()) < 2:
        return None
    if (factor := rational_value("sqrt", [-rival.weight / square.weight])) is None:
        return None
    u, v = square.value, scaled(factor, rival.value)
    if not (square.is_centred and rival.is_centred):
        u, v = _varying(u), _varying(v)
    a, b = (combined([(ONE / 2, u), (sign / 2, v)]) for sign in (ONE, -ONE))
    if not (_varying(a) and _varying(b)):
        return None
    return [a, b], [scaled(1 / factor, a), scaled(-1 / factor, b)]
