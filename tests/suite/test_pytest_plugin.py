import subprocess
import sys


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
        "    ours = [m for m in sys.modules if m.startswith(('verify', 'gmpy2', 'flint'))]\n"
        "    assert sorted(ours) == ['verify', 'verify.pytest_plugin']\n"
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
