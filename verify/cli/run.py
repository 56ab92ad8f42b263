"""`netproof run`"""

from pathlib import Path
from typing import Unpack

import click

from verify.cli.common import json_option, print_json, print_lines, set_option, targets_argument
from verify.cli.sweep import Sweep, run_selection, sweep_options
from verify.formats.files import require_writable
from verify.report.folder import OutputFolder, write_run
from verify.report.text.runs import run_json
from verify.report.text.terminal import run_lines
from verify.suite.loading import select
from verify.suite.results import worst_exit_code


@click.command("run")
@targets_argument
@set_option
@click.option(
    "--out", default="reports", type=click.Path(file_okay=False, path_type=Path), show_default=True
)
@sweep_options
@json_option
def command(
    targets: tuple[str, ...],
    settings: tuple[str, ...],
    out: Path,
    as_json: bool,
    **sweep: Unpack[Sweep],
) -> int:
    """Prove or refute claims, and write a report. With no target, the built-in suite."""
    require_writable(out / "run.json")
    folder = OutputFolder(out)
    outcomes = run_selection(select(targets), settings, folder.keep_certificates, **sweep)
    report = write_run(folder, outcomes, targets, settings)
    if as_json:
        print_json(run_json(outcomes, folder.certificates))
    else:
        print_lines([*run_lines(outcomes), f"Report: {report}"])
    return worst_exit_code(outcome.exit_code for outcome in outcomes)
