"""What a baseline keeps of a claim, and its form in the file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

from verify.audit.values import exactly, read_value, value_of, write_value
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.fields import Json, choice, fields, items, text
from verify.kernel.verdict import RELATIONS, WORST_FIRST, Status, Verdict
from verify.report.text.verdicts import quantity_text
from verify.suite.cache import digest
from verify.suite.results import Instance, Outcome, label_of

GENERAL = "all values"
_LONGEST_TEXT = 160
_PART = re.compile(
    rf"(s\d+)(?: (refuted|undecided|tested))? (\S+)(?: ({'|'.join(RELATIONS)}) (\S+))?"
)


class Part(NamedTuple):
    """One statement: `subject`, whose value is `value`, stands in `relation` to `bound`."""

    subject: str
    status: Status
    value: str
    relation: str = ""
    bound: str = ""


@dataclass(frozen=True)
class Record:
    expected: str
    scope: str
    instances: dict[str, tuple[Part, ...]]

    @cached_property
    def has_counterexample(self) -> bool:
        return any(status_of_parts(parts) == "refuted" for parts in self.instances.values())


def status_of_parts(parts: Sequence[Part]) -> Status:
    return min((part.status for part in parts), key=WORST_FIRST.index)


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST_TEXT else f"{words[:100]}... #{digest(words)[:8]}"


def part_of(verdict: Verdict) -> Part:
    value = write_value(value_of(verdict))
    if verdict.bound is None or verdict.relation is None:
        return Part(_shortened(verdict.statement), verdict.status, value)
    subject = _shortened(quantity_text(verdict))
    bound = write_value(exactly(verdict.bound))
    return Part(subject, verdict.status, value, verdict.relation, bound)


def labelled(outcome: Outcome) -> dict[str, Instance]:
    """By their parameters. Those that print alike, as lambdas do, are numbered."""
    instances, seen = {}, Counter[str]()
    for instance in outcome.instances:
        label = _shortened(label_of(dict(sorted(instance.parameters.items()))))
        seen[label] += 1
        instances[label if seen[label] == 1 else f"{label} ({seen[label]})"] = instance
    return instances if outcome.general is None else {**instances, GENERAL: outcome.general}


def record_of(outcome: Outcome) -> Record:
    instances = {
        label: tuple(map(part_of, instance.leaves)) for label, instance in labelled(outcome).items()
    }
    return Record(outcome.entry.claim.expected, outcome.scope, instances)


def write_record(record: Record) -> Json:
    subjects = dict.fromkeys(part.subject for parts in record.instances.values() for part in parts)
    keys = {subject: f"s{number}" for number, subject in enumerate(subjects, 1)}

    def words(part: Part) -> str:
        status = "" if part.status == "proved" else part.status
        return " ".join(filter(None, (keys[part.subject], status, *part[2:])))

    return {
        "expected": record.expected,
        "scope": record.scope,
        "statements": {key: subject for subject, key in keys.items()},
        "instances": {label: list(map(words, parts)) for label, parts in record.instances.items()},
    }


def table(value: object, place: str) -> Json:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object, found {quoted(value)}")
    return value


def _read_part(words: object, subjects: Json) -> Part:
    if not (match := _PART.fullmatch(text(words, "statement"))):
        raise InputError(f"expected the form 's1 1/64 <= 1/16', found {quoted(words)}")
    key, status, value, relation, bound = match.groups("")
    subject = text(subjects.get(key), f"statements.{key}")
    read_value(value)
    if bound and (limit := read_value(bound)).exact is None and not limit.fingerprint:
        raise InputError(f"the bound {quoted(bound)} is not an exact number")
    return Part(subject, cast(Status, status or "proved"), value, relation, bound)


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
