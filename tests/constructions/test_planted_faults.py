"""Every built-in construction is damaged in four ways, and its family's own claims are run on it.

No verdict may be undecided or contradict a plain evaluation. A fault counts as caught only if a
statement about the network's values is refuted: a changed size would give it away too cheaply.
"""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from math import prod
from random import Random
from typing import NamedTuple

import gmpy2
import pytest
from family_checks import member_of, rebind
from gmpy2 import mpq
from network_faults import BITS, FAULTS, SLIGHT, judge_extremum, judge_number, output

from constructions import rnorm
from verify import Domain, Network, equal, prove
from verify.api.statements.statement import conjuncts
from verify.kernel.errors import Rejected
from verify.kernel.formula import Variable, call
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.composition import find_by_composition
from verify.search.options import Options
from verify.suite.loading import built_in_names, locate

FAMILIES = {name: locate(name)[0][0] for name in built_in_names()}
CONSTRUCTIONS = {
    f"{family.name}.{name}": build
    for family in FAMILIES.values()
    for name, build in family.constructions.items()
}
SITE = tuple(mpq(1234 + 17 * j, 4099) for j in range(8))


class Watch(NamedTuple):
    """The claims that guard a construction, and small parameters for them."""

    claims: str
    parameters: dict
    site: tuple = SITE  # of the spike
    labels: dict | None = None  # for a claim on a finite set
    mean_square_from: object = None  # for a claim on the mean square error over [-1, 1]


def on_the_cube(claim, d, **parameters):
    parity = {x: prod(x) for x in product((1, -1), repeat=d)}
    return Watch(claim, parameters or {"d": d}, (1, -1) * d, parity)


SPLINE_DATA = {(x,): mpq(y) for x, y in rnorm.random_data(0, 4)}
WATCHES = {
    "architecture.zigzag": Watch("most_pieces_attained", {"widths": (3, 3)}),
    "barron.sigmoid_fit": Watch("rate", {"m": 1000}),
    "entropy.uniform": Watch("sharp_constant", {"sizes": (2, 3, 1)}),
    "finite_difference.power": Watch("exponential_error", {"k": 2, "h": mpq(1, 10)}),
    "finite_difference.repeated_square": Watch("power_by_depth", {"k": 2, "h": mpq(1, 100)}),
    "holder.approximant": Watch("whole_network", {"f": "x", "r": 1, "beta": 1, "m": 4}),
    "interpolation.riemann": Watch("midpoint_error", {"m": 3}),
    "kolmogorov.lookup": Watch("error_in_a_ramp", {"K": 2, "delta": mpq(1, 64)}, (0, SITE[0])),
    "kolmogorov.relu_bits": Watch("relu_bit_extraction", {"d": 2, "K": 2}),
    "kolmogorov.threshold_bits": Watch("bit_extraction", {"d": 2, "K": 3}),
    "maximum.five": Watch("five_in_two_layers", {}),
    "maximum.shortcut": Watch("one_layer_fewer", {"k": 2}),
    "maximum.tree": Watch("tournament", {"k": 1}),
    "median.compact": Watch("compact_identity", {}),
    "median.repaired": Watch("spoiled_is_repaired", {"d": 1}),
    "median.spoiled": Watch("spoiled_is_repaired", {"d": 1}),
    "median.stated": Watch("stated_identity", {}),
    "mhaskar.mhaskar": Watch("follows_its_polynomial", {"activation": "sigmoid", "N": 2}),
    "mult.mult": Watch("sharp_error edges", {"m": 1}),
    "parabola.parabola": Watch("sharp_error", {"m": 5}),
    "parabola.shallow": Watch("shallow_error", {"n": 5}),
    "parity.average": on_the_cube("average_norm", 4),
    "parity.optimal": on_the_cube("least_norm", 4),
    "parity.ridge": on_the_cube("ridge_norm", 4),
    "parity.subsampled": on_the_cube("subsample", 4, size=4, k=40),
    "product.product": Watch("error", {"r": 2, "m": 2}),
    "random_relu.best_fit": Watch(
        "distance_on_the_line", {"f": "x1^2"}, mean_square_from=lambda x: x * x
    ),
    "rnorm.spline": Watch("spline_is_optimal", {"seed": 0, "n": 4}, min(SPLINE_DATA), SPLINE_DATA),
    "sawtooth.sawtooth": Watch("tooth", {}),
    "smooth.approximant": Watch("error", {"f": "x^3/6", "d": 1, "q": 2, "n": 2, "ell": 1}),
    "smooth.product": Watch("product_error", {"R": 2, "m": 1}),
    "smooth.square": Watch("square_error", {"R": 3, "m": 2}),
    "step.cube_indicator": Watch("box", {"d": 2}),
    "step.logistic": Watch("not_uniform", {"alpha": 10}, (0,)),
    "step.ramp": Watch("ramp_in_the_mean", {"alpha": 10}),
}


@pytest.fixture(autouse=True)
def _precise_rounding():
    with gmpy2.context(precision=BITS):
        yield


