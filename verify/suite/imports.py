"""Each claim file imports as if it were alone in the process.

Two files may each have a `helpers.py`, or configure the same one differently. If they shared it,
one would be checked on the other's networks, depending on which worker ran what.
"""

import os
import pkgutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import takewhile
from pathlib import Path
from types import ModuleType


def packages_of(file: Path) -> list[Path]:
    """The folders of the packages that `file` is in, the outermost first."""
    return list(takewhile(lambda each: os.path.isfile(each / "__init__.py"), file.parents))[::-1]


def import_roots(file: Path) -> list[Path]:
    """Where it finds the user's modules: beside itself, and beside its outermost package."""
    return [file.parent, *(package.parent for package in packages_of(file)[:1])]


def _top(name: str) -> str:
    return name.partition(".")[0]


def _take(tops: Collection[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if _top(name) in tops] if tops else []
    return {name: sys.modules.pop(name) for name in names}


def _file_of(name: str) -> str:
    return str(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")


def _is_found_in(folder: Path, name: str) -> bool:
    file = Path(_file_of(name))
    return file.parent == folder or file.is_relative_to(folder / _top(name))


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


class Imports:
    """One file's import path, and the modules that it has imported, other than libraries."""

    def __init__(self, file: Path) -> None:
        self._file, self._roots = file, import_roots(file)
        self._path = [*map(str, self._roots), *sys.path]
        self._modules: dict[str, ModuleType] = {}
        self._tops: set[str] = set()

    @cached_property
    def _neighbours(self) -> set[str]:
        names = {module.name for module in pkgutil.iter_modules([str(self._file.parent)])}
        names.update(package.name for package in packages_of(self._file)[:1])
        return names - sys.stdlib_module_names - {"verify", "__main__"}

    def _is_near(self, name: str) -> bool:
        return any(_is_found_in(root, name) for root in self._roots)

    def _is_library(self, name: str) -> bool:
        file = _file_of(name)
        if file.endswith(tuple(EXTENSION_SUFFIXES)):
            return True  # compiled code cannot be loaded twice
        if not file or self._is_near(name):
            return False
        return _is_installed(file) or any(_is_found_in(Path(each), name) for each in sys.path)

    @contextmanager
    def active(self) -> Iterator[None]:
        # A neighbour comes first, even if the built-in `constructions` has been loaded already.
        hidden = _take({n for n in self._neighbours if n in sys.modules and not self._is_near(n)})
        sys.modules.update(self._modules)
        loaded, path, wrote_bytecode = set(sys.modules), sys.path[:], sys.dont_write_bytecode
        sys.path[:] = [*self._path, *(each for each in path if each not in self._path)]
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            added = [each for each in sys.path if each not in path and each not in self._path]
            self._path = list(dict.fromkeys(sys.path))
            sys.path[:] = [*path, *filter(_is_installed, added)]  # a library may extend it too
            for each in self._path:
                if not os.path.isabs(each):  # "lib" is another folder after a change of folder
                    sys.path_importer_cache.pop(each, None)
            fresh = sys.modules.keys() - loaded
            shared = {_top(name) for name in fresh if self._is_library(name)}
            own = {_top(name) for name in fresh if _file_of(name)} & fresh
            self._tops |= own - shared
            self._modules = _take(self._tops)
            sys.modules.update(hidden)
