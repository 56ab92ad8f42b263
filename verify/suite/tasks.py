"""The work on a few instances of one claim: prove each, then attack the verdicts together."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import chdir, nullcontext
from dataclasses import replace
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from gmpy2 import mpq

from verify.api import Undecided
from verify.api.statements.claims import Claim, Parameters
from verify.formats.arguments import Overrides, parse_settings
from verify.formats.files import json_bytes
from verify.kernel.certificate import write_certificate
from verify.kernel.errors import Contradiction, InputError, Overrun, located, quoted
from verify.kernel.verdict import Verdict
from verify.search.options import DEFAULT_TIMEOUT, Options
from verify.search.supervision import decide_within_limits, supervised, undecided
from verify.suite.alarm import alarm
from verify.suite.cache import ProofCache
from verify.suite.loading import Entry, Origin
from verify.suite.results import Instance, Outcome, label_of
from verify.suite.sharpening import Questions, Scales, Sharpener
from verify.suite.vacuity import is_vacuous

# Instances that share one Hypothesis run. Fixed, so that the number of workers changes nothing.
_TASK_SIZE = 8
_LONGEST_WAIT = 10**6  # seconds
_LEAST_ATTACK_SECONDS = 3.0  # within the 5 that `patience` adds


class Terms(NamedTuple):
    """How all the claims of a run are run."""

    settings: tuple[str, ...] = ()  # of --set, as typed: each task holds them, so they are short
    timeout: float = DEFAULT_TIMEOUT  # for each instance
    cache: Path | None = None
    certify: bool = True  # whether instances come with all that a report shows, as certificates
    questions: Questions | None = None  # of an audit, whose instances come with their weights

    @property
    def patience(self) -> float:
        """The seconds after which an instance is taken to hang. A search that heeds its time limit
        stops well before, and keeps its enclosure."""
        return min(1.25 * self.timeout + 5, _LONGEST_WAIT)


class Case(NamedTuple):
    index_in_sweep: int | None  # None for a theorem's general proof
    parameters: dict[str, str]


class Task(NamedTuple):
    """Plain data: a worker loads the claim itself, as its parameters may be any Python objects."""

    origin: Origin
    name: str
    sweep_size: int
    cases: tuple[Case, ...]
    terms: Terms


def parameter_texts(parameters: Parameters | None) -> dict[str, str]:
    """Without memory addresses, which differ from run to run."""
    texts = {k: str(getattr(v, "__name__", v)) for k, v in (parameters or {}).items()}
    return {name: re.sub(r" at 0x[0-9a-fA-F]+>", ">", text) for name, text in texts.items()}


def _meant(name: str, value: object, declared: list[object]) -> object:
    if not (value is None or isinstance(value, str | bool)):
        return value
    known = {parameter_texts({name: each})[name]: each for each in declared}
    for word in [value] if isinstance(value, str) else [str(value), str(value).lower()]:
        if word in known:
            return known[word]
    objects = [isinstance(each, bool | Enum) or callable(each) for each in declared]
    if isinstance(value, str) and objects and all(objects):
        raise InputError(f"--set {name}: {quoted(value)} is not one of {', '.join(known)}")
    return value


def overrides_for(claim: Claim, settings: tuple[str, ...]) -> Overrides:
    """The values of --set. A word stands for the claim's own value that is shown as that word."""
    overrides = {}
    for name, values in parse_settings(settings).items():
        declared = [*claim.sweep.get(name, ()), *(c[name] for c in claim.cases if name in c)]
        overrides[name] = tuple(_meant(name, value, declared) for value in values)
    return overrides


@lru_cache(maxsize=1)  # the tasks of a claim come one after another
def _sweep(entry: Entry, settings: tuple[str, ...]) -> list[Parameters]:
    with entry.family.running(entry.id):
        return entry.claim.instances(overrides_for(entry.claim, settings))


def plan(entry: Entry, terms: Terms) -> list[Task]:
    cases = [Case(i, parameter_texts(each)) for i, each in enumerate(_sweep(entry, terms.settings))]
    groups = [tuple(cases[i : i + _TASK_SIZE]) for i in range(0, len(cases), _TASK_SIZE)]
    groups += [(Case(None, {}),)] * entry.claim.general
    return [Task(entry.family.origin, entry.name, len(cases), group, terms) for group in groups]


def outcome_of(entry: Entry, instances: list[Instance]) -> Outcome:
    """From the instances of all the tasks of its plan, in order."""
    if entry.claim.general:
        *members, general = instances
        for member in members:
            if general.verdict and member.verdict.status == "refuted":
                raise Contradiction(f"{entry.id} is proved in general but fails at {member.label}")
        return Outcome(entry, tuple(members), general)
    return Outcome(entry, tuple(instances))


