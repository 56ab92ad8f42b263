"""The average of sawtooths against parity on the whole cube, and the R-norm of wide networks."""

from collections.abc import Callable, Iterator
from importlib import import_module
from math import comb, isclose
from typing import Any

import numpy as np

from benchmarks.harness import Row, Timing, measure, require
from verify import Ball, Box, Cube, Network, SignSum, equal, layer, prove, r_norm, shallow

SAMPLED_INPUTS = 64


def average_on_cube(d: int, method: str) -> Callable[[], str]:
    import_module("verify.kernel.calculators.finite.norms")

    def work() -> str:
        height = f"(-1)^{d // 2}/binomial({d}, {d // 2})"
        hat = shallow((f"{a}*{height}", [1], c) for a, c in (("1/2", 2), (-1, 0), ("1/2", -2)))
        cube = Cube(d, method=method)
        return prove(equal(SignSum(hat, d, "parity"), cube.parity, on=cube)).status

    return work


def average_in_numpy(d: int) -> Callable[[], bool]:
    """All 3 * 2^d units at a sample of inputs. The three units of a sawtooth share one product,
    and float32 is exact on these small integers, so that BLAS does the work."""
    signs = (1 - 2 * (np.arange(2**d)[:, None] >> np.arange(d) & 1)).astype(np.float32)
    parities = signs.prod(axis=1)
    sample = np.random.default_rng(0).choice(2**d, SAMPLED_INPUTS, replace=False)

    def work() -> bool:
        sums = []
        for batch in sample.reshape(-1, 8):
            z = signs[batch] @ signs.T
            sums.append(
                (np.maximum(z + 2, 0) - 2 * np.maximum(z, 0) + np.maximum(z - 2, 0)) @ parities
            )
        wanted = parities[sample] * (-1) ** (d // 2) * 2 * comb(d, d // 2)
        return bool((np.concatenate(sums) == wanted).all())

    return work


def _weights(units: int, d: int) -> tuple[Any, ...]:
    random = np.random.default_rng(0)
    return tuple(random.normal(size=size).astype(np.float32) for size in (units, (units, d), units))


def norm_of_wide_network(units: int, d: int, on_ball: bool) -> Callable[[], float]:
    a, b, c = _weights(units, d)
    net = Network.from_layers([layer(b, c), layer([a], None, "identity")])
    domain = Ball(d) if on_ball else Box(**{f"x{j}": (-1, 1) for j in range(d)})
    return lambda: float(prove(r_norm(net, on=domain)).upper)


def rows() -> Iterator[Row]:
    ours, sample = measure(average_on_cube, 20, "transform"), measure(average_in_numpy, 20)
    require(ours.answer == "proved" and sample.answer, "the average is parity")
    whole = Timing((sample.seconds or 0) * 2**20 / SAMPLED_INPUTS, sample.megabytes, sample.answer)
    peer = f"NumPy, unit by unit (extrapolated from {SAMPLED_INPUTS} inputs)"
    yield Row("Parity average on all 2^20 inputs, by transform", ours, peer, whole, 100, 1024)
    for d, method in ((22, "transform"), (5000, "symmetry"), (10, "units")):
        ours = measure(average_on_cube, d, method)
        require(ours.answer == "proved", f"the average is parity at d = {d}")
        yield Row(f"Parity average on all 2^{d} inputs, by {method}", ours, most_megabytes=1024)
    a, b, c = (array.astype(float) for array in _weights(5000, 20))
    for name, power in (("ball", 2), ("box", 1)):
        ours = measure(norm_of_wide_network, 5000, 20, name == "ball")
        inside = abs(c) < np.linalg.norm(b, power, axis=1)
        rounded = (abs(a) * np.linalg.norm(b, axis=1))[inside].sum()
        require(isclose(ours.answer, rounded, rel_tol=1e-9), f"the R-norm on a {name}")
        yield Row(f"Exact R-norm of 5000 float32 units in 20 inputs, on a {name}", ours)
