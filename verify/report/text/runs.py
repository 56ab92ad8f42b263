"""A run as JSON."""

from collections.abc import Mapping, Sequence

from verify.kernel.fields import Json
from verify.report.text.verdicts import verdict_json
from verify.suite.results import Instance, Outcome

Certificates = Mapping[int, list[str]]  # from id(instance) to paths within the report's folder


def _instance_json(instance: Instance, certificates: Certificates) -> Json:
    return {
        "parameters": instance.parameters,
        **verdict_json(instance.verdict),
        "certificates": certificates.get(id(instance), []),
    }


def run_json(
    outcomes: Sequence[Outcome], certificates: Certificates, skipped: Sequence[str]
) -> Json:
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
    document: Json = {"generator": "netproof", "claims": claims}
    return document | {"skipped": list(skipped)} if skipped else document
