"""Lattice counts, against powering the theta series with FLINT."""

from collections.abc import Callable, Iterator

from benchmarks.harness import Row, measure, require


def ours(k: int, d: int) -> Callable[[], int]:
    from verify import lattice_count

    return lambda: int(lattice_count(k, d))


def powered_series(k: int, d: int) -> Callable[[], int]:
    from flint import fmpz_poly

    squares = {j * j for j in range(1, k + 1)}
    theta = fmpz_poly([1, *(2 * (m in squares) for m in range(1, k * k + 1))])
    return lambda: int(sum(theta.pow_trunc(d, k * k + 1).coeffs()))


def rows() -> Iterator[Row]:
    k, d = 100, 1000
    timing, peer = measure(ours, k, d), measure(powered_series, k, d)
    require(timing.answer is not None and timing.answer == peer.answer, "the two counts differ")
    yield Row(f"Lattice points in a ball, k = {k}, d = {d}", timing, "FLINT series power", peer)
