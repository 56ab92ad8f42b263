import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sample_networks import square

from verify import Box, InputError, Statement, prove, sup_error
from verify.search import dense, memory, supervision
from verify.search.supervision import OUT_OF_MEMORY, OUT_OF_TIME, supervised

needs_memory_figures = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(supervision, "_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(supervision, "_GRACE_BYTES", 20 * memory.MIB)


def spin(*arguments):
    while True:
        try:
            sum(range(99))
        except Exception:
            continue


def hoard(tick=lambda: None):
    kept = []
    for _ in range(1000):
        kept.append(b"x" * memory.MIB)
        time.sleep(0.002)
        tick()
    raise AssertionError("it was never stopped")


def statement():
    return sup_error(square(3), "x^2", on=Box(x=(0, 1))) <= "1/256"


class Endless(Statement):
    def decide(self, options):
        spin()


def test_a_statement_that_never_ticks_stops_in_any_thread():
    with ThreadPoolExecutor(1) as threads:
        elsewhere = threads.submit(prove, Endless(), timeout=0.01)
        assert prove(Endless(), timeout=0.01).reason == elsewhere.result().reason == OUT_OF_TIME
    assert not supervision._watches and prove(statement())


def test_an_engine_that_never_ticks_leaves_its_enclosure(monkeypatch):
    monkeypatch.setattr(dense, "find_by_structure", spin)
    verdict = prove(statement(), timeout=0.01)
    assert verdict.status == "undecided" and verdict.reason.startswith(OUT_OF_TIME)
    assert 0 < verdict.lower < verdict.upper < 99


def test_an_inner_limit_ends_the_inner_work_alone():
    def outer():
        return supervised(spin, lambda: 0, lambda reason: "inner"), "went on"

    assert supervised(outer, lambda: time.monotonic() + 99, str) == ("inner", "went on")


@needs_memory_figures
def test_an_engine_that_ticks_gives_way_when_memory_is_short(monkeypatch):
    monkeypatch.setenv("NETPROOF_MEMORY", "20")
    monkeypatch.setattr(supervision, "_GRACE_BYTES", 2**40)
    monkeypatch.setattr(dense, "find_by_structure", lambda attempt: hoard(attempt.tick))
    assert prove(statement())


@needs_memory_figures
def test_an_engine_that_never_ticks_is_held_to_its_memory(monkeypatch):
    monkeypatch.setenv("NETPROOF_MEMORY", "20")
    monkeypatch.setattr(dense, "find_by_structure", lambda attempt: hoard())
    verdict = prove(statement())
    assert verdict.status == "undecided" and verdict.reason.startswith(OUT_OF_MEMORY)
    assert 0 < verdict.lower < verdict.upper < 99


HOARDER = """
import resource, gmpy2, verify
from verify.search import memory
class Hoarder(verify.Statement):
    def decide(self, options):
        return [(gmpy2.mpz(1) << 9999) + n for n in range(10**9)]
limit = memory.use().mapped + 600 * memory.MIB
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
print(verify.prove(Hoarder()).reason)
"""


@needs_memory_figures
def test_under_ulimit_a_search_stops_before_gmp_aborts():
    run = subprocess.run([sys.executable, "-c", HOARDER], capture_output=True, text=True)
    assert (run.returncode, run.stdout.strip()) == (0, OUT_OF_MEMORY)


@pytest.mark.parametrize("text", ["0", "2GB", "-1", "1.5"])
def test_a_mistyped_memory_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("NETPROOF_MEMORY", text)
    with pytest.raises(InputError, match="NETPROOF_MEMORY"):
        prove(statement())
