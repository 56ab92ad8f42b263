"""One claim, as a report shows it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from verify.kernel.verdict import Verdict
from verify.report.contents import typeset
from verify.report.contents.document import (
    Badge,
    Block,
    Card,
    Code,
    Fact,
    Folded,
    Inline,
    Link,
    Outline,
    Paragraph,
    facts,
    joined,
    sifted,
)
from verify.report.contents.readings import is_stated, subject_of
from verify.report.contents.report import Report, badge, family_link, link_to, result_link
from verify.report.text.numbers import slack
from verify.report.text.readings import Reading, label_text, most_telling, principal, ranked, series
from verify.report.text.runs import Certificates
from verify.report.text.strength import (
    VACUOUS,
    basis_word,
    listed_values,
    scope_words,
    strength_of,
    strength_words,
)
from verify.report.text.verdicts import other_witness, quantity_name, ranges_text, witness_text
from verify.report.text.words import counted, first_paragraph, paragraphs, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Instance, Outcome

_MOST_PARTS, _MOST_LINES = 12, 200
_KINDS = {"informal": "informal, made precise here (not an error)"}


def witness(verdict: Verdict) -> str:
    return plain(witness_text(verdict, verdict.witness), 160)


def _swept(instances: Sequence[Instance]) -> str:
    values = listed_values(instances)
    return f"{counted(len(instances), 'instance')}: {values}" if values else ""


def scope(outcome: Outcome) -> str:
    swept = _swept(outcome.instances)
    if outcome.scope == "all":
        again = f"; checked again at {swept}" * bool(outcome.general and swept)
        return scope_words(outcome) + again
    if outcome.entry.claim.ranges and outcome.status != "proved":
        return f"stated for all values in the ranges of its parameters; {scope_words(outcome)}"
    return f"checked at {swept}" if swept else "checked once, with no parameter swept"


def strength(report: Report, outcome: Outcome) -> str:
    attached = report.attachments.get(outcome.entry.id, ())
    return "; ".join([strength_words(outcome), *(plain(each.words) for each in attached)])


def kind_of(outcome: Outcome) -> str:
    kind = outcome.entry.claim.erratum or ""
    return _KINDS.get(kind, kind) + ", but not confirmed" * (outcome.status != "refuted")


def mention(report: Report, outcome: Outcome) -> Inline:
    return link_to(outcome), ": ", badge(outcome), f" ({strength(report, outcome)})"


def correction(report: Report, outcome: Outcome) -> Inline:
    family, named = outcome.entry.family, outcome.entry.claim.corrected
    if other := report.correction(outcome):
        return report.text_of(other), " ", mention(report, other)
    if named in family.claims:
        text = report.prose(first_paragraph(family.claims[named].text), family)
        return text, f" ({family.name}.{named}, not run for this report)"
    return f"{plain(named)} (not checked in this report)" if named else ""


def _certificate_facts(files: Sequence[str]) -> list[Fact]:
    if not files:
        return []
    links: list[Inline] = [Link(file.rpartition("/")[2], file) for file in files[:4]]
    links += [f"and {len(files) - 4} more"] * (len(files) > 4)
    pattern = files[0] if len(files) == 1 else f"{files[0].rsplit('.', 2)[0]}.*.json"
    return [("Certificate", joined(links)), ("Replay", Code(f"netproof replay {pattern}"))]


def verdict_facts(verdict: Verdict, *, stated: bool = True) -> list[Fact]:
    gap = slack(verdict).replace(">=", "at least").replace("<=", "at most") if verdict else ""
    return [
        (
            "Stated bound" if stated else "Bound",
            "" if ranges_text(verdict) else typeset.bound(verdict),
        ),
        ("Estimate" if verdict.status == "tested" else "True value", typeset.value(verdict)),
        ("Slack", "" if verdict.relation == "==" else gap),
        ("Witness", witness(verdict)),
        ("Also fails at", plain(witness_text(verdict, other_witness(verdict)), 160)),
        ("Reason", plain(verdict.reason, 600)),
        ("Method", plain(verdict.method, 600)),
    ]


def proof_tree(verdict: Verdict) -> Iterator[Block]:
    """Statements with the same outline share it."""
    outlined = defaultdict(list)
    for leaf in verdict.parts or (verdict,):
        if leaf.outline:
            outlined[tuple(leaf.outline)].append(quantity_name(leaf))
    for outline, names in list(outlined.items())[:_MOST_PARTS]:
        if len(lines := list(outline)) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more lines"]
        about = f" for {plain('; '.join(dict.fromkeys(names)), 240)}" * bool(verdict.parts)
        yield Folded(f"Outline of the proof{about}", [Outline(lines)])


def parts_table(instance: Instance) -> Iterator[Block]:
    """Each statement, in the order in which the claim makes them; of many, the most telling."""
    if len(leaves := instance.leaves) < 2:
        return
    rows = [
        (
            str(number),
            shown_statement(Reading(instance, leaf)),
            typeset.value(leaf),
            Badge(leaf.status, leaf.status),
        )
        for number, leaf in sorted(most_telling(instance, _MOST_PARTS), key=lambda each: each[0])
    ]
    count = f"{len(rows)} of the " * (len(rows) < len(leaves)) + str(len(leaves))
    at = f" at {label_text(instance)}" if instance.label else ""
    yield sifted(("No.", f"{count} statements{at}", "Value", "Verdict"), rows)


def _instances_table(outcome: Outcome, certificates: Certificates, most: int) -> Iterator[Block]:
    if len(outcome.instances) < 2 or not most:
        return
    chief = {id(instance): verdict for instance, verdict in series(outcome)[0]}
    instances = sorted(outcome.instances, key=lambda each: each.verdict.status == "proved")
    rows: list[Sequence[Inline]] = []
    for instance in instances[:most]:
        status, verdict = instance.verdict.status, chief.get(id(instance))
        verdict = verdict if verdict is not None and verdict.status == status else None
        verdict = ranked(instance)[0] if verdict is None else verdict
        files = enumerate(certificates.get(id(instance), [])[:4], 1)
        rows.append(
            (
                label_text(instance),
                (Badge(status, status), f" ({VACUOUS})" * instance.vacuous),
                quantity_name(verdict, 60),
                *(figure(verdict) for figure in (typeset.bound, typeset.value, witness)),
                joined([Link(f"[{number}]", file) for number, file in files], " "),
            )
        )
    headings = ("Parameters", "Verdict", "Quantity", "Bound", "Value", "Witness", "Certificate")
    count = f"{len(rows)} of the " * (len(rows) < len(instances)) + str(len(instances))
    yield Folded(f"{count} instances", [sifted(headings, rows)])


def _general(instance: Instance, certificates: Certificates) -> list[Fact]:
    verdict = instance.verdict
    statements = [shown_statement(Reading(instance, v)) for v in instance.leaves[:_MOST_PARTS]]
    return [
        ("For all values", (Badge(verdict.status, verdict.status), " ", joined(statements, "; "))),
        ("Reason", plain(verdict.reason, 600)),
        ("Method", plain(verdict.method, 600)),
        *_certificate_facts(certificates.get(id(instance), [])),
    ]


def shown_statement(reading: Reading) -> Inline:
    return typeset.statement(reading.verdict, subject_of(reading))


def bearing(outcome: Outcome) -> Inline:
    """The results that the claim is on, each with its role and source."""
    return joined(
        [
            (
                "" if role == "statement" else f"a {role} for ",
                result_link(result),
                f" ({plain(result.source)})"
                * (result.source not in ("", outcome.entry.claim.source)),
            )
            for result, role in outcome.entry.claim.coverage
        ],
        "; ",
    )


def _standing(report: Report, outcome: Outcome) -> list[Fact]:
    """Whose the claim is, what it is linked with, and how much its verdict says."""
    claim, found = outcome.entry.claim, strength_of(outcome)
    erratum = Link(kind_of(outcome), link_to(outcome, "erratum").target)
    corrects = [
        (link_to(other), (" (", Link("erratum", link_to(other, "erratum").target), ")"))[
            : 1 + bool(other.entry.claim.erratum)
        ]
        for other in report.corrected_by.get(outcome.entry.id, ())
    ]
    vacuous = [each for each in outcome.instances if each.vacuous]
    attached = report.attachments.get(outcome.entry.id, ())
    trusts = dict.fromkeys(name for each in outcome.grounds for name in each.verdict.trusts)
    return [
        ("Source", plain(claim.source)),
        ("Result", bearing(outcome)),
        ("Family", family_link(outcome.entry.family) if claim.source or claim.coverage else ""),
        ("Erratum", erratum if claim.erratum else ""),
        ("Corrected", correction(report, outcome)),
        ("Corrects", joined(corrects)),
        ("Scope", scope(outcome)),
        ("Basis", basis_word(outcome)),
        ("Evidence", joined([Link(plain(each.words), each.file) for each in attached])),
        ("Assumes", plain("; ".join(found.assumes))),
        ("Vacuous", f"{VACUOUS} {f'in {s}' if (s := _swept(vacuous)) else ''}" * found.vacuous),
        ("Units", plain(", ".join(found.kinds), 240)),
        ("Trusts", plain("; ".join(name for name in trusts if name not in found.assumes))),
    ]


def card(report: Report, outcome: Outcome, instances: int) -> Card:
    """`instances` caps the rows of the table of instances."""
    claim, reading, certificates = outcome.entry.claim, principal(outcome), report.certificates
    remarks = [report.prose(each, outcome.entry.family) for each in paragraphs(claim.text)[1:]]
    blocks: list[Block] = [*map(Paragraph, remarks), facts(_standing(report, outcome))]
    if outcome.general and outcome.general is not reading.instance:
        blocks += [facts(_general(outcome.general, certificates))]
        blocks += proof_tree(outcome.general.verdict)
    files = certificates.get(id(reading.instance), [])
    if reading.instance.verdict.parts and not (reading.verdict or reading.verdict.certified):
        files = []  # those of the other statements would replay as "proved" under this failure
    shown: list[Fact] = [
        ("Shown at", label_text(reading.instance)),
        ("In detail" if reading.instance.verdict.parts else "Statement", shown_statement(reading)),
        *verdict_facts(reading.verdict, stated=is_stated(outcome)),
        *_certificate_facts(files),
    ]
    blocks += [*parts_table(reading.instance), facts(shown[bool(reading.instance.verdict.parts) :])]
    blocks += proof_tree(reading.instance.verdict)
    blocks += _instances_table(outcome, certificates, instances)
    blocks += report.pictures.get(outcome.entry.id, ())
    marks = [strength(report, outcome), f"erratum: {kind_of(outcome)}" * bool(claim.erratum)]
    marks += [plain(claim.source, 200) * (not is_stated(outcome))]
    return Card(
        title=outcome.entry.id,
        anchor=link_to(outcome).target[1:],
        badge=badge(outcome),
        strength="; ".join(filter(None, marks)),
        text=report.text_of(outcome),
        surprising=outcome.exit_code != AS_EXPECTED,
        blocks=blocks,
    )
