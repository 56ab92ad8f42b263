from xml.etree import ElementTree

from markdown_it import MarkdownIt

from verify.audit import findings

HOSTILE = "\n::warning::<script>|%0A_a_\\input\x00\x1b[31m ##[error]"
CLAIMS = f"""
@claim
def steady():
    return exact(1) <= 2

@claim(word=[{HOSTILE!r}])
def odd(word):
    return exact(VALUE, word) <= 9
"""
GONE = "@claim\ndef gone():\n    return exact(1) <= 2\n"
BEFORE, AFTER = CLAIMS.replace("VALUE", "1") + GONE, CLAIMS.replace("VALUE", "2")


def test_junit_has_a_case_for_each_claim(quick):
    assert quick.audit_change(BEFORE, AFTER, "--junit", "out/junit.xml").code == 1
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    failures = {case.get("name"): case.findtext("failure") for case in suite}
    assert failures["paper.steady"] is None
    assert "disappeared" in failures["paper.gone"]
    assert "<script>|%0A_a_\\input" in failures["paper.odd"]


def test_junit_never_replaces_an_input(quick):
    for name in ("reports/baseline.json", "paper.py"):
        assert quick.audit_change(BEFORE, BEFORE, "--junit", name).code == 2
    assert quick("audit", "paper.py").code == 0


def test_junit_without_its_file_name_replaces_no_claim_file(quick):
    quick.audit_change(BEFORE, BEFORE)
    source = (first := quick.write(GONE, "first.py")).read_bytes()
    assert quick("audit", "--junit", "first.py", "paper.py").code == 2
    assert first.read_bytes() == source


def test_an_audit_that_ends_early_leaves_no_passing_junit(quick):
    assert quick.audit_change(BEFORE, BEFORE, "--junit", "junit.xml").code == 0
    quick.write("1 / 0")
    assert quick("audit", "paper.py", "--junit", "junit.xml").code == 2
    assert ElementTree.parse("junit.xml").find("testsuite/testcase/error") is not None


def test_annotations_sit_on_the_claim_and_only_in_actions(quick, monkeypatch):
    assert "::error" not in quick.audit_change(BEFORE, AFTER).out
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(quick.root.parent))
    lines = quick("audit", "paper.py").out.splitlines()
    odd, gone = (line for line in lines if line.lstrip().startswith("::"))
    source = (quick.root / "paper.py").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if text.startswith("@claim(word"))
    assert odd.startswith(f"::error file=project/paper.py,line={line},title=paper.odd::")
    assert "|%250A_a_" in odd and "title=paper.gone" in gone
    assert not any("##[" in line for line in lines if line not in (odd, gone))


def test_the_job_summary_is_appended_and_keeps_text_as_text(quick, monkeypatch):
    quick.audit_change(BEFORE, AFTER)
    (summary := quick.root / "summary.md").write_text("earlier step\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    quick("audit", "paper.py")
    page = MarkdownIt().enable("table").render(summary.read_text())
    assert page.startswith("<p>earlier step") and page.count("<td>") == 6
    assert "&lt;script&gt;|%0A_a_\\input" in page and "2 regressed" in page


def test_many_long_failures_stay_within_the_limits_of_actions(quick, monkeypatch):
    claims = """
        for i in range(40):
            globals()[f"c{i}"] = claim(m=range(6))(lambda m: exact(VALUE, "\u221a" * 150) <= 9)
    """
    quick.audit_change(claims.replace("VALUE", "1"), claims.replace("VALUE", "2"))
    monkeypatch.setattr(findings, "_described", lambda change: "\u221a" * 9000)
    (summary := quick.root / "summary.md").write_text("-" * 800_000 + "\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    notes = [line for line in quick("audit", "paper.py").out.splitlines() if line[:2] == "::"]
    assert len(notes) == 10 and max(map(len, notes)) < 4200
    assert "31 more claims fail" in notes[-1] and "paper.c39" in notes[-1]
    assert summary.stat().st_size < 2**20
    assert all(f"paper.c{i} " in summary.read_text() for i in range(40))
