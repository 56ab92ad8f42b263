"""Hypothesis attacks verdicts over their parameters and exact inputs.

It can refute what was undecided, through the kernel, and find a simpler witness for what was
refuted. A point outside a proved enclosure is a bug in netproof, and is raised as one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from random import Random
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable
from hypothesis.internal.conjecture.providers import HypothesisProvider

from verify.kernel.balls import Extended
from verify.kernel.certificate import replay_steps
from verify.kernel.errors import Contradiction
from verify.kernel.problem import Problem
from verify.kernel.reals import compare
from verify.kernel.verdict import Goal, Verdict, conjunction
from verify.kernel.witness import describe_point, enclose_largest_side, witness_step
from verify.search.families.attack import attack_theorem, theorem_to_attack
from verify.search.options import Judge
from verify.search.points import points_in
from verify.search.sampling import RationalPoint

_EXAMPLES = 24  # per attack on proved statements
_EXAMPLES_TO_REFUTE = 200
_WORK = 2_000_000  # weights evaluated in one attack, which keeps it short on large networks


@contextmanager
def _without_source_constants() -> Iterator[None]:
    """Hypothesis mixes the literals of all loaded modules into its draws, and has no setting for
    it. Results would depend on what a process ran before, and the scan is slow and leaves files."""
    provider: Any = HypothesisProvider
    original, provider._maybe_draw_constant = provider._maybe_draw_constant, lambda *_, **__: None
    try:
        yield
    finally:
        provider._maybe_draw_constant = original


def _find(strategy: st.SearchStrategy[Any], fails: Callable[[Any], bool], examples: int) -> Any:
    options = settings(
        max_examples=examples,
        backend="hypothesis",
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with suppress(NoSuchExample, Unsatisfiable):
        return find(strategy, fails, settings=options, random=Random(0))
    return None


class _Target:
    """One verdict about an extremum, in terms of its largest side."""

    def __init__(self, verdict: Verdict, problem: Problem) -> None:
        self.verdict, self.problem = verdict, problem
        self.points = points_in(problem.region, problem.network)
        self._flipped = problem.norm == "min"
        size = sum(1 for _ in problem.network.parameters()) + 1
        self._evaluations = max(8, _WORK // (size * (1 if problem.network.is_rational else 20)))
        self._seen: dict[RationalPoint, Extended | None] = {}

    def _at_least(self, point: RationalPoint) -> Extended | None:
        if point not in self._seen:
            wanted = len(self._seen) < self._evaluations and self.problem.region.contains(point)
            self._seen[point] = enclose_largest_side(self.problem, point)[0] if wanted else None
        return self._seen[point]

    def escapes(self, point: RationalPoint) -> bool:
        value = self._at_least(point)
        upper = -self.verdict.lower if self._flipped else self.verdict.upper
        return value is not None and value > upper

    @property
    def point_could_refute(self) -> bool:
        from_above = (">=", ">", "==") if self._flipped else ("<=", "<", "==")
        return self.verdict.status != "proved" and self.verdict.relation in from_above

    def refutes(self, point: RationalPoint) -> bool:
        value, bound = self._at_least(point), self.verdict.bound
        if value is None or bound is None or isinstance(value, float):
            return False
        sign = compare(value, -bound if self._flipped else bound)
        return sign == 1 or (sign == 0 and self.verdict.relation in ("<", ">"))

    def attacked(self) -> Verdict:
        verdict = self.verdict
        if (point := _find(self.points, self.refutes, _EXAMPLES_TO_REFUTE)) is None:
            return verdict
        if verdict.status == "undecided":
            goal, steps = (
                Goal(verdict.relation or "", verdict.bound),
                [*verdict.steps, witness_step(point)],
            )
            verdict = replay_steps(self.problem, goal, steps, lambda: None)
        return replace(verdict, simple_witness=point)


def attack_theorems(verdicts: Sequence[Verdict], judge: Judge) -> None:
    leaves = (leaf for verdict in verdicts for leaf in verdict.parts or (verdict,))
    with _without_source_constants():
        for theorem in filter(None, map(theorem_to_attack, leaves)):
            attack_theorem(theorem, _find, judge)


def attack(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """`verdicts`, which are instances of one claim, each with what the attack adds to it."""
    leaves = [list(verdict.parts or (verdict,)) for verdict in verdicts]
    targets = {
        (i, j): _Target(leaf, leaf.problem)
        for i, parts in enumerate(leaves)
        for j, leaf in enumerate(parts)
        if leaf.problem is not None and leaf.problem.is_extremum
    }
    if not targets:
        return list(verdicts)
    results = list(verdicts)
    with _without_source_constants():
        cases = st.one_of([st.tuples(st.just(t), t.points) for t in targets.values()])
        if case := _find(cases, lambda case: case[0].escapes(case[1]), _EXAMPLES):
            target, point = case
            place = describe_point(target.problem, point)
            raise Contradiction(f"a test at {place} contradicts {target.verdict!r}")
        for (i, j), target in targets.items():
            # One refuted instance makes the point; shrinking each of a long sweep would be slow.
            if target.point_could_refute and not any(r.simple_witness for r in results):
                leaves[i][j] = target.attacked()
                results[i] = replace(conjunction(leaves[i]), trusts=verdicts[i].trusts)
    return results
