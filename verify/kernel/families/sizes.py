"""The rule `size`: depth, width and the other sizes of every member.

What skips a layer is carried through it by at most two units for each sum that is read later, so
for a network that the builder lays out, all sizes but the depth are bounded from above only.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import Size
from verify.kernel.families.folds import folded
from verify.kernel.families.layers import Drawing, Layers, Reader
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.fields import Json, fields


class _Carried(NamedTuple):
    form: Sum
    first: Sum
    last: Sum


class _Counter:
    def __init__(self, layers: Layers) -> None:
        self.layers, self.space = layers, layers.space

    def _skipping(self, reader: Reader) -> Sum:
        """The terms that are not in the layer just before the reader."""
        layers = self.layers
        return Sum.total(
            c * Sum.symbol(name)
            for name, c in layers.terms(reader.form).items()
            if name and not self.space.holds(layers.nodes[name].first + 1 - reader.level)
        )

    def _size(self, form: Sum) -> Sum:
        return Sum.total(node.copies for node in self.layers.read(form).values())

    def _lowest(self, levels: Sequence[Sum]) -> Sum:
        return self.space.least(levels)

    def _may_meet(self, first: Sum, last: Sum, level: Sum) -> bool:
        return not (self.space.holds(first - level - 1) or self.space.holds(level - last - 1))

    def carried(self, drawing: Drawing) -> list[_Carried]:
        found: dict[Sum, _Carried] = {}
        for reader in (*drawing.readers, *drawing.lasting):
            if form := self._skipping(reader):
                nodes = self.layers.read(form)
                key = (
                    Sum.symbol(min(nodes))
                    if len(nodes) == 1
                    else form * (1 / form.terms[max(form.terms)])
                )
                last = self.layers.highest(
                    [reader.level - 1, *([found[key].last] if key in found else [])]
                )
                found[key] = _Carried(
                    form, self._lowest([n.first for n in nodes.values()]) + 1, last
                )
        # Where sums meet, the builder may carry their terms singly, and goes on so further down.
        sums = list(found.values())
        for _ in sums:
            for place, each in enumerate(sums):
                starts = [
                    other.first
                    for other in sums
                    if self._size(other.form) != UNITY
                    and self._may_meet(other.first, other.last, each.first)
                ]
                sums[place] = each._replace(first=self._lowest([each.first, *starts]))
        return sums

    def width(self, drawing: Drawing) -> Sum:
        """The widest layer is one in which something starts."""
        spans = [(level, level, UNITY) for level in drawing.units]
        spans += [(level, level, number) for level, number in drawing.rows]
        spans += [(first, last, UNITY * 2) for _, first, last in self.carried(drawing)]
        spans += [(b.first, b.last, self.width(b.inside)) for b in drawing.bands]
        starts = dict.fromkeys(first for first, _, _ in spans)
        widths = (Sum.total(n for a, b, n in spans if self._may_meet(a, b, at)) for at in starts)
        return -self._lowest([NOTHING, *(-each for each in widths)])

    def _length(self, carried: _Carried) -> Sum:
        return -self._lowest([NOTHING, carried.first - carried.last - 1])

    def units(self, drawing: Drawing) -> Sum:
        carriers = Sum.total(self._length(each) * 2 for each in self.carried(drawing))
        inner = Sum.total(self.units(band.inside) * band.copies for band in drawing.bands)
        return carriers + inner + len(drawing.units) + Sum.total(n for _, n in drawing.rows)

    def weights(self, drawing: Drawing, *, is_alone: bool = True) -> Sum:
        carried = self.carried(drawing)
        is_alone &= len(carried) < 2
        total = Sum.total(self._length(each) * 4 + self._size(each.form) * 2 for each in carried)
        for reader in (*drawing.readers, *drawing.lasting):
            skipping = self._skipping(reader)
            through = Sum.of(bool(skipping)) if is_alone else self._size(skipping)
            own = self._size(reader.form - skipping) + int("" in self.layers.terms(reader.form))
            total += (own + through * 2) * reader.copies
        inner = (self.weights(b.inside, is_alone=not carried) * b.copies for b in drawing.bands)
        return total + Sum.total(inner)

    def entries(self, drawing: Drawing) -> Iterator[tuple[Sum, Sum]]:
        """The weights and biases that are read, each with how often."""
        for reader in (*drawing.readers, *drawing.lasting):
            yield from ((c, UNITY) for c in self.layers.terms(reader.form).values())
        for band in drawing.bands:
            yield from ((c, times * band.copies) for c, times in self.entries(band.inside))

    def _twins(self, name: str, form: Sum) -> Iterator[str]:
        nodes = self.layers.nodes
        others = (other for other in self.layers.read(form) if other != name)
        return (other for other in others if self.layers.may_be_equal(nodes[name], nodes[other]))

    def merged(self, drawing: Drawing) -> Iterator[Sum]:
        """The most weight that a unit gets in a member where others are equal to it."""
        for form, _, _ in (*drawing.readers, *drawing.lasting):
            weights = self.layers.terms(form)
            for name in self.layers.read(form):
                if twins := list(self._twins(name, form)):
                    yield Sum.total(self.space.function("abs", weights[n]) for n in (name, *twins))
        for band in drawing.bands:
            yield from self.merged(band.inside)

    def _sums(self, drawing: Drawing) -> Iterator[Sum]:
        yield from map(self._skipping, (*drawing.readers, *drawing.lasting))
        for band in drawing.bands:
            yield from self._sums(band.inside)

    def ratios(self, drawing: Drawing) -> Iterator[Sum]:
        """The weights on what is carried: 1, or the ratio of two sums that share their carriers."""
        sums = [self.layers.terms(form) for form in set(self._sums(drawing)) if form]
        yield from [UNITY] * bool(sums)
        for a, b in permutations(sums, 2):
            shared = sorted(a.keys() & b.keys())
            rest = Sum.total(map(Sum.symbol, b.keys() - a.keys()))
            if min(len(a), len(b)) > 1 and any(
                any(self._twins(n, rest)) for n in a.keys() - b.keys()
            ):
                raise Inapplicable("two sums that are carried may be multiples of each other")
            if len(shared) > 1 or any(self.layers.nodes[name].copies != UNITY for name in shared):
                yield from (a[name] * self.space.inverse(b[name]) for name in shared)


def _largest(case: Case, weights: Sequence[Sum], *, is_exact: bool) -> frozenset[int]:
    bound, candidates = (
        case.bound(case.space),
        {w * s for w in (NOTHING, *weights) for s in (1, -1)},
    )
    above = frozenset().union(*(case.signs(low=None, high=w - bound) for w in candidates))
    if not is_exact:
        return above
    for name, symbol in list(case.space.symbols.items()):  # at the first and the last step
        if symbol.whole and not symbol.op and name not in case.symbols:
            ends = [end.value for end in (*symbol.lows, *symbol.highs)]
            candidates = {w.replaced(name, end) for w in candidates for end in ends}
    return above.intersection(*(case.signs(low=w - bound, high=None) for w in candidates))


def _depth_of_fold(case: Case, size: Size) -> Sum:
    """From above. A tree has ceil(log2(count)) rounds of steps, and a chain count - 1."""
    (leaf, fold), space = folded(size.network), case.space
    if size.kind != "depth":
        raise Inapplicable("of a fold, only the depth is bounded")
    if size.network.layers is not None:
        raise Rejected("a layer that is spelled out holds no fold")
    if not space.is_whole(count := space.formula(fold.count, case.scope)):
        raise Rejected(f"the count {fold.count} is not shown to be a whole number")
    space.require(count - 1, "a fold may have no input")
    layers = Layers(space)
    first, each = (
        layers.network(block, layers.inputs(len(block.inputs)), case.scope, Drawing())[1]
        for block in (leaf, fold.body)
    )
    rounds = count - 1 if fold.is_chain else space.function("ceil", space.function("log2", count))
    return first + each * rounds


def check_size(case: Case, step: Json) -> frozenset[int]:
    fields(step, "size", "rule")
    if not isinstance(size := case.theorem.subject, Size):
        raise Inapplicable("the rule size is for sizes")
    if case.theorem.only_rule == "size":
        most = _depth_of_fold(case, size)
        case.note(f"{size} <= {case.space.formula_of(most)}")
        return case.signs(low=None, high=most - case.bound(case.space))
    space, kind, is_exact = case.space, size.kind, size.network.layers is not None
    layers, drawing = Layers(space), Drawing()
    inputs = layers.inputs(len(size.network.inputs))
    _, high, is_deep = layers.network(size.network, inputs, case.scope, drawing)
    counter, low = _Counter(layers), high if is_deep else None
    if kind in layers.limits:
        raise Inapplicable(layers.limits[kind])
    if kind == "largest_parameter":
        weights = [*(c for c, _ in counter.entries(drawing)), *counter.ratios(drawing)]
        weights += counter.merged(drawing)
        return _largest(case, weights, is_exact=is_exact)
    if kind == "nonzero_parameters":
        high = counter.weights(drawing)
        entries = list(counter.entries(drawing)) if is_exact else []
        low = Sum.total(times for c, times in entries if space.sign(c, strict=True))
    elif kind != "depth":
        high = counter.width(drawing) if kind == "width" else counter.units(drawing)
        low = high if is_exact else None
    relation, bound = "=" if low == high else "<=", case.bound(space)
    case.note(f"{size} {relation} {space.formula_of(high)}")
    return case.signs(low=None if low is None else low - bound, high=high - bound)
