"""What a report is about, and the links between its parts."""

import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from verify.api.statements.claims import Uncheckable
from verify.api.statements.results import Result, Role, by_source
from verify.report.contents.document import Badge, Inline, Link, Picture
from verify.report.contents.formulas import prose
from verify.report.text.runs import Certificates
from verify.report.text.strength import verdict_word
from verify.report.text.words import first_paragraph, plain
from verify.suite.loading import Family
from verify.suite.results import Outcome

TITLE = "Proof-check report"
_SHORT_REPORT = 30  # claims


class Attachment(NamedTuple):
    """Further evidence for a claim. It stands beside the strength, and is linked from the card."""

    words: str  # such as "checked by Lean"
    file: str  # within the report's folder


def anchor(name: str) -> str:
    """Lower-case, as GitHub wants, and different for different names."""
    return "".join(
        c if c in "abcdefghijklmnopqrstuvwxyz0123456789._" else f"-{ord(c):x}-" for c in name
    )


def _titled(kind: str, title: str, identity: object) -> Link:
    words = "-".join(re.findall(r"[a-z0-9]+", title.lower())[:6])
    return Link(plain(title), f"#{kind}.{words}.{zlib.crc32(ascii(identity).encode()):08x}")


def result_link(result: Result) -> Link:
    return _titled("result", result.heading, result)


def source_link(source: str) -> Link:
    return _titled("source", source or "No source is given", source)


def link_to(outcome: Outcome, kind: str = "claim") -> Link:
    return Link(outcome.entry.id, f"#{kind}.{anchor(outcome.entry.id)}")


def family_link(family: Family) -> Link:
    return Link(family.name, f"#family.{anchor(family.name)}")


def badge(outcome: Outcome) -> Badge:
    return Badge(outcome.status, verdict_word(outcome))


@dataclass(frozen=True)
class Report:
    outcomes: Sequence[Outcome]
    certificates: Certificates
    skipped: Sequence[str] = ()  # the ids of claims that --set left without an instance
    claimless: Sequence[Family] = ()  # selected files that hold no claim
    pictures: Mapping[str, Sequence[Picture]] = field(default_factory=dict)  # by family or claim
    attachments: Mapping[str, Sequence[Attachment]] = field(default_factory=dict)  # by claim

    @property
    def is_short(self) -> bool:
        return len(self.outcomes) <= _SHORT_REPORT

    @cached_property
    def by_id(self) -> dict[str, Outcome]:
        return {outcome.entry.id: outcome for outcome in self.outcomes}

    @cached_property
    def families(self) -> dict[Family, list[Outcome]]:
        grouped = defaultdict(list)
        for outcome in self.outcomes:
            grouped[outcome.entry.family].append(outcome)
        return dict(grouped)

    @cached_property
    def uncheckable(self) -> list[tuple[Family, Uncheckable]]:
        return [(f, each) for f in (*self.families, *self.claimless) for each in f.uncheckable]

    @cached_property
    def covering(self) -> dict[Result, list[tuple[Role, Outcome]]]:
        """The claims on each result, with none for a result that is only said to be uncheckable."""
        found: dict[Result, list[tuple[Role, Outcome]]] = {}
        for outcome in self.outcomes:
            for result, role in outcome.entry.claim.coverage:
                found.setdefault(result, []).append((role, outcome))
        for _, each in self.uncheckable:
            if each.result is not None:
                found.setdefault(each.result, [])
        return found

    @cached_property
    def sources(self) -> dict[str, list[Result]]:
        named = {o.entry.claim.source: list[Result]() for o in self.outcomes if _is_loose(o)}
        return (own := by_source(self.covering)) | {s: [] for s in named if s not in own}

    def without_result(self, source: str) -> list[Outcome]:
        return [o for o in self.outcomes if _is_loose(o) and o.entry.claim.source == source]

    def correction(self, outcome: Outcome) -> Outcome | None:
        family, named = outcome.entry.family, outcome.entry.claim.corrected
        return self.by_id.get(f"{family.name}.{named}") or self.by_id.get(named)

    @cached_property
    def corrected_by(self) -> dict[str, list[Outcome]]:
        found = defaultdict(list)
        for outcome in self.outcomes:
            if correction := self.correction(outcome):
                found[correction.entry.id].append(outcome)
        return dict(found)

    @cached_property
    def _links(self) -> dict[Family, dict[str, Link]]:
        return {f: {o.entry.name: link_to(o) for o in own} for f, own in self.families.items()}

    def prose(self, line: str, family: Family) -> Inline:
        return prose(line, self._links.get(family))

    def text_of(self, outcome: Outcome) -> Inline:
        return self.prose(first_paragraph(outcome.entry.claim.text), outcome.entry.family)


def _is_loose(outcome: Outcome) -> bool:
    """It names a source, but none of its results."""
    return bool(outcome.entry.claim.source) and not outcome.entry.claim.coverage
