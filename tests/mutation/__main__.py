"""Mutation testing of the kernel: plant one small fault at a time, and see who notices.

    python tests/mutation piecewise
    python tests/mutation dense --new --only rule.py --tests tests/dense/test_branch_rule.py

A mutant meets the tests and campaign trials that reach its line, until one fails or hangs. It is
printed if there is no such test ("unreached") or none that fails ("survived"), and the exit code is
then 1. Give it a test, or list it in `parts/PART.toml` with the reason why it is harmless.
"""

import argparse
import json
import math
import os
import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from zlib import crc32

import pytest
from mutants import KERNEL, mutants_of
from session import Session

ROOT = Path(__file__).resolve().parents[2]
PARTS = {path.stem: path for path in sorted(Path(__file__).resolve().parent.glob("parts/*.toml"))}
KINDS = (
    "equivalent",  # no input changes the result
    "sound",  # whatever it proves or refutes is still so: only speed, sharpness or a limit changes
    "wording",  # only the text of a message changes
)


def options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    option = parser.add_argument
    option("part", choices=PARTS)
    option("--only", nargs="+", default=[""], help="mutants whose names start like this")
    option("--sample", type=int, help="only so many mutants, picked by a hash of their names")
    option("--new", action="store_true", help="leave out mutants that an earlier run killed")
    option("--tests", nargs="+", help="what pytest is to collect, in place of the part's checks")
    option("--seconds", type=float, default=math.inf, help="give up on a mutant after this long")
    return parser.parse_args()


def harmless_kinds(part):
    kinds = {}
    for group in part.get("harmless", ()):
        if group["kind"] not in KINDS or not group["why"]:
            sys.exit(f"harmless mutants need a reason, and a kind among {KINDS}: {group}")
        kinds |= dict.fromkeys(group["mutants"].splitlines(), group["kind"])
    return kinds


def run(given, killers, folder):
    """The count of each outcome, in the copy of the tree that is the working directory."""
    part = tomllib.loads(PARTS[given.part].read_text(encoding="utf-8"))
    files = sorted((KERNEL / part["folder"]).glob("*.py"))
    mutants = {mutant.name: mutant for file in files for mutant in mutants_of(file)}
    harmless, outcomes, chosen = harmless_kinds(part), Counter(), []
    for name in sorted(harmless.keys() - mutants.keys()):
        print(f"listed but gone\t{name}")
        outcomes["gone"] += 1
    names = [name for name in mutants if name.startswith(tuple(given.only))]
    if given.sample is not None:
        names = sorted(sorted(names, key=lambda name: crc32(name.encode()))[: given.sample])
    for name in names:
        if name in harmless:
            outcomes[harmless[name]] += 1
        elif given.new and name in killers:
            outcomes["killed earlier"] += 1
        else:
            chosen.append(mutants[name])
    if chosen:
        session = Session(chosen, 0 if given.tests else part["trials"], given.seconds, killers)
        quiet = ["-qqq", "--tb=no", "--no-summary", "-pno:faulthandler", f"--basetemp={folder}/tmp"]
        if code := pytest.main([*(given.tests or part["tests"]), *quiet], [session]):
            sys.exit(code)
        outcomes += session.outcomes
    return outcomes


def main():
    given = options()
    record = ROOT / ".pytest_cache" / f"killers-{given.part}.json"
    killers = json.loads(record.read_bytes()) if record.exists() else {}
    record.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve() / "tree"  # so that the tree can be edited meanwhile
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        os.chdir(copy)
        sys.path[:1] = [str(copy), str(copy / "tests")]
        os.environ |= {"NETPROOF_CACHE": f"{folder}/cache", "OPENBLAS_NUM_THREADS": "1"}
        try:
            outcomes = run(given, killers, folder)
        finally:
            os.chdir(ROOT)
            record.write_text(json.dumps(killers))
    counts = (f"{outcome}: {count}" for outcome, count in sorted(outcomes.items()))
    print(f"mutants: {outcomes.total() - outcomes['gone']}", *counts, sep=", ")
    return int(any(outcomes[failure] for failure in ("survived", "unreached", "gone")))


if __name__ == "__main__":
    sys.exit(main())
