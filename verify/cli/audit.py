"""`netproof audit`"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import click

from verify.audit.baseline import Baseline, read_baseline, updating, write_baseline
from verify.audit.findings import audit_lines, findings, questions_of
from verify.audit.github import annotations, append_summary
from verify.audit.junit import junit_xml, retract_junit
from verify.audit.records import record_of
from verify.audit.selection import Selection
from verify.cli.common import print_lines, targets_argument
from verify.cli.sweep import Sweep, run_selection, sweep_options
from verify.formats.files import require_writable, write_bytes
from verify.kernel.errors import InputError
from verify.report.text.words import printable
from verify.suite.exit_codes import worst_exit_code
from verify.suite.results import Outcome

_FILE = click.Path(dir_okay=False, path_type=Path)


def _read_if_present(path: Path) -> Baseline:
    return read_baseline(path) if os.path.exists(path) else {}


def _update(path: Path, selection: Selection, outcomes: Sequence[Outcome]) -> None:
    records = {selection.key(outcome.entry): record_of(outcome) for outcome in outcomes}
    with updating(path):
        latest = _read_if_present(path)
        replaced = selection.replaced(latest)
        write_baseline(path, {k: v for k, v in latest.items() if k not in replaced} | records)


def _sharpened(
    selection: Selection, baseline: Baseline, outcomes: list[Outcome], sweep: Sweep
) -> list[Outcome]:
    """Claims whose enclosures cannot tell how a value has moved run again, with that question."""
    found = findings(selection, baseline, outcomes, accepted=False)
    entries = [each.outcome.entry for each in found if each.outcome and questions_of([each])]
    if not entries:
        return outcomes
    again = {o.entry.id: o for o in run_selection(entries, questions=questions_of(found), **sweep)}
    return [again.get(outcome.entry.id, outcome) for outcome in outcomes]


@click.command("audit")
@targets_argument
@click.option("--baseline", "path", default="reports/baseline.json", type=_FILE, show_default=True)
@click.option("--update", is_flag=True, help="Accept the changes, and write them to the baseline.")
@click.option("--junit", type=_FILE, help="Also write the results as JUnit XML.")
@sweep_options
def command(
    targets: tuple[str, ...], path: Path, update: bool, junit: Path | None, **sweep: Unpack[Sweep]
) -> int:
    """Run claims and fail if any is weaker than in the baseline. With no target, the built-in
    suite. Only the selected claims are compared and updated."""
    if junit is not None:
        if junit.resolve() == path.resolve() or junit.suffix == ".py":
            raise InputError(f"--junit {junit} would overwrite the baseline or a Python file")
        require_writable(junit)
        retract_junit(junit)
    if update:
        require_writable(path)
    baseline = _read_if_present(path) if update else read_baseline(path)
    selection = Selection(targets, baseline, path)
    outcomes = run_selection(selection.entries, questions={}, **sweep)
    if not update:
        outcomes = _sharpened(selection, baseline, outcomes, sweep)
    found = findings(selection, baseline, outcomes, accepted=update)
    lines = audit_lines(found)
    if update and any(outcome.error for outcome in outcomes):
        lines.append(printable(f"{path} is left as it was, because of the errors."))
    elif update:
        _update(path, selection, outcomes)
        lines.append(printable(f"Baseline: {path}"))
    elif not selection.held(baseline):
        what = "these claims" if targets else "the built-in suite; name your files or folders"
        lines.append(printable(f"Nothing was compared, as {path} has no record of {what}."))
    elif any(finding.needs_accepting for finding in found):
        lines.append("If these changes are meant, accept them with --update.")
    elif any(finding.is_of_format_1 for finding in found):
        lines.append("Run it with --update, so that points, weights and trust are compared too.")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        lines += annotations(found, path)
    print_lines(lines)
    if junit is not None:
        write_bytes(junit, junit_xml(found))
    append_summary(found)
    return worst_exit_code(finding.exit_code for finding in found)
