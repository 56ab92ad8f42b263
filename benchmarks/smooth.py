"""Smooth networks, to ten digits. The peer is Sollya (`apt install sollya`), if it is there."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from importlib import import_module
from itertools import pairwise
from math import comb
from random import Random
from typing import NamedTuple

from benchmarks.harness import Row, Timing, in_turns, measure, require
from constructions.finite_difference import logistic_derivative
from constructions.mhaskar import CUBE, INTERVAL, mhaskar
from verify import (
    Box,
    Network,
    Quantity,
    activate,
    exact,
    inputs,
    layer,
    lipschitz,
    prove,
    sup_error,
)
from verify.search.solve import PLAN

Bounds = tuple[Fraction, Fraction]


class Shallow(NamedTuple):
    """A network on [-1, 1], with the settings at which Sollya's Taylor forms were fastest."""

    activation: str
    units: list[tuple[Fraction, Fraction, Fraction]]  # inner weight, bias, outer weight
    target: str
    bits: int
    order: int
    pieces: int

    def network(self) -> Network:
        inner, bias, outer = zip(*self.units)
        hidden = layer([[w] for w in inner], bias, self.activation)
        return Network.from_layers([hidden, layer([outer], [0], "identity")])


def random_units(activation: str, seed: int) -> Shallow:
    random = Random(seed)

    def weight(most: int) -> Fraction:
        return Fraction(random.randint(-most * 2**12, most * 2**12), 2**12)

    units = [(weight(4), weight(2), weight(1)) for _ in range(50)]
    return Shallow(activation, units, "sin(3*x)", 80, 4, 8)


def sixteenth_difference() -> Shallow:
    h = Fraction(1, 2**20)
    slope = Fraction(str(logistic_derivative(16, exact("sigmoid(1)")).enclose(20)[0]))
    scale = round(1 / (slope * h**16))
    units = [(j * h, Fraction(1), Fraction((-1) ** j * comb(16, j) * scale)) for j in range(17)]
    return Shallow("sigmoid", units, "x^16", 400, 21, 1)


def _proving(quantity: Quantity) -> Callable[[], Bounds]:
    for engine in PLAN:  # imports are not timed
        import_module(f"verify.search.{engine.path.rpartition('.')[0]}")

    def work() -> Bounds:
        verdict = prove(quantity)
        require(verdict.status == "proved", repr(verdict))
        return Fraction(str(verdict.lower)), Fraction(str(verdict.upper))

    return work


def ours(case: Shallow) -> Callable[[], Bounds]:
    return _proving(sup_error(case.network(), case.target, on=INTERVAL))


# On each piece: the norm of the Taylor polynomial, give or take its coefficients' errors and the
# remainder. Only the pieces that may still hold the maximum are halved.
_TAYLOR_FORMS = """
low = 0; high = 0; r = 1/{pieces}; centres = [||];
for i from 0 to {pieces} - 1 do centres = (-1 + (2*i + 1)*r) .: centres;
while length(centres) > 0 do {{
  found = [||];
  for c in centres do {{
    form = taylorform(f, {order}, c, [c - r; c + r], absolute);
    slack = form[2];
    for k from 0 to {order} do slack = slack + form[1][k] * [-r; r]^k;
    norm = infnorm(form[0], [-r; r]) + slack;
    if inf(norm) > low then low = inf(norm);
    found = [|c, sup(norm)|] .: found;
  }};
  r = r/2; centres = [||];
  for piece in found do
    if piece[1] <= low*(1 + 1e-10) then high = max(high, piece[1])
    else centres = (piece[0] - r) .: (piece[0] + r) .: centres;
}};
"""
_MODES = {
    "Taylor forms": _TAYLOR_FORMS,
    "infnorm": "norm = infnorm(f, [-1; 1]); low = inf(norm); high = sup(norm);",
}


