"""`netproof replay`"""

from pathlib import Path

import click

from verify.cli.common import Progress, json_option, print_json, print_lines
from verify.formats.files import read_json
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected, located
from verify.kernel.fields import Json
from verify.report.verdicts import printable, verdict_json, verdict_lines


def _replayed(path: Path) -> tuple[Json, list[str]]:
    document = read_json(path)
    try:
        with located(str(path)):
            verdict = check_certificate(document)
    except Rejected as rejection:
        return {"verdict": "rejected", "reason": str(rejection)}, [f"rejected: {rejection}"]
    return verdict_json(verdict), verdict_lines(verdict)


@click.command("replay")
@click.argument("certificates", nargs=-1, required=True, type=click.Path(path_type=Path))
@json_option
def command(certificates: tuple[Path, ...], as_json: bool) -> int:
    """Check each certificate's steps, and print the statement that they prove or refute."""
    results: list[Json] = []
    lines: list[str] = []
    with Progress("replaying") as progress:
        for path in certificates:
            progress.status = f"replaying {len(results) + 1} of {len(certificates)}"
            result, described = _replayed(path)
            results.append(
                {"file": str(path), "accepted": result["verdict"] != "rejected", **result}
            )
            lines += map(printable, (str(path), *described))
    accepted = all(result["accepted"] for result in results)
    if as_json:
        only = results[0] if len(results) == 1 else {}
        print_json({**only, "accepted": accepted, "certificates": results})
    else:
        print_lines(lines)
    return 0 if accepted else 1
