"""True values at a few points, which steer the search for a proof and decide nothing."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import cast

from gmpy2 import mpq

from verify.kernel.families.family import Block, Loop, Oracle, Unit
from verify.kernel.families.symbols import Tick
from verify.kernel.formula import Formula, substitute
from verify.lean.context import POINTS, Context
from verify.lean.definitions import live_lines, names_of

Values = Mapping[str, mpq]
_LIKELY = mpq(0), mpq(1), mpq(1, 2)
_FAR = 11  # steps at the first point, enough to see the pattern of an orbit


def error_share(point: int) -> mpq:
    return (mpq(1), mpq(-1), mpq(1, 3), mpq(-1), mpq(1))[point % 5]


def _at(formula: Formula, values: Values) -> mpq:
    return cast(mpq, substitute(formula, values))


def states(
    loop: Loop, arguments: Sequence[mpq], values: Values, steps: int, point: int, tick: Tick
) -> Iterator[list[mpq]]:
    """From the first to that after so many steps."""
    state, carried = list(arguments[: len(loop.names)]), arguments[len(loop.names) :]
    yield state
    for k in range(1, steps + 1):
        tick()
        state = _outputs(loop.body, [*state, *carried], {**values, loop.index: mpq(k)}, point, tick)
        yield state


def _outputs(
    block: Block, inputs: Sequence[mpq], outer: Values, point: int, tick: Tick
) -> list[mpq]:
    values = {**outer, **dict(zip(block.inputs, inputs))}
    for line in live_lines(block) if any(block.uses()) else block.lines:
        if isinstance(line, Unit):
            values[line.name] = _at(line.formula, values)
            continue
        given = [_at(each, values) for each in line.arguments]
        if isinstance(line, Loop):
            *_, results = states(line, given, outer, int(_at(line.count, outer)), point, tick)
        else:
            error = _at(line.within, outer) * error_share(point) if isinstance(line, Oracle) else 0
            results = [x + error for x in _outputs(line.body, given, outer, point, tick)]
        values |= dict(zip(names_of(line), results))
    return [_at(each, values) for each in block.outputs]


def between(
    context: Context, lows: Sequence[Sequence[mpq]], highs: Sequence[Sequence[mpq]], *, whole: bool
) -> list[mpq]:
    """A value at each point, given the ends there. Points without one leave the context."""
    random, found = Random(len(context.symbols)), []
    for point in range(POINTS):
        low, high = (
            f((e[point] for e in ends), default=None) for f, ends in ((max, lows), (min, highs))
        )
        if whole:
            first = mpq(-(-(low or 0) // 1))
            last = first + _FAR if high is None else mpq(high // 1)
            value = min(first + (random.choice((0, 0, 1, 2, 3)) if point else _FAR), last)
            low = first
        else:
            low = low if low is not None else (0 if high is None else high) - mpq(4)
            high = low + 8 if high is None else high
            share = random.choice([*_LIKELY, *[mpq(random.randrange(1, 61), 61)] * 7])
            value = low + (high - low) * share
        if value < low or (high is not None and value > high):
            context.points = [each for each in context.points if each != point]
        found.append(value)
    return found
