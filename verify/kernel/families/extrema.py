"""The rules `enclose` and `attain`: suprema of an error and of its slopes, from above and below."""

from collections.abc import Sequence

from verify.kernel.balls import INFINITY
from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.case import Case, Cell, Invariants, given_invariants
from verify.kernel.families.cells import read_value
from verify.kernel.families.family import Piece
from verify.kernel.families.slopes import Slopes
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.fields import Json, fields, items
from verify.kernel.norms import Norm


def supremum_norm(case: Case) -> Norm:
    norm = case.error.measure
    if norm.p != INFINITY or not norm.orders or max(norm.orders) > 1:
        raise Inapplicable(
            f"the rule is for suprema of errors and slopes, not for {case.error.norm}"
        )
    if 1 in norm.orders:
        case.require_continuous()
    if norm.euclidean and len(case.error.domain) > 1:
        raise Inapplicable("a Lipschitz constant for all parameters needs one box")
    return norm


def _possible(norm: Norm, direction: int, *, strict: bool) -> frozenset[int]:
    """Once the largest side is known to lie in this `direction` from the bound."""
    sign = -direction if norm.is_infimum else direction
    return frozenset([sign] if strict else [sign, 0])


def _side_bound(case: Case, space: Space) -> Sum:
    return case.bound(space) * (-1 if case.error.measure.is_infimum else 1)


def enclose_cell(case: Case, cell: Cell, invariants: Invariants, *, strict: bool) -> None:
    norm, (space, inputs) = case.error.measure, cell
    bound, names = _side_bound(case, space), space.names_in(inputs.values())

    def require(side: Sum, limit: Sum, what: str) -> None:
        # Values that are each below the bound may still come arbitrarily close to it.
        if not strict and space.holds(limit - side):
            return
        if (most := space.above(side)) is None or not space.holds(limit - most, strict=strict):
            space.doubt(*[limit - side, *([] if most is None else [limit - most])])
            found = "no bound" if most is None else f"only the bound {space.formula_of(most)}"
            raise Rejected(f"the conclusion fails: there is {found} on {what}")

    point = [x if 1 in norm.orders else space.pinned(x) for x in inputs.values()]
    for residual in case.residuals(space, point, invariants):
        sides = [(residual, "the error")] if 0 in norm.orders else []
        slopes = [
            Slopes.along(space, name, names).of(residual)
            for name in sorted(names)
            if 1 in norm.orders
        ]
        if norm.euclidean and len(slopes) > 1:
            space.require(bound, "the bound may be negative")
            require(Sum.total(s * s for s in slopes), bound * bound, "the square of the slope")
        else:
            sides += [(slope, "the slope") for slope in slopes]
        for side, what in sides:
            for sign in norm.signs:
                require(side * sign, bound, what if sign > 0 else f"minus {what}")


def check_enclose(case: Case, step: Json) -> frozenset[int]:
    fields(step, "enclose", "rule cells", "invariants strict")
    norm, strict = supremum_norm(case), step.get("strict") is True
    cells, written = list(case.cells(step, is_solid=1 in norm.orders)), step.get("invariants", {})
    each = written if isinstance(written, list) else [written] * len(cells)
    for cell, own in zip(cells, items(each, "invariants", len(cells))):
        enclose_cell(case, cell, given_invariants({"invariants": own}), strict=strict)
    return _possible(norm, -1, strict=strict)


def _contains(case: Case, space: Space, piece: Piece, point: Sequence[Sum]) -> bool:
    margins = [
        (x - space.formula(end, case.scope)) * sign
        for x, ends in zip(point, piece.box)
        for end, sign in zip(ends, (1, -1))
        if end is not None
    ]
    margins += [Sum.total(x * c for x, c in zip(point, slopes)) + c0 for c0, *slopes in piece.cuts]
    failing = [margin for margin in margins if not space.holds(margin)]
    space.doubt(*failing)
    return not failing


def attain(case: Case, step: Json, invariants: Invariants) -> frozenset[int]:
    """With "towards", it is the slope at the start of the segment to that point which counts."""
    fields(step, "attain", "rule point", "towards invariants strict")
    norm, space, strict = supremum_norm(case), case.space.copy(), step.get("strict") is True
    size, bound = len(case.error.network.inputs), _side_bound(case, space)
    point, towards = (
        [read_value(space, x, case.scope) for x in items(step.get(key, step["point"]), key, size)]
        for key in ("point", "towards")
    )
    pieces = [
        piece
        for piece in case.error.domain
        if _contains(case, space, piece, point) and _contains(case, space, piece, towards)
    ]
    if not pieces or int("towards" in step) not in norm.orders:
        raise Rejected("the witness is not shown to lie in the domain, or is of the wrong kind")
    if "towards" not in step:
        if not norm.pointwise:
            case.require_continuous()
            case.start(pieces[0], is_solid=True)
        residuals = case.residuals(space, point, invariants)
        excesses = [residual * sign - bound for residual in residuals for sign in norm.signs]
    else:
        case.start(pieces[0], is_solid=True)
        moves = [b - a for a, b in zip(point, towards)]
        if not norm.euclidean and sum(map(bool, moves)) != 1:
            raise Rejected("a partial derivative is taken along one axis")
        length = Sum.total(move * move for move in moves)
        space.require(length, "the segment may be a single point", strict=True)
        share = space.declare(Symbol(lows=closed(0), highs=closed(1)))
        (name,), excesses = share.names, []
        for residual in case.residuals(
            space, [a + m * share for a, m in zip(point, moves)], invariants
        ):
            along = space.exact(residual)
            if set(filter(space.varies, along.names)) <= {name}:
                slope = along.derivative(name).replaced(name, NOTHING)
                excesses.append(slope * slope - bound * bound * length)
    if not any(space.holds(excess, strict=strict) for excess in excesses):
        space.doubt(*excesses)
        raise Rejected("the witness is not shown to reach the bound")
    case.note(f"reached at ({', '.join(step['point'])})")
    return _possible(norm, 1, strict=strict)


def check_attain(case: Case, step: Json) -> frozenset[int]:
    signs = attain(case, step, given_invariants(step))
    case.require_defined()
    return signs
