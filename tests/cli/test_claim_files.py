"""Claim files as people write them."""

from pathlib import Path
from textwrap import indent

import pytest

HEAD = "import sys\nfrom verify import claim, exact\n"
FALSE = "@claim\ndef a(): return exact(1) <= 0"


def test_a_file_named_verify_with_a_neighbour_saved_on_windows(netproof):
    (folder := Path("mes résultats")).mkdir()
    (folder / "sizes.py").write_text("WIDTH = 6\n")
    source = HEAD + "import sizes\n@claim\ndef width():\n    return exact(sizes.WIDTH) <= 6\n"
    (folder / "verify.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    result = netproof("run", folder / "verify.py", "--json")
    (claim,) = result.json["claims"]
    assert (result.code, claim["id"], claim["verdict"]) == (0, "verify.width", "proved")


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("sys.exit(0)", ["paper.py:3", "SystemExit"]),
        ("def (", ["paper.py:3", "SyntaxError"]),
        ("@claim\ndef a(): sys.exit(0)", ["paper.py:4", "paper.a", "SystemExit"]),
        ("@claim\ndef a(): exact(1) <= 0", ["paper.a", "expected a statement", "None"]),
        ("@claim\ndef a(): return []", ["paper.a", "no statement"]),
        ("@claim(m=[])\ndef a(m): return exact(m) <= 0", ["paper.py:3", "empty"]),
        (
            "@claim\ndef a(): return exact(1) <= 0\n@claim\ndef a(): return exact(1) <= 2",
            ["paper.py:3", "a would never be checked"],
        ),
        (f"{FALSE}\ndef a(): pass", ["paper.py:3", "never"]),
        (f"@(lambda f: lambda: f())\n{FALSE}", ["paper.py:3", "never", "above any other"]),
        (f"for _ in range(2):\n{indent(FALSE, ' ')}", ["paper.py:4", "never"]),
        (f"class Group:\n{indent(FALSE, ' ')}", ["paper.py:4", "never"]),
        ("listed = [claim(lambda: exact(1) <= 0)]", ["paper.py:3", "never"]),
    ],
)
def test_a_mistake_in_a_claim_file_is_no_success(netproof, body, phrases):
    Path("paper.py").write_text(HEAD + body)
    netproof("run", "paper.py").refuses(*phrases)


@pytest.mark.parametrize("command", ["list", "show", "run"])
def test_control_characters_never_reach_the_terminal(netproof, command):
    body = r"""
@claim(name=["a\x1b[2J\udc80"])
def a(name):
    "Clears \x1b[2J the screen."
    return exact(1, name) <= 0
"""
    Path("odd\x1b.py").write_text(HEAD + body)
    result = netproof(command, "odd\x1b.py")
    assert "odd\\x1b.a" in result.out
    assert (result.out + result.err).replace("\n", "").isprintable()


def test_a_claim_of_a_file_named_like_a_built_in_family(netproof):
    Path("mult.py").write_text(HEAD + "@claim\ndef own():\n    return exact(1) <= 1\n")
    assert [each["id"] for each in netproof("list", "mult.py::own", "--json").json["claims"]] == [
        "mult.own"
    ]


def test_a_folder_named_like_a_built_in_family_is_not_passed_over(netproof):
    Path("mult").mkdir()
    assert "mult.error" in netproof("list", "mult").out
    Path("mult/paper.py").write_text(HEAD + "@claim\ndef own():\n    return exact(1) <= 1\n")
    netproof("list", "mult").refuses("both built in and a folder", "mult/")
    assert "paper.own" in netproof("list", "mult/").out


def test_a_file_that_changes_its_working_folder_moves_nothing_else(netproof):
    (folder := Path("paper")).mkdir()
    (folder / "width.txt").write_text("6")
    body = (
        "import os\nos.chdir('paper')\n@claim\ndef a(): return exact(open('width.txt').read()) <= 6"
    )
    (folder / "a.py").write_text(HEAD + body)
    Path("b.py").write_text(HEAD + "@claim\ndef b(): return exact(open('b.py').read(0) + '1') == 1")
    assert netproof("audit", "paper/a.py", "b.py", "--update", "--jobs", 1).code == 0
    assert {path.name for path in folder.iterdir()} == {"a.py", "width.txt"}
    assert Path("reports/baseline.json").exists()


@pytest.mark.parametrize(("size", "error", "offered"), [(1, 1, True), (1, 0, True), (0, 1, False)])
def test_a_failure_is_not_offered_the_proof_of_another_statement(netproof, size, error, offered):
    Path("paper.py").write_text(
        f"{HEAD}from verify import Box, Network, inputs, sup_error\n(x,) = inputs('x')\n"
        f"@claim\ndef a():\n    yield exact(1) <= {size}\n"
        f"    yield sup_error(Network([x], [x]), 0, on=Box(x=(0, 1))) <= {error}\n"
    )
    netproof("run", "paper.py")
    assert ("**Replay:**" in Path("reports/run-paper.md").read_text("utf-8")) == offered
