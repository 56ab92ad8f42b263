import os
import shutil
from pathlib import Path

import pytest

from verify.cli import exit_code_of

HERE = Path(__file__).parent


def _reported(name, folder):
    claims = shutil.copy(HERE / f"{name}.py", folder)
    exit_code_of(["report", claims, "--out", str(folder / "out"), "--jobs", "1", "--no-cache"])
    return folder / "out" / f"report-{name}"


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The path of the sample's report, without a suffix."""
    return _reported("sample_claims", tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    return _reported("awkward_claims", tmp_path_factory.mktemp("awkward"))


@pytest.fixture
def program():
    """Finds a program on PATH. Without it a test is skipped, except in CI."""

    def find(name):
        if (path := shutil.which(name)) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
