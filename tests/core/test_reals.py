"""Comparing irrational constants: identities are seen, and near misses are not taken for them."""

import math

import pytest
from gmpy2 import mpq

from verify.kernel import limits, reals
from verify.kernel.balls import INFINITY
from verify.kernel.errors import InputError
from verify.kernel.formula import Call
from verify.kernel.parser import parse_constant
from verify.kernel.reals import compare, enclose_real, is_narrow, precisions, simplified


@pytest.fixture(autouse=True)
def _nothing_remembered():
    simplified.cache_clear()


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("sqrt(8)", "2*sqrt(2)"),
        ("sqrt(2)*sqrt(3)", "sqrt(6)"),
        ("1/sqrt(2/3)", "sqrt(6)/2"),
        ("(1 + sqrt(2))^2", "3 + 2*sqrt(2)"),
        ("2^(-3/2)", "sqrt(2)/4"),
        ("sin(-2*pi/3)", "cos(5*pi/6)"),
        ("(pi + e)/pi", "1 + exp(1)/pi"),
    ],
)
def test_identities_and_their_near_misses(left, right):
    value = parse_constant(left)
    assert compare(value, parse_constant(right)) == 0
    assert compare(value, parse_constant(f"{right} + 1e-1000")) == -1
    assert compare(value, parse_constant(f"-({right})")) != 0


@pytest.mark.parametrize("twelfths", range(-24, 25))
def test_special_sines_agree_with_arb(twelfths):
    for name in ("sin", "cos"):
        value = parse_constant(f"{name}({twelfths}*pi/12)^2 + 2*{name}({twelfths}*pi/12)")
        nearby = f"{name}({twelfths}*pi/12 + 1e-30)"
        low, high = enclose_real(parse_constant(f"{nearby}^2 + 2*{nearby}"), 40)
        assert compare(value, low - parse_constant("1e-29")) == 1
        assert compare(value, high + parse_constant("1e-29")) == -1


def test_an_identity_that_is_not_known_is_not_guessed():
    assert compare(parse_constant("log(6)"), parse_constant("log(2) + log(3)")) is None


@pytest.mark.parametrize("text", ["1/(sqrt(2)^2 - 2)", "0*log(sin(pi))", "sqrt(3 - pi)"])
def test_undefined_constants_are_refused(text):
    with pytest.raises(InputError):
        parse_constant(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sqrt(2)*sqrt(8)", 4),
        ("sqrt(18)/sqrt(2)", 3),
        ("pi - pi", 0),
        ("floor(pi)", 3),
        ("cos(pi)", -1),
        ("2*sin(13*pi/6)", 1),
        ("2*cos(pi/4)^2", 1),
        ("(2*pi*sqrt(3))^-2*pi^2*24", 2),
        ("sqrt(2)^1024/2^512", 1),
        ("(1 + sqrt(2))^32*(1 - sqrt(2))^32", 1),
        ("(pi - pi + sqrt(43*47))*sqrt(43)/sqrt(47)", 43),
        ("exp(sqrt(8))/exp(2*sqrt(2))", 1),
    ],
)
def test_a_rational_in_disguise_is_seen_through(text, value):
    found = parse_constant(text)
    assert type(found) is mpq and found == value


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(2) + 1",
        "1/(1 + sqrt(2))*(1 - sqrt(2))",
        "sqrt(2*pi)*sqrt(2)",
        "sqrt(1 + pi)",
        "2^(1/3)*2^(1/2)",
        "pi^(1/3)/pi",
        "2^(1 + pi)",
        "2^pi",
        "pi^2/pi",
        "sin(pi + 1)",
        "cos(pi/24)",
        "cos(pi/5)",
        "sin(pi/12)",
        "tanh(pi)",
        "exp(2)/e",
        "sin(1)/cos(1)",
        "exp(sqrt(2))/exp(sqrt(3))",
        f"sqrt({1 + 8 * math.prod(range(3, 42, 2))})",  # a square modulo every small prime
    ],
)
def test_an_irrational_is_not_taken_for_a_rational(text):
    assert isinstance(parse_constant(text), Call)


