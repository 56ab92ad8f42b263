"""No constant function meets an error bound that the suite proves.

The measures are replaced by ones that only note each upper bound. The target is then sampled in
floats, which is enough to choose sizes by, and decides no verdict.
"""

from random import Random

import numpy as np
import pytest
import sympy
from family_checks import rebind

from constructions import holder, mhaskar, mult, product, smooth
from verify import Domain, Network, exact, l1_error, l2_error, sup_error, sympy_formula
from verify.suite.loading import select

BEST_CONSTANT_ERROR = {
    sup_error: lambda values, volume: np.ptp(values) / 2,
    l1_error: lambda values, volume: volume * np.mean(abs(values - np.median(values))),
    l2_error: lambda values, volume: volume**0.5 * np.std(values),
}
MEASURES = {"sup_error", "l1_error", "l2_error", "_mhaskar_bound", "_mult_bound"}
# Rounded runs take the statement apart, and repeat the bounds of exact ones.
BOUNDED = [
    entry
    for entry in select([])
    if MEASURES & set(entry.claim.function.__code__.co_names)
    and not {"float_run", "float_weights"} & set(entry.claim.function.__code__.co_names)
    and entry.claim.expected == "proved"
]


def samples(target, domain):
    """Values of the target, and the volume of the domain."""
    random, points, volume = Random(0), [], 0
    for part in domain.region.parts:
        ends = [(float(exact(low)), float(exact(high))) for low, high in part.spans]
        volume += np.prod(np.diff(ends))
        points += zip(*ends)
        points += [[random.uniform(*pair) for pair in ends] for _ in range(200)]
    if isinstance(target, Network):
        return np.array([float(target(*map(str, point))) for point in points[:40]]), volume
    formula = sympy_formula(target, *domain.variables)
    function = sympy.lambdify(sympy.symbols(domain.variables, real=True), formula, "math")
    return np.array([function(*point) for point in points], float), volume


def met_by_a_constant(claim, parameters):
    met = []

    def noting(measure):
        def noted(network, target=0, *, on):
            quantity = measure(network, target, on=on)
            is_norm = target == 0 or (isinstance(network, Network) and network.depth == 0)
            if is_norm or not isinstance(on, Domain):
                return quantity

            class Noted:
                def __le__(self, bound):
                    best = BEST_CONSTANT_ERROR[measure](*samples(target, on))
                    limit = str(bound)
                    for name, value in parameters.items() if claim.general else ():
                        limit = limit.replace(name, str(value))
                    if 0 < best <= float(exact(limit)):
                        met.append((target, limit))
                    return quantity <= bound

                __eq__, __ge__, __gt__ = quantity.__eq__, quantity.__ge__, quantity.__gt__
                __hash__ = None

                def value(self):
                    return quantity.value()

            return Noted()

        return noted

    with pytest.MonkeyPatch.context() as patch:
        for measure in BEST_CONSTANT_ERROR:
            rebind(patch, measure, noting(measure))
        claim.statement(parameters)
    return met


@pytest.mark.parametrize("entry", BOUNDED, ids=lambda entry: entry.id)
def test_no_constant_meets_the_bound(entry):
    claim = entry.claim
    assert not [each for each in claim.instances() if met_by_a_constant(claim, each)]


@pytest.mark.parametrize(
    ("claim", "parameters"),
    [
        (mhaskar.error, {"activation": "sigmoid", "target": mhaskar.RAMP, "N": 16}),
        (smooth.error, {"f": "x^3/6", "d": 1, "q": 2, "n": 2, "ell": 1}),
        (holder.error, {"f": "x*y/4", "r": 2, "beta": 2, "m": 8}),
        (product.stated_error, {"r": 8, "m": 6}),
        (mult.error, {"m": 1}),
    ],
)
def test_smaller_sizes_are_seen_to_be_vacuous(claim, parameters):
    assert met_by_a_constant(claim, parameters)


@pytest.mark.parametrize("case", holder.glued_taylor.instances(), ids=lambda case: case["f"])
def test_nor_does_one_meet_the_bound_on_the_taylor_polynomials(case):
    values, _ = samples(case["f"], holder.unit_cube(case["r"]))
    radius = sum(holder.norm_bounds(case["f"], case["r"], holder.degree_of(case["beta"])))
    assert radius * case["M"] ** -float(exact(case["beta"])) < np.ptp(values) / 2
