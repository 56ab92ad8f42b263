"""Branch and bound: split the cells with the highest bounds until none can beat the best point."""

import heapq
import math
import time
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from verify.kernel.dense.graph import float_above, graph_of
from verify.kernel.dense.rounded import Batch, halves, root_cell
from verify.kernel.dense.rule import MOST_NODES
from verify.kernel.errors import Inapplicable, InputError, OutOfTime
from verify.kernel.formula import Real
from verify.kernel.reals import enclose_real
from verify.kernel.region import Span
from verify.search.attempt import Attempt
from verify.search.dense.appraisal import Appraisal
from verify.search.dense.settling import Lead, settlements
from verify.search.dense.simplex import Array
from verify.search.dense.trees import Node, branch_step
from verify.search.sampling import inner_span

_QUEUE_ENTRIES = 2**23  # past this many intervals in the queue, the search goes depth first
_BATCH_WORK = 2**25  # work counts the weights that are visited
_SHARPENING_WORK = 2**30
_GRACE_SECONDS = 2.0


class _Open(NamedTuple):
    priority: float
    serial: int
    node: Node
    cell: Array
    lead: Lead | None  # for a cell that only exact arithmetic can take further


def branch_and_bound(attempt: Attempt) -> None:
    goal, problem = attempt.goal, attempt.problem
    with np.errstate(all="ignore"):
        if goal.bound is None:
            _Search(attempt).run()
            return
        # Any relation to the bound is decided once the largest side is known to be below it.
        least = enclose_real(-goal.bound if problem.norm == "min" else goal.bound, 20)[0]
        _Search(attempt, least if abs(least) < 2**600 else None, stop_once_decided=True).run()
        if attempt.options.sharpen and attempt.decided and not attempt.has_value:
            _Search(attempt).run(_SHARPENING_WORK)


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
        self.graph = graph = attempt.ledger.shared(graph_of)
        self.stop_once_decided = stop_once_decided
        self.aim = -math.inf if below is None else math.nextafter(-float_above(-below), -math.inf)
        parts = range(len(graph.boxes))
        self.roots = [[Node(side, part) for part in parts] for side in attempt.problem.sides]
        self.root_cells = np.array([root_cell(graph, part) for part in parts])
        self.widths = (self.root_cells[:, 1] - self.root_cells[:, 0])[:, 1 : 1 + graph.inputs]
        self.cuts = self.root_cells[:, 0] == 0
        self.cuts[:, graph.layers[0]] = False
        self.queue: list[_Open] = []
        self.stack: list[_Open] = []
        self.nodes = self.work = 0
        self.batch_size = 2
        self.floor = -math.inf  # below every value of every side
        self.best = -math.inf  # a little below the value at the best point known
        self.candidate: tuple[int, Array] | None = None  # that point, if the ledger lacks it
        self.checking_seconds = 0.0  # about what the kernel will need for the tree so far
        self._note_witness()

    @property
    def enough(self) -> float:
        """A cell whose bound is this low is finished."""
        # The aim counts only once there is a point: an empty domain is refused, not proved.
        return self.floor if self.best == -math.inf else max(self.best, self.aim)

    def run(self, most_work: float = math.inf) -> None:
        try:
            self._start()
            while (self.queue or self.stack) and self.work < most_work:
                if self.stop_once_decided and self.best >= self.aim:
                    self._offer_candidate()
                    if self.attempt.decided:
                        break
                if self.nodes > MOST_NODES - 2 * self.batch_size:
                    raise Inapplicable(f"branch and bound passed {MOST_NODES} cells")
                if time.monotonic() + self.checking_seconds > self.attempt.deadline:
                    raise OutOfTime
                self._advance()
        except (OutOfTime, Inapplicable):
            self._conclude()
            raise
        if self.best == -math.inf and not (self.queue or self.stack):
            raise InputError("the domain is empty")
        self._conclude()

    def _start(self) -> None:
        batch = Batch(self.graph, self.root_cells, self.attempt.tick)
        self.floor = -2 * float(batch.residual_size.max())
        nodes = [node for roots in self.roots for node in roots]
        self._appraise(nodes, self.root_cells[[node.part for node in nodes]])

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
        cells = halves(self.graph, np.array([entry.cell for entry in chosen]), splits)
        for node in parents:
            node.children = Node(node.side, node.part), Node(node.side, node.part)
        self._appraise([child for node in parents for child in node.children], cells)

    def _appraise(self, nodes: list[Node], cells: Array) -> None:
        started = time.monotonic()
        batch = Batch(self.graph, cells, self.attempt.tick)
        output, sign = np.array([node.side for node in nodes]).T
        parts = np.array([node.part for node in nodes])
        appraisal = Appraisal(batch, output, sign.astype(float), self.attempt.tick)
        self.checking_seconds += time.monotonic() - started + 1e-5 * len(nodes)
        self._note_points(appraisal, parts)
        for node, upper in zip(nodes, appraisal.upper.tolist()):
            node.upper = upper  # should time run out in the linear programs
        appraisal.refine(self.enough, self.best, self.widths[parts])
        self._note_points(appraisal, parts)

        enough, crowded = self.enough, len(self.queue) * self.graph.size > _QUEUE_ENTRIES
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
        work = int(appraisal.units.sum() + 4 * len(nodes)) * (self.graph.entries + 1000)
        self.nodes, self.work = self.nodes + len(nodes), self.work + work
        self.batch_size = min(max(_BATCH_WORK * len(nodes) // work, 2), 256)

    def _note_points(self, appraisal: Appraisal, parts: Array) -> None:
        arguments = appraisal.arguments[:, : self.graph.size]
        margin = 1e-9 * np.abs(self.root_cells[parts, 1])
        outside = (self.cuts[parts] & (arguments <= margin)).any(axis=1) | appraisal.is_empty
        values = np.where(outside, -np.inf, appraisal.value - appraisal.noise / 4)
        row = values.argmax()
        if values[row] > self.best:
            self.best, self.candidate = (
                float(values[row]),
                (parts[row], appraisal.point[row].copy()),
            )

    def _note_witness(self) -> None:
        lower = self.ledger.lower
        if self.ledger.witness is not None and isinstance(lower, mpq):
            self.best = max(self.best, -float_above(-lower))

    def _offer(self, part: int, point: list[mpq]) -> None:
        spans = self.attempt.problem.region.parts[part].spans
        self.attempt.offer(tuple(map(_inside, point, spans)))
        self._note_witness()

    def _offer_candidate(self) -> None:
        if self.candidate is not None and self.ledger.lower <= self.best:
            self._offer(self.candidate[0], list(map(mpq, self.candidate[1].tolist())))
        self.candidate = None

    def _settle(self, node: Node, cell: Array, lead: Lead) -> bool:
        """Bound a cell in exact arithmetic. True if it still has to be split."""
        # Just below `enough`, so that a program that ties with it runs on to its best point.
        stop = mpq(math.nextafter(self.enough, -math.inf))
        found = settlements(self.graph, node.part, node.side, cell, lead, stop, self.attempt.tick)
        for upper, multipliers, point, split in found:
            if upper < node.upper:
                node.upper, node.multipliers = upper, multipliers
            if point and (upper > self.ledger.lower or self.ledger.witness is None):
                self._offer(node.part, point)
            if upper <= self.enough or (upper <= self.ledger.lower and self.best > -math.inf):
                return False
            node.split = split
        return node.split > 0

    def _conclude(self) -> None:
        """Hand the trees to the kernel, which may run a little past the time limit."""
        attempt, deadline = self.attempt, self.attempt.deadline
        attempt.deadline = max(deadline, time.monotonic()) + self.checking_seconds + _GRACE_SECONDS
        try:
            self._offer_candidate()
            if self.ledger.witness is None and self.best == -math.inf:
                return
            least = self.ledger.lower if isinstance(self.ledger.lower, mpq) else mpq(self.floor)
            for roots in self.roots:
                if (step := branch_step(roots, least)) is not None:
                    self.ledger.apply(step)
        finally:
            attempt.deadline = deadline
