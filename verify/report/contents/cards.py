"""One claim, as a report shows it."""

from collections.abc import Iterator, Sequence
from math import prod

from verify.kernel.verdict import Verdict
from verify.report.contents import typeset
from verify.report.contents.document import (
    Badge,
    Block,
    Card,
    Code,
    Facts,
    Folded,
    Inline,
    Link,
    Outline,
    Paragraph,
    Picture,
    joined,
    sifted,
)
from verify.report.contents.readings import Reading, has_certificate, principal, problem_of, series
from verify.report.text.numbers import slack
from verify.report.text.runs import Certificates
from verify.report.text.terminal import verdict_word
from verify.report.text.verdicts import witness_text
from verify.report.text.words import counted, paragraphs, plain
from verify.suite.exit_codes import AS_EXPECTED
from verify.suite.results import Instance, Outcome

_MOST_PARTS, _MOST_LINES = 12, 60


def anchor(name: str) -> str:
    """Lower-case, as GitHub wants, and different for different names."""
    return "".join(
        c if c in "abcdefghijklmnopqrstuvwxyz0123456789._" else f"-{ord(c):x}-" for c in name
    )


def link_to(outcome: Outcome) -> Link:
    return Link(outcome.entry.id, f"#claim.{anchor(outcome.entry.id)}")


def badge(outcome: Outcome) -> Badge:
    return Badge(outcome.status, verdict_word(outcome))


def witness(verdict: Verdict) -> str:
    return plain(witness_text(verdict, verdict.witness), 160)


def _values(texts: Sequence[str]) -> str:
    """A run of whole numbers is shortened; no other list may read as one."""
    values = list(dict.fromkeys(texts))
    runs: list[list[str]] = []
    for value in values:
        last = runs[-1][-1] if runs else ""
        if last.isdecimal() and len(last) < 20 and value == str(int(last) + 1):
            runs[-1].append(value)
        else:
            runs.append([value])
    listed = [f"{run[0]}..{run[-1]}" if len(run) > 3 else ", ".join(run) for run in runs]
    if len(listed) > 12:
        listed[8:] = [f"and {sum(map(len, runs[8:]))} more"]
    return plain(", ".join(listed), 160)


def scope(outcome: Outcome) -> str:
    count, first = len(outcome.instances), outcome.instances[0].parameters
    values = {name: [each.parameters.get(name, "") for each in outcome.instances] for name in first}
    ranges = "; ".join(f"{name} = {_values(texts)}" for name, texts in values.items())
    if count < prod(len(set(texts)) for texts in values.values()):
        ranges += " (not in every combination)"
    swept = counted(count, "instance") + (f": {ranges}" if ranges else "")
    if outcome.scope != "all":
        return f"checked at {swept}" if ranges else "one statement, without parameters"
    return "all values of the parameters" + (f"; checked again at {swept}" if ranges else "")


def _certificate_facts(files: Sequence[str]) -> list[tuple[str, Inline]]:
    if not files:
        return []
    links: list[Inline] = [Link(file.rpartition("/")[2], file) for file in files[:4]]
    links += [f"and {len(files) - 4} more"] * (len(files) > 4)
    pattern = files[0] if len(files) == 1 else f"{files[0].rsplit('.', 2)[0]}.*.json"
    return [("Certificate", joined(links)), ("Replay", Code(f"netproof replay {pattern}"))]


def verdict_facts(verdict: Verdict) -> list[tuple[str, Inline]]:
    return [
        ("Stated bound", typeset.bound(verdict)),
        ("True value", typeset.value(verdict)),
        (
            "Slack",
            slack(verdict).replace(">=", "at least").replace("<=", "at most") if verdict else "",
        ),
        ("Witness", witness(verdict)),
        ("Also fails at", plain(witness_text(verdict, verdict.simple_witness), 160)),
        ("Reason", plain(verdict.reason, 600)),
        ("Method", plain(verdict.method, 600)),
    ]


def proof_tree(verdict: Verdict) -> Iterator[Block]:
    if lines := list(verdict.outline):
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more lines"]
        yield Folded("Outline of the proof", [Outline(lines)])