def sollya(case: Shallow, mode: str) -> Callable[[], Bounds]:
    shape = {"tanh": "tanh({})", "sigmoid": "1/(1 + exp(-({})))"}[case.activation]
    terms = (f"({a})*{shape.format(f'({w})*x + ({b})')}" for w, b, a in case.units)
    script = (
        f"prec = {case.bits}!; verbosity = 0!; f = {' + '.join(terms)} - {case.target};"
        f"{_MODES[mode].format(**case._asdict())} print(low); print(high); quit;"
    )

    def work() -> Bounds:
        done = subprocess.run(
            ["sollya"], input=script, capture_output=True, text=True, timeout=20, check=True
        )
        low, high = map(Fraction, done.stdout.split())
        return low, high

    return work


def _against_sollya(work: str, case: Shallow, modes: tuple[str, ...]) -> Row:
    if shutil.which("sollya") is None:
        return Row(work, measure(ours, case))
    timing, by_forms = in_turns(
        partial(measure, ours, case), partial(measure, sollya, case, "Taylor forms")
    )
    peers: list[tuple[float, str, Timing]] = []
    for mode in modes:
        peer = measure(sollya, case, mode, repeats=1) if mode == "infnorm" else by_forms
        (low, high), (least, most) = peer.answer, timing.answer
        require(low <= most and least <= high, f"{work}: Sollya's {mode} disagrees")
        if peer.seconds is not None and high - low <= low / 10**10:
            peers.append((peer.seconds, mode, peer))
    require(peers, f"{work}: Sollya did not reach ten digits")
    _, mode, peer = min(peers)
    return Row(work, timing, f"Sollya, {mode}", peer, least_ratio=10)


def product() -> Callable[[], Bounds]:
    """x*y from second differences of tanh, with outer weights near 2^27."""
    (x, y), h = inputs("x", "y"), Fraction(1, 2**15)
    plus, minus = (
        activate("tanh", 1 + h * u) + activate("tanh", 1 - h * u) for u in (x + y, x - y)
    )
    network = Network([x, y], [(plus - minus) * f"1/(-8*{h**2}*tanh(1)*(1 - tanh(1)^2))"])
    return _proving(sup_error(network, "x*y", on=Box(x=(-1, 1), y=(-1, 1))))


def steepest_slope() -> Callable[[], Bounds]:
    random, sizes = Random(0), (2, 8, 8, 1)

    def weights(count: int) -> list[Fraction]:
        return [Fraction(random.randint(-1024, 1024), 1024) for _ in range(count)]

    layers = [
        layer([weights(a) for _ in range(b)], weights(b), "tanh" if b > 1 else "identity")
        for a, b in pairwise(sizes)
    ]
    return _proving(lipschitz(Network.from_layers(layers), on=Box(x=(-1, 1), y=(-1, 1))))


def largest_mhaskar() -> Callable[[], Bounds]:
    return _proving(sup_error(mhaskar(32), CUBE, on=INTERVAL))


def rows() -> Iterator[Row]:
    for activation, seed in (("tanh", 11), ("tanh", 12), ("sigmoid", 13)):
        work = f"50 {activation} units against sin(3x), seed {seed}"
        yield _against_sollya(work, random_units(activation, seed), tuple(_MODES))
    # Sollya's infnorm evaluates in intervals, which cannot follow the cancellation.
    yield _against_sollya("16th finite difference", sixteenth_difference(), ("Taylor forms",))

    timing = measure(product)
    require(0 < timing.answer[0] < Fraction(1, 10**8), "the product's error")
    yield Row("Product of two inputs from tanh units", timing)
    timing = measure(steepest_slope)
    low, high = timing.answer
    require(high - low <= low / 10**10, "the Lipschitz constant's digits")
    yield Row("Lipschitz constant of a 2-8-8-1 tanh network", timing, most_seconds=2)
    timing = measure(largest_mhaskar, repeats=1)
    require(abs(timing.answer[0] * 10**5 - Fraction("1.4287415")) < 10**-7, "Mhaskar's error")
    yield Row("Mhaskar, N = 32, weights to 1e956", timing, most_megabytes=500)
