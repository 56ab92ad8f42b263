"""Theorems for all parameters, as papers state them."""

import json
import runpy
from pathlib import Path

import pytest

from verify import prove
from verify.api.statements.claims import Claim
from verify.api.statements.statement import conjuncts
from verify.cli.replay import replay_certificate
from verify.kernel.certificate import write_certificate

PAPERS = Path(__file__).parents[3] / "shared" / "papers"
FILES = [runpy.run_path(str(path)) for path in sorted(PAPERS.glob("theorems/*.py"))]
THEOREMS = [each for file in FILES for each in file.values() if isinstance(each, Claim)]
THEOREMS.append(runpy.run_path(str(PAPERS / "deep" / "ddfhp_takagi.py"))["height_for_all_m"])


def test_the_theorems_are_there():
    assert len(THEOREMS) >= 10


@pytest.mark.parametrize("theorem", THEOREMS, ids=lambda each: each.name)
def test_it_gets_its_verdict_and_replays(theorem):
    for part in conjuncts([theorem.statement(None)]):
        verdict = prove(part, timeout=120)
        assert verdict.status == theorem.expected
        assert verdict.scope == "all" if verdict else verdict.fails_at and verdict.witness
        document = json.loads(json.dumps(write_certificate(verdict)))
        assert replay_certificate(document).status == theorem.expected