@pytest.mark.parametrize("digits", [0, 1, 10, 200])
@pytest.mark.parametrize("text", ["sqrt(2)", "-sqrt(2)", "(sqrt(2) + 10^300) - 10^300"])
def test_an_enclosure_has_the_digits_asked_for(text, digits):
    low, high = sorted(map(abs, enclose_real(parse_constant(text), digits)))
    assert low**2 < 2 < high**2 and high - low <= low / 10 ** (digits + 1)


def test_narrow_means_one_digit_more_than_asked_for():
    for low, high in ((1000, 1001), (-1001, -1000)):
        assert is_narrow(mpq(low), mpq(high), 2)
        assert not is_narrow(mpq(low + high, 2) - mpq(1, 2), mpq(high) + mpq(1, 10**6), 2)
    assert not is_narrow(mpq(999), mpq(1000), 2)
    assert is_narrow(INFINITY, INFINITY, 2) and not is_narrow(mpq(1), INFINITY, 2)


def test_precision_rises_to_its_limit_and_no_further():
    steps = list(precisions(32))
    assert steps == sorted(set(steps)) and (steps[0], steps[-1]) == (32, limits.PRECISION_BITS)
    assert len(steps) < 10


@pytest.mark.parametrize("sign", [1, -1])
def test_what_has_a_bound_on_one_side_only_is_too_large(sign):
    vast = mpq(sign) * Call("exp", (mpq(10**7),))
    for work in (simplified, lambda value: enclose_real(value, 5)):
        with pytest.raises(InputError, match="too large"):
            work(vast)


def test_an_undefined_constant_does_not_equal_itself():
    undefined = Call("log", (Call("neg", (Call("pi"),)),))
    with pytest.raises(InputError, match="undefined"):
        compare(undefined, undefined)


def test_signs_are_found_at_any_distance():
    assert [compare(mpq(n), mpq(1)) for n in range(3)] == [-1, 0, 1]
    for gap in ("1/2", "1e-100"):
        above = parse_constant(f"pi + {gap}")
        assert (compare(above, Call("pi")), compare(Call("pi"), above)) == (1, -1)
    assert compare(Call("floor", (Call("pi"),)), mpq(3)) == 0


def test_a_number_too_small_to_hold_is_not_zero():
    tiny = parse_constant("exp(-10^7)")
    assert compare(tiny, mpq(0)) in (1, None) and compare(mpq(0), tiny) in (-1, None)


def test_a_power_of_a_hidden_zero_is_zero():
    assert compare(Call("^", (Call("pi") - Call("pi"), mpq(2))), mpq(0)) == 0


def test_a_product_too_long_to_expand_is_still_enclosed():
    product = parse_constant("*".join(f"(1 + exp(-{k}))" for k in range(1, 40)))
    assert (compare(product, mpq(167, 100)), compare(product, mpq(168, 100))) == (1, -1)


def test_a_product_with_a_hidden_zero_is_zero():
    assert compare(Call("*", (Call("e"), Call("pi") - Call("pi"))), mpq(0)) == 0


def test_a_power_is_not_multiplied_out_past_the_limit_on_numbers(monkeypatch):
    monkeypatch.setattr(limits, "NUMBER_BITS", 100)
    assert parse_constant("(1023/1024*pi)^4/pi^4") == mpq(1023, 1024) ** 4
    assert isinstance(parse_constant("(1023/1024*pi)^20/pi^20"), Call)


def test_a_long_product_is_not_multiplied_out_in_quadratic_time(monkeypatch):
    def commuted(count):
        factors = tuple(Call("log", (mpq(k + 2),)) for k in range(count))
        return simplified(Call("*", factors) - Call("*", factors[::-1]))

    monkeypatch.setattr(reals, "_MOST_TERMS", 16)
    assert commuted(20) == 0
    assert isinstance(commuted(100), Call)
