"""A sinusoid as a mixture of ReLUs, and the steps from there to the upper bound on MinWidth.

The distribution D_k picks a lattice point alpha with |alpha| <= k, the direction w = alpha/|alpha|
and a threshold b uniform on [-2R, 2R], R = sqrt(d). It is ours: the talk asserts that one exists.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from constructions._results import features
from constructions._sources import OURS, SYMPY
from constructions.random_relu.notation import (
    PI,
    Frequency,
    cube,
    feature,
    sinusoid,
    squared_norm,
)
from verify import (
    Box,
    FeatureSpan,
    Statement,
    claim,
    exact,
    inner_product,
    integral,
    lattice_count,
    uncheckable,
)

WIDTH_CONSTANT = 75000
FREQUENCIES = ((1,), (-1,), (2,), (-5,), (1, 0), (-1, 1), (2, -1), (-1, 0, 0), (1, 1, -2, 3))


def mixing_density(
    value: Any, slope: Any, curvature: Any, radius: Any
) -> list[tuple[Any, Any, Any]]:
    """psi as pieces (from, to, density), given phi(-R), phi'(-R) and phi''(b)."""
    return [
        (-2 * radius, -3 * radius / 2, 4 * value / radius**2 - slope / radius),
        (-3 * radius / 2, -radius, 3 * slope / radius - 4 * value / radius**2),
        (-radius, radius, curvature),
    ]


class Ridge:
    """T_alpha(x/2) = phi(w.x) for alpha != 0, with phi a sinusoid of frequency pi |alpha|/2."""

    def __init__(self, alpha: Frequency) -> None:
        self.alpha = alpha
        self.radius = exact(f"sqrt({len(alpha)})")
        self.omega = omega = exact(f"pi*sqrt({squared_norm(alpha)})/2")
        left = f"({-self.radius})"
        # The derivative of a sinusoid is the same one a quarter of a period on.
        slope = omega * exact(sinusoid(alpha, f"({omega})*{left} + pi/2"))
        curvature = f"-({omega})^2*{self.phi('b')}"
        self.pieces = mixing_density(exact(self.phi(left)), slope, curvature, self.radius)

    def phi(self, t: object) -> str:
        return sinusoid(self.alpha, f"({self.omega})*({t})")


@claim(source=OURS, covers=features.MIXTURE.step)
def mixture() -> Statement:
    """For `abs(t) <= R`, each sinusoid phi(t) is the integral of psi(b) times `relu(t - b)` over
    [-2R, R].

    psi is phi'' on [-R, R], after two constant pieces that supply phi(-R) and phi'(-R). The
    frequency, the phase, `R` and `t` are symbols.
    """
    import sympy

    omega, radius = sympy.symbols("omega R", positive=True)
    phase, t, b = sympy.symbols("phase t b", real=True)
    phi = sympy.sin(omega * b + phase)
    *outer, (start, _, curvature) = mixing_density(
        phi.subs(b, -radius), phi.diff(b).subs(b, -radius), phi.diff(b, 2), radius
    )
    # Left of -R the ReLU is t - b, and right of t it vanishes.
    mixed = sum(psi * sympy.integrate(t - b, (b, low, high)) for low, high, psi in outer)
    antiderivative = phi.diff(b) * (t - b) + phi
    mixed += antiderivative.subs(b, t) - antiderivative.subs(b, start)
    defects = (antiderivative.diff(b) - curvature * (t - b), mixed - phi.subs(b, t))
    left = sum(sympy.expand(defect) != 0 for defect in defects)
    return (exact(left, "number of identities that fail") == 0).trusting(SYMPY)


@claim(alpha=FREQUENCIES, x=("-1", "1/3"), source=OURS, covers=features.MIXTURE.step)
def mixture_at_points(alpha: Frequency, x: str) -> Statement:
    """The mixture of relu(w.x - b) with density psi is T_alpha(x/2), at the point (x, ..., x).

    So under D_k a truncation sum a_alpha T_alpha(x/2) is the mean of h relu(w.x - b), with
    h = 4 R Q a_alpha psi_alpha(b).
    """
    ridge, product = Ridge(alpha), exact(x) * sum(alpha)
    t = product / exact(f"sqrt({squared_norm(alpha)})")
    mixed = sum(
        integral(f"({psi})*(({t}) - b)", on=Box(b=(low, min(high, t))))
        for low, high, psi in ridge.pieces
    )
    return exact(mixed, "mixture") == sinusoid(alpha, f"pi*({product})/2")


