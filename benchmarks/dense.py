"""Networks that do not fold: exact maxima against floating-point peers, and a tournament."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Row, in_turns, measure, require
from verify import Box, Network, Reals, equal, inputs, layer, max_error, prove, relu
from verify.kernel.certificate import write_certificate

PEER_SECONDS = 6
_TOLERANCE = 1e-5  # of the floating-point peers


class Case(NamedTuple):
    """A network with random float32 weights, as at the start of training, on a cube."""

    shape: tuple[int, ...]
    seed: int
    centre: Fraction = Fraction(0)
    radius: Fraction = Fraction(1)
    file: str = ""  # a ReLU network whose weights are floats, in place of the random ones

    def layers(self) -> list[tuple[Any, Any]]:
        if self.file:
            layers = Network.load(self.file).layers
            return [(np.array(weights, "f8"), np.array(bias, "f8")) for weights, bias, _ in layers]
        random = np.random.default_rng(self.seed)
        return [
            (
                random.normal(0, (2 / before) ** 0.5, (after, before)).astype("f4").astype("f8"),
                random.normal(0, 0.3, after).astype("f4").astype("f8"),
            )
            for before, after in pairwise(self.shape)
        ]

    @property
    def ends(self) -> tuple[Fraction, Fraction]:
        return self.centre - self.radius, self.centre + self.radius

    @property
    def box(self) -> Box:
        return Box(**{f"x{i}": self.ends for i in range(self.shape[0])})

    def network(self) -> Network:
        *hidden, last = self.layers()
        return Network.from_layers([*(layer(*each) for each in hidden), layer(*last, "identity")])

    def __str__(self) -> str:
        low, high = self.ends
        shape = "-".join(map(str, self.shape))
        return f"Maximum of a dense {shape} network on [{low}, {high}]^{self.shape[0]}"


def _exact_maximum(case: Case) -> Callable[[], Any]:
    network, box = case.network(), case.box

    def work() -> Any:
        verdict = prove(max_error(network, on=box))
        certified = write_certificate(verdict) is not None and verdict.lower == verdict.upper
        return float(verdict.upper) if certified else None

    return work


def _highs_maximum(case: Case) -> Callable[[], Any]:
    import highspy

    *hidden, (last_weights, last_bias) = case.layers()

    def work() -> Any:
        model: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        model.silent()
        model.setOptionValue("threads", 1)
        model.setOptionValue("mip_rel_gap", 1e-6)
        low, high = (np.full(case.shape[0], float(end)) for end in case.ends)
        columns = np.arange(len(low))
        model.addVars(len(low), low, high)
        for weights, bias in hidden:
            middle, radius = weights @ (low + high) / 2 + bias, abs(weights) @ (high - low) / 2
            low, high = np.maximum(middle - radius, 0), np.maximum(middle + radius, 0)
            units = model.getNumCol() + np.arange(len(bias))
            model.addVars(len(bias), low, high)
            for h, row, b, least, most in zip(
                units, weights, bias, middle - radius, middle + radius
            ):
                where, gap = [*columns, h], [*-row, 1]  # gap . variables - b = h - z
                if most > 0:
                    model.addRow(b, b if least >= 0 else np.inf, len(where), where, gap)
                if least < 0 < most:
                    on = model.addBinary().index
                    model.addRow(-np.inf, b - least, len(where) + 1, [*where, on], [*gap, -least])
                    model.addRow(-np.inf, 0, 2, [h, on], [1, -most])
            columns = units
        model.changeColsCost(len(columns), columns, -last_weights[0])
        model.run()
        return last_bias[0] - model.getObjectiveValue()

    return work


def _marabou_bound(case: Case, maximum: float) -> Callable[[], Any]:
    """Marabou does not optimise, so it is told the maximum and shows that nothing is above it."""
    from maraboupy import Marabou, MarabouNetwork

    layers = case.layers()

    def work() -> Any:
        query = MarabouNetwork.MarabouNetwork()
        values = [query.getNewVariable() for _ in range(case.shape[0])]
        query.inputVars = [np.array(values)]
        for x in values:
            query.setLowerBound(x, float(case.ends[0]))
            query.setUpperBound(x, float(case.ends[1]))
        for depth, (weights, bias) in enumerate(layers, 1):
            arguments = [query.getNewVariable() for _ in bias]
            for z, row, b in zip(arguments, weights, bias):
                query.addEquality([*values, z], [*row, -1], -b)
            if depth < len(layers):
                values = [query.getNewVariable() for _ in bias]
                for z, h in zip(arguments, values):
                    query.addRelu(z, h)
        query.outputVars = [np.array(arguments)]
        query.setLowerBound(arguments[0], maximum + 10 * _TOLERANCE)
        options = Marabou.createOptions(verbosity=0)
        return maximum if query.solve(options=options, verbose=False)[0] == "unsat" else None

    return work


def _maximum_row(case: Case, least_ratio: float | None) -> Row:
    ours = measure(_exact_maximum, case)
    require(ours.answer is not None, f"{case}: no exact value with a certificate")
    peers = {"HiGHS, floats": measure(_highs_maximum, case, repeats=1, limit=PEER_SECONDS)}
    if find_spec("maraboupy"):
        peers["Marabou, floats, told the maximum"] = measure(
            _marabou_bound, case, ours.answer, repeats=1, limit=PEER_SECONDS
        )
    for name, peer in peers.items():
        if peer.seconds is not None:
            agrees = peer.answer is not None and abs(peer.answer - ours.answer) <= _TOLERANCE
            require(agrees, f"{case}: {ours.answer}, but {name} gives {peer.answer}")
    name = min(peers, key=lambda name: peers[name].seconds or np.inf)
    return Row(f"{case}, {case.file or f'seed {case.seed}'}", ours, name, peers[name], least_ratio)


def _tournament(values: list[Any], rectify: Callable[[Any], Any]) -> Any:
    while len(values) > 1:
        values = [b + rectify(a - b) for a, b in zip(values[::2], values[1::2])]
    return values[0]


def tournament(names: Sequence[str]) -> Network:
    players = list(inputs(*names))
    return Network(players, [_tournament(players, relu)])


def _our_tournament(count: int, bounded: bool) -> Callable[[], Any]:
    names = [f"x{i}" for i in range(count)]
    network = tournament(names)
    domain = Box(**dict.fromkeys(names, (0, 1))) if bounded else Reals(*names)
    return lambda: prove(equal(network, f"max({', '.join(names)})", on=domain)).status == "proved"


def _z3_tournament(count: int, bounded: bool) -> Callable[[], Any]:
    import z3

    def work() -> Any:
        players, solver = z3.RealVector("x", count), z3.SolverFor("QF_LRA")
        winner = _tournament(players, lambda z: z3.If(z > 0, z, 0))
        if bounded:
            solver.add(*(z3.And(x >= 0, x <= 1) for x in players))
        solver.add(z3.Or(z3.And([winner != x for x in players]), *(winner < x for x in players)))
        return solver.check() == z3.unsat

    return work


def _tournament_row(bounded: bool) -> Row:
    ours, peer = in_turns(
        partial(measure, _our_tournament, 16, bounded, repeats=5),
        partial(measure, _z3_tournament, 16, bounded, repeats=5, limit=PEER_SECONDS),
    )
    require(ours.answer and (peer.answer or peer.seconds is None), "the tournament is a maximum")
    work = f"A ReLU tournament is the maximum on {'[0, 1]' if bounded else 'R'}^16"
    return Row(work, ours, "z3", peer, least_ratio=2)


def rows() -> Iterator[Row]:
    for shape in ((2, 32, 32, 32, 1), (4, 16, 16, 1)):
        for seed in (11, 12):
            yield _maximum_row(Case(shape, seed), least_ratio=2)
    yield _maximum_row(Case((50, 32, 32, 1), 1, Fraction(1, 2), Fraction(1, 10)), None)
    yield _maximum_row(Case((784, 64, 32, 1), 1, Fraction(1, 2), Fraction(1, 100)), None)
    # The shape of the ACAS Xu collision-avoidance networks, with one output.
    yield _maximum_row(Case((5, *[50] * 6, 1), 1, Fraction(1, 2), Fraction(1, 10)), None)
    yield _tournament_row(bounded=True)
    yield _tournament_row(bounded=False)


def file_row(file: str) -> Row:
    network = Network.load(file)
    shape = (network.inputs, *network.widths, network.outputs)
    return _maximum_row(Case(tuple(map(int, shape)), 0, file=file), least_ratio=2)
