"""The summary: the findings, and how much the count of verdicts holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from verify.kernel.verdict import Status
from verify.report.contents import typeset
from verify.report.contents.cards import correction, kind_of, mention, strength
from verify.report.contents.document import (
    Badge,
    Block,
    Inline,
    Label,
    Paragraph,
    Section,
    Table,
    facts,
    joined,
    sifted,
)
from verify.report.contents.readings import is_stated
from verify.report.contents.report import Report, badge, link_to, result_link, source_link
from verify.report.contents.sources import REACHES, caveat, reach_of
from verify.report.text.readings import on_display, ranked
from verify.report.text.strength import strength_of
from verify.report.text.terminal import closing_lines
from verify.report.text.verdicts import quantity_name
from verify.report.text.words import plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Outcome

MEANINGS: dict[Status, str] = {
    "proved": "Holds on the whole domain, by exact or ball arithmetic, within the scope shown.",
    "refuted": "Fails. That is expected of an erratum, and of a deliberate near miss.",
    "tested": "Sampling or a seeded experiment found nothing. This is no proof.",
    "undecided": "Time or precision ran out.",
}
_TERMS = (
    "Certified: every statement has a certificate that can be replayed. Computed: some "
    "statement was worked out exactly or in balls, but has no certificate. Assuming: it rests on a "
    "cited theorem, or on a number from the claim's own code. Vacuous: in some instance a constant "
    "function was seen to meet a bound on an error."
)
FAIRNESS = (
    "Each statement is given in the claim's own words, and is no quotation. Where the source is a "
    "talk or a poster, the entry is about its transcription, and says nothing about the paper. A "
    "hidden constant or an informal phrase is not an error."
)
_MOST_STATEMENTS = 3


def overview(report: Report, outcomes: Sequence[Outcome]) -> Table:
    rows: list[Sequence[Inline]] = []
    for outcome in outcomes:
        shown = on_display(outcome)
        head: list[Inline] = [link_to(outcome), badge(outcome), strength(report, outcome)]
        head.append(plain(shown.label, 48))
        for leaf in (leaves := ranked(shown))[:_MOST_STATEMENTS]:
            name = f"{leaf.status}: " * (leaf.status != outcome.status) + quantity_name(leaf)
            rows.append((*head, plain(name, 60), typeset.bound(leaf), typeset.value(leaf)))
            head = [""] * len(head)
        if len(leaves) > _MOST_STATEMENTS:
            rows.append((*head, f"and {len(leaves) - _MOST_STATEMENTS} more", "", ""))
    return sifted(("Claim", "Verdict", "Strength", "Shown at", "Quantity", "Bound", "Value"), rows)


def _counts(report: Report) -> Iterator[Block]:
    rows: list[Sequence[Inline]] = []
    for status, meaning in MEANINGS.items():
        strengths = [strength_of(each) for each in report.outcomes if each.status == status]
        scopes = {"all": "Holds for all values of at least one parameter."}
        scopes["instances"] = "Holds at the instances checked, and says nothing of others."
        for scope, words in scopes.items() if status == "proved" else [("instances", meaning)]:
            if own := [each for each in strengths if each.scope == scope]:
                certified = sum(each.certified for each in own)
                computed = (len(own) - certified) * (status in ("proved", "refuted"))
                assuming = sum(bool(each.assumes) for each in own)
                counts = len(own), certified, computed, assuming, sum(s.vacuous for s in own)
                rows.append((Badge(status, status), words, *map(str, counts)))
    headings = ("Verdict", "Meaning", "Claims", "Certified", "Computed", "Assuming", "Vacuous")
    yield from (Table(headings, rows), Paragraph(_TERMS))


def _results_of(outcome: Outcome) -> Inline:
    return joined(
        [
            (f"a {role} for " * (role != "statement"), result_link(result))
            for result, role in outcome.entry.claim.coverage
        ],
        "; ",
    )


def _origin(outcome: Outcome) -> str:
    return plain(outcome.entry.claim.source, 200)


def _overturned(report: Report) -> Iterator[Block]:
    """A result that is refuted, and is no slip of its source: a conjecture, say."""
    for outcome in report.outcomes:
        claim = outcome.entry.claim
        results = [result for result, role in claim.coverage if role == "statement"]
        if results and outcome.status == claim.expected == "refuted" and not claim.erratum:
            yield facts(
                [
                    ("False", (report.text_of(outcome), " ", mention(report, outcome))),
                    (
                        "Result",
                        (_results_of(outcome), f" ({_origin(outcome)})" * bool(claim.source)),
                    ),
                    ("Instead", correction(report, outcome)),
                    ("Whose", caveat(results[0])),
                ]
            )


def _errata(report: Report) -> Iterator[Block]:
    tables: dict[str, list[Sequence[Inline]]] = defaultdict(list)
    for outcome in report.outcomes:
        if outcome.entry.claim.erratum:
            other = report.correction(outcome)
            corrected = mention(report, other) if other else ""
            row = link_to(outcome, "erratum"), kind_of(outcome), _results_of(outcome), corrected
            tables[_origin(outcome)].append(row)
    if tables:
        yield Paragraph(FAIRNESS)
    for source, rows in tables.items():
        yield from [Label(source)] * bool(source)
        yield sifted(("Erratum", "Kind", "Result", "Corrected by"), rows)


def _listed(report: Report, outcomes: Sequence[Outcome]) -> list[Block]:
    rows = [
        (
            link_to(outcome),
            (report.text_of(outcome), f" ({_origin(outcome)})" * (not is_stated(outcome))),
            _results_of(outcome),
            strength(report, outcome),
        )
        for outcome in outcomes
    ]
    return [sifted(("Claim", "What it says", "Result", "Strength"), rows)] * bool(rows)


def _general(report: Report, outcomes: Sequence[Outcome]) -> Iterator[Block]:
    """Steps and remarks stand apart, so that none is read as a result."""
    general = [each for each in outcomes if each.scope == "all"]
    roles = {each.entry.id: {role for _, role in each.entry.claim.coverage} for each in general}
    aside = [o for o in general if roles[o.entry.id] and "statement" not in roles[o.entry.id]]
    yield from _listed(report, [each for each in general if each not in aside])
    if aside:
        links = joined(list(map(link_to, aside)))
        yield Paragraph(("So are these steps and remarks, which are no results: ", links, "."))


def _by_source(report: Report) -> Iterator[Block]:
    rows: list[Sequence[Inline]] = []
    for source, results in report.sources.items():
        if counts := Counter(reach_of(report.covering[each]) for each in results):
            figures = (str(counts[reach] or "") for reach in REACHES)
            rows.append((source_link(source), str(len(results)), *figures))
    if rows:
        yield Paragraph(
            "Each result counts once, under the furthest that any claim on it gets. A claim may "
            "check only a part of it, or a network of our own; each result's entry says which."
        )
        yield sifted(("Source", "Results", *REACHES), rows)


def summary(report: Report) -> Section:
    outcomes = report.outcomes
    blocks: list[Block] = [Paragraph(" ".join(closing_lines(outcomes, report.skipped)))]
    if report.covering:
        words = "A verdict is about one claim as it is worded here, and not about a whole result."
        blocks.append(Paragraph(words))
    surprises = [each for each in outcomes if each.exit_code != AS_EXPECTED or each.is_settled]
    long = () if report.is_short else outcomes  # a short report shows every claim anyway
    vacuous = [each for each in long if each.status == "proved" and strength_of(each).vacuous]
    still_open = [each for each in long if each.status == each.entry.claim.expected == "undecided"]
    parts: list[tuple[str, str, Sequence[Block]]] = [
        ("Not as expected", "surprises", [overview(report, surprises)] * bool(surprises and long)),
        ("Each claim", "overview", [overview(report, outcomes)] if report.is_short else []),
        ("Refuted results", "refuted", list(_overturned(report))),
        ("Errata in brief", "slips", list(_errata(report))),
        ("How strong the verdicts are", "strength", list(_counts(report))),
        ("Proved for all values of a parameter", "general", list(_general(report, long))),
        ("Still open", "open", _listed(report, still_open)),
        ("Vacuous", "vacuous", _listed(report, vacuous)),
        ("How far the sources are checked", "coverage", list(_by_source(report))),
    ]
    return Section("Summary", "summary", [*blocks, *(Section(*part) for part in parts if part[2])])
