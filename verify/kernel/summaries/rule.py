"""The rule `summaries`: the norm of the ideal residual, plus the most that the errors can add.

A lemma bounds a block's error on its domain. By induction along the graph every use is fed within
that domain, since its arguments depend on earlier errors alone.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import intervals, limits
from verify.kernel.balls import BALLS, RATIONALS, enclose_call, ends, precision
from verify.kernel.derivatives import Derivatives, smoothness
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.fields import Json, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.functions import INFINITY, Extended
from verify.kernel.graph import Residuals, residuals_of
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.nodes import CONSTANT, UNIT, Apply, Constant, Form, combined
from verify.kernel.piecewise.polytope import cell_of
from verify.kernel.problem import Problem, Side, about
from verify.kernel.reals import enclose_at
from verify.kernel.region import Part
from verify.kernel.smooth.models import space_of, span
from verify.kernel.summaries.blocks import Block, read_block, read_form
from verify.kernel.summaries.enclosures import Enclosures, Error, Plan
from verify.kernel.summaries.lemmas import LEMMAS, Summary, read_summary
from verify.kernel.summaries.rewriting import Rewriting, Use

Box = tuple[Interval, ...]
_LINES_OF_BUDGET = 8
CONCLUSION = "bits signed boxes ideal"  # the fields that `concluded` reads


class Misfit(Rejected):
    """A block may be fed outside its domain."""


class Cell(NamedTuple):
    """For each output, the gap of each derivative that the norm takes."""

    gaps: list[list[Interval]]
    signs: dict[int, bool]
    budget: dict[int, Extended]  # by error, in the first of those

    @property
    def size(self) -> Extended:
        return max(max(-low, high) for gaps in self.gaps for low, high in gaps)


def require_supported(problem: Problem) -> None:
    norm = problem.measure
    if not norm.orders or max(norm.orders) > 1 or (norm.is_signed and not norm.pointwise):
        raise Inapplicable(f"summaries do not bound the norm {problem.norm}")


def covering_box(part: Part) -> Box:
    box = [
        (
            -INFINITY if low is None else enclose_at(low, 128)[0],
            INFINITY if high is None else enclose_at(high, 128)[1],
        )
        for low, high in part.spans
    ]
    if part.cuts and part.is_rational and (cell := cell_of(part)) and cell.is_bounded:
        return tuple((min(xs), max(xs)) for xs in zip(*(row[1:] for row in cell.rows)))
    return tuple(box)


def halves(box: Box, axis: int, at: mpq) -> tuple[Box, Box]:
    low, high = box[axis]
    if not low < at < high:
        raise Rejected(f"a box is split at {at}, which is not inside it")
    return (*box[:axis], (low, at), *box[axis + 1 :]), (*box[:axis], (at, high), *box[axis + 1 :])


def _error(use: Use, summary: Summary) -> Error:
    at_zeros = tuple((use.arguments[k], summary.error(k)) for k in summary.zeros)
    fences = {
        sign: combined([(end, UNIT), (-ONE, use.ideal)])
        for sign, end in zip((-1, 1), summary.range)
        if isinstance(end, mpq)
    }
    return Error(summary.error(), at_zeros, fences)


class Summarised:
    """A problem whose graph has been rewritten, with what is known of the errors."""

    def __init__(self, problem: Problem, graph: Rewriting, summaries: Sequence[Summary]) -> None:
        self._problem, self._graph, self._summaries = problem, graph, summaries
        self._errors = {use.error: _error(use, summaries[use.block]) for use in graph.uses}
        self.owners = {use.error: number for number, use in enumerate(graph.uses)}
        slopes = [self._slopes(axis) for axis in range(len(graph.inputs) * max(self._orders))]
        self._moved = set(self._errors)  # the nodes that depend on an error
        conditions = [pair for use in graph.uses for pair in self._conditions(use)]
        self._conditioned = [use for use, _ in conditions]
        measured = [
            [root] * (0 in self._orders) + [along.of(root) for along in slopes]
            for root in graph.roots
        ]
        for index, operands in enumerate(graph.operands):
            if not self._moved.isdisjoint(operands):
                self._moved.add(index)
        forms = [
            *(form for _, form in conditions),
            *({n: c for n, c in form.items() if n in self._moved} for f in measured for form in f),
            *({index: ONE} for index in graph.partial if index in self._moved),
        ]
        self._per_output, self.plan = len(measured[0]), Plan(graph, forms, self._errors)

    @property
    def _orders(self) -> tuple[int, ...]:
        return self._problem.measure.orders

    def _slopes(self, axis: int) -> Derivatives:
        """A block's error moves no faster than its steepest slope times each of its arguments."""
        graph = self._graph
        if smoothness(graph, [*graph.roots, *(a for use in graph.uses for a in use.arguments)]) < 0:
            raise Inapplicable("a unit outside the summarised parts may jump")
        along = Derivatives(graph, axis)
        for use in graph.uses:
            steepest, terms = self._summaries[use.block].steepest, []
            for rate in filter(None, map(along.of, use.arguments)):
                self._errors[slope := graph.unknown()] = Error((-steepest, steepest))
                self.owners[slope] = self.owners[use.error]
                terms.append(graph.product({slope: ONE}, rate))
            along.assume(use.error, graph.apply("+", terms))
        return along

    def _conditions(self, use: Use) -> Iterator[tuple[Use, Form]]:
        """Forms that are not negative just if the use is within its block's domain."""
        graph, (part,) = self._graph, self._summaries[use.block].block.region.parts
        values = [UNIT, *map(graph.shortened, use.arguments)]
        for value, span_ in zip(values[1:], part.spans):
            for sign, end in zip((ONE, -ONE), span_):
                if end is not None:
                    yield use, combined([(sign, value), (-sign, graph.constant(end))])
        for cut in part.cuts:
            yield use, graph.shortened(combined(zip(cut, values)))

    def name(self, number: int) -> str:
        block = self._summaries[self._graph.uses[number].block].block
        return f"part {number + 1} of {len(self._graph.uses)} ({block.name})"

    def enclose(self, box: Box, order: int, bits: int, *, signed: bool) -> Cell:
        with precision(bits):
            found = Enclosures(self.plan, box, order, bits, signed=signed)
            for use, condition in zip(self._conditioned, found.forms):
                if not condition.actual[0] >= 0:
                    name = self.name(self.owners[use.error])
                    raise Misfit(f"{name} may be fed values outside those that its lemma covers")
            size, measured = self._per_output, found.forms[len(self._conditioned) :]
            shares = measured[0].shares.items()
            budget = {error: ends(abs(span(s)))[1] * 2 for error, s in shares if error != CONSTANT}
        gaps = [[m.gap for m in measured[k * size :][:size]] for k in range(self._problem.outputs)]
        return Cell(gaps, found.signs(), budget)

    def ideal(self, cells: Sequence[Cell]) -> Problem:
        """With every error 0."""
        source, first, *others = self._graph, *(cell.signs for cell in cells)
        signs = {n: on for n, on in first.items() if all(each.get(n) is on for each in others)}
        graph = Rewriting(Residuals(source, []))
        given = dict(enumerate(graph.inputs, 1)) | {error: Form() for error in self._errors}
        roots = list(map(graph.written_out, graph.copied(source, source.roots, given, signs)))
        return about(graph.subgraph(roots), self._problem.region, self._problem.norm)

    def added(self, cells: Sequence[Cell], side: Side) -> Extended:
        """The most that the errors add to a side."""
        norm = self._problem.measure
        gaps = [intervals.hull(each) for each in zip(*(cell.gaps[side.output] for cell in cells))]
        if norm.pointwise:
            return gaps[0][1] if side.sign > 0 else -gaps[0][0]
        sizes = [intervals.magnitude(*gap)[1] for gap in gaps]
        if (norm.p == INFINITY and not norm.euclidean) or INFINITY in sizes or not any(sizes):
            return max(sizes)
        p, volume = (mpq(2), ONE) if norm.euclidean else (cast(mpq, norm.p), self._volume())
        if not isinstance(volume, mpq):
            return INFINITY
        with precision(128):
            total = enclose_call("+", [enclose_call("^", [cast(mpq, size), p]) for size in sizes])
            return ends(enclose_call("^", [enclose_call("*", [volume, total]), 1 / p]))[1]

    def _volume(self) -> Extended:
        boxes = map(covering_box, self._problem.region.parts)
        widths = ([intervals.plus(high, -low) for low, high in box] for box in boxes)
        return reduce(intervals.plus, (reduce(intervals.times, each) for each in widths))

    def budget(self, cell: Cell) -> list[str]:
        """The width of the range that each part's error causes."""
        widths: dict[int, Extended] = {}
        for error, width in cell.budget.items():
            widths[self.owners[error]] = intervals.plus(widths.get(self.owners[error], ZERO), width)
        ranked = sorted(widths.items(), key=lambda entry: (-entry[1], entry[0]))
        lines = [f"  {self.name(number)}: {_about(w)}" for number, w in ranked[:_LINES_OF_BUDGET]]
        if rest := [width for _, width in ranked[_LINES_OF_BUDGET:]]:
            lines.append(f"  the other {len(rest)}: {_about(reduce(intervals.plus, rest))}")
        return ["error budget: the width that each part gives to the range", *lines] * bool(lines)

    @property
    def has_balls(self) -> bool:
        return any(isinstance(self._graph.nodes[n], Apply | Constant) for n in self.plan.reads)


