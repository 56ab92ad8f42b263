"""Rounding and the reference run, against the machine's own arithmetic and mpmath."""

import math

import mpmath
import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from verify import InputError, Network, float_outputs, from_arrays, layer, round_weights
from verify.kernel.floats.rounding import FORMATS, Overflow, float_format
from verify.kernel.parser import parse_constant

seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)


def rounded(value, dtype):
    try:
        return FORMATS[dtype].round(mpq(value))
    except Overflow:
        return math.inf if value > 0 else -math.inf


def test_every_float16_midpoint_rounds_as_in_numpy():
    numbers = np.append(np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(float), 2**16)
    midpoints = (numbers[1:] + numbers[:-1]) / 2
    values = np.concatenate([-midpoints, np.nextafter(midpoints[::-7], 0), midpoints[::7] * 1.0001])
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16).tolist()
    assert [rounded(value, "float16") for value in values.tolist()] == expected


@seeded
@given(st.floats(-1e39, 1e39) | st.floats(-1e-37, 1e-37))
@example(2.0**128 - 2.0**103)
@example(2.0**128 - 2.0**103 - 2.0**75)
@example(2.0**-150)
def test_float32_rounds_as_in_numpy(value):
    with np.errstate(over="ignore"):
        assert rounded(value, "float32") == float(np.float32(value))


@seeded
@given(st.integers(-(10**30), 10**30), st.integers(1, 10**30), st.integers(-1200, 900))
def test_float64_rounds_as_python_divides(top, bottom, exponent):
    value = mpq(top, bottom) * mpq(2) ** exponent
    assert rounded(value, "float64") == int(value.numerator) / int(value.denominator)


def test_bfloat16_is_the_top_half_of_float32():
    assert FORMATS["bfloat16"].largest == float(np.uint32(0x7F7F0000).view(np.float32))
    assert [rounded(n, "bfloat16") for n in (257, 259, mpq(1, 3))] == [256, 260, mpq(171, 512)]


def test_irrational_weights_round_correctly_even_next_to_a_tie():
    assert FORMATS["float64"].round(parse_constant("pi")) == math.pi
    assert FORMATS["float16"].round(parse_constant("2049 + exp(-500)")) == 2050
    assert FORMATS["float16"].round(parse_constant("2049 - exp(-500)")) == 2048


def test_a_weight_that_underflows_is_dropped():
    network = Network.from_layers([layer([["2^-26", "2^-24"]])])
    assert round_weights(network, "float16").nonzero_parameters == 1


@pytest.mark.parametrize("dtype", ["float8", "", 1, 10**6, None])
def test_an_unknown_format_is_refused(dtype):
    with pytest.raises(InputError, match="known: float16"):
        float_format(dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_reference_run_is_the_plain_loop_on_this_machine(dtype):
    random = np.random.default_rng(0)
    weights = [random.normal(size=shape).astype(dtype) for shape in [(9, 3), (9, 9), (2, 9)]]
    biases = [random.normal(size=len(matrix)).astype(dtype) for matrix in weights]
    for point in random.normal(size=(10, 3)).astype(dtype):
        values = point
        for matrix, bias in zip(weights, biases):
            sums = np.array([sum(row * values) for row in matrix]) + bias
            values = np.maximum(sums, 0)
        assert float_outputs(from_arrays(weights, biases), point, dtype) == sums.tolist()


@pytest.mark.parametrize("z", ["-10^300", -745, -3, "1/8", 40, 700])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("sigmoid", mpmath.sigmoid),
        ("tanh", mpmath.tanh),
        ("exp", mpmath.exp),
        ("cos", mpmath.cos),
        ("gaussian", lambda z: mpmath.exp(-z * z)),
    ],
)
def test_activations_are_correctly_rounded(name, function, z):
    (found,) = float_outputs(Network.from_layers([layer([[1]], None, name)]), [z], "float64")
    with mpmath.workprec(200):
        expected = function(mpmath.mpf(float(FORMATS["float64"].round(parse_constant(str(z))))))
        assert float(found) == float(mpmath.nstr(expected, 50) if abs(expected) > 1e-330 else 0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_constants_of_a_format_are_those_of_numpy(dtype):
    form, info = FORMATS[dtype], np.finfo(dtype)
    assert (2 * form.roundoff, form.largest) == (float(info.eps), float(info.max))
    assert 2 * form.underflow == float(info.smallest_subnormal)
    for x in (0, info.smallest_subnormal, info.smallest_normal, 0.75, 1, 1.5, 2, 1000):
        gap = float(np.spacing(np.array(x, dtype)))
        assert form.spacing(mpq(float(x))) == form.spacing(-mpq(float(x))) == gap


@pytest.mark.parametrize("value", ["1/3", "2/3", "4/3", "5/3", "7/3", "9/5", "-11/7", "1/7"])
def test_a_fraction_rounds_in_its_own_binade(value):
    assert rounded(value, "float16") == float(np.float16(float(mpq(value))))


def test_ties_go_to_even_and_the_last_one_overflows():
    assert [rounded(n, "float16") for n in (2049, 2051, -2049, -2051)] == [2048, 2052, -2048, -2052]
    assert [rounded(n, "float16") for n in (65519, 65520, -65520)] == [65504, math.inf, -math.inf]


@pytest.mark.parametrize(
    "first", [(-math.inf, math.inf), (mpq(-(10**6)), math.inf), (-math.inf, mpq(10**6))], ids=str
)
def test_an_enclosure_that_overflows_at_both_ends_is_narrowed_and_not_called_an_overflow(first):
    enclosures = iter([first, (mpq(3), mpq(3))])
    assert FORMATS["float16"].round_enclosed(lambda bits: next(enclosures)) == 3


def test_a_tie_that_cannot_be_recognised_is_an_error():
    with pytest.raises(InputError, match="midway between two float16 numbers"):
        FORMATS["float16"].round_enclosed(lambda bits: (mpq(2049), 2049 + mpq(1, 2**bits)))


def test_a_precision_runs_from_2_to_8192_bits():
    assert [float_format(bits).bits for bits in (2, 8192)] == [2, 8192]
    with pytest.raises(InputError, match="from 2 to 8192"):
        float_format(8193)


def test_weights_biases_and_slopes_are_all_rounded():
    def leaky(third):
        return Network.from_layers([layer([[third, 1]], [third], "leaky_relu", slope=third)])

    assert round_weights(leaky("1/3"), "bfloat16").net == leaky("171/512").net


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", 200])
def test_far_out_an_activation_rounds_to_its_limit_or_overflows(dtype):
    def output(name, z):
        return float_outputs(Network.from_layers([layer([[1]], None, name)]), [z], dtype)[0]

    assert [output("sigmoid", z) for z in (-60000, 60000)] == [0, 1]
    assert [output("exp", -60000), output("gaussian", 60000), output("tanh", -60000)] == [0, 0, -1]
    with pytest.raises(Overflow, match=r"layers\[0\]"):
        output("exp", 60000)
