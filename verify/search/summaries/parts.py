"""Finds the parts of a network that approximate polynomials, while its graph is rewritten."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel.balls import Value, ball, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.evaluate import VALUES
from verify.kernel.fields import Json
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph, Residuals
from verify.kernel.intervals import Interval
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Form,
    Relu,
    Source,
    argument_of,
    combined,
    difference,
    forms_of,
    scaled,
)
from verify.kernel.parser import parse_formula
from verify.kernel.region import Part, Region, Span
from verify.kernel.summaries.blocks import Block, read_block, write_block, write_form
from verify.kernel.summaries.rewriting import Rewriting
from verify.search.summaries.chains import (
    Chain,
    Fit,
    Kink,
    Level,
    best,
    first_knots,
    fitted,
    levelled,
    rescaled,
)
from verify.search.summaries.factors import Square, Squares
from verify.search.summaries.forest import Forest, Link, Survey

# (levels left out, levels whose weights are free), from the first level that the sum reads. Free
# weights separate two chains that start alike, or a unit that the sum reads for its own sake.
_HEADS = ((0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (3, 0), (4, 0))
_ABOVE = ((-1, 1), (-1, 2), (-1, 3))  # the square of |u| is better seen as that of u
_ROOM = mpq(2**64)  # for what a running sum starts from
_FEWEST_UNITS = 3


class _Found(NamedTuple):
    """The sum holds `scale` times the fit's, which reads `argument`."""

    fit: Fit
    argument: Form
    scale: mpq
    units: Form  # its share of the sum
    values: list[int]


