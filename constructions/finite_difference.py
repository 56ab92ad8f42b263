"""Powers of `x` from finite differences of a smooth activation.

The difference of order `k` of the activation at the points `t + j*h*x` is about `(h*x)^k` times its
derivative of that order at `t`. Dividing by that gives `x^k` from `k + 1` units, at the price of
outer weights that grow like `h^-k`. All errors are on [0, 1].
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import zip_longest
from math import comb, factorial, prod
from typing import Any, cast

from constructions._calculus import require_whole
from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Exact,
    InputError,
    Network,
    Number,
    Quantity,
    Real,
    Statement,
    activate,
    activation,
    claim,
    compose,
    construction,
    equal,
    exact,
    inputs,
    max_error,
    sup_error,
    theorem,
    uncheckable,
)

UNIT = Box(x=(0, 1))
STEPS = (Fraction(1, 10), Fraction(1, 100))
SHORT = Real(0, "1/10", open="low")


@cache
def _logistic_polynomial(order: int) -> tuple[int, ...]:
    """The derivative of this order as a polynomial in s = sigma(t), by s' = s - s^2."""
    if order == 0:
        return (0, 1)
    scaled = [power * c for power, c in enumerate(_logistic_polynomial(order - 1))]
    return tuple(a - b for a, b in zip_longest(scaled, [0, *scaled], fillvalue=0))


def logistic_derivative(order: int, value: Any) -> Any:
    """The derivative of the logistic function where that function has the given `value`."""
    return sum(c * value**power for power, c in enumerate(_logistic_polynomial(order)) if c)


def _derivative(activation: str, order: int, t: Number) -> str:
    if activation == "exp":
        return f"exp({t})"
    if activation == "sigmoid":
        terms = enumerate(_logistic_polynomial(order))
        return " + ".join(f"({c})*sigmoid({t})^{power}" for power, c in terms if c)
    raise InputError("the activation must be exp or sigmoid")


@construction
def power(k: int = 2, h: Number = "1/100", activation: str = "exp", t: Number = 0) -> Network:
    """k + 1 units that tend to x^k as h tends to 0. The k-th derivative must not vanish at t."""
    require_whole(0, k=k)
    (x,), step = inputs("x"), cast(Exact, exact(h) if isinstance(h, str) else h)
    units = (activate(activation, j * x * step + t) for j in range(k + 1))
    difference = sum((-1) ** (k - j) * comb(k, j) * unit for j, unit in enumerate(units))
    return Network([x], [difference / (step**k * exact(_derivative(activation, k, t)))])


def is_close(quantity: Quantity, value: str) -> Statement:
    """Equality to ten digits: ball arithmetic cannot prove an irrational value exactly."""
    return (quantity <= f"({value})*(1 + 1e-10)") & (quantity >= f"({value})*(1 - 1e-10)")


@theorem(k=range(1, 6), h=SHORT, source=OURS, covers=lectures.UNIVERSAL.step)
def error(k: int, h: Fraction) -> Statement:
    """With the logistic activation at `t = 1`, the network is within `k*h*M/(2*abs(D))` of `x^k`,
    where `D` is the activation's derivative of order `k` at 1.

    `M = factorial(k + 1)/3^(k + 1)` bounds the next derivative. The lectures state only the limit.
    """
    most = Fraction(factorial(k + 1), 3 ** (k + 1))
    bound = f"{k * most / 2}*h/abs({_derivative('sigmoid', k, 1)})"
    return sup_error(power(k, h, "sigmoid", 1), f"x^{k}", on=UNIT) <= bound


@claim(k=range(1, 6), h=STEPS, source=OURS, covers=lectures.UNIVERSAL.step)
def exponential_error(k: int, h: Fraction) -> Statement:
    """With exp at `t = 0`, the error for `x^k` is `((e^h - 1)/h)^k - 1`, to ten digits."""
    return is_close(sup_error(power(k, h), f"x^{k}", on=UNIT), f"((exp({h}) - 1)/({h}))^{k} - 1")


