"""L^p bounds by thin sets and by rivals, and secants: closed forms, near misses, damaged steps."""

import json
import math
from fractions import Fraction
from itertools import islice

import pytest
from gmpy2 import mpq

from verify import Box, Network, activate, inputs, l1_error, l2_error, lipschitz, prove, relu
from verify.kernel.errors import InputError, Rejected
from verify.kernel.graph import Graph
from verify.kernel.integrals.density import Density
from verify.kernel.integrals.masses import leaves
from verify.kernel.ledger import Ledger
from verify.kernel.parser import parse_constant
from verify.kernel.verdict import Goal, status_of
from verify.search.attempt import Attempt
from verify.search.integrals import covers, thin
from verify.search.integrals.rival import find_by_rival, find_by_supremum
from verify.search.integrals.strips import find_by_strips
from verify.search.options import Options
from verify.search.refuting.norms import mass_rounds, slope_rounds

x, y = inputs("x y")
EPS, SQUARE, PLANE = Fraction(1, 10**10), Box(x=(0, 1), y=(0, 1)), Box(x=(-2, 2), y=(-2, 2))


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))


def sawtooth(t, k):
    return sawtooth(tooth(t), k - 1) if k else t


def square(t, m):
    return t - sum(sawtooth(t, k) / 4**k for k in range(1, m + 1))


def ramp(t):
    return relu(t / EPS) - relu(t / EPS - 1)


def both(output):
    return Network([x, y], [output])


def attempted(engine, quantity, bound, relation="<="):
    goal = Goal(relation, parse_constant(str(bound)))
    attempt = Attempt(quantity.problem, goal, Options.within(600))
    for _ in islice(engine(attempt) or (), 60):
        pass
    return attempt.ledger, status_of(attempt.ledger, goal)


def only_step(ledger):
    (step,) = (entry.step for entry in ledger.entries)
    return json.loads(json.dumps(step))


HORIZON = l1_error(both(ramp(y - square(x, 16) / 2)), "heaviside(y - x^2/2)", on=SQUARE)
CORNER = relu(1 - (relu(Fraction(1, 4) - x) + relu(Fraction(1, 2) - y)) / EPS)
THIN = {  # with the value, up to terms of higher order
    "horizon": (HORIZON, (EPS + Fraction(2, 3) / 4**17) / 2),
    "disc": (
        l1_error(both(ramp(1 - x * x - y * y)), "heaviside(1 - x^2 - y^2)", on=PLANE),
        math.pi * EPS / 2,
    ),
    "corner": (
        l1_error(both(CORNER), "heaviside(x - 1/4)*heaviside(y - 1/2)", on=SQUARE),
        EPS * 5 / 8,
    ),
    "sigmoid": (
        l1_error(
            both(activate("sigmoid", (x - 2 * y + 1) / EPS)), "heaviside(x - 2*y + 1)", on=SQUARE
        ),
        math.log(2) * EPS,
    ),
    "height": (
        l2_error(both(x * ramp(y - Fraction(1, 3))), "x*heaviside(y - 1/3)", on=SQUARE),
        1e-5 / 3,
    ),
}


@pytest.mark.parametrize("name", THIN)
def test_a_thin_set_proves_thrice_the_value_and_not_a_hair_less(name, monkeypatch):
    monkeypatch.setattr(thin, "_MOST_CELLS", 200)
    monkeypatch.setattr(thin, "_MOST_SLICES", 40)
    quantity, value = THIN[name]
    assert attempted(thin.find_by_thin_sets, quantity, Fraction(value) * 3)[1] == "proved"
    ledger, status = attempted(thin.find_by_thin_sets, quantity, Fraction(value) * 999 / 1000)
    assert status != "proved" and ledger.lower <= value * 1.0001 and value <= ledger.upper * 1.0001


def test_a_point_without_a_gradient_is_set_aside():
    error = l1_error(both(ramp(x * y)), "heaviside(x*y)", on=SQUARE)
    value = EPS * (Fraction(3, 4) + math.log(1 / EPS) / 2)
    ledger, status = attempted(thin.find_by_thin_sets, error, 100 * EPS)
    assert status == "proved" and ledger.lower <= value <= ledger.upper
    step = only_step(ledger)
    whole = step | {"bands": [step["bands"][0] | {"cover": ["all"]}]}
    assert max(Ledger(error.problem).apply(whole).uppers.values()) >= 1


