import json
import os
from pathlib import Path

import pytest

from verify.kernel.errors import Contradiction
from verify.search import attack
from verify.search.families import decision
from verify.suite import cache
from verify.suite.loading import select
from verify.suite.tasks import Terms, run_here

CLAIM = "@claim(m=[3])\ndef c(m):\n    return error(m, {}) <= F(1, {})\n"
TRUE, FLAWED, TOO_TIGHT = CLAIM.format(0, 256), CLAIM.format("F(1, 99)", 256), CLAIM.format(0, 257)


@pytest.fixture
def run(project, monkeypatch):
    """Gives the instance, and whether it was searched for."""
    searches, solve = [], cache.solve
    monkeypatch.setattr(cache, "solve", lambda *args: searches.append(args) or solve(*args))

    def run(source, timeout=60):
        searches.clear()
        (entry,) = select([str(project.write(source))])
        (instance,) = run_here(entry, Terms(timeout=timeout, cache=cache.cache_folder())).instances
        return instance, bool(searches)

    return run


def entries():
    return set(cache.cache_folder().glob("*.json"))


@pytest.mark.parametrize("source", [TRUE, FLAWED])
def test_a_second_run_replays_and_gives_the_same(run, source):
    first, searched = run(source)
    assert searched and first.certificates
    assert run(source) == (first, False)


def test_other_weights_or_another_bound_are_searched_anew(run):
    run(TRUE)
    for source in (FLAWED, TOO_TIGHT):
        instance, searched = run(source)
        assert searched and instance.verdict.status == "refuted"


def test_the_proof_of_another_network_proves_nothing(run):
    run(TRUE)
    (proof,) = entries()
    refuted, _ = run(FLAWED)
    (refutation,) = entries() - {proof}
    refutation.write_bytes(proof.read_bytes())
    assert run(FLAWED) == (refuted, True)


@pytest.mark.parametrize("steps", [None, 7, [], [{"rule": "intervals"}], [{"rule": "fold"}]])
def test_a_damaged_entry_is_repaired(run, steps):
    first, _ = run(TRUE)
    (path,) = entries()
    text = json.dumps({**json.loads(path.read_text()), "steps": steps})
    path.write_text(text[:9] if steps is None else text)
    assert run(TRUE) == (first, True)
    assert run(TRUE) == (first, False)


def test_a_search_that_ran_out_of_time_is_not_kept(run):
    assert run(TRUE, timeout=1e-9)[0].verdict.status == "undecided"
    assert not entries()


def test_a_cache_that_cannot_be_written_costs_only_time(run):
    Path(os.environ["NETPROOF_CACHE"]).write_text("a file")
    assert run(TRUE)[0].verdict.status == "proved"


def test_only_idle_versions_are_removed(tmp_path):
    idle, recent, foreign = (f"netproof-{name}" for name in ("0" * 16, "1" * 16, "notes"))
    for name in (idle, recent, foreign):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, None if name == recent else (0, 0))
    current = cache.cache_folder(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {recent, foreign, current.name}
    assert (current / ".gitignore").read_text() == "*\n"


def test_an_attack_is_skipped_only_after_it_was_withstood(run, monkeypatch):
    escapes = attack._Target.escapes
    monkeypatch.setattr(attack._Target, "escapes", lambda *_: True)
    for _ in range(2):
        with pytest.raises(Contradiction):
            run(TRUE)
    monkeypatch.setattr(attack._Target, "escapes", escapes)
    first, _ = run(TRUE)
    monkeypatch.setattr(attack, "attack", None)
    assert run(TRUE) == (first, False)


THEOREM = """
from verify import Real, theorem, relu, inputs, Network, Box, sup_error

@theorem(a=Real(0, 2))
def t(a):
    (x,) = inputs("x")
    return sup_error(Network([x], [a * relu(x)]), on=Box(x=(-1, 1))) <= {}
"""


@pytest.fixture
def theorem_run(project, monkeypatch):
    """Gives the general verdict, and whether it was searched for."""
    searches, decide = [], decision.decide_theorem
    monkeypatch.setattr(decision, "decide_theorem", lambda *a: searches.append(a) or decide(*a))

    def run(bound):
        searches.clear()
        (entry,) = select([str(project.write(THEOREM.format(bound)))])
        outcome = run_here(entry, Terms(cache=cache.cache_folder()))
        return outcome.general or outcome.instances[0], bool(searches)

    return run


def theorem_entries():
    return {path for path in entries() if "member" in json.loads(path.read_text())["steps"]}


@pytest.mark.parametrize(("bound", "status"), [(2, "proved"), (1, "refuted")])
def test_a_theorem_is_replayed_too(theorem_run, bound, status):
    first, searched = theorem_run(bound)
    assert searched and first.verdict.status == status
    assert theorem_run(bound) == (first, False)


def test_the_entry_of_another_theorem_decides_nothing(theorem_run):
    proved, _ = theorem_run(2)
    (proof,) = theorem_entries()
    refuted, _ = theorem_run(1)
    (refutation,) = theorem_entries() - {proof}
    kept = json.loads(refutation.read_text())
    refutation.write_bytes(proof.read_bytes())
    assert theorem_run(1) == (refuted, True)
    for member in (kept["steps"]["member"], ["3"]):  # the second is outside the range
        proof.write_text(json.dumps(kept | {"steps": {"proof": None, "member": member}}))
        assert theorem_run(2) == (proved, True)


def test_a_proof_is_not_reused_without_the_invariant_that_led_to_it(run, monkeypatch):
    source = """
        from verify import Whole, repeat, theorem
        (x,) = inputs("x")
        @theorem(m=Whole(1))
        def c(m):
            state = repeat(lambda k, s: (relu(s) / 2,), (x,), times=m, invariant={})
            return sup_error(Network([x], state), on=Box(x=(0, 1))) <= 1
        """
    searches, find = [], decision.find_proof
    monkeypatch.setattr(decision, "find_proof", lambda *a: searches.append(a) or find(*a))
    for invariant in ("['0 <= s <= 1']", "['0 <= s <= 1']", "[]"):
        assert run(source.format(invariant))[0].verdict
    assert len(searches) == 2
