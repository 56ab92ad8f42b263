"""What a baseline keeps of a claim, and its form in the file."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

from verify.api.statements.provenance import identity_of
from verify.audit.values import exactly, read_value, value_of, write_value
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.fields import Json, choice, fields, items, text
from verify.kernel.verdict import RELATIONS, WORST_FIRST, Status, Verdict
from verify.report.text.verdicts import quantity_text
from verify.suite.cache import digest
from verify.suite.results import Instance, Outcome, label_of
from verify.suite.sharpening import DIGEST_LENGTH, Weights

GENERAL = "all values"
_LONGEST_TEXT = 160
_PART = re.compile(
    rf"(s\d+)(?: (refuted|undecided|tested))? (\S+)(?: ({'|'.join(RELATIONS)}) (\S+))?"
    r"(?: @([0-9a-f]+))?"
)


class Subject(NamedTuple):
    """What a statement measures. Format 1 kept the text alone."""

    text: str
    fingerprint: str = ""
    hidden: str = ""  # a digest of a target network or a computed number that neither shows


class Part(NamedTuple):
    """One statement: `subject`, whose value is `value`, stands in `relation` to `bound`."""

    subject: Subject
    status: Status
    value: str
    relation: str = ""
    bound: str = ""
    weights: str = ""  # a digest of the network; the file keeps it where the value is not exact
    certified: bool = False
    assumes: tuple[str, ...] = ()

    @property
    def stated(self) -> tuple[Subject, str, str]:
        return self.subject, self.relation, self.bound

    def without_hidden(self) -> "Part":
        return self._replace(subject=self.subject._replace(hidden=""))

    def in_format_1(self) -> "Part":
        return Part(Subject(self.subject.text), self.status, self.value, self.relation, self.bound)


@dataclass(frozen=True)
class Record:
    expected: str
    scope: str
    instances: dict[str, tuple[Part, ...]]

    @cached_property
    def is_of_format_1(self) -> bool:
        return not any(p.subject.fingerprint for parts in self.instances.values() for p in parts)

    @cached_property
    def has_counterexample(self) -> bool:
        return any(status_of_parts(parts) == "refuted" for parts in self.instances.values())


def status_of_parts(parts: Sequence[Part]) -> Status:
    return min((part.status for part in parts), key=WORST_FIRST.index)


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST_TEXT else f"{words[:100]}... #{digest(words)[:8]}"


def _part(verdict: Verdict, weights: Weights, assumes: Iterable[str]) -> Part:
    question, hidden = identity_of(verdict)
    fingerprint = digest(question, weights.target)[:DIGEST_LENGTH]
    hidden = digest(hidden, weights.family)[:DIGEST_LENGTH] if hidden or weights.family else ""
    text, relation, bound = verdict.statement, "", ""
    if verdict.bound is not None and verdict.relation is not None:
        text, relation = quantity_text(verdict), verdict.relation
        bound = write_value(exactly(verdict.bound))
    return Part(
        Subject(_shortened(text), fingerprint, hidden),
        verdict.status,
        write_value(value_of(verdict)),
        relation,
        bound,
        weights.network,
        verdict.certified,
        tuple(sorted({*map(_shortened, (*verdict.assumes, *assumes))})),
    )


def weights_of(instance: Instance) -> Sequence[Weights]:
    return instance.weights or [Weights()] * len(instance.leaves)


def parts_of(instance: Instance) -> tuple[Part, ...]:
    """What only the whole assumes counts for each of its parts."""
    common = set(instance.verdict.assumes).difference(*(leaf.assumes for leaf in instance.leaves))
    return tuple(_part(*each, common) for each in zip(instance.leaves, weights_of(instance)))


def labelled(outcome: Outcome) -> dict[str, Instance]:
    """By their parameters. Those that print alike, as lambdas do, are numbered."""
    instances, seen = {}, Counter[str]()
    for instance in outcome.instances:
        label = _shortened(label_of(dict(sorted(instance.parameters.items()))))
        seen[label] += 1
        instances[label if seen[label] == 1 else f"{label} ({seen[label]})"] = instance
    return instances if outcome.general is None else {**instances, GENERAL: outcome.general}


def record_of(outcome: Outcome) -> Record:
    instances = {label: parts_of(instance) for label, instance in labelled(outcome).items()}
    return Record(outcome.entry.claim.expected, outcome.scope, instances)


def _write_statement(part: Part) -> object:
    text, fingerprint, hidden = part.subject
    details = {
        "fingerprint": fingerprint,
        "hidden": hidden,
        "certified": part.certified,
        "assumes": part.assumes,
    }
    return {"text": text} | {k: v for k, v in details.items() if v} if fingerprint else text


def write_record(record: Record) -> Json:
    keys: dict[Hashable, str] = {}
    statements = {}

    def words(part: Part) -> str:
        key = keys.setdefault((part.subject, part.certified, part.assumes), f"s{len(keys) + 1}")
        statements[key] = _write_statement(part)
        status = "" if part.status == "proved" else part.status
        is_exact = (value := read_value(part.value)).exact is not None or value.fingerprint
        weights = f"@{part.weights}" if part.weights and not is_exact else ""
        return " ".join(filter(None, (key, status, part.value, part.relation, part.bound, weights)))

    instances = {label: list(map(words, parts)) for label, parts in record.instances.items()}
    return {
        "expected": record.expected,
        "scope": record.scope,
        "statements": statements,
        "instances": instances,
    }


def table(value: object, place: str) -> Json:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object, found {quoted(value)}")
    return value


def _read_statement(value: object, place: str) -> tuple[Subject, bool, tuple[str, ...]]:
    if not isinstance(value, dict):
        return Subject(text(value, place)), False, ()
    entry = fields(value, place, "text fingerprint", "hidden certified assumes")
    subject = Subject(*(text(entry.get(field, ""), place) for field in Subject._fields))
    if not isinstance(certified := entry.get("certified", False), bool):
        raise InputError(f"{place}.certified: expected true or false, found {quoted(certified)}")
    assumes = items(entry.get("assumes", []), f"{place}.assumes")
    return subject, certified, tuple(text(name, f"{place}.assumes") for name in assumes)


def _read_part(words: object, subjects: Json) -> Part:
    if not (match := _PART.fullmatch(text(words, "statement"))):
        raise InputError(f"expected the form 's1 1/64 <= 1/16', found {quoted(words)}")
    key, status, value, relation, bound, weights = match.groups("")
    subject, certified, assumes = _read_statement(subjects.get(key), f"statements.{key}")
    read_value(value)
    if bound and (limit := read_value(bound)).exact is None and not limit.fingerprint:
        raise InputError(f"the bound {quoted(bound)} is not an exact number")
    verdict = cast(Status, status or "proved")
    return Part(subject, verdict, value, relation, bound, weights, certified, assumes)


def read_record(value: object) -> Record:
    claim = fields(value, "claim", "expected scope statements instances")
    subjects, instances = table(claim["statements"], "statements"), {}
    for label, parts in table(claim["instances"], "instances").items():
        with located(f"instance {quoted(label)}"):
            instances[label] = tuple(_read_part(each, subjects) for each in items(parts, "parts"))
    if not instances or not all(instances.values()):
        raise InputError("a claim needs an instance, and each instance a statement")
    expected = choice(claim["expected"], "expected", WORST_FIRST)
    return Record(expected, choice(claim["scope"], "scope", ("instances", "all")), instances)
