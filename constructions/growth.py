"""How fast the parameters of approximating networks grow: the comparisons on Holler and Morina's
poster, in the dimension `d` and the smoothness `q`.

They compare upper bounds, not true growth, and the other results' exponents are taken as the poster
gives them. Each exponent is multiplied by d here, which makes every comparison polynomial.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from constructions._results import poster
from constructions._sources import OURS, POSTER
from constructions.entropy import sensitivity, uniform, unit_cube
from verify import Exact, Statement, claim, exact, for_all, sup_error, uncheckable

HALF = Fraction(1, 2)


def monomials(d: Any, q: Any) -> list[tuple[Any, Any]]:
    """The poster's bound on the parameters, at width N and depth L^2, is the largest of three
    monomials. These are d times their exponents of N and of L."""
    return [(6 * q - 3, 6 * q - 2), (2 * d, d), (d, 3 * d)]


def table_row(d: Any, q: Any) -> list[tuple[Any, Any]]:
    """The same for the two monomials in its table, at width N and depth L."""
    return [(6 * q - 3, 3 * q - 1), (2 * d, 3 * d * HALF)]


def in_width(d: Any, q: Any) -> list[Any]:
    """At fixed depth the exponent of N is the larger of these, over d."""
    return [of_width for of_width, _ in table_row(d, q)]


def in_weights(d: Any, q: Any) -> list[Any]:
    """At N = L = W^(1/2) the exponent of W is the larger of these, over d."""
    return [(of_width + of_depth) * HALF for of_width, of_depth in table_row(d, q)]


def de_ryck_lanthaler_mishra(d: Any, q: Any) -> Any:
    return d * (d + q * q) * HALF


def exponents_at(d: int, q: int) -> tuple[Exact, Fraction]:
    """The poster's exponent of N, and that of De Ryck, Lanthaler and Mishra, at whole numbers."""
    return exact(Fraction(max(in_width(d, q)), d), "exponent"), de_ryck_lanthaler_mishra(d, q) / d


def langer(d: Any, q: Any) -> Any:
    return 16 * q + 2 * d + 9


def guehring_raslan(d: Any, q: Any) -> Any:
    return 4 * d + 2 * q


@claim(source=POSTER, covers=poster.BY_WIDTH.step)
def table_from_theorem() -> Iterator[Statement]:
    """With `sqrt(L)` for `L`, each of the theorem's monomials has exponents no larger than those of
    `N^((6*q - 3)/d)*L^((3*q - 1)/d)` or of `N^2*L^(3/2)`, which the table lists."""
    d, q = for_all("d", "q", least=1)
    first, square, cube = ((n, depth * HALF) for n, depth in monomials(d, q))
    listed_first, listed_second = table_row(d, q)
    yield first[0] == listed_first[0]
    yield first[1] == listed_first[1]
    yield square[0] == listed_second[0]
    yield square[1] < listed_second[1]
    yield cube[0] < listed_second[0]
    yield cube[1] == listed_second[1]


@claim(source=POSTER, covers=poster.BY_WIDTH)
def slower_than_langer() -> Iterator[Statement]:
    """At fixed depth, the exponent `max((6*q - 3)/d, 2)` is below Langer's `(16*q + 2*d + 9)/d` for
    all `d` and `q`."""
    d, q = for_all("d", "q", least=1)
    for branch in in_width(d, q):
        yield branch < langer(d, q)


@claim(source=OURS, covers=poster.BY_WIDTH)
def no_faster_from_three_dimensions() -> Iterator[Statement]:
    """For all `d >= 3` and `q`, the exponent `max((6*q - 3)/d, 2)` is at most De Ryck, Lanthaler
    and Mishra's `(d + q^2)/2`, and below it unless `d = 3` and `q = 1`.

    The cases are `q >= 2`, then `q = 1` with `d >= 4`, then `q = 1` with `d >= 3`.
    """
    for d, q in (for_all("d", "q", least=(3, 2)), (*for_all("d", least=4), 1)):
        for branch in in_width(d, q):
            yield de_ryck_lanthaler_mishra(d, q) > branch
    (d,) = for_all("d", least=3)
    for branch in in_width(d, 1):
        yield de_ryck_lanthaler_mishra(d, 1) >= branch


@claim(source=OURS, covers=poster.BY_WIDTH.remark)
def slower_in_low_dimensions() -> Iterator[Statement]:
    """For `d = 1` and all `q >= 12`, and for `d = 2` and all `q >= 6`, the exponent is below that
    of De Ryck, Lanthaler and Mishra."""
    for d, least in ((1, 12), (2, 6)):
        (q,) = for_all("q", least=least)
        for branch in in_width(d, q):
            yield de_ryck_lanthaler_mishra(d, q) > branch


