"""For an audit: which weights a verdict is about, and further questions about its value."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from verify.api.statements.provenance import network_digest
from verify.kernel.errors import OutOfTime
from verify.kernel.families.document import read_theorem
from verify.kernel.families.family import Block, Fold, Loop, Oracle, Theorem, Unit
from verify.kernel.formula import Formula, Variable, substitute
from verify.kernel.network import Net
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
    family: str = ""  # the target of a theorem, where that is no formula


Questions = Mapping[str, tuple[Goal, ...]]  # by `Weights.problem`


def _nameless(block: Block, outer: Mapping[str, Formula], serials: Iterator[int]) -> list[object]:
    """All that it computes, with numbers for the names that its author chose."""
    names, found = dict(outer), list[object]()

    def declare(own: Iterable[str]) -> None:
        names.update({name: Variable(f"#{next(serials)}") for name in own})

    def texts(formulas: Iterable[Formula]) -> list[str]:
        return [str(substitute(each, names)) for each in formulas]

    declare(block.inputs)
    for line in block.lines:
        if isinstance(line, Unit):
            found.append(texts([line.activation, *line.arguments]))
            declare([line.name])
            continue
        kind = line.label if isinstance(line, Oracle) else isinstance(line, Fold) and line.is_chain
        index = {line.index: Variable(f"#{next(serials)}")} if isinstance(line, Loop) else {}
        body = _nameless(line.body, {**outer, **index}, serials)
        found.append([type(line).__name__, kind, texts([*line.arguments, *line.settings]), body])
        declare(line.names)
    return [*found, texts(block.outputs)]


class Scales:
    """Digests each network once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Net, str]] = {}  # holding a network keeps its id unique

    def _digest(self, network: Net) -> str:
        if id(network) not in self._known:
            self._known[id(network)] = network, network_digest(network)[:DIGEST_LENGTH]
        return self._known[id(network)][1]

    def of(self, verdict: Verdict) -> Weights:
        document = verdict.document or {}
        if "parameters" not in document or not isinstance(document["claim"].get("target"), dict):
            return self.weights(verdict.problem)
        return Weights(family=digest(_nameless(read_theorem(document).blocks[1], {}, count())))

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
