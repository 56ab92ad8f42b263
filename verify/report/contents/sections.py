"""What a report says, and in which order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from verify.api.statements.results import Result, by_source
from verify.kernel.verdict import Status
from verify.report.contents import typeset
from verify.report.contents.cards import anchor, badge, card, link_to, shown_statement, witness
from verify.report.contents.document import (
    Badge,
    Block,
    Facts,
    Inline,
    Link,
    Paragraph,
    Picture,
    Section,
    Table,
    joined,
    sifted,
)
from verify.report.contents.readings import LOOSE, loose_bounds, principal
from verify.report.text.numbers import decimal
from verify.report.text.runs import Certificates
from verify.report.text.terminal import scope_words, tally
from verify.report.text.verdicts import quantity_name
from verify.report.text.words import first_paragraph, paragraphs, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.loading import Family
from verify.suite.results import Outcome

TITLE = "Proof-check report"
MEANINGS: dict[Status, str] = {
    "proved": "Holds on the whole domain, by exact or ball arithmetic, within the scope shown.",
    "refuted": "Fails. That is expected of an erratum, and of a deliberate near miss.",
    "tested": "Sampling or a seeded experiment found nothing. This is no proof.",
    "undecided": "Time or precision ran out.",
}
_KINDS = {"informal": "informal, made precise here (not an error)"}
FAIRNESS = (
    "Each statement is given in the claim's own words, and is no quotation. Where the source is a "
    "talk or a poster, the entry is about its transcription, and says nothing about the paper. A "
    "hidden constant or an informal phrase is not an error."
)
_WHOSE = {
    "authors": "The network or formula is the authors'.",
    "ours": "The network or example is ours.",
    "repaired": "The formula is repaired.",
}
_SHORT_REPORT = 30  # claims


@dataclass(frozen=True)
class Report:
    outcomes: Sequence[Outcome]
    certificates: Certificates
    skipped: Sequence[str] = ()  # the ids of claims that --set left without an instance
    claimless: Sequence[Family] = ()  # selected files that hold no claim
    pictures: Mapping[str, Sequence[Picture]] = field(default_factory=dict)  # by family or claim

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
    def findings(self) -> list[Section]:
        """The sections that gather claims under one aspect; none is empty."""
        sections = (
            Section("Errata", "errata", list(_errata(self))),
            Section("True but loose", "loose", list(_loose(self))),
            Section("Coverage of the sources", "coverage", list(_coverage(self))),
            Section("Not finitely checkable", "uncheckable", list(_uncheckable(self))),
        )
        return [section for section in sections if section.blocks]


def overview(outcomes: Sequence[Outcome]) -> Table:
    rows: list[Sequence[Inline]] = []
    for outcome in outcomes:
        instance, verdict = principal(outcome)
        figures = plain(instance.label, 48), typeset.bound(verdict), typeset.value(verdict)
        rows.append((link_to(outcome), badge(outcome), scope_words(outcome), *figures))
    return sifted(("Claim", "Verdict", "Scope", "Shown at", "Stated bound", "True value"), rows)


def verdict_counts(report: Report) -> Table:
    counts = Counter(outcome.status for outcome in report.outcomes)
    rows = [(Badge(s, s), str(counts[s]), meaning) for s, meaning in MEANINGS.items()]
    return Table(("Verdict", "Claims", "Meaning"), rows)


def summary(report: Report) -> Section:
    outcomes = report.outcomes
    general = sum(outcome.scope == "all" for outcome in outcomes)
    instances = sum(len(outcome.instances) for outcome in outcomes)
    reach = f"{instances} instance{'s were' if instances != 1 else ' was'} checked."
    reach += f" Proved for all values of the parameters: {general} of the claims." * bool(general)
    blocks: list[Block] = [
        Paragraph(f"{tally(outcomes, report.skipped)} {reach}"),
        verdict_counts(report),
    ]
    if report.is_short:
        return Section("Summary", "summary", [*blocks, overview(outcomes)])
    if surprises := [outcome for outcome in outcomes if outcome.exit_code != AS_EXPECTED]:
        blocks.append(Section("Not as expected", "surprises", [overview(surprises)]))
    rows: list[Sequence[Inline]] = [
        (
            Link(family.name, f"#family.{anchor(family.name)}"),
            first_paragraph(family.text),
            *(str(sum(o.status == status for o in members) or "") for status in MEANINGS),
        )
        for family, members in report.families.items()
    ]
    families = sifted(("Family", "Subject", *map(str.title, MEANINGS)), rows)
    blocks.append(Section("By family", "families", [families]))
    return Section("Summary", "summary", blocks)


def kind_of(outcome: Outcome) -> str:
    kind = outcome.entry.claim.erratum or ""
    return _KINDS.get(kind, kind) + ", but not confirmed" * (outcome.status != "refuted")


def counterexample(outcome: Outcome) -> Inline:
    if outcome.status != "refuted":
        return ""
    reading = principal(outcome)
    label, point = plain(reading.instance.label, 80), witness(reading.verdict)
    value = typeset.value(reading.verdict)
    return (
        f"At {label}, " if label else "",
        shown_statement(reading),
        (" fails: the value is ", value) if value else " fails",
        f", with the witness {point}." if point else ".",
    )


def corrections(report: Report, outcome: Outcome) -> Inline:
    family, named = outcome.entry.family, outcome.entry.claim.corrected
    if other := report.by_id.get(f"{family.name}.{named}") or report.by_id.get(named):
        text = first_paragraph(other.entry.claim.text)
        reach = "for all values" if other.scope == "all" else scope_words(other)
        return text, " ", link_to(other), ": ", badge(other), f" ({reach})"
    if named in family.claims:
        text = (paragraphs(family.claims[named].text) or [""])[0]
        return f"{text} ({family.name}.{named}, not run for this report)"
    return f"{plain(named)} (not checked in this report)" if named else ""


def _errata(report: Report) -> Iterator[Block]:
    errata = [outcome for outcome in report.outcomes if outcome.entry.claim.erratum]
    if errata:
        yield Paragraph(FAIRNESS)
    for outcome in errata:
        claim = outcome.entry.claim
        text, *remarks = paragraphs(claim.text) or [""]
        facts: list[tuple[str, Inline]] = [
            ("Kind", kind_of(outcome)),
            ("Source", plain(claim.source)),
            ("In our words", text),
            ("Remark", " ".join(remarks)),
            ("Counterexample", counterexample(outcome)),
            ("Corrected", corrections(report, outcome)),
            ("Checked by", (link_to(outcome), ": ", badge(outcome))),
        ]
        place = f"erratum.{anchor(outcome.entry.id)}"
        yield Section(outcome.entry.id, place, [Facts([fact for fact in facts if fact[1]])])


def loose_table(report: Report) -> Table:
    rows: list[Sequence[Inline]] = []
    for outcome in report.outcomes:
        if found := max(loose_bounds(outcome), key=lambda each: each.most, default=None):
            instance, verdict = found.loosest
            factors = dict.fromkeys(decimal(f, 3, "down") for f in (found.least, found.most))
            rows.append(
                (
                    link_to(outcome),
                    plain(quantity_name(verdict), 60),
                    plain(instance.label, 48),
                    typeset.bound(verdict),
                    typeset.value(verdict),
                    joined(list(map(typeset.number, factors)), " to "),
                )
            )
    return sifted(("Claim", "Quantity", "Loosest at", "Stated bound", "True value", "Factor"), rows)


def _loose(report: Report) -> Iterator[Block]:
    if (table := loose_table(report)).rows:
        yield Paragraph(
            f"These bounds hold, and in at least half of their instances would still hold if "
            f"tightened by a factor of {LOOSE}. That is no fault: a source may prefer a simple "
            "bound. The factors range over the instances, and are rounded down."
        )
        yield table


def _coverage(report: Report) -> Iterator[Block]:
    covering: dict[Result, list[Inline]] = defaultdict(list)
    for outcome in report.outcomes:
        verdict = "" if outcome.status == "proved" else (" (", badge(outcome), ")")
        for result, role in outcome.entry.claim.coverage:
            mark = "" if role == "statement" else f" ({role})"
            covering[result].append((link_to(outcome), mark, verdict))
    if covering:
        yield Paragraph("The claims on each result; proved, unless marked. A step is no result.")
    for source, results in by_source(covering).items():
        rows = [
            (
                plain(each.heading),
                joined(covering[each]),
                plain(f"{_WHOSE.get(each.whose or '', '')} {each.note} {each.gap}"),
            )
            for each in results
        ]
        yield sifted(("Result", plain(source) or "No source is given", "Limits"), rows)


def _uncheckable(report: Report) -> Iterator[Block]:
    families = (*report.families, *report.claimless)
    rows = [(f.name, plain(u.label), plain(u.reason)) for f in families for u in f.uncheckable]
    if rows:
        yield Paragraph("No finite computation settles these statements, so they have no verdict.")
        yield Table(("Family", "Statement", "Reason"), rows)


def claims(report: Report, instances: int) -> Section:
    """`instances` caps the rows in each claim's table of instances."""
    blocks: list[Block] = []
    if any(report.certificates.values()):
        blocks.append(
            Paragraph(
                "Run a replay command in this report's folder. If the certificates did not come "
                "with the report, netproof run or netproof report writes them again."
            )
        )
    pictured = [family for family in report.claimless if report.pictures.get(family.name)]
    for family in (*report.families, *pictured):
        cards = [
            card(each, report.certificates, report.pictures.get(each.entry.id, ()), instances)
            for each in report.families.get(family, ())
        ]
        opening: list[Block] = list(map(Paragraph, paragraphs(family.text)))
        opening += report.pictures.get(family.name, ())
        blocks.append(Section(family.name, f"family.{anchor(family.name)}", [*opening, *cards]))
    return Section("Claims", "claims", blocks)


def sections(report: Report, instances: int) -> list[Section]:
    return [summary(report), claims(report, instances), *report.findings]
