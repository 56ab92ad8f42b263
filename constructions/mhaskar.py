"""Mhaskar's shallow networks, whose parameters grow exponentially with the accuracy.

The target's Chebyshev series is cut off smoothly at degree 2N, and each monomial is replaced by a
central difference of the activation. The idea is from Mhaskar, "Neural networks for optimal
approximation of smooth and analytic functions". The bias, the step h and all constants are our
choices, so the figures are those of this construction. The domain is [-1, 1]^d.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import count, product
from math import comb, factorial, prod
from typing import Any, NamedTuple

from constructions._calculus import require_whole
from constructions._results import poster
from constructions._sources import OURS
from constructions.finite_difference import logistic_derivative
from verify import (
    Box,
    Exact,
    InputError,
    Network,
    Statement,
    claim,
    construction,
    equal,
    exact,
    layer,
    sup_error,
    sympy_formula,
    uncheckable,
)

INDEPENDENCE = "linear independence of distinct logistic or Gaussian units and the constant"

CUBE, RAMP = "abs(x)^3", "relu(x - 1/2)^3"
SECOND_DERIVATIVE = {CUBE: 6, RAMP: 3}  # its supremum; the third derivative jumps
INTERVAL = Box(x=(-1, 1))
SWEEP: dict[str, Any] = {
    "activation": ("sigmoid", "gaussian"),
    "target": (CUBE, RAMP),
    "N": (2, 4, 8, 16, 32),
}
_WEIGHT_BITS = 80

Terms = dict[tuple[int, ...], Fraction]


class Activation(NamedTuple):
    bias: Fraction  # no derivative vanishes here
    derivative_bound: Callable[[int], Fraction]  # on the whole line, from order 2


ACTIVATIONS = {
    "sigmoid": Activation(Fraction(1), lambda n: Fraction(factorial(n), 3**n)),
    "gaussian": Activation(Fraction(1, 2), lambda n: Fraction(factorial(n), factorial(n // 2))),
}


def _derivatives(activation: str, orders: int) -> list[Any]:
    """At the bias, in mpmath's present precision."""
    import mpmath

    if activation == "sigmoid":
        return [logistic_derivative(order, mpmath.sigmoid(1)) for order in range(orders)]
    values = [mpmath.exp(-0.25), -mpmath.exp(-0.25)]
    for order in range(1, orders):
        values.append(-values[order] - 2 * order * values[order - 1])
    return values


