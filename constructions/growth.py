"""How fast the parameters of approximating networks grow: the comparisons on Holler and Morina's
poster, for every dimension d and smoothness q.

They compare upper bounds, not true growth, and the other results' exponents are taken as the poster
gives them. Each exponent is multiplied by d here, which makes every comparison polynomial.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from constructions._sources import POSTER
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


@claim(source=POSTER, covers="D1")
def table_from_theorem() -> Iterator[Statement]:
    """The table's bound N^((6q-3)/d) L^((3q-1)/d) or N^2 L^(3/2) follows from the theorem's by
    writing L^(1/2) for L. The second term improves to N^2 L^(1/2) + N L^(3/2)."""
    d, q = for_all("d", "q", least=1)
    first, square, cube = ((n, depth * HALF) for n, depth in monomials(d, q))
    listed_first, listed_second = table_row(d, q)
    yield first[0] == listed_first[0]
    yield first[1] == listed_first[1]
    yield square[0] == listed_second[0]
    yield square[1] < listed_second[1]
    yield cube[0] < listed_second[0]
    yield cube[1] == listed_second[1]


@claim(source=POSTER, covers="D2")
def slower_than_langer() -> Iterator[Statement]:
    """At fixed depth, the exponent max((6q - 3)/d, 2) is below Langer's (16q + 2d + 9)/d for all
    d and q."""
    d, q = for_all("d", "q", least=1)
    for branch in in_width(d, q):
        yield branch < langer(d, q)


@claim(source=POSTER, covers="D2", erratum="informal", corrected="no_faster_from_three_dimensions")
def slower_from_three_dimensions_as_stated() -> Statement:
    """For d >= 3 the parameters grow more slowly than those of De Ryck, Lanthaler and Mishra.

    Read strictly, this fails at d = 3 and q = 1, where both exponents are 2, and nowhere else.
    """
    d, q = 3, 1
    own, other = exponents_at(d, q)
    return own < other


@claim(source=POSTER, covers="D2")
def no_faster_from_three_dimensions() -> Iterator[Statement]:
    """For all d >= 3 and q, max((6q - 3)/d, 2) <= (d + q^2)/2, and strictly unless (d, q) = (3, 1).

    The cases are q >= 2, then q = 1 with d >= 4, then q = 1 with d >= 3.
    """
    s, t = for_all("s", "t", least=1)
    for d, q in ((s + 2, t + 1), (s + 3, 1)):
        for branch in in_width(d, q):
            yield de_ryck_lanthaler_mishra(d, q) > branch
    for branch in in_width(s + 2, 1):
        yield de_ryck_lanthaler_mishra(s + 2, 1) >= branch


@claim(source=POSTER, covers="D2")
def slower_in_low_dimensions() -> Iterator[Statement]:
    """For d = 1 and all q >= 12, and for d = 2 and all q >= 6, the exponent is below that of
    De Ryck, Lanthaler and Mishra."""
    for d, least in ((1, 12), (2, 6)):
        (q,) = for_all("q", least=least)
        for branch in in_width(d, q):
            yield de_ryck_lanthaler_mishra(d, q) > branch


@claim(
    cases=[{"d": d, "q": q} for d, most in ((1, 11), (2, 5), (3, 1)) for q in range(1, most + 1)],
    source=POSTER,
    covers="D2",
)
def exceptions(d: int, q: int) -> Statement:
    """In the 17 cases that remain, the exponents tie at (d, q) = (2, 5) and (3, 1), and otherwise
    that of De Ryck, Lanthaler and Mishra is the smaller."""
    own, other = exponents_at(d, q)
    return own == other if (d, q) in ((2, 5), (3, 1)) else own > other


@claim(source=POSTER, covers="D3")
def exponent_in_weights() -> Iterator[Statement]:
    """With W non-zero weights, the table's row at N = L = W^(1/2) grows as W^e, where
    e = max((9q - 4)/(2d), 7/4)."""
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    yield first == (9 * q - 4) * HALF
    yield second == d * Fraction(7, 4)


@claim(source=POSTER, covers="D3")
def exponent_in_weights_is_loose() -> Iterator[Statement]:
    """The theorem at L = 1 and N = W^(1/2) gives max((6q - 3)/(2d), 1), which is below e for all
    d and q."""
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    for (of_width, _), branch in zip(monomials(d, q), (first, second, second)):
        yield of_width * HALF < branch


@claim(source=POSTER, covers="D4")
def slower_than_guehring_raslan() -> Iterator[Statement]:
    """For all d and q, e is below Guehring and Raslan's 4 + 2q/d exactly if 5q < 8d + 4. The
    poster's conditions follow: it is if 18q <= 7d + 8, and otherwise only if 5q <= 8d + 4.

    The branch 7/4 is always below. The other falls short by (8d + 4 - 5q)/(2d), and falls short of
    7/4 by (7d + 8 - 18q)/(4d).
    """
    d, q = for_all("d", "q", least=1)
    first, second = in_weights(d, q)
    yield second < guehring_raslan(d, q)
    yield 2 * (guehring_raslan(d, q) - first) == 8 * d + 4 - 5 * q
    yield 4 * (second - first) == 7 * d + 8 - 18 * q


@claim(source=POSTER, covers="D4")
def ties_with_guehring_raslan() -> Iterator[Statement]:
    """The two exponents tie at (d, q) = (5t - 3, 8t - 4) for every t >= 1."""
    (t,) = for_all("t", least=1)
    d, q = 5 * t - 3, 8 * t - 4
    first, second = in_weights(d, q)
    yield first == guehring_raslan(d, q)
    yield second < first


def sensitivity_with_output_bias(width: Any, maps: int, bound: Any) -> Any:
    return sensitivity((*[width] * maps, 1), bound) + 1


@claim(maps=range(1, 9), source=POSTER, covers="D5")
def parameter_sensitivity(maps: int) -> Iterator[Statement]:
    """For all whole N, c >= 1 and each L that is listed: with L affine maps, layers of at most N
    units, inputs in [0, 1] and parameters up to c, the layer-by-layer bound on the output's
    Lipschitz constant in the parameters lies between L N^L c^(L-1) and L (N + 1)^L c^(L-1)."""
    width, c = for_all("N", "c", least=1)
    constant = sensitivity_with_output_bias(width, maps, c)
    yield constant <= maps * (width + 1) ** maps * c ** (maps - 1)
    yield constant > maps * width**maps * c ** (maps - 1)


@claim(maps=(2, 4), c=(2, 1000), source=POSTER, covers="D5")
def parameter_sensitivity_is_sharp(maps: int, c: int) -> Iterator[Statement]:
    """The power of c is sharp: lowering every parameter of a network of width N = 2 from c by
    eta = 2^-40 moves its output by between L N^L c^(L-1) eta and L (N + 1)^L c^(L-1) eta."""
    width, eta = 2, Fraction(1, 2**40)
    sizes = (*[width] * maps, 1)
    moved = sup_error(uniform(sizes, c), uniform(sizes, c - eta), on=unit_cube(width))
    yield moved <= maps * (width + 1) ** maps * c ** (maps - 1) * eta
    yield moved >= maps * width**maps * c ** (maps - 1) * eta


UNCHECKABLE = [
    uncheckable(
        "D1, the error column",
        "It absorbs logarithms into an exponent 1 + epsilon, and has no explicit constant.",
    ),
    uncheckable(
        "D5, the error of the trained network",
        "No constants are stated. As transcribed, the names of the last two terms look swapped: "
        "random starts govern optimization, and samples generalization. The source of the power of "
        "c, the sensitivity to the parameters, is checked.",
    ),
]
