"""The output folder. Each file that netproof writes says so at its top; no other is touched."""

import re
import zlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from verify.formats.files import json_bytes, write_bytes
from verify.report.contents.sections import Report
from verify.report.markup.markdown import markdown
from verify.report.text.runs import run_json
from verify.suite.results import Outcome

_MARK = re.compile(rb"generator\W{1,12}netproof")
_LONGEST_NAME = 60


def file_name(text: str) -> str:
    """A safe name for `text`; different texts get different names, even where case is ignored."""
    name = re.sub(r"[^a-z0-9_.=,+-]", "_", text.lower())[:_LONGEST_NAME].lstrip(".-")
    return (
        name if name == text and name else f"{name}_{zlib.crc32(text.encode(errors='replace')):08x}"
    )


def is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK.search(file.read(512)) is not None


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.certificates: dict[int, list[str]] = {}

    def place(self, name: str) -> Path:
        """`name`, or a numbered name if someone else's file has that one."""
        wanted = self.root / name
        paths = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
        return next(p for p in paths if not (p.exists() or p.is_symlink()) or is_ours(p))

    def write(self, name: str, data: bytes) -> Path:
        write_bytes(path := self.place(name), data)
        return path

    def keep_certificates(self, outcome: Outcome) -> None:
        for instance in outcome.everything:
            label = instance.label.replace(" ", "") or ("all" if outcome.general else "proof")
            stem = f"certificates/{file_name(outcome.entry.id)}/{file_name(label)}"
            several = len(instance.certificates) > 1
            self.certificates[id(instance)] = [
                self.write(f"{stem}.{number}.json" if several else f"{stem}.json", data)
                .relative_to(self.root)
                .as_posix()
                for number, data in enumerate(instance.certificates, 1)
            ]


class UntouchedFolder(OutputFolder):
    """Tells where files would go, and writes none."""

    def write(self, name: str, data: bytes) -> Path:
        return self.place(name)


def file_stem(command: str, targets: Sequence[str], settings: Sequence[str]) -> str:
    """Each command and selection has files of its own, so that none replaces another's."""
    selection = (Path(target).name.removesuffix(".py") for target in targets)
    return file_name("-".join([command, *selection, *settings]))


def write_run(
    folder: OutputFolder,
    outcomes: Sequence[Outcome],
    targets: Sequence[str],
    settings: Sequence[str],
) -> Path:
    """Write the JSON and the Markdown of `netproof run`, and return the latter's path."""
    stem = file_stem("run", targets, settings)
    folder.write(f"{stem}.json", json_bytes(run_json(outcomes, folder.certificates), indent=1))
    return folder.write(f"{stem}.md", markdown(Report(outcomes, folder.certificates)).encode())
