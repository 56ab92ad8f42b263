"""The rule `taylor`: moves that divide the domain into cells, each bounded by its Taylor models."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any

from gmpy2 import mpq

from verify.kernel import intervals, limits
from verify.kernel.balls import BALLS, INFINITY, RATIONALS, Extended, above, precision
from verify.kernel.errors import Rejected
from verify.kernel.fields import Json, choice, fields, integer, items, rational
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import Interval
from verify.kernel.ledger import Finding, Ledger
from verify.kernel.problem import Side
from verify.kernel.region import Part
from verify.kernel.smooth.cells import Cell, Move, first_cells
from verify.kernel.smooth.expansion import expand
from verify.kernel.smooth.images import root
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.models import span
from verify.kernel.smooth.prepared import PreparedProblem, prepare

MOST_MOVES = 2 * 10**6
_LENGTHS = {"end": 1, "ranges": 1, "model": 3, "split": 3, "cases": 3, "edge": 3}
_LEAST_BITS, _LARGEST = 8, 2**62


def roots_of(ledger: Ledger) -> Callable[[int], tuple[Cell, ...]]:
    """The first cells at each precision."""
    return cache(partial(first_cells, ledger.shared(prepare)))


def _moves_from(roots: Sequence[Cell]) -> list[Move]:
    moves, pending = [], list(reversed(roots))
    while pending:
        move, cells = pending.pop().last or (Move("end"), ())
        pending += reversed(cells)
        moves.append(move)
    return moves


def taylor_step(roots: Sequence[Cell], bits: int) -> Json:
    """The step that repeats the moves that were made from `roots`."""
    moves = [
        [kind, subject, str(at) if kind in ("split", "cases") else number][: _LENGTHS[kind]]
        for kind, subject, at, number in _moves_from(roots)
    ]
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
        cell, move = pending.pop(), _read_move(entry, f"moves[{index}]")
        if move.kind == "end":
            cell.release()
        else:
            pending += reversed(cell.after(move))
    if pending:
        raise Rejected(f"the moves leave {len(pending)} cell(s) of the domain unvisited")
    return roots


def _read_move(entry: object, place: str) -> Move:
    kind = choice(next(iter(items(entry, place)), None), place, _LENGTHS)
    _, *args = items(entry, place, _LENGTHS[kind])
    if not args:
        return Move(kind)
    subject = integer(args[0], place, 0, _LARGEST)
    if kind in ("split", "cases"):
        return Move(kind, subject, rational(args[1], place))
    return Move(kind, subject, number=integer(args[1], place, -1, _LARGEST))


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
    totals = dict.fromkeys(prepared.problem.sides, intervals.NOUGHT)
    for objective, share in zip(prepared.objectives, joined(roots)):
        totals[objective.side] = intervals.add(totals[objective.side], share)
    return {side: root(total, prepared.exponent or ONE) for side, total in totals.items()}


def _sum(shares: Iterable[Interval]) -> Interval:
    return reduce(intervals.add, shares, intervals.NOUGHT)


def _distance(a: Interval, b: Interval) -> Interval:
    return intervals.magnitude(*intervals.add(a, intervals.scale(-ONE, b)))


def probe(prepared: PreparedProblem, box: Sequence[tuple[mpq, mpq]]) -> Extended:
    """A value that an essential supremum reaches almost everywhere on `box`.

    The box also shows that the domain has an interior, without which null sets would matter.
    """
    parts = prepared.problem.region.parts
    if not (all(low < high for low, high in box) and any(_holds(part, box) for part in parts)):
        raise Rejected("the probe is not a box of full dimension inside the domain")
    inside = {node: Limit((low, 1), (high, -1)) for node, (low, high) in enumerate(box, 1)}
    models = expand(prepared.cache, [q.whole for q in prepared.quantities], inside, 1).models
    if models is None:
        return -INFINITY
    return max(-above(span(models[q.place]) * -sign) for _, q, sign in prepared.objectives)


def _holds(part: Part, box: Sequence[tuple[mpq, mpq]]) -> bool:
    # The part is convex, and each cut is least at the corner that lies against its slopes.
    directions = [(ONE,) * len(box), (-ONE,) * len(box), *(cut[1:] for cut in part.cuts)]
    return all(part.contains([side[c < 0] for side, c in zip(box, d)]) for d in directions)


def check_taylor(ledger: Ledger, step: Json) -> Finding:
    prepared = ledger.shared(prepare)
    has_probe = prepared.almost_everywhere and prepared.exponent is None
    fields(step, "taylor", "rule bits moves" + " probe" * has_probe)
    bits = integer(step["bits"], "bits", _LEAST_BITS, limits.PRECISION_BITS)
    if len(moves := items(step["moves"], "moves")) > MOST_MOVES:
        raise Rejected(f"a step may have at most {MOST_MOVES} moves")
    lower: Extended = -INFINITY
    with precision(bits):
        roots = _cells_after(ledger, bits, moves)
        if prepared.exponent is not None:
            totals = integrals(prepared, roots)
            lower = max(low for low, _ in totals.values())
            uppers = {side: high for side, (_, high) in totals.items()}
        else:
            uppers = _suprema(prepared, roots)
        if has_probe:
            box = (
                items(side, "probe", 2)
                for side in items(step["probe"], "probe", prepared.dimension)
            )
            lower = probe(prepared, [(rational(a, "probe"), rational(b, "probe")) for a, b in box])
    return Finding(method="Taylor models", uppers=uppers, lower=lower, trusts=(RATIONALS, BALLS))
