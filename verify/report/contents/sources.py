"""The claims, source by source and result by result, and then the families that make them."""

from collections.abc import Iterator

from verify.api.statements.results import Result
from verify.report.contents.cards import card, mention
from verify.report.contents.document import (
    Block,
    Fact,
    Inline,
    Label,
    Paragraph,
    Section,
    facts,
    joined,
)
from verify.report.contents.formulas import prose
from verify.report.contents.report import Report, family_link, link_to, result_link, source_link
from verify.report.text.strength import cases_of
from verify.report.text.words import paragraphs, plain

_WHOSE = {
    "authors": "The network or formula is the authors'.",
    "ours": "The network or example is ours, not the authors'.",
    "repaired": "The formula is the authors', with a repair.",
}
# How far a result is checked, the furthest first: a column's heading, and a sentence.
REACHES = {
    "For all values, with no gap declared": "What the proved claims below say, each within its "
    "scope. Some hold for all values of a parameter.",
    "A part for all values": "Only what the proved claims below say, each within its scope. Some "
    "hold for all values of a parameter.",
    "At instances only": "Only what the proved claims below say, at the instances checked.",
    "No claim on it proved": "Nothing of the result itself: no claim that checks it is proved.",
    "Steps or remarks only": "Nothing of the result itself: the claims below are only steps "
    "towards it, or remarks.",
    "No claim": "Nothing: this report has no claim on it.",
}
_GROUPS = {
    "proved": "Proved",
    "refuted": "Refuted",
    "tested": "Tested, which is no proof",
    "undecided": "Undecided",
    "step": "Steps, which are not the result",
    "remark": "Remarks: sharpenings, examples and controls",
}


def gap_of(report: Report, result: Result) -> Inline:
    """What stays open even if every claim on it is proved."""
    reasons = [each.reason for _, each in report.uncheckable if each.result == result]
    return prose(plain(" ".join([result.gap, *dict.fromkeys(reasons)])))


def reach_of(report: Report, result: Result) -> str:
    claims = report.covering[result]
    own = [outcome for role, outcome in claims if role == "statement"]
    proved = [outcome for outcome in own if outcome.status == "proved"]
    general = [outcome for outcome in proved if outcome.scope == "all"]
    is_whole = general == own and not (gap_of(report, result) or any(map(cases_of, own)))
    reached = (general and is_whole, general, proved, own, claims, True)
    return next(name for name, holds in zip(REACHES, reached) if holds)


def caveat(result: Result) -> Inline:
    """Whose network it is, and how it differs from the source's."""
    return prose(plain(f"{_WHOSE.get(result.whose or '', '')} {result.note}"))


def _result(report: Report, result: Result, instances: int) -> Iterator[Block]:
    claims = report.covering[result]
    errata = [link_to(o, "erratum") for _, o in claims if o.entry.claim.erratum]
    rows: list[Fact] = [
        ("In our words", prose(plain(result.statement))),
        ("Whose", caveat(result)),
        ("Errata", joined(errata)),
        ("Established", REACHES[reach_of(report, result)]),
        ("Not established", gap_of(report, result)),
    ]
    yield facts(rows)
    for group, label in _GROUPS.items():
        members = [(r, o) for r, o in claims if group == (o.status if r == "statement" else r)]
        yield from [Label(label)] * bool(members)
        for role, outcome in members:
            if outcome.entry.claim.coverage[0] == (result, role):
                yield card(report, outcome, instances)
            else:
                yield Paragraph((mention(report, outcome), ". ", report.text_of(outcome)))


def _source(report: Report, source: str, instances: int) -> Section:
    blocks: list[Block] = [card(report, o, instances) for o in report.without_result(source)]
    for result in report.sources[source]:
        title, place = result_link(result).text, result_link(result).target[1:]
        blocks.append(Section(title, place, list(_result(report, result, instances))))
    return Section(source_link(source).text, source_link(source).target[1:], blocks)


def _families(report: Report, instances: int) -> Iterator[Section]:
    """A claim has its card here unless it names a source or a result."""
    pictured = [family for family in report.claimless if report.pictures.get(family.name)]
    for family in (*report.families, *pictured):
        blocks: list[Block] = [Paragraph(report.prose(p, family)) for p in paragraphs(family.text)]
        blocks += report.pictures.get(family.name, ())
        elsewhere: list[Inline] = []
        cards = []
        for outcome in report.families.get(family, ()):
            if outcome.entry.claim.source or outcome.entry.claim.coverage:
                elsewhere.append(link_to(outcome))
            else:
                cards.append(card(report, outcome, instances))
        blocks += [Paragraph(("Under their sources: ", joined(elsewhere), "."))] * bool(elsewhere)
        yield Section(family.name, family_link(family).target[1:], [*blocks, *cards])


def claims(report: Report, instances: int) -> Section:
    """`instances` caps the rows in each claim's table of instances."""
    blocks: list[Block] = []
    if any(report.certificates.values()):
        blocks.append(
            Paragraph(
                "netproof replay checks a certificate, from this report's folder. If those did "
                "not come with the report, netproof run or netproof report writes them again."
            )
        )
    blocks += [_source(report, source, instances) for source in report.sources]
    families = list(_families(report, instances))
    if not report.sources:
        return Section("Claims", "claims", [*blocks, *families])
    blocks.append(Section("The families of claims", "families", families))
    return Section("Results and claims", "claims", blocks)