@cache
def _chebyshev(k: int) -> dict[int, int]:
    """T_k, by power."""
    terms = ((k - 2 * m, (-1) ** m * k * comb(k - m, m)) for m in range(k // 2 + 1))
    return {p: c * 2**p // (k + p) for p, c in terms} if k else {0: 1}


@cache
def polynomial(N: int, target: object = CUBE, d: int = 1) -> Terms:
    """The de la Vallee Poussin mean of the target, by its powers."""
    from constructions._chebyshev import chebyshev_coefficients

    if N < 1 or d not in (1, 2):
        raise InputError("N must be at least 1, and d must be 1 or 2")
    names, terms = "xy"[:d], defaultdict[tuple[int, ...], Fraction](Fraction)
    for ks, a in chebyshev_coefficients(sympy_formula(target, *names), names, 2 * N).items():
        damped = a * prod(min(Fraction(2 * N + 1 - k, N + 1), Fraction(1)) for k in ks)
        for factors in product(*(_chebyshev(k).items() for k in ks)):
            powers, coefficients = zip(*factors)
            terms[powers] += damped * prod(coefficients)
    return {powers: c for powers, c in terms.items() if c}


def tolerance(N: int) -> Fraction:
    """How far the network may be from its polynomial."""
    return Fraction(1, 1000 * N**3)


def _step(terms: Terms, activation: str, allowed: Fraction) -> Fraction:
    """The largest h = 2^-k at which the differences' errors add up to at most `allowed`."""
    import mpmath

    degree, bound = max(map(sum, terms), default=0), ACTIVATIONS[activation].derivative_bound
    with mpmath.workprec(64 + 8 * degree):
        slopes = _derivatives(activation, degree + 1)
        error = mpmath.fsum(
            abs(c) * p * bound(p + 2) / 6 / allowed * (1 / abs(slopes[p]))
            for p, c in ((sum(powers), c) for powers, c in terms.items())
        )
        return Fraction(1, 2 ** next(k for k in count() if error <= 4**k))


@cache
def _units(
    N: int, target: object, activation: str, d: int, h: Fraction | None
) -> tuple[Fraction, Terms]:
    """The step h, and the outer weight of the unit with inner weights h*j for each j."""
    import mpmath

    if activation not in ACTIVATIONS:
        raise InputError(f"the activation must be one of {', '.join(ACTIVATIONS)}")
    terms = polynomial(N, target, d)
    h = h or _step(terms, activation, tolerance(N))
    scales = {powers: c * 2**_WEIGHT_BITS / (2 * h) ** sum(powers) for powers, c in terms.items()}
    degree = max(map(sum, terms), default=0)
    longest = max((int(scale).bit_length() for scale in scales.values()), default=0)
    sums: dict[tuple[int, ...], Any] = defaultdict(int)
    with mpmath.workprec(longest + 64 + 8 * degree):
        slopes = _derivatives(activation, degree + 1)
        for powers, scale in scales.items():
            weight = mpmath.fdiv(scale.numerator, scale.denominator) / slopes[sum(powers)]
            for rs in product(*(range(p + 1) for p in powers)):
                j = tuple(2 * r - p for r, p in zip(rs, powers))
                sums[j] += weight * prod((-1) ** (p - r) * comb(p, r) for r, p in zip(rs, powers))
        weights = {j: Fraction(int(mpmath.nint(sums[j])), 2**_WEIGHT_BITS) for j in sorted(sums)}
    return h, {j: weight for j, weight in weights.items() if weight} or {(0,) * d: Fraction(0)}


def _shallow(
    h: Fraction, units: list[tuple[tuple[int, ...], Fraction]], activation: str
) -> Network:
    inner = [[h * step for step in j] for j, _ in units]
    hidden = layer(inner, [ACTIVATIONS[activation].bias] * len(units), activation)
    return Network.from_layers([hidden, layer([[weight for _, weight in units]], [0], "identity")])


@construction
def mhaskar(
    N: int = 4,
    target: object = CUBE,
    activation: str = "sigmoid",
    d: int = 1,
    h: Fraction | None = None,
) -> Network:
    """At most (4N + 1)^d units for any `target` in x (and y): a formula or a SymPy expression."""
    require_whole(1, N=N)
    step, weights = _units(N, target, activation, d, h and Fraction(h))
    return _shallow(step, list(weights.items()), activation)


def jackson_bound(N: int, target: str) -> Exact:
    """4 (pi/2)^2 sup|f''| / (N (N + 1)) for the polynomial, plus the differences' share."""
    return exact(f"pi^2*{SECOND_DERIVATIVE[target]}/{N * (N + 1)} + {tolerance(N)}")


@claim(
    activation=SWEEP["activation"],
    cases=[{"target": f, "N": N} for f, N in ((CUBE, 16), (CUBE, 32), (RAMP, 24), (RAMP, 32))],
    source=OURS,
    covers=poster.MHASKAR,
)
def error(activation: str, target: str, N: int) -> Iterator[Statement]:
    """For these targets, our network of at most `4*N + 1` units errs by at most
    `pi^2*S/(N*(N + 1)) + 1/(1000*N^3)`, where `S` is the supremum of the second derivative.

    This is the rate `N^-q` for `q = 2`. The poster leaves the constant open; ours is Jackson's.
    """
    network = mhaskar(N, target, activation)
    yield sup_error(network, target, on=INTERVAL) <= jackson_bound(N, target)
    yield network.units <= 4 * N + 1


@claim(N=(12, 16), expect="refuted", source=OURS, covers=poster.MHASKAR.remark)
def error_with_a_large_step(N: int) -> Statement:
    """Control: our bound still holds with the step `h = 1/(2*N)`, which keeps the parameters
    smaller.

    The poster states no such thing. The differences are too coarse.
    """
    network = mhaskar(N, h=Fraction(1, 2 * N))
    return sup_error(network, CUBE, on=INTERVAL) <= jackson_bound(N, CUBE)


def _formula(terms: Terms) -> str:
    return " + ".join(
        "*".join([f"({c})", *(f"{x}^{p}" for x, p in zip("xy", powers))])
        for powers, c in terms.items()
    )


@claim(activation=SWEEP["activation"], N=(2, 4, 8), source=OURS, covers=poster.MHASKAR.step)
def follows_its_polynomial(activation: str, N: int) -> Statement:
    """Our network is within `1/(1000*N^3)` of the polynomial that it was built from."""
    goal = _formula(polynomial(N, RAMP, 1))
    return sup_error(mhaskar(N, RAMP, activation), goal, on=INTERVAL) <= tolerance(N)


@claim(activation=SWEEP["activation"], N=2, source=OURS, covers=poster.MHASKAR.remark)
def two_inputs(activation: str, N: int) -> Iterator[Statement]:
    """`(4*N + 1)^2` units are within `eps*(2 + eps) + 1/(1000*N^3)` of `abs(x)^3*abs(y)^3`, where
    `eps = 1/(2*N^3)`."""
    target, single = "abs(x)^3*abs(y)^3", Fraction(1, 2 * N**3)
    network = mhaskar(N, target, activation, d=2)
    bound = single * (2 + single) + tolerance(N)
    yield sup_error(network, target, on=Box(x=(-1, 1), y=(-1, 1))) <= bound
    yield network.units <= (4 * N + 1) ** 2


def least_parameter_bounds(N: int, target: object, activation: str) -> tuple[Exact, Exact]:
    """Bounds on the least largest parameter of any 4N + 1 units that compute the same function.

    The m units that are not constant are linearly independent, so each has to appear, and its
    weight can be shared among at most 4N + 2 - m copies.
    """
    _, weights = _units(N, target, activation, 1, None)
    varying = [abs(weight) for j, weight in weights.items() if any(j)]
    least = max(varying, default=Fraction(0)) / (4 * N + 2 - len(varying))
    most = mhaskar(N, target, activation).largest_parameter
    return exact(least, "lower bound on the least parameter norm"), most


@claim(**SWEEP, source=OURS, covers=poster.EXPONENTIAL_GROWTH)
def growth(activation: str, target: str, N: int) -> Statement:
    """Any `4*N + 1` units that compute our network have a parameter of at least `1000^N`.

    The poster's `c^N` is read with `c > 1`. This is about one approximant, and not about every
    network of that accuracy.
    """
    least, _ = least_parameter_bounds(N, target, activation)
    return (least >= f"1000^{N}").trusting(INDEPENDENCE)


@claim(**SWEEP, source=OURS, covers=poster.EXPONENTIAL_GROWTH.remark)
def least_parameter(activation: str, target: str, N: int) -> Iterator[Statement]:
    """At width `4*N + 1`, the least size of the parameters of our network lies between `2^(2*N^2)`
    and `2^(3*N^2 + 14*N)`."""
    least, most = least_parameter_bounds(N, target, activation)
    yield (least >= f"2^{2 * N**2}").trusting(INDEPENDENCE)
    yield most <= f"2^{3 * N**2 + 14 * N}"


@claim(copies=(2, 50), source=OURS, covers=poster.LEAST_PARAMETERS.remark)
def width_must_be_fixed(copies: int) -> Iterator[Statement]:
    """Splitting each unit into copies keeps the function and divides the outer weights.

    So the least parameter norm says nothing about growth unless the width is fixed.
    """
    h, weights = _units(4, CUBE, "sigmoid", 1, None)
    shared = [(j, weight / copies) for j, weight in weights.items()] * copies
    wide, narrow = _shallow(h, shared, "sigmoid"), mhaskar(4)
    yield equal(wide, narrow, on=INTERVAL)
    yield wide.largest_parameter == narrow.largest_parameter / copies


@claim(
    cases=[{"N": N, "k": k} for N, k in ((2, 2), (4, 4), (8, 8), (16, 14))],
    source=OURS,
    covers=poster.EXPONENTIAL_GROWTH.remark,
)
def small_inner_weights(N: int, k: int) -> Iterator[Statement]:
    """Our logistic network for `abs(x)^3`, with inner weights up to `W` and an error of at most
    `eps = 1/(2*N^3)`, has outer weights whose sizes add up to at least
    `(abs(a_k) - 4*eps/pi)*r^k/2`.

    Here `a_k` is a Chebyshev coefficient of the target, `r = y + sqrt(1 + y^2)` and `y = pi/(2*W)`.
    """
    network, allowed = mhaskar(N), Fraction(1, 2 * N**3)
    yield sup_error(network, CUBE, on=INTERVAL) <= allowed
    y = f"pi/(2*{network.layer_norms('max')[0]})"
    surplus = exact(f"(24/{abs((k**2 - 1) * (k**2 - 9))} - 4*{allowed})/pi", "|a_k| - 4e/pi")
    yield surplus > 0
    yield network.layer_norms("inf")[1] >= surplus * exact(f"({y} + sqrt(1 + ({y})^2))^{k}/2")


UNCHECKABLE = [
    uncheckable(
        poster.LEAST_PARAMETERS,
        "That the minimum is attained is a compactness argument about every architecture. Our "
        "bounds hold for the infimum, and do not need it.",
    ),
]
