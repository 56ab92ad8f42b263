"""Replay against search, for each method. Both start from a file's text, where there is a file."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from benchmarks.deep import certified, sharp
from benchmarks.dense import Case, tournament
from benchmarks.harness import Row, in_turns, measure, require
from benchmarks.peers import disguised
from benchmarks.smooth import random_units
from constructions.mhaskar import INTERVAL
from constructions.mult import MULT, SQUARE, mult
from constructions.product import cube, numbered, product
from verify import Network, l2_error, max_error, sup_error
from verify.formats.files import json_bytes
from verify.kernel.certificate import check_certificate
from verify.kernel.network_file import read_network, write_network

_DENSE = Case((2, 32, 32, 32, 1), 3)
# For each: how to build the network, and what is stated of it.
FROM_FILES = {
    "Mult_1000": (
        lambda: disguised(mult(1000)),
        lambda net: sup_error(net, "x*y", on=SQUARE) == sharp(1000),
    ),
    "Mult_64 against x^2 y": (
        lambda: disguised(mult(64)),
        lambda net: max_error(net, "x^2*y", on=SQUARE) == Fraction(1, 4),
    ),
    "the L2 error of Mult_256": (
        lambda: disguised(mult(256)),
        lambda net: l2_error(net, "x*y", on=SQUARE) == "4^-257/sqrt(90)",
    ),
    "a dense 2-32-32-32-1 network": (_DENSE.network, lambda net: max_error(net, on=_DENSE.box)),
    "a tournament of 64": (
        lambda: tournament(numbered(64)),
        lambda net: sup_error(net, f"max({', '.join(numbered(64))})", on=cube(64)) <= 0,
    ),
    "50 tanh units": (
        random_units("tanh", 3).network,
        lambda net: sup_error(net, "sin(3*x)", on=INTERVAL),
    ),
}
# A file holds neither blocks nor a family, so here the search starts from Python.
FROM_PYTHON = {
    "a product of 64 numbers": lambda: (
        sup_error(product(64, 40), "*".join(numbered(64)), on=cube(64)) <= 63 * sharp(40)
    ),
    "Mult_m for all m": lambda: sup_error(MULT, "x*y", on=SQUARE) <= "4^(-m - 2)",
}


def search(name):
    if name in FROM_PYTHON:
        return lambda: certified(FROM_PYTHON[name]())
    build, state = FROM_FILES[name]
    text = json_bytes(write_network(build().net))
    return lambda: certified(state(Network.of(read_network(json.loads(text)))))


def replay(certificate):
    return lambda: require(check_certificate(json.loads(certificate)), "the replay fails")


def rows() -> Iterator[Row]:
    for name in (*FROM_FILES, *FROM_PYTHON):
        certificate = measure(search, name, repeats=1).answer
        found, replayed = in_turns(
            partial(measure, search, name, repeats=2),
            partial(measure, replay, certificate, repeats=2),
        )
        yield Row(f"Replay: {name}", replayed, "our search", found, 1)
