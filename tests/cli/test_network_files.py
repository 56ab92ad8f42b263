"""Network files as people and programs write them."""

from pathlib import Path

import pytest

CLEAN = """{"format": 1, "inputs": 1, "name": "café", "layers": [
  {"weights": [["2"], ["1/10"]], "bias": ["0", "-2"], "activation": "relu"},
  {"weights": [["1", "-1"]], "bias": ["0"], "activation": "identity"}]}
"""


def evaluated(netproof, data, name="net.json"):
    Path(name).write_bytes(data)
    return netproof("eval", name, "--at", 30)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(netproof, encoding):
    data = CLEAN.replace("\n", "\r\n").encode(encoding)
    assert evaluated(netproof, data, "mon réseau (1).JSON") == (0, "59\n", "")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"1/10"', "0.1"),
        ('"1/10"', "1E-1"),
        ('"1/10"', '" 1 / 10 "'),
        ('"1/10"', '".1"'),
        ('"-2"', '"\N{MINUS SIGN}2"'),
        ('"-2"', '"2*cos(\N{GREEK SMALL LETTER PI})"'),
        ('"relu"', '"ReLU"'),
        ('"relu"', '["relu", "poslin"]'),
        ('"identity"', '"Linear"'),
        ('"bias": ["0"], ', ""),
        ('"bias": ["0"]', '"bias": null'),
        ('"bias": ["0"]', '"bias": 0'),
        ('"inputs": 1', '"inputs": 1.0'),
        ('"weights": [["1", "-1"]]', '"sparse": [[[1, -1], [0, 1]]]'),
    ],
)
def test_another_spelling_gives_the_same_value(netproof, old, new):
    assert old in CLEAN
    assert evaluated(netproof, CLEAN.replace(old, new).encode()) == (0, "59\n", "")


@pytest.mark.parametrize(
    ("old", "new", "place", "cause"),
    [
        ('"1/10"', '"1,5"', "layers[0].weights[1][0]", "decimals with a point"),
        ('"1/10"', "1,5", "layers[0].weights[1]", "2 weight(s) for 1 incoming"),
        ('"1/10"', '"2pi"', "layers[0].weights[1][0]", "missing operator"),
        ('"1/10"', "NaN", "layers[0].weights[1][0]", "not a finite number"),
        ('"1/10"', "-Infinity", "layers[0].weights[1][0]", "not a finite number"),
        ('"1/10"', "true", "layers[0].weights[1][0]", "found true"),
        ('"1/10"', '"x"', "layers[0].weights[1][0]", "a constant is needed"),
        ('"1/10"', '"9^9^9"', "layers[0].weights[1][0]", "too large"),
        ('"1/10"', "\"open('ran', 'w')\"", "layers[0].weights[1][0]", "unknown function"),
        ('["0", "-2"]', '["0"]', "layers[0].bias", "1 entries for 2 row(s)"),
        ('["1", "-1"]', '["1"]', "layers[1].weights[0]", "1 weight(s) for 2 incoming"),
        ('"relu"', '"swish\\u001b[2J"', "layers[0].activation", "'swish\\x1b[2J'"),
        ('"relu"', '"leaky_relu"', "layers[0]", '"slope"'),
        ('"bias": ["0"]', '"biases": ["0"]', "layers[1]", "unknown field 'biases'"),
        ('"bias": ["0"]', '"bias": [0], "bias": [1]', "'bias'", "twice"),
        ('"weights": [["1", "-1"]]', '"sparse": [[[2, 1]]]', "sparse[0][0]", "from 0 to 1"),
        ('"weights": [["1", "-1"]]', '"sparse": [[[0, 1], [0, 1]]]', "sparse[0]", "twice"),
        ('"format": 1', '"format": 3', "format", "newer netproof"),
        ('{"format"', '// mine\n{"format"', "line 1, column 1", "// mine"),
        (CLEAN, "", "line 1", "the end of the file"),
        (CLEAN, "version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(netproof, old, new, place, cause):
    evaluated(netproof, CLEAN.replace(old, new).encode()).refuses("net.json", place, cause)
    assert not Path("ran").exists()


def test_another_encoding_is_named(netproof):
    evaluated(netproof, CLEAN.encode("cp1252")).refuses("net.json", "not UTF-8")


def test_a_certificate_cannot_name_a_file(netproof, ramp):
    netproof("check", ramp, "--domain", "x=0:1", "--certificate", "c.json")
    clean = Path("c.json").read_text()
    Path("c.json").write_text(clean.replace('"target":["0"]', f'"target":["{ramp}"]'))
    netproof("replay", "c.json").refuses("claim.target", "unknown name 'ramp'")
