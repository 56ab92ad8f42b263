from fractions import Fraction
from itertools import count, product
from math import comb, inf

import pytest

from verify import (
    Box,
    FeatureSpan,
    InputError,
    Undecided,
    exact,
    min_width,
    probability,
    prove,
    quantile,
    success_probability,
)

LINE = Box(x=(-1, 1))
FIVE = [f"relu(x - ({b}))" for b in ("-2", "-1", "-1/2", "0", "1/2")]


def ranks(level, **options):
    """An experiment whose j-th least outcome is j."""
    numbers = count(1)
    return quantile(lambda _: next(numbers), level, **options)


def five_features(**options):
    return min_width("x^2", lambda random: random.choice(FIVE), on=LINE, **options)


def binomial(n, p, counts):
    return sum(comb(n, j) * p**j * (1 - p) ** (n - j) for j in counts)


def test_the_order_statistics_of_a_hundred_trials():
    low, high, confidence = ranks("0.9").interval()
    assert (low, high) == (84, 96)
    assert confidence == binomial(100, Fraction(9, 10), range(84, 96))


@pytest.mark.parametrize("n", [1, 5, 29, 60])
@pytest.mark.parametrize("relation", ["<=", ">=", "=="])
@pytest.mark.parametrize("level", [Fraction(1, 10), Fraction(1, 2), Fraction(9, 10)])
def test_an_interval_has_the_coverage_that_it_reports(n, relation, level):
    low, high, confidence = ranks(level, trials=n).interval(relation)
    covered = range(int(max(low, 0)), int(min(high, n + 1)))
    assert confidence == binomial(n, level, covered)
    assert confidence >= "0.95"


def test_twenty_nine_trials_are_the_fewest_for_an_upper_bound():
    assert prove(ranks("0.9", trials=29) <= 29).status == "tested"
    assert prove(ranks("0.9", trials=29) < 29).status == "undecided"
    assert prove(ranks("0.9", trials=28) <= 10**9).status == "undecided"


def test_an_experiment_neither_proves_nor_refutes():
    certain = probability(lambda _: True)
    assert prove(certain <= 1).status == "tested"
    against = prove(certain <= "1/2")
    assert against.status == "undecided"
    assert "does not support" in against.reason
    assert (against.lower, against.upper) == (-inf, inf)
    assert prove((exact(1) <= 2) & (certain >= "0.9")).status == "tested"
    with pytest.raises(Undecided):
        bool(certain >= "0.9")


@pytest.mark.parametrize("hits", [0, 1, 7, 20])
def test_the_interval_of_a_probability_is_the_narrowest_on_its_grid(hits):
    numbers, step, risk = count(), Fraction(1, 4096), Fraction(1, 40)
    interval = probability(lambda _: next(numbers) < hits, trials=20).interval()
    low, high = (Fraction(int(end.numerator), int(end.denominator)) for end in interval[:2])
    at_most, at_least = range(hits + 1), range(hits, 21)
    assert (low == 0) == (hits == 0)
    assert (high == 1) == (hits == 20)
    assert high == 1 or binomial(20, high, at_most) <= risk < binomial(20, high - step, at_most)
    assert low == 0 or binomial(20, low, at_least) <= risk < binomial(20, low + step, at_least)


def test_the_seed_alone_fixes_the_outcome():
    def median(seed):
        return quantile(lambda random: random.randrange(10**9), "1/2", seed=seed).interval()[:2]

    assert median(1) == median(1) != median(2)


def test_an_experiment_stops_at_its_deadline():
    verdict = prove(five_features(within=0, most=10**12) <= 5, timeout=0.05)
    assert (verdict.status, verdict.reason) == ("undecided", "out of time")


def test_the_probability_of_success_against_every_sequence_of_draws():
    good = sum(
        bool(FeatureSpan(drawn, on=LINE).squared_distance("x^2") <= "1/100")
        for drawn in product(FIVE, repeat=4)
    )
    assert good > 0
    assert success_probability("x^2", FIVE, 4, within="1/10", on=LINE) == Fraction(good, 5**4)


def test_a_distance_equal_to_the_tolerance_succeeds():
    assert success_probability("x^2", FIVE, 5, within="1/sqrt(2880)", on=LINE) == "120/3125"
    assert success_probability("x^2", FIVE, 5, within="1/sqrt(2880) - 2^-99", on=LINE) == 0


def test_most_intervals_cover_the_exact_width_and_none_a_far_one():
    intervals = [five_features(within="1/10", seed=seed).interval() for seed in range(20)]
    assert sum(low <= 14 <= high for low, high, _ in intervals) >= 18
    assert not any(low <= 7 <= high for low, high, _ in intervals)
    assert prove(five_features(within="1/10").is_consistent_with(7)).status == "undecided"


def test_a_target_near_zero_needs_no_feature():
    assert five_features(within=1).interval()[:2] == (0, 0)


def test_trials_that_never_succeed_give_only_a_lower_bound():
    width = five_features(within="1/1000", most=10, trials=29)
    assert prove(width > 10).status == "tested"
    assert prove(width > 11).status == "undecided"
    assert "29 trial(s) ended undecided" in prove(width <= 10**6).reason


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ranks(1), "level must lie strictly between"),
        (lambda: ranks(0.9), "level: the float"),
        (lambda: ranks("0.9", trials=0), "trials must be a whole number"),
        (lambda: ranks("0.9", trials=10**9), "at most"),
        (lambda: ranks("0.9", confidence=95), "confidence must lie"),
        (lambda: ranks("0.9") == 3, "is_consistent_with"),
        (lambda: bool(ranks("0.9")), "not a statement"),
        (lambda: five_features(within=-1), "within: it must not be negative"),
        (lambda: success_probability("x", [], 1, within=1, on=LINE), "no feature"),
        (lambda: success_probability("x", FIVE * 3, 1, within=1, on=LINE), "every subset"),
        (lambda: success_probability("x", FIVE, 10**12, within=1, on=LINE), "too large"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
