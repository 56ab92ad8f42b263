"""A run as JSON."""

from collections.abc import Mapping, Sequence

from verify.api.statements.claims import Claim
from verify.kernel.fields import Json
from verify.report.text.strength import strength_of
from verify.report.text.verdicts import verdict_json
from verify.suite.results import Instance, Outcome

Certificates = Mapping[int, list[str]]  # from id(instance) to paths within the report's folder


def _instance_json(instance: Instance, certificates: Certificates) -> Json:
    return {
        "parameters": instance.parameters,
        **verdict_json(instance.verdict),
        "vacuous": instance.vacuous,
        "certificates": certificates.get(id(instance), []),
    }


def _attribution(claim: Claim) -> Json:
    fields = ("heading", "source", "whose", "note", "gap")
    covers = [
        {"role": role} | {name: text for name in fields if (text := getattr(result, name))}
        for result, role in claim.coverage
    ]
    found = {"source": claim.source, "covers": covers}
    found |= {"erratum": claim.erratum or "", "corrected": claim.corrected}
    return {name: value for name, value in found.items() if value}


def run_json(
    outcomes: Sequence[Outcome], certificates: Certificates, skipped: Sequence[str]
) -> Json:
    claims = [
        {
            "id": outcome.entry.id,
            "verdict": outcome.status,
            "expected": outcome.entry.claim.expected,
            **strength_of(outcome)._asdict(),
            "text": outcome.entry.claim.text,
            **_attribution(outcome.entry.claim),
            "instances": [_instance_json(each, certificates) for each in outcome.instances],
            **(
                {"general": _instance_json(outcome.general, certificates)}
                if outcome.general
                else {}
            ),
        }
        for outcome in outcomes
    ]
    document: Json = {"generator": "netproof", "claims": claims}
    return document | {"skipped": list(skipped)} if skipped else document
