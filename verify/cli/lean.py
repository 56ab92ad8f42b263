"""What the commands do with Lean: `export --out NAME.lean`, and `--lean`."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from verify.cli.common import Progress, print_lines
from verify.cli.sweep import Sweep
from verify.formats.files import write_bytes
from verify.kernel.errors import InputError
from verify.lean.checking import lean_program, objection_to
from verify.lean.export import Export, export_theorem
from verify.report.contents.report import Attachment
from verify.report.folder import OutputFolder, file_name
from verify.report.text.words import printable
from verify.suite.exit_codes import AS_EXPECTED, OPEN, exit_code
from verify.suite.loading import Entry, select
from verify.suite.results import Outcome
from verify.suite.tasks import overrides_for

_SECONDS_FOR_LEAN = 600.0


def _require_lean(_: click.Context, __: click.Parameter, is_wanted: bool) -> bool:
    return is_wanted and bool(lean_program())


lean_option = click.option(
    "--lean",
    is_flag=True,
    callback=_require_lean,
    help="Write each proved theorem in Lean 4 where that can be done, and have lean check it.",
)


def _reasons(export: Export) -> str:
    return "; ".join(f"statement {number}: {why}" for number, why in export.refusals.items())


def write_theorem(
    target: str, settings: tuple[str, ...], only: Collection[int], out: Path, timeout: float
) -> int:
    if len(entries := select([target])) != 1:
        names = (each.id for each in entries if each.claim.ranges or each.claim.general)
        raise InputError(f"{target}: name one theorem: {', '.join(names) or 'it has none'}")
    (entry,) = entries
    with entry.family.running(entry.id), Progress("writing the proof"):
        values = overrides_for(entry.claim, settings)
        export = export_theorem(entry.claim, entry.id, values, timeout, only=only)
    if (verdict := export.failure) is not None:
        print_lines([printable(f"{entry.id}: {verdict!r}"), "No file was written."])
        return exit_code(verdict.status)
    if not export.text:
        hint = "Nothing was written; --statement N picks statements by their number"
        raise InputError(f"{entry.id} cannot be written in Lean: {_reasons(export)}. {hint}")
    write_bytes(out, export.text.encode())
    print_lines([printable(f"Wrote {out}; check it with: lean {out}")])
    return AS_EXPECTED


class Checked(NamedTuple):
    attachments: dict[str, list[Attachment]]
    lines: list[str]
    exit_code: int


UNCHECKED = Checked({}, [], AS_EXPECTED)


def _export(entry: Entry, settings: tuple[str, ...], timeout: float) -> Export:
    with entry.family.running(entry.id):
        values = overrides_for(entry.claim, settings)
        own = {name: each for name, each in values.items() if name in entry.claim.parameter_names}
        try:
            return export_theorem(entry.claim, entry.id, own, timeout, in_part=True)
        except InputError as error:
            return Export("", (), {1: str(error)})


def check_theorems(
    outcomes: Sequence[Outcome],
    settings: tuple[str, ...],
    folder: OutputFolder,
    sweep: Sweep,
) -> Checked:
    """Only a file that Lean has accepted is attached to a report."""
    entries = [o.entry for o in outcomes if o.status == "proved" and o.scope == "all"]
    entries = [each for each in entries if each.claim.ranges or each.claim.general]
    attachments, lines, code = dict[str, list[Attachment]](), list[str](), AS_EXPECTED
    with Progress("asking Lean"), ThreadPoolExecutor(sweep["jobs"] or os.cpu_count()) as pool:
        waiting = []
        for entry in entries:
            export = _export(entry, settings, sweep["timeout"])
            if export.text:
                path = folder.write(f"lean/{file_name(entry.id)}.lean", export.text.encode())
                answer = pool.submit(objection_to, export.text, _SECONDS_FOR_LEAN)
                waiting.append((entry, export, path, answer))
            else:
                lines.append(f"{entry.id}: not written in Lean: {_reasons(export) or 'undecided'}")
        for entry, export, path, answer in waiting:
            if objection := answer.result():
                lines.append(f"{entry.id}: Lean does not accept {path}: {objection}")
                code = OPEN
                continue
            words, size = "checked by Lean", len(export.written) + len(export.refusals)
            if export.refusals:
                words = f"{len(export.written)} of its {size} statements {words}"
            attachments[entry.id] = [Attachment(words, path.relative_to(folder.root).as_posix())]
            lines.append(f"{entry.id}: {words}: {path}")
    return Checked(attachments, list(map(printable, lines)), code)