def parts_table(verdict: Verdict) -> Iterator[Block]:
    if not verdict.parts:
        return
    parts = sorted(verdict.parts, key=lambda part: part.status == "proved")
    rows = [
        (typeset.statement(part), typeset.value(part), Badge(part.status, part.status))
        for part in parts[:_MOST_PARTS]
    ]
    count = f"{len(rows)} of the " * (len(rows) < len(parts)) + str(len(parts))
    table = sifted(("Statement", "True value", "Verdict"), rows)
    yield Folded(f"{count} statements that it is made of", [table])


def _instances_table(outcome: Outcome, certificates: Certificates, most: int) -> Iterator[Block]:
    if len(outcome.instances) < 2 or not most:
        return
    chief = {id(instance): verdict for instance, verdict in series(outcome)[0]}
    instances = sorted(outcome.instances, key=lambda each: each.verdict.status == "proved")
    rows: list[Sequence[Inline]] = []
    for instance in instances[:most]:
        status = instance.verdict.status
        verdict = chief.get(id(instance)) if status == "proved" else instance.verdict
        figures = (typeset.bound, typeset.value, witness)
        files = enumerate(certificates.get(id(instance), [])[:4], 1)
        rows.append(
            (
                plain(instance.label, 80),
                Badge(status, status),
                *(figure(verdict) if verdict is not None else "" for figure in figures),
                joined([Link(f"[{number}]", file) for number, file in files], " "),
            )
        )
    headings = ("Parameters", "Verdict", "Stated bound", "True value", "Witness", "Certificate")
    count = f"{len(rows)} of the " * (len(rows) < len(instances)) + str(len(instances))
    yield Folded(f"{count} instances", [sifted(headings, rows)])


def _general(instance: Instance, certificates: Certificates) -> Iterator[Block]:
    verdict = instance.verdict
    statements = [typeset.statement(leaf) for leaf in instance.leaves[:_MOST_PARTS]]
    facts: list[tuple[str, Inline]] = [
        ("For all values", (Badge(verdict.status, verdict.status), " ", joined(statements, "; "))),
        ("Reason", plain(verdict.reason, 600)),
        ("Method", plain(verdict.method, 600)),
        *_certificate_facts(certificates.get(id(instance), [])),
    ]
    yield Facts([fact for fact in facts if fact[1]])
    yield from proof_tree(verdict)


def shown_statement(reading: Reading) -> Inline:
    return typeset.statement(reading.verdict, problem_of(reading))


def card(
    outcome: Outcome, certificates: Certificates, pictures: Sequence[Picture], instances: int
) -> Card:
    """`instances` caps the rows of the table of instances."""
    claim, reading = outcome.entry.claim, principal(outcome)
    text, *remarks = paragraphs(claim.text) or [""]
    label = plain(reading.instance.label, 80)
    trusts = dict.fromkeys(name for each in outcome.everything for name in each.verdict.trusts)
    files = certificates.get(id(reading.instance), [])
    if reading.instance.verdict.parts and not (reading.verdict or has_certificate(reading.verdict)):
        files = []  # those of the other statements would replay as "proved" under this failure
    covers = f" ({', '.join(map(str, claim.coverage))})" if claim.coverage else ""
    facts: list[tuple[str, Inline]] = [
        ("Source", plain(claim.source + covers)),
        ("Scope", scope(outcome)),
        ("Shown at", label),
        ("Statement", shown_statement(reading)),
        *verdict_facts(reading.verdict),
        ("Trusts", plain("; ".join(trusts))),
        *_certificate_facts(files),
    ]
    blocks: list[Block] = [*map(Paragraph, remarks), Facts([fact for fact in facts if fact[1]])]
    if reading.instance is not outcome.general:
        blocks += proof_tree(reading.verdict)
        blocks += _general(outcome.general, certificates) if outcome.general else ()
    else:
        blocks += proof_tree(reading.instance.verdict)
    blocks += parts_table(reading.instance.verdict)
    blocks += [*_instances_table(outcome, certificates, instances), *pictures]
    place, surprising = link_to(outcome).target[1:], outcome.exit_code != AS_EXPECTED
    return Card(outcome.entry.id, place, badge(outcome), text, surprising, blocks)
