import json
import shutil
import sys
from types import ModuleType

import pytest

from verify.suite import loading

A = "@claim\ndef a():\n    return exact(1) <= 2\n"
B = A.replace("def a", "def b")
LOOSE_A = A.replace("2", "3")


def families(project):
    document = json.loads(project.baseline.read_text())
    return {source: list(claims) for source, claims in document["families"].items()}


@pytest.mark.parametrize("target", ["claims", "claims/one.py", "claims/one.py::b"])
@pytest.mark.parametrize("rest", [A, "", None])
def test_a_deleted_claim_or_file_is_a_regression(quick, target, rest):
    quick.write(A, "claims/two.py")
    file = quick.write(A + B, "claims/one.py")
    quick("audit", "claims", "--update")
    file.unlink() if rest is None else quick.write(rest, "claims/one.py")
    result = quick("audit", target)
    assert result.code == 1 and "one.b: the claim has disappeared" in result.out
    assert quick("audit", "claims/two.py").code == 0
    assert quick("audit", target, "--update").code == 0
    assert "b" not in families(quick).get("../claims/one.py", [])
    assert families(quick)["../claims/two.py"] == ["a"]


def test_a_mistyped_target_is_bad_input(quick):
    quick.write(A)
    quick("audit", "paper.py", "--update")
    assert [quick("audit", t).code for t in ("papr.py", "paper.py::z", "paper")] == [2, 2, 2]


def test_a_selection_neither_compares_nor_updates_the_rest(quick):
    quick.audit_change(A + B, LOOSE_A + B)
    before = quick.baseline.read_bytes()
    assert quick("audit", "paper.py::b").code == 0
    assert quick("audit", "paper.py::b", "--update").code == 0
    assert quick.baseline.read_bytes() == before
    assert quick("audit", "paper.py").code == 1
    assert quick("audit", "paper.py", "--update").code == 0
    assert quick("audit", "paper.py").code == 0


def test_a_moved_file_is_still_held_to_its_records(quick):
    quick.write(A + B)
    quick("audit", "paper.py", "--update")
    quick.write(LOOSE_A, "moved/paper.py")
    result = quick("audit", "moved/paper.py")
    assert result.code == 1 and "loosened" in result.out and "disappeared" in result.out
    (quick.root / "paper.py").unlink()
    quick("audit", "moved/paper.py", "--update")
    assert families(quick) == {"../moved/paper.py": ["a"]}


def test_files_of_one_name_keep_their_own_records(quick):
    for source, name in [(A, "x/paper.py"), (B, "y/paper.py")]:
        quick.write(source, name)
        quick("audit", name, "--update")
    assert [quick("audit", name).code for name in "xy"] == [0, 0]


def test_the_baseline_moves_with_its_project(quick, monkeypatch):
    quick.write(A + B, "claims/paper.py")
    quick("audit", "claims", "--update")
    copy = shutil.copytree(quick.root, quick.root.parent / "copy")
    (copy / "claims/paper.py").unlink()
    monkeypatch.chdir(copy / "claims")
    assert quick("audit", ".", "--baseline", "../reports/baseline.json").code == 1


def test_built_in_families_and_claims_that_are_gone(quick, monkeypatch):
    suite = ModuleType("small_suite")
    suite.__path__ = [str(quick.root / "suite")]
    monkeypatch.setitem(sys.modules, "small_suite", suite)
    monkeypatch.setattr(loading, "BUILT_IN", "small_suite")
    quick.write(A + B, "suite/one.py")
    two = quick.write(A, "suite/two.py")
    quick.write(A)
    quick("audit", "paper.py", "--update")
    quick("audit", "--update")
    assert families(quick) == {"../paper.py": ["a"], "one": ["a", "b"], "two": ["a"]}
    assert "3 claims audited: 3 unchanged" in quick("audit").out

    two.unlink()
    assert "two.a: the claim has disappeared" in quick("audit").out
    assert [quick("audit", *t).code for t in ([], ["two"], ["one"])] == [1, 1, 0]
    module = sys.modules["small_suite.one"]
    module.__claims__.remove(vars(module).pop("b"))
    assert [quick("audit", t).code for t in ("one", "one.b", "one.a")] == [1, 1, 0]
    quick("audit", "--update")
    assert families(quick) == {"../paper.py": ["a"], "one": ["a"]}


@pytest.mark.parametrize("link", ["shared", "shared/one.py"])
@pytest.mark.parametrize("unlink", [False, True])
def test_a_claim_behind_a_link_cannot_vanish(quick, link, unlink):
    quick.write(A, "claims/two.py")
    quick.write(A + B, "shared/one.py")
    (path := quick.root / "claims" / link.rpartition("/")[2]).symlink_to(f"../{link}")
    quick("audit", "claims", "--update")
    assert "3 unchanged" in quick("audit", "claims").out
    path.unlink() if unlink else quick.write(A, "shared/one.py")
    result = quick("audit", "claims")
    assert result.code == 1 and "one.b: the claim has disappeared" in result.out


@pytest.mark.parametrize("moved", ["folder", "baseline"])
def test_a_move_hides_no_deleted_file(quick, tmp_path, moved):
    quick.write(A, "claims/first/one.py")
    quick.write(A, "others/three.py")
    quick.write(B, "claims/second/two.py")
    quick("audit", "claims", "others", "--update")
    if moved == "folder":
        folder, baseline = shutil.move("claims", "proofs"), quick.baseline
    else:
        folder, baseline = "claims", shutil.copy(quick.baseline, tmp_path)
    audit = ["audit", folder, "--baseline", baseline]
    assert "2 claims audited: 2 unchanged" in quick(*audit).out
    (quick.root / folder / "second/two.py").unlink()
    result = quick(*audit)
    assert result.code == 1 and "two.b: the claim has disappeared" in result.out


def test_an_empty_target_deletes_no_record(quick):
    quick.audit_change(A, A)
    assert quick("audit", "", "--update").code == 2
    assert families(quick) == {"../paper.py": ["a"]}


def test_an_audit_that_compares_nothing_fails(quick):
    assert quick.audit_change(A, A + B).code == 0
    quick.write(LOOSE_A, "copied.py")
    result = quick("audit", "copied.py", "--junit", "junit.xml")
    assert result.code == 2 and "Nothing was compared" in result.out
    assert 'failures="1"' in (quick.root / "junit.xml").read_text()
    assert quick("audit", "copied.py", "--update").code == 0


def test_a_renamed_file_does_not_pass_as_new_among_others(quick):
    quick.write(B, "other.py")
    quick.write(A)
    quick("audit", "other.py", "paper.py", "--update")
    quick.write(LOOSE_A).rename("renamed.py")
    result = quick("audit", "other.py", "renamed.py")
    assert result.code == 1 and "paper.a: the claim has disappeared" in result.out
    quick("audit", "renamed.py", "--update")
    assert families(quick) == {"../other.py": ["b"], "../renamed.py": ["a"]}
