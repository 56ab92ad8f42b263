"""Plans the rule `rival`: against a shallow part that varies slowly, or by the error's range."""

import time
from itertools import pairwise

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, precision
from verify.kernel.errors import Inapplicable
from verify.kernel.fields import Json
from verify.kernel.formula import ZERO
from verify.kernel.integrals.masses import BITS, Integrand, integrand_of, volume
from verify.kernel.integrals.rival import Rivalry
from verify.kernel.ledger import Ledger
from verify.kernel.nodes import Linear, Source, may_jump
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.integrals.budget import Samples, height_for, mass_allowed, steps_of
from verify.search.integrals.covers import Cell, Tree
from verify.search.lemmas import lemma_for, upper_steps
from verify.search.smooth.numbers import along, log_size

_DEEP = 12  # layers; fewer have few enough pieces to be integrated one by one
_MOST_BOXES, _MOST_LEMMAS = 20_000, 400
_CANCELLING = 64  # a rival that varies this many times the error imitates the deep part
_LEMMA_DIGITS = 5


def rival_step(output: int, deep: list[int], tree: Tree, lemmas: list[object]) -> Json:
    return {
        "rule": "rival",
        "output": output,
        "deep": deep,
        "boxes": tree.entries,
        "lemmas": lemmas,
    }


def _deep_terms(integrand: Integrand) -> list[int]:
    """Those above the widest gap in depth."""
    stages = {node: integrand.graph.nodes[node].stage for node in integrand.form}
    if max(stages.values(), default=0) < _DEEP:
        return []
    gaps = pairwise(sorted({0, *stages.values()}))
    last = max(gaps, key=lambda gap: gap[1] - gap[0] - (gap[0] < 2) / 2)[0]
    return sorted(node for node, stage in stages.items() if stage > last)


class _Boxes(Tree):
    def __init__(self, attempt: Attempt, rivalry: Rivalry) -> None:
        super().__init__(rivalry.integrand.box)
        self._attempt, self._rivalry = attempt, rivalry
        read = rivalry.integrand.graph.cone(rivalry.rival)
        self._axes = [node - 1 for node in read if 0 < node <= len(self.root.box)]
        self.lemmas: dict[Problem, tuple[int, Ledger]] = {}
        self._admit(self.root)

    def _admit(self, cell: Cell) -> None:
        attempt, rivalry, shift = self._attempt, self._rivalry, ZERO
        low, high = values = rivalry.values(cell.box)
        if isinstance(low, mpq) and isinstance(high, mpq):
            # On a coarse grid, so that boxes share their lemmas.
            grid = mpq(2) ** round(log_size(high - low) - 1) if low < high else ZERO
            shift = (low + high + grid) // (2 * grid) * grid if grid else low
        problem = rivalry.mean(cell.box, shift, attempt.problem.norm)
        if problem not in self.lemmas:
            lemma = lemma_for(attempt, problem, Goal(digits=_LEMMA_DIGITS))
            if lemma.upper == INFINITY:
                raise Inapplicable("the deep part could not be integrated on its own")
            self.lemmas[problem] = len(self.lemmas), lemma
        number, lemma = self.lemmas[problem]
        cell.entry = {"shift": str(shift), "mean": number}
        cell.bounds = rivalry.mass(cell.box, values, shift, (lemma.lower, lemma.upper))
        self.push(cell)

    def refine(self, allowed: mpq) -> None:
        latest = (2 * time.monotonic() + self._attempt.deadline) / 3  # the kernel needs time too
        while len(self) < _MOST_BOXES and len(self.lemmas) < _MOST_LEMMAS:
            low, high = self.total
            if not low <= allowed <= high or time.monotonic() > latest:
                return
            for _ in range(1 + len(self) // 4):
                axis = self.widest(cell := self.pop(), self._axes)
                for half in cell.cut(axis, along(cell.box[axis], ZERO)):
                    self._admit(half)


def find_by_rival(attempt: Attempt) -> None:
    for output in range(attempt.problem.outputs):
        integrand = integrand_of(attempt.ledger, output)
        graph, deep = integrand.graph, _deep_terms(integrand)
        rivalry = Rivalry(integrand, deep, attempt.tick)
        is_affine = all(type(graph.nodes[n]) in (Source, Linear) for n in graph.cone(rivalry.rival))
        if not deep or is_affine:
            raise Inapplicable("")
        samples = Samples(attempt, integrand)
        if not 0 < samples.spread(rivalry.rival) < _CANCELLING * samples.spread(integrand.form):
            raise Inapplicable("")
        with precision(BITS):
            (boxes := _Boxes(attempt, rivalry)).refine(mass_allowed(attempt, integrand))
        proofs: list[object] = [steps_of(lemma) for _, lemma in boxes.lemmas.values()]
        attempt.ledger.apply(rival_step(output, deep, boxes, proofs))
        if attempt.decided:
            return


def find_by_supremum(attempt: Attempt) -> None:
    """Where samples suggest that the bound leaves room for it."""
    for output in range(attempt.problem.outputs):
        integrand = integrand_of(attempt.ledger, output)
        graph, box = integrand.graph, integrand.box
        nodes = [graph.nodes[index] for index in graph.cone(integrand.form)]
        with precision(BITS):
            height = height_for(mass_allowed(attempt, integrand), volume(box), integrand.p)
        if max((node.stage for node in nodes), default=0) < _DEEP and len(box) <= 2:
            raise Inapplicable("")  # Taylor models get at the value itself
        seen = max(map(abs, Samples(attempt, integrand).of(integrand.form)))
        if any(map(may_jump, nodes)) or not seen < height:
            raise Inapplicable("")
        problem = Rivalry(integrand, (), attempt.tick).extremum(box, "sup")
        (tree := Tree(box)).root.entry = {"sup": 0}
        proof = upper_steps(lemma_for(attempt, problem, Goal("<=", height)))
        attempt.ledger.apply(rival_step(output, [], tree, [proof]))
