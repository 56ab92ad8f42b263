"""Files that users have stored must keep opening, so these are never regenerated."""

from pathlib import Path

import pytest

from verify.cli.replay import replay_certificate
from verify.formats.files import read_json
from verify.kernel.ledger import RULES

STORED = sorted(Path(__file__).parent.glob("format-*/*.json"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_certificate_and_its_network_are_still_accepted(path):
    document = read_json(path)
    assert replay_certificate(document).status == document["verdict"]


def test_every_rule_has_one():
    used = {step["rule"] for path in STORED for step in read_json(path)["proof"]}
    assert RULES.keys() - used == {"intervals"}
