import json
from pathlib import Path
from typing import NamedTuple

import pytest

from verify.cli import exit_code_of
from verify.suite.loading import load_family


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refuses(self, *phrases):
        """Exit 2, with one line that holds every phrase, and no result."""
        assert (self.code, self.out) == (2, ""), self
        assert self.err.count("\n") == 1, self.err
        assert [phrase for phrase in phrases if phrase not in self.err] == [], self.err


@pytest.fixture
def netproof(tmp_path, monkeypatch, capfd):
    """The command, run in this process in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NETPROOF_CACHE", str(tmp_path / ".cache"))

    def run(*arguments):
        load_family.cache_clear()
        return Result(exit_code_of(list(map(str, arguments))), *capfd.readouterr())

    return run


@pytest.fixture
def network_file(netproof):
    """Writes a network of (weights, activation) layers, or of layer objects, and gives its name."""

    def write(*layers, inputs=1, name="net.json"):
        written = [
            each if isinstance(each, dict) else {"weights": each[0], "activation": each[1]}
            for each in layers
        ]
        document = {"format": 1, "inputs": inputs, "layers": written}
        Path(name).write_text(json.dumps(document), encoding="utf-8")
        return name

    return write


@pytest.fixture
def ramp(network_file):
    """The file of relu(x)."""
    return network_file(([[1]], "relu"), name="ramp.json")
