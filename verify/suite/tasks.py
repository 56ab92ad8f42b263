"""The work on a few instances of one claim: prove each, then attack the verdicts together."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from verify.api import Undecided
from verify.api.statements.claims import Parameters
from verify.formats.files import json_bytes
from verify.kernel.certificate import write_certificate
from verify.kernel.errors import Contradiction, InputError, located
from verify.kernel.verdict import Verdict
from verify.search.options import DEFAULT_TIMEOUT, Options
from verify.suite.cache import ProofCache
from verify.suite.loading import Entry, Origin
from verify.suite.results import Instance, Outcome

Overrides = Mapping[str, tuple[Any, ...]]

# Instances that share one Hypothesis run. Fixed, so that the number of workers changes nothing.
_TASK_SIZE = 8


class Case(NamedTuple):
    index_in_sweep: int | None  # None for a theorem's general proof
    parameters: dict[str, str]


class Task(NamedTuple):
    """Plain data: a worker loads the claim itself, as its parameters may be any Python objects."""

    origin: Origin
    name: str
    overrides: Overrides
    cases: tuple[Case, ...]
    timeout: float
    cache: Path | None


def parameter_texts(parameters: Parameters | None) -> dict[str, str]:
    """Without memory addresses, which differ from run to run."""
    texts = {k: str(getattr(v, "__name__", v)) for k, v in (parameters or {}).items()}
    return {name: re.sub(r" at 0x[0-9a-fA-F]+>", ">", text) for name, text in texts.items()}


def _sweep(entry: Entry, overrides: Overrides) -> list[Parameters]:
    with entry.family.running(entry.id):
        return entry.claim.instances(overrides)


def plan(entry: Entry, overrides: Overrides, timeout: float, cache: Path | None) -> list[Task]:
    cases = [Case(i, parameter_texts(each)) for i, each in enumerate(_sweep(entry, overrides))]
    groups = [tuple(cases[i : i + _TASK_SIZE]) for i in range(0, len(cases), _TASK_SIZE)]
    groups += [(Case(None, {}),)] * entry.claim.general
    origin = entry.family.origin
    return [Task(origin, entry.name, overrides, group, timeout, cache) for group in groups]


def outcome_of(entry: Entry, instances: list[Instance]) -> Outcome:
    """From the instances of all the tasks of its plan, in order."""
    if entry.claim.general:
        *members, general = instances
        for member in members:
            if general.verdict and member.verdict.status == "refuted":
                raise Contradiction(f"{entry.id} is proved in general but fails at {member.label}")
        return Outcome(entry, tuple(members), general)
    return Outcome(entry, tuple(instances))


def undecided(reason: str) -> Verdict:
    return Verdict(status="undecided", statement="the claim", method="none", reason=reason)


def _decide(entry: Entry, parameters: Parameters | None, options: Options) -> Verdict:
    label = ", ".join(f"{name}={value}" for name, value in parameter_texts(parameters).items())
    try:
        with entry.family.running(f"{entry.id}({label})"):
            statement = entry.claim.statement(parameters)
        with located(f"{entry.id}({label})"):
            return statement.decide(options)
    except Undecided as error:
        return undecided(str(error))
    except MemoryError:
        return undecided("memory ran out")


def _slim(verdict: Verdict) -> Verdict:
    parts = tuple(map(_slim, verdict.parts))
    return replace(verdict, problem=None, steps=(), document=None, parts=parts)


def _instance(parameters: Parameters | None, verdict: Verdict) -> Instance:
    documents = (write_certificate(leaf) for leaf in verdict.parts or (verdict,))
    certificates = tuple(json_bytes(document) for document in documents if document is not None)
    return Instance(parameter_texts(parameters), _slim(verdict), certificates)


def _attacked(verdicts: list[Verdict], cache: ProofCache | None) -> list[Verdict]:
    leaves = (leaf for verdict in verdicts for leaf in verdict.parts or (verdict,))
    targets = [leaf for leaf in leaves if leaf.problem is not None and leaf.problem.is_extremum]
    if not targets or (cache is not None and cache.has_withstood(targets)):
        return verdicts  # and Hypothesis need not be loaded
    from verify.search.attack import attack

    results = attack(verdicts)
    if cache is not None and results == verdicts:
        cache.note_withstood(targets)
    return results


def perform(entry: Entry, task: Task) -> Iterator[tuple[int, Instance]]:
    """Each instance with its position in the task; then again those that the attack changed."""
    sweep = _sweep(entry, task.overrides)
    if any(index is not None and index >= len(sweep) for index, _ in task.cases):
        raise InputError(f"{entry.id}: the sweep changes each time that its file is loaded")
    chosen = [None if index is None else sweep[index] for index, _ in task.cases]
    verdicts, cache = [], None if task.cache is None else ProofCache(task.cache)
    for position, parameters in enumerate(chosen):
        options = replace(Options.within(task.timeout), known=cache)
        verdicts.append(_decide(entry, parameters, options))
        yield position, _instance(parameters, verdicts[-1])
    for position, verdict in enumerate(_attacked(verdicts, cache)):
        if verdict != verdicts[position]:
            yield position, _instance(chosen[position], verdict)


def run_here(entry: Entry, timeout: float = DEFAULT_TIMEOUT, cache: Path | None = None) -> Outcome:
    """Run a claim in this process, where a debugger can reach it and nothing contains a crash."""
    results = (dict(perform(entry, task)) for task in plan(entry, {}, timeout, cache))
    return outcome_of(entry, [instance for result in results for instance in result.values()])
