"""Each limit admits what is at it and refuses what is past it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from verify import InputError, Network
from verify.cli import check, replay
from verify.kernel import limits
from verify.kernel.ledger import Ledger
from verify.kernel.parser import parse_formula

AT_AND_PAST = {
    "depth": [("(" * n + "x" + ")" * n) for n in (limits.FORMULA_DEPTH - 1, limits.FORMULA_DEPTH)],
    "signs": ["-" * n + "x" for n in (limits.FORMULA_DEPTH // 2, 10**5)],
    "length": ["x".ljust(limits.FORMULA_LENGTH + more) for more in (0, 1)],
    "number": [f"2^{limits.NUMBER_BITS - less}" for less in (1, 0)],
    "work": ["+".join(["0*2^1000000"] * n) for n in (16, 17)],
    "exponents": ["+".join(["0e300000"] * n) for n in (16, 17)],
}


@pytest.mark.parametrize("name", AT_AND_PAST)
def test_the_limits_of_a_formula(name):
    at, past = AT_AND_PAST[name]
    parse_formula(at, "x")
    with pytest.raises(InputError, match=r"limit|at most|more than"):
        parse_formula(past, "x")


@pytest.mark.parametrize(
    ("limit", "value", "rows"),
    [
        ("UNITS", 4, [[1], [1], [1]]),
        ("WEIGHTS", 2, [[1], [0], ["0"], [0.0], [2]]),
        ("NETWORK_BITS", 3500, [["2^999"]] * 3),
        ("NETWORK_BITS", 3500, [[f"0*2^999 + {n}"] for n in range(3)]),
        ("JSON_ENTRIES", 9, [[1], [1]]),
        ("FILE_BYTES", 80, [[1]]),
    ],
)
def test_the_limits_of_a_network_file(network_file, monkeypatch, limit, value, rows):
    monkeypatch.setattr(limits, limit, value + (limit == "JSON_ENTRIES"))
    assert Network.load(network_file((rows, "relu"))).outputs == len(rows)
    with pytest.raises(InputError, match=r"limit|at most"):
        Network.load(network_file(([*rows, ["2^999"]], "relu")))


def write_oversized(kind, path):
    start = '{"format": 1, "inputs": 1, "layers": [{"activation": "relu", "weights": ['
    if kind == "bytes":
        path.touch()
        os.truncate(path, 3 * 2**30)
    elif kind == "entries":
        path.write_text(start + "[]," * (limits.JSON_ENTRIES // 2) + "[]]}]}")
    elif kind == "bits":
        path.write_text(start + '["3^600000"],' * 10**5 + "[1]]}]}")
    else:
        path.write_text("[" * 10**5)


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
@pytest.mark.parametrize("kind", ["bytes", "entries", "bits", "nesting"])
def test_an_oversized_file_is_refused_within_2_gb(tmp_path, kind):
    write_oversized(kind, path := tmp_path / "net.json")
    command = [sys.executable, "-m", "verify", "eval", path, "--at", "1"]
    capped = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh", *command]
    done = subprocess.run(capped, capture_output=True, text=True, timeout=60)
    path.unlink()
    assert done.returncode == 2
    assert re.search("net.json: .*(limit|too deeply)", done.stderr)


def spin(*arguments):
    while True:
        pass


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(check, "_GRACE_SECONDS", 0)
    return ["--timeout", "0.5", "--json"]


def test_the_time_limit_holds_while_loading(netproof, ramp, monkeypatch, impatient):
    monkeypatch.setattr(check, "load_network", spin)
    result = netproof("check", ramp, "--domain", "x=0:1", *impatient)
    assert (result.code, result.json["reason"]) == (3, "the time limit was reached while loading")


def test_a_step_that_never_ends_leaves_what_was_proved(netproof, ramp, monkeypatch, impatient):
    apply = Ledger.apply
    witness = {"rule": "witness", "point": ["1/2"]}
    monkeypatch.setattr(Ledger, "apply", lambda ledger, step: spin(apply(ledger, witness)))
    result = netproof("check", ramp, "--domain", "x=0:1", "--bound", 1, *impatient)
    assert (result.code, result.json["lower"], result.json["upper"]) == (3, "1/2", "inf")


def test_an_unfinished_float_claim_is_not_proved(netproof, ramp, monkeypatch, impatient):
    flags = ["check", ramp, "--domain", "x=0:1", "--bound", 1]
    assert netproof(*flags).code == 0
    monkeypatch.setattr(check, "find_float_report", spin)
    result = netproof(*flags, "--float", "float32", *impatient)
    assert (result.code, result.json["verdict"]) == (3, "undecided")


def test_an_unfinished_replay_is_not_accepted(netproof, ramp, monkeypatch):
    monkeypatch.setattr(replay, "check_certificate", spin)
    result = netproof("replay", ramp, "--timeout", "0.05", "--json")
    assert (result.code, result.json["accepted"]) == (3, False)


@pytest.mark.parametrize("target", ["x^(10^9)", "2^(2^x)", "(x + 10^10000)^200"])
def test_a_costly_target_ends_with_a_verdict(netproof, ramp, target):
    flags = ["--domain", "x=0:100", "--target", target, "--bound", 1, "--timeout", "0.2", "--json"]
    assert netproof("check", ramp, *flags).json["verdict"] in ("refuted", "undecided")


def test_the_manual_gives_the_limits_in_force():
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| ([\d,^]+)[^|]*\| `([A-Z_]+)` \|", manual)
    listed = {name: parse_formula(value.replace(",", "")) for value, name in rows}
    assert listed == {name: value for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize(
    ("family", "setting"),
    [
        ("maximum", "k=40"),
        ("maximum.shortcut", "k=33"),
        ("step", "d=100000000"),
        ("parabola.shallow", "n=100000000"),
        ("smooth.square", "R=100000000"),
    ],
)
def test_a_construction_past_the_limit_on_units_is_refused(netproof, family, setting):
    netproof("export", family, "--set", setting, "--out", "net.json").refuses("1000000 units")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_construction_that_fills_memory_is_refused(netproof, monkeypatch):
    monkeypatch.setenv("NETPROOF_MEMORY", "20")
    Path("greedy.py").write_text(
        "from verify import construction\n"
        "@construction\n"
        "def names():\n"
        "    return [f'x{i:0999}' for i in range(2 * 10**6)]\n"
    )
    netproof("export", "greedy.py", "--out", "net.json").refuses("memory limit")
