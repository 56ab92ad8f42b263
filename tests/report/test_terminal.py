import json
import subprocess
import sys
from dataclasses import replace

import pytest
from gmpy2 import mpq

from verify import Box, Curve, Network, Plot, activation, inputs, prove, sup_error
from verify.cli import exit_code_of
from verify.report.contents.report import Attachment, Report
from verify.report.markup.latex import latex
from verify.report.markup.markdown import markdown
from verify.report.text.numbers import point_text
from verify.suite.loading import select
from verify.suite.tasks import Terms, run_here

OPENING = """
from fractions import Fraction
from verify import *
x, y = inputs("x y")
UNIT = Box(x=(0, 1))
"""
CLAIMS = """
@claim(m=(63, 64), a_parameter_with_a_long_name=["and a long value " * 4])
def several(m, a_parameter_with_a_long_name):
    yield vanishes(Network([x], [relu(-x)]), on=UNIT)
    yield sup_error(Network([x], [x / 2**m]), on=UNIT) <= Fraction(1, 2**m)
    yield (exact(m, "a long name " * 20) <= "0.25e3").trusting("Fermat")

@claim
def gate():
    return sup_error(Network([x, y], [x * y]), on=Box(x=(0, 1), y=(0, 1))) <= "4^16"

@claim(h=[Fraction(1, 10**9)], covers=result("Lemma 1").step)
def edge(h):
    return vanishes(Network([x, y], [h * relu(x)]), on=Box(x=(-1, 0), y=(0, 1)))

@theorem(m=Whole(1), c=(1, 2))
def general(m, c):
    return sup_error(Network([x], [c * relu(x) / 2**m]), on=UNIT) <= 2 / 2**m

@theorem(m=Whole(1), expect="refuted")
def false(m):
    return sup_error(Network([x], [m * relu(x)]), on=UNIT) <= 2
"""
OPEN = """
@claim(expect="undecided")
def conjecture():
    return %s
"""
TIED = 'exact("atan(1/2) + atan(1/3) + asin(1/3) + asin(sqrt(8)/3) + erf(1)") <= "3*pi/4 + erf(1)"'


@pytest.fixture
def netproof(tmp_path_factory, capsys):
    def run(source, command, *options):
        run.path = tmp_path_factory.mktemp("claims") / "mine.py"
        run.path.write_text(OPENING + source)
        out = ["--out", str(run.path.parent)] * (command == "run")
        code = exit_code_of([command, str(run.path), "--jobs", "1", "--no-cache", *out, *options])
        return code, capsys.readouterr().out

    return run


def test_the_table_names_each_statement_and_fits(netproof):
    code, table = netproof(CLAIMS, "run")
    assert code == 0
    assert max(len(line) for line in table.splitlines()[:-1]) <= 100
    for words in (
        "mine.several proved 2 instances, partly certified - assuming the claim's own code",
        "- assuming Fermat",
        "sup |net| on [0, 1] <= 2^-64 2^-64",
        "<= 0.25e3 64",
        "- no. 1: sup |net| on [0, 1] <= 0 0",
        "- units: gate z*z2",
        "<= 4^16 1",
        "mine.general proved for all m, in 2 cases, certified - only at c = 1, 2",
        "- for all whole m >= 1: - sup |net| on [0, 1] at c=2 <= 2/2^m",
        "mine.false refuted, as expected a member fails, certified",
        "- sup |net| on [0, 1] at m=3 <= 2 3",
        "- a step for: Lemma 1",
        "- sup |net| on [-1, 0] x [0, 1] at h=1e-9 <= 0 0",
        "which establish no result of a source: 1, with 0 of those for all values.",
    ):
        assert words in " ".join(table.split())
    general = json.loads((netproof.path.parent / "run-mine.json").read_text())["claims"][3]
    assert (general["scope"], general["for_all"], general["certified"]) == ("all", ["m"], True)