def test_a_thin_set_refutes_too():
    quantity, value = THIN["disc"]
    assert attempted(thin.find_by_thin_sets, quantity, Fraction(value) / 2)[1] == "refuted"


def test_a_flaw_away_from_the_thin_set_is_not_lost():
    flawed = both(ramp(y - x) + relu(x - Fraction(9, 10)) / 10**6)
    ledger, status = attempted(
        thin.find_by_thin_sets, l1_error(flawed, "heaviside(y - x)", on=SQUARE), EPS
    )
    assert status != "proved" and ledger.upper >= Fraction(1, 200 * 10**6)


@pytest.fixture(scope="module")
def horizon_step():
    return only_step(attempted(thin.find_by_thin_sets, HORIZON, 2 * EPS)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cover": [None]}, "may meet the thin set"),
        ({"cover": [0]}, "not seen to be monotone"),
        ({"cover": []}, "a box has no entry"),
        ({"cover": [1, 1]}, "past its last leaf"),
        ({"cover": [[0, "1"], 1, 1]}, "misses its box"),
        ({"marks": ["1", "0"]}, "do not rise"),
    ],
)
def test_a_damaged_band_is_rejected(horizon_step, change, message):
    with pytest.raises(Rejected, match=message):
        Ledger(HORIZON.problem).apply(horizon_step | {"bands": [horizon_step["bands"][0] | change]})


def test_a_tie_counts_only_with_its_lemmas(horizon_step):
    assert max(Ledger(HORIZON.problem).apply(horizon_step).uppers.values()) <= 2 * EPS
    for ties in ([], [horizon_step["ties"][0] | {"max": [], "min": []}]):
        bare = horizon_step | {"ties": ties, "slices": [{}] * len(horizon_step["slices"])}
        assert max(Ledger(HORIZON.problem).apply(bare).uppers.values()) > Fraction(1, 10)


def test_a_cover_is_written_as_the_kernel_reads_it():
    tree = covers.Tree(((0, 4), (0, 4)))
    tree.root.cut(0, 1)[0].cut(1, 3)
    boxes = [box for box, _ in leaves(tree.root.box, tree.entries, "cover")]
    assert boxes == [((0, 1), (0, 3)), ((0, 1), (3, 4)), ((1, 4), (0, 4))]


def quantised(t, bits):
    total = 0
    for j in range(1, bits + 1):
        bit = ramp(t - Fraction(1, 2**j) + EPS) / 2**j
        t, total = t - bit, total + bit
    return total


STAIRS = l1_error(Network([x], [quantised(x, 10)]), "floor(1024*x)/1024", on=Box(x=(0, 1)))


def test_strips_bound_a_staircase_and_not_below_its_error():
    ledger, status = attempted(find_by_strips, STAIRS, 1025 * EPS)
    assert status == "proved" and ledger.upper >= 1023 * EPS / 2048
    step = only_step(ledger)
    ((start, width, period, number),) = step["strips"]
    for change in ({"off": []}, {"strips": [[start, str(Fraction(width) / 2), period, number]]}):
        try:
            (upper,) = Ledger(STAIRS.problem).apply(step | change).uppers.values()
        except Rejected:
            continue
        assert upper >= Fraction(1, 2048)
    with pytest.raises(InputError, match="lie within the box"):
        Ledger(STAIRS.problem).apply(step | {"strips": [[start, width, period, "2000"]]})


# The sawtooth is spread evenly over [0, 1], so its mean distance from c is c^2 - c + 1/2.
FAR = l1_error(both(sawtooth(x, 14)), "y^2", on=SQUARE)
DISTANCE = Fraction(1, 5) - Fraction(1, 3) + Fraction(1, 2)


@pytest.mark.parametrize(
    ("relation", "factor"), [(">=", Fraction(9, 10)), ("<=", Fraction(11, 10))]
)
def test_a_rival_is_bounded_from_both_sides(relation, factor):
    ledger, status = attempted(find_by_rival, FAR, DISTANCE * factor, relation)
    assert status == "proved" and ledger.lower <= DISTANCE <= ledger.upper
    assert attempted(find_by_rival, FAR, DISTANCE * (2 - factor), relation)[1] == "refuted"


