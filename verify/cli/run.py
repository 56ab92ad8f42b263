"""`netproof run`"""

from pathlib import Path
from typing import Unpack

import click

from verify.cli.common import (
    json_option,
    out_option,
    print_lines,
    set_option,
    targets_argument,
)
from verify.cli.lean import UNCHECKED, check_theorems, lean_option
from verify.cli.sweep import Sweep, run_selection, sweep_options
from verify.formats.files import json_bytes, require_writable
from verify.report.contents.report import Report
from verify.report.folder import OutputFolder, file_stem
from verify.report.markup.markdown import markdown
from verify.report.text.runs import run_json
from verify.report.text.terminal import run_lines
from verify.report.text.words import printable
from verify.suite.exit_codes import worst_exit_code
from verify.suite.narrowing import narrow


@click.command("run")
@targets_argument
@set_option
@out_option
@lean_option
@sweep_options
@json_option
def command(
    targets: tuple[str, ...],
    settings: tuple[str, ...],
    out: Path,
    as_json: bool,
    lean: bool,
    **sweep: Unpack[Sweep],
) -> int:
    """Prove or refute claims, and write a report. With no target, the built-in suite."""
    require_writable(out / "run.json")
    folder = OutputFolder(out)
    entries, skipped = narrow(targets, settings)
    outcomes = run_selection(entries, settings, folder, **sweep)
    checked = check_theorems(outcomes, settings, folder, sweep) if lean else UNCHECKED
    stem, report = (
        file_stem("run", targets, settings),
        Report(outcomes, folder.certificates, skipped, attachments=checked.attachments),
    )
    document = json_bytes(run_json(outcomes, folder.certificates, skipped), indent=1)
    folder.write(f"{stem}.json", document)
    path = folder.write(f"{stem}.md", markdown(report).encode())
    if as_json:
        click.echo(document.decode(), nl=False)
    else:
        print_lines([*run_lines(outcomes, skipped), *checked.lines, printable(f"Report: {path}")])
    return worst_exit_code([checked.exit_code, *(outcome.exit_code for outcome in outcomes)])
