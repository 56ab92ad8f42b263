"""`netproof check --float`"""

import json

import pytest

from verify import Network, inputs, relu
from verify.cli import exit_code_of


@pytest.fixture
def check(tmp_path, capsys):
    (x,) = inputs("x")
    Network([x], [relu(x + 2**30) - 2**30]).save(tmp_path / "net.json")

    def run(flags):
        given = ["check", str(tmp_path / "net.json"), "--target", "x", "--domain", "x=0:1"]
        return exit_code_of(given + flags.split()), capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("flags", "code", "exact", "weights", "run"),
    [
        ("--bound 0.001 --float float64", 0, "proved", "proved", "proved"),
        ("--bound 0.001 --float float32", 1, "proved", "proved", "refuted"),
        ("--bound 0.001 --float float16", 1, "proved", "refuted", "refuted"),
        ("--bound 2 --float bfloat16", 3, "proved", "proved", "undecided"),
        ("--bound -0.5 --norm min --float float32", 1, "proved", "proved", "refuted"),
        ("--bound -1 --norm max --float float64", 1, "refuted", "refuted", "refuted"),
        ("--float float64", 0, "proved", "proved", "proved"),
    ],
)
def test_the_exit_code_is_that_of_the_worse_verdict(check, flags, code, exact, weights, run):
    found, output = check(f"{flags} --json")
    document = json.loads(output.out)
    floats = document["float"]
    assert (found, document["verdict"], document["upper"]) == (code, exact, "0")
    assert (floats["weights"]["verdict"], floats["verdict"]) == (weights, run)


def test_an_overflow_is_named(check):
    _, output = check("--bound 1 --float float16")
    assert "refuted: run in float16" in output.out
    assert "layers[0], unit 0: a number overflows float16" in output.out


def test_other_norms_are_refused(check):
    code, output = check("--norm l2 --float float32")
    assert (code, output.out) == (2, "")
    assert "--float needs the norm sup, max or min" in output.err
