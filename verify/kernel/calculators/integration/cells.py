"""The integral of a wave over a box or a polytope."""

from collections.abc import Sequence
from functools import lru_cache
from math import comb, factorial, prod

from gmpy2 import mpq

from verify.kernel.balls import from_fmpq
from verify.kernel.calculators.integration.closed import UNITY, Closed, exponential, inverse, total
from verify.kernel.calculators.integration.waves import Powers, Wave
from verify.kernel.errors import TooLarge
from verify.kernel.formula import ONE, ZERO
from verify.kernel.piecewise.polytope import Cell, Point, dot, simplices
from verify.kernel.polynomial import on_simplex

MOST_BARYCENTRIC_TERMS = 5000


def over_box(wave: Wave, box: Sequence[tuple[Closed, Closed]]) -> Closed:
    """Each term is a product over the axes, so the dimension costs little."""
    terms = []
    for (powers, z), c in wave.items():
        factors = [_over_interval(*axis, *ends) for axis, ends in zip(zip(powers, z[1:]), box)]
        if all(factors):
            terms.append(prod(factors, start=c * exponential(z[0])))
    return total(terms)


@lru_cache(maxsize=2**14)
def _over_interval(power: int, z: Closed, low: Closed, high: Closed) -> Closed:
    """The integral of x^power exp(z x), by parts."""

    def antiderivative(x: Closed) -> Closed:
        if not z:
            return prod([x] * power, start=x).scaled(ONE / (power + 1))
        value, monomial = inverse(z), UNITY
        for m in range(1, power + 1):
            monomial *= x
            value = (monomial - value.scaled(mpq(m))) * inverse(z)
        return value * exponential(z * x)

    return antiderivative(high) - antiderivative(low)


def over_cell(wave: Wave, cell: Cell) -> Closed:
    """By the Hermite-Genocchi formula, on each simplex of a triangulation.

    In barycentric coordinates s, the integral of prod s_i^(n_i) * exp(sum s_i t_i) is prod n_i!
    times the divided difference of exp at the t_i, each taken n_i + 1 times.
    """
    terms = []
    at_vertices = {
        z: [total(c.scaled(x) for c, x in zip(z, row)) for row in cell.rows] for _, z in wave
    }
    for simplex in simplices(cell):
        vertices = [cell.rows[i] for i in simplex]
        jacobian = _jacobian(vertices)
        for (powers, z), c in wave.items():
            parts = []
            for counts, weight in _barycentric(powers, vertices).items():
                nodes: dict[Closed, int] = {}
                for i, count in zip(simplex, counts):
                    nodes[at_vertices[z][i]] = nodes.get(at_vertices[z][i], 0) + count + 1
                scale = jacobian * weight * prod(map(factorial, counts))
                parts.append(_divided_difference(tuple(nodes.items())).scaled(scale))
            terms.append(c * total(parts))
    return total(terms)


def affine_product(left: Sequence[mpq], right: Sequence[mpq], cell: Cell) -> mpq:
    """The integral of the product of two rational affine functions: the case of two ReLUs."""
    a, b = ([dot(form, row) for row in cell.rows] for form in (left, right))
    integral = ZERO
    for simplex in simplices(cell):
        u, v = [a[i] for i in simplex], [b[i] for i in simplex]
        moments = dot(u, v) + sum(u, ZERO) * sum(v, ZERO)
        integral += _jacobian([cell.rows[i] for i in simplex]) * moments
    return integral / factorial(cell.dimension + 2)


def _jacobian(vertices: Sequence[Point]) -> mpq:
    """d! times the volume of a simplex."""
    edges = [[x - y for x, y in zip(row[1:], vertices[0][1:])] for row in vertices[1:]]
    determinant = ONE
    while edges:
        pivot = edges.pop(next(i for i, edge in enumerate(edges) if edge[0]))
        determinant *= pivot[0]
        edges = [[x - e[0] / pivot[0] * y for x, y in zip(e[1:], pivot[1:])] for e in edges]
    return abs(determinant)


def _barycentric(powers: Powers, vertices: Sequence[Point]) -> dict[Powers, mpq]:
    """The monomial x^powers as a polynomial in the weights of the vertices."""
    if comb(sum(powers) + len(powers), len(powers)) > MOST_BARYCENTRIC_TERMS:
        raise TooLarge(f"degree {sum(powers)} is too high for a cell of dimension {len(powers)}")
    monomial = tuple(axis for axis, power in enumerate(powers, 1) for _ in range(power))
    terms = on_simplex({monomial: ONE}, vertices, len(monomial)).terms()
    return {tuple(map(int, counts)): from_fmpq(c) for counts, c in terms}


@lru_cache(maxsize=2**14)
def _divided_difference(nodes: tuple[tuple[Closed, int], ...]) -> Closed:
    """Of exp, at distinct nodes with their multiplicities."""
    row = [node for node, times in nodes for _ in range(times)]
    table = list(map(exponential, row))
    for order in range(1, len(row)):
        table = [
            table[i].scaled(ONE / order)
            if row[i] is row[i + order]
            else (table[i + 1] - table[i]) * inverse(row[i + order] - row[i])
            for i in range(len(row) - order)
        ]
    return table[0]
