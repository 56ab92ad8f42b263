"""Loops that converge: to a fixed point, or to the solution of a differential equation."""

from fractions import Fraction

import pytest
from sample_theorems import UNIT, by_proof_alone, stated, x

from verify import (
    Box,
    Network,
    Real,
    Whole,
    activate,
    any_network,
    exact,
    prove,
    relu,
    repeat,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected
from verify.search.families import proofs


def iterated(step, start, n):
    return Network([x], repeat(lambda k, s: (step(k, s),), (start,), times=n))


def newton(n, delta):
    times = any_network("x*y", on=Box(x=(-3, 3), y=(-3, 3)), within=delta)
    network = iterated(lambda k, r: times(r, 2 - times(x, r)), 1, n)
    return sup_error(network, "1/x", on=Box(x=("1/2", 1)))


def bisection(n, delta):
    def step(k, s):
        return s + (2 * activate("heaviside", x - s) - 1) / 2 ** (k + 1)

    return sup_error(iterated(step, Fraction(1, 2), n), x, on=UNIT)


def euler(n, delta):
    return sup_error(iterated(lambda k, z: z - relu(z) / n, x, n), "x*exp(-1)", on=UNIT)


def interpolation(n, delta):
    def step(k, s):
        return s + exact("sin((k - 1)/n)") * relu(1 - abs(n * x - (k - 1)))

    return sup_error(iterated(step, 0, n + 1), "sin(x)", on=UNIT)


def by_ramps(n, delta):
    def step(k, s):
        rise = exact("e") ** (k / n) - exact("e") ** ((k - 1) / n)
        return s + n * rise * (relu(x - (k - 1) / n) - relu(x - k / n))

    return sup_error(iterated(step, 1, n), "exp(x)", on=UNIT)


def cubic_by_hats(n, delta):
    def step(k, s):
        return s + ((k - 1) / n) ** 3 * relu(1 - abs(n * x - (k - 1)))

    return sup_error(iterated(step, 0, n + 1), "x^3", on=UNIT)


def leaky(n, delta):
    slope = Fraction(1, 3) + delta
    return sup_error(
        iterated(lambda k, z: relu(z) - relu(-z) * slope, x, n), relu(x), on=Box(x=(-1, 1))
    )


def square_far_out(n, delta):
    def step(k, t, s):
        hat = 2 * relu(t) - 4 * relu(t - Fraction(1, 2)) + 2 * relu(t - 1)
        return hat, s - hat / 4**k

    network = Network([x], repeat(step, (x, x), times=n)[1:])
    return sup_error(network, "min(relu(x)^2, x)", on=Box(x=("-inf", "inf")))


def series(n, delta):
    def summed(times):
        def step(k, term, s):
            return times(x, term) / k, s + times(x, term) / k

        return Network([x], repeat(step, (1, 1), times=n)[1:])

    near = any_network("x*y", on=Box(x=(-2, 2), y=(-2, 2)), within=delta / n)
    return sup_error(summed(near), summed(lambda a, b: a * b), on=UNIT)


def from_the_middle(n, delta):
    total = iterated(lambda j, s: s + 2 * relu(abs(x) - j / n) / n, abs(x) / n, n - 1)
    return sup_error(total, "x^2", on=Box(x=(-1, 1)))


def gated_by_digits(n, delta):
    def step(k, rest, s):
        digit = activate("heaviside", rest - 1 / 2**k)
        return rest - digit / 2**k, s + relu(digit - 1 + x / 2**k)

    return sup_error(Network([x], repeat(step, (x, 0), times=n)[1:]), "x^2", on=UNIT)


def geometric(n, delta):
    return sup_error(iterated(lambda k, s: s + x / (2 + delta) ** k, 0, n), 0, on=UNIT)


def heron(n, delta):
    def step(k, s):
        return ((s + x / s) / 2,)

    root = repeat(step, (1,), times=n, invariant="sqrt(x) <= s <= sqrt(x) + 2^-k")
    return sup_error(Network([x], root), "sqrt(x)", on=Box(x=("1/4", 1)))


def continued_fraction(n, delta):
    network = iterated(lambda k, s: 1 + 1 / s, x, n)
    return sup_error(network, "(1 + sqrt(5))/2", on=Box(x=("3/2", 2)))


def roots(n, delta):
    return sup_error(iterated(lambda k, s: activate("sqrt", s), x, n), 1, on=Box(x=(1, 2)))


def normalised(n, delta):
    return sup_error(iterated(lambda k, s: s / (1 + s), x, n), 0, on=UNIT)


def chebyshev(n, delta):
    kept = ["a^2 + b^2 - 2*x*a*b == 1 - x^2", "-1 <= a <= 1"]
    state = repeat(lambda k, a, b: (b, 2 * x * b - a), (1, x), times=n, invariant=kept)
    return sup_error(Network([x], state[:1]), 0, on=Box(x=(-1, 1)))


def spiral(n, delta, invariant="a^2 + b^2 <= 4^-k"):
    def step(k, a, b):
        return (3 * a - 4 * b) / 10, (4 * a + 3 * b) / 10

    state = repeat(step, (x, 0), times=n, invariant=invariant)
    return sup_error(Network([x], state[1:]), 0, on=UNIT)


def lacunary(n, delta):
    return sup_error(iterated(lambda k, s: s + activate("sin", 3**k * x) / 2**k, 0, n), 0, on=UNIT)


def fibonacci(n, delta):
    state = repeat(lambda k, a, b: (b, a + b), (x, x), times=n)
    return sup_error(Network([x], state[:1]), 0, on=UNIT)


def shifted_bias(n, delta):
    def recurrent(bias):
        state = repeat(lambda k, a, b: (relu(a + b + bias), relu(a - b)), (x, 0), times=n)
        return Network([x], state[:1])

    return sup_error(recurrent(delta), recurrent(0), on=UNIT)


@pytest.mark.parametrize(
    ("error", "bound", "too_small"),
    [
        (newton, "2^-n + 8*delta", "2^-n + delta"),
        (lambda n, delta: newton(n, 0), "2*2^(-2^n)", "1.999*2^(-2^n)"),
        (bisection, "2^-(n + 1)", "0.999*2^-(n + 1)"),
        (euler, "1/n", "1/(6*n)"),
        (interpolation, "1/(8*n^2)", "1/(10*n^2)"),
        (by_ramps, "3/(8*n^2)", "1/(3*n^2)"),
        (cubic_by_hats, "3/(4*n^2)", "0.74/n^2"),
        (leaky, "(1/3 + delta)^n", "0.999*(1/3 + delta)^n"),
        (square_far_out, "4^-(n + 1)", "0.999*4^-(n + 1)"),
        (from_the_middle, "1/(4*n^2)", "0.999/(4*n^2)"),
        (gated_by_digits, "2^-n", "0.999*2^-n"),
        (geometric, "1/(1 + delta)", "0.999/(1 + delta)"),
        (series, "n*delta", "0.999*delta"),
        (heron, "2^-n", "0.24*2^-n"),
        (continued_fraction, "2^-n", "0.2*2^-n"),
        (roots, "2^-n", "0.8*2^-n"),
        (normalised, "1/(n + 1)", "0.999/(n + 1)"),
        (lacunary, "1", "0.499"),
        (fibonacci, "2^n", "1.6^n/2"),
        (shifted_bias, "2^n*delta", "n*delta"),
        (chebyshev, "1", "0.999"),
        (spiral, "2^-n", "0.999*2^-n"),
    ],
)
def test_a_rate_of_convergence(error, bound, too_small):
    claim = stated(lambda n, delta: error(n, delta) <= bound, n=Whole(1), delta=Real(0, "1/100"))
    verdict = prove(claim)
    assert verdict.scope == "all"
    verdict.document["claim"]["bound"] = too_small
    with pytest.raises(Rejected, match=r"the conclusion fails|not shown"):
        check_certificate(verdict.document)


@pytest.mark.parametrize(
    ("invariant", "reason"),
    [
        ("a^2 + b^2 <= 4.001^-k", "the step from k to k . 1 fails"),
        ("a^2 + b^2 <= 0.999*4^-k", "the base fails"),
        ("a^2 + b^2 >= 0", "nor the inside of an ellipse"),
    ],
)
def test_a_wrong_ellipse_proves_nothing(invariant, reason, monkeypatch):
    monkeypatch.setattr(proofs, "ENGINES", [proofs.by_formulas])  # the others only take longer
    with pytest.raises(Rejected, match=reason):
        by_proof_alone(stated(lambda n: spiral(n, 0, invariant) <= "2^-n", n=Whole(1)))


@pytest.mark.parametrize(
    "step",
    [lambda k, s: activate("sqrt", s) - Fraction(1, 3), lambda k, s: 1 / (Fraction(199, 100) - s)],
)
def test_a_step_that_leaves_its_domain_late_is_not_proved(step):
    with pytest.raises(Rejected, match="is not shown to"):
        by_proof_alone(stated(lambda m: sup_error(iterated(step, x, m), 0, on=UNIT) <= 10**9))


def test_a_step_that_scales_its_state_by_a_function_of_it_has_no_closed_form():
    def claim(m):
        return sup_error(iterated(lambda k, s: s * activate("tanh", s), x, m), 0, on=UNIT) <= 2**-m

    with pytest.raises(Rejected):
        by_proof_alone(stated(claim))


@pytest.mark.parametrize(("offset", "status"), [("1", "proved"), ("1.001", "refuted")])
def test_an_identity_is_its_own_invariant(offset, status):
    def mean(m):
        network = iterated(lambda k, s: s + (x - s) / (k + 1), 0, m)
        return sup_error(network, f"x*m/(m + {offset})", on=UNIT) == 0

    assert prove(stated(mean)).status == status


@pytest.mark.parametrize("change", [lambda each: each[1:] + each[:1], lambda each: each[:1]])
def test_each_cell_needs_its_own_invariants(change):
    document = prove(stated(lambda n: square_far_out(n, 0) <= "4^-(n + 1)", n=Whole(1))).document
    (step,) = document["proof"]
    step["invariants"] = change(step["invariants"])
    with pytest.raises(Rejected):
        check_certificate(document)


@pytest.mark.parametrize(
    ("gap", "near_miss"),
    [
        ("e - (1 + 1/n)^n", "2.718 - (1 + 1/n)^n"),
        ("exp(-1/n) - 1 + 1/n", "exp(-1/n) - 1 + 0.999/n"),
        ("1/n - log(1 + 1/n)", "0.999/n - log(1 + 1/n)"),
        ("log2(4*n^3) - 3*log2(n) - 2", "log2(4*n^3) - 3.001*log2(n) - 2"),
        ("tanh(n) - 1 + 2*exp(-2*n)", "tanh(n) - 1 + 1.999*exp(-2*n)"),
        ("2*exp(-2*n) + tanh(n) - 1", "1.999*exp(-2*n) + tanh(n) - 1"),
        ("exp(-n) - sigmoid(-n)", "0.999*exp(-n) - sigmoid(-n)"),
        ("tanh(n) + tanh(-n)", "tanh(n) + 1.001*tanh(-n)"),
        ("1 - n*sin(1/n)", "1 - n*sin(1/n) - 1/(6*n^2)"),
    ],
)
def test_taylors_theorem_gives_signs(gap, near_miss):
    document = by_proof_alone(stated(lambda n: exact(gap) >= 0, n=Whole(1))).document
    assert check_certificate(document)
    document["claim"]["formula"] = near_miss
    with pytest.raises(Rejected, match="do not show"):
        check_certificate(document)
