"""The export to Lean: what a file states, what is refused, and what Lean makes of it."""

import re
import runpy
import shutil
from fractions import Fraction
from pathlib import Path

import pytest

from verify.lean.checking import objection_to

CLAIMS = Path(__file__).with_name("lean_claims.py")
needs_lean = pytest.mark.skipif(not shutil.which("lean"), reason="lean is not on the path")


@pytest.fixture
def export(netproof):
    return lambda name, *more: netproof("export", f"{CLAIMS}::{name}", "--out", "a.lean", *more)


@pytest.fixture
def written(export):
    def text_of(name, *more):
        assert (result := export(name, *more)).code == 0, result
        return Path("a.lean").read_text(encoding="utf-8")

    return text_of


@pytest.fixture
def mock_lean(tmp_path, monkeypatch):
    """Puts a program named lean first on the path, which says this and ends with that code."""

    def install(words, code=0):
        (program := tmp_path / "lean").write_text(f'#!/bin/sh\necho "{words}"\nexit {code}\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return install


def statements(text):
    found = re.findall(r"def Statement\d+ : Prop :=\n(.*?)\n\n", text, re.S)
    return [" ".join(each.split()) for each in found]


def test_a_file_states_the_theorem_and_takes_no_short_cut(written):
    text = written("plain")
    assert statements(text) == [
        "∀ m : Nat, 1 ≤ m → ∀ x : F, 0 ≤ x → x ≤ 1 → abs (net m x - x ^ 2) ≤ 1 / 4 ^ (m + 1)"
    ]
    assert text.endswith("#print axioms Theorems.plain\n")
    assert not re.search(r"\b(sorry|axiom|native_decide|import|unsafe)\b", text)


def test_open_ends_and_strict_bounds_keep_their_meaning(written):
    assert statements(written("keywords")) == [
        "∀ fun_ : Nat, 1 ≤ fun_ → ∀ at_ : F, 0 < at_ → at_ < 1 → "
        "∃ c : F, c < at_ + 1 / 4 ^ fun_ ∧ ∀ x : F, 0 ≤ x → x ≤ 1 → abs (net fun_ x - x ^ 2) ≤ c"
    ]


def test_one_member_is_not_passed_off_as_all(written):
    text = written("plain", "--set", "m=3")
    assert "-- Only for m = 3." in text
    assert statements(text) == ["∀ x : F, 0 ≤ x → x ≤ 1 → abs (net x - x ^ 2) ≤ 1 / 256"]


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("smooth", "tanh"),
        ("integral", "L2 norm"),
        ("folded", "a fold"),
        ("unknown_target", "any_function"),
        ("with_depth", "statement 2: the size 'depth'"),
        ("with_a_number", "statement 2: it compares a number that was measured"),
        ("with_a_measured_formula", "it compares a number that was measured"),
        ("with_a_derivative", "statement 2: a derivative"),
        ("long_sum", "too long"),
        ("changing_lemma", "changes from step to step"),
        ("listed", "no range of parameters"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(export, name, phrase):
    export(name).refuses(phrase)
    assert not Path("a.lean").exists()


def test_a_part_says_that_it_is_one(export):
    assert "1 of its 2 statements" in export("with_depth", "--partial").out
    text = Path("a.lean").read_text(encoding="utf-8")
    assert "-- NOT CHECKED HERE: statement 2, depth == m" in text
    assert text.endswith("Theorems.«with_depth_in_part»\n")


@pytest.mark.parametrize("name", ["too_low", "wrong_depth"])
def test_no_part_of_a_false_theorem_is_written(export, name):
    assert export(name, "--partial").code == 1
    assert not Path("a.lean").exists()


def test_the_option_needs_lean(netproof, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    netproof("run", f"{CLAIMS}::plain", "--lean").refuses("no program named lean")


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("'a' depends on axioms: [propext, sorryAx]", 0),
        ("'a' depends on axioms: [propext]", 1),
        ("error: no\n'a' depends on axioms: [propext]", 0),
        ("", 0),
    ],
)
def test_nothing_but_a_clean_answer_counts(netproof, mock_lean, words, code):
    mock_lean(words, code)
    result = netproof("run", f"{CLAIMS}::plain", "--lean", "--jobs", 1)
    assert result.code == 3
    assert "Lean does not accept" in result.out
    assert "checked by Lean" not in next(Path("reports").glob("*.md")).read_text(encoding="utf-8")


@needs_lean
def test_a_report_links_what_lean_has_checked(netproof):
    targets = f"{CLAIMS}::with_depth", f"{CLAIMS}::smooth"
    result = netproof("report", *targets, "--lean", "--jobs", 1)
    assert result.code == 0
    assert "lean_claims.smooth: not written in Lean: tanh" in result.out
    page = next(Path("reports").glob("*.md")).read_text(encoding="utf-8")
    (link,) = set(re.findall(r"\[1 of its 2 statements checked by Lean\]\((.*?)\)", page))
    assert Path("reports", link).is_file()
    assert f'href="{link}"' in next(Path("reports").glob("*.html")).read_text(encoding="utf-8")


@needs_lean
def test_lean_accepts_each_kind_and_computes_our_network(written):
    """The rationals are such a field, so the hypotheses on F can be met."""
    network, lines = runpy.run_path(str(CLAIMS))["product"](3, 2), []
    for a, b in [("1/3", "-5/7"), ("-2", "13/11"), ("9/2", "1/5")]:
        value = Fraction(str(network(a, b)))
        lines.append(f"#guard net (F := Rat) 3 2 ({a}) ({b}) == {value}")
    lines.append("example := Theorems.kinds (F := Rat)")
    assert objection_to("\n".join([written("kinds"), *lines]), 600) == ""


@needs_lean
@pytest.mark.parametrize(
    ("old", "new"),
    [("relu (t - 1 / 2)", "relu (t - 1 / 3)"), ("≤ 1 / 4 ^ (m + 1)", "≤ 1 / 4 ^ (m + 2)")],
)
def test_a_changed_weight_or_a_lowered_bound_makes_lean_fail(written, old, new):
    text = written("plain")
    assert old in text.partition("The rest is proofs")[0]
    assert re.search("error: .*mismatch", objection_to(text.replace(old, new, 1), 600))
