"""The box around a part of the domain holds it, and is no larger than it need be."""

from math import inf

import pytest
from gmpy2 import mpq
from sample_networks import of_xy

from verify import Box, Reals, max_error
from verify.kernel.balls import BALLS, RATIONALS
from verify.kernel.dense.boxes import enclose_part, outer_ends
from verify.kernel.dense.rule import FLOATS
from verify.kernel.errors import Inapplicable
from verify.kernel.ledger import Ledger

PLANE, QUADRANT = Reals("x y"), Box(x=(1, "inf"), y=(2, "inf"))


@pytest.mark.parametrize(
    ("domain", "low", "high"),
    [
        (PLANE, [-inf, -inf], [inf, inf]),
        (PLANE.where("x + y <= 1"), [-inf, -inf], [inf, inf]),
        (PLANE.where("x >= 3", "4*y <= 2"), [3, -inf], [inf, 0.5]),
        (QUADRANT.where("2*x + 4*y <= 20"), [1, 2], [6, 4.5]),
        (QUADRANT.where("x <= y"), [1, 2], [inf, inf]),
        (QUADRANT.where("x <= 2*y", "y <= 5"), [1, 2], [10, 5]),
        (Box(x=("-inf", 9), y=(2, 3)).where("x/2 >= y + 1"), [6, 2], [9, 3]),
        (Box(x=("-inf", 9), y=(2, "inf")).where("x/2 >= y + 1"), [6, 2], [9, 3.5]),
    ],
    ids=str,
)
def test_a_cut_closes_an_infinite_side_once_its_other_terms_are_bounded(domain, low, high):
    assert outer_ends(domain.region.parts[0]) == ([1, *low], [1, *high])


def test_irrational_ends_are_moved_outward():
    (_, low), (_, high) = enclose_part(Box(x=("sqrt(2)", "sqrt(3)")).region.parts[0])
    assert 0 < 2 - low**2 < mpq(1, 10**59) and 0 < high**2 - 3 < mpq(1, 10**59)


def test_a_polytope_that_no_single_cut_bounds_is_boxed_by_its_corners():
    triangle = PLANE.where("x + y <= 3", "x - y <= 1", "y - 3*x <= 3")
    assert enclose_part(triangle.region.parts[0]) == ([1, -2, -3], [1, 2, 3])


@pytest.mark.parametrize("domain", [QUADRANT, QUADRANT.where("x <= y")], ids=str)
def test_an_unbounded_part_has_no_box(domain):
    with pytest.raises(Inapplicable, match="bounded domain"):
        enclose_part(domain.region.parts[0])


@pytest.mark.parametrize(("end", "trusts"), [(3, {RATIONALS}), ("pi", {RATIONALS, BALLS})])
def test_balls_are_trusted_only_for_an_irrational_end(end, trusts):
    domain = Box(x=0, y=0) | Box(x=(0, end), y=0)
    ledger = Ledger(max_error(of_xy(lambda x, y: x), on=domain).problem)
    step = {"rule": "branch", "output": 0, "sign": 1, "upper": "4", "trees": [[""], [""]]}
    assert set(ledger.apply({"rule": "lattice"}).trusts) == trusts
    assert set(ledger.apply(step).trusts) == {*trusts, FLOATS}
