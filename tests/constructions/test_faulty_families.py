"""A fault in a family refutes the theorems about all its members. Some begin late."""

from fractions import Fraction

import pytest
from family_checks import rebind

from constructions import finite_difference, median, mult, product, sawtooth
from constructions.smooth import lemmas, stages
from verify import Network, inputs, median_smoothing, prove, relu
from verify.api.statements.statement import conjuncts

SLIGHT = Fraction(1, 100)


def changed(network, change):
    point = inputs(*(network.names or "xy"[: int(network.inputs)]))
    return Network(point, [change(network(*point), point[0])])


def past(value, start):
    """0 up to `start`."""
    return (value - start + abs(value - start)) / 2


def lowered_late(sound):
    """Right for the first three values of the last argument."""
    return lambda *given, **more: changed(
        sound(*given, **more), lambda y, x: y - past(given[-1], 3) * SLIGHT * x
    )


def kinked_late(sound):
    return lambda k: changed(sound(k), lambda y, x: y + past(k, 3) * relu(x - Fraction(1, 3)))


def tilted(sound):
    """Within the bounds for long steps, and not for short ones."""
    return lambda *given: changed(sound(*given), lambda y, x: y + x / 10**5)


def shrunk(sound):
    return lambda *given: changed(sound(*given), lambda y, x: y * (1 - 10 * SLIGHT))


def barely_shifted(sound):
    return lambda inner, cells, delta: sound(inner, cells=cells, delta=delta / 4)


FAULTS = [
    (mult.mult, shrunk, product.error, {}),
    (sawtooth.sawtooth, kinked_late, sawtooth.pieces, {}),
    (sawtooth.sawtooth, lowered_late, sawtooth.norms, {}),
    (stages.square, lowered_late, lemmas.square_error, {"R": 2}),
    (stages.product, shrunk, lemmas.product_error, {"R": 2}),
    (finite_difference.power, tilted, finite_difference.error, {"k": 1}),
    (finite_difference.repeated_square, tilted, finite_difference.limit_by_depth, {"k": 1}),
    (median_smoothing, barely_shifted, median.smoothing, {"d": 1}),
]


@pytest.fixture(autouse=True)
def _no_kept_block():
    product._marked.cache_clear()
    yield
    product._marked.cache_clear()


@pytest.mark.parametrize(
    ("sound", "fault", "theorem", "listed"), FAULTS, ids=[each[2].name for each in FAULTS]
)
def test_the_theorem_is_refuted(monkeypatch, sound, fault, theorem, listed):
    rebind(monkeypatch, sound, fault(sound))
    verdicts = (prove(part, timeout=90) for part in conjuncts(theorem.statement(listed)))
    verdict = next(each for each in verdicts if each.status != "proved")
    assert verdict.status == "refuted", verdict.reason
    assert verdict.fails_at
