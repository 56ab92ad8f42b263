"""The rule `split`: meshes, digits, floors and periods, each with a bound a hair too low."""

import json
from fractions import Fraction
from itertools import permutations

import pytest
from gmpy2 import mpq

from verify import (
    Box,
    Cube,
    Network,
    activate,
    derivative,
    equal,
    good_region,
    inputs,
    l1_error,
    max_error,
    min_error,
    minimum,
    prove,
    relu,
    sup_error,
)
from verify.kernel.certificate import check_certificate, write_certificate
from verify.kernel.errors import Inapplicable, InputError, Rejected
from verify.kernel.ledger import Ledger

UNIT, SQUARE = Box(x=(0, 1)), Box(x=(0, 1), y=(0, 1))
HAIR = 1 - Fraction(1, 10**30)


def zero(names="x"):
    return Network(inputs(names), [0])


def replayed(verdict):
    return check_certificate(json.loads(json.dumps(write_certificate(verdict))))


def require_value(quantity, value):
    verdict = prove(quantity == value)
    assert verdict
    assert verdict.method.startswith("cutting the domain")
    assert replayed(verdict)
    assert prove(quantity <= value * HAIR).status == "refuted"


def mesh(n, bump=0):
    x, y = inputs("x y")
    total = 0
    for i in range(n + 1):
        for j in range(n + 1):
            corners = permutations([0, n * x - i, n * y - j], 2)
            height = Fraction(i * i + j * j, n * n) + bump * (i == j == 2)
            total += height * relu(minimum(*(1 + a - b for a, b in corners)))
    return Network([x, y], [total])


def digits(t, length, base=2, delta=None):
    delta = delta or Fraction(1, 3 * base**length)
    for i in range(1, length + 1):
        ramps = [(t - Fraction(j, base**i)) / delta for j in range(1, base)]
        yield (digit := sum(relu(u + 1) - relu(u) for u in ramps))
        t = relu(t - digit / base**i)


def staircase(length, base):
    (x,) = inputs("x")
    places = enumerate(digits(x, length, base), 1)
    return Network([x], [sum(digit * base ** (length - i) for i, digit in places)])


def teeth(t, count):
    for _ in range(count):
        yield (t := 2 * relu(t) - 4 * relu(t - Fraction(1, 2)))


def test_a_mesh_costs_its_cells():
    require_value(sup_error(mesh(6), "x^2 + y^2", on=SQUARE), Fraction(1, 72))


def test_one_wrong_height_among_equal_cells_is_found():
    verdict = prove(min_error(mesh(6, bump=-Fraction(1, 10**20)), "x^2 + y^2", on=SQUARE) >= 0)
    assert (verdict.status, verdict.witness) == ("refuted", (mpq(1, 3), mpq(1, 3)))


@pytest.mark.parametrize(("length", "base"), [(5, 2), (32, 2), (15, 3)])
def test_a_staircase_is_exact_off_its_strips_only(length, base):
    cells = base**length
    network, target = staircase(length, base), f"min(floor({cells}*x), {cells - 1})"
    delta = Fraction(1, 3 * cells)
    verdict = prove(equal(network, target, on=good_region("x", cells=cells, delta=delta)))
    assert replayed(verdict).status == "proved"
    narrower = good_region("x", cells=cells, delta=delta * HAIR)
    assert replayed(prove(equal(network, target, on=narrower))).status == "refuted"


@pytest.mark.parametrize(("widening", "status"), [(1, "proved"), (1 / HAIR, "refuted")])
def test_all_strings_of_32_bits(widening, status):
    signs = inputs(*(f"x{i}" for i in range(1, 33)))
    number = sum((1 + sign) / 2 ** (i + 1) for i, sign in enumerate(signs, 1))
    network = Network(signs, list(digits(number, 32, delta=Fraction(widening, 2**32))))
    verdict = prove(equal(network, [f"(1 + x{i})/2" for i in range(1, 33)], on=Cube(32)))
    assert verdict.certified
    assert replayed(verdict).status == status


def test_a_supremum_that_no_point_attains():
    require_value(sup_error(zero(), "floor(10^9*x)/10^9 - x", on=UNIT), Fraction(1, 10**9))


@pytest.mark.parametrize(
    "formula",
    [
        "floor(1000*x) + floor(-1000*x) + 1",
        "heaviside(x - y) + heaviside(y - x) - 1 + floor(x/2)",
        "floor(x + y) - heaviside(x + y - 1)",
        "floor(7*x - 7*y) - ceil(7*x - 7*y) + 1",
    ],
)
def test_a_value_that_is_taken_on_jumps_alone_counts(formula):
    assert prove(sup_error(zero("x y"), formula, on=SQUARE)).exact == 1


def test_steps_that_take_off_bits():
    (x,) = inputs("x")
    rest, total = x, 0
    for i in range(1, 41):
        bit = activate("heaviside", rest - Fraction(1, 2))
        rest, total = 2 * rest - bit, total + bit / 2**i
    require_value(sup_error(Network([x], [total]), "x", on=UNIT), Fraction(1, 2**40))


