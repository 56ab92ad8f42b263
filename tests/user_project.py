"""A folder of claim files, and the command run in it."""

import sys
from textwrap import dedent
from typing import NamedTuple

import pytest

from verify.cli import exit_code_of, sweep
from verify.suite.loading import load_family
from verify.suite.tasks import run_here

PRELUDE = """\
import os, signal, time
from fractions import Fraction as F
from pathlib import Path
from verify import Box, Network, claim, exact, inputs, relu, sup_error

def square(m, flaw=0):
    (x,) = inputs("x")
    tooth, total = x, x
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - F(1, 2))
        total = total - tooth * (F(1, 4**k) - flaw * (k == m))
    return Network([x], [total])

def error(m, flaw=0):
    return sup_error(square(m, flaw), "x^2", on=Box(x=(0, 1)))
"""


class Result(NamedTuple):
    code: int
    out: str
    err: str


class Project:
    """A user's folder, which is the working folder too."""

    def __init__(self, root, capture):
        self.root, self._capture = root, capture
        self.baseline = root / "reports/baseline.json"

    def write(self, source, name="paper.py"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PRELUDE + dedent(source), encoding="utf-8")
        load_family.cache_clear()
        return path

    def __call__(self, *arguments):
        load_family.cache_clear()
        return Result(exit_code_of(list(map(str, arguments))), *self._capture.readouterr())

    def audit_change(self, before, after, *options):
        self.write(before)
        assert self("audit", "paper.py", "--update").code != 2
        self.write(after)
        return self("audit", "paper.py", *options)

    @staticmethod
    def command(*arguments):
        return [sys.executable, "-m", "verify", *arguments]


@pytest.fixture
def project(tmp_path, monkeypatch, capfd):
    (root := tmp_path / "project").mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("NETPROOF_CACHE", str(tmp_path / "cache"))
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    return Project(root, capfd)


@pytest.fixture
def quick(project, monkeypatch):
    """A project whose claims run in this process, which saves starting workers."""

    def run_claims(entries, terms, finished, **options):
        outcomes = [run_here(entry, terms) for entry in entries]
        for outcome in outcomes:
            finished(outcome)
        return outcomes

    monkeypatch.setattr(sweep, "run_claims", run_claims)
    return project
