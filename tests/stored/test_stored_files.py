"""Files that users have stored must keep opening, so these are never regenerated."""

from pathlib import Path

import pytest

from verify import Network
from verify.cli.replay import replay_certificate
from verify.formats.files import read_json
from verify.kernel.ledger import RULES

STORED = sorted(Path(__file__).parent.glob("format-*/*.json"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_certificate_and_its_network_are_still_accepted(path):
    document = read_json(path)
    assert replay_certificate(document).status == document["verdict"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("format-1/networks/activations.json", 25.84029911126299),
        ("format-1/networks/sparse.json", 2719.1666666666665),
        ("format-2/networks/gates.json", -0.2050434152765237),
    ],
)
def test_a_stored_network_keeps_its_value_and_is_saved_whole(name, value, tmp_path):
    network = Network.load(path := Path(__file__).parent / name)
    assert float(network.enclose(["1/3", "3/2"])[0][0]) == pytest.approx(value, rel=1e-14)
    network.save(tmp_path / "again.json")
    assert read_json(tmp_path / "again.json") == read_json(path)


def test_every_rule_has_one():
    used = {step["rule"] for path in STORED for step in read_json(path)["proof"]}
    assert RULES.keys() - used == {"intervals"}
