"""From a theorem's statements to the text of a Lean file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from verify.api.measures.families import of_every_value
from verify.api.notation.numbers import to_real
from verify.api.statements.claims import Claim
from verify.api.statements.statement import Comparison, Statement, conjuncts, to_options
from verify.api.statements.symbols import General
from verify.api.statements.tracing import flattened
from verify.kernel.errors import InputError, OutOfTime, located
from verify.kernel.families.family import Theorem
from verify.kernel.verdict import Verdict
from verify.lean.document import Document, require_covered
from verify.lean.terms import NotCovered
from verify.search.attempt import ticker
from verify.search.families.samples import theorem_with
from verify.search.supervision import decide_within_limits

Settings = Mapping[str, tuple[Any, ...]]


class Export(NamedTuple):
    """Statements count from 1. `text` is of those that are `written`; `failure` is the verdict on
    one that is not proved."""

    text: str
    written: Sequence[int]
    refusals: Mapping[int, str]
    failure: Verdict | None = None


def _general(statement: Statement) -> General:
    while isinstance(inner := getattr(statement, "statement", None), Statement):
        statement = inner
    if isinstance(statement, Comparison) and statement.bound is not None:
        family = of_every_value(statement.problem)
        theorem = Theorem((), family.subject, statement.relation, statement.bound)
        return General(theorem, family.concrete)
    if not isinstance(statement, General):
        raise NotCovered(f"{statement!r} is no bound on the error of a network")
    return statement


def _statements(claim: Claim, settings: Settings) -> Iterator[tuple[Statement, dict[str, Any]]]:
    """For each listed instance, with the values that are given to ranged parameters."""
    if unknown := settings.keys() - set(claim.parameter_names):
        raise InputError(f"--set {min(unknown)}: the theorem has no such parameter")
    ranged = claim.parameter_names if claim.general else list(flattened(claim.ranges))
    values = {name: each for name, each in settings.items() if name in ranged}
    if many := [name for name, each in values.items() if len(each) != 1]:
        raise InputError(f"--set {many[0]}: give one value, or none for all")
    listed = {name: each for name, each in settings.items() if name not in ranged}
    for instance in [None] if claim.general else claim.instances(listed):
        for each in conjuncts(claim.statement(instance)):
            yield each, {name: to_real(value) for name, (value,) in values.items()}


def export_theorem(
    claim: Claim,
    title: str,
    settings: Settings,
    timeout: float,
    *,
    only: Collection[int] = (),
    in_part: bool = False,
) -> Export:
    """Unless it may be `in_part`, nothing is written once a statement is refused. Each statement
    has `timeout` seconds for its certificate, and as many for its proof in Lean."""
    if not (claim.ranges or claim.general):
        raise InputError(f"{title} is a @claim; only a @theorem is written in Lean")
    stated = dict(enumerate(_statements(claim, settings), 1))
    if unknown := set(only) - stated.keys():
        raise InputError(f"--statement {min(unknown)}: they run from 1 to {len(stated)}")
    document, refusals = Document(), dict[int, str]()
    proved: dict[int, tuple[Theorem, Verdict]] = {}
    for number, (statement, values) in stated.items():
        if only and number not in only:
            continue
        try:
            general = _general(statement)
            with located("--set"):
                general = replace(general, theorem=theorem_with(general.theorem, values))
            require_covered(general.theorem)
        except NotCovered as refusal:
            refusals[number] = str(refusal)
            continue
        if not (verdict := decide_within_limits(general.decide, to_options(timeout))):
            return Export("", (), refusals, verdict)
        proved[number] = general.theorem, verdict
    for number, (theorem, verdict) in proved.items() if in_part or not refusals else ():
        steps = (verdict.document or {}).get("proof", [])
        try:
            document.add(number, theorem, steps, ticker(to_options(timeout).deadline))
        except NotCovered as refusal:
            refusals[number] = str(refusal)
        except OutOfTime:
            refusals[number] = f"no proof in Lean was found in {timeout:g} s"
    written = [number for number in proved if number not in refusals]
    if not written or (refusals and not in_part):
        return Export("", (), dict(sorted(refusals.items())))
    remarks = ["generator: netproof", f"The theorem {title}.", claim.text]
    remarks += [
        f"Only for {name} = {each[0]}." for name, each in settings.items() if len(each) == 1
    ]
    if left := [str(number) for number in stated if number not in written]:
        remarks.append(f"Of its {len(stated)} statements, these are not here: {', '.join(left)}.")
    text = document.text(claim.name, "\n".join(filter(None, remarks)))
    return Export(text, written, dict(sorted(refusals.items())))
