"""An audit in GitHub Actions: annotations on the claims' lines, and a job summary."""

import os
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from verify.audit.findings import Finding, tally
from verify.kernel.errors import InputError
from verify.report.markup.markdown import escaped
from verify.report.text.terminal import closing_lines
from verify.report.text.words import printable

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_MOST_ANNOTATIONS = 10  # that GitHub shows for one step
_SUMMARY_BYTES = 2**20 - 2**14  # GitHub drops a step's summary above 1 MiB
_LONGEST_NOTE, _LONGEST_MESSAGE = 500, 4000


def _clipped(text: str, longest: int = _LONGEST_NOTE) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def repository_path(file: Path) -> str:
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _annotation(finding: Finding, baseline: Path) -> str:
    """On the baseline, if the claim's file is gone."""
    file = finding.file if finding.file and os.path.exists(finding.file) else None
    properties = {
        "file": repository_path(file or baseline.resolve()),
        "line": str(finding.line or 1),
        "title": finding.id,
    }
    place = ",".join(f"{k}={printable(v).translate(_PROPERTY)}" for k, v in properties.items())
    message = "\n".join(f"{kind}: {_clipped(text)}" for kind, text in finding.notes())
    return f"::error {place}::{_clipped(message, _LONGEST_MESSAGE).translate(_MESSAGE)}"


def annotations(found: Sequence[Finding], baseline: Path) -> Iterator[str]:
    """One for each claim that fails. If that is too many, the last one names the rest."""
    failing = [finding for finding in found if finding.exit_code]
    shown = len(failing) if len(failing) <= _MOST_ANNOTATIONS else _MOST_ANNOTATIONS - 1
    yield from (_annotation(finding, baseline) for finding in failing[:shown])
    if rest := failing[shown:]:
        names = _clipped(printable(", ".join(finding.id for finding in rest)), _LONGEST_MESSAGE)
        yield f"::error title={len(rest)} more claims fail::{names.translate(_MESSAGE)}"


def summary(found: Sequence[Finding], room: int) -> str:
    """In at most about `room` bytes. Each claim gets its first row before any gets a second."""
    rows = [
        (rank, f"| {escaped(finding.id)} | {kind} | {escaped(_clipped(text))} |")
        for finding in sorted(found, key=lambda finding: not finding.exit_code)
        for number, (kind, text) in enumerate(finding.notes())
        for rank in [(not finding.exit_code, number)]
    ]
    order = sorted(range(len(rows)), key=lambda index: rows[index][0])
    sizes = accumulate(len(rows[index][1].encode()) + 2 for index in order)
    kept = [rows[index][1] for index in sorted(i for i, size in zip(order, sizes) if size <= room)]
    lines = ["## netproof audit", "", tally(found), ""]
    outcomes = [finding.outcome for finding in found if finding.outcome is not None]
    lines += [" ".join(closing_lines(outcomes, ())), ""] if outcomes else []
    if kept:
        lines += ["| Claim | Change | Detail |", "|---|---|---|", *kept, ""]
    if len(rows) > len(kept):
        lines += [f"The log has {len(rows) - len(kept)} more.", ""]
    return "\n".join(lines) + "\n"


def append_summary(found: Sequence[Finding]) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                # Half, so that a later audit in the same step finds room too.
                file.write(summary(found, (_SUMMARY_BYTES - file.tell()) // 2))
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