def test_figures_stand_in_their_columns_and_a_long_reason_is_wrapped(netproof):
    long = "@claim\ndef long():\n    return exact(3, '::error ' * 30) <= 2"
    lines = netproof(CLAIMS + long, "run")[1].splitlines()[:-1]
    assert max(map(len, lines)) <= 100
    assert {line.index("<= ") for line in lines[: lines.index("")] if "<= " in line} == {48}
    assert not [line for line in lines if line.lstrip().startswith("::")]


def test_a_long_strength_starts_beside_its_verdict(netproof):
    source = """
@theorem(a=[Real(0, 1)] * 9, delta=Real(0, 1), c=(1, 2))
def many(a, delta, c):
    return exact(sum(a) + delta) <= 10 * c
"""
    lines = netproof(source, "run")[1].splitlines()
    assert lines[2].split()[:4] == ["mine.many", "proved", "for", "all"]
    assert max(map(len, lines[:-1])) <= 100


def test_an_audit_gives_the_strength(netproof, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    idle = "@claim\ndef idle():\n    return sup_error(Network([x], [x]), 'x^2', on=UNIT) <= 1"
    files = ["--baseline", str(tmp_path / "b.json"), "--junit", str(junit := tmp_path / "j.xml")]
    assert netproof(idle, "audit", "--update", *files)[0] == 0
    assert 'value="1 instance; certified; a constant meets the bound"' in junit.read_text()
    assert "a constant was seen to meet: 1." in summary.read_text()


def test_an_open_claim_passes_until_it_is_refuted(netproof, tmp_path):
    baseline = ["--baseline", str(tmp_path / "baseline.json")]
    assert netproof(OPEN % TIED, "audit", *baseline, "--update")[0] == 0
    for statement, code, words in (
        (TIED, 0, "undecided, as expected"),
        ("exact(1) <= 2", 0, "proved (no longer undecided)"),
        ("exact(3) <= 2", 1, "REFUTED (expected undecided)"),
    ):
        found, table = netproof(OPEN % statement, "run")
        assert (found, words in table) == (code, True)
    assert netproof(OPEN % TIED, "audit", *baseline)[0] == 0
    assert netproof(OPEN % "exact(3) <= 2", "audit", *baseline)[0] == 1


def test_pytest_says_that_an_open_claim_is_proved(tmp_path):
    (tmp_path / "mine.py").write_text(OPENING + OPEN % "exact(1) <= 2")
    command = [sys.executable, "-m", "pytest", "-q", "mine.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0
    assert "mine.conjecture: proved (no longer undecided)" in run.stdout


def test_an_attachment_stands_beside_the_strength_and_is_linked(tmp_path):
    (path := tmp_path / "mine.py").write_text(OPENING + OPEN % "exact(1) <= 2")
    report = Report([run_here(select([str(path)])[0], Terms())], {})
    report = replace(report, attachments={"mine.conjecture": [Attachment("read twice", "a b.txt")]})
    assert "[read twice](a%20b.txt)" in markdown(report)
    assert "own code; read twice" in latex(report)
    assert "Read twice: [mine.conjecture]" in markdown(report)


def test_a_witness_beside_a_simple_number_says_on_which_side():
    point = [mpq(1, 2**80) - 1, mpq(-(10**40 // 13), 10**40)]
    assert point_text("xy", point) == "x = -1 + 2^-80, y = -0.076923076923..."


def test_verdicts_and_plots_print_and_display():
    (x,) = inputs("x")
    net = Network([x], [activation("z/(1 + z^2)")(x) * x / 3**300])
    verdict = prove(sup_error(net, on=Box(x=(0, 1))) <= "2.7e-5", timeout=20)
    assert "<= 2.7e-5" in str(verdict)
    assert max(map(len, str(verdict).splitlines())) < 120
    assert "gate z*z2" in str(verdict)
    assert "gate z*z2" in net._repr_html_()
    plot = Plot(Curve("line", [(0, 0), (1, 1)]), x="m", y="error")
    assert str(plot) == "<Plot of error over m: <Curve 'line', 2 points>>"
    assert "<img" in plot._repr_html_()
    assert "<img" in verdict._repr_html_()
