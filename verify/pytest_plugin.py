"""Collects claims as pytest tests.

pytest loads this module in every project where netproof is installed, so it imports nothing of
netproof until a test module turns out to hold a claim.
"""

from __future__ import annotations

import sys
from argparse import ArgumentTypeError
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from verify.suite.loading import Entry, Family
    from verify.suite.tasks import Terms

_TERMS: pytest.StashKey[Terms] = pytest.StashKey()
_FAMILY: pytest.StashKey[Family] = pytest.StashKey()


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
        from verify.report.text.terminal import verdict_word
        from verify.report.text.verdicts import verdict_lines
        from verify.report.text.words import printable
        from verify.suite.tasks import run_here

        try:
            outcome = run_here(self.entry, _terms(self.config))
        except InputError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        if outcome.exit_code:
            shown = outcome.telling
            heading = verdict_word(outcome) + f" at {shown.label}" * bool(shown.label)
            lines = [printable(heading), *verdict_lines(shown.verdict)]
            pytest.fail("\n".join(lines), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        file, line = self.entry.place
        return file, line - 1, self.entry.id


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