class Parts:
    """`uses` and `blocks` are as a step lists them."""

    def __init__(
        self, residuals: Residuals, survey: Survey, points: Sequence[Sequence[mpq]]
    ) -> None:
        self.graph = Rewriting(residuals)
        self.blocks: list[Block] = []
        self.uses: list[Json] = []
        self._source, self._survey = residuals.graph, survey
        self._forest, self._squares = Forest(self.graph), Squares()
        self._numbers: dict[Block, int] = {}
        self._passing: set[int] = set()  # ReLUs that seem only to pass a running sum on
        self._continued: dict[int, int] = {}  # of a ReLU, in how many ways its chain goes on
        self._tried: set[int] = set()
        self._samples = [{CONSTANT: ONE, **dict(enumerate(map(ball, p), 1))} for p in points]
        self._before = 0
        self._run()

    def _run(self) -> None:
        graph, is_passing, ways, seen = self.graph, False, 0, 0
        for self._before, args in graph.pauses():
            last = len(graph.nodes) - 1
            if type(graph.nodes[last]) is Relu and last > seen:
                self._passing.update([last] * is_passing)
                self._continued[last] = ways
            value = self._source_argument()
            forms = list(map(graph.written_out, args))
            ways = self._survey.continued[value or CONSTANT]
            is_passing = (
                not ways and self._survey.kinks[value or CONSTANT] == 1 and self._passes(forms[0])
            )
            if not (is_passing or (value is not None and self._forest.link_of(forms[0]))):
                # An irrational weight may scale a running sum before its chain has ended.
                is_scaling = len(forms) == 2 and any(graph.real(f) is not None for f in forms)
                for form in forms:
                    if not (is_scaling and self._passes(form)):
                        self._summarise(form)
            seen = len(graph.nodes) - 1

    def _source_argument(self) -> int | None:
        is_node = self._before < len(self._source.nodes)
        return self._survey.argument(self._before) if is_node else None

    def _passes(self, form: Form) -> bool:
        """Whether a sum reads a chain that goes on, or has been passed on beside it."""
        teeth = [index for index in form if index not in self._passing and self._is_tooth(index)]
        itself = self._forest.link_of(form) is not None
        return bool(teeth) and (
            self._continued.get(max(teeth), 0) > itself or not self._passing.isdisjoint(form)
        )

    def _is_tooth(self, index: int) -> bool:
        value = self._forest.argument(index)
        return value is not None and bool(self._continued.get(index) or self._forest.link(value))

    # Sums

    def _summarise(self, form: Form) -> None:
        shares: dict[int, Form] = {}
        for index, c in self.graph.written_out(form).items():
            weight, index = self.graph.weighted.get(index, (CONSTANT, index))
            shares.setdefault(weight, {})[index] = c
        for share in shares.values():
            if share := self.graph.written_out(share):
                self._summarise_share(share)

    def _summarise_share(self, form: Form) -> None:
        passed = {top: self._through({top: ONE}) for top in self._passing.intersection(form)}
        rest = combined((c, passed[n][0] if n in passed else {n: ONE}) for n, c in form.items())
        found = []
        for leaf in sorted(rest, reverse=True):
            if leaf in rest and leaf not in self._tried and (part := self._chain_to(leaf, rest)):
                found.append(part)
                rest = difference(rest, part.units)
        for top, (plain, units) in sorted(passed.items()):
            self._pass_through(difference({top: ONE}, plain), units, found)
        squares = [self._square(part, rest) for part in found]
        for part, terms in zip(found, self._squares.factored(squares)):
            self._use(self._block(part.fit), [terms])

    def _chain_to(self, leaf: int, form: Form) -> _Found | None:
        if (value := self._forest.argument(leaf)) is None:
            return None
        path = self._forest.path(value)
        read: dict[int, Form] = {each: {} for each in path}
        for index, c in form.items():
            if (argument := self._forest.argument(index)) in read:
                read[argument][index] = c
        top = next(depth for depth, each in enumerate(path) if read[each])
        if sum(map(len, read.values())) >= _FEWEST_UNITS:
            is_absolute = self._reads_absolute_value(path[top:])
            heads = (
                (path[top + skipped :], free)
                for skipped, free in (*_ABOVE * bool(is_absolute), *_HEADS)
            )
            # Another chain's kinks are not this one's, even where they are harmless.
            own = {each: self._onward(read[each], below) for each, below in pairwise(path)}
            choices = [read | own, read][: 1 + any(own[each] != read[each] for each in own)]
            fits = (
                self._fit(values, units, free)
                for values, free in heads
                for units in choices[: 1 if free else 2]
                if len(values) > free
            )
            if part := best(filter(None, fits), lambda part: part.fit):
                return part
            self._tried.update(index for units in read.values() for index in units)
        return None

    def _reads_absolute_value(self, path: list[int]) -> bool:
        """Whether it starts at |u|. A clip such as relu(1 - |u|) leaves no polynomial in u."""
        forest, nodes = self._forest, cast("list[Relu]", self.graph.nodes)
        above, below = (forest.link(value) for value in (path * 2)[:2])
        if above is None or len(above.units) > 1 or not above.slope:
            return False
        if not path[1:] or below is None or below.slope or len(below.units) > 1:
            return True
        return nodes[max(below.units)].threshold == above.slope * nodes[max(above.units)].threshold

    def _onward(self, units: Form, below: int) -> Form:
        onward = cast(Link, self._forest.link(below)).units
        return {index: c for index, c in units.items() if index in onward}

    def _fit(self, values: list[int], read: dict[int, Form], free: int) -> _Found | None:
        levels, numbers = [], []
        for depth, (value, below) in enumerate(zip(values, [*values[1:], None])):
            link = None if below is None else self._forest.link(below)
            onward, weights = link.units if link else {}, read[value] if depth >= free else {}
            units = sorted(
                (cast(Relu, self.graph.nodes[n])[2:], n) for n in onward.keys() | weights.keys()
            )
            kinks = (Kink(*k, onward.get(n, ZERO), weights.get(n, ZERO)) for k, n in units)
            levels.append(Level(tuple(kinks), link.slope if link else ZERO))
            numbers.append([index for _, index in units])
        chain: Chain = tuple(levels)
        if len(knots := first_knots(chain)) < 2:
            return None
        low, width = knots[0], knots[-1] - knots[0]
        standard, factors = rescaled(chain, low, knots[-1])
        if (fit := fitted(standard, free)) is None:
            return None
        # A first level that bends nowhere in the range is a clip, which keeps the rest in theirs.
        is_clip = not any(fit.low < kink.threshold < fit.high for kink in standard[0].kinks)
        if is_clip and values[1:] and (rest := self._fit(values[1:], read, max(free - 1, 0))):
            return rest
        argument = combined([(1 / width, self._forest.form(values[0])), (-low / width, UNIT)])
        least, most = self._sampled(argument)
        if least < fit.low or most > fit.high:
            return None
        shares = {
            index: kink.weight * factor * fit.scale
            for level, factor, indices in zip(fit.chain, factors, numbers)
            for kink, index in zip(level.kinks, indices)
            if kink.weight
        }
        return _Found(fit, argument, factors[0] * width * fit.scale, shares, values)

    def _square(self, part: _Found, rest: Form) -> Square:
        """A square's own zero is where the first units switch on. `rest` is the sum without it."""
        kinks, coefficients = part.fit.chain[0].kinks, part.fit.coefficients
        sign = kinks[0].sign
        zero = sign * min(sign * kink.threshold for kink in kinks)
        weight = part.scale * coefficients[2] if len(coefficients) == 3 else ZERO
        is_centred, last = len(kinks) == 1, max(part.argument)
        if is_centred and weight and type(self.graph.nodes[last]) is Relu:
            # The ReLU of a ReLU is no unit, so the first kink may be missing. The slope shows it.
            slope = part.scale * coefficients[1] + rest.get(last, ZERO) / part.argument[last]
            if (vertex := -slope / (2 * weight)) in (part.fit.low, part.fit.high):
                zero, is_centred = vertex, False
        return Square(difference(part.argument, scaled(zero, UNIT)), zero, weight, is_centred)

    # Running sums that go through ReLUs

    def _through(self, form: Form) -> tuple[Form, set[int]]:
        """`form` if the passing ReLUs are always on, and those that it depends on."""
        units: set[int] = set()
        while passing := self._passing.intersection(form):
            units.add(last := max(passing))
            inner = self.graph.written_out(argument_of(cast(Relu, self.graph.nodes[last])))
            form = combined([(ONE, form), (form[last], difference(inner, {last: ONE}))])
        return form, units

    def _pass_through(self, nothing: Form, passing: set[int], found: Sequence[_Found]) -> None:
        """A block that shows `nothing` to be 0. It reads the chains' arguments, and whatever else
        the running sum starts from."""
        graph, forest = self.graph, self._forest
        tied = [part for part in found if max(part.units) in nothing]
        values = {value for part in tied for value in part.values}
        ends_ = {n for part in tied for n in forest.form(part.values[0])}
        cone = graph.cone(nothing, ends_)
        units = [n for n in cone if n in passing or forest.argument(n) in values]
        forms = [graph.written_out(forms_of(graph.nodes[n])[0]) for n in units]
        basis, inside = _Basis(), set(units)
        places = [(basis.of(part.argument), part.fit) for part in tied]
        roots = len(basis.forms)
        outer = [
            basis.of({n: c for n, c in f.items() if n not in inside}) for f in (*forms, nothing)
        ]
        small = Graph(len(basis.forms))
        known: dict[int, Form] = {}
        for index, form, rest in zip([*units, CONSTANT], (*forms, nothing), outer):
            value = combined(
                [(ONE, rest), *((c, known[n]) for n, c in form.items() if n in inside)]
            )
            known[index] = small.relu(value) if index else value
        spans = [Span(None, None)] * roots + [self._roomy(form) for form in basis.forms[roots:]]
        cuts = []
        for place, fit in places:
            if list(place.values()) == [ONE] and CONSTANT not in place:
                spans[max(place) - 1] = Span(fit.low, fit.high)
            else:
                row = [place.get(index, ZERO) for index in range(len(spans) + 1)]
                cuts += [(row[0] - fit.low, *row[1:]), (fit.high - row[0], *(-c for c in row[1:]))]
        if tied:
            names = tuple(f"u{number}" for number in range(1, len(spans) + 1))
            region = Region(names, (Part(tuple(spans), tuple(cuts)),))
            block = Block("a running sum's signs", small.subgraph([known[CONSTANT]]), ZERO, region)
            self._use(block, [[form] for form in basis.forms])

    def _roomy(self, form: Form) -> Span:
        least, most = self._sampled(form)
        return Span(ZERO if least >= 0 else -_ROOM, ZERO if most <= 0 else _ROOM)

    # Bookkeeping

    def _sampled(self, form: Form) -> Interval:
        """The least and greatest ideal value that is certain to occur, about."""
        found: list[Interval] = []
        with precision(128):
            missing = self.graph.cone(form, self._samples[0]) if self._samples else []
            for values in cast("list[dict[int, Value]]", self._samples):
                for index in missing:
                    if index not in values:
                        values[index] = self._sample(index, values)
                found.append(ends(VALUES.form(form, cast("list[Value]", values))))
        return min((high for _, high in found), default=ONE), max(
            (x for x, _ in found), default=ZERO
        )

    def _sample(self, index: int, values: dict[int, Value]) -> Value:
        node, known = self.graph.nodes[index], cast("list[Value]", values)
        try:
            args = [VALUES.form(form, known) for form in forms_of(node)]
            return ZERO if type(node) is Source else ball(VALUES.of_node(node, args))
        except InputError:
            return ball(ZERO) / 0

    def _block(self, fit: Fit) -> Block:
        network, coefficients = levelled(fit)
        powers = reversed(list(enumerate(coefficients)))
        text = " + ".join(f"{c}*{('1', 'u', f'u^{n}')[min(n, 2)]}" for n, c in powers if c)
        formula = parse_formula(text, ["u"])
        region = Region(("u",), (Part((Span(fit.low, fit.high),)),))
        kind = "a square" if len(fit.coefficients) == 3 else "a polynomial"
        return Block(f"{kind} from {len(fit.chain)} layer(s)", network, formula, region)

    def _use(self, block: Block, arguments: list[list[Form]]) -> None:
        if block not in self._numbers:
            self._numbers[block] = len(self.blocks)
            self.blocks.append(read_block(write_block(block)))
        number = self._numbers[block]
        written = [list(map(write_form, terms)) for terms in arguments]
        self.uses.append({"before": self._before, "block": number, "arguments": written})
        self.graph.use(number, self.blocks[number], arguments)


class _Basis:
    """Forms that are linearly independent, up to constants."""

    def __init__(self) -> None:
        self.forms: list[Form] = []
        self._rows: list[tuple[int, Form, Form]] = []  # a node, a form with it, its coordinates

    def of(self, form: Form) -> Form:
        """The coordinates of `form`, from 1, with its constant at 0. The basis grows if it must."""
        rest, place = form, Form()
        for index, row, coordinates in self._rows:
            if c := rest.get(index):
                rest = combined([(ONE, rest), (-c / row[index], row)])
                place = combined([(ONE, place), (c / row[index], coordinates)])
        if rest.keys() <= {CONSTANT}:
            return combined([(ONE, place), (ONE, rest)])
        self.forms.append(form)
        self._rows.append((max(rest), rest, difference({len(self.forms): ONE}, place)))
        return {len(self.forms): ONE}
