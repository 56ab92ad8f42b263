"""Orthogonal projection onto a span whose Gram matrix is rational, by exact elimination."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from gmpy2 import mpq

from verify.kernel.calculators.integration.closed import Closed, total
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO, Call, Real
from verify.kernel.piecewise.polytope import dot

V = TypeVar("V")
_MOST_EXPANDED_TERMS = 12  # a longer sum is squared as it stands


class Basis(Generic[V]):
    """Independent vectors g_k with the factors of their Gram matrix, G = L D L^T.

    The vectors u_k = g_k - sum_{j<k} L_kj u_j are orthogonal, with squared norms D_k.
    """

    def __init__(self, inner: Callable[[V, V], Closed]) -> None:
        self.inner = inner
        self.vectors: list[V] = []
        self.lower: list[list[mpq]] = []
        self.diagonal: list[mpq] = []

    def add(self, vector: V) -> bool:
        """Take `vector` in, unless it lies in the span already."""
        products: list[mpq] = []  # with each u_k
        for known, row in zip(self.vectors, self.lower):
            products.append(self._rational(vector, known) - dot(row, products))
        row = [product / norm for product, norm in zip(products, self.diagonal)]
        norm = self._rational(vector, vector) - dot(row, products)
        if norm:
            self.vectors.append(vector)
            self.lower.append(row)
            self.diagonal.append(norm)
        return bool(norm)

    def _rational(self, u: V, v: V) -> mpq:
        if (product := self.inner(u, v).rational) is None:
            raise InputError(
                "the Gram matrix of the features must be rational; scaling a feature keeps the "
                "span, so write each ReLU with rational weights"
            )
        return product


class Projection(Generic[V]):
    """The point nearest to `target` in the span of `basis`, which may go on growing."""

    def __init__(self, basis: Basis[V], target: V) -> None:
        self._basis, self._target = basis, target
        self._products: list[Closed] = []  # with each u_k
        self._expanded = basis.inner(target, target)
        self._squares: list[Real] = []

    def _catch_up(self) -> None:
        basis = self._basis
        for k in range(len(self._products), len(basis.vectors)):
            product = basis.inner(self._target, basis.vectors[k])
            product -= total(_scaled(self._products, basis.lower[k]))
            self._products.append(product)
            if len(product.terms) <= _MOST_EXPANDED_TERMS:
                self._expanded -= (product * product).scaled(ONE / basis.diagonal[k])
            else:
                square = Call("^", (product.formula(), mpq(2)))
                self._squares.append(-(square * (ONE / basis.diagonal[k])))

    def squared_distance(self) -> Real:
        """|f|^2 - sum <f, u_k>^2 / D_k, which is |f|^2 - v^T G^-1 v."""
        self._catch_up()
        return sum(self._squares, ZERO) + self._expanded.formula()

    def coefficients(self) -> list[Real]:
        """The weight of each vector of the basis in the nearest point."""
        self._catch_up()
        basis = self._basis
        weights = list(_scaled(self._products, [ONE / norm for norm in basis.diagonal]))
        for k in reversed(range(len(weights))):
            weights[:k] = [w - weights[k].scaled(c) for w, c in zip(weights, basis.lower[k])]
        return [weight.formula() for weight in weights]


def _scaled(values: Sequence[Closed], factors: Sequence[mpq]) -> Iterator[Closed]:
    return (value.scaled(factor) for value, factor in zip(values, factors))
