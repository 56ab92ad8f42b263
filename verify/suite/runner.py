"""Runs claims: proves each instance, attacks the verdicts, and spreads the work over cores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from verify.api import Undecided
from verify.api.claims import Parameters
from verify.formats.files import json_bytes
from verify.kernel.certificate import write_certificate
from verify.kernel.errors import InputError
from verify.kernel.verdict import Verdict
from verify.search.options import DEFAULT_TIMEOUT, Options
from verify.suite.loading import Entry, Origin, load_family
from verify.suite.results import Instance, Outcome

Overrides = Mapping[str, tuple[Any, ...]]

# Instances that share one Hypothesis run. Fixed, so that the number of workers changes nothing.
_TASK_SIZE = 8


class Task(NamedTuple):
    """Plain data: a worker loads the claim itself, as its parameters may be any Python objects."""

    origin: Origin
    name: str
    overrides: Overrides
    indices: range | None  # into the sweep; None for a theorem's general proof
    timeout: float


def parameter_texts(parameters: Parameters | None) -> dict[str, str]:
    return {k: str(getattr(v, "__name__", v)) for k, v in (parameters or {}).items()}


def decide_instance(entry: Entry, parameters: Parameters | None, timeout: float) -> Verdict:
    label = ", ".join(f"{name}={value}" for name, value in parameter_texts(parameters).items())
    options = Options.within(timeout)
    try:
        with entry.family.running(f"{entry.id}({label})"):
            statement = entry.claim.statement(parameters)
    except Undecided as error:
        return Verdict(status="undecided", statement=entry.id, method="none", reason=str(error))
    try:
        return statement.decide(options)
    except InputError as error:
        raise InputError(f"{entry.id}({label}): {error}") from None


def _slim(verdict: Verdict) -> Verdict:
    return replace(verdict, problem=None, steps=(), parts=tuple(map(_slim, verdict.parts)))


def _instance(parameters: Parameters | None, verdict: Verdict) -> Instance:
    documents = (write_certificate(leaf) for leaf in verdict.parts or (verdict,))
    certificates = tuple(json_bytes(document) for document in documents if document is not None)
    return Instance(parameter_texts(parameters), _slim(verdict), certificates)


def run_task(task: Task) -> list[Instance]:
    from verify.search.attack import attack

    family = load_family(task.origin)
    entry = Entry(family, task.name, family.claims[task.name])
    sweep = entry.claim.instances(task.overrides)
    chosen = [None] if task.indices is None else [sweep[index] for index in task.indices]
    verdicts = attack([decide_instance(entry, parameters, task.timeout) for parameters in chosen])
    return [_instance(*pair) for pair in zip(chosen, verdicts)]


def _tasks(entry: Entry, overrides: Overrides, timeout: float) -> list[Task]:
    with entry.family.running(entry.id):
        indices = range(len(entry.claim.instances(overrides)))
    slices: list[range | None] = [indices[i : i + _TASK_SIZE] for i in indices[::_TASK_SIZE]]
    slices += [None] * entry.claim.general
    return [Task(entry.family.origin, entry.name, overrides, each, timeout) for each in slices]


def _results(tasks: Sequence[Task], jobs: int | None) -> Iterable[list[Instance]]:
    if jobs == 1 or len(tasks) == 1:
        return map(run_task, tasks)
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=jobs or -1, return_as="generator", batch_size=1)
    results: Iterable[list[Instance]] = pool(map(delayed(run_task), tasks))
    return results


def run_claims(
    entries: Sequence[Entry],
    overrides: Overrides | None = None,
    *,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    scheduler: str | None = None,
    cache: bool = False,
    finished: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """`timeout` is per instance. `finished` is shown each outcome as soon as it is complete."""
    overrides = overrides or {}
    for name in overrides:
        if not any(name in entry.claim.parameter_names for entry in entries):
            raise InputError(f"--set {name}: no selected claim has such a parameter")
    plans = [_tasks(entry, overrides, timeout) for entry in entries]
    results, outcomes = iter(_results([task for plan in plans for task in plan], jobs)), []
    for entry, plan in zip(entries, plans):
        instances = [instance for _ in plan for instance in next(results)]
        general = instances.pop() if entry.claim.general else None
        outcomes.append(Outcome(entry, tuple(instances), general))
        finished(outcomes[-1])
    next(results, None)  # lets joblib see that all its results were taken
    return outcomes
