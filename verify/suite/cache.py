"""Proof steps from earlier runs. Nothing here is trusted: the kernel replays them every time."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from verify.formats.files import json_bytes, read_json, write_bytes
from verify.kernel.certificate import replay_steps
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.families.document import write_theorem
from verify.kernel.families.family import Loop, Theorem
from verify.kernel.fields import Json, fields, items, rational
from verify.kernel.network import Net
from verify.kernel.problem import Problem
from verify.kernel.verdict import Goal, Verdict
from verify.search.attempt import ticker
from verify.search.composition import Assembled, Smoothed
from verify.search.options import Judge, Options
from verify.search.solve import solve

_PACKAGE = Path(__file__).parents[1]
_IDLE_SECONDS = 14 * 24 * 3600


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()


@cache
def source_digest(*folders: Path) -> str:
    """A version that changes with every edit, as a release number does not."""
    files = (file for folder in folders for file in sorted(folder.rglob("*.py")))
    return digest([hashlib.sha256(file.read_bytes()).digest() for file in files])[:16]


def cache_folder(root: Path | None = None) -> Path:
    """This version's folder. Those of versions that have long been idle are removed."""
    if root is None:
        from platformdirs import user_cache_dir

        root = Path(os.environ.get("NETPROOF_CACHE") or user_cache_dir("netproof"))
    version = source_digest(_PACKAGE / "kernel", _PACKAGE / "search")
    folder = root.absolute() / f"netproof-{version}"
    with suppress(OSError, InputError):  # a cache that cannot be written only costs time
        write_bytes(folder / ".gitignore", b"*\n")
        for other in root.glob("netproof-" + "[0-9a-f]" * 16):
            if time.time() - other.stat().st_mtime > _IDLE_SECONDS:
                shutil.rmtree(other)
    return folder


def _figures(verdict: Verdict) -> str:
    shown = verdict.lower, verdict.upper, verdict.exact, verdict.witness, verdict.method
    proof = json_bytes([verdict.steps, verdict.document, verdict.fails_at])
    return digest(verdict.status, *shown, verdict.trusts, verdict.outline, proof)


def _leads(network: Net) -> object:
    """The blocks that steer the search, so that equal weights may get different enclosures."""
    origin = network.origin
    if isinstance(origin, Smoothed):
        return origin, _leads(origin.inner)
    with suppress(RecursionError):  # the search too goes without them then
        return origin.blueprint() if isinstance(origin, Assembled) else None
    return None


class ProofCache:
    """One file for each statement, weights included. Files are replaced whole, so runs may share
    the folder, and an interrupted one keeps every proof that it found."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: dict[int, tuple[Problem | None, str]] = {}

    def _digest(self, problem: Problem | None) -> str:
        """Worked out once, as it spells out every weight. Holding `problem` keeps its id unique."""
        if id(problem) not in self._digests:
            self._digests[id(problem)] = problem, digest(problem)
        return self._digests[id(problem)][1]

    def _reused(
        self,
        key: str,
        options: Options,
        replay: Callable[[Any], Verdict],
        search: Callable[[], Verdict],
        steps_of: Callable[[Verdict], object],
    ) -> Verdict:
        path = self._folder / f"{key[:32]}.json"
        with suppress(InputError, Rejected, OutOfTime):
            known = fields(read_json(path), "cache", "steps figures")
            verdict = replay(known["steps"])
            # Damaged steps may still prove something, but a run must not depend on the cache.
            if verdict.status != "undecided" and _figures(verdict) == known["figures"]:
                return verdict
        verdict = search()
        # A search that was cut short may have a wider enclosure than the next would find.
        if verdict.status != "undecided" and time.monotonic() < options.deadline:
            with suppress(InputError):
                entry = {"steps": steps_of(verdict), "figures": _figures(verdict)}
                write_bytes(path, json_bytes(entry))
        return verdict

    def solve(self, problem: Problem, goal: Goal, options: Options) -> Verdict:
        leads = _leads(problem.network)
        return self._reused(
            digest(self._digest(problem), leads, goal, options.digits, options.sharpen),
            options,
            lambda steps: replay_steps(problem, goal, steps, ticker(options.deadline)),
            lambda: solve(problem, goal, options),
            lambda verdict: verdict.steps,
        )

    def decide(self, theorem: Theorem, judge: Judge, options: Options) -> Verdict:
        """What is kept of a refutation is the member to try."""
        from verify.kernel.families.rule import certified
        from verify.search.families.decision import decide_theorem, refutation_at

        def replay(steps: object) -> Verdict:
            kept = fields(steps, "cache", "proof member")
            if kept["proof"] is not None:
                return certified(theorem, kept["proof"], ticker(options.deadline))
            given = zip(theorem.parameters, items(kept["member"], "cache", len(theorem.parameters)))
            values = {each.name: rational(value, "cache") for each, value in given}
            return refutation_at(theorem, values, judge, options)

        def steps_of(verdict: Verdict) -> Json:
            proof = verdict.document["proof"] if verdict and verdict.document else None
            values = dict(verdict.fails_at)
            return {"proof": proof, "member": [values.get(p.name) for p in theorem.parameters]}

        # Like blocks, a user's invariants steer the search: without them it may find no proof.
        hints = [u.hints for b in theorem.blocks for u in b.uses() if isinstance(u, Loop)]
        return self._reused(
            digest(write_theorem(theorem), hints, options.digits),
            options,
            replay,
            lambda: decide_theorem(theorem, judge, options),
            steps_of,
        )

    def _mark(self, verdicts: Sequence[Verdict]) -> Path:
        key = digest(
            [(self._digest(v.problem), v.relation, v.bound, _figures(v)) for v in verdicts]
        )
        return self._folder / f"{key[:32]}.withstood"

    def has_withstood(self, verdicts: Sequence[Verdict]) -> bool:
        """Whether the attack, which is seeded and proves nothing, found nothing on just these."""
        return os.path.exists(self._mark(verdicts))

    def note_withstood(self, verdicts: Sequence[Verdict]) -> None:
        with suppress(InputError):
            write_bytes(self._mark(verdicts), b"")
