"""The search on constructions that do not fold: what it tries, when it stops, and what it says."""

from fractions import Fraction

import pytest

from verify import (
    Box,
    Network,
    Repeated,
    block,
    derivative_variation,
    inputs,
    minimum,
    prove,
    relu,
    sup_error,
)
from verify.kernel.errors import Rejected
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.merging import TooManyCells
from verify.kernel.verdict import Goal
from verify.search.attempt import Attempt
from verify.search.composition import find_by_composition
from verify.search.options import Options
from verify.search.piecewise import rounding
from verify.search.piecewise.folding import find_by_folding

UNIT = Box(x=(0, 1))


def built(function, names="x"):
    variables = inputs(names)
    return Network(variables, [function(*variables)])


def square(x, m):
    tooth, total = x, x
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total = total - tooth / 4**k
    return total


def times(x, y, m, reach):
    return reach**2 * (square(abs(x + y) / (2 * reach), m) - square(abs(x - y) / (2 * reach), m))


def product_block(reach):
    box = Box(x=(-reach, reach), y=(-reach, reach))
    return block(built(lambda x, y: times(x, y, 10, reach), "x y"), "x*y", on=box, name="times")


def attempt_at(quantity, bound):
    return Attempt(quantity.problem, Goal("<=", (quantity <= bound).bound), Options.within(60))


def chebyshev(product):
    def fourth(x):
        before, now = x, 2 * product(x, x) - 1
        for _ in range(2):
            before, now = now, 2 * product(x, now) - before
        return now

    return sup_error(built(fourth), "8*x^4 - 8*x^2 + 1", on=Box(x=(-1, 1)))


def test_a_recurrence_is_composed_on_halved_boxes():
    verdict = prove(chebyshev(product_block(2)) <= "1e-4", timeout=60)
    assert (verdict.status, verdict.method) == ("proved", "composition of lemmas")
    near_miss = chebyshev(product_block(2))
    with pytest.raises(Rejected, match=r"3 part\(s\), each at its worst, add"):
        find_by_composition(attempt_at(near_miss, "1e-5"))
    assert prove(near_miss <= "1e-6").status == "refuted"


@pytest.mark.parametrize(
    ("fed", "place"),
    [(lambda x, squared: 2 * squared, "x = 1"), (lambda x, squared: x - squared, "x = 0")],
)
def test_a_block_that_no_halving_keeps_in_its_box_is_named(fed, place):
    squarer = block(built(lambda x: square(x, 16)), "x^2", on=UNIT, name="square")
    quantity = sup_error(built(lambda x: squarer(fed(x, squarer(x)))), on=UNIT)
    with pytest.raises(Rejected, match=rf"part 2 of 2 \(square\).* near {place}; .*larger domain"):
        find_by_composition(attempt_at(quantity, 100))


def mesh(x, y):
    corners = ((4 * x - i, 4 * y - j, i + j * j) for i in range(5) for j in range(5))
    return sum(
        height * relu(minimum(1 - u, 1 + u, 1 - v, 1 + v, 1 - u + v, 1 + u - v))
        for u, v, height in corners
    )


def inner_product_error(count):
    names = [f"x{i}" for i in range(2 * count)]
    network = built(
        lambda *v: sum(times(a, b, 8, 1) for a, b in zip(v[::2], v[1::2])), " ".join(names)
    )
    target = "+".join(f"{a}*{b}" for a, b in zip(names[::2], names[1::2]))
    return sup_error(network, target, on=Box(**dict.fromkeys(names, (-1, 1))))


@pytest.mark.parametrize(
    ("quantity", "pruned"),
    [
        (inner_product_error(2), True),
        (sup_error(built(mesh, "x y"), "x*y", on=Box(x=(0, 1), y=(0, 1))), False),
    ],
)
def test_pruning_is_skipped_for_meshes(monkeypatch, quantity, pruned):
    steps, apply = [], Ledger.apply

    def overflowing(ledger, step):
        if step["rule"] != "fold":
            return apply(ledger, step)
        steps.append(step)
        raise TooManyCells("too many")

    monkeypatch.setattr(Ledger, "apply", overflowing)
    monkeypatch.setattr("verify.search.piecewise.folding._Planner._tails", lambda _: ())
    with pytest.raises(TooManyCells):
        find_by_folding(attempt_at(quantity, 100))
    assert any("pruned" in step for step in steps) == pruned


def test_a_family_that_induction_cannot_settle_lists_the_members_that_hold():
    sawtooth = Repeated(
        first=[([[1], [1]], [0, "-1/2"])],
        block=[([[2, -4], [2, -4]], [0, "-1/2"])],
        over="k = 1..m-1",
        last=[([[2, -4]], None, "identity")],
    )
    verdict = prove(derivative_variation(sawtooth, on=UNIT) <= "2*4^m")
    assert verdict.status == "undecided"
    assert "It is proved for m = 1; m = 2; m = 3" in verdict.reason


def test_a_sum_that_converges_is_proved_with_or_without_an_invariant():
    halving = Repeated(
        first=[([[1]], [0])],
        block=[([["1/2"]], ["1/2"])],
        over="k = 1..m",
        last=[([[1]], None, "identity")],
        state="p",
    )
    assert prove(sup_error(halving, 1, on=UNIT) <= "2^-m").scope == "all"
    helped = halving.with_invariant("0 <= 1 - p <= 2^-k")
    assert prove(sup_error(helped, 1, on=UNIT) <= "2^-m").scope == "all"
    assert prove(sup_error(helped, 1, on=UNIT) < "2^-m").status == "refuted"


def test_a_fold_with_rounded_constants_is_paused_with_its_owner(monkeypatch):
    def fold(inner):
        inner.tick()
        raise Rejected("paused" if pauses else "not paused")

    def pausing():
        yield 0
        pauses.append(True)

    pauses, network = [], built(lambda x: square(x, 20) * "pi")
    attempt = Attempt(sup_error(network, "pi*x^2", on=UNIT).problem, Goal(), Options.within(60))
    monkeypatch.setattr(rounding, "find_by_folding", fold)
    attempt.pause_for(pausing())
    with pytest.raises(Rejected, match=r"^paused"):
        rounding.find_by_rounding(attempt)
