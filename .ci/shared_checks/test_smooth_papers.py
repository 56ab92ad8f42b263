"""Every claim about smooth networks and general units gets its expected verdict."""

import runpy
from pathlib import Path

import pytest

from verify import prove
from verify.api.statements.claims import Claim

PAPERS = Path(__file__).parents[3] / "shared/papers"
SECONDS = 600  # far more than any needs, so that speed has no say
CLAIMS = [
    pytest.param(each, id=f"{path.stem}.{each.name}")
    for folder in ("smooth", "units")
    for path in sorted((PAPERS / folder).glob("*.py"))
    for each in runpy.run_path(str(path)).values()
    if isinstance(each, Claim)
]


def test_the_papers_are_there():
    assert len(CLAIMS) >= 70


@pytest.mark.parametrize("claim", CLAIMS)
def test_the_verdict_is_the_expected_one(claim):
    for parameters in claim.instances():
        verdict = prove(claim.statement(parameters), timeout=SECONDS)
        assert verdict.status == claim.expected, f"{parameters}: {verdict!r}"
