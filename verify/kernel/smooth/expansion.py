"""Taylor models of forms on one cell.

A series is no use on a cell that is wide for its function. There interval evaluation steps in, and
exponentials are kept as factors, so that the work grows only with the logarithm of the steepness.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import NamedTuple, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel.balls import ball
from verify.kernel.errors import Rejected
from verify.kernel.formula import ZERO
from verify.kernel.intervals import Interval
from verify.kernel.nodes import (
    Apply,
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
_COARSE, _TINY = arb(2) ** -12, arb(2) ** -(2**20)
_MANY_FACTORS = 16
_NOTHING, _ONE, _NO_MODEL = arb_poly([]), arb_poly([1]), arb_poly([arb.nan()])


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
    result: arb | None = None  # the values of the model that the error is in


class Notes(NamedTuple):
    """Leads for the search from one expansion. No bound depends on them."""

    limits: Limits
    order: int
    losses: tuple[Loss, ...]
    failure: Unbounded | None
    values: Mapping[int, arb]  # of each node, roughly


class Expanded(NamedTuple):
    """For each form a model, and its range where that may say more; none after a failure."""

    models: tuple[Model, ...] | None
    ranges: tuple[Interval | None, ...]
    notes: Notes


class _Factored(NamedTuple):
    """exp(exponent) * factor"""

    exponent: Model
    factor: Model

    def size(self) -> arb:
        """About its logarithm."""
        return (self.exponent[0] + span(self.factor).abs_upper().max(_TINY).log()).mid()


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
        expansion.run(cache.modelled(*defined, *(node for form in forms for node in form)))
        models = tuple(arb_poly(expansion.form(form)) for form in forms)
    except Unbounded as failure:
        return Expanded(None, (), expansion.notes(failure.with_traceback(None)))
    ranges = tuple(map(expansion.range_beside, forms, models))
    return Expanded(models, ranges, expansion.notes(None))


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
        self._is_box = len(limits) == space.dimension
        self._nodes: dict[int, Model] = {}
        self._ridges: dict[int, Ridge] = {}  # nodes whose models are not multiplied out
        self._factored: dict[int, _Factored] = {}
        self._values: dict[int, arb] = {}
        self._forms: dict[int, Model] = {}  # by identity; the cache keeps them alive
        self._index = self._coefficients = 0  # the node in hand, and the memory in use
        self._losses: list[Loss] = []

    def notes(self, failure: Unbounded | None) -> Notes:
        values = MappingProxyType(self._values)
        return Notes(self._limits, self._order, tuple(self._losses), failure, values)

    def run(self, cone: Sequence[int]) -> None:
        tick = self._cache.tick
        for index in cone:
            tick()
            self._index = index
            if (model := self._of_node()) is not None:
                self._keep(index, model)

    def _keep(self, index: int, model: Model) -> Model:
        self._nodes[index], self._values[index] = model, span(model)
        if not self._values[index].is_finite():
            raise Unbounded(self._index)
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
        if index in self._factored:
            in_hand, self._index = self._index, index
            model = self._keep(index, self._multiplied_out(self._factored[index]))
            self._index = in_hand
            return model
        if index not in self._ridges:
            return self.form(self._cache.alone(index))
        self._cache.tick()
        return self._keep(index, self._space.ridge(*self._ridges[index]))

    def form(self, form: Form) -> Model:
        if id(form) not in self._forms:
            offset, weights = self._cache.weights(form)
            total, nodes, ridges = arb_poly([offset]), self._nodes, self._ridges
            many = [t for t in weights if t[0] in ridges and t[0] not in nodes] if ridges else []
            if len(many) >= _MANY_RIDGES:
                terms = [(ridges[node][0] * c, ridges[node][1]) for node, c in many]
                total += self._space.ridges(terms, self._cache.tick)
                weights = tuple(
                    term for term in weights if term[0] in nodes or term[0] not in ridges
                )
            for node, weight in weights:
                total = total + (nodes[node] if node in nodes else self._model(node)) * weight
            self._forms[id(form)] = self._finite(total)
        return self._forms[id(form)]

    # Intervals

    def _hint(self, form: Form) -> Interval | None:
        model = self._forms.get(id(form))
        is_plain = model is None or (len(model) <= 2 and len(form) <= 2)  # intervals do as well
        return None if model is None or is_plain else self._bounds(model)

    def _bounds(self, model: Model) -> Interval:
        low, high = self._space.bounds(model)
        return short_ends(low)[0], short_ends(high)[1]

    def range_beside(self, form: Form, model: Model) -> Interval | None:
        if _is_coarse(model, span(model)) and not all(loss.truncated for loss in self._losses):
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
            self._losses.append(Loss(self._index, error, False, crossing, operands))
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
        width = ball(high - low) if isinstance(low, mpq) and isinstance(high, mpq) else None
        if values.is_finite() and not (width is not None and width < 2 * model[0].rad()):
            return self._space.trimmed(model)
        operands: tuple[Model, ...] = ()
        while self._losses and self._losses[-1].node == self._index:
            operands += self._losses.pop().operands
        return self._flat((low, high), None, operands)

    # Nodes

    def _of_node(self) -> Model | None:
        index = self._index
        match node := self._cache.graph.nodes[index]:
            case Apply() if node.function != "floor":
                return self._applied(node)
            case Apply():
                return self._jump("floor", node.args[0], self.form(node.args[0]))
            case Linear():
                if (factored := self._factors(node.form)) is not None:
                    self._factored[index] = factored
                return self.form(node.form)
            case Product():
                return self._multiplied(node.left, node.right)
            case Relu() | Step():
                if type(node) is Relu and self._is_off(node):
                    return _NOTHING
                z = (self._model(node.argument) - ball(node.threshold)) * node.sign
                if isinstance(node, Step):
                    return self._jump("heaviside", argument_of(node), z)
                return self._kink(node, z)
        return self._space.variable(index - 1, *cast("tuple[mpq, mpq]", self._limits[index].ends))

    def _lose(self, error: arb, result: arb, *operands: Model, truncated: bool) -> None:
        if not error.is_zero():
            space = self._space
            linear = [space.truncated(z, 1)[0] + 0 for z in operands] if space.dimension > 1 else []
            self._losses.append(Loss(self._index, error, truncated, None, tuple(linear), result))

    def _product(self, a: Model, b: Model) -> Model:
        model, error = self._space.product(a, b, self._order)
        self._lose(error, span(model), a, b, truncated=True)
        return model

    def _composed(self, function: Analytic, z: Model, values: arb | None = None) -> Model:
        model, error, truncated = self._composer.composed(function, z, values)
        self._lose(error, span(model), z, truncated=truncated)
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
        if (function is _LOG or p is not None) and (taken := self._of_factor(function, first)):
            if p is None:
                return self._or_flat(taken.exponent + taken.factor)
            return self._from_factors(taken.exponent * ball(p), taken.factor)
        if function in (_EXP, _SIGMOID) and span(z).rad() > 1:
            if function is _EXP:
                self._factored[index] = _Factored(z, _ONE)
            elif span(z) < 0:
                self._factored[index] = _Factored(z, self._finite(self._composed(function, -z)))
        if self._is_box and len(z) <= 1 + self._space.dimension and not z[0].rad() > _COARSE:
            # The values of an affine argument are all taken, so intervals would add nothing.
            if self._sums_ridges and (found := self._composer.ridge(function, z)):
                self._ridges[index] = self._finite(found[0][0]), found[0][1]
                self._lose(found[1], span(found[0][0]), z, truncated=True)
                return None
            model, error, truncated = self._composer.composed(function, z)
            if not (values := span(model)).is_finite():
                return self._or_flat(model)
            self._lose(error, values, z, truncated=truncated)
            return model
        if (values := span(z)).rad() > 1 or not function.coefficient(values, 1).is_finite():
            with suppress(Unbounded):
                low, high = self._ranges.limit(first).ends
                if isinstance(low, mpq) and isinstance(high, mpq):
                    values = ball(low).union(ball(high))
        return self._or_flat(self._composed(function, z, values))

    def _is_off(self, node: Relu) -> bool:
        if (limit := self._limits.get(node.argument)) is None:
            return False
        return limit.high[0] <= node.threshold if node.sign > 0 else limit.low[0] >= node.threshold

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
        self._losses.append(Loss(self._index, spread(gap.rad()), False, crossing))
        return z * slope + gap

    def _argument(self, form: Form, z: Model) -> Limit:
        found = Limit.closed(*self._bounds(z)).meet(self._ranges.imposed(form))
        if max(form, default=0) > self._space.dimension:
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
        offset, weights = self._cache.weights(form)
        if not (self._factored and any(node in self._factored for node, _ in weights)):
            return None
        rest, terms = arb_poly([offset]), []
        for node, weight in weights:
            if node in self._factored:
                terms.append(_Factored(self._factored[node][0], self._factored[node][1] * weight))
            else:
                rest += self._model(node) * weight
        terms += [_Factored(arb_poly([]), rest)] * (len(rest) > 0)
        exponent, factor = lead = max(terms, key=_Factored.size)
        for term in terms:
            if term is not lead:
                share = self._composed(_EXP, term.exponent - exponent)
                if not span(share).is_finite():
                    return None
                factor = factor + self._product(share, term.factor)
        return _Factored(exponent, factor) if span(factor).is_finite() else None

    def _supersede(self, *forms: Form) -> None:
        """The plain models of the form's exponentials were not used, so their errors mislead."""
        unused = {node for form in forms for node, _ in self._cache.weights(form)[1]}
        unused &= self._factored.keys()
        self._losses = [each for each in self._losses if each.truncated or each.node not in unused]

    def _from_factors(self, exponent: Model, factor: Model) -> Model | None:
        """None if the node is kept in factors, to be multiplied out when that is needed."""
        if span(factor).is_finite():
            self._factored[self._index] = _Factored(exponent, factor)
            self._values[self._index] = exponent[0].mid().exp() * span(factor)
            return None
        return self._multiplied_out(_Factored(exponent, factor))

    def _multiplied_out(self, value: _Factored) -> Model:
        grown = self._composed(_EXP, value.exponent)
        is_finite = span(grown).is_finite() and span(value.factor).is_finite()
        return self._or_flat(self._product(grown, value.factor) if is_finite else _NO_MODEL)

    def _of_factor(self, function: Analytic, form: Form) -> _Factored | None:
        """With `function` applied to the factor alone, if there is an exponential to take out."""
        losses, found = len(self._losses), self._factors(form)
        if found and span(inner := self._composed(function, found.factor)).is_finite():
            self._supersede(form)
            return _Factored(found.exponent, inner)
        del self._losses[losses:]
        return None

    def _multiplied(self, left: Form, right: Form) -> Model | None:
        """None if the product is kept in factors."""
        length = self._cache.longest_product(self._index)
        first = self._factors(left) or self._as_exponential(left, length)
        second = (
            first if left == right else self._factors(right) or self._as_exponential(right, length)
        )
        if first and second:
            self._supersede(left, right)
            exponent = first.exponent + second.exponent
            return self._from_factors(exponent, self._product(first.factor, second.factor))
        if found := first or second:
            other = self.form(right if first else left)
            return self._from_factors(found.exponent, self._product(found.factor, other))
        a = self.form(left)
        return self._or_flat(self._product(a, a if left == right else self.form(right)))

    def _as_exponential(self, form: Form, length: int) -> _Factored | None:
        """Many factors that each vary a little make a steep product, and a tame logarithm."""
        if length < _MANY_FACTORS:
            return None
        values = span(z := self.form(form))
        share = values.rad() / abs(values.mid())
        if not (share * length > 1 and share * 2 < 1):
            return None
        sign = 1 if values > 0 else -1
        return _Factored(self._finite(self._composed(_LOG, z * sign)), _ONE * sign)
