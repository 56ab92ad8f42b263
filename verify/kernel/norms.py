"""The norms. Rules go by these fields, so a norm that is made of them is one entry here."""

import re
from functools import lru_cache
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import InputError, quoted
from verify.kernel.functions import INFINITY, Extended

HIGHEST_ORDER, LARGEST_P = 32, 1000


class Norm(NamedTuple):
    """Taken over the partial derivatives of the `orders`, 0 being the function itself: the largest
    supremum of sign * derivative or, for finite p, the p-th root of the sum of the integrals of
    |derivative|^p. A norm with no orders is none of this kind, and has rules of its own.

    `signs` and `pointwise` are for suprema of the function itself, and `euclidean` for those of its
    first derivatives.
    """

    text: str  # as a statement shows it
    orders: tuple[int, ...] = (0,)
    p: Extended = INFINITY
    signs: tuple[int, ...] = (1, -1)  # the value of (-1,) is shown negated, as an infimum
    pointwise: bool = False  # single points count; otherwise sets of measure zero do not
    euclidean: bool = False  # the derivatives are one vector, and its length counts

    @property
    def is_signed(self) -> bool:
        return len(self.signs) == 1

    @property
    def is_infimum(self) -> bool:
        return self.signs == (-1,)


NORMS = {
    "sup": Norm("sup |{}|", pointwise=True),
    "max": Norm("max ({})", signs=(1,), pointwise=True),
    "min": Norm("min ({})", signs=(-1,), pointwise=True),
    "esssup": Norm("ess sup |{}|"),
    "essmax": Norm("ess sup ({})", signs=(1,)),
    "essmin": Norm("ess inf ({})", signs=(-1,)),
    "l1": Norm("L1 norm of {}", p=mpq(1)),
    "l2": Norm("L2 norm of {}", p=mpq(2)),
    "lipschitz": Norm("Lipschitz constant of {}", (1,), euclidean=True),
    "partial": Norm("largest partial derivative of {}", (1,)),
    "w1inf": Norm("W^(1,inf) norm of {}", (0, 1)),
    "variation": Norm("total variation of the derivative of {}", ()),
    "pieces": Norm("number of pieces of {}", ()),
    "rnorm": Norm("R-norm of {}", ()),
}
_FAMILY = re.compile(r"(?:l|w([1-9][0-9]{0,8}),)(inf|[1-9][0-9]{0,8}(?:/[1-9][0-9]{0,8})?)")


def sobolev_name(order: int, p: Extended) -> str:
    """Order 0 is the L^p norm."""
    if p == INFINITY and order < 2:
        return ("sup", "w1inf")[order]
    return f"w{order},{p}" if order else f"l{p}"


@lru_cache(maxsize=256)
def norm_named(name: str) -> Norm:
    """One of the table, or as `sobolev_name` writes it: l3/2, w2,inf."""
    if name in NORMS:
        return NORMS[name]
    if not (match := _FAMILY.fullmatch(name)):
        known = f"{', '.join(NORMS)}, and the likes of l3/2 and w2,inf"
        raise InputError(f"unknown norm {quoted(name)}; known: {known}")
    order, p = int(match[1] or 0), INFINITY if match[2] == "inf" else mpq(match[2])
    if order > HIGHEST_ORDER or not (1 <= p <= LARGEST_P or p == INFINITY):
        raise InputError(f"p runs from 1 to {LARGEST_P} or is inf; orders up to {HIGHEST_ORDER}")
    if (usual := sobolev_name(order, p)) != name:
        raise InputError(f"the norm {name} is written {usual}")
    text = f"W^({order},{p}) norm of {{}}" if order else f"L^({p}) norm of {{}}"
    return Norm(text, tuple(range(order + 1)), p)
