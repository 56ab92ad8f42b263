"""Inequalities on boxes, and the moves that reduce one to others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod
from typing import cast

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.calculus.asymptotics import Asymptotics, FarCell
from verify.kernel.calculus.normal import normal_form
from verify.kernel.calculus.polynomials import ranges_on
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.formula import ONE, ZERO, Formula, Real
from verify.kernel.functions import INFINITY
from verify.kernel.graph import Graph
from verify.kernel.intervals import Interval
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Apply,
    Form,
    Product,
    Relu,
    Step,
    argument_of,
    combined,
    difference,
    rational_of,
    scaled,
)
from verify.kernel.problem import Problem, about
from verify.kernel.reals import compare
from verify.kernel.region import Part, Region, Span
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.prepared import outer_box
from verify.kernel.smooth.ranges import Ranges

BITS = 256
_SHORT = 100  # nodes


@dataclass(frozen=True, eq=False)
class Inequality:
    """Every partial node of `graph` is defined all over the closed `box`, and there `form` <= 0:
    everywhere, or `almost` everywhere in the inputs that have more than one value.

    Each move returns inequalities that together imply it, or raises. Inputs count from 0 here.
    Use inside `with precision(BITS)`.
    """

    graph: Graph
    form: Form
    box: tuple[Span, ...]
    almost: bool = False

    @cached_property
    def sides(self) -> tuple[Interval, ...]:
        return outer_box(Part(self.box), BITS)

    @cached_property
    def _ranges(self) -> Ranges:
        return ranges_on(self.graph.clone(), self.sides)

    @cached_property
    def switches(self) -> dict[int, Relu | Step]:
        cone = self.graph.cone([*self.graph.partial, *self.form])
        return {i: node for i in cone if isinstance(node := self.graph.nodes[i], Relu | Step)}

    def kink_of(self, node: Relu | Step) -> tuple[int, mpq, Real] | None:
        """(axis, slope, at) if the node's argument is slope * (that input - at)."""
        graph, form = self.graph, self.graph.opened(argument_of(node))
        for index in (index for index in form if 1 <= index <= len(self.box)):
            rest = {each: -c / form[index] for each, c in form.items() if each != index}
            if (at := graph.real(rest)) is not None:
                return index - 1, form[index], at
        return None

    def _copied(
        self, given: Callable[[Graph], list[Form]], signs: Mapping[int, bool]
    ) -> Inequality:
        graph = Graph(len(self.box), self.graph.tick)
        (form,) = graph.copied(self.graph, [self.form], dict(enumerate(given(graph), 1)), signs)
        return replace(self, graph=graph, form=graph.opened(form))

    def tidied(self, signs: Mapping[int, bool] = {}) -> Inequality:
        """Without the inputs that have one value, and the kinks and jumps that lie outside."""

        def given(graph: Graph) -> list[Form]:
            return [
                graph.constant(low) if low is not None and low == high else x
                for x, (low, high) in zip(graph.inputs, self.box)
            ]

        tidy = self._copied(given, signs)
        found = {
            i: on for i, node in tidy.switches.items() if (on := tidy._is_on(node)) is not None
        }
        if found:
            return tidy.tidied(found)
        # An input that nothing reads may as well have one value.
        read = tidy.graph.cone([*tidy.graph.partial, *tidy.form])
        places = (next((end for end in span if end is not None), ZERO) for span in self.box)
        box = (
            span if n in read else Span(x, x)
            for n, (span, x) in enumerate(zip(self.box, places), 1)
        )
        return tidy if (narrow := tuple(box)) == self.box else replace(tidy, box=narrow)

    def _is_on(self, node: Relu | Step) -> bool | None:
        with suppress(Unbounded):
            low, high = self._ranges.of(argument_of(node))
            if low >= 0 or high < 0 or (high == 0 and isinstance(node, Relu)):
                return low >= 0
        if isinstance(node, Relu) and (kink := self.kink_of(node)) is not None:
            axis, slope, at = kink
            for end, side in zip(self.box[axis], (1, -1)):
                if end is not None and compare(end, at) in (0, side):
                    return slope * side > 0
        return None

    def on(self, axis: int, low: Real | None, high: Real | None) -> Inequality:
        return replace(self, box=(*self.box[:axis], Span(low, high), *self.box[axis + 1 :]))

    def _about(self, build: Callable[[Graph], Form]) -> Inequality:
        graph = self.graph.clone()
        return replace(self, graph=graph, form=build(graph)).tidied()

    def _definedness(self) -> list[Inequality]:
        return [] if self.is_defined else [replace(self, form={})]

    @cached_property
    def is_defined(self) -> bool:
        """Whether intervals show it, or else the normal form of each argument that is in doubt."""
        # In order, so that all that an argument reads is known to be defined.
        return all(map(self._has_values, sorted(self.graph.partial)))

    def _has_values(self, index: int) -> bool:
        with suppress(Unbounded):
            self._ranges.node(index)
            return True
        node = cast(Apply, self.graph.nodes[index])
        if node.function not in ("log", "^") or len(self.graph.cone([index])) > _SHORT:
            return False
        with suppress(Inapplicable):
            net = self.graph.subgraph([node.args[0]], defined=True)
            normal, value = normal_form(net, self.sides, self.graph.tick, expanded=True)
            return normal.is_positive(value)
        return False

    def slope(self, graph: Graph, form: Form, axis: int) -> Form:
        if smoothness(graph, [form]) < 0:
            raise Rejected("a function that may jump is not bounded by its derivative")
        return Derivatives(graph, axis).of(form)

    # Moves that end a branch

    def by_range(self) -> list[Inequality]:
        if self.is_defined:
            if (value := self.graph.real(self.form)) is not None:
                if compare(value, ZERO) in (-1, 0):
                    return []
            elif self._ranges.of(self.form)[1] <= 0 or self._ranges.tight(self.form)[1] <= 0:
                return []
        raise Rejected("interval evaluation does not show the inequality")

    def asymptotics(self, terms: int) -> Asymptotics:
        """With every partial node shown to be defined."""
        unbounded = [side for side in self.sides if INFINITY in map(abs, side)]
        if len(unbounded) != 1 or not (unbounded[0][0] > 0 or unbounded[0][1] < 0):
            raise Rejected("asymptotics need one half-line, which stays away from 0")
        far = Asymptotics(self.graph, FarCell.covering(self.sides)[0], terms)
        for node in self.graph.partial:
            far.of({node: ONE})
        return far

    def by_leading_term(self, terms: int) -> list[Inequality]:
        far = self.asymptotics(terms)
        if not far.leading(far.of(self.form))[1][1] <= 0:
            raise Rejected("the leading term does not show the inequality")
        return []

    def as_problem(self) -> Problem:
        """In the inputs that it reads."""
        cone = self.graph.cone([*self.graph.partial, *self.form])
        read = [node for node in cone if 1 <= node <= len(self.box)] or [1]
        part = Part(tuple(self.box[node - 1] for node in read))
        region = Region(tuple(f"x{node}" for node in read), (part,))
        return about(self.graph.subgraph([self.form], read), region, "max")

    # Moves on the box

    def split(self, axis: int, at: Real) -> list[Inequality]:
        """A jump at that place is settled on each side, and the place itself looked at apart."""
        low, high = self.box[axis]
        below = 1 if low is None else compare(at, low)
        above = 1 if high is None else compare(high, at)
        if below not in (0, 1) or above not in (0, 1) or not (below or above):
            raise Rejected("a split lies outside the box")
        slopes = {
            index: kink[1]
            for index, node in self.switches.items()
            if isinstance(node, Step) and (kink := self.kink_of(node)) is not None
            if kink[0] == axis and compare(kink[2], at) == 0
        }
        parts = [
            self.on(axis, *ends).tidied({i: slope * side > 0 for i, slope in slopes.items()})
            for side, ends, has_room in ((-1, (low, at), below), (1, (at, high), above))
            if has_room
        ]
        place = replace(self.on(axis, at, at), form={} if self.almost else self.form)
        return [*parts, place.tidied()] if slopes else parts

    def widened(self, axis: int, low: Real | None, high: Real | None) -> list[Inequality]:
        wider, (least, most) = self.on(axis, low, high), self.box[axis]
        for new, old, side in ((low, least, -1), (high, most, 1)):
            if new is not None and (old is None or compare(new, old) not in (0, side)):
                raise Rejected("a widened box does not hold the box")
        return [replace(wider, almost=self.almost and self._has_room(axis))]

    def _has_room(self, axis: int) -> bool:
        low, high = self.box[axis]
        return low is None or high is None or compare(low, high) == -1

    def monotone(self, axis: int, direction: int) -> list[Inequality]:
        """It rises in that direction, and holds on the face where that ends."""
        if (end := self.box[axis][direction > 0]) is None:
            raise Rejected("the box has no face there")
        slope = self._about(lambda graph: scaled(-direction, self.slope(graph, self.form, axis)))
        return [self.on(axis, end, end).tidied(), replace(slope, almost=True)]

    def changed(self, axis: int, new: Formula, old: Formula) -> list[Inequality]:
        """`new` becomes that input. `old` gives the former one back; both are in x1, x2, ..."""

        def value(graph: Graph, formula: Formula, own: Form) -> Form:
            values = {f"x{node}": x for node, x in enumerate(graph.inputs, 1)}
            return graph.formula(formula, values | {f"x{axis + 1}": own})

        graph = Graph(len(self.box), self.graph.tick)
        forth = value(graph, new, graph.inputs[axis])
        back = Inequality(graph, difference(value(graph, old, forth), graph.inputs[axis]), self.box)
        if back._definedness() or back.factors(expanded=True)[0]:
            raise Rejected("the change of variable is not seen to be undone")
        low, high = _span(back._ranges.of(forth))

        def given(graph: Graph) -> list[Form]:
            return [value(graph, old, x) if i == axis else x for i, x in enumerate(graph.inputs)]

        return [replace(self._copied(given, {}).on(axis, low, high), almost=False).tidied()]

    def slid(self, images: Sequence[Formula]) -> list[Inequality]:
        """It is no larger at each point than at its image, and holds wherever the images lie."""
        graph = self.graph.clone()
        values = {f"x{node}": x for node, x in enumerate(graph.inputs, 1)}
        places = [graph.formula(formula, values) for formula in images]
        (there,) = graph.copied(self.graph, [self.form], dict(enumerate(places, 1)))
        rise = replace(self, graph=graph, form=difference(self.form, there))
        box = tuple(_span(rise._ranges.of(place)) for place in places)
        return [rise.tidied(), replace(self, box=box, almost=False).tidied()]

    # Moves on the function

    def factors(self, expanded: bool) -> tuple[mpq, list[Inequality]]:
        """A rational, and the factors whose signs it takes to know that of the form."""
        net = self.graph.subgraph([self.form], defined=True)
        normal, value = normal_form(net, self.sides, self.graph.tick, expanded=expanded)
        scale, factors = normal.factored(value)
        forms = [normal.written(f.base) for f in factors if f.least is None and f.count % 2]
        graph = Graph(len(self.box), self.graph.tick)
        roots = graph.network(normal.graph.subgraph(forms, defined=True), graph.inputs)
        return scale, [replace(self, graph=graph, form=root) for root in roots]

    def factored(self, expanded: bool, signs: Sequence[int]) -> list[Inequality]:
        """Each factor that is left has its sign; or, with no `signs`, their product has."""
        scale, factors = self.factors(expanded=expanded)
        if signs and (len(signs) != len(factors) or scale * prod(signs) > 0):
            raise Rejected("the signs of the factors do not give that of their product")
        graph = factors[0].graph if factors else Graph(len(self.box), self.graph.tick)
        whole = reduce(graph.product, (factor.form for factor in factors), UNIT)
        forms = [scaled(-sign, factor.form) for sign, factor in zip(signs, factors)]
        forms = forms or [scaled((scale > 0) - (scale < 0), whole)]
        return [replace(self, graph=graph, form=f).tidied() for f in forms] + self._definedness()

    def unfolded(self) -> list[Inequality]:
        """At the last term that is a ReLU with a positive weight, or has a root as a factor."""
        for index, c in sorted(self.form.items(), reverse=True):
            node, rest = self.graph.nodes[index], difference(self.form, {index: c})
            if isinstance(node, Relu) and c > 0:
                on = combined([(ONE, rest), (c, argument_of(node))])
                return [replace(self, form=form).tidied() for form in (rest, on)]
            if _has_root(self.graph, {index: c}):
                graph = self.graph.clone()
                excess = difference(_square(graph, {index: c}), graph.product(rest, rest))
                is_root = isinstance(node, Apply) and node.args[1][CONSTANT].denominator == 2
                is_negative = c < 0 if is_root else self._ranges.of({index: c})[1] <= 0
                forms = [scaled(-1, excess)] if is_negative else [excess, rest]
                return [replace(self, graph=graph, form=form).tidied() for form in forms]
        raise Rejected("no term can be unfolded")

    def dropped(self) -> list[Inequality]:
        """Without the terms that vary and are never positive."""
        form = {
            index: c
            for index, c in self.form.items()
            if self.graph.real({index: c}) is not None or self._ranges.of({index: c})[1] > 0
        }
        return [replace(self, form=form).tidied()]

    def concave(self, point: Sequence[Real]) -> list[Inequality]:
        """It lies below its tangent at `point`."""
        graph = self.graph.clone()
        if not Part(self.box).contains(point) or smoothness(graph, [self.form]) < 1:
            raise Rejected("a tangent needs a point of the box, and a continuous slope")
        axes = [node - 1 for node in graph.cone(self.form) if 1 <= node <= len(self.box)]
        along = {axis: Derivatives(graph, axis) for axis in axes}
        slopes = {axis: along[axis].of(self.form) for axis in axes}
        rows = [[scaled(-1, along[j].of(slopes[i])) for j in axes if j <= i] for i in axes]
        bent = Inequality(graph, {}, self.box)
        if bent._definedness() or not _is_definite([list(map(bent._ranges.of, r)) for r in rows]):
            raise Rejected("the function is not seen to be concave")
        own = Graph(len(self.box), graph.tick)
        at = list(map(own.constant, point))
        value, *rates = own.copied(graph, [self.form, *slopes.values()], dict(enumerate(at, 1)))
        rises = (own.product(r, difference(own.inputs[i], at[i])) for i, r in zip(axes, rates))
        return [replace(self, graph=own, form=own.apply("+", [value, *rises]))]


def _has_root(graph: Graph, form: Form) -> bool:
    match graph.nodes[max(form)] if len(form) == 1 else None:
        case Product(_, left, right):
            return _has_root(graph, left) or _has_root(graph, right)
        case Apply(_, "^", (base, exponent)) if r := rational_of(exponent):
            return r.denominator == 2 or (r.denominator == 1 and _has_root(graph, base))
    return False


def _square(graph: Graph, form: Form) -> Form:
    """Without the square roots among its factors."""
    if not _has_root(graph, form):
        return graph.product(form, form)
    ((index, c),) = form.items()
    if isinstance(node := graph.nodes[index], Product):
        return scaled(c * c, graph.product(_square(graph, node.left), _square(graph, node.right)))
    base, exponent = cast(Apply, node).args
    if exponent[CONSTANT].denominator == 1:
        return scaled(c * c, graph.power(_square(graph, base), exponent))
    return scaled(c * c, graph.power(base, scaled(2, exponent)))


def _span(values: Interval) -> Span:
    return Span(*(end if isinstance(end, mpq) else None for end in values))


def _is_definite(rows: list[list[Interval]]) -> bool:
    """Whether each symmetric matrix with such a lower triangle is positive definite."""
    for k, row in enumerate(rows):
        if not row[k][0] > 0:
            return False
        # The least pivot is the worst: a larger one adds a semidefinite matrix.
        weight = -1 / cast(mpq, row[k][0])
        for i in range(k + 1, len(rows)):
            for j in range(k + 1, i + 1):
                a, b = rows[i][k], rows[j][k]
                share = intervals.square(a) if i == j else intervals.product(a, b)
                total = intervals.add(rows[i][j], intervals.scale(weight, share))
                rows[i][j] = intervals.rounded(total, BITS)
    return True
