"""Smooth networks for every step size or steepness."""

import json
import runpy
from pathlib import Path

import pytest

from verify import prove
from verify.api.statements.statement import conjuncts
from verify.kernel.families.rule import check_document

FILE = Path(__file__).parents[3] / "shared" / "papers" / "theorems" / "scaled_units.py"


@pytest.mark.parametrize("name", ["cube", "silu_as_relu"])
def test_it_is_proved_for_all_values_and_replays(name):
    for part in conjuncts([runpy.run_path(str(FILE))[name].statement(None)]):
        verdict = prove(part, timeout=120)
        assert (verdict.status, verdict.scope) == ("proved", "all")
        assert check_document(json.loads(json.dumps(verdict.document)), lambda: None)
