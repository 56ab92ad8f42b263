"""Which files of a folder may hold claims. They are only read, since other scripts must not run."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from verify.formats.files import read_bytes
from verify.suite.imports import import_roots

_MENTION = re.compile(rb"(?<!dis)claim|theorem")  # not a licence's disclaimer
_MAKERS = ("claim", "theorem")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def _speaks_of_claims(file: Path) -> bool:
    """Also in UTF-16, so that such a file is refused and not overlooked."""
    return _MENTION.search(read_bytes(file).replace(b"\0", b"")) is not None


def _tree(file: Path) -> ast.Module:
    source = read_bytes(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        # Any word may be a module that it imports. If that makes claims, the error is reported.
        words = {word.decode() for word in re.findall(rb"\w{1,99}", source.replace(b"\0", b""))}
        return ast.Module([ast.Import([ast.alias(word) for word in words])], [])


def _makes_claims_for_others(tree: ast.Module) -> bool:
    """Whether it uses `claim` otherwise than to mark its own top-level functions."""
    marks = (mark for node in tree.body for mark in getattr(node, "decorator_list", ()))
    own = {getattr(mark, "func", mark) for mark in marks}
    return any(
        node.name in _MAKERS and node.asname
        if isinstance(node, ast.alias)
        else getattr(node, "id", getattr(node, "attr", "")) in _MAKERS and node not in own
        for node in ast.walk(tree)
    )


def _imported(file: Path, tree: ast.Module, roots: list[Path]) -> Iterator[Path]:
    """The user's own modules that `file` imports."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        for root in file.parents[level - 1 : level] if level else roots:
            for alias in node.names:
                path = root
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    path /= part
                    yield from filter(
                        os.path.isfile, (path.with_suffix(".py"), path / "__init__.py")
                    )


def _imports_a_maker(file: Path) -> bool:
    roots = import_roots(file)
    pending, seen = [file], {file}
    while pending:
        tree = _tree(module := pending.pop())
        if _makes_claims_for_others(tree):
            return True
        pending += (fresh := set(_imported(module, tree, roots)) - seen)
        seen |= fresh
    return False


def _is_passed_over(folder: Path) -> bool:
    return folder.name[0] in "._" or any(os.path.exists(folder / n) for n in _ENVIRONMENT_MARKS)


def claim_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Python files that speak of claims or import a module that makes them, also behind links."""
    real = folder.resolve()
    if not folder.is_dir() or any(each.is_relative_to(real) for each in above):
        return  # a link that leads back up
    for path in sorted(folder.iterdir(), key=lambda path: (os.path.isdir(path), path.name)):
        if os.path.isdir(path):
            if not _is_passed_over(path):
                yield from claim_files(path, (*above, real))
        elif path.suffix == ".py" and path.name[0] != "." and _may_hold_claims(path):
            yield path


def _may_hold_claims(file: Path) -> bool:
    return _speaks_of_claims(file) or _imports_a_maker(file.resolve())


def set_aside(folder: Path) -> Iterator[Path]:
    """The folders whose names start with _, and so are passed over, though they may hold claims."""
    for parent, names, _ in os.walk(folder):
        inside = [Path(parent, name) for name in sorted(names)]
        yield from (each for each in inside if each.name[0] == "_" and any(claim_files(each)))
        names[:] = [each.name for each in inside if not _is_passed_over(each)]