@claim(k=range(1, 6), h=STEPS, source=OURS, covers=lectures.UNIVERSAL.step)
def size(k: int, h: Fraction) -> Iterator[Statement]:
    """With exp there are `k + 1` units, and the largest outer weight is
    `binomial(k, floor(k/2))/h^k`."""
    network = power(k, h)
    yield network.units == k + 1
    yield network.layer_norms("max")[-1] == comb(k, k // 2) / h**k


def with_a_pole(k: int, h: Fraction) -> Network:
    """The same difference of sigma(u) = 1/(1 - u), at t = 0."""
    (x,), pole = inputs("x"), activation("1/(1 - z)")
    difference = sum((-1) ** (k - j) * comb(k, j) * pole(j * x * h) for j in range(k + 1))
    return Network([x], [difference / (h**k * factorial(k))])


@theorem(k=range(1, 6), h=SHORT, source=OURS, covers=lectures.UNIVERSAL.remark)
def rational_error(k: int, h: Fraction) -> Statement:
    """With the activation `1/(1 - u)`, the excess over `x^k` is exactly 1/((1 - h)...(1 - kh)) -
    1."""
    excess = max_error(with_a_pole(k, h), f"x^{k}", on=UNIT)
    return excess == 1 / prod(1 - j * h for j in range(1, k + 1)) - 1


@claim(n=(1, 2, 3, 5), source=OURS, covers=lectures.UNIVERSAL.step)
def polynomial_activation(n: int) -> Iterator[Statement]:
    """A signed mean of total weight 1 over Chebyshev points is 0 on the powers of `x` up to `n`,
    and `2^(-2*n - 1)` on `x^(n + 1)`.

    That is why no shallow network with a polynomial activation of degree `n` comes nearer to it.
    """
    nodes = [exact(f"(1 + cos({j}*pi/{n + 1}))/2") for j in range(n + 2)]
    weights = [Fraction((-1) ** j, (n + 1) * (1 + (j in (0, n + 1)))) for j in range(n + 2)]
    yield exact(sum(map(abs, weights)), "total weight") == 1
    for degree in range(n + 2):
        mean = sum(node**degree * weight for node, weight in zip(nodes, weights))
        yield exact(mean, f"mean of x^{degree}") == Fraction(degree > n, 2 ** (2 * n + 1))


def second_difference(h: Fraction, *, misprinted: bool = False) -> Network:
    """With sigma(u) = u^2 for u >= 0, at t = 1."""
    (x,) = inputs("x")
    far, near, last = (activate("relu2", u) for u in (1 + 2 * h * x, 1 + h * x, 1 + 0 * x))
    if misprinted:
        last = activate("relu2", h * x)
    return Network([x], [(far - 2 * near + last) / (2 * h**2)])


@theorem(h=Real(0, "inf", open="low"), source=LECTURES, covers=lectures.SQUARES)
def square(h: Fraction) -> Statement:
    """For the activation `u^2` at `t = 1`, the second difference with the step `x*h`, over `h^2`
    times the second derivative, is exactly `x^2`."""
    return equal(second_difference(h), "x^2", on=UNIT)


@claim(h=STEPS, erratum="typo", corrected="square", source=LECTURES, covers=lectures.SQUARES)
def square_as_restated(h: Fraction) -> Statement:
    """For a twice differentiable activation, (sigma(t + 2xh) - 2 sigma(t + xh) + sigma(xh))/(h^2
    sigma''(t)) tends to `x^2` as `h` tends to 0.

    An earlier slide has the right last term, sigma(t). For the activation `u^2` and `t = 1`, this
    quotient is `3*x^2/2 - 1/(2*h^2)`, which diverges. The check is that it is not even within 1 of
    `x^2` on [0, 1].
    """
    return sup_error(second_difference(h, misprinted=True), "x^2", on=UNIT) <= 1


@construction
def repeated_square(k: int = 3, h: Number = "1/100") -> Network:
    """k layers of three exp units that tend to x^(2^k) as h tends to 0."""
    require_whole(1, k=k)
    return compose(*[power(2, h)] * k)


@claim(
    k=range(1, 6), h=(Fraction(1, 100), Fraction(1, 10**8)), source=OURS, covers=lectures.SQUARES
)
def power_by_depth(k: int, h: Fraction) -> Iterator[Statement]:
    """`k` layers of 3 exp units approximate `x^(2^k)`, with the error q(q(...q(1))) - 1 to ten
    digits.

    Here q(x) is `((e^(h*x) - 1)/h)^2`, the second difference of exp.
    """
    network, value = repeated_square(k, h), "1"
    for _ in range(k):
        value = f"((exp({h}*{value}) - 1)/({h}))^2"
    yield is_close(sup_error(network, f"x^{2**k}", on=UNIT), f"{value} - 1")
    yield network.depth == k
    yield network.width == 3


@theorem(k=(1, 2, 3), h=Real(0, "1/100", open="low"), source=OURS, covers=lectures.SQUARES)
def limit_by_depth(k: int, h: Fraction) -> Statement:
    """`k` layers of 3 exp units are within `2^k*h` of `x^(2^k)`, so the error tends to 0 with
    `h`."""
    degree: int = 2**k
    return sup_error(repeated_square(k, h), f"x^{degree}", on=UNIT) <= degree * h


@claim(k=(1, 2, 3), h=Fraction(1, 100), source=OURS, covers=lectures.SQUARES.remark)
def rational_power_by_depth(k: int, h: Fraction) -> Statement:
    """With the activation `1/(1 - u)` and its second difference q, `k` of those in a row exceed
    `x^(2^k)` by q(q(...q(1))) - 1."""
    value = Fraction(1)
    for _ in range(k):
        value = value**2 / ((1 - h * value) * (1 - 2 * h * value))
    return max_error(compose(*[with_a_pole(2, h)] * k), f"x^{2**k}", on=UNIT) == value - 1


UNCHECKABLE = [
    uncheckable(
        lectures.RIDGE_REDUCTION,
        "It is a density theorem about all continuous functions, and gives no network.",
    ),
    uncheckable(
        lectures.UNIVERSAL,
        "It ranges over all such activations and all continuous functions, through Weierstrass's "
        "theorem. The networks for the powers are checked.",
    ),
]
