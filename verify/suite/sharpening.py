"""For an audit: which weights a verdict is about, and further questions about its value."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from verify.kernel.errors import InputError, OutOfTime
from verify.kernel.families.family import Theorem
from verify.kernel.network import Net
from verify.kernel.network_file import write_network
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict, decide, digest
from verify.search.attempt import Attempt
from verify.search.options import Judge, KnownProofs, Options
from verify.search.solve import settle, solve

DIGEST_LENGTH = 16
_SECONDS_FOR_A_QUESTION = 20.0


class Weights(NamedTuple):
    """Digests; empty where a verdict has no such network."""

    network: str = ""
    target: str = ""
    problem: str = ""  # of both, and of what is measured


Questions = Mapping[str, tuple[Goal, ...]]  # by `Weights.problem`


class Scales:
    """Digests each network once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Net, str]] = {}  # holding a network keeps its id unique

    def _digest(self, network: Net) -> str:
        if id(network) not in self._known:
            try:  # as its file has it, which stays the same from one release to the next
                written: object = {**write_network(network), "format": None}
            except InputError:
                written = network
            self._known[id(network)] = network, digest(written)[:DIGEST_LENGTH]
        return self._known[id(network)][1]

    def weights(self, problem: Problem | None) -> Weights:
        if problem is None:
            return Weights()
        network = self._digest(problem.network)
        target = self._digest(problem.target) if isinstance(problem.target, Net) else ""
        return Weights(network, target, digest(network, target, str(problem)))


class Sharpener(NamedTuple):
    """Decides a goal as usual, and then narrows the enclosure by trying each question."""

    questions: Questions
    scales: Scales
    known: KnownProofs | None

    def decide(self, theorem: Theorem, judge: Judge, options: Options) -> Verdict:
        from verify.search.families.decision import decide_theorem

        decide = decide_theorem if self.known is None else self.known.decide
        return decide(theorem, judge, options)

    def solve(self, problem: Problem, goal: Goal, options: Options) -> Verdict:
        verdict = solve(problem, goal, replace(options, known=self.known))
        questions = self.questions.get(self.scales.weights(problem).problem)
        if not questions or verdict.status == "undecided":
            return verdict
        ledger = Attempt(problem, goal, options).ledger
        with suppress(OutOfTime):
            for step in verdict.steps:
                ledger.apply(step)
            for question in questions:
                deadline = min(options.deadline, Options.within(_SECONDS_FOR_A_QUESTION).deadline)
                terms = replace(options, deadline=deadline, sharpen=False)
                if not (attempt := Attempt(problem, question, terms, ledger)).decided:
                    settle(attempt)
            return decide(ledger, goal)
        return verdict
