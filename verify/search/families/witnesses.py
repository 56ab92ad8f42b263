"""Points that are formulas in the parameters, at which a bound is reached for all of them.

They are built from the ends of the domain, the kinks, and the width of the finest tooth. Those that
do reach the bound on two members are then followed through the loops by the kernel.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, product

from gmpy2 import mpq

from verify.kernel.balls import Value, ends, precision
from verify.kernel.errors import InputError, Rejected
from verify.kernel.evaluate import VALUES
from verify.kernel.families.case import Case
from verify.kernel.families.extrema import attain, supremum_norm
from verify.kernel.families.family import Error, Piece
from verify.kernel.families.members import error_with, formula_with, outputs_of, region_of
from verify.kernel.families.space import Space
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Tick
from verify.kernel.families.teeth import Orbit
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO, Formula, Real
from verify.search.families.invariants import Finder
from verify.search.families.samples import Values, typical, with_adversary
from verify.search.families.splitting import Effort, roots

_MOST_POINTS, _MOST_CHECKS, _BITS = 2500, 12, 512
_SHARES = sorted(
    {mpq(j, q) for q in (3, 4, 5, 6, 8) for j in range(1, q)}, key=lambda s: s.denominator
)
_MULTIPLES = tuple(map(mpq, ("1/2", "1/4", "1", "1/8", "2", "1/16", "1/3", "4")))
_SLACK = mpq(1, 2**100)


def _finite(value: Value) -> tuple[mpq, mpq]:
    low, high = ends(value)
    if isinstance(low, float) or isinstance(high, float):
        raise InputError("the value is not defined")
    return low, high


def residuals_at(error: Error, point: Sequence[Real], tick: Tick) -> list[tuple[mpq, mpq]]:
    """Enclosures, for an error without parameters."""
    with precision(_BITS):
        at = list(map(VALUES.constant, point))
        outputs, targets = (
            outputs_of(VALUES, b, at, {}, tick) for b in (error.network, error.target)
        )
        chosen = outputs if error.output is None else [outputs[error.output]]
        return [_finite(VALUES.apply("+", [a, -b])) for a, b in zip(chosen, targets)]


class _Member:
    def __init__(self, case: Case, values: Values) -> None:
        self._case, self._values = case, values
        subject = with_adversary(case.theorem, ZERO).subject
        self._error = error_with(subject if isinstance(subject, Error) else case.error, values)
        self._region, self._known = region_of(self._error), dict[Formula, Real]()
        with precision(_BITS):
            bound = _finite(VALUES.constant(self._value(case.theorem.bound)))[0]
        self._bound = -bound if case.error.measure.is_infimum else bound

    def _value(self, formula: Formula) -> Real:
        if formula not in self._known:
            self._known[formula] = formula_with(formula, self._values)  # type: ignore[assignment]
        return self._known[formula]

    def reaches(self, point: Sequence[Formula], towards: Sequence[Formula] | None) -> bool:
        start, end = ([self._value(x) for x in each] for each in (point, towards or point))
        if not (self._region.contains(start) and self._region.contains(end)):
            return False
        tick, norm = self._case.space.tick, self._error.measure
        here = residuals_at(self._error, start, tick)
        if towards is None:
            return any(
                max(a * s, b * s) >= self._bound - _SLACK for a, b in here for s in norm.signs
            )
        moves = [(b - a) * _SLACK for a, b in zip(start, end)]
        there = residuals_at(self._error, [a + move for a, move in zip(start, moves)], tick)
        length = sum((move * move for move in moves if isinstance(move, mpq)), ZERO)
        rise = max(abs(b[0] - a[0]) for a, b in zip(here, there))
        return bool(length and rise * rise >= self._bound**2 * length * (1 - mpq(1, 2**40)))


def _survey(case: Case, piece: Piece, effort: Effort) -> tuple[Space, list[list[Sum]], list[Sum]]:
    """For each input its ends and kinks, and the widths of the finest teeth."""
    space, inputs = case.start(piece)
    names, mark = [min(x.names) for x in inputs.values()], len(space.notes.doubts)
    with suppress(Rejected):
        case.residuals(space, list(inputs.values()), Finder(effort))
    anchors = {
        name: [e.value for e in (*space.symbols[name].lows, *space.symbols[name].highs)]
        for name in names
    }
    for where, f in space.notes.doubts[mark:]:
        for name, root, _ in roots(space, f, set(names)) if where is space else ():
            anchors[name].append(root)
    del space.notes.doubts[mark:]
    orbits = [s.origin for s in space.symbols.values() if isinstance(s.origin, Orbit)]
    scales = [
        space.power(Sum.of(1 / each.steepest), each.steps) for each in orbits if each.steepest
    ]
    fixed = [
        list(dict.fromkeys(filter(space.is_fixed, each))) or [NOTHING] for each in anchors.values()
    ]
    return space, fixed, list(dict.fromkeys(scales))


def _width(space: Space, anchors: Sequence[Sum]) -> Sum:
    return (
        anchors[1] - anchors[0]
        if len(anchors) > 1 and space.sign(anchors[1] - anchors[0])
        else UNITY
    )


def _places(space: Space, anchors: Sequence[Sum], scales: Sequence[Sum]) -> list[Sum]:
    width = _width(space, anchors)
    plain = [*anchors, *((a + b) * mpq(1, 2) for a, b in product(anchors, anchors))]
    near = (
        a + width * scale * (c * sign)
        for c in _MULTIPLES
        for scale in scales
        for a in plain
        for sign in (1, -1)
    )
    return list(dict.fromkeys(chain(plain, near, (anchors[0] + width * s for s in _SHARES))))


def _points(places: Sequence[Sequence[Formula]]) -> Iterator[tuple[Formula, ...]]:
    """By the last place that they use; those on a diagonal, or with plain places but one, come
    first."""
    longest = max(map(len, places))
    for j in range(longest):
        yield tuple(each[min(j, len(each) - 1)] for each in places)
    for j in range(longest):
        for axis, each in enumerate(places):
            yield from product(
                *(each[j : j + 1] if i == axis else p[:3] for i, p in enumerate(places))
            )
    yield from product(*places)


def _candidates(
    case: Case, piece: Piece, effort: Effort
) -> Iterator[tuple[Sequence[Formula], Sequence[Formula] | None]]:
    norm, (space, anchors, scales) = case.error.measure, _survey(case, piece, effort)
    places = [{space.formula_of(x): x for x in _places(space, each, scales)} for each in anchors]
    size, seen = len(places), set()
    axes = [tuple(sign * (i == j) for j in range(size)) for i in range(size) for sign in (1, -1)]
    axes += list(product((1, -1), repeat=size)) if norm.euclidean and 1 < size < 4 else []
    spans = [
        [_width(space, each) * scale * mpq(1, 16) for each in anchors]
        for scale in scales or [UNITY]
    ]
    spans += [
        [(a - b) * mpq(1, 2)]
        for a, b in product(anchors[0], anchors[0])
        if size == 1 and space.holds(a - b)
    ]
    for point in _points([list(each) for each in places]):
        if point not in seen:
            seen.add(point)
            yield from [(point, None)] * (0 in norm.orders)
            for axis, span in product(axes, spans) if 1 in norm.orders else ():
                moved = (
                    known[x] + step * turn
                    for known, x, step, turn in zip(places, point, span, axis)
                )
                yield point, [space.formula_of(x) for x in moved]


def find_witness(case: Case, effort: Effort, *, strict: bool) -> Json:
    supremum_norm(case)
    tried = (typical(case.space, case.symbols, step) for step in (2, 3))
    members = [_Member(case, values) for values in tried if values is not None]
    candidates = chain.from_iterable(
        _candidates(case, piece, effort) for piece in case.error.domain
    )
    failure, checks = Rejected("no point was found that reaches the bound for all parameters"), 0
    for point, towards in islice(candidates, _MOST_POINTS):
        with suppress(InputError):
            if not all(member.reaches(point, towards) for member in members):
                continue
            step: Json = {"rule": "attain", "point": list(map(str, point))}
            step |= {} if towards is None else {"towards": list(map(str, towards))}
            step |= {"strict": True} if strict else {}
            for finder in (
                Finder(effort, unrolls=True),
                Finder(effort, unrolls=True, follows=True),
            ):
                try:
                    attain(case, step, finder)
                except Rejected as error:
                    failure = failure if finder.follows else error
                else:
                    return step | finder.written()
            if (checks := checks + 1) == _MOST_CHECKS:
                break
    raise failure
