"""Norms of network minus target on a finite set. Means are over the uniform distribution."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.balls import BALLS, RATIONALS, enclose_constant, ends, precision
from verify.kernel.calculators.finite.levels import Levels, symmetric
from verify.kernel.calculators.finite.signs import Ensemble, signs_of
from verify.kernel.calculators.finite.tables import Table, Tables, product
from verify.kernel.calculators.finite.walsh import all_values
from verify.kernel.calculators.measured import Measured
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.evaluate import VALUES
from verify.kernel.formula import ONE, ZERO, Formula
from verify.kernel.ledger import Point
from verify.kernel.network import Net
from verify.kernel.reals import is_narrow
from verify.kernel.shallow.roots import sum_of_roots
from verify.kernel.shallow.units import read_shallow

T = TypeVar("T")
Tick: TypeAlias = Callable[[], None]
Function: TypeAlias = Net | Ensemble | tuple[Formula, ...]

INTEGERS = "NumPy's integers, with overflow ruled out"
MOST_ENUMERATED_DIMENSIONS = 30
_EXTREMA = ("sup", "max", "min")
_BLOCK, _LAYER_ENTRIES = 2**15, 2**24
_PRECISIONS, _DIGITS = (256, 4096), 40


class Task(NamedTuple):
    """`variables` names a point's coordinates. The networks read the first of them."""

    norm: str
    network: Net | Ensemble
    target: Function
    variables: tuple[str, ...]
    output: int | None

    def outputs(self, function: Function, algebra: Algebra[T], point: Sequence[T]) -> list[T]:
        if isinstance(function, tuple):
            values = dict(zip(self.variables, point))
            return [algebra.formula(formula, values) for formula in function]
        return algebra.network(cast(Net, function), point[: function.inputs])

    def integrands(self, algebra: Algebra[T], ours: list[T], theirs: list[T]) -> list[T]:
        """For each output, the function whose largest value or mean is sought."""
        pairs = zip(ours if self.output is None else [ours[self.output]], theirs)
        if self.norm == "correlation":
            return [algebra.apply("*", pair) for pair in pairs]
        errors = [algebra.apply("+", [a, algebra.apply("neg", [b])]) for a, b in pairs]
        if self.norm == "l2":
            return [algebra.apply("^", [error, algebra.rational(mpq(2))]) for error in errors]
        op = {"sup": "abs", "l1": "abs", "max": "+", "min": "neg"}[self.norm]
        return [algebra.apply(op, [error]) for error in errors]

    def at(self, algebra: Algebra[T], point: Sequence[T]) -> list[T]:
        sides = (self.outputs(side, algebra, point) for side in (self.network, self.target))
        return self.integrands(algebra, *sides)

    @property
    def trusts(self) -> tuple[str, ...]:
        """Those of a table. Irrational weights reach one by cancelling, which takes balls."""
        sides = (self.network, self.target)
        nets = [side.profile if isinstance(side, Ensemble) else side for side in sides]
        rational = all(net.is_rational for net in nets if isinstance(net, Net))
        return (RATIONALS, INTEGERS) if rational else (RATIONALS, BALLS, INTEGERS)


class _Share(NamedTuple):
    """An integrand's largest value (at the point `where`) or sum, over some of the points."""

    lower: mpq
    upper: mpq
    where: int


def _share(norm: str, table: Table, start: int, entries: int) -> _Share:
    if norm not in _EXTREMA:
        return _Share(total := table.total(entries), total, start)
    index = int(table.tops.argmax())
    return _Share(table.at(index), table.at(index), start + index)


def _joined(norm: str, a: _Share, b: _Share) -> _Share:
    if norm in _EXTREMA:
        return (b if b.lower > a.lower else a)._replace(upper=max(a.upper, b.upper))
    return _Share(a.lower + b.lower, a.upper + b.upper, a.where)


def _gathered(norm: str, blocks: Iterable[list[_Share]]) -> _Share:
    """The worst output's share of all the points."""
    shares: list[_Share] = []
    for block in blocks:
        shares = [_joined(norm, *pair) for pair in zip(shares, block)] if shares else block
    worst = max(shares, key=lambda share: share.lower)
    return worst._replace(upper=max(share.upper for share in shares))


def _measured(
    task: Task, share: _Share, size: int, point: Callable[[int], Point], method: str
) -> Measured:
    lower, upper, where = share
    if task.norm in _EXTREMA:
        bounds = (-upper, -lower) if task.norm == "min" else (lower, upper)
        return Measured(*bounds, method, point(where), task.trusts)
    if task.norm == "l2":
        low, high = (sum_of_roots([(ONE, max(end, ZERO) / size)]) for end in (lower, upper))
        return Measured(low, high, method, None, task.trusts)
    return Measured(lower / size, upper / size, method, None, task.trusts)


def _written_out(function: T, tick: Tick) -> T | Net:
    if isinstance(function, Ensemble):
        return _written_out(function.expanded(), tick)
    if isinstance(function, Net) and not function.is_rational:
        # Irrational factors often cancel, as in sqrt(2) * relu((x + y)/sqrt(2)).
        with suppress(Inapplicable):
            return read_shallow(function, tick).as_net(function.inputs)
    return function


