"""Follows the errors through a graph, on one box of inputs.

A node's *ideal* value is the one that it has with every error 0, and its *gap* is actual - ideal.
Each gap is a sum of slopes times earlier gaps, exactly, with slopes from between the ideal and the
actual values. Intervals always follow that. Taylor models sharpen the ideal values; and the gap's
*shares*, one model for each error, keep the signs that cancel where a value is used twice.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, cast

from flint import arb, arb_poly
from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import Value, ball, enclose_call, enclose_constant, ends
from verify.kernel.errors import InputError, Rejected
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import FUNCTIONS, INFINITY
from verify.kernel.graph import Graph, table_formula
from verify.kernel.intervals import NOUGHT, Interval, add, hull, meet, product
from verify.kernel.nodes import (
    CONSTANT,
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    Step,
    argument_of,
    combined,
    forms_of,
    scaled,
)
from verify.kernel.smooth.models import Model, constant, space_of, span, spread
from verify.kernel.summaries.bends import Bend, grouped

# gap = shares[CONSTANT] + the sum of shares[error] * t, for some t in [-1, 1] for each error.
Shares = dict[int, Model]
_NOTHING = arb_poly([])
_RUN = 6


class Undefined(Rejected):
    pass


class Enclosure(NamedTuple):
    ideal: Interval
    actual: Interval
    gap: Interval
    model: Model  # of the ideal value
    shares: Shares


class Error(NamedTuple):
    values: Interval
    at_zeros: tuple[tuple[Form, Interval], ...] = ()  # its values where a form is 0
    fences: Mapping[int, Form] = {}  # forms that lie below it (-1) and above it (1)


class _Sum(NamedTuple):
    terms: Form
    bends: list[Bend]
    fences: Mapping[int, "_Sum"] = {}

    @property
    def nodes(self) -> list[int]:
        fenced = (index for fence in self.fences.values() for index in fence.nodes)
        return [*self.terms, *(bend.argument for bend in self.bends), *fenced]


class Plan:
    """What all boxes share: the nodes that `forms` need, with their own forms grouped."""

    def __init__(self, graph: Graph, forms: Sequence[Form], errors: Mapping[int, Error]) -> None:
        self.graph, self.errors = graph, errors
        self.reads: dict[int, list[_Sum]] = {}
        self._sums: dict[object, int] = {}
        self._summed: set[int] = set()
        self._fenced = {index for index, error in errors.items() if error.fences}
        self.forms = pending = list(map(self._planned, forms))
        while pending:
            needed = {index for form in pending for index in form.nodes}
            fresh = [index for index in needed | self._summed if index not in self.reads]
            self._summed = set()
            self.reads.update({n: list(map(self._planned, self._read_by(n))) for n in fresh})
            pending = [form for index in fresh for form in self.reads[index]]
        self.order = sorted(self.reads, key=self._place)
        self.relus = {
            index: argument_of(node)
            for index, node in enumerate(graph.nodes)
            if type(node) is Relu and node.argument in self.reads
        }

    def _read_by(self, index: int) -> Sequence[Form]:
        if index in self.errors:
            return [form for form, _ in self.errors[index].at_zeros]
        node = self.graph.nodes[index]
        return [{index: ONE}] if type(node) is Relu else forms_of(node)

    def _planned(self, form: Form) -> _Sum:
        fences = {sign: self._fence(form, sign) for sign in (-1, 1)}
        found = {sign: self._grouped(fence) for sign, fence in fences.items() if fence is not form}
        return self._grouped(form)._replace(fences=found)

    def _fence(self, form: Form, sign: int) -> Form:
        """A form on one side of `form`, with its errors at their fences, the latest first. So a
        block's formula cancels, and its range is left."""
        latest = len(self.graph.nodes)
        while earlier := [n for n in self._fenced.intersection(form) if n < latest]:
            weight = form[latest := max(earlier)]
            fence = self.errors[latest].fences.get(sign if weight > 0 else -sign)
            if fence is not None:
                form = combined([(ONE, form), (weight, fence), (-weight, {latest: ONE})])
        return form

    def _grouped(self, form: Form) -> _Sum:
        """A running sum is read after every step, so the start of a long form gets a number below
        0, and is added up once."""
        terms, bends = grouped(self.graph, form)
        indices, start = sorted(terms.keys() - {CONSTANT}), Form()
        scale = terms[indices[0]] if indices else ONE
        for end in range(_RUN, len(indices), _RUN):
            run = start | {index: terms.pop(index) / scale for index in indices[end - _RUN : end]}
            number = self._sums.setdefault(tuple(run.items()), -1 - len(self._sums))
            self.reads[number], start = [_Sum(run, [])], {number: ONE}
            self._summed.update(run)
        return _Sum(terms | scaled(scale, start), bends)

    def _place(self, index: int) -> tuple[int, int]:
        return (index, 0) if index >= 0 else (max(self.reads[index][0].terms), 1)


