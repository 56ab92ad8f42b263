"""`netproof list`"""

import click

from verify.cli.common import json_option, print_json, print_lines, targets_argument
from verify.report.text.terminal import aligned
from verify.report.text.words import first_paragraph
from verify.suite.exit_codes import (
    AS_EXPECTED,
)
from verify.suite.loading import select


@click.command("list")
@targets_argument
@json_option
def command(targets: tuple[str, ...], as_json: bool) -> int:
    """List claims, with the verdict that each expects. With no target, the built-in suite."""
    rows = [
        (entry.id, entry.claim.expected, first_paragraph(entry.claim.text))
        for entry in select(targets)
    ]
    if as_json:
        print_json({"claims": [dict(zip(("id", "expected", "text"), row)) for row in rows]})
    else:
        print_lines(aligned(rows))
    return AS_EXPECTED