@claim(
    cases=[{"d": d, "q": q} for d, most in ((1, 11), (2, 5), (3, 1)) for q in range(1, most + 1)],
    source=OURS,
    covers=poster.BY_WIDTH.remark,
)
def exceptions(d: int, q: int) -> Statement:
    """In 17 cases of small `d` and `q`, the exponent is not below that of De Ryck, Lanthaler and
    Mishra. The two tie at (d, q) = (2, 5) and (3, 1).

    That agrees with the poster, which speaks of most cases.
    """
    own, other = exponents_at(d, q)
    return own == other if (d, q) in ((2, 5), (3, 1)) else own > other


@claim(source=OURS, covers=poster.BY_WEIGHTS.step)
def exponent_in_weights() -> Iterator[Statement]:
    """At `N = sqrt(W)` and `L = sqrt(W)`, the first table's bound has the exponent
    `max((9*q - 4)/(2*d), 7/4)` in `W`.

    The transcription of the second table has `3*q - 4` in place of `9*q - 4`.
    """
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    yield first == (9 * q - 4) * HALF
    yield second == d * Fraction(7, 4)


@claim(source=OURS, covers=poster.BY_WEIGHTS.remark)
def exponent_in_weights_is_loose() -> Iterator[Statement]:
    """At `L = 1` and `N = sqrt(W)`, the theorem gives the exponent `max((6*q - 3)/(2*d), 1)`, which
    is below `max((9*q - 4)/(2*d), 7/4)` for all `d` and `q`."""
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    for (of_width, _), branch in zip(monomials(d, q), (first, second, second)):
        yield of_width * HALF < branch


@claim(source=POSTER, covers=poster.BY_WEIGHTS)
def slower_than_guehring_raslan() -> Iterator[Statement]:
    """For all `d` and `q`, the exponent `max((9*q - 4)/(2*d), 7/4)` is below Gühring and Raslan's
    `4 + 2*q/d` exactly if `5*q < 8*d + 4`.

    The branch 7/4 is always below. The other falls short by `(8*d + 4 - 5*q)/(2*d)`, and falls
    short of 7/4 by `(7*d + 8 - 18*q)/(4*d)`. These are the poster's two conditions.
    """
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    yield second < guehring_raslan(d, q)
    yield 2 * (guehring_raslan(d, q) - first) == 8 * d + 4 - 5 * q
    yield 4 * (second - first) == 7 * d + 8 - 18 * q


@claim(source=OURS, covers=poster.BY_WEIGHTS.remark)
def ties_with_guehring_raslan() -> Iterator[Statement]:
    """The exponent ties with Gühring and Raslan's at `d = 5*t - 3` and `q = 8*t - 4`, for every
    `t >= 1`."""
    (t,) = for_all("t", least=1)
    d, q = 5 * t - 3, 8 * t - 4
    first, second = in_weights(d, q)
    yield first == guehring_raslan(d, q)
    yield second < first


def sensitivity_with_output_bias(width: Any, maps: int, bound: Any) -> Any:
    return sensitivity((*[width] * maps, 1), bound) + 1


@claim(maps=range(1, 9), source=OURS, covers=poster.FULL_ERROR.remark)
def parameter_sensitivity(maps: int) -> Iterator[Statement]:
    """For all whole `N` and `c` from 1 on, and each listed number `L` of affine maps, the
    layer-by-layer bound on the output's Lipschitz constant in the parameters lies between
    `L*N^L*c^(L - 1)` and `L*(N + 1)^L*c^(L - 1)`.

    Layers have at most `N` units, inputs lie in [0, 1], and no parameter exceeds `c`.
    """
    width, c = for_all("N", "c", least=1)
    constant = sensitivity_with_output_bias(width, maps, c)
    yield constant <= maps * (width + 1) ** maps * c ** (maps - 1)
    yield constant > maps * width**maps * c ** (maps - 1)


@claim(maps=(2, 4), c=(2, 1000), source=OURS, covers=poster.FULL_ERROR.remark)
def parameter_sensitivity_is_sharp(maps: int, c: int) -> Iterator[Statement]:
    """Lowering every parameter of a network of width `N = 2` from `c` by `eta = 2^-40` moves its
    output by between `L*N^L*c^(L - 1)*eta` and `L*(N + 1)^L*c^(L - 1)*eta`."""
    width, eta = 2, Fraction(1, 2**40)
    sizes = (*[width] * maps, 1)
    moved = sup_error(uniform(sizes, c), uniform(sizes, c - eta), on=unit_cube(width))
    yield moved <= maps * (width + 1) ** maps * c ** (maps - 1) * eta
    yield moved >= maps * width**maps * c ** (maps - 1) * eta


UNCHECKABLE = [
    uncheckable(
        poster.BY_WIDTH,
        "The column of errors absorbs logarithms into an exponent, and has no constant.",
    ),
    uncheckable(
        poster.FULL_ERROR,
        "No constants are stated. Where a power of `c` comes from, the sensitivity of a network to "
        "its parameters, is checked.",
    ),
]
