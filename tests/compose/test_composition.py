from dataclasses import replace
from fractions import Fraction

import pytest
from sample_networks import SQUARE, UNIT, certificate, changed, of_x, of_xy, square, status

from constructions.median import repaired, spoiled
from constructions.product import cube, mult_block, product
from verify import (
    Box,
    InputError,
    Network,
    Reals,
    activate,
    block,
    good_region,
    max_error,
    median_smoothing,
    prove,
    relu,
    sup_error,
    trifling_region,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.composition import find_by_composition
from verify.search.options import Options

EPSILON = Fraction(1, 4**7)
SQUARER = block(square(6), "x^2", on=UNIT, name="square")


def composed_bound(quantity):
    attempt = Attempt(quantity.problem, Goal(), Options.within(60))
    find_by_composition(attempt)
    return attempt.ledger.upper


def marked(step):
    return next(part for part in step["parts"] if "outputs" in part)


def test_errors_of_a_users_block_are_propagated_by_its_slopes():
    eighth = of_x(lambda x: SQUARER(SQUARER(SQUARER(x))))
    verdict = prove(sup_error(eighth, "x^8", on=UNIT) <= 7 * EPSILON)
    assert (verdict.status, verdict.upper) == ("proved", 7 * EPSILON)
    assert "lemma on square" in map(str.strip, verdict.outline)


def test_each_use_has_its_own_error():
    difference = of_xy(lambda x, y: SQUARER(x) - 3 * SQUARER(y))
    assert composed_bound(sup_error(difference, "x^2 - 3*y^2", on=SQUARE)) == 3 * EPSILON


def test_a_block_may_have_any_formula_and_weights_on_an_unbounded_domain():
    ramp = block(of_x(lambda x: activate("softplus", x * "pi") / "pi"), "relu(x)", on=Reals("x"))
    twice = of_x(lambda x: ramp(3 * ramp(x) - 1))
    bound = composed_bound(sup_error(twice, "relu(3*relu(x) - 1)", on=Reals("x")))
    assert Fraction(8825, 10**4) < bound < Fraction(8830, 10**4)  # 4*log(2)/pi


@pytest.mark.parametrize("target", ["x^4", "x^4 - x/9", "relu(x^2 - 1/4)"])
def test_a_composed_bound_is_never_below_the_truth(target):
    coarse = block(square(1), "x^2", on=UNIT)
    network = of_x(lambda x: coarse(relu(coarse(x) - Fraction(1, 8))) - abs(x - Fraction(1, 3)) / 7)
    for measure in (sup_error, max_error):
        plain = Network.of(replace(network.net, origin=None))
        assert (
            composed_bound(measure(network, target, on=UNIT))
            >= prove(measure(plain, target, on=UNIT)).lower
        )


def test_a_wrong_formula_for_a_block_proves_nothing_false():
    mislabelled = block(square(6), "x", on=UNIT)
    assert status(sup_error(of_x(mislabelled), "x", on=UNIT) <= Fraction(1, 5)) == "refuted"


def test_a_block_fed_outside_its_lemma_is_named():
    network = of_xy(lambda x, y: mult_block(4)(x + Fraction(1, 1000), y))
    with pytest.raises(Rejected, match=r"part 1 of 1 \(Mult_4\) may be fed .* near x = 1, y = "):
        composed_bound(sup_error(network, "x*y", on=SQUARE))


def test_the_wiring_must_rebuild_the_weights():
    network = product(3, 4)
    forged = Network.of(
        replace(changed(network, (2, 0, 0), Fraction(1, 10**9)).net, origin=network.net.origin)
    )
    with pytest.raises(Rejected, match="rebuild"):
        composed_bound(sup_error(forged, "x1*x2*x3", on=cube(3)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda step: step["parts"].clear(),
        lambda step: marked(step)["outputs"][0]["error"].pop(),
        lambda step: marked(step)["outputs"][0].pop("max"),
        lambda step: marked(step)["domain"]["parts"][0].update(box=[["0", "1/2"], ["0", "1"]]),
        lambda step: step["ideal"].clear(),
        lambda step: step["boxes"].append(0),
        lambda step: marked(step)["outputs"][0].update(formula="x"),
        lambda step: step["uses"].reverse(),
    ],
)
def test_a_damaged_composition_is_rejected(damage):
    document = certificate(sup_error(product(3, 4), "x1*x2*x3", on=cube(3)) <= Fraction(2, 4**6))
    damage(next(step for step in document["proof"] if step["rule"] == "blocks"))
    with pytest.raises((Rejected, InputError)):
        check_certificate(document)


def test_the_smoothing_lemma_and_its_conditions():
    assert composed_bound(sup_error(repaired(2), "x + y", on=SQUARE)) == Fraction(1, 3)
    too_wide = median_smoothing(spoiled(1), cells=2, delta="1/6 + 1e-9")
    with pytest.raises(Rejected, match="delta <= 1/6"):
        composed_bound(sup_error(too_wide, "x", on=UNIT))
    with pytest.raises(Rejected, match="unit cube"):
        composed_bound(sup_error(repaired(1), "x", on=Box(x=(0, "1.01"))))
    with pytest.raises(Rejected, match="slopes"):
        composed_bound(sup_error(repaired(1), "heaviside(x - 1/2)", on=UNIT))
    unsmoothed = Network.of(replace(spoiled(1).net, origin=repaired(1).net.origin))
    with pytest.raises(Rejected, match="rebuild"):
        composed_bound(sup_error(unsmoothed, "x", on=UNIT))


def test_the_good_and_the_trifling_region():
    good, trifling = (
        region("x y", cells=2, delta="1/6") for region in (good_region, trifling_region)
    )
    assert sup_error(spoiled(2), "x + y", on=good).value() == 0
    assert sup_error(spoiled(2), "x + y", on=trifling).value() == 200
    assert ("1/3", 1) in good
    assert ("5/12", 1) not in good
    with pytest.raises(InputError, match="delta"):
        good_region("x", cells=2, delta=1)
