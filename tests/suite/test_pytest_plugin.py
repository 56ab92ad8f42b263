import subprocess
import sys

import pytest


def pytest_output(name):
    command = [sys.executable, "-m", "pytest", "-rA", "--color=no", name]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_claims_are_tests_and_a_failure_shows_the_witness(project):
    project.write("@claim\ndef foreign():\n    return False\n", "other.py")
    project.write("""
        from other import foreign

        @claim(m=range(1, 4))
        def holds(m):
            return error(m) <= F(1, 4 ** (m + 1))

        @claim(m=range(1, 4))
        def test_too_tight(m):
            return error(m) <= F(1, 4 ** (m + 1) + (m == 2))

        @claim(m=[1, 2], erratum="typo")
        def erratum(m):
            return square(m).depth <= 1

        @claim
        def unproved():
            return True

        @claim
        def broken():
            return 1 // 0

        def test_plain():
            assert error(1) <= 1
    """)
    output = pytest_output("paper.py")
    for name in ("holds", "erratum", "test_plain"):
        assert f"PASSED paper.py::{name}" in output
    assert "3 failed, 3 passed" in output
    assert "REFUTED at m=2" in output and "witness    x = " in output
    assert "a bare True is no proof" in output and "ZeroDivisionError" in output


def test_other_projects_load_nothing_but_the_plugin(project):
    (project.root / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    ours = [m for m in sys.modules if m.startswith(('netproof', 'verify', 'flint'))]\n"
        "    assert sorted(ours) == ['netproof_pytest']\n"
    )
    assert "1 passed" in pytest_output("test_other.py")


def test_a_time_limit_that_is_not_positive_is_refused(project):
    command = [sys.executable, "-m", "pytest", "--claim-timeout=0"]
    assert (
        "positive number of seconds" in subprocess.run(command, capture_output=True).stderr.decode()
    )


def test_a_claim_that_a_mark_swallows_is_an_error(project):
    project.write("""
        import pytest

        @pytest.mark.slow
        @claim
        def hidden():
            return error(1) <= 0

        def test_plain():
            assert error(1) <= 1
    """)
    output = pytest_output("paper.py")
    assert "the claim hidden would never be checked" in output
    assert "1 error" in output and "passed" not in output


@pytest.mark.parametrize("module", ["verify.py", "verify/__init__.py"])
def test_a_project_with_a_verify_of_its_own_is_unaffected(project, module):
    (project.root / module).parent.mkdir(exist_ok=True)
    (project.root / module).write_text("def claim(function):\n    return 7\n")
    (project.root / "payout.py").write_text("from verify import claim\nclaim(1 / 0)\n")
    (project.root / "test_own.py").write_text(
        "import verify\ndef test_own():\n    assert verify.claim(0) == 7\n"
    )
    output = pytest_output(".")
    assert "1 passed" in output and "error" not in output


def test_a_folder_gives_the_claims_of_files_of_any_name(project):
    factory = "def make(n):\n    return claim(lambda: exact(n) <= 2)\n"
    project.write(factory, "claims/factory.py")
    project.write("@claim\ndef holds():\n    return exact(1) <= 2\n", "claims/paper.py")
    (project.root / "claims/made.py").write_text("from factory import make\nfails = make(3)\n")
    (project.root / "claims/script.py").write_text("import verify\n1 / 0  # no claim here\n")
    output = pytest_output("claims")
    assert "FAILED claims/made.py::fails" in output and "1 failed, 1 passed in" in output
