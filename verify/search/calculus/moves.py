"""Single moves on an inequality: where each might be made, and what it leaves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any, TypeAlias

from gmpy2 import mpq

from verify.kernel.calculus.inequalities import Inequality
from verify.kernel.calculus.tie import after_move, as_rejection
from verify.kernel.errors import Rejected
from verify.kernel.formula import ONE, ZERO, Real
from verify.kernel.ledger import Point
from verify.kernel.nodes import Form, Relu
from verify.search.calculus.probing import Probe, approximately, is_zero
from verify.search.calculus.variables import (
    completed_squares,
)
from verify.search.smooth.coordinates import fewer_forms
from verify.search.smooth.numbers import simplest

Move: TypeAlias = list[Any]
Cut: TypeAlias = tuple[int, Real, int]  # an axis, a place, and the side of it to keep
LONGEST_FACTORED = 400


def parts_after(claim: Inequality, move: Move) -> list[Inequality] | None:
    with suppress(Rejected), as_rejection():
        return after_move(claim, move)
    return None


def plainly_monotone(claim: Inequality, axis: int) -> Move | None:
    """The move to a face, if intervals show the sign of the slope."""
    for direction in (1, -1) if len(claim.graph.nodes) <= LONGEST_FACTORED else ():
        parts = parts_after(claim, move := ["monotone", axis + 1, direction])
        if parts and parts_after(parts[1], ["range"]) is not None:
            return move
    return None


def by_squares(claim: Inequality) -> list[Move] | None:
    """The whole proof of a quadratic, if completing its squares gives one."""
    moves: list[Move] = []
    if claim.graph.partial or claim.graph.degree(claim.form) != 2:
        return None
    for _ in claim.box:
        move = next(completed_squares(claim, claim.form, ()), None)
        if move is None or not (parts := parts_after(claim, move)):
            break
        (claim,), moves = parts, [*moves, move]
    ending = plain_ending(claim)
    return ending and [*moves, *ending]


def plain_ending(claim: Inequality) -> list[Move] | None:
    """The whole proof, if intervals give it for the normal form."""
    parts = parts_after(claim, move := ["factors", 0, []])
    if parts and all(parts_after(part, ["range"]) is not None for part in parts):
        return [move, *(["range"] for _ in parts)]
    return None


def moved(point: Point, axis: int, x: Real) -> Point:
    return (*point[:axis], x, *point[axis + 1 :])


def reads_curved_forms(claim: Inequality) -> bool:
    """Whether a substitution would put variables in the place of forms such as x^2 + x*y."""
    change = len(claim.box) > 1 and fewer_forms(claim.graph, [claim.form])
    cone = claim.graph.cone(n for form, _ in change.variables for n in form) if change else []
    # The range of a quotient is seldom found.
    return max(cone, default=0) > len(claim.box) and set(cone).isdisjoint(claim.graph.partial)


def has_maximum(claim: Inequality) -> bool:
    """Whether the last term is a ReLU that counts upward, with no split to remove it."""
    kinks = [index for index in claim.form if isinstance(claim.graph.nodes[index], Relu)]
    return bool(kinks) and claim.form[max(kinks)] > 0 and kink_split(claim) is None


def anchors(claim: Inequality, probe: Probe) -> Iterator[Move]:
    """An identity follows from that of its derivative, and from its value at one simple place."""
    for axis in probe.axes[:1]:
        (low, high), span = claim.sides[axis], claim.box[axis]
        for at in (ZERO, ONE, -ONE):
            if at in span:
                yield ["monotone", axis + 1, 1 if at == span.high else -1]
            elif low < at < high:
                yield ["split", axis + 1, str(at)]
            elif not probe.at(moved(probe.ties[0], axis, at)).is_finite():
                continue
            else:
                ends = (at, span.high) if at < low else (span.low, at)
                yield [
                    "widen",
                    axis + 1,
                    *(_end(x, side) for x, side in zip(ends, ("-inf", "inf"))),
                ]
            return


def _end(x: Real | None, infinity: str) -> str:
    return infinity if x is None else str(x)


def kink_split(claim: Inequality) -> Move | None:
    """A split at the middle one of the kinks and jumps that lie across an input."""
    found = []
    for node in claim.switches.values():
        if (kink := claim.kink_of(node)) is not None:
            axis, _, at = kink
            found.append((isinstance(node, Relu), axis, approximately(at), str(at)))
    if not found:
        return None
    _, axis, _, place = sorted(found)[len(found) // 2]
    return ["split", axis + 1, place]


def bares_a_pole(claim: Inequality, split: Move) -> bool:
    """The closed side of a jump may lack a value, as x*log(x) does at 0."""
    has_jumps = not all(isinstance(node, Relu) for node in claim.switches.values())
    return has_jumps and not all(part.is_defined for part in parts_after(claim, split) or ())


def across_ties(probe: Probe) -> Iterator[Form]:
    """Forms that are constant on a slanted line of ties."""
    rational = [tuple(map(approximately, tie)) for tie in probe.ties[:6]]
    for p, q in combinations(rational, 2):
        moving = [axis for axis in probe.axes if p[axis] != q[axis]]
        if moving[1:] and is_zero(probe.at(tuple((a + 2 * b) / 3 for a, b in zip(p, q)))):
            for i, j in combinations(moving, 2):
                yield {i + 1: (p[j] - q[j]) / (q[i] - p[i]), j + 1: ONE}
            return


def cuts_around(claim: Inequality, point: Point, axes: Sequence[int], halvings: int) -> list[Cut]:
    cuts: list[Cut] = []
    for axis in axes:
        (low, high), x = claim.sides[axis], approximately(point[axis])
        width = high - low if isinstance(low, mpq) and isinstance(high, mpq) else 4 * ONE
        reach = width / 2**halvings
        for side in (1, -1):
            at = simplest(*sorted((x - side * reach, x - side * reach * 3 / 4)))
            cuts += [(axis, at, side)] * (low < at < high)
    return cuts
