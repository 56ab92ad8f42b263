"""Runs a program over cells, stage by stage, keeping one cell for all that have the same future."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.formula import ZERO
from verify.kernel.piecewise.merging import Collector, Merger, Pruner, TooManyCells
from verify.kernel.piecewise.polytope import Cell, Point, split
from verify.kernel.piecewise.stages import Program, Stage
from verify.kernel.piecewise.tallies import Tallies

T = TypeVar("T")

_BATCH = 20_000  # past this many cells, they are run in groups to bound the memory


def rewritten(stage: Stage, row: Point, outputs: list[mpq]) -> Point:
    values, result = row + outputs[::-1], row[: stage.kept]
    for terms in stage.columns:
        total = ZERO
        for index, c in terms:
            if value := values[index]:
                total = total + c * value if total else c * value
        result.append(total)
    return result


def switched(stage: Stage, row: Point) -> Point:
    outputs = []
    for column, threshold, sign in stage.switches:
        z = row[column] - threshold if threshold and row[0] else row[column]
        outputs.append((z if z > 0 else ZERO) if sign > 0 else (-z if z < 0 else ZERO))
    return rewritten(stage, row, outputs)


class Fold(Generic[T]):
    """One run. Once `cells` is exhausted, `failed` holds the units whose guards did not hold."""

    def __init__(
        self,
        program: Program,
        tallies: Tallies[T],
        tick: Callable[[], None],
        most: int | None,
        *,
        pruned: bool = False,
    ) -> None:
        self.failed: set[int] = set()
        self._program, self._tallies, self._tick, self._most = program, tallies, tick, most
        self._pruned = pruned
        tallies.program = program

    def cells(self, start: Sequence[Cell]) -> Iterator[tuple[Cell, T]]:
        stages = self._program.stages
        pending = [(0, [(cell, self._tallies.initial) for cell in start])]
        while pending:
            number, states = pending.pop()
            if number == len(stages):
                yield from states
            elif len(states) > _BATCH:
                pending += [
                    (number, states[: len(states) // 2]),
                    (number, states[len(states) // 2 :]),
                ]
            else:
                self._tallies.observe(number, states)
                states = self._advanced(stages[number], states, last=number + 1 == len(stages))
                pending.append((number + 1, states))

    def _advanced(
        self, stage: Stage, states: list[tuple[Cell, T]], *, last: bool
    ) -> list[tuple[Cell, T]]:
        single: list[tuple[Cell, T]] = []
        collector: Collector[T] = (
            Pruner(self._program, stage, self._tick)
            if self._pruned
            else Merger(self._tallies, self._program, stage)
        )
        for cell, tally in states:
            self._check_guards(stage, cell)
            # ReLUs are continuous, so a vertex has the same new row in every piece that it is in.
            known: dict[int, Point] = {}
            for old_rows, masks, dimension, old_lines in self._pieces(stage, cell):
                self._tick()
                rows = [
                    known.get(id(row)) or known.setdefault(id(row), switched(stage, row))
                    for row in old_rows
                ]
                lines = old_lines and [switched(stage, line) for line in old_lines]
                piece = Cell(rows, masks, dimension, lines)
                if last or not stage.switches or not piece.is_bounded:
                    single.append((piece, tally))
                else:
                    collector.add(piece, tally)
            self._check_size(len(single) // 8 if last else len(single) + len(collector))
        return [*single, *collector]

    def _check_size(self, cells: int) -> None:
        self._tick()
        if self._most is not None and cells > self._most:
            raise TooManyCells("the cells do not merge")

    def _check_guards(self, stage: Stage, cell: Cell) -> None:
        for unit, column, sign, least in stage.guards:
            for row in cell.rows:
                if (row[column] if sign > 0 else -row[column]) < (least if row[0] else 0):
                    self.failed.add(unit)
            if cell.lines and any(line[column] for line in cell.lines):
                self.failed.add(unit)

    def _pieces(self, stage: Stage, cell: Cell) -> list[Cell]:
        pieces = [cell]
        for column, threshold, _ in stage.switches:
            halves: list[Cell] = []
            for piece in pieces:
                generators = (*piece.rows, *piece.lines) if piece.lines else piece.rows
                if threshold:
                    values = [r[column] - threshold if r[0] else r[column] for r in generators]
                else:
                    values = [row[column] for row in generators]
                halves += filter(None, split(piece, values))
                self._check_size(len(halves) // 8)
            pieces = halves
        return pieces
