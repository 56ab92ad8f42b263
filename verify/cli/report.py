"""`netproof report`"""

from pathlib import Path
from typing import Unpack

import click

from verify.cli.common import Progress, out_option, print_lines, set_option, targets_argument
from verify.cli.lean import UNCHECKED, check_theorems, lean_option
from verify.cli.sweep import Sweep, run_selection, sweep_options
from verify.formats.files import require_writable
from verify.report.contents.report import Report
from verify.report.folder import OutputFolder, UntouchedFolder, file_stem
from verify.report.publish import Edition
from verify.report.text.terminal import closing_lines
from verify.report.text.words import printable
from verify.suite.exit_codes import AS_EXPECTED, BAD_INPUT, FAILED, worst_exit_code
from verify.suite.narrowing import narrow


@click.command("report")
@targets_argument
@set_option
@out_option
@click.option(
    "--check",
    is_flag=True,
    help="Write nothing; exit 1 if the Markdown or a figure is out of date.",
)
@lean_option
@sweep_options
def command(
    targets: tuple[str, ...],
    settings: tuple[str, ...],
    out: Path,
    check: bool,
    lean: bool,
    **sweep: Unpack[Sweep],
) -> int:
    """Run claims, and write a report with figures in HTML, Markdown, JSON and LaTeX.

    With no target, the built-in suite.
    """
    if not check:
        require_writable(out / "report.json")
    folder = UntouchedFolder(out) if check else OutputFolder(out)
    entries, skipped = narrow(targets, settings)
    outcomes = run_selection(entries, settings, folder, **sweep)
    checked = check_theorems(outcomes, settings, folder, sweep) if lean else UNCHECKED
    stem, report = (
        file_stem("report", targets, settings),
        Report(outcomes, folder.certificates, skipped, attachments=checked.attachments),
    )
    if check and any(outcome.error for outcome in outcomes):
        return BAD_INPUT
    if check:
        changes = Edition(folder, stem, report, targets).differences()
        ending = "Run the same command without --check." if changes else "The report is current."
        print_lines(map(printable, [*changes, ending]))
        return FAILED if changes else AS_EXPECTED
    with Progress("drawing figures"):
        paths = Edition(folder, stem, report, targets).write(sweep["jobs"])
    lines = [f"{o.entry.id}: {o.status}" for o in outcomes if o.exit_code or o.is_settled]
    print_lines(
        map(
            printable,
            [
                *lines,
                *checked.lines,
                *closing_lines(outcomes, skipped),
                *(f"Wrote {path}" for path in paths),
            ],
        )
    )
    return worst_exit_code([checked.exit_code, *(outcome.exit_code for outcome in outcomes)])
