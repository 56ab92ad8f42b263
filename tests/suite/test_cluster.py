import shutil
import socket

import pytest
from distributed import LocalCluster

from verify.suite import cluster
from verify.suite.shipping import needed_files

CLAIMS = """
@claim(m=range(1, 10))
def shipped(m):
    from helpers.bounds import bound
    flaw = F((Path(__file__).parent / "data" / "flaw.txt").read_text())
    return error(m, flaw * (m == 9)) <= bound(m) * int(Path("factor.txt").read_text())

@claim(m=[0, 1])
def fragile(m):
    return exact(m) <= 1 if m else os._exit(7)
"""
FILES = {
    "claims/helpers/__init__.py": "",
    "claims/helpers/bounds.py": "from .base import BASE\nbound = lambda m: BASE ** (m + 1)\n",
    "claims/helpers/base.py": "from fractions import Fraction\nBASE = Fraction(1, 4)\n",
    "claims/data/flaw.txt": "1/999",
    "factor.txt": "1",
}


def local_cluster(threads, folder):
    return LocalCluster(
        n_workers=threads,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
    )


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with local_cluster(2, tmp_path_factory.mktemp("dask")) as local:
        yield local.scheduler_address


@pytest.fixture
def paper(project):
    for name, text in {**FILES, "claims/private.py": "", "claims/data/private.txt": ""}.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_text(text)
    return project.write(CLAIMS, "claims/paper.py")


def test_only_the_files_that_are_used_are_shipped(project, paper):
    assert set(needed_files([paper])) == {paper, *(project.root / name for name in FILES)}


def test_a_cluster_without_the_files_gives_the_local_results(project, paper, address, monkeypatch):
    local = project("run", paper, "--json", "--no-cache", "--jobs", "1")
    assert local.code == 1 and "exited with code 7" in local.out

    def read_and_remove(files):
        shipped = needed_files(files)
        shutil.rmtree(paper.parent)
        (project.root / "factor.txt").unlink()
        return shipped

    monkeypatch.setattr(cluster, "needed_files", read_and_remove)
    assert project("run", paper, "--json", "--scheduler", address)[:2] == local[:2]
    assert not cluster._sites


def test_an_error_on_the_cluster_names_the_users_own_file(project, address):
    path = project.write("@claim(m=range(30))\ndef c(m):\n    return 1 // 0\n")
    result = project("run", path, "--scheduler", address)
    assert result.code == 2 and f"error: {path}:18: paper.c(m=0)" in result.err


def test_a_cluster_with_another_version_is_refused(project, paper, address, monkeypatch):
    versions = iter(["here"])
    monkeypatch.setattr(cluster, "_version", lambda: next(versions, "there"))
    result = project("run", paper, "--scheduler", address)
    assert result.code == 2 and "another version" in result.err


def test_a_scheduler_that_does_not_answer_is_bad_input(project, paper, monkeypatch):
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = project("run", paper, "--scheduler", f"127.0.0.1:{unused.getsockname()[1]}")
    assert result.code == 2 and "--scheduler 127.0.0.1" in result.err


def test_a_cluster_of_one_thread_works(project, tmp_path):
    path = project.write("@claim(m=range(9))\ndef c(m):\n    return exact(m) <= 9\n")
    with local_cluster(1, tmp_path / "dask") as local:
        assert project("run", path, "--scheduler", local.scheduler_address).code == 0
