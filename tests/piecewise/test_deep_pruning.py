"""Deep networks that do not fold against their target, and signs that a guard cannot show."""

import json
from collections import Counter
from fractions import Fraction

import pytest
from piecewise.by_hand import cube, require_truth, step, teeth, ticks_of, units_of
from sample_networks import HAIR, SQUARE, UNIT, certificate, of_x, of_xy, square, square_of, status

from constructions.mult import mult
from verify import (
    Box,
    Network,
    derivative_error,
    inputs,
    l1_error,
    l2_error,
    linear_pieces,
    lipschitz,
    max_error,
    min_error,
    prove,
    relu,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected
from verify.kernel.graph import polynomial_residuals_of
from verify.kernel.ledger import Ledger
from verify.kernel.network import Net
from verify.kernel.piecewise import merging
from verify.kernel.piecewise.merger import GuardsFailed
from verify.kernel.piecewise.merging import TooManyCells

UNEVEN = teeth(["1/3", "-1/5", "1/7", "1/2", "-1/9"], 1)
CROSSED = of_xy(lambda x, y: 3 * square_of((x + y) / 2, 2) - square_of((x - y + 1) / 2, 2) - y)


def clipped_square(depth, lowered_by=0):
    return of_x(lambda x: relu(1 - square_of(x, depth) - lowered_by))


def uneven_square(depth):
    errors = (Fraction(k * k % 7 - 3, 2**30) for k in range(1, depth + 1))
    return teeth([-(1 + error) / 4**k for k, error in enumerate(errors, 1)], 1)


@pytest.mark.parametrize("measure", [max_error, min_error, sup_error])
@pytest.mark.parametrize(
    ("network", "target", "domain"),
    [
        *((UNEVEN, target, UNIT) for target in ("0", "3*x^2", "x^3", "x*abs(x - 1/4)")),
        *((square(4), target, UNIT) for target in ("x^2 + x^3/99", "x^2 - x^2*(1 - x)/50")),
        *((CROSSED, target, SQUARE) for target in ("0", "2*x*y", "x^2 + y^2")),
        (CROSSED, "x*y", SQUARE.where("x + 2*y == 1")),
    ],
)
def test_pruning_keeps_the_supremum(network, target, domain, measure):
    require_truth(Ledger(measure(network, target, on=domain).problem), "fold", pruned=True)


def test_pruning_keeps_few_cells_where_merging_does_not():
    ledger = Ledger(max_error(square(12), on=UNIT).problem)
    assert ledger.apply(step("fold", sign=1, cells=2, pruned=True)).uppers == {(0, 1): 1}
    with pytest.raises(TooManyCells):
        ledger.apply(step("fold", sign=1, cells=100))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_pruned_cell_leaves_its_guards_behind(sign):
    # The last unit is inactive only near x = 1, which is pruned when the sign is 1.
    ledger = Ledger(sup_error(clipped_square(4, HAIR), on=UNIT).problem)
    with pytest.raises(GuardsFailed):
        ledger.apply(step("fold", sign=sign, pruned=True, active=units_of(ledger)[-1:]))


@pytest.mark.parametrize(("state", "sign"), [("active", 1), ("inactive", -1)])
def test_a_sign_is_shown_apart_only_if_it_holds(state, sign):
    def apply(lowered_by, *, apart):
        # Before its clip, Mult is never negative, but a guard bounds its two sums one by one.
        sums = Network.of(Net(2, mult(2).net.layers[:-3]))
        x, y = inputs("x y")
        u, v, *_ = sums(x, y)
        network = Network([x, y], [relu(sign * (u - v - lowered_by))])
        ledger = Ledger(l2_error(network, "x*y", on=SQUARE).problem)
        *_, last = units = units_of(ledger)
        nodes = ledger.shared(polynomial_residuals_of).graph.nodes
        readers = Counter(nodes[unit].argument for unit in units)
        carries = [u for u in units[:-1] if readers[nodes[u].argument] == 1 and nodes[u].stage > 1]
        signs = {"active": carries, "inactive": [], "apart": [last] * apart}
        signs[state].append(last)
        require_truth(ledger, "integral", **signs)

    apply(0, apart=True)
    for lowered_by, apart in ((0, False), (Fraction(1, 2**200), True)):
        with pytest.raises(GuardsFailed):
            apply(lowered_by, apart=apart)


@pytest.mark.parametrize("apart", [[-1], ["x"], 3, list(range(17))])
def test_a_damaged_list_of_signs_is_rejected(apart):
    document = certificate(l2_error(mult(4), "x*y", on=SQUARE))
    assert document["proof"][0]["apart"]
    document["proof"][0]["apart"] = apart
    with pytest.raises(Rejected, match="apart"):
        check_certificate(document)


@pytest.mark.parametrize(
    ("measure", "rule"),
    [(l2_error, "integral"), (lipschitz, "slopes"), (derivative_error, "slopes")],
)
@pytest.mark.parametrize(
    ("network", "target", "domain"),
    [
        (UNEVEN, "x^3", Box(x=("1/7", 1))),
        (UNEVEN, "x*abs(x - 1/4)", UNIT),
        (CROSSED, "0", SQUARE),
        (CROSSED, "x*y - x/3", Box(x=(0, "3/4"), y=(0, 1))),
    ],
)
def test_cells_with_unequal_objectives_merge_for_other_norms(
    network, target, domain, measure, rule
):
    require_truth(Ledger(measure(network, target, on=domain).problem), rule)


def two_products(m):
    x, y, z, w = point = inputs("x y z w")
    network = Network(point, [mult(m)(x, y) + mult(m)(z, w)])
    return sup_error(network, "x*y + z*w", on=Box(**dict.fromkeys("xyzw", (0, 1))))


# On each of its cells, Mult_m errs by u(h - u) - v(h - v) for u, v in [0, h], with h = 2^-(m+1).
@pytest.mark.parametrize(
    ("quantity", "value"),
    [
        (max_error(square(40), on=UNIT), "1"),
        (sup_error(mult(24), mult(6), on=SQUARE), "4^-8"),
        (max_error(mult(12), "x^2*y", on=SQUARE), "1/4"),
        (l2_error(mult(24), "x*y", on=SQUARE), "4^-25/sqrt(90)"),
        (l1_error(mult(24), "x*y", on=SQUARE), "4^-25/12"),
        (lipschitz(mult(24), "x*y", on=SQUARE), "2^-25"),
        (derivative_error(mult(24), on=SQUARE), "1"),
        (linear_pieces(clipped_square(40), on=UNIT), "2^40"),
        (two_products(5), "2*4^-7"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_deep_values_are_exact_and_replay(quantity, value):
    assert check_certificate(json.loads(json.dumps(certificate(quantity == value))))
    assert status(quantity <= f"{value} - 2^-200") == "refuted"


def test_every_weight_of_the_sum_may_be_off():
    shallow, deep = (prove(sup_error(uneven_square(m), "x^2", on=UNIT)) for m in (20, 30))
    assert deep.lower == deep.upper
    assert abs(deep.upper - shallow.upper) <= Fraction(2, 4**20) < deep.upper


def sum_of_squares(size):
    point = inputs(*cube(size).variables)
    network = Network(point, [sum(square_of(x, 2) for x in point)])
    return max_error(network, "+".join(f"x{i}^2" for i in range(size)), on=cube(size))


def test_cells_with_too_many_coefficients_are_not_compared(monkeypatch):
    ledger = Ledger(sum_of_squares(3).problem)
    monkeypatch.setattr(merging, "_MOST_TO_COMPARE", 10)
    with pytest.raises(TooManyCells, match="too large to compare"):
        ledger.apply(step("fold", sign=1, pruned=True))
    monkeypatch.setattr(merging, "_MOST_TO_COMPARE", 1000)
    assert ledger.apply(step("fold", sign=1, pruned=True)).uppers == {(0, 1): Fraction(3, 64)}


def test_the_clock_is_seen_at_every_split_and_piece():
    # Three switches split a cube 7 times, into 8 pieces; and that happens in two stages.
    assert ticks_of(Ledger(sum_of_squares(3).problem), "fold", sign=1) >= 2 * (7 + 8) + 8
