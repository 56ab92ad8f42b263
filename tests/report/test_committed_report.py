import re
from pathlib import Path

import pytest

from verify.cli import exit_code_of
from verify.report.contents import report
from verify.report.folder import file_stem

CLAIMS = '''
from verify import Curve, Plot, claim, exact, figure

@claim(n=(1, 2, 3))
def small(n):
    """Squares are small."""
    return exact(n * n, "square") <= 10

@figure
def line():
    return Plot(Curve("line", [(0, 0), (1, 7)]))
'''


@pytest.fixture
def netproof(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")

    def run(*arguments, source=CLAIMS):
        # A file is loaded once in a process, so each version gets a folder of its own.
        path = tmp_path_factory.mktemp("claims") / "mine.py"
        path.write_text(source)
        options = ["--out", str(out), "--jobs", "1", "--no-cache"]
        return exit_code_of([*arguments, str(path), *options])

    run.out = out
    run.files = lambda: {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    return run


def test_a_report_is_reproducible_and_a_run_leaves_it_alone(netproof):
    assert netproof("report") == 0
    first = netproof.files()
    for path in first:
        path.unlink()
    assert netproof("report") == netproof("run") == netproof("report", "--set", "n=1") == 0
    assert first.items() < netproof.files().items()


def test_no_selection_shares_the_name_of_the_suites_report():
    others = [("run", [], []), ("report", ["."], []), ("report", [], ["m=1"])]
    assert file_stem("report", [], []) == "report"
    assert "report" not in [file_stem(*other) for other in others]


def test_check_finds_changed_text_and_changed_data_and_writes_nothing(netproof, capsys):
    assert netproof("report", "--check") == 1
    assert netproof.files() == {}
    netproof("report")
    written = netproof.files()
    assert netproof("report", "--check") == 0
    for old, new, file in ("<= 10", "<= 11", "report-mine.md"), ("7", "8", "mine.line.svg"):
        capsys.readouterr()
        assert netproof("report", "--check", source=CLAIMS.replace(old, new)) == 1
        assert file in capsys.readouterr().out
    assert netproof.files() == written


def test_another_plotting_library_changes_nothing(netproof):
    netproof("report")
    figure = netproof.out / "figures-mine" / "mine.line.svg"
    figure.write_bytes(redrawn := figure.read_bytes().replace(b"#0072b2", b"#0072b3"))
    assert netproof("report", "--check") == netproof("report") == 0
    assert figure.read_bytes() == redrawn


def test_dropped_figures_go_and_other_peoples_files_stay(netproof):
    figures = netproof.out / "figures-mine"
    figures.mkdir()
    theirs = [figures / "mine.line.svg", netproof.out / "report-mine.tex"]
    for path in theirs:
        path.write_text("precious")
    netproof("report")
    assert "(figures-mine/mine.line-2.svg)" in (netproof.out / "report-mine.md").read_text()
    netproof("report", source=CLAIMS.replace("@figure", ""))
    assert {path.name for path in figures.iterdir()} == {"mine.line.svg", "mine.small.sweep.svg"}
    assert [path.read_text() for path in theirs] == ["precious"] * 2


def test_a_long_report_keeps_default_plots_in_the_page_alone(netproof, monkeypatch):
    monkeypatch.setattr(report, "_SHORT_REPORT", 0)
    assert netproof("report") == netproof("report", "--check") == 0
    assert [path.name for path in netproof.out.rglob("*.svg")] == ["mine.line.svg"]
    assert (netproof.out / "report-mine.html").read_text().count("<img") == 2


def test_a_broken_figure_is_bad_input_with_its_place(netproof, capsys):
    assert netproof("report", source=CLAIMS.replace("7", "1 // 0")) == 2
    assert "mine.py:11: mine.line: ZeroDivisionError" in capsys.readouterr().err


def test_a_refuted_claim_is_reported_and_fails(netproof):
    assert netproof("report", source=CLAIMS.replace("<= 10", "<= 5")) == 1
    assert "**REFUTED**" in (netproof.out / "report-mine.md").read_text()


def test_in_the_suite_what_holds_for_all_is_certified_and_no_proved_bound_is_vacuous():
    """CI keeps the committed report current, so the suite need not run again here."""
    text = (Path(__file__).parents[2] / "reports" / "report.md").read_text()
    rows = re.findall(r"^\| proved \| Holds (for all|at the)[^|]*((?:\| \d+ ){5})\|$", text, re.M)
    counts = {scope: list(map(int, re.findall(r"\d+", row))) for scope, row in rows}
    claims, certified, *_ = counts["for all"]
    assert claims == certified > 0
    assert counts["for all"][-1] == counts["at the"][-1] == 0
