"""The summary: the findings, and how much the count of verdicts holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from verify.api.statements.provenance import OWN_CODE
from verify.api.statements.results import Result
from verify.kernel.verdict import Status
from verify.report.contents import typeset
from verify.report.contents.cards import correction, kind_of, mention, scope, strength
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
from verify.report.contents.sources import REACHES, caveat, gap_of, reach_of
from verify.report.text.readings import label_text, most_telling, on_display
from verify.report.text.strength import ALTERED, aside, strength_of
from verify.report.text.terminal import closing_lines
from verify.report.text.verdicts import quantity_with_domain
from verify.report.text.words import counted, plain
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
        head: list[Inline] = [link_to(outcome), (badge(outcome), f" ({strength(report, outcome)})")]
        at = f" at {label_text(shown, 48)}" * bool(shown.label)
        for _, leaf in most_telling(shown, _MOST_STATEMENTS):
            mark = f"{leaf.status}: " * (leaf.status != outcome.status)
            name = mark + quantity_with_domain(leaf, 80) + at
            rows.append((*head, name, typeset.bound(leaf), typeset.value(leaf)))
            head = [""] * len(head)
        if (more := len(shown.leaves) - _MOST_STATEMENTS) > 0:
            rows.append((*head, f"and {more} more", "", ""))
    return sifted(("Claim", "Verdict", "Quantity", "Bound", "Value"), rows)


def _counts(report: Report) -> Iterator[Block]:
    rows: list[Sequence[Inline]] = []
    for status, meaning in MEANINGS.items():
        strengths = [strength_of(each) for each in report.outcomes if each.status == status]
        scopes = {"all": "Holds for all values of at least one parameter, in its stated range."}
        scopes["instances"] = "Holds at the instances checked, and says nothing of others."
        for reach, words in scopes.items() if status == "proved" else [("instances", meaning)]:
            if own := [each for each in strengths if each.scope == reach]:
                certified = sum(each.certified for each in own)
                computed = (len(own) - certified) * (status in ("proved", "refuted"))
                assuming = sum(bool(each.assumes) for each in own)
                counts = len(own), certified, computed, assuming, sum(s.vacuous for s in own)
                rows.append((Badge(status, status), words, *map(str, counts)))
    headings = ("Verdict", "Meaning", "Claims", "Certified", "Computed", "Assuming", "Vacuous")
    yield from (Table(headings, rows), Paragraph(_TERMS))
    evidence = defaultdict[str, list[Inline]](list)
    for outcome in report.outcomes:
        for each in report.attachments.get(outcome.entry.id, ()):
            evidence[plain(each.words)].append(link_to(outcome))
    for words, links in evidence.items():
        yield Paragraph((f"{words[:1].upper()}{words[1:]}: ", joined(links), "."))
    refuted = (o for o in report.outcomes if o.status == o.entry.claim.expected == "refuted")
    if controls := [link_to(o) for o in refuted if aside(o) and not o.entry.claim.erratum]:
        words = "These refutations are controls, and find no fault with any source: "
        yield Paragraph((words, joined(controls), "."))


def _altered(result: Result) -> str:
    return f" ({ALTERED[result.whose]})" if result.whose in ALTERED else ""


def _results_of(outcome: Outcome, *, whose: bool = False) -> Inline:
    return joined(
        [
            (
                f"a {role} for " * (role != "statement"),
                result_link(result),
                _altered(result) * whose,
            )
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
                    (
                        "Scope of that",
                        scope(other) if (other := report.correction(outcome)) else "",
                    ),
                    ("Whose", caveat(results[0])),
                ]
            )


def _errata(report: Report) -> Iterator[Block]:
    tables: dict[str, list[Sequence[Inline]]] = defaultdict(list)
    for outcome in report.outcomes:
        if outcome.entry.claim.erratum:
            other = report.correction(outcome)
            corrected = mention(report, other) if other else ""
            named = link_to(outcome, "erratum"), f" ({kind_of(outcome)})"
            row = named, _results_of(outcome), report.text_of(outcome), corrected
            tables[_origin(outcome)].append(row)
    if tables:
        yield Paragraph(FAIRNESS)
    for source, rows in tables.items():
        yield from [Label(source)] * bool(source)
        yield sifted(("Erratum", "Result", "The faulty statement", "Corrected by"), rows)


def _wording(report: Report, outcome: Outcome) -> Inline:
    return report.text_of(outcome), f" ({_origin(outcome)})" * (not is_stated(outcome))


def _listed(report: Report, outcomes: Sequence[Outcome]) -> list[Block]:
    rows = [
        (
            link_to(outcome),
            _wording(report, outcome),
            _results_of(outcome, whose=True),
            strength(report, outcome),
        )
        for outcome in outcomes
    ]
    return [sifted(("Claim", "What it says", "Result", "Strength"), rows)] * bool(rows)


def _general(report: Report, outcomes: Sequence[Outcome]) -> Iterator[Block]:
    """Each result has its gap beside it, and steps stand apart, so that no claim reads as more."""
    general = [each for each in outcomes if each.scope == "all"]
    ids = {each.entry.id for each in general}
    rows: list[Sequence[Inline]] = []
    for result in (each for results in report.sources.values() for each in results):
        head: Inline = (result_link(result), _altered(result))
        own = [
            o for role, o in report.covering[result] if role == "statement" and o.entry.id in ids
        ]
        for outcome in own:
            rows.append(
                (head, link_to(outcome), _wording(report, outcome), strength(report, outcome))
            )
            head = ""
        if own and (gap := gap_of(report, result)):
            rows.append(("", "Not established:", gap, ""))
    yield from [Table(("Result", "Claim", "What it says", "Strength"), rows)] * bool(rows)
    yield from _listed(report, [each for each in general if not each.entry.claim.coverage])
    if links := joined([link_to(each) for each in general if aside(each)]):
        yield Paragraph(("These steps and remarks hold so too, but are no results: ", links, "."))


def _marks(report: Report, result: Result) -> str:
    claims = report.covering[result]
    own = [outcome for role, outcome in claims if role == "statement"]
    refuted = (each.entry.claim for each in own if each.status == "refuted")
    words = sorted(
        {"with an erratum" if claim.erratum else "with a refutation" for claim in refuted}
    )
    cited = (set(strength_of(each).assumes) - {OWN_CODE} for each in own if each.status == "proved")
    words += ["assuming a cited theorem"] * any(cited)
    star = "*" * (result.whose in ALTERED and bool(claims))
    return star + f" ({', '.join(words)})" * bool(words)


def _by_source(report: Report) -> Iterator[Block]:
    if report.covering:
        yield Paragraph(
            "Each result stands once, under the furthest that any claim on it gets. A claim may "
            "check only a part of it, and the result's entry says which. A star marks a result "
            "for which the network, example or repair is not the source's own."
        )
    for source, results in report.sources.items():
        reached: dict[str, list[Inline]] = {reach: [] for reach in REACHES}
        for result in results:
            reached[reach_of(report, result)].append((result_link(result), _marks(report, result)))
        if results:
            yield Paragraph((source_link(source), f": {counted(len(results), 'result')}."))
            yield facts([(f"{r} ({len(own)})", joined(own, "; ")) for r, own in reached.items()])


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
        ("Refuted results", "refuted", list(_overturned(report))),
        ("Errata in brief", "slips", list(_errata(report))),
        ("Each claim", "overview", [overview(report, outcomes)] if report.is_short else []),
        ("How strong the verdicts are", "strength", list(_counts(report))),
        ("Proved for all values of a parameter", "general", list(_general(report, long))),
        ("Still open", "open", _listed(report, still_open)),
        ("Vacuous", "vacuous", _listed(report, vacuous)),
        ("How far the sources are checked", "coverage", list(_by_source(report))),
    ]
    return Section("Summary", "summary", [*blocks, *(Section(*part) for part in parts if part[2])])
