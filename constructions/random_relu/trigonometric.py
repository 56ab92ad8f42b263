"""The trigonometric basis, and the truncation of a Lipschitz function to low frequencies."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import floor

from constructions._results import features
from constructions._sources import OURS, SYMPY
from constructions.random_relu.notation import (
    PI,
    Frequency,
    are_orthonormal,
    cube,
    half_wave,
    squared_norm,
    wave,
)
from verify import Box, Exact, Statement, claim, exact, inner_product, lattice_points, uncheckable

BALLS = ({"d": 1, "k": 6}, {"d": 2, "k": 3}, {"d": 3, "k": 1}, {"d": 8, "k": 1})
# Each has Lipschitz constant 1.
TARGETS = (
    {"f": "x1", "d": 1},
    {"f": "abs(x1 - 1/3)", "d": 1},
    {"f": "sin(x1)", "d": 1},
    {"f": "max(x1, x2)", "d": 2},
    {"f": "relu(3*x1 + 4*x2 - 1)/5", "d": 2},
)


def cosine(alpha: Frequency) -> str:
    """C_alpha, for alpha in N^d: orthonormal on the cube, with orthogonal gradients."""
    factors = (f"sqrt(2)*cos(pi*{a}*(x{i} + 1)/2)" for i, a in enumerate(alpha, 1) if a)
    return "*".join(factors) or "1"


def natural_points(k: int, d: int) -> list[tuple[int, ...]]:
    return [alpha for alpha in lattice_points(k, d) if min(alpha) >= 0]


def truncation_error(f: str, orthonormal: list[str], domain: Box) -> Exact:
    """|f - P|^2 = <f - P, f>, for the orthogonal projection P."""
    series = " + ".join(f"({inner_product(f, g, on=domain)})*{g}" for g in orthonormal)
    error = inner_product(f"{f} - ({series})", f, on=domain)
    return exact(error, "squared error of the truncation")


@claim(cases=BALLS, source=OURS, covers=features.TRUNCATION.step)
def basis(d: int, k: int) -> Statement:
    """The Q(k, d) functions `T_alpha` with `abs(alpha) <= k` are orthonormal on [-1, 1]^d.

    `T_0 = 1`, and `T_alpha` is `sqrt(2)` times the sine or the cosine of pi alpha.x, as the first
    non-zero entry of `alpha` is positive or negative.
    """
    return are_orthonormal([wave(alpha) for alpha in lattice_points(k, d)], cube(d))


@claim(alpha=((1,), (-3,), (2, -1), (0, -1, 2)), source=OURS, covers=features.LOWER_BOUND.step)
def basis_lipschitz(alpha: Frequency) -> Iterator[Statement]:
    """The squared gradient of `T_alpha` is `pi^2*abs(alpha)^2*(2 - T_alpha^2)`, and its mean is 0.

    So it has a zero, and its Lipschitz constant is `sqrt(2)*pi*abs(alpha)`.
    """
    import sympy

    domain, t = cube(len(alpha)), wave(alpha)
    slopes = " + ".join(f"({sympy.diff(t, name)})^2" for name in domain.variables)
    gap = f"{slopes} - pi^2*{squared_norm(alpha)}*(2 - ({t})^2)"
    defect = exact(inner_product(gap, gap, on=domain), "mean square of the identity's defect")
    yield (defect == 0).trusting(SYMPY)
    yield inner_product(t, 1, on=domain) == 0


@claim(source=OURS, covers=features.TRUNCATION.remark)
def half_frequencies_overlap() -> Statement:
    """On [-1, 1], `sqrt(2)*sin(pi*x/2)` and `sqrt(2)*sin(pi*x)` have the inner product `8/(3*pi)`.

    The talk calls such functions orthonormal without naming a domain. They are so on the cube of
    twice the side, by `half_frequency_basis`.
    """
    return inner_product(half_wave([1]), half_wave([2]), on=cube(1)) == "8/(3*pi)"


@claim(cases=BALLS[:3], source=OURS, covers=features.TRUNCATION.step)
def half_frequency_basis(d: int, k: int) -> Statement:
    """The functions T_alpha(x/2) are orthonormal on [-2, 2]^d."""
    return are_orthonormal([half_wave(alpha) for alpha in lattice_points(k, d)], cube(d, 2))


@claim(cases=BALLS[:3], source=OURS, covers=features.TRUNCATION.step)
def cosine_basis(d: int, k: int) -> Iterator[Statement]:
    """The products `C_alpha` of the `sqrt(2)*cos(pi*alpha_i*(x_i + 1)/2)` are orthonormal on [-1,
    1]^d, and each is a combination of the T_beta(x/2) with `abs(beta_i) = alpha_i`."""
    frequencies = natural_points(k, d)
    yield are_orthonormal([cosine(alpha) for alpha in frequencies], cube(d))
    for alpha in frequencies:
        mirrored = product(*(sorted({a, -a}) for a in alpha))
        yield truncation_error(cosine(alpha), list(map(half_wave, mirrored)), cube(d, 2)) == 0


@claim(cases=TARGETS, eps=("2/3", "1/2"), source=OURS, covers=features.TRUNCATION)
def truncation(f: str, d: int, eps: str) -> Iterator[Statement]:
    """These 1-Lipschitz functions are within `2/(pi*sqrt(k^2 + 1))` of their cosine series cut at
    `k = floor(2/eps)`, and that is below `eps/pi`."""
    k = floor(2 / exact(eps))
    bound = exact(4 / (PI**2 * (k * k + 1)), "squared bound")
    yield truncation_error(f, list(map(cosine, natural_points(k, d))), cube(d)) <= bound
    yield bound < (exact(eps) / PI) ** 2


@claim(cases=TARGETS, source=OURS, covers=features.UPPER_BOUND.step)
def coefficient_energy(f: str, d: int) -> Statement:
    """For these 1-Lipschitz functions, the cosine coefficients `a_alpha` up to `abs(alpha) = 3`
    have a sum of `(pi*abs(alpha)/2)^2*a_alpha^2` of at most 1."""
    energy = sum(
        PI**2 * squared_norm(alpha) / 4 * inner_product(f, cosine(alpha), on=cube(d)) ** 2
        for alpha in natural_points(3, d)
    )
    return exact(energy, "weighted sum of the squared coefficients") <= 1


@claim(k=(1, 3, 6), source=OURS, covers=features.TRUNCATION.remark)
def truncation_of_a_line(k: int) -> Statement:
    """For f(x) = x, the squared error of the truncation is 1/3 less the sum of `32/(pi*j)^4` over
    the odd `j <= k`."""
    error = truncation_error("x1", list(map(cosine, natural_points(k, 1))), cube(1))
    return error == Fraction(1, 3) - sum(32 / (PI * j) ** 4 for j in range(1, k + 1, 2))


UNCHECKABLE_SERIES = uncheckable(
    features.TRUNCATION,
    "Completeness of the bases, and the bound for every Lipschitz function, concern a space of "
    "infinite dimension. Orthonormality is checked, and the bound on particular functions.",
)
