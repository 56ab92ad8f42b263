"""Reading and writing files, with errors that name the file."""

import gzip
import io
import json
import os
import shutil
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from verify.kernel import limits
from verify.kernel.errors import InputError, located, quoted

LFS_POINTER = b"version https://git-lfs"


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            fits = os.fstat(file.fileno()).st_size <= limits.FILE_BYTES
            data = file.read(limits.FILE_BYTES) if fits else b""
            if file.read(1):  # a pipe has no size to ask for
                raise InputError(f"{path}: larger than the limit of {limits.FILE_BYTES} bytes")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if data.startswith(LFS_POINTER):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")
    return data


def read_unpacked(path: Path) -> bytes:
    """The file's contents, decompressed if its name ends in .gz."""
    data = read_bytes(path)
    if path.suffix.lower() != ".gz":
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a gzip file, or a damaged one: {error}") from None
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"{path}: unpacks to more than the limit of {limits.FILE_BYTES} bytes")
    return data


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quoted(key)} appears twice in one object")
    return document


def _integer(digits: str) -> int | str:
    return int(digits) if len(digits) < 100 else digits


def parse_json(data: bytes) -> Any:
    """Parsed JSON in which decimals and long integers stay text, so that nothing is rounded."""
    # An entry takes some 80 bytes once parsed, however short it is in the file.
    if sum(map(data.count, (b",", b"[", b"{"))) > limits.JSON_ENTRIES:
        raise InputError(f"more than the limit of {limits.JSON_ENTRIES} entries")
    try:
        return json.loads(
            data,
            parse_float=str,
            parse_int=_integer,
            parse_constant=str,
            object_pairs_hook=_without_duplicates,
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        rest = error.doc[error.pos : error.pos + 20]
        found = quoted(rest) if rest else "the end of the file"
        raise InputError(f"{place}: not valid JSON: {error.msg}; found {found}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start}: not UTF-8 text; save the file as UTF-8") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except MemoryError:
        raise InputError("too large for the memory that is free") from None


def read_json(path: Path) -> Any:
    data = read_bytes(path)
    with located(str(path)):
        return parse_json(data)


def require_writable(path: Path) -> None:
    """For use before long work, whose result a mistyped path would lose."""
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    if nearest.is_dir() == (nearest == path):
        cause = "it is a folder" if nearest == path else f"{nearest} is not a folder"
    elif not os.access(nearest, os.W_OK):
        cause = "Permission denied"
    else:
        return
    raise InputError(f"{path}: cannot be written: {cause}")


def write_bytes(path: Path, data: bytes) -> None:
    """Write atomically: a reader sees the old file or the new one, never a part."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe cannot be replaced
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def json_bytes(document: object, *, indent: int | None = None) -> bytes:
    separators = None if indent else (",", ":")
    return json.dumps(document, indent=indent, separators=separators).encode() + b"\n"
