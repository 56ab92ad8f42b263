"""Taylor models of forms on one cell.

A series is no use on a cell that is wide for its function. There interval evaluation steps in, and
exponentials are kept as factors, so that the work grows only with the logarithm of the steepness.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel.balls import ball
from verify.kernel.errors import Rejected
from verify.kernel.formula import ZERO
from verify.kernel.intervals import Interval
from verify.kernel.nodes import (
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    Step,
    argument_of,
    rational_of,
)
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded, jump_image, short_ends
from verify.kernel.smooth.limits import Limit, Limits
from verify.kernel.smooth.models import NO_ERROR, Model, Ridge, constant, space_of, span, spread
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.smooth.series import Analytic, Composer, analytic, power

_EXP, _LOG, _SIGMOID = (cast(Analytic, analytic(name)) for name in ("exp", "log", "sigmoid"))
_MOST_COEFFICIENTS = 10**7  # in all the models of one expansion
_MANY_COEFFICIENTS, _MANY_RIDGES = 100, 8  # from which on a sum goes by matrices
_COARSE = arb(1) / 4096
_ONE = arb_poly([1])


class Crossing(NamedTuple):
    """A kink or jump that may cross the cell: where `node` is `at`, and `distance` is 0."""

    node: int
    at: mpq
    jumps: bool
    distance: Model


class Loss(NamedTuple):
    """The error that a node added; `truncated` if a higher order would lessen it."""

    node: int
    error: arb
    truncated: bool = False
    crossing: Crossing | None = None
    operands: tuple[Model, ...] = ()  # to first order, to tell across which input to split


class Notes(NamedTuple):
    """Leads for the search from one expansion. No bound depends on them."""

    limits: Limits
    order: int
    losses: tuple[Loss, ...]
    failure: Unbounded | None


class Expanded(NamedTuple):
    """For each form a model, and its range where that may say more; none after a failure."""

    models: tuple[Model, ...] | None
    ranges: tuple[Interval | None, ...]
    notes: Notes


class _Factored(NamedTuple):
    """exp(exponent) * factor"""

    exponent: Model
    factor: Model


def expand(
    cache: GraphCache,
    forms: Sequence[Form],
    limits: Limits,
    order: int,
    *,
    defined: Collection[int] = (),
    uncrossed: Collection[int] = (),
) -> Expanded:
    """Models of `forms`, valid at the points of a bounded box that meet `limits`.

    There are none unless the nodes `defined` have values there, and no jump in `uncrossed` is met.
    """
    expansion = _Expansion(cache, limits, order, uncrossed)
    try:
        expansion.run(cache.cone(*defined, *(node for form in forms for node in form)))
        models = tuple(arb_poly(expansion.form(form)) for form in forms)
    except Unbounded as failure:
        notes = Notes(limits, order, tuple(expansion.losses), failure.with_traceback(None))
        return Expanded(None, (), notes)
    ranges = tuple(map(expansion.range_beside, forms, models))
    return Expanded(models, ranges, Notes(limits, order, tuple(expansion.losses), None))


def _is_coarse(model: Model, values: arb) -> bool:
    return bool(model[0].rad() > _COARSE and model[0].rad() * 4 > values.rad())


class _Expansion:
    def __init__(
        self, cache: GraphCache, limits: Limits, order: int, uncrossed: Collection[int]
    ) -> None:
        self._cache, self._limits, self._order, self._uncrossed = cache, limits, order, uncrossed
        self._space = space = space_of(cache.dimension)
        self._composer, self._ranges = Composer(space, order), Ranges(cache, limits, self._hint)
        self._sums_ridges = space.dimension > 1 and space.size(order) >= _MANY_COEFFICIENTS
        self._nodes: dict[int, Model] = {}
        self._ridges: dict[int, Ridge] = {}  # nodes whose models are not multiplied out
        self._factored: dict[int, _Factored] = {}
        self._forms: dict[int, Model] = {}  # by identity; the cache keeps them alive
        self._index = self._coefficients = 0  # the node in hand, and the memory in use
        self.losses: list[Loss] = []

    def run(self, cone: Sequence[int]) -> None:
        tick = self._cache.tick
        for index in cone:
            tick()
            self._index = index
            if (model := self._of_node()) is not None:
                self._keep(index, model)

    def _keep(self, index: int, model: Model) -> Model:
        self._nodes[index] = self._finite(model)
        self._coefficients += len(model)
        if self._coefficients > _MOST_COEFFICIENTS:
            raise Rejected(f"the models of a cell may have {_MOST_COEFFICIENTS} coefficients")
        return model

    def _finite(self, model: Model) -> Model:
        # Checked at every step, because a product with the zero polynomial would drop a NaN.
        if not span(model).is_finite():
            raise Unbounded(self._index)
        return model

    def _model(self, index: int) -> Model:
        if index in self._nodes:
            return self._nodes[index]
        self._cache.tick()
        return self._keep(index, self._space.ridge(*self._ridges[index]))

    def form(self, form: Form) -> Model:
        offset, weights = self._cache.weights(form)
        if id(form) not in self._forms:
            total, nodes, ridges = arb_poly([offset]), self._nodes, self._ridges
            if ridges and len(many := [t for t in weights if t[0] not in nodes]) >= _MANY_RIDGES:
                terms = [(ridges[node][0] * c, ridges[node][1]) for node, c in many]
                total += self._space.ridges(terms, self._cache.tick)
                weights = tuple(term for term in weights if term[0] in nodes)
            for node, weight in weights:
                total = total + (nodes[node] if node in nodes else self._model(node)) * weight
            self._forms[id(form)] = self._finite(total)
        return self._forms[id(form)]

    # Intervals

    def _hint(self, form: Form) -> Interval | None:
        return None if (model := self._forms.get(id(form))) is None else self._bounds(model)

    def _bounds(self, model: Model) -> Interval:
        low, high = self._space.bounds(model)
        return short_ends(low)[0], short_ends(high)[1]

    def range_beside(self, form: Form, model: Model) -> Interval | None:
        if _is_coarse(model, span(model)):
            with suppress(Unbounded):
                return self._ranges.of(form)
        return None

    def _flat(
        self, values: Interval, crossing: Crossing | None = None, operands: tuple[Model, ...] = ()
    ) -> Model:
        low, high = values
        if not (isinstance(low, mpq) and isinstance(high, mpq)):
            raise Unbounded(self._index)
        if low < high:
            error = spread(ball((high - low) / 2))
            self.losses.append(Loss(self._index, error, False, crossing, operands))
        return constant(low, high)

    def _or_flat(self, model: Model) -> Model:
        """The node's range in place of `model`, if the error of that is more."""
        values = span(model)
        if values.is_finite() and not _is_coarse(model, values):
            return model
        try:
            low, high = self._ranges.node(self._index)
        except Unbounded:
            if not values.is_finite():
                raise
            return model
        is_bounded = isinstance(low, mpq) and isinstance(high, mpq)
        if values.is_finite() and not (is_bounded and ball(mpq(high - low)) < 2 * model[0].rad()):
            return self._space.trimmed(model)
        operands: tuple[Model, ...] = ()
        while self.losses and self.losses[-1].node == self._index:
            operands += self.losses.pop().operands
        return self._flat((low, high), None, operands)

    # Nodes

    def _of_node(self) -> Model | None:
        index = self._index
        match node := self._cache.graph.nodes[index]:
            case Apply(_, "floor", (z,)):
                return self._jump("floor", z, self.form(z))
            case Apply():
                return self._applied(node)
            case Linear():
                if (factored := self._factors(node.form)) is not None:
                    self._factored[index] = factored
                return self.form(node.form)
            case Product():
                return self._or_flat(self._multiplied(node.left, node.right))
            case Relu() | Step():
                z = (self._model(node.argument) - ball(node.threshold)) * node.sign
                if isinstance(node, Step):
                    return self._jump("heaviside", argument_of(node), z)
                return self._kink(node, z)
            case Constant():
                return arb_poly([self._cache.constant(index)])
        return self._space.variable(index - 1, *cast("tuple[mpq, mpq]", self._limits[index].ends))

    def _lose(self, error: arb, *operands: Model, truncated: bool) -> None:
        if not error.is_zero():
            space = self._space
            linear = [space.truncated(z, 1)[0] + 0 for z in operands] if space.dimension > 1 else []
            self.losses.append(Loss(self._index, error, truncated, None, tuple(linear)))

    def _product(self, a: Model, b: Model) -> Model:
        model, error = self._space.product(a, b, self._order)
        self._lose(error, a, b, truncated=True)
        return model

    def _composed(self, function: Analytic, z: Model, values: arb | None = None) -> Model:
        model, error, truncated = self._composer.composed(function, z, values)
        self._lose(error, z, truncated=truncated)
        return model

    def _applied(self, node: Apply) -> Model | None:
        name, (first, *others), index = node.function, node.args, self._index
        z, p = self.form(first), rational_of(others[0]) if name == "^" else None
        if (function := analytic(name) if p is None else power(p)) is None:
            if name != "^":
                return self._flat(self._ranges.node(index))
            logarithm, exponent = self._composed(_LOG, z), self.form(others[0])
            if not span(logarithm).is_finite():
                return self._or_flat(logarithm)
            return self._or_flat(self._composed(_EXP, self._product(logarithm, exponent)))
        if (model := self._by_factors(function, p, first)) is not None:
            return self._or_flat(model)
        values = span(z)
        if values.rad() > 1:
            if function is _EXP:
                self._factored[index] = _Factored(z, _ONE)
            elif function is _SIGMOID and values < 0:
                self._factored[index] = _Factored(z, self._finite(self._composed(function, -z)))
        is_free = len(self._limits) == self._space.dimension
        if is_free and len(z) <= 1 + self._space.dimension and not z[0].rad() > _COARSE:
            # The values of an affine argument are all taken, so intervals would add nothing.
            if self._sums_ridges and (found := self._composer.ridge(function, z)):
                self._ridges[index] = self._finite(found[0][0]), found[0][1]
                self._lose(found[1], z, truncated=True)
                return None
            model = self._composed(function, z, values)
            return model if span(model).is_finite() else self._or_flat(model)
        if values.rad() > 1 or not function.coefficient(values, 1).is_finite():
            with suppress(Unbounded):
                low, high = self._ranges.limit(first).ends
                if isinstance(low, mpq) and isinstance(high, mpq):
                    values = ball(low).union(ball(high))
        return self._or_flat(self._composed(function, z, values))

    def _kink(self, node: Relu, z: Model) -> Model:
        low, high = self._space.bounds(z)
        if low < 0 < high:
            least, most = self._argument(argument_of(node), z).ends
            if least >= 0 or most <= 0:
                return z if least >= 0 else arb_poly([])
            low = low.max(ball(least).lower()) if isinstance(least, mpq) else low
            high = high.min(ball(most).upper()) if isinstance(most, mpq) else high
        elif low >= 0 or high <= 0:
            return z if low >= 0 else arb_poly([])
        # Whatever the slope, relu(z) - slope * z takes its extremes at the ends or at 0.
        slope = (high / (high - low)).mid()
        gap = (-slope * low).union((1 - slope) * high).union(NO_ERROR)
        crossing = Crossing(node.argument, node.threshold, False, arb_poly(z))
        self.losses.append(Loss(self._index, spread(gap.rad()), False, crossing))
        return z * slope + gap

    def _argument(self, form: Form, z: Model) -> Limit:
        found = Limit.closed(*self._bounds(z)).meet(self._ranges.imposed(form))
        with suppress(Unbounded):  # the model has shown what intervals could not
            return found.meet(Limit.closed(*self._ranges.of(form)))
        return found

    def _jump(self, name: str, form: Form, z: Model) -> Model:
        least, most = jump_image(name, Limit.closed(*self._bounds(z)))
        if least != most:
            least, most = jump_image(name, self._argument(form, z))
        if least == most or not (isinstance(least, mpq) and isinstance(most, mpq)):
            return self._flat((least, most))
        level = mpq((least + most + 1) // 2) if name == "floor" else ZERO
        scale, node, threshold = self._cache.graph.normalised(form)
        crossing = Crossing(node, threshold + level / scale, True, z - ball(level))
        model = self._flat((least, most), crossing)
        if self._index in self._uncrossed:
            raise Unbounded(self._index)
        return model

    # Exponentials as factors

    def _factors(self, form: Form) -> _Factored | None:
        """With the largest exponential of the sum taken out, if there is a wide one."""
        if not self._factored or self._factored.keys().isdisjoint(form):
            return None
        offset, weights = self._cache.weights(form)
        rest, terms = arb_poly([offset]), []
        for node, weight in weights:
            if node in self._factored:
                terms.append(_Factored(self._factored[node][0], self._factored[node][1] * weight))
            else:
                rest += self._model(node) * weight
        terms += [_Factored(arb_poly([]), rest)] * (len(rest) > 0)
        exponent, factor = lead = max(terms, key=lambda term: term.exponent[0].mid())
        for term in terms:
            if term is not lead:
                share = self._composed(_EXP, term.exponent - exponent)
                if not span(share).is_finite():
                    return None
                factor = factor + self._product(share, term.factor)
        return _Factored(exponent, factor) if span(factor).is_finite() else None

    def _supersede(self, form: Form) -> None:
        """The plain models of the form's exponentials were not used, so their errors mislead."""
        unused = self._factored.keys() & form.keys()
        self.losses = [each for each in self.losses if each.truncated or each.node not in unused]

    def _from_factors(self, exponent: Model, factor: Model) -> Model:
        if not span(factor).is_finite():
            return factor
        if span(exponent).rad() > 1:
            self._factored[self._index] = _Factored(exponent, factor)
        grown = self._composed(_EXP, exponent)
        return self._product(grown, factor) if span(grown).is_finite() else grown

    def _by_factors(self, function: Analytic, p: mpq | None, form: Form) -> Model | None:
        """A logarithm or a power, if its argument has an exponential to take out."""
        losses = len(self.losses)
        found = self._factors(form) if function is _LOG or p is not None else None
        if found and span(inner := self._composed(function, found.factor)).is_finite():
            self._supersede(form)
            if p is None:
                return found.exponent + inner
            return self._from_factors(found.exponent * ball(p), inner)
        del self.losses[losses:]
        return None

    def _multiplied(self, left: Form, right: Form) -> Model:
        a = self.form(left)
        b = a if left == right else self.form(right)
        first = self._factors(left)
        second = first if left == right else self._factors(right)
        if first and second:
            self._supersede({**left, **right})
            factor = self._product(first.factor, second.factor)
            return self._from_factors(first.exponent + second.exponent, factor)
        if found := first or second:
            factor = self._product(found.factor, b if first else a)
            self._factored[self._index] = _Factored(found.exponent, self._finite(factor))
        return self._product(a, b)
