"""`netproof replay`"""

import math
from pathlib import Path

import click

from verify.cli.common import (
    Progress,
    expanded_paths,
    json_option,
    print_json,
    print_lines,
    timeout_option,
)
from verify.formats.files import read_json
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected, located
from verify.kernel.fields import Json
from verify.kernel.verdict import Verdict
from verify.report.text.numbers import short_exact
from verify.report.text.verdicts import verdict_json, verdict_lines
from verify.report.text.words import printable
from verify.suite.alarm import Overrun, alarm
from verify.suite.exit_codes import (
    AS_EXPECTED,
    FAILED,
    OPEN,
)


def replay_certificate(document: object) -> Verdict:
    try:
        return check_certificate(document)
    except Rejected:
        from verify.search.migration import is_outdated, with_new_proof

        if not (isinstance(document, dict) and is_outdated(document)):
            raise
        renewed = with_new_proof(document)
    return check_certificate(renewed)


def _replayed(path: Path, timeout: float) -> tuple[Json, list[str]]:
    try:
        with alarm(timeout):
            document = read_json(path)
            with located(str(path)):
                verdict = replay_certificate(document)
    except Overrun:
        reason = "the time limit was reached"
        return {"verdict": "undecided", "reason": reason}, [f"undecided: {reason}"]
    except Rejected as rejection:
        return {"verdict": "rejected", "reason": str(rejection)}, [f"rejected: {rejection}"]
    lines = verdict_lines(verdict)
    if verdict.bound is not None and short_exact(verdict.bound) is None:
        lines[0] = f"{verdict.status}: {verdict.statement}"  # an interval would hide an edit
    return verdict_json(verdict), lines


@click.command("replay")
@click.argument("certificates", nargs=-1, required=True, callback=expanded_paths)
@timeout_option(math.inf, "Seconds for each certificate, after which it is left undecided.")
@json_option
def command(certificates: tuple[str, ...], timeout: float, as_json: bool) -> int:
    """Check each certificate's steps, and print the statement that they prove or refute."""
    results: list[Json] = []
    lines: list[str] = []
    with Progress("replaying") as progress:
        for path in map(Path, certificates):
            progress.status = f"replaying {len(results) + 1} of {len(certificates)}"
            result, described = _replayed(path, timeout)
            accepted = result["verdict"] in ("proved", "refuted")
            results.append({"file": str(path), "accepted": accepted, **result})
            lines += map(printable, (str(path), *described))
    accepted = all(result["accepted"] for result in results)
    if as_json:
        only = results[0] if len(results) == 1 else {}
        print_json({**only, "accepted": accepted, "certificates": results})
    else:
        print_lines(lines)
    if any(result["verdict"] == "rejected" for result in results):
        return FAILED
    return AS_EXPECTED if accepted else OPEN
