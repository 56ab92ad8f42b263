"""The examples in the manual and in examples/ run, and its links lead somewhere.

A Python block whose first line is `# name.py` is saved under that name too. In a console block,
each line after a command must be in its output; `...` stands for the rest of a line.
"""

import re
import shlex
from pathlib import Path

import pytest

import verify
from verify.cli import exit_code_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_session(session, capsys):
    for command, expected in re.findall(r"^\$ netproof (.*)\n((?:[^$].*\n)*)", session, re.M):
        code = exit_code_of(shlex.split(command))
        assert code == expected.startswith("refuted"), command
        printed = " ".join(capsys.readouterr().out.split())
        for line in expected.splitlines():
            assert " ".join(line.removesuffix("...").split()) in printed, command


@each_page
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for kind, text in re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(), re.S | re.M):
        if kind == "console":
            run_session(text, capsys)
            continue
        if name := re.match(r"# (\w+\.py)\n", text):
            Path(name[1]).write_text(text)
        exec(compile(text, page.name, "exec"), namespace)  # noqa: S102


@each_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_table_in_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("## Documentation")[2]
    assert set(re.findall(r"\(docs/(\S+\.md)\)", table)) == {page.name for page in PAGES[1:]}


def test_the_example_files(tmp_path):
    assert exit_code_of(["run", str(ROOT / "examples"), "--out", str(tmp_path)]) == 0


def test_the_reference_has_every_public_name():
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/api.md").read_text()))
    assert set(verify.__all__) - set(re.findall(r"\w+", code)) == set()
