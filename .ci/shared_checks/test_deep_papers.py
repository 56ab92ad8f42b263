"""Every claim about the deep constructions gets its expected verdict, with blocks and without."""

import runpy
from pathlib import Path
from unittest.mock import patch

import pytest

import verify
from verify.api.statements.claims import Claim

PAPERS = sorted((Path(__file__).parents[3] / "shared/papers/deep").glob("*.py"))
SECONDS = 600  # far more than any needs, so that speed has no say


def claims_of(path, *, marked):
    with patch.object(verify, "block", verify.block if marked else lambda net, *_, **__: net):
        found = [each for each in runpy.run_path(str(path)).values() if isinstance(each, Claim)]
    suffix = "" if marked else "-unmarked"
    return [pytest.param(each, id=f"{path.stem}.{each.name}{suffix}") for each in found]


CLAIMS = [each for path in PAPERS for each in claims_of(path, marked=True)] + [
    each
    for path in PAPERS
    if "block(" in path.read_text()
    for each in claims_of(path, marked=False)
]


def test_the_papers_are_there():
    assert len(CLAIMS) > len(PAPERS) > 0


@pytest.mark.parametrize("claim", CLAIMS)
def test_the_verdict_is_the_expected_one(claim):
    for parameters in claim.instances():
        verdict = verify.prove(claim.statement(parameters), timeout=SECONDS)
        assert verdict.status == claim.expected, f"{parameters}: {verdict!r}"
