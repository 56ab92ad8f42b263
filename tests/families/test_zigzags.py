"""Where a sawtooth is on each cell of its grid, and in the mean, for all depths."""

from contextlib import nullcontext
from fractions import Fraction

import pytest
from sample_theorems import UNIT, by_proof_alone, sawtooth, square, stated, x

from verify import Box, Network, Whole, l2_error, relu, repeat, sup_error
from verify.kernel.errors import Rejected
from verify.search.families import proofs


def uneven(m):
    return Network(
        [x], repeat(lambda k, t: (3 * t - 9 * relu(t - Fraction(1, 3)) / 2,), (x,), times=m)
    )


def upside_down(m):
    return Network([x], repeat(lambda k, t: (abs(2 * t - 1),), (x,), times=m))


def is_proved(family, target, start, end):
    def claim(m, i):
        cell = Box(x=(f"({start})/2^m", f"({end})/2^m"))
        return sup_error(family(m), target, on=cell) <= 0

    try:
        return bool(by_proof_alone(stated(claim, m=Whole(3), i=Whole(0, "2^(m - 2)"))))
    except Rejected:
        return False


@pytest.fixture(autouse=True)
def _by_formulas(monkeypatch):
    monkeypatch.setattr(proofs, "ENGINES", [proofs.by_formulas])  # the others only take longer


@pytest.mark.parametrize(
    ("family", "target", "start", "end", "holds"),
    [
        (sawtooth, "2^m*x - 2*i", "2*i", "2*i + 1", True),
        (sawtooth, "2*i + 2 - 2^m*x", "2*i + 1", "2*i + 2", True),
        (square, "x^2", "i", "i", True),
        (sawtooth, "2^m*x - 2*i", "2*i", "2*i + 1.001", False),
        (sawtooth, "2^m*x - i", "i", "i + 1", False),
        (sawtooth, "2^m*x - 2*i - 1", "2*i + 1", "2*i + 2", False),
        (square, "x^2", "i", "i + 0.001", False),
        (square, "x^2", "i/2", "i/2", False),
        (uneven, "2^m*x - 2*i", "2*i", "2*i + 1", False),
        (upside_down, "2^m*x - 2*i", "2*i", "2*i + 1", False),
    ],
)
def test_a_flank_or_a_point_of_the_grid(family, target, start, end, holds):
    assert is_proved(family, target, start, end) == holds


@pytest.mark.parametrize(("rate", "holds"), [("1/3", True), ("0.334", False)])
def test_unequal_flanks_leave_a_correlation_that_decays(rate, holds):
    claim = stated(lambda m: l2_error(uneven(m), x, on=UNIT) == f"sqrt((1 - (-{rate})^m)/6)")
    with nullcontext() if holds else pytest.raises(Rejected):
        assert by_proof_alone(claim)
