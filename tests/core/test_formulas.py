"""The formula language: what text means, how it is written back, and what is refused."""

import math
from fractions import Fraction

import pytest
from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.formula import Call, Variable, call, may_be_undefined, substitute, uses
from verify.kernel.parser import Allowance, parse_constant, parse_formula
from verify.kernel.reals import compare

X, PI = Variable("x"), Call("pi")


def formula(text):
    return parse_formula(text, ("x", "y"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (text, Fraction(text))
            for text in ["-12", "010/4", "-0.5", "1.", "12.5e-3", "1.25E+3", "2e0", ".25", "0.1"]
        ),
        *((f"({text})", Fraction(text)) for text in ["12.5e-3", "1.25E+3", "7", "1.", "3e2"]),
        ("1 - 2 - 3 + 7", 3),
        ("12/2/3*5", 10),
        ("1*1/4", Fraction(1, 4)),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-2", Fraction(1, 4)),
        ("+-+2", -2),
        ("(-1)^(10^30 + 1) + 4*(-1)^(10^30) + 1^(1/3)", 4),
        ("0^0 + 0^3 + 0^(1/2)", 1),
        ("(-2/3)^-3", Fraction(-27, 8)),
        ("(8/27)^(-2/3)", Fraction(9, 4)),
        ("1024^(1/10)", 2),
        ("sqrt(9/4)", Fraction(3, 2)),
        ("abs(-3) + min(4, 2, 5) + 10*max(1, 7, 2) + min(0)", 75),
        ("relu(-1) + ReLU(3)", 3),
        ("heaviside(0) + 2*heaviside(-1e-9) + 4*heaviside(1/2)", 5),
        ("floor(-7/2) + 10*ceil(7/2)", 36),
        ("floor(10^40 + 1/2) - 10^40", 0),
        ("exp(0) + 2*cos(0) + sigmoid(0) + sin(0) + tanh(0) + ln(1)", Fraction(7, 2)),
        ("log2(2^900) + log2(1/8) + log2(1)", 897),
        *((f"factorial({n})", math.factorial(n)) for n in (0, 5, 20)),
        ("binomial(10^30, 10^30 - 2)", math.comb(10**30, 2)),
        *((f"binomial(5, {k})", math.comb(5, k)) for k in range(8)),
        ("\N{MINUS SIGN}6 \N{MULTIPLICATION SIGN} 1e\N{MINUS SIGN}1", Fraction(-3, 5)),
        ("6 \N{DIVISION SIGN} 2 \N{DIVISION SLASH} 3 \N{EN DASH} 2\N{MIDDLE DOT}2", -3),
    ],
)
def test_a_rational_constant_is_worked_out_exactly(text, value):
    found = parse_constant(text)
    assert type(found) is mpq and found == value


@pytest.mark.parametrize(
    ("op", "args"),
    [
        *((op, ["1/2"]) for op in ["exp", "log", "sin", "cos", "tanh", "sigmoid", "sqrt"]),
        *(("sqrt", [n]) for n in ("4/3", "3/4")),
        *(("log2", [n]) for n in ("3", "2/3")),
        ("^", ["2", "1/100000000000000000000000000"]),
    ],
)
def test_an_irrational_value_stays_a_formula(op, args):
    assert call(op, *map(mpq, args)) == Call(op, tuple(map(mpq, args)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "column 1: the formula is empty"),
        ("-", "column 2: the formula ends too soon"),
        ("x + * 2", r"column 5: unexpected '\*'$"),
        ("(x", r"column 3: missing '\)'"),
        ("max(x, 1", r"column 9: missing '\)'"),
        ("x)", r"column 2: unexpected '\)'"),
        ("1 000", "column 3: missing operator before the number '000'"),
        ("2x", "column 2: missing operator before 'x'"),
        ("2(x)", r"missing operator before '\('"),
        ("x(1 - x)", "x is a variable"),
        ("1,5", "decimals with a point"),
        ("|x|", "write abs"),
        ("sin x", "sin is a function"),
        ("np.sin(x)", "not np.sin"),
        ("x\N{SUPERSCRIPT TWO}", "write a power"),
        ("sec(x)", "unknown function 'sec'; known: relu"),
        ("NaN", "not a finite number"),
        ("z2", "unknown variable 'z2'; the variables are x, y"),
        ("sin(x, y)", "takes 1 argument.*not 2"),
        ("binomial(x)", "takes 2 argument.*not 1"),
        ("x/0", "division by zero"),
        ("0^-1", "division by zero"),
        ("0^(-1/2)", "division by zero"),
        ("(-1)^(1/3)", "no real root"),
        ("sqrt(-1/4)", "no real root"),
        ("log(0)", "positive argument"),
        ("log2(-4)", "positive argument"),
        ("factorial(1/2)", "factorial needs whole numbers"),
        ("binomial(3, -1)", "binomial needs whole numbers"),
        ("x + log(3 - pi)", "undefined"),
    ],
)
def test_a_mistake_is_named_with_its_column(text, cause):
    with pytest.raises(InputError, match=cause):
        formula(text)


def test_a_variable_hides_a_constant_and_captures_none():
    assert parse_formula("pi", ["pi"]) == Variable("pi")
    assert parse_constant("\N{GREEK SMALL LETTER PI}") == PI
    with pytest.raises(InputError, match="unknown variable"):
        parse_formula("\N{GREEK SMALL LETTER PI}", ["pi"])
    with pytest.raises(InputError, match="a constant is needed"):
        parse_constant("x")
    assert parse_formula(str(Call("e")), ["e"]) == Call("exp", (mpq(1),))


