import json
import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from verify import Box, Network, exact, inputs, prove, relu, sup_error
from verify.cli import exit_code_of
from verify.kernel.parser import parse_constant
from verify.report.contents import typeset
from verify.report.markup.markdown import escaped

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = r"<script>alert(1)</script> a|b 50% _c_ \input{nowhere} $x$ ^^5c & [l](u) `t` *s*"


class Parsed(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)


def read(report, suffix):
    return report.with_suffix(suffix).read_text(encoding="utf-8")


def section(markdown, anchor):
    return re.split(r"\n#+ ", markdown.split(f'<a name="{anchor}">')[1])[0]


def test_a_claim_shows_all_that_a_referee_needs(sample):
    claim = section(read(sample, ".md"), "claim.sample_claims.sharp")
    for line in (
        "**Source:** Lecture notes on squares (L1)",
        "**Scope:** checked at 5 instances: m = 1..4, 40",
        r"\sup_{[0, 1]} \left\lvert \mathrm{net}(x) - x^{2} \right\rvert \le 4^{-41}",
        "**Stated bound:** ≤ 4^-41",
        "**True value:** 4^-41",
        "**Witness:** x = ",
        "**Method:** ",
        "**Trusts:** exact rational",
    ):
        assert line in claim


def test_every_replay_command_works(sample, monkeypatch):
    monkeypatch.chdir(sample.parent)
    patterns = re.findall(r"`netproof replay (\S+)`", read(sample, ".md"))
    assert len(patterns) == 4
    for pattern in patterns:
        assert exit_code_of(["replay", *map(str, sample.parent.glob(pattern))]) == 0


def test_an_erratum_has_its_kind_counterexample_and_correction(sample):
    erratum = section(read(sample, ".md"), "erratum.sample_claims.misprint")
    assert "**Kind:** typo" in erratum
    assert "fails: the value is 1/64, with the witness x = " in erratum
    assert "within 4^-(m+1). [sample_claims.sharp](#claim.sample_claims.sharp): proved" in erratum


def test_only_loose_bounds_are_listed_as_loose(sample):
    loose = section(read(sample, ".md"), "loose")
    assert "| m=6 | ≤ 1/64 | 1/16384 | 8 to 256 |" in loose
    assert "sharp" not in loose
    assert "product" not in loose  # by a factor of sqrt(2) only


def test_coverage_and_what_cannot_be_checked(sample):
    markdown = read(sample, ".md")
    assert re.search(r"\| L1 \| .*sharp.*generous", section(markdown, "coverage"))
    assert re.search(r"\| L3 \| .*misprint.*refuted", section(markdown, "coverage"))
    assert "| Remark 4 | It is about a limit. |" in section(markdown, "uncheckable")


def test_json_keeps_every_digit(sample):
    claims = json.loads(read(sample, ".json"))["claims"]
    assert claims[0]["instances"][-1]["upper"] == f"1/{4**41}"


@pytest.mark.parametrize("suffix", [".md", ".html"])
def test_every_link_leads_somewhere(sample, suffix):
    source = read(sample, suffix)
    page = Parsed(GITHUB.render(source) if suffix == ".md" else source)
    anchors = {f"#{name}" for name in page.values("id") + page.values("name")}
    targets = [t for t in page.values("href") + page.values("src") if not t.startswith("data:")]
    assert len(targets) > 20
    assert [t for t in targets if t not in anchors and not (sample.parent / t).is_file()] == []


def test_users_text_stays_text_in_markdown(awkward):
    markdown = read(awkward, ".md")
    page = Parsed(GITHUB.render(markdown))
    assert page.text.count(AWKWARD) >= 10
    assert page.count("script") == page.count("em") == page.count("hr") == page.count("ol") == 0
    assert page.count("h1") == 1
    assert all(target.startswith("#") for target in page.values("href"))
    assert not re.search(r"^\s*::|\x1b|https://", markdown, re.MULTILINE)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text("a1 _*`[]()<>|\\#$~&;!.:-+=", min_size=1).map(lambda text: " ".join(text.split())))
def test_escaped_text_renders_as_itself(text):
    for source, tags in (escaped(text), 1), (f"| {escaped(text)} |\n|---|", 4):
        page = Parsed(GITHUB.render(source))
        assert page.text.strip() == text
        assert len(page.tags) <= tags


def test_users_text_stays_text_in_html_and_figures(awkward):
    page = Parsed(read(awkward, ".html"))
    assert page.text.count(AWKWARD) >= 10
    assert page.count("script") == 1  # the filter
    figure = ElementTree.parse(next(awkward.parent.glob("*/*.picture.svg")))
    texts = [element.text for element in figure.iterfind(".//{*}text")]
    assert "_$\\x$" in texts
    assert sum(text.startswith("<script>alert(1)") for text in texts) == 4


@pytest.mark.parametrize("name", ["sample", "awkward"])
def test_latex_compiles(name, request, program, tmp_path):
    source = request.getfixturevalue(name).with_suffix(".tex")
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", source]
    run = subprocess.run(
        command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
    )
    assert run.returncode == 0, run.stdout[-1500:]
    assert name != "awkward" or r"50\% \_" in source.read_text()


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("4^-258", "4^{-258}"),
        ("7^300", r"[3.383 \cdot 10^{253}, 3.384 \cdot 10^{253}]"),
        ("(1 + pi)^2", r"\left(1 + \pi\right)^{2}"),
        ("(1/3)^pi", r"\left(1/3\right)^{\pi}"),
        ("2 - (pi - 1)", r"2 -\left(\pi -1\right)"),
        ("sqrt(2)/64", r"\frac{\sqrt{2}}{64}"),
    ],
)
def test_typeset_numbers_keep_their_meaning(formula, tex):
    assert typeset.constant(parse_constant(formula)).tex == tex


def test_a_verdict_in_a_notebook():
    (x,) = inputs("x")
    verdict = prove(sup_error(Network([x], [relu(x)]), "x^2", on=Box(x=(0, 1))) <= "1/5")
    page = Parsed(replace(verdict, outline=("whole", "  <part>"))._repr_html_())
    assert page.count("img") == 1
    for words in "refuted", "x = 1/2", "whole\n  <part>":
        assert words in page.text
    assert AWKWARD in Parsed(prove(exact(1, AWKWARD) <= 2)._repr_html_()).text


def test_a_network_in_a_notebook_is_short_however_large():
    x, y = inputs("x y")
    assert Parsed(Network([x, y], [relu(x - y) / 3])._repr_html_()).count("mtable") == 4
    deep = x
    for _ in range(100):
        deep = sum(relu(deep - j) for j in range(20))
    markup = Network([x], [deep])._repr_html_()
    assert "The first 12 of 101 layers" in markup
    assert len(markup) < 10_000
