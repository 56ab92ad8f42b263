"""One member of a family, and the rule `member`, which hands it to the rules for single
networks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.algebra import Algebra
from verify.kernel.definedness import doubt_about
from verify.kernel.errors import Inapplicable, InputError, Rejected, TooLarge
from verify.kernel.families.case import Case
from verify.kernel.families.family import (
    Block,
    Ends,
    Error,
    Fold,
    Line,
    Loop,
    Oracle,
    Patchy,
    Piece,
    Unit,
    slots,
)
from verify.kernel.families.sums import Sum
from verify.kernel.families.symbols import Tick
from verify.kernel.fields import Json, fields
from verify.kernel.formula import Formula, Real, substitute, variables_of
from verify.kernel.graph import Graph
from verify.kernel.ledger import Ledger
from verify.kernel.problem import Problem
from verify.kernel.reals import simplified
from verify.kernel.region import Part, Region, Span

T = TypeVar("T")
Values = Mapping[str, Formula]


def formula_with(formula: Formula, values: Values) -> Formula:
    result = substitute(formula, values)
    return result if variables_of(result) else simplified(cast(Real, result))


def ends_with(ends: Ends, values: Values) -> Ends:
    low, high = (None if end is None else formula_with(end, values) for end in ends)
    return low, high


def block_with(block: Block, values: Values) -> Block:
    """With formulas in place of some parameters."""
    own = {*block.inputs, *(line.index for line in block.lines if isinstance(line, Loop))}
    own.update(*([line.name] if isinstance(line, Unit) else line.names for line in block.lines))
    if twice := own & set(values).union(*map(variables_of, values.values())):
        raise InputError(
            f"{min(twice)} names both a parameter and an index, input or unit of the network; "
            "rename one"
        )

    def each(formulas: Sequence[Formula]) -> tuple[Formula, ...]:
        return tuple(formula_with(formula, values) for formula in formulas)

    def line_with(line: Line) -> Line:
        if isinstance(line, Unit):
            return Unit(line.name, substitute(line.activation, values), each(line.arguments))
        line = replace(line, arguments=each(line.arguments), body=block_with(line.body, values))
        if isinstance(line, Fold):
            return replace(line, count=formula_with(line.count, values))
        if isinstance(line, Patchy):
            cells, width = each((line.cells, line.width))
            line = replace(line, cells=cells, width=width)
        if isinstance(line, Oracle):
            box = tuple(ends_with(ends, values) for ends in line.box)
            return replace(line, box=box, within=formula_with(line.within, values))
        if isinstance(line, Loop):
            hints = tuple((formula_with(f, values), is_zero) for f, is_zero in line.hints)
            return replace(line, count=formula_with(line.count, values), hints=hints)
        return line

    return block._replace(lines=tuple(map(line_with, block.lines)), outputs=each(block.outputs))


def error_with(error: Error, values: Values) -> Error:
    network, target = (block_with(block, values) for block in (error.network, error.target))
    domain = (Piece(tuple(ends_with(e, values) for e in box), cuts) for box, cuts in error.domain)
    return error._replace(network=network, target=target, domain=tuple(domain))


def joined_up(values: Sequence[T], step: Callable[[T, T], T], *, is_chain: bool) -> T:
    """In the order of a `Fold`: from left to right, or neighbours in rounds."""
    if is_chain:
        return reduce(step, values)
    while len(values) > 1:
        paired = list(map(step, values[::2], values[1::2]))
        values = [*paired, *values[2 * len(paired) :]]
    return values[0]


def steps_of(loop: Loop, values: Values) -> range:
    count = formula_with(loop.count, values)
    if not isinstance(count, mpq) or count.denominator != 1 or count < 0:
        raise InputError(f"times must be a whole number from 0 up, not {count}")
    if count * max(len(loop.body.lines), 1) > limits.UNITS:
        raise TooLarge(f"a network may have at most {limits.UNITS} units")
    return range(1, int(count) + 1)


def outputs_of(
    algebra: Algebra[T], block: Block, inputs: Sequence[T], values: Values, tick: Tick
) -> list[T]:
    """Of the member at these values of the parameters."""
    fixed = {name: algebra.formula(value, {}) for name, value in values.items()}
    known = {**fixed, **dict(zip(block.inputs, inputs))}
    for line in block.lines:
        tick()
        arguments = [algebra.formula(each, known) for each in line.arguments]
        if isinstance(line, Unit):
            own = dict(zip(slots(len(arguments)), arguments))
            known[line.name] = algebra.formula(line.activation, {**fixed, **own})
            continue
        if isinstance(line, Oracle):
            raise Inapplicable("an any_network is no single function")
        if isinstance(line, Loop):
            for index in steps_of(line, values):
                inner = {**values, line.index: mpq(index)}
                arguments[: len(line.names)] = outputs_of(
                    algebra, line.body, arguments, inner, tick
                )
        else:
            arguments = outputs_of(algebra, line.body, arguments, values, tick)
        known |= dict(zip(line.names, arguments))
    return [algebra.formula(each, known) for each in block.outputs]


def region_of(error: Error) -> Region:
    """Of an error without parameters."""
    spans = ((Span(*cast("tuple[Real, Real]", ends)) for ends in box) for box, _ in error.domain)
    parts = (Part(tuple(box), piece.cuts) for box, piece in zip(spans, error.domain))
    return Region(error.network.inputs, tuple(parts))


def problem_of(case: Case) -> Problem:
    """If the error is the same throughout the case."""
    space = case.space
    values = {name: space.formula_of(v) for name, v in case.scope.items() if v.constant is not None}
    error = error_with(case.error, values)
    ends = [end for box, _ in error.domain for pair in box for end in pair if end is not None]
    formulas = (*error.network.formulas(), *error.target.formulas(), *ends)
    if any(case.symbols.keys() & variables_of(formula) for formula in formulas):
        raise Inapplicable("the case has more than one member")
    networks = []
    for block in (error.network, error.target)[: 1 + bool(error.target.lines)]:
        graph = Graph(len(block.inputs), space.tick)
        networks.append(graph.subgraph(outputs_of(graph, block, graph.inputs, {}, space.tick)))
    target = networks[1] if error.target.lines else error.target.outputs
    return Problem(networks[0], target, region_of(error), error.norm, error.output)


def signs_by(case: Case, ledger: Ledger) -> frozenset[int]:
    if doubt := doubt_about(ledger):
        raise Rejected(doubt)
    space, sign = case.space, -1 if ledger.problem.measure.is_infimum else 1
    space.notes.trusts.update(ledger.trusts)
    ends = [Sum.of(x) if isinstance(x, mpq) else None for x in (ledger.lower, ledger.upper)]
    if ledger.exact is not None:
        ends = [space.formula(ledger.exact, {})] * 2
    low, high = (None if end is None else end * sign - case.bound(space) for end in ends[::sign])
    return case.signs(low=low, high=high)


def check_member(case: Case, step: Json) -> frozenset[int]:
    fields(step, "member", "rule steps")
    problem = problem_of(case)
    for piece in case.error.domain:
        case.require_a_point(piece)
    ledger = Ledger(problem, case.space.tick).lemma(problem, step["steps"])
    case.note("\n".join(ledger.outline))
    return signs_by(case, ledger)
