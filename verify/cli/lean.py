"""What the commands do with Lean: `export --out NAME.lean`, and `--lean`."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shlex import quote
from typing import NamedTuple

import click

from verify.cli.common import Progress, print_lines
from verify.cli.sweep import Sweep
from verify.formats.files import write_bytes
from verify.kernel.errors import InputError
from verify.lean.checking import lean_program, objection_to
from verify.lean.export import Export, export_theorem, read_theorem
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
    numbers = defaultdict[str, list[str]](list)
    for number, why in export.refusals.items():
        numbers[why].append(str(number))
    if export.size == 1:
        return "".join(numbers)
    return "; ".join(f"statement {', '.join(each)}: {why}" for why, each in numbers.items())


def _is_theorem(entry: Entry) -> bool:
    return bool(entry.claim.ranges or entry.claim.general)


def write_theorem(
    target: str, settings: tuple[str, ...], out: Path, timeout: float, *, is_partial: bool
) -> int:
    if len(entries := select([target])) != 1:
        names = (each.id for each in entries if _is_theorem(each))
        raise InputError(f"{target}: name one theorem: {', '.join(names) or 'it has none'}")
    (entry,) = entries
    with entry.family.running(entry.id):
        stated = read_theorem(entry.claim, entry.id, overrides_for(entry.claim, settings))
    with Progress("writing the proof"):
        export = export_theorem(stated, timeout, is_partial=is_partial)
    if (verdict := export.failure) is not None:
        print_lines([printable(f"{entry.id}: {verdict!r}"), "No file was written."])
        return exit_code(verdict.status)
    if not export.text:
        hint = ". --partial leaves that out" * (len(export.refusals) < export.size)
        raise InputError(f"{entry.id} cannot be written in Lean: {_reasons(export)}{hint}")
    write_bytes(out, export.text.encode())
    lines = [f"It has {export.share}. Left out: {_reasons(export)}"] if export.refusals else []
    print_lines(map(printable, [f"Wrote {out}; check it with: lean {quote(str(out))}", *lines]))
    return AS_EXPECTED


class Checked(NamedTuple):
    attachments: dict[str, list[Attachment]]
    lines: list[str]
    exit_code: int


UNCHECKED = Checked({}, [], AS_EXPECTED)


def _export(entry: Entry, settings: tuple[str, ...], timeout: float) -> Export:
    try:
        with entry.family.running(entry.id):
            values = overrides_for(entry.claim, settings)
            own = {name: values[name] for name in entry.claim.parameter_names if name in values}
            stated = read_theorem(entry.claim, entry.id, own)
    except InputError as error:
        return Export("", 1, {1: str(error)})
    return export_theorem(stated, timeout, is_partial=True)


def check_theorems(
    outcomes: Sequence[Outcome],
    settings: tuple[str, ...],
    folder: OutputFolder,
    sweep: Sweep,
) -> Checked:
    """Only a file that Lean has accepted is attached to a report."""
    entries = [o.entry for o in outcomes if o.status == "proved" and _is_theorem(o.entry)]
    attachments, lines, code = dict[str, list[Attachment]](), list[str](), AS_EXPECTED
    with Progress("asking Lean"):
        # All are written first: the search forks, which is not safe beside threads.
        exports = [_export(entry, settings, sweep["timeout"]) for entry in entries]
        with ThreadPoolExecutor(sweep["jobs"] or os.cpu_count()) as pool:
            objections = list(pool.map(_objection, exports))
    for entry, export, objection in zip(entries, exports, objections):
        if not export.text:
            why = _reasons(export) if export.failure is None else repr(export.failure)
            lines.append(f"{entry.id}: not written in Lean: {why}")
            continue
        path = folder.write(f"lean/{file_name(entry.id)}.lean", export.text.encode())
        if objection:
            lines.append(f"{entry.id}: Lean does not accept {path}: {objection}")
            code = OPEN
            continue
        words = f"{export.share} " * bool(export.refusals) + "checked by Lean"
        attachments[entry.id] = [Attachment(words, path.relative_to(folder.root).as_posix())]
        lines.append(f"{entry.id}: {words}: {path}")
    lines = lines or ["There is no proved theorem for Lean to check."]
    return Checked(attachments, list(map(printable, lines)), code)


def _objection(export: Export) -> str:
    return export.text and objection_to(export.text, _SECONDS_FOR_LEAN)