def _about(value: Extended) -> str:
    """Three digits, rounded up."""
    if not (isinstance(value, mpq) and value):
        return str(value)
    exponent = (value.numerator.bit_length() - value.denominator.bit_length()) * 30103 // 10**5 + 2
    while abs(value) < mpq(10) ** exponent:
        exponent -= 1
    digits = -(-value // mpq(10) ** (exponent - 2))
    return f"{'-' * (digits < 0)}{abs(digits) // 100}.{abs(digits) % 100:02}e{exponent}"


def _outline(summary: Summary) -> list[str]:
    lines = (f"    {line}" for lemma in summary.ledgers for line in lemma.outline)
    return [f"  lemma on {summary.block.name}", *lines]


def _summary(ledger: Ledger, document: object) -> Summary:
    entry = fields(document, "block", "name nodes output formula domain error", LEMMAS)
    return read_summary(ledger, read_block(entry), entry)


def _rewritten(ledger: Ledger, blocks: Sequence[Block], uses: list[object]) -> Rewriting:
    graph = Rewriting(ledger.shared(residuals_of))
    pending = [fields(use, "use", "before block arguments") for use in reversed(uses)]
    for index, _ in graph.pauses():
        while pending and pending[-1]["before"] == index:
            use = pending.pop()
            block = blocks[number := integer(use["block"], "use.block", 0, len(blocks) - 1)]
            arguments = [
                [read_form(term, len(graph.nodes), "use") for term in items(argument, "use")]
                for argument in items(use["arguments"], "use.arguments", block.network.inputs)
            ]
            graph.use(number, block, arguments)
    if pending:
        raise Rejected("a use is placed before no node that is copied, or out of order")
    return graph


def _leaves(problem: Problem, moves: list[object]) -> Iterator[tuple[Box, int]]:
    """Boxes that cover the domain, each with the order of its models."""
    pending = [covering_box(part) for part in reversed(problem.region.parts)]
    for move in moves:
        if not pending:
            raise Rejected("a move has no box left to act on")
        if isinstance(move, list):
            axis, at = items(move, "boxes", 2)
            axis = integer(axis, "boxes", 0, problem.network.inputs - 1)
            pending += reversed(halves(pending.pop(), axis, rational(at, "boxes")))
        else:
            highest = space_of(problem.network.inputs).highest_order if move else 0
            yield pending.pop(), integer(move, "boxes", 0, highest)
    if pending:
        raise Rejected(f"the moves leave {len(pending)} box(es) of the domain unvisited")


def check_summaries(ledger: Ledger, step: Json) -> Finding:
    fields(step, "summaries", f"rule blocks uses {CONCLUSION}")
    require_supported(ledger.problem)
    summaries = [_summary(ledger, entry) for entry in items(step["blocks"], "blocks")]
    graph = _rewritten(ledger, [each.block for each in summaries], items(step["uses"], "uses"))
    return concluded(ledger, step, graph, summaries)


def concluded(ledger: Ledger, step: Json, graph: Rewriting, summaries: list[Summary]) -> Finding:
    problem = ledger.problem
    summarised, signed = Summarised(problem, graph, summaries), step["signed"] is True
    bits = integer(step["bits"], "bits", 32, limits.PRECISION_BITS)
    leaves = list(_leaves(problem, items(step["boxes"], "boxes")))
    cells = [summarised.enclose(box, order, bits, signed=signed) for box, order in leaves]
    ideal = ledger.lemma(summarised.ideal(cells), step["ideal"])
    added: Mapping[Side, Extended] = {side: summarised.added(cells, side) for side in problem.sides}
    lemmas = [lemma for each in summaries for lemma in each.ledgers]
    trusts = {RATIONALS, *(name for lemma in (*lemmas, ideal) for name in lemma.trusts)}
    rounds = signed or summarised.has_balls or any(order for _, order in leaves)
    most, worst = max(added.values()), max(cells, key=lambda cell: cell.size)
    # Errors without a finite norm may cancel an ideal without one.
    has_lower = not problem.is_extremum and most < INFINITY
    outline = [
        f"{len(graph.uses)} part(s) give way to their formulas, by {len(lemmas)} lemma(s):",
        *(line for each in summaries[:_LINES_OF_BUDGET] for line in _outline(each)),
        f"with those formulas the value is at most {_about(ideal.upper)}, by "
        + ("; ".join(ideal.methods) or "nothing"),
        f"on {len(cells)} box(es) each part keeps within its lemma; the errors add {_about(most)}",
        *summarised.budget(worst),
    ]
    return Finding(
        method="composition of lemmas",
        uppers={side: intervals.plus(ideal.uppers[side], added[side]) for side in added},
        lower=intervals.plus(ideal.lower, -most) if has_lower else -INFINITY,
        trusts=(*trusts, *[BALLS] * (rounds or not problem.is_extremum)),
        outline=tuple(outline),
    )
