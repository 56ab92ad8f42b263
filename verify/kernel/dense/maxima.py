"""Values on one box, as an affine form plus multiples of maxima of affine forms.

With P and Q maxima of affine forms, relu(P - Q) = max(P, Q) - Q, and max(P, Q) is the maximum of
their union. A sum of maxima is the maximum of all sums of their forms. Each maximum is kept in a
normal form, so that equal ones cancel however they were built.
"""

from collections.abc import Callable, Iterable
from itertools import product
from math import prod
from typing import TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended
from verify.kernel.dense.boxes import outer_ends
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Form,
    Linear,
    Node,
    Product,
    Relu,
    combined,
    forms_of,
    rational_of,
    scaled,
)
from verify.kernel.region import Part

MOST_FORMS = 2**13
_MOST_PAIRS = 2**19  # of forms, in a sum of two maxima
_MOST_COMPARISONS = 2**18  # of two forms in full, with sums
_MOST_CHOICES = 2**10
_FORMS_PER_CORNER = 16  # with more, in few inputs, cells are the better picture
_OPAQUE_PER_INPUT = 4
MISFIT = "the network is not a difference of two maxima of affine forms"

_Key: TypeAlias = tuple[tuple[int, mpq], ...]


def minus(left: Form, right: Form) -> Form:
    """Most of the time is spent here, and `difference` would multiply every term."""
    total = dict(left)
    for node, c in right.items():
        if node not in total:
            total[node] = -c
        elif rest := total.pop(node) - c:
            total[node] = rest
    return total


def frozen(form: Form) -> _Key:
    return tuple(sorted(form.items()))


def _rank(form: Form) -> list[tuple[int, int, mpq]]:
    """Sorts forms by their coefficients in turn: an order that shifting and scaling both keep."""
    terms = [(1, -node, c) if c > 0 else (-1, node, c) for node, c in sorted(form.items())]
    return [*terms, (0, 0, ZERO)]


def _leading(form: Form) -> mpq:
    return abs(form[min(form)])