def _blocks(size: int, *functions: Function) -> Iterator[tuple[int, int]]:
    widths = [len(x.rows) for net in functions if isinstance(net, Net) for x in net.layers]
    step = min(_BLOCK, _LAYER_ENTRIES // max(widths, default=1))
    return ((start, min(start + step, size)) for start in range(0, size, step))


def _unit_by_unit(
    task: Task,
    size: int,
    point: Callable[[int], Point],
    columns: Callable[[int, int], list[Table]],
    tick: Tick,
) -> Measured:
    network, target = _written_out(task.network, tick), _written_out(task.target, tick)
    written, tables = task._replace(network=network, target=target), Tables(tick)
    with suppress(Inapplicable):
        blocks = (
            [
                _share(task.norm, t, start, stop - start)
                for t in written.at(tables, columns(start, stop))
            ]
            for start, stop in _blocks(size, network, target)
        )
        method = "every unit at every point, in integers"
        return _measured(task, _gathered(task.norm, blocks), size, point, method)

    def shares(index: int) -> list[_Share]:
        tick()
        try:
            values = written.at(VALUES, list(map(enclose_constant, point(index))))
        except InputError as error:
            place = ", ".join(map(str, point(index)))
            raise InputError(f"the target is undefined at ({place}): {error}") from None
        enclosures = list(map(ends, values))
        if any(isinstance(end, float) for enclosure in enclosures for end in enclosure):
            raise Inapplicable("a value is undefined or too large")
        return [_Share(cast(mpq, low), cast(mpq, high), index) for low, high in enclosures]

    for bits in _PRECISIONS:
        with precision(bits):
            share = _gathered(task.norm, map(shares, range(size)))
        if is_narrow(share.lower, share.upper, _DIGITS):
            break
    measured = _measured(task, share, size, point, "every unit at every point")
    return measured._replace(trusts=(RATIONALS, BALLS))


def on_points(task: Task, points: Sequence[Point], tick: Tick) -> Measured:
    def columns(start: int, stop: int) -> list[Table]:
        return [Table.of(column) for column in zip(*points[start:stop])]

    return _unit_by_unit(task, len(points), points.__getitem__, columns, tick)


def _cube_columns(dimension: int, start: int, stop: int) -> list[Table]:
    indices = np.arange(start, stop, dtype=np.int64)
    return [Table(1 - 2 * (indices >> j & 1)) for j in range(dimension)]


def by_units(task: Task, tick: Tick) -> Measured:
    d = task.network.inputs
    if d > MOST_ENUMERATED_DIMENSIONS:
        raise Inapplicable(f"listing the cube stops at {MOST_ENUMERATED_DIMENSIONS} dimensions")
    return _unit_by_unit(
        task, 2**d, lambda index: signs_of(index, d), lambda *run: _cube_columns(d, *run), tick
    )


def by_transform(task: Task, tick: Tick) -> Measured:
    d, target, tables = task.network.inputs, task.target, Tables(tick)
    ours, theirs = all_values(task.network, tick), None
    if isinstance(target, Ensemble):
        theirs = all_values(target, tick)
    elif isinstance(target, Net):
        with suppress(Inapplicable):
            theirs = all_values(target, tick)

    def shares(start: int, stop: int) -> list[_Share]:
        if theirs is None:
            goals = task.outputs(target, tables, _cube_columns(d, start, stop))
        else:
            goals = [Table(theirs.tops[start:stop], theirs.bottom)]
        (table,) = task.integrands(tables, [Table(ours.tops[start:stop], ours.bottom)], goals)
        return [_share(task.norm, table, start, stop - start)]

    share = _gathered(task.norm, (shares(*run) for run in _blocks(2**d, target)))
    method = "every point, by the integer Walsh-Hadamard transform"
    return _measured(task, share, 2**d, lambda index: signs_of(index, d), method)


def by_symmetry(task: Task, tick: Tick) -> Measured:
    d = task.network.inputs
    levels = Levels(d, tick)

    def outputs(function: Function) -> list[Table]:
        if isinstance(function, Ensemble):
            return [levels.ensemble(function)]
        return list(map(symmetric, task.outputs(function, levels, levels.inputs)))

    tables = task.integrands(levels.tables, outputs(task.network), outputs(task.target))
    if task.norm not in _EXTREMA:
        tables = [product(levels.counts, table) for table in tables]
    share = _gathered(task.norm, [[_share(task.norm, table, 0, d + 1) for table in tables]])
    method = "symmetry: one value for each number of minus signs"
    return _measured(task, share, 2**d, lambda level: signs_of(2**level - 1, d), method)


METHODS = {"symmetry": by_symmetry, "transform": by_transform, "units": by_units}


def on_cube(task: Task, method: str | None, tick: Tick) -> Measured:
    """By `method`, or by the first that applies."""
    reasons = []
    for name in METHODS if method is None else [method]:
        try:
            return METHODS[name](task, tick)
        except Inapplicable as refusal:
            reasons.append(str(refusal))
    raise Inapplicable("; ".join(dict.fromkeys(reasons)))
