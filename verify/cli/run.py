"""`netproof run`"""

from pathlib import Path

import click

from verify.cli.common import (
    Progress,
    jobs_option,
    json_option,
    parse_settings,
    print_json,
    print_lines,
    set_option,
    targets_argument,
    timeout_option,
)
from verify.formats.files import json_bytes
from verify.report.folder import OutputFolder, file_name
from verify.report.runs import run_json, run_markdown
from verify.report.terminal import run_lines
from verify.search.options import DEFAULT_TIMEOUT
from verify.suite.loading import select
from verify.suite.results import Outcome, worst_exit_code
from verify.suite.runner import run_claims


@click.command("run")
@targets_argument
@set_option
@click.option(
    "--out", default="reports", type=click.Path(file_okay=False, path_type=Path), show_default=True
)
@jobs_option
@timeout_option(DEFAULT_TIMEOUT, "Seconds for each instance, after which it is undecided.")
@json_option
def command(
    targets: tuple[str, ...],
    settings: tuple[str, ...],
    out: Path,
    jobs: int | None,
    timeout: float,
    as_json: bool,
) -> int:
    """Prove or refute claims, and write a report. With no target, the built-in suite."""
    overrides, entries = parse_settings(settings), select(targets)
    folder, done = OutputFolder(out), []
    with Progress(f"0 of {len(entries)} claims done") as progress:

        def finished(outcome: Outcome) -> None:
            folder.keep_certificates(outcome)
            done.append(outcome)
            progress.status = f"{len(done)} of {len(entries)} claims done"

        outcomes = run_claims(entries, overrides, jobs=jobs, timeout=timeout, finished=finished)
    selection = [*(Path(target).name.removesuffix(".py") for target in targets), *settings]
    stem = file_name("-".join(["report", *selection]))
    document = run_json(outcomes, folder.certificates)
    folder.write(f"{stem}.json", json_bytes(document, indent=1))
    report = folder.write(f"{stem}.md", run_markdown(outcomes).encode())
    if as_json:
        print_json(document)
    else:
        print_lines([*run_lines(outcomes), f"Report: {report}"])
    return worst_exit_code(outcome.exit_code for outcome in outcomes)
