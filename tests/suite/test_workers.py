import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

import pytest
from hypothesis import strategies as st

from verify.search import attack
from verify.suite import pool

SOUND = "@claim(m=[1, 2])\ndef sound(m):\n    return error(m) <= F(1, 4**m)\n"
MIXED = f"""{SOUND}
@claim(m=range(1, 11))
def false(m):
    return error(m, F(1, 99)) <= F(1, 4 ** (m + 1))
"""


def instances(result):
    return {claim["id"]: claim["instances"] for claim in json.loads(result.out)["claims"]}


def test_a_crash_costs_only_its_instance(project):
    project.write(f"""{SOUND}
import ctypes, resource
@claim(how=["fine", "exit", "segfault", "killed", "fine again"])
def fragile(how):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if how == "exit": os._exit(0)
    if how == "segfault": ctypes.string_at(0)
    if how == "killed": os.kill(os.getpid(), signal.SIGKILL)
    os.write(1, b"noise")
    return exact(len(os.read(0, 1))) == 0
""")
    result = project("run", "paper.py", "--json", "--jobs", "1")
    found = instances(result)
    assert result.code == 3
    assert [each["verdict"] for each in found["paper.sound"]] == ["proved"] * 2
    first, *lost, last = found["paper.fragile"]
    assert first["verdict"] == last["verdict"] == "proved"
    for instance, words in zip(lost, ["exited with code 0", "Segmentation", "Killed"], strict=True):
        assert instance["verdict"] == "undecided" and words in instance["reason"]


@pytest.mark.parametrize("hang", ["time.sleep(999)", "sum(range(10**15))"])
def test_a_hang_in_the_only_claim_is_stopped(project, monkeypatch, hang):
    monkeypatch.setattr(pool, "patience", lambda task, loading: 120 if loading else 0.3)
    project.write(f"@claim\ndef stuck():\n    {hang}\n")
    result = project("run", "paper.py", "--json")
    assert result.code == 3 and "time limit" in instances(result)["paper.stuck"][0]["reason"]


def test_an_exception_in_a_claim_is_bad_input_and_costs_no_other_verdict(project):
    project.write("@claim(m=[1, 0, 2])\ndef c(m):\n    return exact(1 // m) <= 1\n" + SOUND)
    result = project("run", "paper.py", "--json", "--jobs", "1")
    assert result.code == 2 and "paper.py:18: paper.c(m=0): ZeroDivisionError" in result.err
    verdicts = [each["verdict"] for claim in instances(result).values() for each in claim]
    assert verdicts == ["proved", "undecided", "proved", "proved", "proved"]


def test_results_depend_neither_on_workers_nor_on_the_cache(project):
    project.write(MIXED)
    alone = project("run", "paper.py", "--json", "--jobs", "1", "--no-cache")
    assert alone.code == 1 and "simple_witness" in alone.out
    assert not Path(os.environ["NETPROOF_CACHE"]).exists()
    command = project.command("run", "paper.py", "--json", "--jobs", "2")
    at_once = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [run.communicate()[0] for run in at_once] == [alone.out] * 2
    assert project("run", "paper.py", "--json", "--jobs", "1").out == alone.out
    certificates = list(project.root.glob("reports/certificates/*/*"))
    assert len(certificates) == 12 and project("replay", *certificates).code == 0
    assert {path.name for path in project.root.iterdir()} == {"paper.py", "reports"}


def test_the_attack_draws_the_same_whatever_is_loaded(project, monkeypatch):
    def draws():
        seen = []
        with attack._without_source_constants():
            attack._find(st.integers(0, 10**9), seen.append, 200)
        return seen

    before, module = draws(), ModuleType("literals")
    module.__file__ = str(project.root / "literals.py")
    Path(module.__file__).write_text(str(list(range(123_456, 123_556))))
    monkeypatch.setitem(sys.modules, "literals", module)
    assert draws() == before


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_keeps_its_proofs_and_leaves_no_worker(project, how, code):
    project.write(f"{SOUND}\n@claim\ndef slow():\n    Path('started').touch()\n    time.sleep(999)")
    run = subprocess.Popen(
        project.command("run", "paper.py", "--jobs", "1"),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(Path("started").exists)
        wait_until(lambda: len(list(Path().glob("reports/certificates/*/m=*"))) == 2)
    finally:
        run.send_signal(how)
    _, errors = run.communicate(timeout=60)  # the worker too holds this pipe, until it ends
    assert run.returncode == code and b"Traceback" not in errors
    assert len(list(Path(os.environ["NETPROOF_CACHE"]).glob("*/*.json"))) == 2


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_worker_in_one_long_call_ends_with_its_run(project, how):
    if how == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux ends a process with its parent")
    project.write("@claim\ndef slow():\n    os.mkdir('started'), sum(range(10**15))")
    run = subprocess.Popen(project.command("run", "paper.py"), stderr=subprocess.PIPE)
    try:
        wait_until(Path("started").exists)
    finally:
        run.send_signal(how)
    _, errors = run.communicate(timeout=60)  # the worker too holds this pipe, until it ends
    assert run.returncode in (-how, 128 + how) and b"Traceback" not in errors
