"""Layers written out as matrices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from verify.api.notation.numbers import (
    Number,
    to_list,
    to_point,
    to_real,
    to_reals,
    to_weight,
    to_whole,
)
from verify.kernel.errors import InputError, located
from verify.kernel.floats.operations import WHOLE_ACTIVATIONS, spelled
from verify.kernel.formula import ZERO, Formula, Real
from verify.kernel.network import ACTIVATIONS, Activation, Layer, Row
from verify.kernel.network_file import activation_name
from verify.kernel.parser import NAME, parse_formula


class WrittenLayer(NamedTuple):
    layer: Layer
    columns: int | None  # unknown if every row is sparse


def _is_formula(name: object) -> bool:
    return isinstance(name, str) and "z" in NAME.findall(name)


def of_formula(formula: Formula) -> Activation:
    named = (Activation(name) for name, meaning in ACTIVATIONS.items() if meaning == formula)
    return next(named, Activation.of(formula))


def of_own_formula(formula: Formula) -> Activation:
    """It takes a name only if that runs alike in floats: softplus avoids the overflow of exp(z)."""
    kind = of_formula(formula)
    is_alike = kind.name not in WHOLE_ACTIVATIONS and spelled(kind) == formula
    return kind if is_alike else Activation.of(formula)


def to_activation(name: str | None, slope: Number | None) -> Activation:
    """A name or a formula in z. With neither, a ReLU, which is leaky if it has a slope."""
    if name is not None and _is_formula(name) and slope is None:
        return of_own_formula(parse_formula(name, ["z"]))
    default = "relu" if slope is None else "leaky_relu"
    name = default if name is None else activation_name(name, "activation")
    if name != "leaky_relu":
        if slope is not None:
            raise InputError(f"{name} takes no slope; only leaky_relu does")
        return Activation(name)
    if slope is None:
        raise InputError("leaky_relu needs a slope")
    return Activation(name, to_weight(slope))


def _is_leaky(name: str) -> bool:
    return not _is_formula(name) and activation_name(name, "activation") == "leaky_relu"


def slope_for(name: str | None, slope: Number | None) -> Number | None:
    """Among several activations, one slope serves those that are leaky."""
    return slope if name is None or _is_leaky(name) else None


def to_row(weights: Mapping[int, Real]) -> Row:
    return tuple((column, weights[column]) for column in sorted(weights) if weights[column] != 0)


def layer(
    weights: Iterable[Any],
    bias: Iterable[Any] | Number | None = None,
    activation: str | Sequence[str] | None = None,
    *,
    slope: Number | None = None,
) -> WrittenLayer:
    """A layer with one row of `weights` per unit: a list, an array or a dict {column: weight}."""
    rows, lengths = [], set()
    for unit, given in enumerate(to_list(weights, "rows of weights")):
        with located(f"weights[{unit}]"):
            if isinstance(given, Mapping):
                rows.append(
                    to_row({to_whole(j, "a column", 0): to_real(w) for j, w in given.items()})
                )
            elif isinstance(given, Iterable) and not isinstance(given, str):
                entries = to_reals(given)
                lengths.add(len(entries))
                rows.append(tuple((j, w) for j, w in enumerate(entries) if w != 0))
            else:
                raise InputError("expected a row of weights")
            if len(lengths) > 1:
                raise InputError(f"the rows differ in length: {sorted(lengths)}")
    with located("bias"):
        biases = [ZERO] * len(rows) if bias is None else to_point(bias)
    with located("slope"):
        slope = None if slope is None else to_real(slope)
    if activation is None or isinstance(activation, str):
        activations = (to_activation(activation, slope),) * len(rows)
    else:
        names = to_list(activation, "names")
        activations = tuple(to_activation(name, slope_for(name, slope)) for name in names)
    return WrittenLayer(Layer(tuple(rows), tuple(biases), activations), min(lengths, default=None))
