"""Integrals whose parameters scale out, and functions that are known by their slopes."""

import pytest
from sample_theorems import UNIT, by_proof_alone, stated, x

from verify import (
    Box,
    Network,
    Real,
    Reals,
    Whole,
    activate,
    any_function,
    any_network,
    inputs,
    l1_error,
    l2_error,
    prove,
    relu,
    repeat,
    sup_error,
)
from verify.kernel.certificate import check_certificate
from verify.kernel.errors import Rejected

(y,) = inputs("y")
SIGNED = Box(x=(-1, 1))


def steep_tanh(K):
    return l1_error(Network([x], [activate("tanh", K * (x - "1/3"))]), "sign(x - 1/3)", on=SIGNED)


def softplus(K):
    return l2_error(Network([x], [activate("softplus", K * x) / K]), relu(x), on=Reals("x"))


def on_a_strip(K):
    network = Network([x, y], [y * activate("exp", -K * x)])
    return l1_error(network, 0, on=Box(x=(0, 1), y=(0, 4)))


# The limits are 2 log 2, sqrt(zeta(3)/2) and 8.
@pytest.mark.parametrize(
    ("error", "bound", "too_small"),
    [
        (steep_tanh, "1.3863/K", "1.3862/K"),
        (softplus, "0.7753*K^(-3/2)", "0.7752*K^(-3/2)"),
        (on_a_strip, "8.001/K", "7.999/K"),
    ],
)
def test_an_integral_in_stretched_inputs(error, bound, too_small):
    document = by_proof_alone(stated(lambda K: error(K) <= bound, K=Real(1, "inf"))).document
    assert check_certificate(document)
    document["claim"]["bound"] = too_small
    with pytest.raises(Rejected, match="do not show"):
        check_certificate(document)


@pytest.mark.parametrize(
    "let",
    [
        {},
        {"x": {"be": "K*x - K/3", "range": ["-9", "9"]}},
        {
            "x": {"be": "K*x - K/3", "range": ["-inf", "inf"]},
            "K": {"be": "1/K", "range": ["0", "1"]},
        },
    ],
)
def test_a_stretch_must_cover_the_domain_and_leave_no_parameter(let):
    document = by_proof_alone(stated(lambda K: steep_tanh(K) <= 2 / K, K=Real(1, "inf"))).document
    document["proof"][0]["let"] = let
    with pytest.raises(Rejected):
        check_certificate(document)


def composed(L, eps):
    f = any_function(on=Box(x=(-1, 2)), lipschitz=L)
    outer = any_network(f, on=Box(x=(-1, 2)), within=eps)
    inner = any_network("x^2", on=UNIT, within=eps)
    return sup_error(Network([x], [outer(inner(x))]), Network([x], [f(x**2)]), on=UNIT)


def quantised(L, eps):
    square = Box(x=(0, 1), y=(0, 1))
    f = any_function(on=square, lipschitz=L)
    rounded = (activate("floor", 4 * each) / 4 for each in (x, y))
    return sup_error(Network([x, y], [f(*rounded)]), f, on=square)


@pytest.mark.parametrize(
    ("error", "bound", "too_small"),
    [(composed, "(L + 1)*eps", "(0.999*L + 1)*eps"), (quantised, "L/2", "0.49*L")],
)
def test_values_of_a_lipschitz_function(error, bound, too_small):
    ranges = {"L": Real(0, "inf"), "eps": Real(0, 1)}
    document = prove(stated(lambda L, eps: error(L, eps) <= bound, **ranges)).document
    assert check_certificate(document)
    document["claim"]["bound"] = too_small
    with pytest.raises(Rejected, match="the conclusion fails"):
        check_certificate(document)


@pytest.mark.parametrize(
    "other", [lambda f: f(x + 1), lambda f: any_function(on=UNIT, lipschitz=1)(x)]
)
def test_nothing_is_known_outside_the_box_or_of_another_function(other):
    def claim(n):
        f = any_function(on=UNIT, lipschitz=1)
        return sup_error(Network([x], [other(f)]), f, on=UNIT) <= 10 * n

    with pytest.raises(Rejected):
        by_proof_alone(stated(claim, n=Whole(1)))


@pytest.mark.parametrize(("share", "status"), [("1/2", "proved"), ("0.499", "refuted")])
def test_hats_interpolate_every_lipschitz_function(share, status):
    def claim(N, L):
        f = any_function(on=UNIT, lipschitz=L)

        def add_hat(j, s):
            return (s + f((j - 1) / N) * relu(1 - abs(N * x - (j - 1))),)

        network = Network([x], repeat(add_hat, (0,), times=N + 1))
        return sup_error(network, f, on=UNIT) <= f"{share}*L/N"

    verdict = prove(stated(claim, N=Whole(1), L=Real(0, "inf")))
    assert verdict.status == status
    if verdict:  # a refutation may come first, and hide that the rule lets too much pass
        verdict.document["claim"]["bound"] = "0.499*L/N"
        with pytest.raises(Rejected, match="the conclusion fails"):
            check_certificate(verdict.document)


def test_functions_that_the_steps_make_for_themselves_do_not_cancel():
    def claim(n):
        def step(k, s):
            return (any_function(on=UNIT, lipschitz=1)(x) - s,)

        return sup_error(Network([x], repeat(step, (0,), times=2)), 0, on=UNIT) <= n

    with pytest.raises(Rejected, match="no bound"):
        by_proof_alone(stated(claim, n=Whole(1, 1)))


def test_no_line_is_nearer_to_a_parabola():
    def claim(a, c, b):
        return l2_error(Network([x], [a * x + c]), "x^2", on=Box(x=(0, b))) >= "sqrt(b^5/180)"

    line = Real("-inf", "inf")
    document = by_proof_alone(stated(claim, a=line, b=Real(0, "inf", open="low"), c=line)).document
    assert check_certificate(document)
    document["claim"]["bound"] = "sqrt(b^5/179.99)"
    with pytest.raises(Rejected, match="do not show"):
        check_certificate(document)
