"""The rule `slopes`."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import RAY, found, ledger_for, rows, step, teeth
from sample_networks import SQUARE, UNIT

from verify import Box, lipschitz, max_error
from verify.kernel.balls import BALLS
from verify.kernel.ledger import Ledger
from verify.kernel.piecewise.slopes import _Congruent, _Tilt, _Tilted
from verify.kernel.piecewise.stages import Program
from verify.kernel.witness import witness_step


@pytest.mark.parametrize("sign", [1, -1])
def test_the_steepest_point_is_traced_back_through_merges(sign):
    network = teeth([sign, 1, 1], 1)
    ledger = Ledger(lipschitz(network, on=UNIT).problem)
    assert found(ledger, "slopes") == (15, 15)
    (x,), h = ledger.witness, mpq(1, 2**20)
    problem = max_error(network, on=UNIT).problem
    left, right = (Ledger(problem).apply(witness_step((x + d,))).lower for d in (-h, h))
    assert abs(right - left) == 2 * h * 15


def test_the_steepest_point_of_a_curve_is_at_its_end():
    ledger = ledger_for(lipschitz, "x^2", UNIT)
    assert (found(ledger, "slopes"), ledger.witness) == ((2, 2), (1,))


def test_an_enclosed_slope_is_not_given_as_exact():
    ledger = ledger_for(lipschitz, "x^2 - x^5", Box(x=(0, "3/5")))
    lower, upper = found(ledger, "slopes")
    assert (ledger.exact, lower < upper) == (None, True)


@pytest.mark.parametrize("euclidean", [True, False])
def test_slopes_merge_under_a_reflection_but_not_under_a_stretch(euclidean):
    tallies = _Congruent(euclidean=euclidean)
    tallies.program = Program([], 2, 3, {}, 0)
    plain, reflected, stretched = (
        tallies.likeness([[1, 0, 0], [1, x, 1]], mpq(0)) for x in (1, -1, 2)
    )
    assert plain == reflected != stretched


@pytest.mark.parametrize(("end", "tilts"), [(4, (-1, 2)), (2, (-2, 1))])
def test_only_a_reflection_turns_the_tilts_round(end, tilts):
    tallies, other = _Tilted(1, euclidean=True), [_Tilt((mpq(-1),)), _Tilt((mpq(2),))]
    tallies.program = Program([], 1, 2, {}, 0)
    frames = rows((1, 0), (1, 1)), rows((1, 3), (1, end))
    merged = tallies.merged(tallies.initial, other, mpq(0), *frames)
    assert tuple(tilt.gradient[0] for tilt in merged) == tilts


def test_slopes_along_a_ray_and_irrational_slopes():
    assert found(ledger_for(lipschitz, "2*x + 5", RAY), "slopes") == (2, 2)
    finding = ledger_for(lipschitz, "x + y", SQUARE).apply(step("slopes"))
    assert finding.lower**2 < 2 < max(finding.uppers.values()) ** 2
    assert BALLS in finding.trusts
