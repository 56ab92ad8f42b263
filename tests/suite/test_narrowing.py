"""What happens to a claim whose `where` admits no value of --set."""

import json

import pytest

CLAIMS = """
@claim(m=[1, 2], where=lambda m: m < 5)
def small(m):
    return exact(m) < 5

@claim(m=[1, 2], where=lambda m: m < 50)
def larger(m):
    return exact(m) < 50

@claim
def constant():
    return exact(1) < 2
"""


def test_it_is_skipped_and_named_in_every_output(quick):
    quick.write(CLAIMS)
    result = quick("run", "paper.py", "--set", "m=9")
    note = "Not checked, as where= admits no value of --set: paper.small."
    assert result.code == 0 and f"2 claims: 2 proved; all as expected. {note}" in result.out
    assert note in next(quick.root.glob("reports/*.md")).read_text()
    document = json.loads(next(quick.root.glob("reports/*.json")).read_text())
    assert [claim["id"] for claim in document["claims"]] == ["paper.larger", "paper.constant"]
    assert document["skipped"] == ["paper.small"]
    assert note in quick("report", "paper.py", "--set", "m=9").out


def test_one_value_that_it_admits_is_enough(quick):
    quick.write(CLAIMS)
    document = json.loads(quick("run", "paper.py", "--set", "m=4,9", "--json").out)
    assert [len(claim["instances"]) for claim in document["claims"]] == [1, 2, 1]
    assert "skipped" not in document


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["paper.py", "--set", "m=99"], "--set m: the sweep is empty"),
        (["paper.py::small", "--set", "m=9"], "paper.py::small: the sweep is empty"),
        (["paper.py::larger", "paper.py::small", "--set", "m=9"], "small: the sweep is empty"),
        (["paper.py", "--set", "m=1,4..3"], "the range is empty"),
        (["paper.py", "--set", "n=1"], "--set n: no selected claim has such a parameter"),
    ],
)
def test_what_was_asked_for_by_name_is_never_skipped(quick, arguments, cause):
    quick.write(CLAIMS)
    result = quick("run", *arguments)
    assert (result.code, result.out) == (2, "") and cause in result.err


WORDS = """
import enum
Kind = enum.Enum("Kind", "GOOD BAD")
def good(): pass
def bad(): pass

@claim(v=%s, where=lambda v: v != 7)
def c(v):
    return exact(int(not v or v in (Kind.BAD, bad, "false"))) <= 0
"""


@pytest.mark.parametrize(
    ("declared", "holds", "fails"),
    [
        ("[True]", "True", "False"),
        ("[True]", "true", "false"),
        ("[3]", "4", "None"),
        ("Kind", "Kind.GOOD", "Kind.BAD"),
        ("[good, bad]", "good", "bad"),
        ("['true', 'false']", "other", "false"),
    ],
)
def test_a_word_sets_the_value_that_is_shown_as_it(quick, declared, holds, fails):
    quick.write(WORDS % declared)
    assert [quick("run", "paper.py", "--set", f"v={v}").code for v in (holds, fails)] == [0, 1]


@pytest.mark.parametrize("declared", ["[True]", "Kind", "[good, bad]"])
def test_a_word_that_names_no_value_is_not_passed_on_as_text(quick, declared):
    quick.write(WORDS % declared)
    result = quick("run", "paper.py", "--set", "v=no")
    assert result.code == 2 and "'no' is not one of" in result.err