@claim(b=("-1", "-1000", "1/2"), source=OURS, covers=features.UPPER_BOUND.remark)
def one_feature_misses_a_constant(b: str) -> Statement:
    """The span of `relu(x - b)` is more than 1 away from the constant `10^4`.

    Below `L/eps = 1/2` the lattice count is 1, which is why our constants assume `L/eps >= 1/2`.
    """
    return FeatureSpan([feature([1], b)], on=cube(1)).squared_distance(10**4) > 1


@claim(
    w=(("1",), ("3/5", "-4/5"), ("2/3", "1/3", "2/3")),
    b=("-3", "-1/2", "0", "1/3"),
    source=OURS,
    covers=features.UPPER_BOUND.step,
)
def feature_norm(w: tuple[str, ...], b: str) -> Statement:
    """These features, with `abs(w) = 1`, have a squared norm of at most `1/3 + b^2`."""
    g = feature(w, b)
    return inner_product(g, g, on=cube(len(w))) <= Fraction(1, 3) + exact(b) ** 2


@claim(alpha=FREQUENCIES, source=OURS, covers=features.UPPER_BOUND.step)
def mixture_energy(alpha: Frequency) -> Statement:
    """For these frequencies, psi(b)^2 times `1/3 + b^2` integrates to at most `44*omega^4*R^3`.

    That bounds the variance of the mean of `r` draws by `44*pi^2*d^2*k^2*L^2*Q/r`.
    """
    ridge = Ridge(alpha)
    energy = sum(
        integral(f"({psi})^2*(1/3 + b^2)", on=Box(b=(low, high))) for low, high, psi in ridge.pieces
    )
    return exact(energy, "energy of the density") <= 44 * ridge.omega**4 * ridge.radius**3


@claim(d=(1, 2, 3), source=OURS, covers=features.UPPER_BOUND.step)
def constants_from_two_features(d: int) -> Statement:
    """Two features along (1, ..., 1) with different thresholds below -R span the constants."""
    features = [feature([1] * d, -d * scale) for scale in (Fraction(5, 4), Fraction(7, 4))]
    return FeatureSpan(features, on=cube(d)).squared_distance(1) == 0


@claim(d=(1, 2, 10), ratio=("1/2", "1", "5"), source=OURS, covers=features.UPPER_BOUND.step)
def upper_bound_constant(d: int, ratio: str) -> Iterator[Statement]:
    """Arithmetic for the constant: at `r = ceil(75000*d^2*(L/eps)^4*Q)`, the bounds on the two ways
    in which our proof can fail are each at most 1/20.

    One is Markov's bound at the distance `(1 - 1/pi)*eps`. The other is the chance to draw fewer
    than two features with `alpha = 0` and `b < -R`. The upper bound itself is not checked.
    """
    lipschitz = exact(ratio)  # with eps = 1
    k = 2 * lipschitz
    points = lattice_count(k, d)
    r = exact(f"ceil({WIDTH_CONSTANT * d**2 * lipschitz**4 * points})")
    variance = 44 * PI**2 * d**2 * k**2 * lipschitz**2 * points / r
    markov = exact(variance / (1 - 1 / PI) ** 2, "Markov's bound") <= Fraction(1, 20)
    yield markov.trusting("truncation and mixture_energy, for every function and frequency")
    p = 1 / (4 * points)
    missing = exact(f"exp({r - 1}*log({1 - p}))") * (1 - p + r * p)
    yield exact(missing, "probability of missing the constants") < Fraction(1, 20)


UNCHECKABLE_UPPER_BOUND = uncheckable(
    features.UPPER_BOUND,
    "It ranges over every Lipschitz function. Only instances of the steps of a proof are checked.",
)
