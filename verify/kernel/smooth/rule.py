"""The rule `taylor`: moves that divide the domain into cells, each bounded by its Taylor models."""

from collections.abc import Callable, Iterable, Sequence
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
from verify.kernel.smooth.prepared import GROUPS, INTEGRALS, SLOPES, PreparedProblem, prepare
from verify.kernel.smooth.ranges import Interval, Limit, magnitude, plus

MOST_MOVES = 2 * 10**6
_LENGTHS = {"end": 1, "ranges": 1, "model": 3, "split": 3, "cases": 3}
_LEAST_BITS = 8


def roots_of(ledger: Ledger) -> Callable[[int], tuple[Cell, ...]]:
    """The first cells at each precision."""
    return cache(partial(first_cells, ledger.shared(prepare)))


def taylor_step(roots: Sequence[Cell], bits: int) -> Json:
    """The step that repeats the moves that were made from `roots`."""
    moves: list[list[Any]] = []
    pending = list(reversed(roots))
    numbers = {gauge: n for cell in roots[:1] for n, gauge in enumerate(cell.prepared.gauges)}
    while pending:
        move, cells = pending.pop().last or (Move("end"), ())
        pending += reversed(cells)
        if move.kind in ("split", "cases"):
            moves.append([move.kind, numbers[move.subject], str(move.at)])
        else:
            moves.append([move.kind, move.subject, move.order][: _LENGTHS[move.kind]])
    return {"rule": "taylor", "bits": bits, "moves": moves}


def _cells_after(ledger: Ledger, bits: int, moves: list[Any]) -> tuple[Cell, ...]:
    """The first cells, once `moves` have been made on them. The search may have made them."""
    roots, prepared = ledger.shared(roots_of)(bits), ledger.shared(prepare)
    if taylor_step(roots, bits)["moves"] == moves:
        return roots
    roots = first_cells(prepared, bits)
    pending = list(reversed(roots))
    for index, entry in enumerate(moves):
        ledger.tick()
        if not pending:
            raise Rejected(f"moves[{index}] has no cell left to act on")
        cell, move = pending.pop(), _read_move(prepared, entry, f"moves[{index}]")
        if move.kind == "end":
            cell.release()
        else:
            pending += reversed(cell.after(move))
    if pending:
        raise Rejected(f"the moves leave {len(pending)} cell(s) of the domain unvisited")
    return roots


def _read_move(prepared: PreparedProblem, entry: object, place: str) -> Move:
    kind = choice(next(iter(items(entry, place)), None), place, _LENGTHS)
    _, *args = items(entry, place, _LENGTHS[kind])
    if kind == "model":
        order = integer(args[1], place, 1, space_of(prepared.dimension).highest_order)
        return Move(kind, integer(args[0], place, 0, len(GROUPS) - 1), order=order)
    if not args:
        return Move(kind)
    gauge = prepared.gauges[integer(args[0], place, 0, len(prepared.gauges) - 1)]
    return Move(kind, gauge, rational(args[1], place))


def _tree(roots: Sequence[Cell]) -> list[Cell]:
    """Every cell, before those that its move gave."""
    cells = list(roots)
    for cell in cells:
        cells += cell.last[1] if cell.last else ()
    return cells


def _suprema(prepared: PreparedProblem, roots: Sequence[Cell]) -> dict[Side, Extended]:
    uppers: dict[Side, Extended] = dict.fromkeys(prepared.problem.sides, -INFINITY)
    for cell in _tree(roots):
        if cell.last is None:
            for objective, (_, upper) in zip(prepared.objectives, cell.enclose()):
                uppers[objective.side] = max(uppers[objective.side], upper)
    if -INFINITY in uppers.values():
        raise Rejected("the domain is empty")
    return uppers


