"""Parts that are found from the weights alone, and what their errors add up to."""

from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest
from campaign_kinds.parts import Unit, disguised, written
from sample_networks import UNIT, changed, of_x, of_xy, square, square_of

from constructions.product import cube, product
from verify import (
    Box,
    Network,
    block,
    derivative_error,
    l2_error,
    lipschitz,
    max_error,
    min_error,
    minimum,
    prove,
    relu,
    sup_error,
)
from verify.kernel.certificate import replay_steps
from verify.kernel.errors import InputError, Rejected
from verify.kernel.graph import residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.network_file import read_network
from verify.kernel.nodes import Relu
from verify.kernel.region import write_region
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.options import Options
from verify.search.summaries import find_by_summaries
from verify.search.summaries.forest import Survey
from verify.search.summaries.parts import Parts

M = 14
EPSILON = Fraction(1, 4 ** (M + 1))
CENTRED = Box(x=(-1, 1))


def summarised(quantity):
    attempt = Attempt(quantity.problem, Goal(), Options.within(60))
    find_by_summaries(attempt)
    return attempt.ledger


def squarings(m, count):
    def build(x):
        for _ in range(count):
            x = square_of(x, m)
        return x

    return of_x(build)


def times(a, b, m):
    """On [-2, 2]^2, within 4^(1 - m)."""
    return 8 * sum(s * square_of(abs(u) / 4, m) for s, u in ((1, a + b), (-1, a), (-1, b)))


def chebyshev(n, m):
    def build(x):
        before, now = 1, x
        for _ in range(n - 1):
            before, now = now, 2 * times(x, now, m) - before
        return now

    return of_x(build)


def test_repeated_squaring_gets_the_constant_of_the_recurrence():
    verdict = prove(sup_error(squarings(M, 3), "x^8", on=UNIT) <= 7 * EPSILON)
    assert (verdict.status, verdict.upper) == ("proved", 7 * EPSILON)
    budget = [line.split(": ")[1] for line in verdict.outline if " of 3 (a square" in line]
    assert [round(float(width) / EPSILON) for width in budget] == [4, 2, 1]


@pytest.mark.parametrize(
    ("inner", "formula", "on"),
    [(lambda x: relu(1 - x), "1 - x", Box(x=(0, 2))), (lambda x: relu(1 - abs(x)), "1 - x", UNIT)],
)
def test_a_square_of_a_relu_feeds_the_next_within_its_range(inner, formula, on):
    network = of_x(lambda x: square_of(square_of(inner(x), M), M))
    error = sup_error(network, f"relu({formula})^4", on=on)
    assert summarised(error).upper <= 3 * EPSILON * Fraction(1001, 1000)
    assert prove(error <= 2 * EPSILON).status == "refuted"


def test_errors_keep_their_signs():
    assert summarised(min_error(squarings(M, 2), "x^4", on=UNIT)).upper == 0
    both = of_xy(lambda x, y: square_of(square_of(x, M), M) - 5 * square_of(y, M))
    quantity = max_error(both, "x^4 - 5*y^2", on=Box(x=(0, 1), y=(0, 1)))
    assert summarised(quantity).upper == 3 * EPSILON


def test_errors_that_cancel_along_a_recurrence_grow_as_a_square():
    target = "128*x^8 - 256*x^6 + 160*x^4 - 32*x^2 + 1"
    error = sup_error(chebyshev(8, M), target, on=CENTRED)
    assert prove(error <= 64 * Fraction(4, 4**M)).method == "composition of lemmas"
    assert prove(error <= 8 * Fraction(4, 4**M)).status == "refuted"


def shuffled(network):
    layers = [[Unit(*unit) for unit in zip(*layer)] for layer in network.layers]
    return Network.of(read_network(written(disguised(Random(1), layers))))


def test_shuffled_and_rescaled_units_are_no_obstacle():
    network = shuffled(squarings(M, 2))
    assert summarised(sup_error(network, "x^4", on=UNIT)).upper == 3 * EPSILON


@pytest.mark.parametrize("measure", [sup_error, max_error, min_error, l2_error, derivative_error])
@pytest.mark.parametrize("target", ["x^4", "x^4 - x/99"])
def test_the_enclosure_holds_the_exact_value(measure, target):
    quantity = measure(squarings(3, 2), target, on=UNIT)
    ledger, exact = summarised(quantity), prove(quantity)
    if measure is min_error:
        assert -ledger.upper <= exact.upper
    else:
        assert ledger.lower <= exact.upper <= ledger.upper < 2


def test_a_part_that_is_fed_too_much_is_named():
    network = of_x(lambda x: square_of((4 + EPSILON) * (x - square_of(x, M)), M))
    with pytest.raises(Rejected, match=r"part 2 of 2 \(a square from 14 layer.* near x = 0\.5"):
        summarised(sup_error(network, "x^4", on=UNIT))


@pytest.fixture(scope="module")
def proof():
    problem = sup_error(squarings(3, 2), "x^4", on=UNIT).problem
    (step,) = [
        entry.step
        for entry in summarised(sup_error(squarings(3, 2), "x^4", on=UNIT)).entries
        if entry.step["rule"] == "summaries"
    ]
    return problem, step


def bound_by(problem, step):
    try:
        return replay_steps(problem, Goal(), [step], lambda: None).upper
    except (Rejected, InputError):
        return float("inf")