class Enclosures:
    """Use inside `with precision(bits)`. With `order` 0 and not `signed`, there are no models."""

    def __init__(
        self, plan: Plan, box: Sequence[Interval], order: int, bits: int, *, signed: bool
    ) -> None:
        self._plan, self._box, self._order = plan, box, order
        self._bits = max(64, bits // 4)  # for intervals, in which nothing cancels
        self._signed, self._modelled = signed, signed or order > 0
        self._space = space_of(len(box) if order else 1)
        self.nodes: dict[int, Enclosure] = {}
        for index in plan.order:
            plan.graph.tick()
            self.nodes[index] = self._tightened(self._node(index))
        self.forms = [self._tightened(self._form(form)) for form in plan.forms]

    def _flat(self, values: Interval) -> Model:
        low, high = values
        if not self._modelled:
            return _NOTHING
        is_finite = isinstance(low, mpq) and isinstance(high, mpq)
        return constant(cast(mpq, low), cast(mpq, high)) if is_finite else arb_poly([arb.nan()])

    def _exact(self, values: Interval, model: Model | None = None) -> Enclosure:
        return Enclosure(values, values, NOUGHT, self._flat(values) if model is None else model, {})

    def _tightened(self, value: Enclosure) -> Enclosure:
        ideal, actual, gap, model, shares = value
        if self._order:
            low, high = self._space.bounds(model)
            found = ends(low)[0], ends(high)[1]
            ideal = meet(ideal, found)
            if not model[0].rad() < span(flat := self._flat(ideal)).rad():
                model = flat
        if self._signed and shares:
            reach = sum((abs(span(s)) for error, s in shares.items() if error != CONSTANT), arb(0))
            gap = meet(gap, ends(span(shares.get(CONSTANT, _NOTHING)) + spread(reach)))
        ideal, gap = intervals.rounded(ideal, self._bits), intervals.rounded(gap, self._bits)
        actual = intervals.rounded(meet(actual, add(ideal, gap)), self._bits)
        return Enclosure(ideal, actual, gap, model, shares)

    def _node(self, index: int) -> Enclosure:
        args = list(map(self._form, self._plan.reads[index]))
        if index < 0:
            return args[0]
        match node := self._plan.graph.nodes[index]:
            case Linear() | Relu():
                return args[0]
            case Product(_, left, right):
                a, b = map(self._tightened, args)
                return self._product(a, b, is_square=left == right)
            case Step():
                return self._jumping(_step, self._tightened(args[0]))
            case Apply():
                return self._applied(node.function, list(map(self._tightened, args)))
            case Constant():
                return self._exact(ends(enclose_constant(node.value)))
        if index in self._plan.errors:
            values, at_zeros, _ = self._plan.errors[index]
            exact = (near for arg, (_, near) in zip(args, at_zeros) if arg.actual == NOUGHT)
            return self._error(index, min([values, *exact], key=_size))
        low, high = values = (ONE, ONE) if index == CONSTANT else self._box[index - 1]
        if self._order and index != CONSTANT and isinstance(low, mpq) and isinstance(high, mpq):
            return self._exact(values, self._space.variable(index - 1, low, high))
        return self._exact(values)

    def _error(self, index: int, values: Interval) -> Enclosure:
        low, high = cast("tuple[mpq, mpq]", values)
        halves = {CONSTANT: (low + high) / 2, index: (high - low) / 2} if self._signed else {}
        shares = {key: arb_poly([ball(half)]) for key, half in halves.items()}
        return Enclosure(NOUGHT, values, values, _NOTHING, shares)

    def _form(self, form: _Sum) -> Enclosure:
        value = self._total(form)
        for sign, fence in form.fences.items():
            low, high = self._total(fence).actual
            beyond = (-INFINITY, high) if sign > 0 else (low, INFINITY)
            value = value._replace(actual=meet(value.actual, beyond))
        return value

    def _total(self, form: _Sum) -> Enclosure:
        terms = [(c, self.nodes[index]) for index, c in form.terms.items()]
        terms += [(ONE, self._bent(bend, self.nodes[bend.argument])) for bend in form.bends]
        if len(terms) == 1 and terms[0][0] == 1:
            return terms[0][1]
        model, shares = _NOTHING, Shares()
        for c, term in terms if self._modelled else ():
            model += term.model * (weight := ball(c))
            _add_to(shares, term.shares, lambda share: share * weight)
        ideal = intervals.weighted((c, term.ideal) for c, term in terms)
        actual = intervals.weighted((c, term.actual) for c, term in terms)
        gap = intervals.weighted((c, term.gap) for c, term in terms)
        return Enclosure(ideal, actual, gap, model, shares)

    def _carried(self, z: Enclosure, slopes: Interval) -> tuple[Interval, Shares]:
        slope = self._flat(slopes)[0] if z.shares else arb(0)
        return product(slopes, z.gap), {error: share * slope for error, share in z.shares.items()}

    def _bent(self, bend: Bend, z: Enclosure) -> Enclosure:
        ideal = bend.image(z.ideal)
        model = self._flat(ideal)
        if self._order and (slope := sum(bend.slopes(z.ideal), ZERO) / 2):
            model = z.model * ball(slope) + self._flat(bend.image(z.ideal, slope))
        gap, shares = self._carried(z, bend.slopes(hull([z.ideal, z.actual])))
        return Enclosure(ideal, bend.image(z.actual), gap, model, shares)

    def _times(self, a: Model, b: Model) -> Model:
        return self._space.product(a, b, self._order)[0] if self._order else a * b

    def _product(self, a: Enclosure, b: Enclosure, *, is_square: bool) -> Enclosure:
        """The gap is actual(a) * gap(b) + ideal(b) * gap(a), with either factor as a."""
        if _size(b.gap) < _size(a.gap):
            a, b = b, a
        if is_square:
            ideal, actual = intervals.square(a.ideal), intervals.square(a.actual)
        else:
            ideal, actual = product(a.ideal, b.ideal), product(a.actual, b.actual)
        gap = meet(
            add(product(a.actual, b.gap), product(b.ideal, a.gap)),
            add(product(b.actual, a.gap), product(a.ideal, b.gap)),
        )
        shares, moved = Shares(), a.model + self._flat(a.gap)
        _add_to(shares, b.shares, lambda share: self._times(share, moved))
        _add_to(shares, a.shares, lambda share: self._times(share, b.model))
        model = self._times(a.model, b.model) if self._order else self._flat(ideal)
        return Enclosure(ideal, actual, gap, model, shares)

    def _jumping(self, image: Callable[[Interval], Interval], *args: Enclosure) -> Enclosure:
        """`image` is in the first argument, and holds for all values of the others."""
        ideal, actual = image(args[0].ideal), image(args[0].actual)
        is_moved = any(arg.gap != NOUGHT for arg in args)
        gap = add(actual, intervals.scale(-ONE, ideal)) if is_moved else NOUGHT
        shares = {CONSTANT: self._flat(gap)} if self._signed else {}
        return Enclosure(ideal, actual, gap, self._flat(ideal), shares)

    def _applied(self, name: str, args: Sequence[Enclosure]) -> Enclosure:
        z, *others = args
        fixed = [_as_ball(hull([other.ideal, other.actual])) for other in others]

        def image(values: Interval) -> Interval:
            return _image(name, values, fixed)

        crude = self._jumping(image, *args)
        if any(other.gap != NOUGHT for other in others):
            return crude
        between = _as_ball(hull([z.ideal, z.actual]))
        try:
            if name == "^":
                lowered = enclose_call("^", [between, enclose_call("+", [fixed[0], -ONE])])
                slope = enclose_call("*", [fixed[0], lowered])
            elif name in FUNCTIONS and not FUNCTIONS[name].jumps:
                values = {"z": between, "y": enclose_call(name, [between])}
                slope = VALUES.formula(table_formula(FUNCTIONS[name].derivative), values)
            else:
                return crude
        except InputError:
            return crude
        gap, shares = self._carried(z, ends(slope))
        return crude._replace(gap=meet(gap, crude.gap), shares=shares)

    def signs(self) -> dict[int, bool]:
        """Of the ReLUs whose ideal argument keeps one sign."""
        found = {}
        for index, argument in self._plan.relus.items():
            low, high = intervals.weighted(
                (c, (ONE, ONE) if n == CONSTANT else self.nodes[n].ideal)
                for n, c in argument.items()
            )
            if low >= 0 or high <= 0:
                found[index] = low >= 0
        return found


def _add_to(total: Shares, shares: Shares, scaled: Callable[[Model], Model]) -> None:
    for error, share in shares.items():
        total[error] = total[error] + scaled(share) if error in total else scaled(share)


def _size(values: Interval) -> mpq | float:
    return max(-values[0], values[1])


def _step(values: Interval) -> Interval:
    return mpq(values[0] >= 0), mpq(values[1] >= 0)


def _as_ball(values: Interval) -> Value:
    low, high = values
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        return arb.nan()
    covering = ball(low).union(ball(high))
    return low if low == high else covering.nonnegative_part() if low >= 0 else covering


def _image(name: str, values: Interval, fixed: Sequence[Value]) -> Interval:
    try:
        result = enclose_call(name, [_as_ball(values), *fixed])
    except InputError:
        result = arb.nan()
    function = FUNCTIONS.get(name)
    if isinstance(result, arb) and not result.is_finite():
        if function is None or function.inside is not None:
            raise Undefined(f"the argument of {name} is not shown to stay where it has a value")
        return function.values
    return ends(result) if function is None else meet(ends(result), function.values)
