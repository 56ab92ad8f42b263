"""The rule `taylor`: moves that divide the domain into cells, each bounded by its Taylor models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.balls import (
    BALLS,
    INFINITY,
    RATIONALS,
    Extended,
    enclose_call,
    ends,
    precision,
)
from verify.kernel.errors import Rejected
from verify.kernel.fields import Json, choice, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.problem import Side
from verify.kernel.smooth.cells import Cell, Move, first_cells
from verify.kernel.smooth.models import space_of, span
from verify.kernel.smooth.ranges import Interval, Limit, magnitude, plus
from verify.kernel.smooth.study import GROUPS, INTEGRALS, SLOPES, Study, study_of

MOST_MOVES = 2 * 10**6
_LENGTHS = {"end": 1, "ranges": 1, "model": 3, "split": 3, "cases": 3}
_LEAST_BITS = 8


def roots_of(ledger: Ledger) -> Callable[[int], list[Cell]]:
    """The first cells at each precision."""
    return cache(partial(first_cells, ledger.shared(study_of)))


def taylor_step(roots: Sequence[Cell], bits: int) -> Json:
    """The step that repeats the moves that were made from `roots`."""
    moves: list[list[Any]] = []
    pending = list(reversed(roots))
    numbers = {gauge: n for cell in roots[:1] for n, gauge in enumerate(cell.study.gauges)}
    while pending:
        move, cells = pending.pop().last or (Move("end"), [])
        pending += reversed(cells)
        if move.kind in ("split", "cases"):
            moves.append([move.kind, numbers[move.subject], str(move.at)])
        else:
            moves.append([move.kind, move.subject, move.order][: _LENGTHS[move.kind]])
    return {"rule": "taylor", "bits": bits, "moves": moves}


def _cells_for(ledger: Ledger, bits: int, moves: list[Any]) -> list[Cell]:
    """The first cells. Those of the search remember their bounds but have let go of their models,
    so they serve only for the very moves that were made on them."""
    roots = ledger.shared(roots_of)(bits)
    is_known = taylor_step(roots, bits)["moves"] == moves
    return roots if is_known else first_cells(ledger.shared(study_of), bits)


def _read_move(study: Study, entry: object, place: str) -> Move:
    kind = choice(next(iter(items(entry, place)), None), place, _LENGTHS)
    _, *args = items(entry, place, _LENGTHS[kind])
    if kind == "model":
        order = integer(args[1], place, 1, space_of(study.dimension).highest_order)
        return Move(kind, integer(args[0], place, 0, len(GROUPS) - 1), order=order)
    if not args:
        return Move(kind)
    gauge = study.gauges[integer(args[0], place, 0, len(study.gauges) - 1)]
    return Move(kind, gauge, rational(args[1], place))


def _leaves(study: Study, roots: Sequence[Cell], moves: list[Any]) -> Iterator[Cell]:
    """The cells at which the moves end, depth first. Together they cover the domain."""
    pending = list(reversed(roots))
    for index, entry in enumerate(moves):
        study.tick()
        if not pending:
            raise Rejected(f"moves[{index}] has no cell left to act on")
        cell, move = pending.pop(), _read_move(study, entry, f"moves[{index}]")
        if move.kind == "end":
            cell.enclose()
            cell.release()
            yield cell
        else:
            pending += reversed(cell.after(move))
    if pending:
        raise Rejected(f"the moves leave {len(pending)} cell(s) of the domain unvisited")


def _suprema(study: Study, leaves: Iterable[Cell]) -> dict[Side, Extended]:
    uppers: dict[Side, Extended] = dict.fromkeys(study.problem.sides, -INFINITY)
    for cell in leaves:
        for objective, (_, upper) in zip(study.objectives, cell.enclose()):
            uppers[objective.side] = max(uppers[objective.side], upper)
    if -INFINITY in uppers.values():
        raise Rejected("the domain is empty")
    return uppers


def integrals(study: Study, leaves: Sequence[Cell]) -> list[Interval]:
    """Bounds on the norm of each output."""
    totals = []
    for output in range(outputs := len(study.objectives)):
        shares = [cell.enclose()[output] for cell in leaves]
        if study.slopes:
            left, right = outputs + 2 * output, outputs + 2 * output + 1
            for a, b in pairwise(leaves):
                least, most = _distance(a.enclose()[right], b.enclose()[left])
                shares.append((least if a.is_inside and b.is_inside else ZERO, most))
        low: Extended = ZERO
        high: Extended = ZERO
        for least, most in shares:
            low, high = plus(low, least), plus(high, most)
        if study.problem.norm == "l2":
            low, high = _root(low)[0], _root(high)[1]
        totals.append((low, high))
    return totals


def _distance(a: Interval, b: Interval) -> Interval:
    return magnitude(plus(a[0], -b[1]), plus(a[1], -b[0]))


def _root(value: Extended) -> Interval:
    return ends(enclose_call("sqrt", [value])) if isinstance(value, mpq) else (ZERO, INFINITY)


def probe(study: Study, bits: int, box: Sequence[tuple[mpq, mpq]]) -> Extended:
    """A value that a derivative norm reaches almost everywhere on `box`.

    The box also shows that the domain has an interior, without which null sets would matter.
    """
    (part,) = study.problem.region.parts
    # The part is convex, and each cut is least at the corner that lies against its slopes.
    directions = [(ONE,) * len(box), (-ONE,) * len(box), *(cut[1:] for cut in part.cuts)]
    corners = ([side[c < 0] for side, c in zip(box, slopes)] for slopes in directions)
    if not (all(low < high for low, high in box) and all(map(part.contains, corners))):
        raise Rejected("the probe is not a box of full dimension inside the domain")
    inside = {axis: Limit((low, 1), (high, -1)) for axis, (low, high) in enumerate(box)}
    forms = [objective.quantity.whole for objective in study.objectives]
    models, _ = study.expander(bits).expand(forms, inside, 1)
    return max([ZERO, *(ends(span(model).abs_lower())[0] for model in (models or {}).values())])


def check_taylor(ledger: Ledger, step: Json) -> Finding:
    norm = ledger.problem.norm
    fields(step, "taylor", "rule bits moves" + (" probe" if norm in SLOPES else ""))
    bits = integer(step["bits"], "bits", _LEAST_BITS, limits.PRECISION_BITS)
    if len(moves := items(step["moves"], "moves")) > MOST_MOVES:
        raise Rejected(f"a step may have at most {MOST_MOVES} moves")
    study = ledger.shared(study_of)
    lower: Extended = -INFINITY
    with precision(bits):
        leaves = _leaves(study, _cells_for(ledger, bits, moves), moves)
        if norm in INTEGRALS:
            lows, highs = zip(*integrals(study, list(leaves)))
            lower, uppers = max(lows), dict(zip(ledger.problem.sides, highs))
        else:
            uppers = _suprema(study, leaves)
        if norm in SLOPES:
            sides = (
                items(side, "probe", 2) for side in items(step["probe"], "probe", study.dimension)
            )
            lower = probe(
                study, bits, [(rational(a, "probe"), rational(b, "probe")) for a, b in sides]
            )
    return Finding(method="Taylor models", uppers=uppers, lower=lower, trusts=(RATIONALS, BALLS))