class Maxima:
    """Its forms are over 1, the inputs, and then symbols, none of which is ever negative.

    With `sums`, sums of maxima are multiplied out. Without, a ReLU of one stays an opaque symbol,
    in the hope that it cancels.
    """

    def __init__(self, graph: Graph, part: Part, tick: Callable[[], None], *, sums: bool) -> None:
        self._graph, self._tick, self._sums = graph, tick, sums
        self._low, self._high = outer_ends(part)
        self._inputs = len(graph.inputs)
        self._level = 4 ** (self._inputs + 1) // 3  # every other bit
        self._values: dict[int, Form] = {CONSTANT: UNIT}  # of the graph's nodes
        for index, (low, high) in enumerate(zip(self._low[1:], self._high[1:]), 1):
            is_fixed = isinstance(low, mpq) and low >= high  # above it only if the part is empty
            self._values[index] = graph.rational(mpq(low)) if is_fixed else {index: ONE}
        self._comparisons = 0
        self._symbols: dict[object, int] = {}
        self._members: dict[int, list[Form]] = {}
        self._by_second: dict[_Key, list[int]] = {}

    def values(self, roots: list[Form]) -> list[Form]:
        graph = self._graph
        for index in graph.cone([*graph.partial, *(node for root in roots for node in root)]):
            if index not in self._values:
                self._tick()
                node = graph.nodes[index]
                self._values[index] = self._of_node(node, list(map(self._value, forms_of(node))))
        return list(map(self._value, roots))

    def _value(self, form: Form) -> Form:
        return combined([(c, self._values[node]) for node, c in form.items()])

    def _of_node(self, node: Node, args: list[Form]) -> Form:
        if isinstance(node, Linear | Relu):
            return args[0] if isinstance(node, Linear) else self._relu(args[0])
        numbers = list(map(rational_of, args))
        if isinstance(node, Product):
            for number, other in zip(numbers, args[::-1]):
                if number is not None:
                    return scaled(number, other)
        if None in numbers or rational_of(value := Graph(0).of_node(node, args)) is None:
            raise Inapplicable(MISFIT)
        return value

    def enclose_above(self, affine: Form) -> Extended:
        total = ZERO
        for node, c in affine.items():
            end = self._high[node] if c > 0 else self._low[node]
            if isinstance(end, float):
                return INFINITY
            total += c * end
        return total

    def _terms(self, form: Form) -> tuple[Form, Form, Form]:
        """form = affine + added - taken, with positive weights on the symbols of the last two."""
        affine: Form = {}
        added, taken = affine.copy(), affine.copy()
        for node, c in sorted(form.items()):
            if node <= self._inputs:
                affine[node] = c
            else:
                (added if c > 0 else taken)[node] = abs(c)
        return affine, added, taken

    def _fits(self, *sums: Form) -> bool:
        return all((self._sums or len(s) < 2) and s.keys() <= self._members.keys() for s in sums)

    def difference(self, form: Form) -> tuple[list[Form], list[Form]]:
        """Sorted lists P and Q of affine forms, with form = max P - max Q."""
        affine, added, taken = self._terms(form)
        if not self._fits(added, taken):
            raise Inapplicable(MISFIT)
        plus, less = self._expanded(affine, added), self._expanded({}, taken)
        return sorted(plus, key=_rank), sorted(less, key=_rank)

    def _expanded(self, affine: Form, symbols: Form) -> list[Form]:
        """The forms whose maximum is `affine` + `symbols`."""
        forms = [affine]
        for symbol, weight in symbols.items():
            negated = [scaled(-weight, member) for member in self._members[symbol]]
            if len(forms) == 1:
                forms = [minus(forms[0], member) for member in negated]
                continue
            if len(forms) * len(negated) > _MOST_PAIRS:
                raise Inapplicable(f"a sum of maxima has more than {_MOST_PAIRS} affine forms")
            sums: dict[_Key, Form] = {}
            for form in forms:
                self._tick()
                sums.update((frozen(each), each) for each in (minus(form, m) for m in negated))
                self._require_few(len(sums))
            forms = list(sums.values())
            forms = self._unbeaten(forms, forms)
        return forms

    def _require_few(self, count: int, forms: Iterable[Form] = ()) -> None:
        if count > MOST_FORMS:
            raise Inapplicable(f"a maximum has more than {MOST_FORMS} affine forms")
        inputs = set().union(*forms) - {CONSTANT} if self._sums else None
        if inputs and count > _FORMS_PER_CORNER << len(inputs):
            raise Inapplicable(f"a maximum has {count} affine forms in {len(inputs)} input(s)")

    def _outline(self, form: Form) -> tuple[_Key, mpq, int]:
        """What shows quickly that a form is not below another: its slopes on whole lines, its value
        at a corner, and for each input one bit if it is level from there, and two if it rises."""
        free, corner, signs = [], ZERO, self._level
        for node, c in form.items():
            low, high = self._low[node], self._high[node]
            if isinstance(end := low if isinstance(low, mpq) else high, float):
                free.append((node, c))
                continue
            corner += c * end
            if node != CONSTANT:
                signs ^= (2 if (c > 0) == (end is low) else 1) << 2 * node
        return tuple(sorted(free)), corner, signs

    def _unbeaten(self, forms: list[Form], rivals: list[Form]) -> list[Form]:
        """`forms`, without those that some other rival is at least as large as on the whole box."""
        alike: dict[_Key, dict[mpq, list[tuple[int, Form]]]] = {}
        for rival in rivals:
            free, corner, signs = self._outline(rival)
            alike.setdefault(free, {}).setdefault(corner, []).append((signs, rival))
        kept = []
        for form in forms:
            self._tick()
            free, corner, signs = self._outline(form)
            suspects = [
                rival
                for at, group in alike.get(free, {}).items()
                if corner <= at
                for needed in [signs if corner == at else 0]
                for others, rival in group
                if needed & others == needed and rival is not form
            ]
            if not any(self._is_below(form, rival) for rival in suspects):
                kept.append(form)
        return kept

    def _is_below(self, form: Form, rival: Form) -> bool:
        self._comparisons += self._sums
        if self._comparisons > _MOST_COMPARISONS:
            raise Inapplicable(f"the maxima take more than {_MOST_COMPARISONS} comparisons")
        return self.enclose_above(minus(form, rival)) <= 0

    def _is_never_positive(self, form: Form) -> bool:
        """True only if that is proved. No symbol is negative, so those taken can go."""
        affine, added, _ = self._terms(form)
        choices = [[(c, f) for f in self._members.get(node, ())] for node, c in added.items()]
        return 0 < prod(map(len, choices)) <= _MOST_CHOICES and all(
            self.enclose_above(combined([(ONE, affine), *choice])) <= 0
            for choice in product(*choices)
        )

    def _symbol(self, key: object) -> int:
        return self._symbols.setdefault(key, self._inputs + 1 + len(self._symbols))

    def _opaque_relu(self, form: Form) -> Form:
        scale = form[min(form)]
        unit = {self._symbol(frozenset(scaled(1 / scale, form).items())): abs(scale)}
        if len(self._symbols) - len(self._members) > _OPAQUE_PER_INPUT * self._inputs + 1:
            raise Inapplicable(MISFIT)
        return unit if scale > 0 else combined([(ONE, form), (ONE, unit)])

    def _maximum(self, forms: list[Form], *, factored: bool) -> Form:
        """max(forms) = first + scale * symbol, whose first form is 0, and next leads with 1."""
        self._require_few(len(forms), forms)
        first, *others = sorted(forms, key=_rank)
        if not others:
            return first
        others = [minus(form, first) for form in others]
        scale = _leading(others[0])
        members = [{}, *(scaled(1 / scale, form) for form in others)]
        key = tuple(map(frozen, members))
        if factored and key not in self._symbols and (factors := self._factors(members)):
            return combined([(ONE, first), (scale, factors)])
        if (symbol := self._symbol(key)) not in self._members:
            self._members[symbol] = members
            self._by_second.setdefault(key[1], []).append(symbol)
        return {**first, symbol: scale}

    def _factors(self, forms: list[Form]) -> Form | None:
        """max(forms), if the forms are all the sums of those of a known maximum and of some others.

        Elimination, as of a vertex from a graph, leaves such common factors at every step.
        """
        known = set(map(frozen, forms))
        candidates = [
            (symbol, _leading(form))
            for form in forms[1:]
            for symbol in self._by_second.get(frozen(scaled(1 / _leading(form), form)), ())
        ]
        for symbol, scale in sorted(candidates, key=lambda each: -len(self._members[each[0]])):
            self._tick()
            negated = [scaled(-scale, member) for member in self._members[symbol]]

            def fits(shift: Form, negated: list[Form] = negated) -> bool:
                return all(frozen(minus(shift, member)) in known for member in negated)

            if fits({}) and fits(combined([(ONE, forms[-1]), (ONE, negated[-1])])):
                shifts = list(filter(fits, forms))
                if {frozen(minus(shift, m)) for shift in shifts for m in negated} == known:
                    rest = self._maximum(shifts, factored=True)
                    return combined([(ONE, rest), (scale, {symbol: ONE})])
        return None

    def _relu(self, form: Form) -> Form:
        affine, added, taken = self._terms(form)
        is_sum = max(len(added), len(taken)) > 1
        if is_sum or not self._fits(added, taken):
            if self._is_never_positive(form):
                return {}
            if self._is_never_positive(scaled(-1, form)):
                return form
            if not self._fits(added, taken):
                return self._opaque_relu(form)
        plus, less = self._expanded(affine, added), self._expanded({}, taken)
        if not (plus := self._unbeaten(plus, less)):
            return {}
        less = self._unbeaten(less, plus)
        if is_sum and not less:
            return form
        return minus(self._maximum(plus + less, factored=is_sum), taken)
