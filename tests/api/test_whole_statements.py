"""What Python would decide first is checked whole, or refused with its line and what to write."""

import json
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pytest
import sympy
from gmpy2 import mpq
from sample_networks import UNIT, of_x, of_xy, status

from verify import (
    Box,
    Cube,
    InputError,
    Network,
    activate,
    claim,
    equal,
    exact,
    export_vnnlib,
    float_run,
    inputs,
    integral,
    lipschitz,
    max_error,
    min_error,
    prove,
    relu,
    stack,
    sup_error,
    sympy_formula,
)
from verify.api.statements.statement import Comparison
from verify.cli import exit_code_of
from verify.kernel.certificate import check_certificate, write_certificate

RAMP = of_x(relu)
WIDE = of_x(lambda x: relu(x) + relu(x - 1) + relu(x - 2))  # depth 1, width 3
LOSSY = of_x(lambda x: relu(x + 2**28) - 2**28)  # x, but 0 in float32
PEAK = sup_error(RAMP, on=UNIT)  # 1
LEAST, MOST = min_error(LOSSY, "x", on=UNIT), max_error(LOSSY, on=UNIT)
HALF = Fraction(1, 2)
HERE = r"\(test_whole_statements.py, line \d+\)"


def bounds(statement):
    verdict = prove(statement)
    return [part.bound for part in verdict.parts or (verdict,)]


def small(network):
    return network.depth <= 5 and network.width <= 4


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda: 0 <= PEAK <= 2, [0, 2]),
        (lambda: PEAK <= 2 and PEAK <= 3 and PEAK <= 4, [2, 3, 4]),
        (lambda: PEAK <= 2 and 0 < PEAK <= 4, [2, 0, 4]),
        (lambda: PEAK <= 2 and len("a") == 1 and PEAK <= 4, [2, 4]),
        (lambda: 1 <= WIDE.width <= 7, [1, 7]),
        (lambda: small(WIDE), [5, 4]),
        (lambda: WIDE.depth <= 9 and small(WIDE), [9, 5, 4]),
        (lambda: WIDE.depth <= 9 and equal(RAMP, "x", on=UNIT), [9, 0]),
        (lambda: WIDE.depth <= 9 and WIDE.widths == (3,), [9, 3]),
        (lambda: [0 <= PEAK <= k for k in (2, 3)], [0, 2, 0, 3]),
        (lambda: (0 <= PEAK <= 2) & (PEAK <= 3), [0, 2, 3]),
        (lambda: (0 <= PEAK <= 2).trusting("A"), [0, 2]),
        (lambda: pickle.loads(pickle.dumps(small(WIDE))), [5, 4]),
        (lambda: [small(WIDE), PEAK <= 6][1], [6]),
    ],
)
def test_every_part_of_an_and_reaches_the_verdict(write, expected):
    assert bounds(write()) == bounds(claim(write).statement({})) == expected


@pytest.mark.parametrize(("low", "expected"), [(-999, "proved"), ("-0.99", "refuted")])
def test_a_float_run_gets_every_part(low, expected):
    chained = float_run(low <= LEAST <= 999, "float32")
    kept = low <= LEAST and MOST <= 1000
    assert status(chained) == status(float_run(kept, "float32")) == expected


def test_an_export_drops_no_part(tmp_path):
    with pytest.raises(InputError, match="found 2; give each on its own"):
        export_vnnlib(LEAST >= 0 and MOST <= 1, tmp_path / "both.vnnlib")
    assert not list(tmp_path.iterdir())


def asserts_a_list():
    first, second = PEAK <= 0, PEAK <= 2
    assert [first, second]


def asserts_a_comprehension():
    assert [w <= 2 for w in WIDE.widths]


def asserts_an_order_of_tuples():
    assert (WIDE.depth, WIDE.width) <= (5, 2)


def asserts_a_kept_order_of_lists():
    kept = [WIDE.depth, WIDE.width] < [5, 2]
    assert kept


def asserts_a_run_of_a_chain():
    assert float_run("-0.1" <= LEAST <= 1, "float32")


def asserts_a_run_of_an_and():
    assert prove(float_run(LEAST >= 0 and MOST <= 100, "float32"))


def joins_names():
    first, second = WIDE.depth <= 2, PEAK <= 2
    return first and second


def pastes(power):
    return sup_error(RAMP, f"x^{power}", on=UNIT)


@pytest.mark.parametrize(
    ("write", "advice"),
    [
        (asserts_a_list, "assert all_of"),
        (asserts_a_comprehension, "assert all_of"),
        (asserts_an_order_of_tuples, "first unequal pair"),
        (asserts_a_kept_order_of_lists, "first unequal pair"),
        (lambda: prove((WIDE.depth, WIDE.width) <= (5, 2)), "first unequal pair"),
        (lambda: float_run((MOST, LEAST) <= (100, -5), "float32"), "first unequal pair"),
        (asserts_a_run_of_a_chain, "hands on one part"),
        (asserts_a_run_of_an_and, "hands on one part"),
        (joins_names, "hands on one part"),
        (lambda: PEAK <= 2 and equal(RAMP, "x", on=UNIT), "hands on one part"),
        # Its first part fails in exact arithmetic and holds in floats; the second fails in both.
        (lambda: float_run(LEAST <= -HALF and MOST <= -1, "float32"), "hands on one part"),
        (lambda: len("ab") * "3" >= PEAK, "repeats text"),
        (lambda: pastes(HALF), "without brackets"),
        (lambda: exact(f"{-2}^2 + 1"), "without brackets"),
        (lambda: exact("7/{}".format(HALF)), "without brackets"),  # noqa: UP032
    ],
)
def test_what_cannot_be_kept_whole_is_refused_with_its_line(write, advice):
    with pytest.raises(InputError, match=f"{advice}.*{HERE}|{advice} {HERE}"):
        write()


