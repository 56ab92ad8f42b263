"""From a theorem's statements to the text of a Lean file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from verify.api.measures.families import of_every_value
from verify.api.notation.numbers import to_real
from verify.api.statements.claims import Claim
from verify.api.statements.provenance import OWN, provenance_of
from verify.api.statements.statement import (
    Comparison,
    NumberComparison,
    Statement,
    conjuncts,
    to_options,
)
from verify.api.statements.symbols import General, of_numbers
from verify.api.statements.tracing import Regardless, flattened, parts_of
from verify.kernel.errors import InputError, OutOfTime, Rejected, located
from verify.kernel.families.family import Theorem
from verify.kernel.verdict import Verdict
from verify.lean.document import Document, require_covered
from verify.lean.terms import NotCovered
from verify.search.attempt import ticker
from verify.search.families.samples import theorem_with
from verify.search.supervision import decide_within_limits

Settings = Mapping[str, tuple[Any, ...]]
_MEASURED = "it compares a number that was measured outside Lean"


class Stated(NamedTuple):
    """A theorem once its function has run. `remarks` open the file."""

    name: str
    remarks: list[str]
    statements: list[Statement]


class Export(NamedTuple):
    """`text` has all but the `refusals` of the `size` statements, which count from 1. `failure` is
    the verdict on one that is not proved."""

    text: str
    size: int
    refusals: Mapping[int, str]
    failure: Verdict | None = None

    @property
    def share(self) -> str:
        return f"{self.size - len(self.refusals)} of its {self.size} statements"


def _comparisons(statement: Statement) -> Iterator[Statement]:
    for part in parts_of(statement):
        yield from _comparisons(part.statement) if isinstance(part, Regardless) else [part]


def read_theorem(claim: Claim, title: str, settings: Settings) -> Stated:
    """Runs the user's function, once for each listed instance."""
    if not (claim.ranges or claim.general):
        raise InputError(f"{title} has no range of parameters; Lean is for theorems that have one")
    if unknown := settings.keys() - set(claim.parameter_names):
        raise InputError(f"--set {min(unknown)}: the theorem has no such parameter")
    ranged = claim.parameter_names if claim.general else list(flattened(claim.ranges))
    given = {name: each for name, each in settings.items() if name in ranged}
    if many := [name for name, each in given.items() if len(each) != 1]:
        raise InputError(f"--set {many[0]}: give one value, or none for all")
    listed = {name: each for name, each in settings.items() if name not in ranged}
    statements = [
        comparison
        for instance in ([None] if claim.general else claim.instances(listed))
        for each in conjuncts(claim.statement(instance))
        for comparison in _comparisons(each)
    ]
    with located("--set"):
        values = {name: to_real(value) for name, (value,) in given.items()}
        statements = [
            replace(each, theorem=theorem_with(each.theorem, values))
            if isinstance(each, General)
            else each
            for each in statements
        ]
    only = (f"Only for {name} = {', '.join(map(str, each))}." for name, each in settings.items())
    return Stated(claim.name, [f"The theorem {title}.", claim.text, *only], statements)


def _general(statement: Statement) -> General:
    # Of a depth or an output, Lean would be told nothing but that 3 = 3, or that 3 <= m + 2.
    if isinstance(statement, General):
        if statement.provenance.is_measured and not statement.theorem.blocks:
            raise NotCovered(_MEASURED)
        return statement
    if isinstance(statement, NumberComparison):
        if statement.provenance.joined(provenance_of(statement.bound)) != OWN:
            raise NotCovered(_MEASURED)
        bound = to_real(statement.bound)
        return General(Theorem((), statement.value, statement.relation, bound), of_numbers)
    if not isinstance(statement, Comparison) or statement.bound is None:
        raise NotCovered("it is no bound on a network's values over a box, nor on a formula")
    if statement.problem.region.strips:
        raise NotCovered("a domain with strips")
    family = of_every_value(statement.problem)
    theorem = Theorem((), family.subject, statement.relation, statement.bound)
    return General(theorem, family.concrete)


@contextmanager
def _refusing(number: int, refusals: dict[int, str]) -> Iterator[None]:
    """What cannot be written costs that statement alone, and not the others or the whole run."""
    try:
        yield
    except (InputError, Rejected) as refusal:
        refusals[number] = str(refusal)
    except RecursionError:
        refusals[number] = "a sum or a formula is too long"


def export_theorem(stated: Stated, timeout: float, *, is_partial: bool = False) -> Export:
    """Unless it `is_partial`, nothing is written once a statement is refused. Each statement has
    `timeout` seconds for its certificate, and as many for its proof in Lean."""
    size, document, refusals = len(stated.statements), Document(), dict[int, str]()
    covered: dict[int, General] = {}
    for number, statement in enumerate(stated.statements, 1):
        with _refusing(number, refusals):
            require_covered((general := _general(statement)).theorem)
            covered[number] = general
    if not covered:
        return Export("", size, refusals)
    verdicts: dict[int, Verdict] = {}
    for number, statement in enumerate(stated.statements, 1):  # no part of a false theorem goes out
        verdict = decide_within_limits(covered.get(number, statement).decide, to_options(timeout))
        if verdict.status == "refuted" or (number in covered and verdict.status != "proved"):
            return Export("", size, refusals, verdict)
        verdicts[number] = verdict
    for number, general in covered.items():
        if refusals and not is_partial:
            break
        steps = (verdicts[number].document or {}).get("proof", [])
        try:
            with _refusing(number, refusals):
                document.add(number, general.theorem, steps, ticker(to_options(timeout).deadline))
        except OutOfTime:
            refusals[number] = f"no proof in Lean was found in {timeout:g} s"
    refusals = dict(sorted(refusals.items()))
    if len(refusals) == size or (refusals and not is_partial):
        return Export("", size, refusals)
    left = (f"NOT CHECKED HERE: statement {n}, {verdicts[n].statement}" for n in refusals)
    remarks = "\n".join(filter(None, ["generator: netproof", *stated.remarks, *left]))
    return Export(document.text(stated.name + "_in_part" * bool(refusals), remarks), size, refusals)
