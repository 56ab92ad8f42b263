"""Ordinary Python states what its author meant, or is refused with what to write."""

import copy
import functools
import pickle
import statistics
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_networks import UNIT, of_x, of_xy, status

from verify import (
    Box,
    Cube,
    InputError,
    Network,
    Repeated,
    activate,
    add,
    all_of,
    block,
    claim,
    equal,
    error_range,
    exact,
    export_onnx,
    figure,
    float_outputs,
    float_report,
    for_all,
    from_arrays,
    inputs,
    kink_count,
    l2_error,
    layer,
    min_width,
    probability,
    prove,
    quantile,
    relu,
    stack,
    sup_error,
)
from verify.strategies import points

RAMP = of_x(relu)
PAIR = stack(RAMP, RAMP)
DEEP = of_xy(lambda x, y: relu(relu(x - y) - 1) + y)  # its widths are (3, 3)
PEAK = sup_error(RAMP, on=UNIT)  # 1
CHAIN = Repeated(block=[([[1]],)], last=[([[1]], None, "identity")], over="k = 1..m")
FIRST = Network.from_layers([layer([[1, 0]])])  # its inputs have no names
CUBE = Cube("x y")


def trial_forgetting_to_return(random):
    random.random()


@pytest.mark.parametrize(
    ("write", "advice"),
    [
        (lambda: DEEP.widths[0:] <= (4, 1), "one by one"),
        (lambda: PAIR.evaluate([1]) <= [2, 0], "one by one"),
        (lambda: float_outputs(PAIR, [1], "float32") <= [2, 0], "one by one"),
        (lambda: PAIR(0) != 0, "one by one"),
        (lambda: DEEP.widths == 3, "one by one"),
        (lambda: DEEP.depth >= 4 & DEEP.width <= 4, "binds before"),
        (lambda: RAMP.depth >= DEEP.depth & RAMP.width <= 4, "binds before"),
        (lambda: DEEP.depth * "1/4", r"exact\('1/4'\)"),
        (lambda: "1/4" * DEEP.depth, r"exact\('1/4'\)"),
        (lambda: bool(exact("0.1 + 1e-20") <= 0.1), "already rounded"),
        (lambda: bool(exact("0.3") <= 0.3), "already rounded"),
        (lambda: 0 not in error_range(RAMP, "1/2", on=UNIT), "ends of a range"),
        (lambda: UNIT or Box(x=(5, 6)), "for a union"),
        (lambda: 2 * PEAK, "move it to the bound"),
        (lambda: abs(PEAK), "move it to the bound"),
        (lambda: all_of(PEAK <= 1), "list of statements"),
        (lambda: for_all("n n"), "named twice"),
        (lambda: activate("sigmoid", 1, slope=100), "takes no slope"),
        (lambda: layer([[1]], None, "relu", slope="0.1"), "takes no slope"),
        (lambda: from_arrays([[[1]], [[1]]], None, "tanh", slope=2), "takes no slope"),
        (lambda: Network(set(inputs("x y")), [0]), "list of inputs"),
        (lambda: CUBE.parity >= PEAK, "expected a constant"),
        (lambda: sup_error(DEEP, 0.5 * CUBE.parity, on=CUBE), "already rounded"),
        (lambda: equal(DEEP, FIRST, on=Box(y=0, x=1)), "different orders"),
        (lambda: kink_count(CHAIN, on=UNIT), "one network"),
        (lambda: prove(CHAIN.depth), "from member to member"),
        (lambda: Repeated(block=[], last=[], over=range(3)), "expected a range"),
        (lambda: exact("pi").enclose("many"), "digits"),
        (lambda: bool(claim(lambda: PEAK <= 0)), "call it"),
        (lambda: claim(m=[1])(claim(lambda m=2: True)), "in one @claim"),
        (lambda: claim(functools.partial(abs, 1)), "def or lambda"),
        (
            lambda: claim(expect="refuted")(lambda: all_of([False]).trusting("A")).statement({}),
            "no counterexample",
        ),
        (lambda: figure("A caption."), "docstring"),
        (lambda: probability(Fraction(1, 2)), "function of random"),
        (lambda: min_width("x", ["x"], within=0, on=UNIT), "function of random"),
        (lambda: probability(trial_forgetting_to_return).interval(), "must return"),
        (lambda: quantile(lambda _: 1 // 0, "1/2").interval(), "trial: ZeroDivisionError"),
    ],
)
def test_what_would_mean_something_else_is_refused(write, advice):
    with pytest.raises(InputError, match=advice):
        write()


@pytest.mark.parametrize(
    ("state", "value"),
    [
        (lambda c: PAIR.evaluate([2]) == [2, c], 2),
        (lambda c: DEEP.widths[1:] == (c,), 3),
        (lambda c: PAIR(2) == ["4/2", sympy.log(c**2, 2)], 2),
        (lambda c: statistics.mean(DEEP.widths) == c, 3),
        (lambda c: 4 * statistics.mean([exact("1/3"), exact("2/3")]) == c, 2),
        (lambda c: 5 % +exact("sqrt(2)") == f"{c} - 3*sqrt(2)", 5),
        (lambda c: sympy.sqrt(3) * exact("sqrt(3)") == c, 3),
        (lambda c: sympy.sqrt(2) * (1 + sympy.sqrt(2)) == exact(f"{c} + sqrt(2)"), 2),
        (lambda c: sympy.Rational(c, 10**16) <= exact("sqrt(2)"), 14142135623730950),
        (lambda c: sympy.sqrt(c) <= PEAK, 1),
        (lambda c: sup_error(of_xy(lambda x, y: x), 2 * CUBE.parity, on=CUBE) == c, 3),
        (lambda c: exact(prove(l2_error(RAMP, on=UNIT)).exact * 3) == f"sqrt({c})", 3),
        (lambda c: (CHAIN.depth == c).at(m=np.int64(2)), 2),
        (lambda c: for_all("n", least=np.int64(2))[0] >= c, 2),
    ],
)
def test_numbers_from_elsewhere_stay_exact(state, value):
    assert (status(state(value)), status(state(value + 1))) == ("proved", "refuted")


def test_measures_still_serve_as_plain_numbers():
    assert ("-" * DEEP.depth, [0] * DEEP.depth, DEEP.width & 1) == ("--", [0, 0], 1)
    assert exact("1/2") <= 0.5 <= exact("1/2") < 0.6 < DEEP.depth < float("inf")
    assert PAIR("1/2") == [0.5, 0.5] != PAIR("1/3")
    assert exact("1/3") == pytest.approx(1 / 3)
    assert status(sympy.Integer(2) >= DEEP.depth) == "tested"


@pytest.mark.parametrize("holds", [True, False])
def test_a_statement_equals_its_truth_value(holds):
    statement = int(holds) >= PEAK
    assert [statement == holds, statement != holds, statement == (PEAK <= 2)] == [
        True,
        False,
        holds,
    ]


def test_a_sweep_reaches_a_function_under_a_plain_decorator():
    def deep(m=1):
        return RAMP.depth == m

    declared = claim(m=[1, 2])(lambda *args, **named: deep(*args, **named))
    assert [status(declared.statement(each)) for each in declared.instances()] == [
        "proved",
        "refuted",
    ]


@pytest.mark.parametrize(("m", "n"), [(1, 1), (2, 1), (1, 2)])
def test_calling_a_claim_gives_all_its_statements(m, n):
    @claim(m=1, n=1)
    def yielded(m, n):
        yield RAMP.depth == m
        return RAMP.width == n

    @claim(m=1, n=1)
    def listed(m, n):
        return [*yielded(m, n)]

    assert bool(yielded(m, n)) is bool(listed(m, n)) is (m == n)


def test_an_experiment_does_not_read_a_later_value_of_a_loop_variable():
    def in_a_loop():
        def trial(random):
            return random.random() < p

        for p in (1, 0):
            yield (probability(trial) <= "1/2").trusting(f"p = {p}")

    with pytest.raises(InputError, match="p has changed"):
        prove(in_a_loop())
    bound = [probability(lambda random, p=p: random.random() < p) <= "1/2" for p in (1, 0)]
    assert list(map(status, bound)) == ["undecided", "tested"]


def test_a_sum_keeps_the_names_of_inputs_from_any_of_its_terms():
    zero = Network.from_layers([layer([[0, 0]], None, "identity")])
    total, swapped = add(zero, of_xy(lambda x, y: x)), Box(y=(0, 1), x=(0, 1))
    assert [status(equal(total, name, on=swapped)) for name in "xy"] == ["proved", "refuted"]


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_deep_network_of_blocks_can_be_duplicated(duplicate):
    step = block(
        of_x(lambda x: functools.reduce(lambda t, _: relu(t), range(200), x)), "x", on=UNIT
    )
    network = duplicate(of_x(lambda x: step(step(x))))
    assert len(network.net.origin.blueprint().wiring.uses) == 2
    assert network("1/3") == "1/3"


def test_an_input_from_another_process_is_not_taken_for_one_from_here():
    x, sent = inputs("x y")
    (here,), (there,) = x.terms, sent.terms
    there.serial = here.serial  # each process counts from 0
    y = pickle.loads(pickle.dumps(sent))
    assert Network([x, y], [relu(x) - relu(y)])(3, 1) == 2


def test_a_model_is_not_written_over_a_network_file(tmp_path):
    RAMP.save(path := tmp_path / "net.json")
    with pytest.raises(InputError, match=r"end in \.onnx"):
        export_onnx(RAMP, path)
    assert Network.load(path)(2) == 2


def test_a_float_report_is_no_verdict():
    (x,) = inputs("x")
    report = float_report(sup_error(Network([x], [x]), on=Box(x=(0, 1))) <= 0, "float16")
    with pytest.raises(InputError, match=r"\.weights or its \.run"):
        assert report


@settings(max_examples=10, derandomize=True, database=None)
@given(st.data())
def test_drawn_points_follow_the_order_of_the_network(data):
    x, y = inputs("x y")
    network = Network([x, y], [x])
    assert 0 <= network(*data.draw(points(Box(y=(5, 6), x=(0, 1)), network))) <= 1
