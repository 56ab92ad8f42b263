"""The files that a user's claims need on another machine, and no others."""

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from verify.formats.files import read_bytes
from verify.suite.imports import import_roots, packages_of


def _modules(root: Path, dotted: str) -> Iterator[Path]:
    """Every file that `import dotted` might run."""
    for part in filter(None, dotted.split(".")):
        root /= part
        yield from (root.with_suffix(".py"), root / "__init__.py")


def _mentioned(source: bytes, file: Path, root: Path) -> Iterator[tuple[Path, bool]]:
    """Paths that `source` may read, each with whether it is imported."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = file.joinpath(*[".."] * level) if level else root
            for alias in node.names:
                yield from ((path, True) for path in _modules(base, f"{package}.{alias.name}"))
        elif name := _relative_name(node):
            yield from ((base / name, False) for base in (file.parent, Path.cwd()))


def _relative_name(node: ast.AST) -> str:
    """The path in "nets/a.json", and in `folder / "nets" / "a.json"`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        last = _relative_name(node.right)
        return last and os.path.join(_relative_name(node.left), last)
    text = node.value if isinstance(node, ast.Constant) else None
    return text if isinstance(text, str) and not os.path.isabs(text) else ""


def needed_files(claim_files: Iterable[Path]) -> dict[Path, bytes]:
    """The claim files, the neighbours that they import, and the files that any of these names."""
    files: dict[Path, bytes] = {}
    pending = [
        (start, root)
        for file in claim_files
        for start in (file, *(package / "__init__.py" for package in packages_of(file)))
        for root in import_roots(file)
    ]
    seen = set(pending)
    while pending:
        file, root = pending.pop()
        files[file] = read_bytes(file)
        with suppress(SyntaxError):  # the worker reports it, if the module is ever imported
            for mention, imported in _mentioned(files[file], file, root):
                if not os.path.isfile(path := Path(os.path.normpath(mention))):
                    continue
                if not imported:
                    files[path] = read_bytes(path)
                elif (path, root) not in seen:
                    seen.add((path, root))
                    pending.append((path, root))
    return files