def verdicts_with(name, damage):
    """The damaged network, and the verdict on each statement of the claims that guard it.

    Only the first network that the claims ask for is damaged, so two faults cannot cancel.
    """
    sound, watch, first = CONSTRUCTIONS[name], WATCHES[name], []

    def faulty(*arguments, **keywords):
        network = sound(*arguments, **keywords)
        if not first:
            first.extend((network, damage(network, watch.site[: network.net.inputs])))
        return first[1] if network.net == first[0].net else network

    claims = FAMILIES[name.partition(".")[0]].claims
    with pytest.MonkeyPatch.context() as patch:
        rebind(patch, sound, faulty)
        statements = [member_of(claims[claim], watch.parameters) for claim in watch.claims.split()]
    assert first, f"no claim builds {name}"
    return first[1].net, [prove(each, timeout=60) for each in conjuncts(statements)]


def mean_square(net, target):
    """Boole's rule between the kinks of a shallow network, exact if the target is a quadratic."""
    kinks = (-bias / weight for ((_, weight),), bias, _ in zip(*net.layers[0]))
    total = 0
    for a, b in pairwise(sorted({mpq(-1), mpq(1), *(t for t in kinks if abs(t) < 1)})):
        for j, weight in enumerate((7, 32, 12, 32, 7)):
            x = a + (b - a) * j / 4
            total += (b - a) * weight / 90 * (output(net, [x])[0] - target(x)) ** 2
    return total / 2


def is_broken(watch, net, verdict):
    """Whether a plain evaluation confirms that the statement fails; it must then be refuted."""
    assert verdict.status in ("proved", "refuted"), verdict
    if verdict.problem is not None and verdict.problem.is_extremum:
        return judge_extremum(verdict, watch.site[: net.inputs])
    if verdict.statement.startswith("max |"):
        errors = {x: abs(output(net, x)[0] - label) for x, label in watch.labels.items()}
        assert errors[verdict.witness] == max(errors.values())
        return judge_number(verdict, max(errors.values()))
    if verdict.statement.startswith("mean-square error"):
        return judge_number(verdict, mean_square(net, watch.mean_square_from))
    return False


def is_caught(name, damage):
    net, verdicts = verdicts_with(name, damage)
    return sum(is_broken(WATCHES[name], net, verdict) for verdict in verdicts) > 0


def test_every_construction_is_watched():
    assert set(WATCHES) == set(CONSTRUCTIONS)


@pytest.mark.parametrize("name", WATCHES)
def test_the_sound_network_passes(name):
    net, verdicts = verdicts_with(name, lambda network, site: network)
    assert {verdict.status for verdict in verdicts} == {"proved"}
    assert not any(is_broken(WATCHES[name], net, verdict) for verdict in verdicts)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", WATCHES)
def test_a_gross_fault_is_caught(name, fault):
    assert is_caught(name, partial(fault, random=None))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", WATCHES)
def test_a_slight_fault_is_caught_or_breaks_nothing(name, fault):
    net, verdicts = verdicts_with(name, partial(fault, random=Random(name)))
    for verdict in verdicts:
        assert not is_broken(WATCHES[name], net, verdict) or verdict.status == "refuted"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "name", ["product.product", "holder.approximant", "median.repaired", "smooth.approximant"]
)
def test_composition_does_not_believe_the_origin_of_a_damaged_network(name, fault):
    sound = verdicts_with(name, lambda network, site: network)[1][0]
    network = Network.of(sound.problem.network)
    site, goal = SITE[: network.net.inputs], Goal("<=", sound.bound)

    def is_composed(candidate):
        attempt = Attempt(replace(sound.problem, network=candidate.net), goal, Options.within(60))
        with suppress(Rejected):
            find_by_composition(attempt)
        return attempt.ledger.upper <= sound.bound

    assert is_composed(network)
    assert not is_composed(fault(network, site, None))
    # A random fault may lie behind a unit that is never active, and then changes nothing.
    slight = fault(network, site, Random(name))
    assert not is_composed(slight) or equal(slight, network, on=Domain(sound.problem.region))


def _late_weight(block):
    """Right in the first repetition, which has the index 2, and wrong in the later ones."""
    first, *others = block.weights
    drift = call("*", SLIGHT, call("+", Variable("k"), mpq(-2)))
    return block._replace(weights=((call("+", first[0], drift), *first[1:]), *others))


def _bias(block):
    return block._replace(bias=(call("+", block.bias[0], SLIGHT), *block.bias[1:]))


def _dropped(block):
    return block._replace(weights=tuple((row[0], mpq(0), *row[2:]) for row in block.weights))


@pytest.mark.parametrize("edit", [_late_weight, _bias, _dropped])
@pytest.mark.parametrize(
    ("family", "data", "theorem"),
    [
        ("sawtooth", "SAWTOOTH", "values"),
        ("parabola", "PARABOLA", "from_below"),
        ("mult", "MULT", "sharp_error"),
    ],
)
def test_a_fault_in_a_repeated_block_refutes_the_theorem(monkeypatch, family, data, theorem, edit):
    module = FAMILIES[family].module
    faulty = copy(getattr(module, data))
    layered = replace(faulty.layered, block=tuple(map(edit, faulty.layered.block)))
    faulty.program = layered.program([f"s{j}" for j in range(len(layered.block[-1].bias))])
    monkeypatch.setattr(module, data, faulty)
    verdicts = map(prove, conjuncts(getattr(module, theorem).statement(None)))
    verdict = next(each for each in verdicts if each.status != "proved")
    assert verdict.status == "refuted"
    assert judge_extremum(verdict, SITE[: layered.inputs])