def test_a_damaged_rival_step_proves_nothing_false():
    step = only_step(attempted(find_by_rival, FAR, Fraction(1, 4), ">=")[0])
    moved = [each | {"shift": "3"} if isinstance(each, dict) else each for each in step["boxes"]]
    for change in ({"boxes": moved}, {"lemmas": [[]] * len(step["lemmas"])}):
        found = Ledger(FAR.problem).apply(step | change)
        assert found.lower <= DISTANCE <= max(found.uppers.values())
    for change in ({"boxes": [{}]}, {"boxes": step["boxes"][:-1]}, {"lemmas": []}):
        with pytest.raises((Rejected, InputError)):
            Ledger(FAR.problem).apply(step | change)


def test_the_supremum_bounds_the_norm_with_the_volume():
    error = l1_error(both(square(x, 13)), "x^2", on=Box(x=(0, 1), y=(0, 3)))
    ledger, status = attempted(find_by_supremum, error, Fraction(3, 4**14))
    assert status == "proved" and ledger.upper == Fraction(3, 4**14)


def test_one_box_refutes_a_bound_that_is_far_off():
    error = l2_error(both(square(x, 13)), "x^2 + y/1000", on=SQUARE)
    ledger, status = attempted(mass_rounds, error, EPS)
    assert status == "refuted" and ledger.lower < Fraction(1, 1732)
    assert attempted(mass_rounds, error, Fraction(1, 1730))[1] == "undecided"


STEEP = lipschitz(both(3 * x + 4 * relu(y - Fraction(1, 2))), on=SQUARE)


def test_a_secant_refutes_a_slope_that_is_a_hair_too_small():
    assert attempted(slope_rounds, STEEP, Fraction(4999, 1000))[1] == "refuted"
    assert attempted(slope_rounds, STEEP, 5)[1] == "undecided"


@pytest.mark.parametrize(
    ("quantity", "points"),
    [
        (STEEP, [["0", "0"], ["1", "2"]]),
        (STEEP, [["0", "0"], ["0", "0"]]),
        (lipschitz(both(x), on=Box(x=(0, 0), y=(0, 1))), [["0", "0"], ["0", "1"]]),
        (lipschitz(both(activate("heaviside", x - y)), on=SQUARE), [["0", "1"], ["1", "0"]]),
        (lipschitz(both(0**x), on=SQUARE), [["0", "1"], ["1", "0"]]),
        (lipschitz(both(relu(-y) ** x), on=SQUARE), [["0", "1"], ["1", "0"]]),
        (FAR, [["0", "1"], ["1", "0"]]),
    ],
)
def test_a_secant_that_shows_nothing_is_rejected(quantity, points):
    with pytest.raises(Rejected):
        Ledger(quantity.problem).apply({"rule": "secant", "points": points, "bits": 64})


def test_a_jump_that_fades_to_nothing_is_bounded_from_below_on_a_box():
    network = both(relu(y + ramp(y - square(x, 17)) - 1))
    error = l1_error(network, "y*heaviside(y - x^2)", on=SQUARE)
    assert prove(error <= 2 * EPS)
    verdict = prove(error <= EPS / 1000)
    assert verdict.status == "refuted"
    (step,) = json.loads(json.dumps([step for step in verdict.steps if "within" in step]))
    ledger = Ledger(error.problem)
    ledger.apply(step)
    assert ledger.upper == float("inf")
    step["within"][0][1] = "2"
    with pytest.raises(Rejected, match="within the domain"):
        ledger.apply(step)


def test_a_unit_may_belong_to_one_ramp_and_feed_another():
    target = "relu(relu(x) - 1/2) - relu(relu(x) - 1/4) + 3*relu(x) + relu(x - 1/3)"
    ledger = Ledger(l1_error(both(0 * x), target, on=Box(x=(-1, 1), y=(0, "1/2"))).problem)
    ledger.apply({"rule": "thin", "output": 0, "level": 1, "ties": [], "bands": [], "slices": [{}]})
    assert 3 - Fraction(1, 4) + Fraction(2, 3) <= ledger.upper < 4


@pytest.mark.parametrize(
    ("ends", "least", "misses"), [((-1, 2), 1, False), ((0.5, 2), 0, False), ((2, 3), 0, True)]
)
def test_a_band_has_a_least_density_only_where_the_box_crosses_it(ends, least, misses):
    density = Density(Graph(1), 1, (mpq(0), mpq(1)), lambda: None)
    box = (tuple(map(mpq, ends)),)
    assert (density.along(box, 0)[0], density.misses(box)) == (least, misses)
