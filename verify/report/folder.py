"""The output folder. Each file that netproof writes says so at its top; no other is touched."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from verify.formats.files import write_bytes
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


def _numbered(stem: str, files: int) -> list[str]:
    return [f"{stem}.json"] if files == 1 else [f"{stem}.{n}.json" for n in range(1, files + 1)]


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
        folder, taken, tries = (
            f"certificates/{file_name(outcome.entry.id)}",
            set[str](),
            Counter[str](),
        )
        for instance in outcome.everything:
            label = instance.label.replace(" ", "") or ("all" if outcome.general else "proof")
            # Parameters may print alike, as lambdas do, and must not share a file.
            while True:
                tries[label] += 1
                stem = file_name(label if tries[label] == 1 else f"{label} ({tries[label]})")
                if taken.isdisjoint(names := _numbered(stem, len(instance.certificates))):
                    break
            taken.update(names)
            self.certificates[id(instance)] = [
                self.write(f"{folder}/{name}", data).relative_to(self.root).as_posix()
                for name, data in zip(names, instance.certificates)
            ]


class UntouchedFolder(OutputFolder):
    """Tells where files would go, and writes none."""

    def write(self, name: str, data: bytes) -> Path:
        return self.place(name)


def file_stem(command: str, targets: Sequence[str], settings: Sequence[str]) -> str:
    """Each command and selection has files of its own, so that none replaces another's."""
    selection = (Path(target).name.removesuffix(".py") for target in targets)
    return file_name("-".join([command, *selection, *settings]))
