"""Flags as people type them, and the streams that the command is given."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from verify.cli import common, exit_code_of

COMMAND = [sys.executable, "-m", "verify"]
HUGE = "1" + "0" * 5000


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        (["--domain", " x = \N{MINUS SIGN}1 : 2 "], "2"),
        (["--domain", "x=-\N{INFINITY}:min(2, 3)"], "2"),
        (["--domain", "x=0:+Inf"], "inf"),
        (["--domain", "é=0:2", "--target", "-é"], "4"),
        (["--domain", "e=0:2", "--target", "-1e-1*e"], "11/5"),
        (["--domain", "x=-2:1", "--target", "ReLU(x) + Abs(x)*ln(1)"], "0"),
        (["--domain", "x=0:2", "--target", "-x**2", "--norm", "MAX"], "6"),
        (["--domain", "x=-2:-1", "--target", "1", "--norm", "min", "--bound", "-1"], "-1"),
        (["--domain", "x=0:10^5000"], HUGE),
    ],
    ids=lambda value: str(value)[:40],
)
def test_flags_as_people_type_them(netproof, ramp, flags, value):
    result = netproof("check", ramp, *flags, "--json", "--certificate", "new folder/c.json")
    assert (result.code, result.json["lower"]) == (0, value)
    assert netproof("check", ramp, *flags).code == 0
    assert netproof("replay", "new folder/c.json", "--json").json["lower"] == value


@pytest.mark.parametrize(
    ("domain", "cause"),
    [
        *((text, "x=0:1") for text in ["x=0-1", "x=0..1", "x=1", "x=[0,1]", "x=0:1:2", "0:1"]),
        ("x=0,5:1", "decimal points"),
        ("x=0:1,y=0:1", "one --domain per input"),
        ("x=:1", "lower end"),
        ("x=inf:inf", "empty"),
        ("x=--inf:0", "not a finite number"),
        ("x\x1b[2J=0:1", "'x\\x1b[2J' is not a variable name"),
    ],
)
def test_a_bad_domain(netproof, ramp, domain, cause):
    netproof("check", ramp, "--domain", domain).refuses("--domain", cause)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("2x", "write 2*x"),
        ("x(1 - x)", "write x*(...)"),
        ("1,5*x", "decimals with a point"),
        ("1 000", "missing operator"),
        ("x\N{SUPERSCRIPT TWO}", "x^2"),
        ("|x|", "abs(x)"),
        ("np.sin(x)", "write sin(x)"),
        ("y", "the variables are x"),
        ("", "empty"),
        ("(x", "missing ')'"),
        ("x/0", "division by zero"),
        ("9^9^9", "too large"),
        ("exp(exp(exp(100)))", "too large"),
        ("__import__('os').mkdir('ran')", "unknown function"),
    ],
)
def test_a_bad_formula(netproof, ramp, formula, cause):
    result = netproof("check", ramp, "--domain", "x=0:1", "--target", formula)
    result.refuses("--target", "column", cause)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("--bound", "0 1"),
        ("--norm", "min max"),
        ("--output", "0 1"),
        ("--float", "float16 float64"),
    ],
)
def test_no_value_of_a_repeated_flag_is_dropped(netproof, network_file, flag, values):
    check = ["check", network_file(([[1], [0]], "relu")), "--domain", "x=0:1"]
    first, last = values.split()
    netproof(*check, flag, first, flag, last).refuses(flag, "more than once")
    assert netproof(*check, flag, last, flag, last) == netproof(*check, flag, last)


def test_a_second_point_or_target_network_is_refused(netproof, ramp):
    netproof("eval", ramp, "--at", "1", "--at", "2").refuses("--at", "more than once")
    targets = ["--target", ramp, "--target", "x"]
    netproof("check", ramp, "--domain", "x=0:1", *targets).refuses("give it alone")


def test_replay_prints_a_long_bound_in_full(netproof, ramp):
    netproof("check", ramp, "--domain", "x=0:1", "--bound", "1 + 10^-30", "--certificate", "c.json")
    assert f"<= {10**30 + 1}/{10**30}\n" in netproof("replay", "c.json").out


def test_a_wrong_number_of_inputs(netproof, ramp):
    netproof("eval", ramp, "--at", "1,5").refuses("--at", "2 value(s)", "decimals take a point")
    netproof("check", ramp, "--domain", "x=0:1", "--domain", "y=0:1").refuses("1 input(s)")


def test_an_output_that_cannot_be_enclosed_is_no_success(netproof, network_file):
    assert netproof("eval", network_file(*[([[3]], "exp")] * 9), "--at", -1).code == 3


@pytest.mark.parametrize("value", ["-3", "1.5", "10^9", "1..10^5000", "1,2", "1,,2"])
def test_a_bad_setting(netproof, value):
    netproof("export", "mult", "--set", f"m={value}", "--out", "n.json").refuses("m")
    assert not Path("n.json").exists()


def test_an_unwritable_place_is_refused_before_any_work(netproof, ramp):
    refusal = netproof("check", "absent", "--domain", "x=0:1", "--certificate", f"{ramp}/c.json")
    refusal.refuses("c.json", "ramp.json is not a folder")
    netproof("check", ramp, "--domain", "x=0:1", "--certificate", "c" * 300).refuses("too long")


def test_no_input_is_overwritten(netproof, ramp):
    Path("paper.py").write_text("# mine")
    netproof("export", "mult", "--set", "m=1", "--out", "paper.py").refuses("--out", ".json")
    netproof("check", ramp, "--domain", "x=0:1", "--certificate", ramp).refuses("overwrite")
    assert Path("paper.py").read_text() == "# mine"
    assert netproof("eval", ramp, "--at", "1/2").out == "1/2\n"


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_no_refutation(ramp, flags):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "check", ramp, "--domain", "x=0:1", *flags]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_closed_streams_keep_the_exit_code(ramp):
    command = [*COMMAND, "check", ramp, "--domain", "x=0:1", "--bound", "1/2"]
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *command]).returncode == 1


def test_a_terminal_that_is_not_utf_8(ramp):
    command = [*COMMAND, "check", ramp, "--domain", "\N{GREEK SMALL LETTER XI}=0:1"]
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert b"\\u03be in [0, 1]" in subprocess.check_output(command, env=environment)


def test_json_survives_a_noisy_claim_file_with_long_numbers(netproof):
    Path("noisy.py").write_text(
        "import os\n"
        "from verify import claim, exact\n"
        "print('loading'), os.write(1, b'from C')\n"
        "@claim(m=[1])\n"
        "def large(m):\n"
        "    print(m), os.write(1, b'from C')\n"
        "    return exact(m) >= 2\n"
    )
    out = subprocess.check_output([*COMMAND, "run", "noisy.py", "--set", "m=10^5000", "--json"])
    ((instance,),) = (each["instances"] for each in json.loads(out)["claims"])
    assert (instance["parameters"], instance["lower"]) == ({"m": HUGE}, HUGE)


def test_on_windows_paths_are_expanded_and_formulas_are_not(ramp, monkeypatch):
    monkeypatch.chdir(Path(ramp).parent)
    Path("xerox").touch()
    windows = SimpleNamespace(**{**vars(os), "name": "nt"})
    monkeypatch.setattr(click.core, "os", windows)
    flags = ["--target", "x*x", "--domain", "x=0:1", "--bound", "9"]
    monkeypatch.setattr(sys, "argv", ["netproof", "check", ramp, *flags])
    assert exit_code_of() == 0
    monkeypatch.setattr(common, "_ON_WINDOWS", True)
    assert common.expanded_paths(None, None, ("x*x", "mult.error")) == ("xerox", "mult.error")
