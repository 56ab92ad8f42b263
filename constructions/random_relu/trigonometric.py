"""The trigonometric basis, and the truncation of a Lipschitz function to low frequencies."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import floor

from constructions._sources import SYMPY
from constructions.random_relu.notation import (
    PI,
    TALK,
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


@claim(cases=BALLS, source=TALK, covers="T-BASIS")
def basis(d: int, k: int) -> Statement:
    """The Q(k, d) functions T_alpha with |alpha| <= k are orthonormal on [-1, 1]^d.

    T_0 = 1, and T_alpha is sqrt(2) sin(pi alpha.x) or sqrt(2) cos(pi alpha.x) as the first non-zero
    entry of alpha is positive or negative.
    """
    return are_orthonormal([wave(alpha) for alpha in lattice_points(k, d)], cube(d))


@claim(alpha=((1,), (-3,), (2, -1), (0, -1, 2)), source=TALK, covers="T-BASIS")
def basis_lipschitz(alpha: Frequency) -> Iterator[Statement]:
    """T_alpha has Lipschitz constant exactly sqrt(2) pi |alpha|.

    For |grad T|^2 = pi^2 |alpha|^2 (2 - T^2) identically, and T has mean 0, so it has a zero.
    """
    import sympy

    domain, t = cube(len(alpha)), wave(alpha)
    slopes = " + ".join(f"({sympy.diff(t, name)})^2" for name in domain.variables)
    gap = f"{slopes} - pi^2*{squared_norm(alpha)}*(2 - ({t})^2)"
    defect = exact(inner_product(gap, gap, on=domain), "mean square of the identity's defect")
    yield (defect == 0).trusting(SYMPY)
    yield inner_product(t, 1, on=domain) == 0


@claim(source=TALK, covers="T-BASIS", erratum="false as written", corrected="half_frequency_basis")
def half_frequency_basis_as_stated() -> Statement:
    """The functions sqrt(2) sin(pi alpha.x/2) and sqrt(2) cos(pi alpha.x/2) are orthonormal on
    [-1, 1]^d.

    The sines with alpha = 1 and 2 have inner product 8/(3 pi). Besides, alpha and -alpha give the
    same function up to sign, and alpha = 0 is not normalised.
    """
    return inner_product(half_wave([1]), half_wave([2]), on=cube(1)) == 0


@claim(cases=BALLS[:3], source=TALK, covers="T-BASIS")
def half_frequency_basis(d: int, k: int) -> Statement:
    """The functions T_alpha(x/2) are orthonormal on [-2, 2]^d."""
    return are_orthonormal([half_wave(alpha) for alpha in lattice_points(k, d)], cube(d, 2))


@claim(cases=BALLS[:3], source=TALK, covers="T-TRUNC")
def cosine_basis(d: int, k: int) -> Iterator[Statement]:
    """The products C_alpha of sqrt(2) cos(pi alpha_i (x_i + 1)/2) are orthonormal on [-1, 1]^d,
    and each is a combination of the T_beta(x/2) with |beta_i| = alpha_i."""
    frequencies = natural_points(k, d)
    yield are_orthonormal([cosine(alpha) for alpha in frequencies], cube(d))
    for alpha in frequencies:
        mirrored = product(*(sorted({a, -a}) for a in alpha))
        yield truncation_error(cosine(alpha), list(map(half_wave, mirrored)), cube(d, 2)) == 0


@claim(cases=TARGETS, eps=("2", "2/3"), source=TALK, covers="T-TRUNC")
def truncation(f: str, d: int, eps: str) -> Iterator[Statement]:
    """An L-Lipschitz f is within 2L/(pi sqrt(floor(k^2) + 1)) < eps/pi of its cosine series cut at
    k = 2L/eps. The talk states eps/2. Here L = 1."""
    k = floor(2 / exact(eps))
    bound = exact(4 / (PI**2 * (k * k + 1)), "squared bound")
    yield truncation_error(f, list(map(cosine, natural_points(k, d))), cube(d)) <= bound
    yield bound < (exact(eps) / PI) ** 2


@claim(cases=TARGETS, source=TALK, covers="T-TRUNC W-UPPER")
def coefficient_energy(f: str, d: int) -> Statement:
    """The cosine coefficients of an L-Lipschitz f have sum (pi |alpha|/2)^2 a_alpha^2 <= L^2.
    Here L = 1, and the sum runs to |alpha| = 3."""
    energy = sum(
        PI**2 * squared_norm(alpha) / 4 * inner_product(f, cosine(alpha), on=cube(d)) ** 2
        for alpha in natural_points(3, d)
    )
    return exact(energy, "weighted sum of the squared coefficients") <= 1


@claim(k=(1, 3, 6), source=TALK, covers="T-TRUNC")
def truncation_of_a_line(k: int) -> Statement:
    """For f = x the squared error is 1/3 - (32/pi^4) sum 1/j^4, over the odd j <= k."""
    error = truncation_error("x1", list(map(cosine, natural_points(k, 1))), cube(1))
    return error == Fraction(1, 3) - sum(32 / (PI * j) ** 4 for j in range(1, k + 1, 2))


@claim(source=TALK, covers="T-TRUNC", erratum="typo", corrected="truncation")
def truncation_at_whole_frequencies() -> Statement:
    """An L-Lipschitz f is within eps/2 of the span of the T_alpha(x) with |alpha| <= 2L/eps.

    The talk states the lemma with half frequencies, and drops the 1/2 in its next step. It is
    needed, because f is not periodic: f = x and eps = 1/3 are a counterexample.
    """
    eps = Fraction(1, 3)
    waves = [wave(alpha) for alpha in lattice_points(2 / eps, 1)]
    return truncation_error("x1", waves, cube(1)) <= (eps / 2) ** 2


UNCHECKABLE_SERIES = uncheckable(
    "T-BASIS and T-TRUNC, for every function",
    "Completeness of the bases, and the bound for every Lipschitz function, concern a space of "
    "infinite dimension. Orthonormality is checked, and the bound on particular functions.",
)
