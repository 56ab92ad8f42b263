"""For an audit: which weights a verdict is about, and further questions about its value."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from verify.api.statements.provenance import network_digest
from verify.kernel.errors import OutOfTime
from verify.kernel.families.document import read_theorem
from verify.kernel.families.family import Block, Fold, Loop, Oracle, Theorem, Unit
from verify.kernel.formula import Call, Formula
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


def _value(formula: Formula, names: Mapping[str, str]) -> str:
    if not isinstance(formula, Call):
        return names.get(str(formula), str(formula))
    parts = [_value(each, names) for each in formula.args]
    return digest(formula.op, sorted(parts) if formula.op in ("+", "*") else parts)


def _outputs(block: Block, given: Sequence[str], indices: Mapping[str, str]) -> list[str]:
    """A digest of how each is computed. Names do not enter, nor the order of lines and terms, which
    depends on the units that were there already."""
    names = {**indices, **dict(zip(block.inputs, given))}
    for line in block.lines:
        at = [_value(each, names) for each in line.arguments]
        if isinstance(line, Unit):
            names[line.name] = _value(line.formula, names)
            continue
        own: list[object] = [type(line).__name__, *(_value(x, names) for x in line.settings)]
        inner = dict(indices)
        if isinstance(line, Loop):
            size, inner[line.index] = len(line.names), f"#k{len(indices)}"
            own.append(at[:size])
            at[:size] = [f"#s{len(indices)}.{place}" for place in range(size)]
        elif isinstance(line, Fold):
            own, at = [*own, line.is_chain, at], ["#left", "#right"]
        elif isinstance(line, Oracle):
            own += line.label, at
        use = digest(own, _outputs(line.body, at, inner))
        names |= {name: digest(use, place) for place, name in enumerate(line.names)}
    return [_value(each, names) for each in block.outputs]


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
        _, target = read_theorem(document).blocks
        return Weights(family=digest(_outputs(target, target.inputs, {})))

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
