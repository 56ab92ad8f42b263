"""From files, folders and ids to claims."""

from __future__ import annotations

import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from verify.api import Claim, Network, Undecided
from verify.api.statements.claims import DECLARED, Uncheckable
from verify.formats.files import read_bytes
from verify.kernel.errors import InputError, quoted
from verify.suite.discovery import claim_files as claim_files
from verify.suite.discovery import set_aside
from verify.suite.imports import Imports, packages_of
from verify.suite.user_code import user_code

BUILT_IN = "constructions"
Origin = str | Path  # a module's name, or a user's file


class NoSuchClaim(InputError):
    """A target names nothing. To an audit that knows the target, it is a deletion."""


@dataclass(frozen=True, eq=False)
class Family:
    """One file's claims and constructions."""

    name: str
    origin: Origin
    module: ModuleType
    imports: Imports | None = None  # of a user's file
    working_folder: str = "."  # another if the file changed to it while it was loaded

    @property
    def text(self) -> str:
        return inspect.getdoc(self.module) or ""

    @cached_property
    def claims(self) -> dict[str, Claim]:
        members = vars(self.module).items()
        claims = {n: c for n, c in members if isinstance(c, Claim) and self._owns(c, c.function)}
        named = set(claims.values())
        for declared in vars(self.module).get(DECLARED, ()):
            if declared not in named:
                file, line = Entry(self, declared.name, declared).place
                raise InputError(
                    f"{file}:{line}: the claim {declared.name} would never be checked; give it a "
                    "top-level name that nothing else takes, with @claim above any other decorator"
                )
        return claims

    @property
    def constructions(self) -> dict[str, Callable[..., Network]]:
        members = vars(self.module).items()
        marked = ((n, f) for n, f in members if getattr(f, "is_construction", False) is True)
        return {name: build for name, build in marked if self._owns(build, build)}

    @property
    def uncheckable(self) -> list[Uncheckable]:
        groups = (v if type(v) in (list, tuple) else [v] for v in vars(self.module).values())
        return list(dict.fromkeys(e for g in groups for e in g if isinstance(e, Uncheckable)))

    def _owns(self, member: object, function: Callable[..., object]) -> bool:
        """False for what was merely imported from another family."""
        home = f"{function.__module__}."
        namespace = getattr(function, "__globals__", {})
        imported = namespace.get(function.__name__) is member
        return home.startswith(f"{self.module.__name__}.") or not imported

    @contextmanager
    def running(self, what: str) -> Iterator[None]:
        """The context in which to call this family's code."""
        file = Path(self.module.__file__ or "")
        with user_code(file, what, self.imports), chdir(self.working_folder):
            yield


class Entry(NamedTuple):
    family: Family
    name: str
    claim: Claim

    @property
    def id(self) -> str:
        return f"{self.family.name}.{self.name}"

    @property
    def place(self) -> tuple[Path, int]:
        """The file and the line at which the claim is defined."""
        code = getattr(inspect.unwrap(self.claim.function), "__code__", None)
        if code is None:
            return Path(self.family.module.__file__ or ""), 1
        return Path(code.co_filename), code.co_firstlineno


@cache
def load_family(origin: Origin) -> Family:
    if isinstance(origin, str):
        return Family(origin.rpartition(".")[2], origin, import_module(origin))
    # Under a name of its own, so that a file called verify.py hides nothing.
    module = ModuleType(f"netproof_claims_{len(sys.modules)}_{origin.stem}")
    module.__file__ = str(origin)
    if package := ".".join(folder.name for folder in packages_of(origin)):
        module.__spec__ = ModuleSpec(f"{package}.{module.__name__}", None)  # for relative imports
    sys.modules[module.__name__] = module
    source, start = read_bytes(origin), os.getcwd()
    family = Family(origin.stem, origin, module, Imports(origin))
    try:
        with family.running("while loading"):
            exec(compile(source, origin, "exec", dont_inherit=True), vars(module))  # noqa: S102
            return family if os.getcwd() == start else replace(family, working_folder=os.getcwd())
    except Undecided as error:
        raise InputError(f"{origin}: while loading: {error}") from None


def built_in_names() -> list[str]:
    modules = pkgutil.iter_modules(import_module(BUILT_IN).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def is_built_in(target: str) -> bool:
    """`mult.error` is, and a user's `mult.py` and `mult.py::error` are not."""
    file = target.partition("::")[0]
    return not file.endswith(".py") and target.partition(".")[0] in built_in_names()


def locate(target: str) -> tuple[list[Family], str]:
    """The families that `target` names, and the member that it picks, if any."""
    if is_built_in(target):
        family, _, member = target.partition(".")
        return [load_family(f"{BUILT_IN}.{family}")], member
    file, _, member = target.partition("::")
    path = Path(file)
    if file and path.is_dir():
        for folder in set_aside(path):
            print(f"{str(folder)!r} is passed over; name it to run its claims", file=sys.stderr)
        return [load_family(each.resolve()) for each in claim_files(path)], member
    if path.suffix == ".py":
        if not path.exists():
            raise NoSuchClaim(f"{path}: cannot be read: No such file or directory")
        return [load_family(path.resolve())], member
    known = ", ".join(built_in_names())
    raise NoSuchClaim(f"{quoted(target)} is no Python file, folder or family; families: {known}")


def select(targets: Sequence[str]) -> list[Entry]:
    """The claims that `targets` name; with none, the built-in suite."""
    entries: dict[str, Entry] = {}
    for target in targets or built_in_names():
        if targets and is_built_in(target) and any(claim_files(Path(target))):
            raise InputError(
                f"{target} is both built in and a folder here; "
                f"write {target}/ for the folder, or else run from another one"
            )
        families, member = locate(target)
        names = [(f, name) for f in families for name in ([member] if member else f.claims)]
        chosen = [Entry(f, name, f.claims[name]) for f, name in names if name in f.claims]
        if not chosen and targets:
            known = [f"{family.name}.{name}" for family in families for name in family.claims]
            hint = f"known: {', '.join(known)}" if known else "mark one with @claim"
            raise NoSuchClaim(f"{target}: no such claim; {hint}")
        for entry in chosen:
            if (other := entries.setdefault(entry.id, entry)).family is not entry.family:
                origins = f"{other.family.origin} and {entry.family.origin}"
                raise InputError(f"{origins} both define {entry.id}; rename one of them")
    return list(entries.values())
