"""Which files a folder holds, and which modules each of them gets."""

import json
import os
import sys

import pytest

from verify.suite.shipping import needed_files

CLAIM = "\n@claim\ndef c():\n    return exact(helpers.V) <= 1\n"
FALSE = "@claim\ndef c():\n    return exact(2) <= 1\n"


def verdicts(project, *targets):
    result = project("run", *targets, "--json", "--jobs", 1)
    assert result.out, result.err
    return {each["id"]: each["verdict"] for each in json.loads(result.out)["claims"]}


def from_folder(name):
    return f"import sys; sys.path.insert(0, {name!r}); import helpers"


@pytest.mark.parametrize(
    ("first", "second", "modules"),
    [
        ("import helpers", "import helpers", ("a/helpers", "b/helpers")),
        (from_folder("lib"), "import helpers", ("lib/helpers", "b/helpers")),
        (from_folder("v1"), from_folder("v2"), ("v1/helpers", "v2/helpers")),
        (*["from nets import helpers"] * 2, ("a/nets/helpers", "b/nets/helpers")),
        (from_folder("lib") + "; helpers.V = 1", from_folder("lib"), ("unused", "lib/helpers")),
    ],
)
def test_no_file_gets_the_helpers_of_another(quick, first, second, modules):
    path = sys.path[:]
    for module, value in zip(modules, (1, 2)):
        quick.write(f"V = {value}", f"{module}.py")
    files = quick.write(first + CLAIM, "a/one.py"), quick.write(second + CLAIM, "b/two.py")
    for targets in (files, files[::-1]):
        assert verdicts(quick, *targets) == {"one.c": "proved", "two.c": "refuted"}
    assert sys.path == path


def test_a_file_keeps_its_own_modules_and_path_while_its_claims_run(quick):
    quick.write("V = 2", "lib/helpers.py")
    quick.write("import helpers\nV = helpers.V", "lib/late.py")
    claim = "@claim\ndef c():\n    import late\n    return exact(late.V) == 1"
    quick.write(f"{from_folder('lib')}; helpers.V = 1\n{claim}")
    assert verdicts(quick, "paper.py") == {"paper.c": "proved"}


def test_a_neighbour_comes_before_the_built_in_suite(quick):
    import constructions

    quick.write("V = 2", "claims/constructions.py")
    quick.write("import constructions as helpers" + CLAIM, "claims/paper.py")
    assert verdicts(quick, "claims") == {"paper.c": "refuted"}
    assert sys.modules["constructions"] is constructions


@pytest.mark.parametrize("source", ["..", "book"])
def test_a_file_of_a_package_imports_from_it(project, source):
    files = [project.write("", f"book/{name}__init__.py") for name in ("", "chapter/")]
    files.append(project.write("V = 2", "book/helpers.py"))
    files.append(project.write(f"from {source} import helpers" + CLAIM, "book/chapter/one.py"))
    assert verdicts(project, "book") == {"one.c": "refuted"}
    assert set(needed_files(files[-1:])) == set(files)


def test_a_folder_holds_what_its_links_lead_to(quick):
    quick.write(FALSE.replace("2", "1"), "claims/own.py")
    quick.write(FALSE, "common/linked.py")
    quick.write(FALSE, "outside.py")
    for name, target in {"common": "../common", "twice": "../common", "up": ".."}.items():
        (quick.root / "claims" / name).symlink_to(target)
    assert verdicts(quick, "claims") == {"own.c": "proved", "linked.c": "refuted"}


def test_a_folder_runs_no_environment_and_no_script_for_its_licence(quick):
    quick.write(FALSE)
    quick.write("raise SystemExit", "env/lib/module.py")
    (quick.root / "env/conda-meta").mkdir()
    (quick.root / "train.py").write_text("# and the following disclaimer\nraise SystemExit")
    assert verdicts(quick, ".") == {"paper.c": "refuted"}


def test_a_file_in_utf_16_is_not_overlooked(quick):
    quick.write(FALSE.replace("2", "1"))
    (quick.root / "other.py").write_text(FALSE, encoding="utf-16")
    result = quick("run", ".")
    assert result.code == 2 and "other.py" in result.err


def test_a_folder_that_cannot_be_read_is_not_overlooked(quick):
    quick.write(FALSE.replace("2", "1"))
    folder = quick.write(FALSE, "locked/other.py").parent
    folder.chmod(0)
    try:
        expected = 1 if os.access(folder, os.R_OK) else 2  # root reads it all the same
        assert quick("run", ".").code == expected
    finally:
        folder.chmod(0o700)


@pytest.mark.parametrize("where", ["", "@claim\ndef c(): "])
def test_a_skip_outside_pytest_is_bad_input(project, where):
    project.write(f"import pytest\n{where}pytest.importorskip('no_such_module')")
    result = project("run", "paper.py")
    assert result.code == 2 and "Skipped: could not import" in result.err


def test_a_sweep_that_is_longer_in_the_worker_is_not_cut_short(project):
    project.write(f"""
        @claim(m=range(2 if os.getpid() == {os.getpid()} else 3))
        def c(m):
            return exact(m) <= 1
    """)
    result = project("run", "paper.py")
    assert result.code == 2 and "the sweep changes" in result.err


FACTORY = "def bounded(n):\n    return claim(lambda: exact(n) <= 1)"


@pytest.mark.parametrize(
    ("modules", "text"),
    [
        ({"tools": FACTORY}, "from tools import bounded\nc = bounded(2)"),
        ({"_lib/tools": FACTORY}, "from _lib import tools\nc = tools.bounded(2)"),
        ({"tools": FACTORY, "mid": "from tools import *"}, "import mid\nc = mid.bounded(2)"),
        ({"tools": "from verify import claim as check"}, "from tools import *\nc = check(bool)"),
    ],
)
def test_a_folder_runs_a_file_whose_claims_a_helper_makes(quick, modules, text):
    for name, module in modules.items():
        quick.write(module, f"all/{name}.py")
    (quick.root / "all/uses.py").write_text(text.replace("bool", "lambda: exact(2) <= 1"))
    assert verdicts(quick, "all") == {"uses.c": "refuted"}


def test_a_broken_file_that_uses_such_a_helper_is_not_overlooked(quick):
    quick.write(FALSE.replace("2", "1") + FACTORY, "tools.py")
    (quick.root / "uses.py").write_text("from tools import bounded\nc = bounded(2")
    result = quick("run", ".")
    assert result.code == 2 and "uses.py" in result.err


def test_a_folder_runs_no_script_that_only_uses_a_file_of_claims(quick):
    quick.write(FALSE)
    (quick.root / "train.py").write_text("import paper\nraise SystemExit")
    assert verdicts(quick, ".") == {"paper.c": "refuted"}


def test_a_folder_that_is_passed_over_is_named_if_it_holds_claims(quick):
    quick.write(FALSE.replace("2", "1"))
    quick.write(FALSE, "part/_drafts/old.py")
    result = quick("run", ".")
    assert result.code == 0 and "_drafts' is passed over" in result.err
