"""The rule `lattice` on small formulas: the bound that each gets, and which are declined."""

from functools import reduce
from itertools import product
from math import inf
from random import Random

import pytest
from gmpy2 import mpq
from sample_networks import of_xy

from verify import Box, Reals, l1_error, max_error, min_error
from verify.kernel.dense import maxima
from verify.kernel.errors import Inapplicable, InputError
from verify.kernel.ledger import Ledger

NOTHING = of_xy(lambda x, y: 0 * x)
BOX, PLANE = Box(x=(-1, 2), y=(-3, 5)), Reals("x y")
TWO = "abs(x) + abs(y)"  # a sum of two maxima, so a unit on it is opaque


def bound(formula, domain=BOX):
    ledger = Ledger(min_error(NOTHING, formula, on=domain).problem)
    ledger.apply({"rule": "lattice"})
    return ledger.upper


@pytest.mark.parametrize(
    ("formula", "domain", "expected"),
    [
        ("y - x", Box(x=(0, 1), y=(1, 2)), 2),
        ("abs(x) + abs(y)", Box(x=(-1, 2), y=-3), 5),
        ("abs(y) + x*y", Box(x=2, y=(-1, 1)), 3),
        ("x", Box(x=(0, 1), y=0) | Box(x=(5, 6), y=0) | Box(x=2, y=0), 6),
        ("-x - 9", BOX, -8),
        ("x/2 - y/2", BOX, mpq(5, 2)),
        ("x", PLANE, inf),
        ("max(x, -y, 1)", BOX, 3),
        ("min(x, y)", BOX, 2),
        ("relu(x)/2", BOX, 1),
        ("relu(x) - relu(x) + relu(-2*x)", BOX, 2),
        ("-relu(x)/2", PLANE, 0),
        ("3*max(x, y) - 2*max(y, 1)", BOX, 4 + 1),
        ("max(x, y, 0) - max(max(0, y), x)", PLANE, 0),
        ("max(2*x + 1, 2*y + 1, 1) - 2*max(0, x, y)", PLANE, 1),
        ("max(-x, x + y, -y) - max(0, 2*x + y, x - y) + x", PLANE, 0),
        ("max(x, y, y + 1) - max(x, y + 1)", PLANE, 0),
        ("relu(x + 1) + relu(y + 3) + relu(x - 2) + abs(x)", BOX, 13),
    ],
)
def test_the_bound_is_the_maximum(formula, domain, expected):
    assert bound(formula, domain) == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_maximum_is_recognised_after_shuffling_shifting_and_scaling(seed):
    random = Random(seed)
    slopes = list(product(["-2", "-1", "0", "1/2", "1"], repeat=2))
    shift, *forms = (f"({a}*x + {b}*y)" for a, b in random.sample(slopes, 5))
    moved = [f"3*({form} - {shift})" for form in random.sample(forms, 4)]
    first, second = (reduce("max({}, {})".format, each) for each in (forms, moved))
    assert bound(f"({first} - {shift} - {second}/3) * x", PLANE) == 0  # the factor must vanish


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (f"relu({TWO} - 7)", 0),
        (f"relu(7 - ({TWO})) + {TWO}", 7),
        (f"relu({TWO} - 1) - relu(1 - ({TWO})) - ({TWO})", -1),
        (f"relu(2*({TWO}) - 2) - 4*relu(1/2 - ({TWO})/2) - 2*({TWO})", -2),
        (f"relu(3 - 3*({TWO})) - 6*relu(({TWO})/2 - 1/2) + 3*({TWO})", 3),
        (f"relu(-relu(1 - ({TWO})))", 0),
    ],
)
def test_an_opaque_unit_is_known_by_its_sign_or_cancels(formula, expected):
    assert bound(formula) == expected


@pytest.mark.parametrize(
    "formula",
    [
        TWO,
        f"-({TWO})",
        f"relu({TWO} - 7 + 2^-99)",
        f"relu(7 - 2^-99 - ({TWO})) + {TWO}",
        f"relu({TWO} - 1) - relu({TWO} - 2)",
        f"relu(relu({TWO} - 1) - 1)",
        "x*y",
        "relu(x - (x^3 + x))",
        "x + floor(y)",
    ],
)
def test_what_is_no_difference_of_two_maxima_is_declined(formula):
    with pytest.raises(Inapplicable):
        bound(formula)


def test_the_forms_of_a_maximum_are_limited(monkeypatch):
    monkeypatch.setattr(maxima, "MOST_FORMS", 4)
    assert bound("max(x, y, -x, -2*y)") == 6 and bound(f"relu({TWO} - 7)") == 0
    with pytest.raises(Inapplicable, match="more than 4 affine forms"):
        bound("max(x, y, -x, -2*y, 1/2)")


def test_other_norms_are_declined():
    Ledger(max_error(NOTHING, on=BOX).problem).apply({"rule": "lattice"})
    with pytest.raises(Inapplicable, match="norm l1"):
        Ledger(l1_error(NOTHING, on=BOX).problem).apply({"rule": "lattice"})


def test_a_step_cannot_bring_its_own_bound():
    with pytest.raises(InputError, match="unknown field"):
        Ledger(max_error(NOTHING, on=BOX).problem).apply({"rule": "lattice", "upper": "0"})
