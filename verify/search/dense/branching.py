"""Branch and bound: split the cells with the highest bounds until none can beat the best point."""

import heapq
import math
import time
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.kernel.dense.matrices import matrices_of
from verify.kernel.dense.rounded import Batch, float_below, halves, root_cell, single_threaded
from verify.kernel.dense.rule import MOST_NODES
from verify.kernel.errors import Inapplicable, InputError, OutOfTime
from verify.kernel.formula import Real
from verify.kernel.reals import enclose_real
from verify.kernel.region import Span
from verify.search.attempt import Attempt
from verify.search.dense.appraisal import Appraisal
from verify.search.dense.settling import Lead, find_point, settlements
from verify.search.dense.shape import looks_dense
from verify.search.dense.simplex import Array
from verify.search.dense.trees import Node, branch_step
from verify.search.sampling import inner_span, offer_samples

_QUEUE_ENTRIES = 2**23  # past this many intervals in the queue, the search goes depth first
_BATCH_WORK = 2**25  # work counts the weights that are visited
_CALL_WORK = 2**16  # the cost of calling NumPy, for each pair of layers
_SHORT_WORK = 2**30  # about a second
_FEW_CELLS = 10**6  # up to here, listing every cell exactly is a way out
_MOST_SETTLED = 256
_LARGEST_BATCH = 256
_GRACE_SECONDS = 2.0


class _Open(NamedTuple):
    priority: float
    serial: int
    node: Node
    cell: Array
    lead: Lead | None  # for a cell that only exact arithmetic can take further


def branch_and_bound(attempt: Attempt) -> None:
    goal, problem = attempt.goal, attempt.problem
    with single_threaded():
        if goal.bound is None:
            _Search(attempt).run()
            return
        # Any relation to the bound is decided once the largest side is known to be below it.
        least = enclose_real(-goal.bound if problem.norm == "min" else goal.bound, 20)[0]
        _Search(attempt, least if abs(least) < 2**600 else None, stop_once_decided=True).run()
        if attempt.options.sharpen and attempt.decided and not attempt.has_value:
            _Search(attempt).run(_SHORT_WORK)


def _inside(x: mpq, span: Span) -> Real:
    """`x`, or the end of `span` that it has reached."""
    low, high = inner_span(span)
    if span.low is not None and x <= low:
        return span.low
    return span.high if span.high is not None and x >= high else x