def test_teeth_carry_a_cosine_over_many_periods():
    (x,) = inputs("x")
    *_, t = teeth(x, 30)
    network = Network([x], [1 - 2 * t])
    value = prove(sup_error(Network([x], [1 - 2 * x]), "cos(pi*x)", on=UNIT), digits=8)
    error = sup_error(network, "cos(2^30*pi*x)", on=UNIT)
    assert replayed(prove(error <= value.upper * mpq(1000001, 1000000))).status == "proved"
    assert prove(error <= value.lower * mpq(999999, 1000000)).status == "refuted"
    shifted = sup_error(network, "cos(2^30*pi*x + pi)", on=UNIT)
    assert prove(shifted <= "1.99").status == "refuted"


def test_the_slope_of_forty_teeth():
    (x,) = inputs("x")
    square = Network([x], [x - sum(t / 4**k for k, t in enumerate(teeth(x, 40), 1))])
    require_value(sup_error(derivative(square, "x"), "2*x", on=UNIT), Fraction(1, 2**40))


def test_a_slope_ignores_single_points():
    (x,) = inputs("x")
    slope = derivative(Network([x], [relu(x - 1) - relu(-x)]), "x")
    assert prove(max_error(slope, on=UNIT)).exact == 0


def test_a_piece_that_cannot_be_cut_is_not_its_own_lemma():
    (x,) = inputs("x")
    slope = derivative(Network([x], [x * relu(x * "sqrt(2)" - 1)]), "x")
    verdict = prove(sup_error(slope, on=UNIT), digits=2)
    assert verdict and 1.8 < verdict.lower <= verdict.upper < 1.85
    assert len(repr(verdict.steps)) < 10**4


def test_a_pole_in_a_dead_unit_is_not_lost():
    error = sup_error(zero(), "floor(x/2)/(3*x - 1)", on=UNIT)
    with pytest.raises(Inapplicable, match="defined"):
        Ledger(error.problem).apply({"rule": "split", "cuts": [], "lemmas": []})


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ([], "neither a cut nor a lemma"),
        ([[1, ["-1/2", "1"]]], "neither a cut nor a lemma"),
        ([[1, ["1", "0"]]], "cut into itself"),
        ([[2, ["1", "0"]]], "no piece 2"),
        ([[0, ["1", "0"]]], "from 1"),
        ([[1, ["1"]]], "2 entries"),
    ],
)
def test_cuts_that_do_not_cover_are_rejected(cuts, message):
    ledger = Ledger(sup_error(zero(), "floor(4*x)", on=UNIT).problem)
    with pytest.raises((Rejected, InputError), match=message):
        ledger.apply({"rule": "split", "cuts": cuts, "lemmas": []})


def test_a_lemma_that_takes_in_an_open_face_gives_no_lower_bound():
    # Left of 1/2 the residual is x. That piece's lemma sees the step too, but not the floor.
    target = "-x - 5*heaviside(x^2 - 1/4) + 9*floor(2*x)"
    ledger = Ledger(max_error(zero(), target, on=Box(x=(0, "1/2"))).problem)
    proof = [{"rule": "witness", "point": ["1"]}]
    ledger.apply(
        {"rule": "split", "cuts": [[1, ["-1", "1"]]], "lemmas": [[2, proof]], "lower": True}
    )
    assert ledger.lower <= Fraction(1, 2)


def test_strips_are_left_to_the_rules_that_know_them():
    many = good_region("x", cells=2**20, delta=Fraction(1, 2**21))
    ledger = Ledger(sup_error(zero(), "x", on=many).problem)
    with pytest.raises(Inapplicable, match="strips"):
        ledger.apply({"rule": "fold", "output": 0, "sign": -1, "digits": 6, "lower": True})
    with pytest.raises(Rejected, match="outside"):
        ledger.apply({"rule": "witness", "point": [str(Fraction(1, 2) - Fraction(1, 2**22))]})
    with pytest.raises(InputError, match="only extrema"):
        l1_error(zero(), on=many)


@pytest.mark.parametrize(
    "strips",
    [["0", "2", "1", "1"], ["0", "1/4", "1/2", "3"], ["0", "0", "1", "1"], [0, 1, 1, "1/2"]],
)
def test_damaged_strips_are_refused(strips):
    many = good_region("x", cells=2**20, delta=Fraction(1, 2**21))
    document = write_certificate(prove(sup_error(zero(), "x", on=many) <= 1))
    document["claim"]["domain"]["strips"] = [strips]
    with pytest.raises(InputError, match="strips"):
        check_certificate(document)


def test_evenly_spaced_points_have_no_essential_maximum():
    (x,) = inputs("x")
    points = Box(x=(0, 0)) | Box(x=("1/2", "1/2")) | Box(x=(1, 1))
    problem = max_error(derivative(Network([x], [abs(3 * x - 1)]), "x"), 0, on=points).problem
    with pytest.raises(Inapplicable, match="no point that counts"):
        Ledger(problem).apply({"rule": "split", "cuts": [], "lemmas": [[1, []]]})
