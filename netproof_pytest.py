"""Collects claims as pytest tests.

pytest loads this module in every project where netproof is installed, and such a project may have a
`verify` of its own. So it stands outside the package, and imports none of it until a file turns out
to hold a claim.
"""

from __future__ import annotations

import re
import sys
from argparse import ArgumentTypeError
from collections.abc import Generator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from verify.suite.loading import Entry, Family
    from verify.suite.tasks import Terms

_TERMS: pytest.StashKey[Terms] = pytest.StashKey()
_FAMILY: pytest.StashKey[Family] = pytest.StashKey()
_NOTE = "netproof"
_DECLARATION = re.compile(rb"@\s*(\w+\.)?(claim|theorem)\b|\b(claim|theorem)(\(| as )")
_IMPORT = re.compile(rb"\b(from\s+verify\s+import|import\s+([\w.]+\s*,\s*)*verify)\b")
_IMPORTED = re.compile(rb"(?m)^\s*(?:from|import) (.*)")


def _seconds(text: str) -> float:
    if not float(text) > 0:
        raise ArgumentTypeError("must be a positive number of seconds")
    return float(text)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("netproof").addoption(
        "--claim-timeout",
        type=_seconds,
        metavar="S",
        help="Seconds for each instance of a claim, after which it is undecided.",
    )


def _terms(config: pytest.Config) -> Terms:
    from verify.suite.cache import cache_folder
    from verify.suite.tasks import Terms

    if _TERMS not in config.stash:
        store, timeout = getattr(config, "cache", None), config.getoption("claim_timeout")
        terms = Terms(cache=store and cache_folder(store.mkdir("netproof")), certify=False)
        config.stash[_TERMS] = terms if timeout is None else terms._replace(timeout=timeout)
    return config.stash[_TERMS]


class ClaimItem(pytest.Item):
    """Passes if the claim's verdict, over its whole sweep, is the expected one."""

    entry: Entry

    def runtest(self) -> None:
        from verify.kernel.errors import InputError
        from verify.report.text.strength import verdict_word
        from verify.report.text.verdicts import verdict_lines
        from verify.report.text.words import printable
        from verify.suite.tasks import run_here

        try:
            outcome = run_here(self.entry, _terms(self.config))
        except InputError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        if outcome.error:
            pytest.fail(printable(outcome.error), pytrace=False)
        if outcome.exit_code:
            shown = outcome.telling
            heading = verdict_word(outcome) + f" at {shown.label}" * bool(shown.label)
            lines = [printable(heading), *verdict_lines(shown.verdict)]
            pytest.fail("\n".join(lines), pytrace=False)
        if outcome.is_settled:
            self.user_properties.append((_NOTE, f"{self.entry.id}: {verdict_word(outcome)}"))

    def reportinfo(self) -> tuple[Path, int, str]:
        file, line = self.entry.place
        return file, line - 1, self.entry.id


def _source(file: Path) -> bytes:
    try:
        return file.read_bytes().replace(b"\0", b"")  # so that UTF-16 is refused, not overlooked
    except OSError:
        return b""


@cache
def _uses_netproof(folder: Path, root: Path) -> bool:
    """A file there imports `verify`, and the project has no other module of that name."""
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(root)] or [folder]
    if not any(_IMPORT.search(_source(file)) for each in above for file in each.glob("*.py")):
        return False
    found = PathFinder.find_spec("verify", [*map(str, above), *sys.path])
    origin = found and found.origin
    return not origin or Path(origin).with_name("api").joinpath("statements", "claims.py").exists()


def _may_declare(file: Path, seen: set[Path]) -> bool:
    """It makes claims, or imports a neighbour that may make them for it. No other script runs."""
    seen.add(file)
    if _DECLARATION.search(source := _source(file)):
        return True
    names = {name for line in _IMPORTED.findall(source) for name in re.findall(rb"\w{1,99}", line)}
    places = [file.with_name(name.decode()) for name in names]
    near = (each for p in places for each in (p.with_suffix(".py"), *p.glob("**/*.py")))
    return any(each not in seen and _may_declare(each, seen) for each in near)


class ClaimFile(pytest.Module):
    """A file that pytest would pass over for its name. Only its claims are tests."""

    def istestfunction(self, obj: object, name: str) -> bool:
        return False

    def istestclass(self, obj: object, name: str) -> bool:
        return False


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, Any, Any]:
    collectors = yield
    if (
        file_path.suffix == ".py"
        and file_path.name != "conftest.py"
        and not any(type(each) is pytest.Module for each in collectors)
        and _uses_netproof(file_path.parent, parent.config.rootpath)
        and _may_declare(file_path, set())
    ):
        collectors.append(ClaimFile.from_parent(parent, path=file_path))
    return collectors


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for report in terminalreporter.stats.get("passed", ()):
        for name, note in getattr(report, "user_properties", ()):
            if name == _NOTE:
                terminalreporter.write_line(str(note))


def pytest_enter_pdb() -> None:
    """A claim that waits in the debugger does not hang."""
    if alarms := sys.modules.get("verify.suite.alarm"):
        alarms.disarm()


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> list[pytest.Item] | None:
    claims = sys.modules.get("verify.api.statements.claims")
    if claims is None or not isinstance(collector, pytest.Module):
        return None
    # Not isinstance, which would wake another project's lazy proxies.
    if type(obj) is not claims.Claim and name != claims.DECLARED:
        return None
    from verify.kernel.errors import InputError
    from verify.suite.loading import Entry, Family

    family = collector.stash.setdefault(
        _FAMILY, Family(collector.path.stem, collector.obj.__name__, collector.obj)
    )
    try:
        claim = family.claims.get(name)
    except InputError as error:
        raise collector.CollectError(str(error)) from None
    if claim is None:
        return []  # imported from another file, or the list of all
    item = ClaimItem.from_parent(collector, name=name)
    item.entry = Entry(family, name, claim)
    return [item]