@pytest.mark.parametrize("unit", ["3/4", "2^-3", "-1", "x/2"])
def test_a_repeated_formula_is_refused(unit):
    with pytest.raises(InputError, match="repeated"):
        sup_error(RAMP, 3 * unit, on=UNIT)


def test_text_that_says_what_it_means_is_taken():
    k, p = 2, HALF
    texts = ["3^2/2", f"3^{k}/2", f"4^({p})*9/4", f"9/{k}", f"{p} + 4", "44" + "/8 - 1"]
    assert all(exact(text) == "4.5" for text in texts)
    assert exact("1" * k) == 11


@pytest.mark.parametrize(
    "write",
    [
        lambda: all(w <= 3 for w in WIDE.widths),
        lambda: any(k >= PEAK for k in (0, 1)),
        lambda: not PEAK <= 0,
        lambda: Fraction(1, 2) <= WIDE.depth,
        lambda: np.int64(1) <= WIDE.depth,
        lambda: (yield all([PEAK <= 1])),
    ],
)
def test_a_bare_truth_value_is_no_proof_and_names_its_line(write):
    verdict = prove(claim(write).statement({}))
    assert verdict.status == "tested"
    assert f"line {write.__code__.co_firstlineno}); write all_of" in verdict.reason
    with pytest.raises(InputError, match="write all_of"):
        float_run(write(), "float32")


def test_exact_numbers_still_steer_python():
    @dataclass(order=True)
    class Size:
        depth: int
        width: int

    def inside(x):
        return 0 <= x <= 2 and x != 5

    def by_size(a, b):
        return a if (a.depth, a.width) < (b.depth, b.width) else b

    assert 0 <= PEAK <= 1 and WIDE.depth <= 1
    assert not (0 <= PEAK <= HALF)
    assert [inside(n) and "in" for n in (WIDE.depth, WIDE.width)] == ["in", False]
    assert sorted((n.depth, n.width) for n in (WIDE, RAMP)) == [(1, 1), (1, 3)]
    assert min(Size(n.depth, n.width) for n in (WIDE, RAMP)).width == 1
    assert by_size(WIDE, RAMP) is RAMP
    assert (WIDE.depth, WIDE.width) == (1, 3)
    assert bounds(PEAK <= 8) == [8]


def test_a_script_without_a_source_file_is_read_too():
    code = """if True:
        from verify import InputError, exact, prove
        print(len(prove(0 <= exact(1) <= 2).parts))
        try:
            assert (exact(1), exact(9)) <= (2, 2)
        except InputError as error:
            print(error)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("2\ntuples and lists")


SECOND = of_xy(lambda x, y: y)


@pytest.mark.parametrize(
    "write",
    [
        lambda: max_error(SECOND, on=Box(y=(0, 9), t=(0, 1))),
        lambda: max_error(SECOND, on=Cube("t x")),
        lambda: integral(SECOND, on=Box(y=(0, 9), t=(0, 1))),
        lambda: equal(SECOND, Network(inputs("y t"), [0]), on=Box(a=0, b=1)),
        lambda: stack(SECOND, Network(inputs("y t"), [0])),
    ],
)
def test_a_name_at_two_places_is_refused(write):
    with pytest.raises(InputError, match="the same place in both"):
        write()


@pytest.mark.parametrize("on", [Box(x=0, t=9), Box(a=0, b=9), Box(y=9, x=0)])
def test_names_that_agree_or_are_all_new_are_taken(on):
    assert max_error(SECOND, on=on) == 9


def test_a_lipschitz_constant_is_that_of_one_output():
    pair = stack(RAMP, WIDE)
    with pytest.raises(InputError, match="pick one with output="):
        lipschitz(pair, on=UNIT)
    assert lipschitz(pair, on=Box(x=(0, 5)), output=1) == 3


SMOOTH = of_x(lambda x: activate("tanh", x))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: SMOOTH.to_sympy().diff(x, 2),
        lambda x: sympy.diff(SMOOTH.to_sympy("x") - sympy.sin(x), x),
        lambda x: sympy.Matrix([SMOOTH.to_sympy()]).jacobian([x]),
        lambda x: sympy.integrate(sympy_formula("x^2", "x"), (x, 0, 1)),
        lambda x: SMOOTH.to_sympy().subs(x, 1 - x),
    ],
)
def test_a_namesake_of_our_symbol_is_not_taken_for_a_constant(write):
    for other in (sympy.Symbol("x"), sympy.Symbol("x", positive=True)):
        with pytest.raises(InputError, match="two different SymPy symbols"):
            write(other)
    write(sympy.Symbol("x", real=True))


def test_to_sympy_takes_the_users_own_symbol():
    x = sympy.Symbol("x")
    assert SMOOTH.to_sympy(x).diff(x).subs(x, 0) == 1


def test_the_command_asks_for_an_output_and_a_certificate_says_what_it_shows(tmp_path, capsys):
    pair = stack(RAMP, RAMP)
    pair.save(path := tmp_path / "pair.json")
    command = ["check", str(path), "--domain", "x=0:1", "--norm", "lipschitz", "--bound", "1"]
    assert (exit_code_of(command), exit_code_of([*command, "--output", "1"])) == (2, 0)
    assert "pick one with --output" in capsys.readouterr().err
    both = Comparison(replace(sup_error(pair, on=UNIT).problem, norm="lipschitz"), "<=", mpq(1))
    document = json.loads(json.dumps(write_certificate(prove(both))))
    assert "of any one output" in check_certificate(document).statement
