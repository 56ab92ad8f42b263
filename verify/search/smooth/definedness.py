"""Finding where a network or its target is undefined, before any bound is looked at."""

import math
from contextlib import suppress
from itertools import islice, product
from typing import cast

from gmpy2 import mpq

from verify.kernel.balls import precision
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.formula import ZERO
from verify.kernel.graph import Graph, residuals_of
from verify.kernel.intervals import magnitude
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Apply
from verify.kernel.problem import Problem, about
from verify.kernel.smooth.cells import Cell, first_cells
from verify.kernel.smooth.images import ROOT_CAUSE, Unbounded
from verify.kernel.smooth.limits import Empty, Limit
from verify.kernel.smooth.prepared import ROUGH, PreparedProblem, prepare
from verify.kernel.smooth.ranges import Ranges
from verify.kernel.witness import describe_point
from verify.search.attempt import Attempt
from verify.search.smooth.numbers import along, finite, log_size, simplest
from verify.search.smooth.refinement import NeedsPrecision, Refiner
from verify.search.smooth.survey import Survey

_PRECISIONS = (128, 320)
_MOST_DOUBTS = 3
_EAGER_TRIES = 8  # points are tried in so many failed cells, and then in one in so many
_NEAR_ZERO = -40  # the logarithm of an argument that is taken as a sign of a pole


def require_defined(attempt: Attempt) -> None:
    """Raises `InputError` at a pole or outside the domain of a function, but for a pole on a
    hyperplane across an input, next to which an integral that is asked for is finite."""
    attempt.ledger.shared(_check)


def _check(ledger: Ledger) -> None:
    problem, graph = ledger.problem, ledger.shared(residuals_of).graph
    if not graph.partial or _is_defined_far_out(graph, problem):
        return
    nothing = about(graph.subgraph([{}]), problem.region, "max")
    try:
        _require_values(prepare(Ledger(nothing, ledger.tick)), _subject(problem))
    except InputError:
        if problem.measure.orders != (0,) or not _is_integrable(ledger):
            raise


def _is_defined_far_out(graph: Graph, problem: Problem) -> bool:
    """No cell shows it where an argument tends to a pole, as exp(x) + exp(y) does under a log."""
    parts = problem.region.parts
    if all(None not in span for part in parts for span in part.spans):
        return False
    from verify.kernel.calculus.inequalities import BITS, Inequality

    with precision(BITS), suppress(InputError):
        return all(Inequality(graph, {}, part.spans).is_defined for part in parts)
    return False


def _subject(problem: Problem) -> str:
    if not problem.network.may_be_undefined:
        return "the target"
    has_target = not isinstance(problem.target, tuple) or any(f != 0 for f in problem.target)
    return "the network or the target" if has_target else "the network"


def _is_integrable(ledger: Ledger) -> bool:
    try:
        prepared = ledger.shared(prepare)
    except Inapplicable:
        return False
    with precision(_PRECISIONS[0]):
        return prepared.exponent is not None and not _doubts(prepared, _PRECISIONS[0], None)


def _require_values(prepared: PreparedProblem, subject: str) -> None:
    for bits in _PRECISIONS:
        with precision(bits):
            if not (doubts := _doubts(prepared, bits, subject)):
                return
            causes = {_cause(cell): cell for cell in reversed(doubts)}
    cause = min(causes, key=lambda cause: cause in (ROOT_CAUSE, ""))
    names, box = prepared.problem.region.variables, causes[cause].box
    place = ", ".join(f"{x} = {_decimal(along(side, ZERO))}" for x, side in zip(names, box))
    if not cause:
        raise Inapplicable(f"{subject} could not be enclosed near {place}")
    if cause == ROOT_CAUSE:
        raise Inapplicable(
            f"the argument of a root could not be kept from going negative near {place}; "
            "if it only touches 0, write sqrt(relu(...))"
        )
    raise InputError(f"{subject} is undefined or unbounded near {place}: {cause}")


def _cause(cell: Cell) -> str:
    """Why a tiny cell has no model; nothing if a point of it gives no sign of a fault."""
    notes, cache = cell.notes[ROUGH], cell.prepared.cache
    if not (cell.is_bounded and notes and notes.failure and notes.failure.cause):
        return ""
    argument = cast(Apply, cache.graph.nodes[notes.failure.node]).args[0]
    ranges = _at(cell, [along(side, ZERO) for side in cell.box])
    try:
        ranges.node(notes.failure.node)
    except Unbounded:
        return notes.failure.cause
    return notes.failure.cause if log_size(magnitude(*ranges.of(argument))[0]) < _NEAR_ZERO else ""


def _decimal(value: mpq) -> str:
    return f"{float(value):.12g}" if abs(value) < 2**1000 else str(math.floor(value))


def _doubts(prepared: PreparedProblem, bits: int, subject: str | None) -> list[Cell]:
    """Some cells that are too small to split and still have no bound.

    With a `subject` to name, a point at which there is no value is an error at once.
    """
    refiner = Refiner(prepared, bits, Survey(prepared), order=2)
    pending, doubts, failures = list(first_cells(prepared, bits)), list[Cell](), 0
    while pending and len(doubts) < (_MOST_DOUBTS if subject else 1):
        prepared.cache.tick()
        cell = pending.pop()
        notes = cell.notes[ROUGH]
        if all(high < math.inf for _, high in cell.enclose()):
            continue
        try:
            move = refiner.move_for(cell, 0)
        except NeedsPrecision:
            move = None
        if subject and (cell.tried or (notes and notes.limits is cell.limits)):
            failures += 1
            if failures <= _EAGER_TRIES or not failures % _EAGER_TRIES or move is None:
                _try_points(cell, subject)
        if move is None:
            doubts.append(cell)
        else:
            pending += reversed(cell.after(move))
    return doubts


def _at(cell: Cell, point: list[mpq] | tuple[mpq, ...]) -> Ranges:
    return Ranges(cell.prepared.cache, {n: Limit.closed(x, x) for n, x in enumerate(point, 1)})


def _try_points(cell: Cell, subject: str) -> None:
    problem, sides = cell.prepared.problem, list(map(finite, cell.box))
    for point in (tuple(simplest(*side) for side in sides), *islice(product(*sides), 16)):
        try:
            list(map(_at(cell, point).node, cell.prepared.partial))
        except Unbounded as failure:
            if failure.certain and problem.region.contains(point):
                place = describe_point(problem, point)
                raise InputError(f"{subject} is undefined at {place}: {failure.cause}") from None
        except Empty:
            pass