class _Search:
    def __init__(
        self, attempt: Attempt, below: mpq | None = None, *, stop_once_decided: bool = False
    ) -> None:
        self.attempt, self.ledger = attempt, attempt.ledger
        self.matrices = matrices = attempt.ledger.shared(matrices_of)
        self.stop_once_decided = stop_once_decided
        self.aim = -math.inf if below is None else math.nextafter(float_below(below), -math.inf)
        self.root_cells = np.array(
            [root_cell(matrices, part) for part in range(len(matrices.boxes))]
        )
        self.cuts = self.root_cells[:, 0] == 0
        self.cuts[:, matrices.layers[0]] = False
        low, high = np.moveaxis(self.root_cells[:, :, 1 : 1 + matrices.inputs], 1, 0)
        # A fixed input keeps the width that rounding gave it, which no split can narrow.
        self.widths = (high - low) * (high - low > 2.0**-28 * np.abs(high))
        self.roots: list[list[Node]] = []  # for each side, one for each part
        self.queue: list[_Open] = []
        self.stack: list[_Open] = []
        self.nodes = self.settled = self.work = 0
        self.batch_size = 2
        self.best = -math.inf  # the ledger's lower bound, rounded down
        self.checking_seconds = 0.0  # about what the kernel will need for the trees so far
        units = int(matrices.is_relu.sum())
        self.regions = math.comb(units + matrices.inputs, units)  # were the units in one layer
        self.is_structured = not looks_dense(attempt.problem.network)

    @property
    def enough(self) -> float:
        """A cell whose bound is this low is finished."""
        return max(self.best, self.aim)

    def run(self, most_work: float = math.inf) -> None:
        self._find_first_point()
        try:
            self._start()
            while (self.queue or self.stack) and self.work < most_work:
                if self.stop_once_decided and self.attempt.decided:
                    break
                self._require_prospects()
                self._advance()
        except (OutOfTime, Inapplicable):
            self._conclude()
            raise
        self._conclude()

    def _require_prospects(self) -> None:
        if time.monotonic() + self.checking_seconds > self.attempt.deadline:
            raise OutOfTime
        if self.nodes > MOST_NODES - 2 * self.batch_size:
            raise Inapplicable(f"branch and bound passed {MOST_NODES} cells")
        # A sawtooth or a plateau ties with the best point in cell after cell.
        if self.regions <= _FEW_CELLS and (
            self.settled > _MOST_SETTLED
            or self.nodes > 4 * self.regions + 2000
            or (self.is_structured and self.work > _SHORT_WORK)
        ):
            raise Inapplicable("bounds in floats rule out too few cells")

    def _find_first_point(self) -> None:
        """It also shows that the domain is not empty, where every bound would hold."""
        tick = self.attempt.tick
        Batch(self.matrices, self.root_cells, tick)  # tightens them in place, to finite ends
        is_empty = self.ledger.witness is None
        for part, cell in enumerate(self.root_cells):
            if self.ledger.witness is None and (
                point := find_point(self.matrices, part, cell, tick)
            ):
                is_empty = False
                self._offer(part, point)
        if is_empty:
            raise InputError("the domain is empty")
        if self.is_structured and not self.cuts.any():
            offer_samples(self.attempt, 2)  # a flaw in a construction may be too small for floats
        self._note_witness()
        if self.best == -math.inf:
            raise Inapplicable("no point of the domain was found")

    def _start(self) -> None:
        self.roots = [
            [Node(side, part) for part in range(len(self.root_cells))]
            for side, upper in self.ledger.uppers.items()
            if upper > self.ledger.lower and upper > self.aim
        ]
        nodes = [node for roots in self.roots for node in roots]
        for start in range(0, len(nodes), _LARGEST_BATCH):
            some = nodes[start : start + _LARGEST_BATCH]
            self._appraise(some, self.root_cells[[node.part for node in some]])

    def _advance(self) -> None:
        """Split a batch of cells, or settle one exactly if it is the most urgent."""
        chosen: list[_Open] = []
        while len(chosen) < self.batch_size and (waiting := self.stack or self.queue):
            if chosen and waiting[-1 if self.stack else 0].lead is not None:
                break
            entry = self.stack.pop() if self.stack else heapq.heappop(self.queue)
            if entry.node.upper <= self.enough:
                continue
            if entry.lead is None or self._settle(entry.node, entry.cell, entry.lead):
                chosen.append(entry)
            if entry.lead is not None:
                break
        if not chosen:
            return
        parents = [entry.node for entry in chosen]
        splits = np.array([node.split for node in parents])
        cells = halves(self.matrices, np.array([entry.cell for entry in chosen]), splits)
        for node in parents:
            node.children = Node(node.side, node.part), Node(node.side, node.part)
        self._appraise([child for node in parents for child in node.children], cells)

    def _appraise(self, nodes: list[Node], cells: Array) -> None:
        started = time.monotonic()
        batch = Batch(self.matrices, cells, self.attempt.tick)
        output, sign = np.array([node.side for node in nodes]).T
        parts = np.array([node.part for node in nodes])
        appraisal = Appraisal(batch, output, sign.astype(float), self.attempt.tick)
        self.checking_seconds += time.monotonic() - started + 1e-5 * len(nodes)
        for node, upper in zip(nodes, appraisal.upper.tolist()):
            node.upper = upper  # should time run out in the linear programs
        self._note_points(appraisal, parts)
        appraisal.refine(self.enough, self.best, self.widths[parts])
        self._note_points(appraisal, parts)

        enough, crowded = self.enough, len(self.queue) * self.matrices.size > _QUEUE_ENTRIES
        results = zip(nodes, appraisal.upper.tolist(), appraisal.split.tolist())
        for row, (node, upper, split) in enumerate(results):
            node.upper, node.split, node.multipliers = upper, split, appraisal.multipliers.get(row)
            if upper > enough:
                lead = None if split else Lead(appraisal.point[row], appraisal.arguments[row])
                entry = _Open(-upper, self.nodes + row, node, cells[row].copy(), lead)
                if crowded:
                    self.stack.append(entry)
                else:
                    heapq.heappush(self.queue, entry)
        work = int(appraisal.units.sum() + 4 * len(nodes)) * (self.matrices.entries + 1000)
        self.nodes += len(nodes)
        self.work += work + _CALL_WORK * len(self.matrices.layers) ** 2
        self.batch_size = min(max(_BATCH_WORK * len(nodes) // work, 2), _LARGEST_BATCH)

    def _note_points(self, appraisal: Appraisal, parts: Array) -> None:
        outside = (self.cuts[parts] & (appraisal.arguments[:, : self.matrices.size] <= 0)).any(
            axis=1
        )
        values = np.where(outside | appraisal.is_empty, -np.inf, appraisal.value - appraisal.noise)
        if values[row := values.argmax()] > self.best:
            self._offer(parts[row], list(map(mpq, appraisal.point[row].tolist())))

    def _note_witness(self) -> None:
        lower = self.ledger.lower
        if self.ledger.witness is not None and isinstance(lower, mpq):
            self.best = max(self.best, float_below(lower))

    def _offer(self, part: int, point: list[mpq]) -> None:
        spans = self.attempt.problem.region.parts[part].spans
        self.attempt.offer(tuple(map(_inside, point, spans)))
        self._note_witness()

    def _settle(self, node: Node, cell: Array, lead: Lead) -> bool:
        """Bound a cell in exact arithmetic. True if it still has to be split."""
        self.settled += 1
        # Just below `enough`, so that a program that ties with it runs on to its best point.
        stop = mpq(math.nextafter(self.enough, -math.inf))
        found = settlements(
            self.matrices, node.part, node.side, cell, lead, stop, self.attempt.tick
        )
        for upper, multipliers, point, split in found:
            if upper < node.upper:
                node.upper, node.multipliers = upper, multipliers
            if point and upper > self.ledger.lower:
                self._offer(node.part, point)
            if upper <= self.enough or upper <= self.ledger.lower:
                return False
            node.split = split
        return node.split > 0

    def _conclude(self) -> None:
        """Hand the trees to the kernel, which may run a little past the time limit."""
        attempt, deadline = self.attempt, self.attempt.deadline
        attempt.deadline = max(deadline, time.monotonic()) + self.checking_seconds + _GRACE_SECONDS
        try:
            for roots in self.roots:
                if (step := branch_step(roots, self.ledger.lower)) is not None:
                    self.ledger.apply(step)
        finally:
            attempt.deadline = deadline
