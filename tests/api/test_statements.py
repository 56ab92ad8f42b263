import json
import math
import pickle
from fractions import Fraction
from functools import reduce
from operator import and_, or_

import numpy as np
import pytest
from sample_networks import SQUARE, UNIT, of_x, of_xy, square, status

from verify import (
    Box,
    InputError,
    Network,
    Polytope,
    Reals,
    Undecided,
    claim,
    compose,
    equal,
    error_range,
    exact,
    for_all,
    inputs,
    layer,
    max_error,
    min_error,
    prove,
    relu,
    stack,
    sup_error,
    theorem,
    vanishes,
)

RAMP = of_x(relu)


@pytest.mark.parametrize("bound", [Fraction(999, 1000), 1, Fraction(1001, 1000)])
@pytest.mark.parametrize("relation", ["le", "lt", "eq", "ne", "ge", "gt"])
def test_every_relation_on_every_kind_of_value(relation, bound):
    expected = "proved" if getattr(Fraction(1), f"__{relation}__")(bound) else "refuted"
    values = (
        sup_error(RAMP, on=UNIT),
        min_error(RAMP, "x - 1", on=UNIT),
        exact(1),
        exact("sqrt(2)^2/2"),
    )
    assert [status(getattr(value, f"__{relation}__")(bound)) for value in values] == [expected] * 4


def test_assert_needs_a_proof(monkeypatch):
    assert sup_error(RAMP, on=UNIT) <= 1
    assert not sup_error(RAMP, on=UNIT) < 1
    with pytest.raises(InputError, match="not a statement"):
        assert sup_error(RAMP, on=UNIT)
    monkeypatch.setattr(
        "verify.api.statements.statement.prove", lambda each: prove(each, timeout=1e-9)
    )
    with pytest.raises(Undecided, match="time limit"):
        assert sup_error(square(20), "x^2", on=UNIT) <= Fraction(1, 4**21)


def test_the_time_limit_leaves_an_enclosure_of_the_truth():
    verdict = prove(sup_error(square(20), "x^2", on=UNIT), timeout=1e-9)
    assert verdict.status == "undecided"
    assert 0 <= verdict.lower <= Fraction(1, 4**21) <= verdict.upper < float("inf")


def test_a_bare_truth_value_is_never_proved():
    assert [status(True), status(False), status([exact(1) == 1, True])] == [
        "tested",
        "refuted",
        "tested",
    ]
    for empty in (None, [], "x <= 1"):
        with pytest.raises(InputError):
            prove(empty)


def test_measures_serve_as_numbers_and_compare_as_statements():
    depth = square(3).depth
    assert list(range(depth)) == [0, 1, 2]
    assert json.dumps({"depth": depth}) == '{"depth": 3}'
    assert {3: "found"}[pickle.loads(pickle.dumps(depth))] == "found"
    verdict = prove((2 * depth + 1) / 2 <= 4)
    assert (verdict.status, verdict.exact, verdict.bound) == ("proved", Fraction(7, 2), 4)
    assert prove(exact("pi", "pi") <= exact(4)).statement == "pi <= 4"
    with pytest.raises(InputError, match="float"):
        prove(depth <= 3.5)


def test_domains():
    total = of_xy(lambda x, y: relu(x) + 2 * relu(y))
    triangle = Polytope("x y", "0 <= x", "0 <= y", "x + y <= 1")
    assert max_error(total, on=triangle).value() == 2
    assert max_error(total, on=triangle | Box(y=0, x=(0, 3))).value() == 3
    assert max_error(total, on=Box(y=(0, 1), x=0)).value() == 2  # matched by name
    assert max_error(total, on=SQUARE.where("x == 2*y")).value() == 2
    assert prove(max_error(total, on=Reals("x y"))).lower == float("inf")
    assert status(vanishes(total, on=Box(x=("-inf", 0), y=(-float("inf"), 0)))) == "proved"
    assert status(vanishes(total, on=Box(x=("-inf", 0), y=("-inf", "1e-99")))) == "refuted"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Box(x=(1, 0)), "empty"),
        (lambda: SQUARE.where("x + y >= 3"), "empty"),
        (lambda: SQUARE.where("x < y"), "closed"),
        (lambda: SQUARE.where("x*y <= 1"), "not linear"),
        (lambda: SQUARE | UNIT, "variables differ"),
        (lambda: sup_error(RAMP, on=SQUARE), "1 input"),
        (lambda: sup_error(RAMP, "y", on=UNIT), "unknown variable"),
        (lambda: sup_error(RAMP, "x/0", on=UNIT), "division by zero"),
        (lambda: sup_error(RAMP, on=UNIT) <= 0.1, "float"),
        (lambda: sup_error(RAMP, on=UNIT) <= max_error(RAMP, on=UNIT), "take its .value"),
        (lambda: sup_error(RAMP, lambda x: x, on=UNIT), "expected a formula such as"),
        (lambda: sup_error(RAMP, on=UNIT, output=0.5), "output must be a whole number"),
        (lambda: error_range(RAMP, on=UNIT) <= (1, 0), "within"),
        (lambda: square(3).widths <= (9, 1, 1), "one by one"),
        (lambda: square(3).layer_norms() >= (0, 9, 9, 9), "one by one"),
        (lambda: stack(RAMP, RAMP)(1) < (2, 0), "one by one"),
        (lambda: (1, 2) in UNIT, "1 variable"),
        (lambda: UNIT | (2, 3), "expected a domain"),
        (lambda: SQUARE.where(["x <= y"]), "expected a condition"),
        (lambda: (for_all("n", least=3)[0] >= 3).at(n=2), "n >= 3, not 2"),
        (lambda: prove(True, timeout=None), "timeout"),
        (lambda: claim("It is small."), "docstring"),
        (lambda: claim(covers=["A"]), "are text"),
        (lambda: claim(cases={"m": 1})(lambda m: True), "cases: expected a list"),
        (lambda: claim(m=1, cases=[{"m": 2}])(lambda m: True), "both in cases"),
        (lambda: claim(m=1, where=lambda k: k)(lambda m: True), "where: .* parameters are: k"),
    ],
)
def test_bad_statements_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_several_outputs():
    x, y = inputs("x y")
    pair = Network([x, y], [relu(x - y), 3 * y])
    assert sup_error(pair, on=SQUARE).value() == 3
    assert sup_error(pair, on=SQUARE, output=0).value() == 1
    assert min_error(pair, ["x", "4*y"], on=SQUARE).value() == -1
    assert status(equal(pair, ["max(x, y) - y", "3*y"], on=SQUARE)) == "proved"
    assert status(equal(pair, ["max(x, y) - y", "3*x"], on=SQUARE)) == "refuted"
    with pytest.raises(InputError, match="different orders"):
        equal(pair, Network([y, x], [relu(x - y), 3 * y]), on=SQUARE)