@pytest.mark.parametrize(
    "text",
    [
        "x - y - 1/2 + 3*x",
        "x - (y + 1)",
        "-(-x)",
        "y - x*y",
        "(-2)*x*(y + 1)",
        "(x + 1)/(2*y)",
        "x*y/x^2",
        "x/(1/2)",
        "(-2)^x",
        "0^x",
        "(1/2)^(x^y)",
        "(x^y)^(-1)",
        "max(-x, y + 1, pi)",
    ],
)
def test_a_formula_is_written_with_just_the_brackets_that_it_needs(text):
    tree = formula(text)
    assert formula(str(tree)) == tree
    assert str(tree) == text


@pytest.mark.parametrize(
    "text", ["x + (y + 1)", "x*(y*(x/3))", "(x/y)/(y/x)*(2/3)", "e*x", "1*x", "x - (-y)*2"]
)
def test_a_tree_survives_its_own_text(text):
    tree = formula(text)
    assert formula(str(tree)) == tree
    value = parse_constant(text.replace("x", "5").replace("y", "7"))
    assert compare(substitute(tree, {"x": mpq(5), "y": mpq(7)}), value) == 0


def test_a_factor_of_one_is_dropped_but_no_factor_of_zero():
    assert formula("1*x*1") == X
    assert formula("0*log(x)") == Call("*", (mpq(0), Call("log", (X,))))


def test_irrational_weights_mix_with_rational_ones():
    zero, one, two = map(mpq, range(3))
    assert (PI + zero, one * PI, PI * zero) == (PI, PI, zero)
    mixed = (PI + one + PI, two * (PI * PI), PI - two, two - PI, -PI)
    assert list(map(str, mixed)) == ["pi + 1 + pi", "2*pi*pi", "pi - 2", "-pi + 2", "-pi"]
    assert [len(each.args) for each in mixed[:2]] == [3, 3]
    assert str((PI + one) * two) == "2*(pi + 1)"


def test_substitution_works_out_what_it_can():
    assert substitute(formula("x^2*y"), {"x": mpq(3)}) == formula("9*y")
    assert uses(formula("x + sin(pi*y)"), "pi") and not uses(formula("x + sin(y)"), "pi")


@pytest.mark.parametrize(
    "text",
    [
        "1/x",
        "x/pi",
        "x^-1",
        "x^(1/2)",
        "x^y",
        "2^x",
        "sqrt(x)",
        "log(x)",
        "log2(x)",
        "factorial(x)",
        "binomial(x,2)",
    ],
)
def test_a_partial_function_is_noticed_at_any_depth(text):
    assert may_be_undefined(formula(text)) and may_be_undefined(formula(f"y + sin({text})^2"))


@pytest.mark.parametrize("text", ["x", "2", "x/3", "x^0", "x^2", "sqrt(2)*x", "max(exp(x), y)"])
def test_a_total_function_is_known_for_one(text):
    assert not may_be_undefined(formula(text))


@pytest.mark.parametrize(
    ("last", "next_one"),
    [
        ("2^63", "2^64"),
        ("2^-63", "2^-64"),
        ("3^40", "3^41"),
        ("2^63 + (2^63 - 1)", "2^63 + 2^63"),
        ("2^32*2^31", "2^32*2^32"),
        ("factorial(20)", "factorial(21)"),
        ("binomial(67, 33)", "binomial(68, 34)"),
        ("binomial(2^63, 1)", "binomial(2^63, 2)"),
    ],
)
def test_the_limit_on_a_number_is_sharp(monkeypatch, last, next_one):
    monkeypatch.setattr(limits, "NUMBER_BITS", 64)
    value = parse_constant(last)
    assert max(value.numerator, value.denominator) < 2**64
    with pytest.raises(TooLarge, match="limit is 64 bits"):
        parse_constant(next_one)


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "2^-(10^30)",
        "1e99999999999",
        "factorial(10^30)",
        "binomial(10^30, 10^29)",
        "binomial(2^100000, 10^6)",
        "binomial(2*10^30, 10^30)",
    ],
)
def test_a_vast_number_is_refused_before_it_is_computed(text):
    with pytest.raises(TooLarge):
        parse_constant(text)


def test_the_limits_on_length_and_depth_are_sharp(monkeypatch):
    def nested(depth):
        return "abs(" * (depth - 1) + "x" + ")" * (depth - 1)

    formula(f"{nested(limits.FORMULA_DEPTH)} + {nested(limits.FORMULA_DEPTH)}")
    with pytest.raises(InputError, match="nested more than"):
        formula(f"1 + {nested(limits.FORMULA_DEPTH + 1)}")
    monkeypatch.setattr(limits, "FORMULA_LENGTH", 5)
    formula("x + y")
    with pytest.raises(InputError, match="at most 5 characters"):
        formula("x + 10")


def test_powers_spend_the_allowance_of_a_formula_and_a_shared_one(monkeypatch):
    shared = Allowance(100)
    shared.spend(60)
    shared.spend(40)
    with pytest.raises(TooLarge, match="100 bits in all"):
        shared.spend(1)
    shared = Allowance(1500)
    parse_constant("2^1000 + 1 + 1", shared)
    with pytest.raises(TooLarge, match="1500 bits in all"):
        parse_constant("factorial(200)", shared)
    monkeypatch.setattr(limits, "FORMULA_BITS", 1500)
    with pytest.raises(TooLarge, match="1500 bits in all"):
        parse_constant("2^1000 - 2^1000")
