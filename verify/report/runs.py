"""A run as JSON and as Markdown."""

import re
from collections.abc import Mapping, Sequence

from verify.kernel.fields import Json
from verify.report.terminal import HEADINGS, table_row, tally
from verify.report.verdicts import printable, verdict_json, verdict_lines
from verify.suite.results import Instance, Outcome

Certificates = Mapping[int, list[str]]  # from id(instance) to paths within the report's folder


def _instance_json(instance: Instance, certificates: Certificates) -> Json:
    return {
        "parameters": instance.parameters,
        **verdict_json(instance.verdict),
        "certificates": certificates.get(id(instance), []),
    }


def run_json(outcomes: Sequence[Outcome], certificates: Certificates) -> Json:
    claims = [
        {
            "id": outcome.entry.id,
            "verdict": outcome.status,
            "expected": outcome.entry.claim.expected,
            "scope": outcome.scope,
            "text": outcome.entry.claim.text,
            "instances": [_instance_json(each, certificates) for each in outcome.instances],
            **(
                {"general": _instance_json(outcome.general, certificates)}
                if outcome.general
                else {}
            ),
        }
        for outcome in outcomes
    ]
    return {"generator": "netproof", "claims": claims}


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#$~]", r"\\\g<0>", printable(" ".join(text.split())))


def run_markdown(outcomes: Sequence[Outcome]) -> str:
    rows = [HEADINGS, ["---"] * len(HEADINGS), *map(table_row, outcomes)]
    lines = ["<!-- generator: netproof -->", "# Proof-check report", "", tally(outcomes), ""]
    lines += [f"| {' | '.join(map(_text, row))} |" for row in rows]
    for outcome in outcomes:
        lines += ["", f"## {_text(outcome.entry.id)}", "", _text(outcome.entry.claim.text), ""]
        lines += [f"    {line}" for line in verdict_lines(outcome.telling.verdict)]
    return "\n".join(lines) + "\n"
