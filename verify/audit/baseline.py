"""The baseline file: records by family and claim, one line to an instance.

A built-in family goes by its name, and a user's by its file's path from the baseline's folder.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from verify.audit.records import Record, read_record, table, write_record
from verify.formats.files import parse_json, read_json, write_bytes
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.fields import fields, integer

FORMAT = 2  # a record of format 1 is one of format 2 that has no fingerprints
_DEEPEST_INDENT = 4


class Key(NamedTuple):
    source: str
    name: str

    @property
    def is_built_in(self) -> bool:
        return not self.source.endswith(".py")

    @property
    def id(self) -> str:
        return f"{self.source.rpartition('/')[2].removesuffix('.py')}.{self.name}"


Baseline = dict[Key, Record]


def _from_json(document: object) -> Baseline:
    version = integer(table(document, "baseline").get("format"), "format", 1, 10**9)
    if version > FORMAT:
        raise InputError(f"format: version {version} needs a newer netproof")
    families = fields(document, "baseline", "format families")["families"]
    baseline = {}
    for source, claims in table(families, "families").items():
        if not source.isprintable():
            raise InputError(f"families: {quoted(source)} names no family or file")
        for name, claim in table(claims, source).items():
            with located((key := Key(source, name)).id):
                baseline[key] = read_record(claim)
    return baseline


def read_baseline(path: Path) -> Baseline:
    if not os.path.exists(path):
        raise InputError(f"{path}: there is no baseline; write one with `netproof audit --update`")
    try:
        document = read_json(path)
        with located(str(path)):
            return _from_json(document)
    except InputError as error:
        raise InputError(f"{error}. Restore the baseline, or delete it and use --update") from None


def _text(value: object, indent: str = "") -> str:
    """JSON with a line for each statement and each instance."""
    if not isinstance(value, dict) or not value or len(indent) > _DEEPEST_INDENT:
        return json.dumps(value)
    lines = (f"{indent} {json.dumps(k)}: {_text(v, indent + ' ')}" for k, v in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def write_baseline(path: Path, baseline: Baseline) -> None:
    families: dict[str, dict[str, object]] = {}
    for key in sorted(baseline):
        families.setdefault(key.source, {})[key.name] = write_record(baseline[key])
    data = f"{_text({'format': FORMAT, 'families': families})}\n".encode()
    with located(f"{path}: cannot be updated"):
        _from_json(parse_json(data))  # never replace a baseline by one that cannot be read
    write_bytes(path, data)


@contextmanager
def updating(path: Path) -> Iterator[None]:
    """Two updates of different selections take turns, so that neither undoes the other."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # not every file system locks folders
                path.resolve().parent.mkdir(parents=True, exist_ok=True)
                folder = os.open(path.resolve().parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield
