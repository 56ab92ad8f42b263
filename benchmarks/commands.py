"""The same work through each interface, from the start of the process to its exit."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, measure, require
from benchmarks.peers import disguised
from constructions.mult import mult

PRODUCT = ("--target", "x*y", "--domain", "x=0:1", "--domain", "y=0:1")
CLAIM = """
from verify import Box, Network, claim, sup_error

@claim
def sharp():
    return sup_error(Network.load("256.json"), "x*y", on=Box(x=(0, 1), y=(0, 1))) == "4^-258"
"""


def python(folder, *arguments):
    def work():
        run = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
        require(run.returncode == 0, f"{arguments}: {run.stdout} {run.stderr}")

    return work


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for m in (4, 256):
            disguised(mult(m)).save(Path(folder, f"{m}.json"))
        Path(folder, "paper.py").write_text(CLAIM)

        def timed(*arguments):
            return measure(python, folder, *arguments, repeats=9, wall=True)

        numpy = "`import numpy`", timed("-c", "import numpy"), 1 / 3
        yield Row("`netproof --help`", timed("-m", "verify", "--help"), *numpy)
        check = ("-m", "verify", "check", *PRODUCT)
        yield Row("`netproof check` on Mult_4", timed(*check, "4.json"), *numpy)
        deep = timed(*check, "256.json", "--bound", "4^-258", "--certificate", "proof.json")
        yield Row("`netproof check` on Mult_256", deep)
        replay = timed("-m", "verify", "replay", "proof.json")
        yield Row("`netproof replay` on Mult_256", replay, "that check", deep, 1)
        yield Row(
            "`netproof run` on Mult_256", timed("-m", "verify", "run", "paper.py", "--no-cache")
        )
        pytest = timed("-m", "pytest", "paper.py", "-p", "no:cacheprovider")
        yield Row("`pytest` on Mult_256", pytest)