def test_a_target_that_names_its_inputs_against_the_domain_is_refused():
    x, y = inputs("x y")
    nameless = Network.from_layers([layer([[1, 0]], activation="identity")])
    assert status(equal(nameless, Network([x, y], [x]), on=SQUARE)) == "proved"
    with pytest.raises(InputError, match="different orders"):
        equal(nameless, Network([y, x], [y]), on=SQUARE)


@pytest.mark.parametrize(
    ("widths", "expected"),
    [
        ((1, 1), "proved"),
        ([1, 1], "proved"),
        ((1, 2), "refuted"),
        ((1,), "refuted"),
        ((), "refuted"),
    ],
)
def test_a_row_of_measures_compares_as_one_statement(widths, expected):
    found = compose(RAMP, RAMP).widths
    assert status(found == widths) == expected
    assert (found != widths) == (expected == "refuted")


@pytest.mark.parametrize(("last", "expected"), [(1, "proved"), (2, "refuted")])
def test_what_a_generator_returns_is_checked_too(last, expected):
    @claim
    def sizes():
        yield RAMP.depth == 1
        return RAMP.width == last

    assert status(sizes.statement({})) == expected


def test_numpy_integers_in_a_sweep_do_not_wrap_around():
    def deep(m):
        return RAMP.depth >= 3**m

    for declared in (claim(m=np.arange(40, 41))(deep), claim(cases=[{"m": np.int64(40)}])(deep)):
        assert status(declared.statement(*declared.instances())) == "refuted"


def test_a_theorem_needs_no_sweep():
    @theorem
    def positive():
        return for_all("n")[0] + 1 > 0

    assert prove(positive.statement(None)).scope == "all"


def test_floor_and_ceiling_are_exact():
    root = math.isqrt(2 * 10**80)
    assert (math.floor(exact("10^40*sqrt(2)")), math.ceil(exact("10^40*sqrt(2)"))) == (
        root,
        root + 1,
    )
    assert math.ceil(exact("1 + exp(-100)")) == 2
    assert math.floor(exact("sqrt(2)") * exact("sqrt(8)")) == 4
    assert 10**40 // exact("sqrt(1/2)") == root
    with pytest.raises(Undecided, match="whole number"):
        math.floor(exact("log(6) - log(2) - log(3)"))


def test_long_chains_of_statements_and_domains():
    assert status(reduce(and_, (exact(k) < 1999 for k in range(2000)))) == "refuted"
    points = reduce(or_, (Box(x=k) for k in range(2000)))
    assert [x in points for x in (0, 1999, "1/2")] == [True, True, False]


def test_signed_range():
    span = error_range(square(4), "x^2", on=UNIT)
    assert status(span == (0, Fraction(1, 4**5))) == "proved"
    assert status(span.within("1e-9", 1)) == "refuted"


def test_sweeps():
    @claim(a=(1, 2), b=range(3), where=lambda a, b: a < b)
    def ordered(a, b):
        return exact(a) < b

    assert ordered.instances() == [{"a": 1, "b": 2}]
    assert ordered.instances({"b": (5,), "c": (1,)}) == [{"a": 1, "b": 5}, {"a": 2, "b": 5}]
    with pytest.raises(InputError, match="empty"):
        claim(a=range(0))(lambda a: True)
    with pytest.raises(InputError, match="its parameters are: a"):
        claim(b=[1])(lambda a: True)