def _verdict(entry: Entry, parameters: Parameters | None, options: Options) -> Verdict:
    what = f"{entry.id}({label_of(parameter_texts(parameters))})"
    with entry.family.running(what):
        statement = entry.claim.statement(parameters)
    with located(what), chdir(entry.family.working_folder):
        verdict = decide_within_limits(statement.decide, options)
    return _in_fours(verdict) if re.search(r"\b4(\^|\*\*)", entry.claim.text) else verdict


def _in_fours(verdict: Verdict) -> Verdict:
    """A computed bound has no form of its own, so it takes the base that the claim's text uses."""
    bound, written = verdict.bound, verdict.written
    if isinstance(bound, mpq) and not written:
        exponent = (bound.numerator.bit_length() - bound.denominator.bit_length()) // 2
        is_power = abs(exponent) > 1 and abs(bound) == mpq(4) ** exponent
        written = f"{'-' * (bound < 0)}4^{exponent}" * is_power
    return replace(verdict, written=written, parts=tuple(map(_in_fours, verdict.parts)))


def _decide(
    entry: Entry, parameters: Parameters | None, options: Options, patience: float | None
) -> Verdict:
    try:
        with nullcontext() if patience is None else alarm(patience):
            # The claim's own code has a limit on memory too. Its time is the caller's to watch.
            work = partial(_verdict, entry, parameters, options)
            return supervised(work, lambda: math.inf, undecided)
    except Undecided as error:
        return undecided(str(error))
    except Overrun:
        return undecided("the time limit was reached, and the claim had to be interrupted")


def _instance(
    parameters: Parameters | None, verdict: Verdict, terms: Terms, scales: Scales
) -> Instance:
    leaves = verdict.parts or (verdict,)
    documents = map(write_certificate, leaves) if terms.certify else ()
    certificates = tuple(json_bytes(document) for document in documents if document is not None)
    weights = () if terms.questions is None else tuple(map(scales.of, leaves))
    texts = parameter_texts(parameters) | ({} if parameters is None else dict(verdict.fails_at))
    vacuous = (terms.certify or terms.questions is not None) and is_vacuous(verdict)
    return Instance(texts, verdict.slim(), certificates, weights, vacuous)


def _attacked(verdicts: list[Verdict], cache: ProofCache | None, deadline: float) -> list[Verdict]:
    leaves = [leaf for verdict in verdicts for leaf in verdict.parts or (verdict,)]
    targets = [
        leaf
        for leaf in leaves
        if (leaf.problem and leaf.problem.is_extremum) or "parameters" in (leaf.document or ())
    ]
    if not targets or (cache is not None and cache.has_withstood(targets)):
        return verdicts  # and Hypothesis need not be loaded
    from verify.api.measures.families import decide_member
    from verify.search.attack import attack, attack_theorems

    def work() -> list[Verdict]:
        attack_theorems(verdicts, decide_member)
        return attack(verdicts)

    results = supervised(work, lambda: deadline, lambda reason: [])
    if cache is not None and results == verdicts:
        cache.note_withstood(targets)
    return results or verdicts


def perform(
    entry: Entry, task: Task, patience: float | None = None
) -> Iterator[tuple[int, Instance]]:
    """Each instance with its position in the task; then again those that the attack changed.

    An instance is interrupted after `patience` seconds, where no other process keeps watch.
    """
    terms, start, scales = task.terms, time.monotonic(), Scales()
    sweep, indices = _sweep(entry, terms.settings), [case.index_in_sweep for case in task.cases]
    if len(sweep) != task.sweep_size:
        raise InputError(f"{entry.id}: the sweep changes each time that its file is loaded")
    chosen = [None if index is None else sweep[index] for index in indices]
    verdicts, cache = [], None if terms.cache is None else ProofCache(terms.cache)
    known = Sharpener(terms.questions, scales, cache) if terms.questions else cache
    for position, parameters in enumerate(chosen):
        options = replace(Options.within(terms.timeout), known=known)
        try:
            verdict = _decide(entry, parameters, options, patience)
            instance = _instance(parameters, verdict, terms, scales)
        except InputError as error:
            verdict = undecided(str(error))
            instance = Instance(parameter_texts(parameters), verdict, error=str(error))
        verdicts.append(verdict)
        yield position, instance
    # The attack has the time that the instances have left over.
    end = min(start + len(chosen) * terms.timeout, time.monotonic() + terms.timeout)
    for position, verdict in enumerate(_attacked(verdicts, cache, end + _LEAST_ATTACK_SECONDS)):
        if verdict != verdicts[position]:
            yield position, _instance(chosen[position], verdict, terms, scales)


def run_here(entry: Entry, terms: Terms) -> Outcome:
    """Run a claim in this process, where a debugger can reach it and nothing contains a crash."""
    results = (dict(perform(entry, task, terms.patience)) for task in plan(entry, terms))
    return outcome_of(entry, [instance for result in results for instance in result.values()])
