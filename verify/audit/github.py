"""An audit in GitHub Actions: annotations on the claims' lines, and a job summary."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from verify.audit.findings import Finding, tally
from verify.kernel.errors import InputError
from verify.report.markup.markdown import escaped
from verify.report.text.words import printable

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_MOST_ROWS = 500  # GitHub drops a summary above 1 MiB


def repository_path(file: Path) -> str:
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def annotations(found: Sequence[Finding], baseline: Path) -> Iterator[str]:
    """One for each claim that fails; on the baseline, if the claim's file is gone."""
    for finding in found:
        if finding.exit_code:
            file = finding.file if finding.file and os.path.exists(finding.file) else None
            properties = {
                "file": repository_path(file or baseline.resolve()),
                "line": str(finding.line or 1),
                "title": finding.id,
            }
            place = ",".join(
                f"{k}={printable(v).translate(_PROPERTY)}" for k, v in properties.items()
            )
            message = "\n".join(f"{kind}: {text}" for kind, text in finding.notes())
            yield f"::error {place}::{message.translate(_MESSAGE)}"


def summary(found: Sequence[Finding]) -> str:
    rows = [
        f"| {escaped(finding.id)} | {kind} | {escaped(text)} |"
        for finding in sorted(found, key=lambda finding: not finding.exit_code)
        for kind, text in finding.notes()
    ]
    lines = ["## netproof audit", "", tally(found), ""]
    if rows:
        lines += ["| Claim | Change | Detail |", "|---|---|---|", *rows[:_MOST_ROWS], ""]
    if len(rows) > _MOST_ROWS:
        lines += [f"The log has {len(rows) - _MOST_ROWS} more.", ""]
    return "\n".join(lines) + "\n"


def append_summary(found: Sequence[Finding]) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(summary(found))
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