def integrals(prepared: PreparedProblem, roots: Sequence[Cell]) -> dict[Side, Interval]:
    """Bounds on the norm of each output."""
    count, found = len(prepared.objectives), dict[Cell, Sequence[Interval]]()

    def joined(cells: Sequence[Cell]) -> list[Interval]:
        """What `enclose` gives for one cell, for several side by side."""
        parts = [found.pop(cell) for cell in cells]
        shares = [_sum(part[index] for part in parts) for index in range(count)]
        for output in range(len(prepared.slopes) if parts else 0):
            left, right = count + 2 * output, count + 2 * output + 1
            for (a, before), (b, beyond) in pairwise(zip(cells, parts)):
                least, most = _distance(before[right], beyond[left])
                jump = least if a.is_inside and b.is_inside else ZERO, most
                shares[output] = _sum([shares[output], jump])
            shares += [parts[0][left], parts[-1][right]]
        return shares

    for cell in reversed(_tree(roots)):
        own = cell.enclose()
        # The bounds from before a move hold after it too, so no move ever loses one.
        later = joined(cell.last[1]) if cell.last else []
        later += own[len(later) :]
        found[cell] = [(max(a, c), min(b, d)) for (a, b), (c, d) in zip(own, later)]
    totals = dict(zip(prepared.problem.sides, joined(roots)))
    if prepared.problem.norm == "l2":
        return {side: (_root(low)[0], _root(high)[1]) for side, (low, high) in totals.items()}
    return totals


def _sum(intervals: Iterable[Interval]) -> Interval:
    low: Extended = ZERO
    high: Extended = ZERO
    for least, most in intervals:
        low, high = plus(low, least), plus(high, most)
    return low, high


def _distance(a: Interval, b: Interval) -> Interval:
    return magnitude(plus(a[0], -b[1]), plus(a[1], -b[0]))


def _root(value: Extended) -> Interval:
    return ends(enclose_call("sqrt", [value])) if isinstance(value, mpq) else (ZERO, INFINITY)


def probe(prepared: PreparedProblem, bits: int, box: Sequence[tuple[mpq, mpq]]) -> Extended:
    """A value that a derivative norm reaches almost everywhere on `box`.

    The box also shows that the domain has an interior, without which null sets would matter.
    """
    (part,) = prepared.problem.region.parts
    # The part is convex, and each cut is least at the corner that lies against its slopes.
    directions = [(ONE,) * len(box), (-ONE,) * len(box), *(cut[1:] for cut in part.cuts)]
    corners = ([side[c < 0] for side, c in zip(box, slopes)] for slopes in directions)
    if not (all(low < high for low, high in box) and all(map(part.contains, corners))):
        raise Rejected("the probe is not a box of full dimension inside the domain")
    inside = {axis: Limit((low, 1), (high, -1)) for axis, (low, high) in enumerate(box)}
    forms = [objective.quantity.whole for objective in prepared.objectives]
    models, _ = prepared.expander().expand(forms, inside, 1)
    return max([ZERO, *(ends(span(model).abs_lower())[0] for model in (models or {}).values())])


def check_taylor(ledger: Ledger, step: Json) -> Finding:
    norm = ledger.problem.norm
    fields(step, "taylor", "rule bits moves" + (" probe" if norm in SLOPES else ""))
    bits = integer(step["bits"], "bits", _LEAST_BITS, limits.PRECISION_BITS)
    if len(moves := items(step["moves"], "moves")) > MOST_MOVES:
        raise Rejected(f"a step may have at most {MOST_MOVES} moves")
    prepared = ledger.shared(prepare)
    lower: Extended = -INFINITY
    with precision(bits):
        roots = _cells_after(ledger, bits, moves)
        if norm in INTEGRALS:
            totals = integrals(prepared, roots)
            lower = max(low for low, _ in totals.values())
            uppers = {side: high for side, (_, high) in totals.items()}
        else:
            uppers = _suprema(prepared, roots)
        if norm in SLOPES:
            sides = (
                items(side, "probe", 2)
                for side in items(step["probe"], "probe", prepared.dimension)
            )
            lower = probe(
                prepared, bits, [(rational(a, "probe"), rational(b, "probe")) for a, b in sides]
            )
    return Finding(method="Taylor models", uppers=uppers, lower=lower, trusts=(RATIONALS, BALLS))
