"""Values of the parameters, and the theorem at such values."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice, product

from gmpy2 import mpq

from verify.kernel.errors import InputError
from verify.kernel.families.case import declare_parameters
from verify.kernel.families.family import (
    Block,
    Ends,
    Error,
    Line,
    Lipschitz,
    Oracle,
    Parameter,
    Patchy,
    Size,
    Theorem,
    Unit,
    Use,
)
from verify.kernel.families.members import block_with, ends_with, error_with, formula_with
from verify.kernel.families.space import Space
from verify.kernel.families.sums import Sum
from verify.kernel.formula import ONE, ZERO, Call, Formula, Variable, call, variables_of
from verify.kernel.reals import compare, enclose_real
from verify.search.families.unfolding import unfolded, unfolded_block

Values = dict[str, mpq]
Range = tuple[mpq | None, mpq | None, bool, bool]  # its ends, and whether each is left out
Share = mpq | int  # from 0 to 1, or how far past the one finite end

# Where in its range each real parameter is tried, and how far above its least value each whole one.
_SHARES = (
    ZERO,
    ONE,
    mpq(1, 2),
    mpq(3, 7),
    mpq(1, 64),
    mpq(63, 64),
    mpq(1, 2**20),
    1 - mpq(1, 2**20),
)
_MOST_STRIPS = 256
_STEPS = (0, 1, 2, 3, 4, 6, 8, 16, 32, 64, 128)


def _inward(end: Formula | None, side: int) -> mpq | None:
    if end is None or isinstance(end, mpq):
        return end
    if isinstance(end, Variable) or variables_of(end):
        raise InputError(f"{end} has no value")
    return enclose_real(end, 30)[1 - side]


def label_of(values: Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def rational_ends(ends: Ends) -> tuple[mpq | None, mpq | None]:
    return _inward(ends[0], 0), _inward(ends[1], 1)


def range_at(parameter: Parameter, values: Mapping[str, mpq]) -> Range:
    low, high = rational_ends(ends_with((parameter.low, parameter.high), values))
    return low, high, parameter.open in ("low", "both"), parameter.open in ("high", "both")


def _range_in(space: Space, name: str, values: Values) -> Range:
    symbol, found = space.symbols[name], []
    for side, ends in enumerate((symbol.lows, symbol.highs)):
        known = ((_inward(formula_with(space.formula_of(v), values), side), o) for v, o in ends)
        ordered = sorted(((x * (1 - 2 * side), o) for x, o in known if x is not None), reverse=True)
        found.append((ordered[0][0] * (1 - 2 * side), ordered[0][1]) if ordered else (None, False))
    return found[0][0], found[1][0], found[0][1], found[1][1]


def is_in(space: Space, values: Values) -> bool:
    def has(span: Range, x: mpq) -> bool:
        low, high, without_low, without_high = span
        above = low is None or x > low or (x == low and not without_low)
        return above and (high is None or x < high or (x == high and not without_high))

    return all(has(_range_in(space, name, values), x) for name, x in values.items())


def value_in(span: Range, share: mpq, step: int | None) -> mpq | None:
    """`step` is for a whole parameter. None if the range is empty."""
    low, high, without_low, without_high = span
    if step is not None:
        least = None if low is None else math.floor(low) + 1 if without_low else math.ceil(low)
        most = None if high is None else math.ceil(high) - 1 if without_high else math.floor(high)
        if least is None or most is None:
            return mpq(least + step if least is not None else (most or 0) - step)
        return mpq(most if share == 1 else min(least + step, most)) if least <= most else None
    share = mpq(1, 2**10) if share == 0 and without_low else share
    if low is not None and high is not None:
        share = 1 - mpq(1, 2**10) if share == 1 and without_high else share
        is_empty = low > high or (low == high and (without_low or without_high))
        return None if is_empty else low + share * (high - low)
    distance = mpq(2) if share == 1 else share / (1 - share)
    if low is not None:
        return low + distance
    return distance - 2 if high is None else high - distance - int(without_high and not distance)


def _patterns(kinds: Sequence[bool]) -> Iterator[list[tuple[mpq, int]]]:
    """Small values and corners first, then ones that are far out."""
    reals = [place for place, whole in enumerate(kinds) if not whole]
    wholes = [place for place, whole in enumerate(kinds) if whole]
    mixes = [[share] * len(reals) for share in _SHARES[: 8 if reals else 1]]
    if len(reals) > 1:
        mixes[2:2] = [[mpq((place + shift) % 2) for place in range(len(reals))] for shift in (0, 1)]
        mixes += (
            [list(each) for each in product(_SHARES[:3], repeat=len(reals))]
            if len(reals) < 4
            else []
        )
    pairs = sorted(
        product(range(len(_STEPS)), range(len(mixes))), key=lambda p: (2 * p[0] + p[1], p)
    )
    for level, mix in pairs:
        for lone in (None, *wholes[: 3 * (len(wholes) > 1)]):
            shares = dict(zip(reals, mixes[mix]))
            far = mpq(level == len(_STEPS) - 1)
            yield [
                (shares.get(i, far), _STEPS[level] * (lone in (None, i))) for i in range(len(kinds))
            ]


def samples(space: Space, symbols: Mapping[str, Sum]) -> Iterator[Values]:
    """Points of a case, each once."""
    kinds, seen = [space.symbols[name].whole for name in symbols], set()
    for pattern in _patterns(kinds):
        values: Values = {}
        with suppress(InputError):
            for name, whole, (share, step) in zip(symbols, kinds, pattern):
                span = _range_in(space, name, values)
                if (value := value_in(span, share, step if whole else None)) is None:
                    break
                values[name] = value
            else:
                if (key := tuple(values.values())) not in seen:
                    seen.add(key)
                    yield values


def typical(space: Space, symbols: Mapping[str, Sum], step: int) -> Values | None:
    """A point of a case at which little holds by accident."""
    values: Values = {}
    for place, name in enumerate(symbols):
        whole, share = space.symbols[name].whole, mpq(Fraction(3 + place % 3 + step, 11 + step))
        value = value_in(_range_in(space, name, values), share, step + place % 2 if whole else None)
        if value is None:
            return None
        values[name] = value
    return values


def spot_checks(parameters: Sequence[Parameter]) -> Iterator[Values]:
    """The first corner, and two points inside."""
    space, symbols = declare_parameters(parameters, lambda: None)
    yield from islice(samples(space, symbols), 1)
    yield from filter(None, (typical(space, symbols, step) for step in (1, 4)))


def _require_in_range(parameter: Parameter, value: Formula) -> None:
    if parameter.whole and not (isinstance(value, mpq) and value.denominator == 1):
        raise InputError(f"{parameter.name} must be a whole number, not {value}")
    for end, sign, side in ((parameter.low, 1, "low"), (parameter.high, -1, "high")):
        if end is not None and (isinstance(end, Variable) or variables_of(end)):
            raise InputError(
                f"give {', '.join(sorted(variables_of(end)))} a value too: {parameter}"
            )
        allowed: set[int | None] = {sign} if parameter.open in (side, "both") else {sign, 0}
        if end is not None and compare(value, end) not in allowed:  # type: ignore[arg-type]
            raise InputError(f"the statement is about {parameter}, not {value}")


def theorem_with(theorem: Theorem, values: Mapping[str, Formula]) -> Theorem:
    """With values for some of its parameters."""
    parameters, subject = [], theorem.subject
    for each in theorem.parameters:
        low, high = ends_with((each.low, each.high), values)
        if each.name in values:
            _require_in_range(each._replace(low=low, high=high), values[each.name])
        else:
            parameters.append(each._replace(low=low, high=high))
    left = [each.name for each in parameters]
    if isinstance(subject, Error):
        subject = unfolded(error_with(subject, values), left)
    elif isinstance(subject, Size):
        network = unfolded_block(block_with(subject.network, values), left)
        subject = subject._replace(network=network)
    else:
        subject = formula_with(subject, values)
    return Theorem(
        tuple(parameters), subject, theorem.relation, formula_with(theorem.bound, values)
    )


def _depth_in(line: Patchy, x: Variable) -> Formula:
    """Positive just in the strips."""
    if not (isinstance(line.cells, mpq) and line.cells <= _MOST_STRIPS):
        return ZERO
    half = call("/", line.width, mpq(2))
    offsets = (call("+", x, half, -k / line.cells) for k in range(1, int(line.cells)))
    bumps = (call("relu", call("+", half, call("neg", call("abs", each)))) for each in offsets)
    return call("+", ZERO, *bumps)


def _tent(x: Variable, ends: Ends) -> Formula:
    low, high = (ZERO if end is None else end for end in ends)
    return call("abs", call("+", x, call("*", mpq(-1, 2), call("+", low, high))))


def with_adversary(theorem: Theorem, share: mpq, outside: mpq = ZERO) -> Theorem:
    """Each any_network errs by `share` of what it may, and outside its box by `outside` times the
    distance from it. An any_function is a plane, or with `outside` it has a kink."""

    def chosen(line: Line) -> Line:
        if isinstance(line, Unit):
            return line
        if not isinstance(line, Oracle):
            return replace(line, body=within(line.body))
        excesses: list[Formula] = [
            Call("+", (call("*", mpq(sign), Variable(x)), call("*", mpq(-sign), end)))
            for x, ends in zip(line.body.inputs, line.box)
            for end, sign in zip(ends, (-1, 1))
            if end is not None and outside
        ]
        point = list(map(Variable, line.body.inputs))
        excesses += (
            [_depth_in(line, x) for x in point if outside] if isinstance(line, Patchy) else []
        )
        rise = Call("+", tuple(map(_tent, point, line.box) if outside else point))
        error = call(
            "+",
            call("*", share, line.within, *[rise] * isinstance(line, Lipschitz)),
            *(call("*", outside, call("relu", e)) for e in excesses),
        )
        outputs = tuple(call("+", ideal, error) for ideal in line.body.outputs)
        return Use(line.names, line.arguments, within(line.body)._replace(outputs=outputs))

    def within(block: Block) -> Block:
        return block._replace(lines=tuple(map(chosen, block.lines)))

    if not isinstance(error := theorem.subject, Error):
        return theorem
    return theorem._replace(
        subject=error._replace(network=within(error.network), target=within(error.target))
    )
