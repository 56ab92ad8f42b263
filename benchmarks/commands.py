"""The same work through each interface, from the start of the process to its exit."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, measure, require
from benchmarks.peers import disguised
from constructions.mult import mult

PRODUCT = "--target x*y --domain x=0:1 --domain y=0:1"
ONE_CLAIM = """
from verify import Box, Network, claim, sup_error

@claim
def sharp():
    return sup_error(Network.load("net.json"), "x*y", on=Box(x=(0, 1), y=(0, 1))) == "4^-{power}"
"""
MANY_CLAIMS = """
from verify import Box, Network, claim, inputs, relu, sup_error

def kink(k):
    (x,) = inputs("x")
    return sup_error(Network([x], [relu(x - k)]), on=Box(x=(0, k + 1))) <= 1
"""
EACH_CLAIM = "\n@claim\ndef kink_{0}():\n    return kink({0})\n"
PYTEST = "pytest paper.py -p no:cacheprovider"
ON_A_NETWORK = {
    "`netproof check`": f"verify check net.json {PRODUCT} --certificate proof.json",
    "`netproof replay`": "verify replay proof.json",
    "`netproof eval`": "verify eval net.json --at 1/3,1/7",
    "`netproof export`": "verify export mult --set m={m} --out export.json",
    "`netproof run`": "verify run paper.py --no-cache",
    "`pytest`": PYTEST,
}
ON_CLAIMS = {
    "`netproof run`": "verify run paper.py --no-cache",
    "`netproof audit`": "verify audit paper.py --update --no-cache",
    "`netproof report`": "verify report paper.py --no-cache",
    "`pytest`": PYTEST,
}
_GROWTH = 1 / 25  # ten times the size may take 25 times as long


def python(folder, *arguments):
    def work():
        environment = {**os.environ, "NETPROOF_CACHE": f"{folder}/cache"}
        command = [sys.executable, *arguments]
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        require(run.returncode == 0, f"{arguments}: {run.stdout} {run.stderr}")

    return work


def _timed(folder, command, repeats):
    return measure(python, folder, "-m", *command.split(), repeats=repeats, limit=600)


def _with_mult(folder, m):
    disguised(mult(m)).save(Path(folder, "net.json"))
    Path(folder, "paper.py").write_text(ONE_CLAIM.format(power=m + 2))


def _on_a_network(m):
    with TemporaryDirectory() as folder:
        _with_mult(folder, m)
        return {name: _timed(folder, each.format(m=m), 2) for name, each in ON_A_NETWORK.items()}


def _on_claims(count):
    with TemporaryDirectory() as folder:
        claims = map(EACH_CLAIM.format, range(count))
        Path(folder, "paper.py").write_text(MANY_CLAIMS + "".join(claims))
        return {name: _timed(folder, each, 1) for name, each in ON_CLAIMS.items()}


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        _with_mult(folder, 4)
        numpy = (
            "`import numpy`",
            measure(python, folder, "-c", "import numpy", repeats=9),
        )
        yield Row("`netproof --help`", _timed(folder, "verify --help", 9), *numpy, 1 / 3)
        check = _timed(folder, f"verify check net.json {PRODUCT}", 9)
        yield Row("`netproof check` on Mult_4", check, *numpy, 1 / 3)
        for name in ("`netproof run`", "`pytest`"):
            yield Row(f"{name} on Mult_4", _timed(folder, ON_A_NETWORK[name], 5))
    for timings, size, label in ((_on_a_network, 256, "Mult_{}"), (_on_claims, 25, "{} claims")):
        usual, tenfold = timings(size), timings(10 * size)
        for name, timing in tenfold.items():
            work, compared = f"{name} on {label.format(10 * size)}", f"on {label.format(size)}"
            yield Row(work, timing, compared, usual[name], _GROWTH)
