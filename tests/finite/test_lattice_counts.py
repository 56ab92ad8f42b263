from itertools import product
from math import isqrt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verify import InputError, lattice_count, lattice_points, prove
from verify.kernel.calculators.finite import lattice


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_counts_and_lists_agree_with_brute_force(d):
    for n in range(18):
        inside = [a for a in product(range(-4, 5), repeat=d) if sum(x * x for x in a) <= n]
        assert lattice_points(f"sqrt({n})", d) == inside
        assert lattice_count(f"sqrt({n})", d) == len(inside)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(0, 200), st.one_of(st.integers(1, 4), st.integers(1, 2000)))
def test_the_methods_agree(n, d):
    points = lattice.count_lattice_points(n, d)
    assert points == lattice._by_powering(n, d) == lattice._by_recurrence(n, d)


def test_a_radius_just_short_of_a_shell_leaves_it_out():
    assert lattice_count(5, 2) == 81
    assert lattice_count("5 - 2^-200", 2) == 69
    assert lattice_count("pi", 2) == 29


def test_a_count_is_a_statement_with_a_near_miss():
    assert prove(lattice_count(10, 10) <= 26107328109).status == "proved"
    assert prove(lattice_count(10, 10) <= 26107328108).status == "refuted"


def test_a_large_ball_in_space_is_the_sum_of_its_discs():
    n = 500**2  # out of the reach of the recurrence, which takes n^(3/2) steps
    discs = (lattice.count_lattice_points(n - z * z, 2) for z in range(1, isqrt(n) + 1))
    assert lattice.count_lattice_points(n, 3) == lattice.count_lattice_points(n, 2) + 2 * sum(discs)


def test_high_dimensions_need_no_recursion():
    assert len(lattice_points(1, 1500)) == 3001
    assert lattice_count(1, 10**30) == 2 * 10**30 + 1


@pytest.mark.parametrize(
    ("radius", "d", "message"),
    [
        (-1, 2, "radius: it must not be negative"),
        (1.5, 2, "radius: the float"),
        (1, 0, "dimension must be a whole number from 1"),
        (1, "3/2", "dimension must be a whole number"),
        (10**6, 3, "too large"),
        (10**9, 2, "too large"),
    ],
)
def test_bad_input_is_refused(radius, d, message):
    with pytest.raises(InputError, match=message):
        lattice_count(radius, d)


@pytest.mark.parametrize(("n", "d", "bits"), [(9, 3, 9 * 3 * 3), (3, 100, 3 * 3 * 8)])
def test_the_series_may_fill_its_room_and_no_more(monkeypatch, n, d, bits):
    monkeypatch.setattr(lattice, "MOST_SERIES_BITS", bits)
    assert n * lattice.count_lattice_points(n, d).bit_length() <= bits
    monkeypatch.setattr(lattice, "MOST_SERIES_BITS", bits - 1)
    with pytest.raises(InputError, match="too large"):
        lattice.count_lattice_points(n, d)


def test_a_disc_needs_no_series_up_to_the_limit_on_rows(monkeypatch):
    monkeypatch.setattr(lattice, "MOST_SERIES_BITS", 0)
    monkeypatch.setattr(lattice, "MOST_ROWS", 5)
    assert lattice_count(5, 2) == 81
    with pytest.raises(InputError, match="too large"):
        lattice_count(6, 2)


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(InputError, match="at most"):
        lattice_points(10, 10)
