import json
from fractions import Fraction

import pytest
from sample_networks import square

from verify import Network
from verify.cli import exit_code_of

CLAIMS = '''
from constructions.parabola import UNIT, parabola
from verify import claim, sup_error

@claim(m=range(1, 6))
def bound(m):
    """Too good from m = 4 on."""
    return sup_error(parabola(m), "x*(1-x)", on=UNIT) <= f"4^-{m + 1 + (m >= 4)}"

@claim
def sampled():
    return True

@claim(expect="refuted")
def erratum():
    return parabola(2).depth == 3
'''
SQUARE_FLAGS = ("--target", "x*y", "--domain", "x=0:1", "--domain", "y=0:1")


@pytest.fixture
def netproof(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CLAIMS)

    def run(*arguments):
        code = exit_code_of(list(arguments))
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_export_check_replay_eval(netproof):
    assert netproof("export", "mult", "--set", "m=4", "--out", "net.json")[0] == 0
    code, found = netproof("check", "net.json", *SQUARE_FLAGS, "--certificate", "c.json", "--json")
    assert (code, found["verdict"], found["lower"], found["upper"]) == (
        0,
        "proved",
        "1/4096",
        "1/4096",
    )
    x, y = map(Fraction, found["witness"])
    _, value = netproof("eval", "net.json", "--at", f"{x},{y}", "--json")
    assert abs(Fraction(value["lower"][0]) - x * y) == Fraction(1, 4096)
    code, text = netproof("replay", "c.json")
    assert code == 0
    assert "proved: sup |net - x*y| over x in [0, 1], y in [0, 1] <= 1/4096" in text
    assert netproof("check", "net.json", *SQUARE_FLAGS, "--bound", "4^-6")[0] == 0
    assert netproof("check", "net.json", *SQUARE_FLAGS, "--bound", "4^-6 - 2^-600")[0] == 1
    assert netproof("check", "net.json", *SQUARE_FLAGS, "--norm", "min", "--bound", "-4^-6")[0] == 0
    assert netproof("check", "net.json", *SQUARE_FLAGS, "--timeout", "1e-9")[0] == 3


def test_a_rejected_certificate_exits_1(netproof, tmp_path):
    square(3).save("net.json")
    netproof("check", "net.json", "--target", "x^2", "--domain", "x=0:1", "--certificate", "c.json")
    document = json.loads((tmp_path / "c.json").read_text())
    document["claim"]["bound"] = "1/257"
    (tmp_path / "c.json").write_text(json.dumps(document))
    code, result = netproof("replay", "c.json", "--json")
    assert (code, result["verdict"]) == (1, "rejected")


def test_a_network_as_target_on_the_whole_line(netproof):
    square(3).save("a.json")
    square(4).save("b.json")
    code, found = netproof(
        "check", "a.json", "--target", "b.json", "--domain", "x=-inf:inf", "--json"
    )
    assert (code, found["upper"]) == (0, "1/256")
    code, found = netproof("check", "a.json", "--domain", "x=-inf:inf", "--json")
    assert (code, found["lower"], found["witness"]) == (0, "inf", None)
    assert netproof("check", "a.json", "--domain", "x=0:1", "--certificate", "a.json")[0] == 2
    assert Network.load("a.json").depth == 3


def test_run_names_the_first_failing_parameter(netproof):
    code, text = netproof("run", "mine.py", "--jobs", "1")
    assert code == 1
    assert "mine.bound, first at m=4" in text
    assert netproof("run", "mine.py::sampled")[0] == 3
    assert netproof("run", "mine.py::erratum", "mine.py::bound", "--set", "m=1..3")[0] == 0


def test_run_reports_instances_and_scope(netproof, tmp_path):
    code, document = netproof("run", "mult.error", "--set", "m=4", "--out", "out", "--json")
    (claim,) = document["claims"]
    (instance,) = claim["instances"]
    assert (code, claim["id"], claim["expected"], claim["scope"]) == (
        0,
        "mult.error",
        "proved",
        "all",
    )
    shown = [instance[key] for key in ("parameters", "verdict", "lower", "upper", "bound")]
    assert shown == [{"m": "4"}, "proved", "1/4096", "1/4096", "1/16"]
    certificates = sorted(map(str, tmp_path.glob("out/certificates/*/*.json")))
    assert len(certificates) == 2
    assert netproof("replay", *certificates)[0] == 0


def test_run_leaves_other_peoples_files_alone(netproof, tmp_path):
    netproof("run", "parabola.shallow_error", "--set", "n=2", "--out", "out")
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert {path.suffix for path in written} >= {".md", ".json"}
    for path in written:
        path.write_text("my own notes")
    assert netproof("run", "parabola.shallow_error", "--set", "n=2", "--out", "out")[0] == 0
    assert {path.read_text() for path in written} == {"my own notes"}


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("@claim\ndef sampled():\n    return True", "would never be checked"),
        (
            "@claim(expect='refuted')\ndef rounded():\n    return 0.1 + 0.2 == 0.3",
            "no counterexample",
        ),
    ],
)
def test_a_claim_is_not_lost_or_confirmed_by_accident(netproof, tmp_path, more, cause):
    (tmp_path / "more.py").write_text(CLAIMS + more)
    code, text = netproof("run", "more.py")
    assert code == 2
    assert cause in text


def test_list_and_show(netproof):
    assert "mine.erratum  refuted" in netproof("list", "mine.py")[1]
    code, text = netproof("show", "mult.error")
    assert code == 0
    assert "within `2^-m` of `x*y`" in text
    assert netproof("show", "mult.nonsense")[0] == 2
