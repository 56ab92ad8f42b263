"""What a report says, and in which order."""

from collections.abc import Iterator, Sequence

from verify.report.contents import typeset
from verify.report.contents.cards import (
    bearing,
    correction,
    kind_of,
    mention,
    shown_statement,
    witness,
)
from verify.report.contents.document import (
    Block,
    Fact,
    Inline,
    Paragraph,
    Section,
    Table,
    facts,
    joined,
    sifted,
)
from verify.report.contents.formulas import number
from verify.report.contents.readings import LOOSE, loose_bounds
from verify.report.contents.report import Report, link_to
from verify.report.contents.sources import claims
from verify.report.contents.summary import FAIRNESS, summary
from verify.report.text.numbers import decimal
from verify.report.text.readings import label_text, principal
from verify.report.text.verdicts import quantity_name
from verify.report.text.words import paragraphs, plain
from verify.suite.results import Outcome


def _counterexample(outcome: Outcome) -> Inline:
    if outcome.status != "refuted":
        return ""
    reading = principal(outcome)
    label, point = label_text(reading.instance), witness(reading.verdict)
    value = typeset.value(reading.verdict)
    return (
        f"At {label}, " if label else "",
        shown_statement(reading),
        (" fails: the value is ", value) if value else " fails",
        f", with the witness {point}." if point else ".",
    )


def _errata(report: Report) -> Iterator[Block]:
    errata = [outcome for outcome in report.outcomes if outcome.entry.claim.erratum]
    if errata:
        yield Paragraph(FAIRNESS)
    for outcome in errata:
        claim = outcome.entry.claim
        rows: list[Fact] = [
            ("Kind", kind_of(outcome)),
            ("Source", plain(claim.source)),
            ("Result", bearing(outcome)),
            ("In our words", report.text_of(outcome)),
            ("Checked by", mention(report, outcome)),
            ("Remark", report.prose(" ".join(paragraphs(claim.text)[1:]), outcome.entry.family)),
            ("Counterexample", _counterexample(outcome)),
            ("Corrected", correction(report, outcome)),
        ]
        yield Section(outcome.entry.id, link_to(outcome, "erratum").target[1:], [facts(rows)])


def _loose(report: Report) -> Iterator[Block]:
    rows: list[Sequence[Inline]] = []
    for outcome in report.outcomes:
        if found := max(loose_bounds(outcome), key=lambda each: each.most, default=None):
            instance, verdict = found.loosest
            factors = dict.fromkeys(decimal(f, 3, "down") for f in (found.least, found.most))
            rows.append(
                (
                    link_to(outcome),
                    joined(list(map(number, factors)), " to "),
                    quantity_name(verdict, 60),
                    label_text(instance, 48),
                    typeset.bound(verdict),
                    typeset.value(verdict),
                )
            )
    if rows:
        yield Paragraph(
            f"These stated bounds hold, and in each instance would still hold if tightened "
            f"by a factor of {LOOSE}. That is no fault: a source may prefer a simple bound, or one "
            "that covers other networks too. The factors are rounded down."
        )
        yield sifted(("Claim", "Factor", "Quantity", "Loosest at", "Bound", "True value"), rows)


def _uncheckable(report: Report) -> Iterator[Block]:
    """One that concerns a result stands with that result."""
    rows = [
        (family.name, plain(each.label), report.prose(plain(each.reason), family))
        for family, each in report.uncheckable
        if each.result is None
    ]
    if rows:
        yield Paragraph("No finite computation settles these statements, so they have no verdict.")
        yield Table(("Family", "Statement", "Reason"), rows)


def sections(report: Report, instances: int) -> list[Section]:
    """`instances` caps the rows in each claim's table of instances."""
    found = (
        summary(report),
        claims(report, instances),
        Section("Errata", "errata", list(_errata(report))),
        Section("True but loose", "loose", list(_loose(report))),
        Section("Not finitely checkable", "uncheckable", list(_uncheckable(report))),
    )
    return [section for section in found if section.blocks]
