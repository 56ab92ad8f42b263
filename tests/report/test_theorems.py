"""Theorems and error budgets, as each format shows them."""

import html
import json
import re
import subprocess

import pytest

from verify.cli import exit_code_of
from verify.kernel.verdict import Verdict
from verify.report.contents.cards import proof_tree
from verify.report.contents.formulas import written_tex
from verify.report.markup.latex import escaped
from verify.report.text.verdicts import bound_text, quantity_with_domain, ranges_text

CLAIMS = '''
from verify import *
(x,) = inputs("x")

@theorem(m=Whole(1, 20), M=Real(1, "inf"))
def bounded(m, M):
    """On `[0, M]` it is small."""
    net = Network([x], [relu(x) / m])
    yield sup_error(net, on=Box(x=(0, M))) <= M / m
    yield net.depth == 1

@theorem(m=Whole(1), erratum="missing hypothesis", corrected="bounded")
def unbounded(m):
    return sup_error(Network([x], [m * relu(x)]), on=Box(x=(0, 1))) <= 2

@claim(f=("x", "abs(x)"))
def targets(f):
    return (sup_error(Network([x], [relu(x)]), f, on=Box(x=(0, 1))) <= 0).trusting("Euclid")

@claim(k=(1, 2, 3), expect="refuted")
def partly(k):
    return exact(k) <= 2

WHOLE, GAPPED, LISTED = (result(name, gap="Not on the plane." * (name == "B")) for name in "ABC")

@theorem(r=Whole(1), covers=WHOLE)
def summed(r):
    x, y = inputs("x y")
    return sup_error(fold(Network([x, y], [x + y]), r), fold("x + y", r), on=hypercube(r)) <= 0

@theorem(a=[Real(-1, 1)] * 9, h=Real(0, "1/3"), covers=GAPPED)
def many(a, h):
    f = any_network("x", on=Box(x=(0, 1)), within=h)
    return sup_error(Network([x], [f(x) + sum(a)]), "x", on=Box(x=(0, 1))) <= 9 + h

@theorem(m=Whole(1), d=(1, 2), covers=LISTED)
def listed(m, d):
    return sup_error(Network([x], [d * relu(x) / m]), on=Box(x=(0, 1))) <= d / m
'''


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    (path := tmp_path_factory.mktemp("theorems") / "mine.py").write_text(CLAIMS)
    command = ["report", str(path), "--out", str(path.parent), "--jobs", "1", "--no-cache"]
    assert exit_code_of(command) == 0
    return path.with_name("report-mine")


def words_of(path):
    text = html.unescape(path.read_text())
    return text.replace(r"$\ge$", ">=").replace("{[}", "[").replace("{]}", "]")


@pytest.mark.parametrize("name", ["report.md", "report.html", "report.tex", "values.tex"])
def test_no_format_says_for_all_without_the_ranges(report, name):
    text = words_of(report.with_name(name.replace(".", "-mine.")))
    assert "for all whole m in [1, 20], real M >= 1; certified" in text
    assert not re.search(r"for all m\b", text)
    assert "fails at m = 3; certified" in text
    assert "1 of 3 instances" in text


def test_the_summary_reads_as_no_more_than_was_proved(report, monkeypatch, tmp_path):
    monkeypatch.setattr("verify.report.contents.report._SHORT_REPORT", 0)
    claims = str(report.with_name("mine.py"))
    assert exit_code_of(["run", claims, "--out", str(tmp_path), "--jobs", "1", "--no-cache"]) == 0
    text = re.sub(r"\]\(#[^)]*\)|[*\\]", "", words_of(tmp_path / "run-mine.md"))
    summary = text.partition('name="claims"')[0]
    assert "for all whole m >= 1, only at d = 1, 2; certified" in summary
    assert "for all real a_0..a_8 in [-1, 1], real h in [0, 1/3]" in summary
    assert "| Not established: | Not on the plane. |" in summary
    assert "For all values, with no gap declared (1): [A\n" in summary
    assert "A part for all values (2): [B; [C\n" in summary


def test_a_fold_is_not_shown_as_a_network_of_one_input(report):
    card = words_of(report.with_suffix(".md")).partition("</a>mine.summed")[2]
    assert "over r inputs" in re.search(r"Statement:.*", card)[0]


def test_statements_with_one_outline_share_it():
    parts = [Verdict(status="undecided", statement=s, method="none", outline=("a",)) for s in "pq"]
    whole = Verdict(status="undecided", statement="both", method="none", parts=tuple(parts))
    assert [each.summary for each in proof_tree(whole)] == ["Outline of the proof for p; q"]


def test_signs_and_primes_are_set_as_written():
    assert written_tex("2^(-2*n)") == r"2^{-2\,n}"
    assert written_tex("(-2*n)^2") == r"(-2\,n)^{2}"
    assert escaped("g''") == "g$'$$'$"


def test_a_table_for_a_paper_has_every_target_and_marks_an_assumption(report):
    text = report.with_name("values-mine.tex").read_text()
    table = text.partition("{table:mine.targets:1}")[2].partition(r"\end{tabular}")[0]
    assert table.count("proved, with an assumption") == 2
    assert "{upper:mine.targets:1:f=x}" in text
    assert "{upper:mine.targets:1:f=abs(x)}" in text


def test_json_has_the_ranges(report):
    bounded, unbounded, *_ = json.loads(report.with_suffix(".json").read_text())["claims"]
    assert bounded["ranges"] == ["whole m in [1, 20]", "real M >= 1"]
    assert (unbounded["ranges"], unbounded["instances"][0]["fails_at"]) == ([], {"m": "3"})


def test_a_theorem_is_typeset_with_its_outline(report, program):
    tex = report.with_suffix(".tex").read_text()
    assert r"\sup_{[0, M]} \left\lvert \mathrm{net}(x) \right\rvert \le M/m" in tex
    assert r"$\sup_{[0, M]} \left\lvert" in report.with_name("values-mine.tex").read_text()
    assert "On $[0, M]$ it is small." in tex
    assert "Outline of the proof" in tex
    command = [program("pdflatex"), "-halt-on-error", "-draftmode", report.with_suffix(".tex").name]
    assert subprocess.run(command, cwd=report.parent, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("statement", "quantity", "bound", "ranges"),
    [
        ("depth == m for all whole m >= 1, n >= 1", "depth", "== m", "whole m, n >= 1"),
        (
            "a <= where(b >= 0, 1, 2) for all real a in (0, max(1, 2)], b, whole k >= 0",
            "a",
            "<= where(b >= 0, 1, 2)",
            "real a in (0, max(1, 2)], real b, whole k >= 0",
        ),
        (
            "|net| over x in [0, 1], y in [0, 1] < c for all real c > 0 and all f within c of x",
            "|net| on [0, 1]^2",
            "< c",
            "real c > 0 and all f within c of x",
        ),
    ],
)
def test_a_theorem_is_taken_apart(statement, quantity, bound, ranges):
    verdict = Verdict(status="undecided", statement=statement, method="none")
    assert quantity_with_domain(verdict, 80) == quantity
    assert (bound_text(verdict), ranges_text(verdict)) == (bound, ranges)


def test_a_printed_verdict_keeps_the_end_of_its_outline():
    outline = (*(f"lemma {n}" for n in range(99)), "error budget", "  part 1: 1e-3")
    text = str(Verdict(status="undecided", statement="s", method="none", outline=outline))
    assert text.endswith("  | error budget\n  |   part 1: 1e-3")
    assert len(text.splitlines()) < 32
