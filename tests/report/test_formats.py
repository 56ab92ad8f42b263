import json
import re
import shutil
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
from verify.kernel.functions import FUNCTIONS
from verify.kernel.norms import NORMS, norm_named
from verify.kernel.parser import parse_constant
from verify.report.contents import typeset
from verify.report.contents.document import Math
from verify.report.contents.formulas import prose, written_tex
from verify.report.markup.html import inline
from verify.report.markup.markdown import escaped

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = r"<script>alert(1)</script> a|b 50% _c_ \input{nowhere} $x$ ^^5c & [l](u) `<t>` *s*"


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


def compiled(program, source, folder):
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", source]
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
    )


def section(markdown, anchor):
    return re.split(r"\n#+ ", markdown.split(f'<a name="{anchor}">')[1])[0]


def test_a_claim_shows_all_that_a_referee_needs(sample):
    claim = section(read(sample, ".md"), "claim.sample_claims.sharp")
    for line in (
        "**Strength:** 5 instances; certified",
        "**Source:** Lecture notes on squares",
        "**Result:** [L1](#result.l1.",
        "(#claim.sample_claims.misprint) ([erratum](#erratum.",
        "**Units:** relu",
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
    assert "| 8 to 256 | sup \\|net - x^2\\| | m=6 | ≤ 1/64 | 1/16384 |" in loose
    assert "sharp" not in loose
    assert "product" not in loose  # by a factor of sqrt(2) only


def test_coverage_and_what_cannot_be_checked(sample):
    markdown = read(sample, ".md")
    headings = re.findall(
        r'<a name="(?:result|claim)\.[^"]*"></a>(?:sample_claims.)?(\w+)', markdown
    )
    assert headings[:8] == ["Hölder", "growth", "Density", "L1", "sharp", "generous", "L2", "L3"]
    coverage = re.sub(r"\(#.*?\)", "", section(markdown, "coverage"))
    assert "**At instances only (2):** [L1]; [L2]\n" in coverage
    assert "**Steps or remarks only (1):** [Hölder's rate]\\*\n" in coverage
    assert "**No claim (1):** [Density]\n" in coverage
    assert "| Remark 4 | It is about a limit. |" in section(markdown, "uncheckable")


@pytest.mark.parametrize("suffix", [".md", ".html", ".tex"])
def test_every_format_says_what_is_not_established(sample, suffix):
    for words in (
        "We read a square.",
        "Only one target is tried.",
        "It is about every function.",
        "Nothing of the result itself: the claims below are only steps",
        "a constant meets the bound",
        "4 instances; computed; assuming the claim",
        "The exponent is off by one.",
        "exact rational",
    ):
        assert words in read(sample, suffix)


def test_json_has_the_strength_of_each_claim(sample):
    claims = {
        each["id"].split(".")[1]: each for each in json.loads(read(sample, ".json"))["claims"]
    }
    fields = ("scope", "for_all", "certified", "assumes", "vacuous", "kinds")
    for name, values in {
        "sharp": ("instances", [], True, [], False, ["relu"]),
        "generous": ("instances", [], False, [], True, ["relu"]),
        "growth": ("instances", [], False, ["the claim's own code"], False, []),
    }.items():
        assert tuple(claims[name][field] for field in fields) == values


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("2^-64*x_1/eps", r"2^{-64}\,x_{1}/\varepsilon"),
        ("1 - r/(2*N) <= 2.7e-5", r"1 -r/(2\,N) \le 2.7 \cdot 10^{-5}"),
        ("-(a + b)/2 = 2*3^999999999", r"-(a + b)/2 = 2 \cdot 3^{999999999}"),
        ("where(x >= 0, erf(x), 0)", r"\mathrm{where}(x \ge 0, \mathrm{erf}(x), 0)"),
        (r"\input{x}", None),
        ("a < b > <script>", None),
        ("_0 + 1", None),
    ],
)
def test_a_formula_between_backticks_is_typeset_as_written_and_nothing_else_is(text, tex):
    shown = prose(f"a `{text}` b")[1]
    assert shown == f"`{text}`" if tex is None else shown.tex == tex


def test_every_norm_and_function_is_typeset_in_its_own_way():
    norms = [norm_named(name) for name in (*NORMS, "l3/2", "w2,inf", "w2,3")]
    texts = [typeset.norm_tex(norm, "f", "D") for norm in norms]
    texts += [written_tex(f"{name}(x)") for name in FUNCTIONS]
    assert len(set(texts)) == len(texts)
    assert all("<math" in inline(Math(tex, "")) for tex in texts)


def test_the_fragment_gives_a_paper_its_values(sample, program, tmp_path):
    shutil.copy(sample.with_name("values-sample_claims.tex"), tmp_path / "values.tex")
    uses = (
        r"\netproofvalue{sample_claims.sharp}{m=40} \netprooftable{sample_claims.sharp} "
        r"\netproofupper{sample_claims.sharp}{m=3} \netprooflower{sample_claims.sharp}{m=3} "
        r"\netproofbound{sample_claims.product}{} \netproofstrength{sample_claims.growth} "
        r"\netproofvalue[2]{sample_claims.generous}{m=5}"
    )
    for body, code in (uses, 0), (r"\netproofvalue{sample_claims.sharp}{m=5}", 1):
        opening = r"\documentclass{article}\usepackage{amsmath}\input{values}\begin{document}"
        (tmp_path / "paper.tex").write_text(rf"{opening}{body}\end{{document}}")
        assert compiled(program, "paper.tex", tmp_path).returncode == code
    for end, number in ("lower", "0.003906"), ("upper", "0.003907"):
        assert f"{end}:sample_claims.sharp:1:m=3}}{{{number}}}" in read(tmp_path / "values", ".tex")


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
    run = compiled(program, source, tmp_path)
    assert run.returncode == 0, run.stdout[-1500:]
    assert name != "awkward" or r"50\% \_" in source.read_text()


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("2^-64", "2^{-64}"),
        ("2.7e-5", r"2.7 \cdot 10^{-5}"),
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
    assert page.count("img") == 2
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
