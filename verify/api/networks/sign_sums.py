"""Networks of up to 2^d ridge functions, held without building them."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal

from gmpy2 import mpq

from verify.api.networks.network import Network
from verify.api.notation.numbers import Number, to_real
from verify.kernel.calculators.finite.signs import MOST_DIMENSIONS, Ensemble, Weights
from verify.kernel.errors import Inapplicable, InputError, quoted
from verify.kernel.formula import ZERO
from verify.kernel.network import RELU_DERIVATIVE


def to_dimension(value: object) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= MOST_DIMENSIONS:
        raise InputError(f"expected a dimension from 1 to {MOST_DIMENSIONS}, found {quoted(value)}")
    return int(value)


class SignSum:
    """f(x) = the sum of c(w) * profile(w.x) over the sign vectors w in {-1, 1}^d.

    `profile` is a network with one input, one hidden layer and one output. `weights` gives c:
    "parity" for the product of w's signs, a dict {w: rational} that is 0 elsewhere, or 2^d integers
    whose i-th belongs to the w that is -1 where i has a bit set.
    """

    def __init__(
        self,
        profile: Network,
        dimension: int,
        weights: Literal["parity"] | Mapping[Any, Number] | Iterable[int] = "parity",
    ) -> None:
        shape = isinstance(profile, Network) and (
            profile.net.inputs,
            len(profile.net.hidden),
            len(profile.net.layers),
            profile.net.outputs,
        )
        if shape != (1, 1, 2, 1):
            raise InputError(
                "the profile needs one input, one hidden layer and one affine output; "
                f"found {quoted(profile)}"
            )
        if RELU_DERIVATIVE in profile.net.activations:
            raise InputError("the profile is a derivative that jumps, and has no value at a kink")
        dimension = to_dimension(dimension)
        self.ensemble = Ensemble(dimension, profile.net, _weights(weights, dimension))

    def __repr__(self) -> str:
        return f"<SignSum: {self.ensemble.inputs} input(s)>"

    def network(self) -> Network:
        """The same function with all its units: the profile's, once for each w with c(w) != 0."""
        try:
            return Network.of(self.ensemble.expanded())
        except Inapplicable as refusal:
            raise InputError(str(refusal)) from None


def _weights(given: object, dimension: int) -> Weights:
    if isinstance(given, str) and given == "parity":
        return "parity"
    if isinstance(given, Mapping):
        weights: dict[int, mpq] = {}
        for signs, value in given.items():
            if not isinstance(c := to_real(value), mpq):
                raise InputError(f"weights: {c} is irrational; put such a factor in the profile")
            index = _index(signs, dimension)
            weights[index] = weights.get(index, ZERO) + c
        return weights
    entries = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(entries, Iterable) and not isinstance(entries, str | set | frozenset):
        integers = tuple(entries)
        if len(integers) == 2**dimension and set(map(type, integers)) == {int}:
            return integers
    raise InputError(
        f'weights: expected "parity", a dict or 2^{dimension} integers; found {quoted(given)}'
    )


def _index(signs: object, dimension: int) -> int:
    if not (isinstance(signs, tuple) and len(signs) == dimension and set(signs) <= {1, -1}):
        raise InputError(f"weights: {quoted(signs)} is not a tuple of {dimension} signs, 1 or -1")
    return sum(1 << j for j, sign in enumerate(signs) if sign == -1)