@pytest.mark.parametrize("dropped", ["max", "error"])
def test_a_proof_needs_its_lemmas(proof, dropped):
    problem, step = proof
    assert bound_by(problem, step) == Fraction(3, 256)
    assert bound_by(problem, step | {"blocks": [step["blocks"][0] | {dropped: []}]}) > 1


def test_a_proof_does_not_carry_over_to_other_weights(proof):
    problem, step = proof
    network = Network.of(problem.network)
    for depth in range(len(network.layers)):
        other = changed(network, (depth, 0, 0), Fraction(1, 8))
        truth = prove(sup_error(other, "x^4", on=UNIT)).lower
        assert bound_by(replace(problem, network=other.net), step) >= truth


def test_a_wrong_formula_only_weakens_the_bound(proof):
    problem, step = proof
    truth = prove(sup_error(Network.of(problem.network), "x^4", on=UNIT)).lower
    for formula in ("0", "u^2 - u + 1/256", "u^3 - u"):
        block = step["blocks"][0] | {"formula": formula}
        assert bound_by(problem, step | {"blocks": [block]}) >= truth


def test_a_unit_that_is_read_before_its_use_keeps_its_own_value_in_a_slope():
    domain = Box(x=(1, 2))
    target = "(relu(x) + 1)*(pi*x + 1) - (relu(x) + 2)*(pi*x + 1)"
    problem = lipschitz(of_x(lambda x: 0), target, on=domain).problem
    ranges = {"rule": "taylor", "bits": 64, "moves": [["ranges"], ["end"]], "probe": [["1", "2"]]}
    part = {
        "name": "relu",
        "nodes": [["relu", [[1, "1"]]]],
        "output": [[2, "1"]],
        "formula": "x - 1",
        "domain": write_region(domain.region),
        "error": [{"rule": "pieces", "output": 0, "sign": s, "digits": 6} for s in (1, -1)],
        "slopes": [ranges],
    }
    between_the_products = {"before": 6, "block": 0, "arguments": [[[[1, "1"]]]]}
    step = {"rule": "summaries", "blocks": [part], "uses": [between_the_products]}
    step |= {"bits": 64, "signed": False, "boxes": [0], "ideal": [ranges]}
    assert Fraction("3.1415") < bound_by(problem, step) < Fraction("3.1416")


def test_one_square_alone_is_left_to_the_exact_methods():
    assert prove(sup_error(square(M), "x^2", on=UNIT)).method == "cell merging"


def test_squares_of_absolute_values_keep_to_their_range():
    bump = of_xy(lambda x, y: square_of(1 - (square_of(abs(x), M) + square_of(abs(y), M)) / 2, M))
    quantity = sup_error(bump, "(1 - (x^2 + y^2)/2)^2", on=Box(x=(-1, 1), y=(-1, 1)))
    assert prove(quantity <= 3 * EPSILON).method == "composition of lemmas"


def test_a_block_may_be_fed_by_a_part_that_is_not_marked():
    marked = block(square(M), "x^2", on=UNIT)
    network = of_x(lambda x: marked(square_of(x, M)))
    assert prove(sup_error(network, "x^4", on=UNIT) <= 3 * EPSILON).upper == 3 * EPSILON


def test_a_product_of_six_numbers_from_shuffled_weights():
    network = shuffled(product(6, 17))
    verdict = prove(sup_error(network, "x1*x2*x3*x4*x5*x6", on=cube(6)) <= Fraction(5, 4**19))
    assert (verdict.status, verdict.method) == ("proved", "composition of lemmas")


def test_an_error_in_an_exponent_counts():
    network = of_x(lambda x: 2 ** square_of(square_of(x, M), M))
    assert prove(sup_error(network, "2^(x^4)", on=UNIT) <= 0).status == "refuted"


def unit_times(a, b):
    """On [-1, 1]^2."""
    return 2 * sum(s * square_of(abs(u) / 2, M) for s, u in ((1, a + b), (-1, a), (-1, b)))


def test_a_square_does_not_take_the_kink_of_its_neighbour():
    def build(x):
        u = unit_times(x, x)
        return times(x, 1 + u, M) + unit_times(u, u)

    error = sup_error(of_x(build), "x^4 + x + x^3", on=Box(x=("-9/10", "9/10")))
    residuals = residuals_of(Ledger(error.problem))
    parts = Parts(residuals, Survey(*residuals), [])
    assert not any(isinstance(parts.graph.nodes[n], Relu) for n in parts.graph.roots[0])
    assert all(
        len(block.network.nodes) == len(parts.blocks[0].network.nodes) for block in parts.blocks
    )


def test_a_clip_stays_outside_the_square_that_it_feeds():
    def build(x):
        t = minimum(x, 32) / 32
        return times(t, times(-t, 1 - t / 14, M), M)

    target = "min(x/32, 1)^3/14 - min(x/32, 1)^2"
    assert summarised(sup_error(of_x(build), target, on=Box(x=(0, "inf")))).upper < 100 * EPSILON


def test_an_irrational_weight_may_scale_a_sum_before_its_chain_ends():
    def build(x):
        return (times(x, times(x, x / 3, M), M) - x) * "sqrt(3)"

    error = sup_error(of_x(build), "sqrt(3)*(x^3/3 - x)", on=CENTRED)
    residuals = residuals_of(Ledger(error.problem))
    assert len(Parts(residuals, Survey(*residuals), []).uses) == 5
