"""A family of networks as data: first layers, a block for each k = start..m + offset, last layers.

Every member is built from this data, so a proof about the data is about those very networks.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, located
from verify.kernel.fields import Json, choice, fields, integer, items, text
from verify.kernel.formula import Formula, Real, bits, substitute, variables_of
from verify.kernel.network import Activation, Layer, Net
from verify.kernel.parser import NAME, parse_formula
from verify.kernel.reals import simplified

HOMOGENEOUS = ("relu", "identity")
_SECTIONS = ("first", "block", "last")


class Template(NamedTuple):
    """A dense layer whose entries are formulas."""

    weights: tuple[tuple[Formula, ...], ...]
    bias: tuple[Formula, ...]
    activations: tuple[str, ...]

    def entries(self) -> Iterator[Formula]:
        return (entry for row in (*self.weights, self.bias) for entry in row if entry != 0)

    def at(self, values: Mapping[str, mpq]) -> Layer:
        def number(entry: Formula) -> Real:
            return (
                entry if type(entry) is mpq else simplified(cast(Real, substitute(entry, values)))
            )

        rows = (((j, number(w)) for j, w in enumerate(row) if w != 0) for row in self.weights)
        return Layer(
            tuple(tuple(pair for pair in row if pair[1] != 0) for row in rows),
            tuple(map(number, self.bias)),
            tuple(map(Activation, self.activations)),
        )


@dataclass(frozen=True)
class Scheme:
    first: tuple[Template, ...]
    block: tuple[Template, ...]
    last: tuple[Template, ...]
    index: str
    start: int
    parameter: str
    offset: int
    least: int

    def __post_init__(self) -> None:
        if not (self.block and self.last and set(self.last[-1].activations) == {"identity"}):
            raise InputError(
                "a family needs a block, and last layers that end in an identity layer"
            )
        if self.index == self.parameter or not all(
            map(NAME.fullmatch, (self.index, self.parameter))
        ):
            raise InputError("the index and the parameter need two different names")
        if self.repeats(self.least) < 0:
            raise InputError(
                f"at {self.parameter} = {self.least} the range of {self.index} runs backwards"
            )
        for template in (*self.first, *self.last):
            if any(self.index in variables_of(entry) for entry in template.entries()):
                raise InputError(f"only the block may use {self.index}")
        layers = (*self.first, *self.block, *self.block, *self.last)
        if not all(
            each.weights and len(each.weights) == len(each.bias) == len(each.activations)
            for each in layers
        ):
            raise InputError("each layer needs units, with one bias and one activation for each")
        sizes = [self.inputs, *(len(each.bias) for each in layers)]
        if any(len(row) != size for each, size in zip(layers, sizes) for row in each.weights):
            raise InputError("each row needs one weight for each unit of the layer before it")

    @property
    def inputs(self) -> int:
        return len((*self.first, *self.block)[0].weights[0])

    def repeats(self, value: int) -> int:
        return value + self.offset - self.start + 1

    def before_last(self, value: int) -> list[Layer]:
        if value < self.least:
            raise InputError(f"{self.parameter} must be at least {self.least}, not {value}")
        if self.repeats(value) * sum(len(each.bias) for each in self.block) > limits.UNITS:
            raise InputError(f"a network may have at most {limits.UNITS} units")
        fixed = {self.parameter: mpq(value)}
        indices = range(self.start, value + self.offset + 1)

        def blocks(chosen: Sequence[int]) -> list[Layer]:
            return [t.at({**fixed, self.index: mpq(k)}) for k in chosen for t in self.block]

        # Sizes are about linear in the index, so the two ends tell, before the rest is built.
        ends = blocks([*indices[:1], *indices[-1:]])
        weights = (w for layer in ends for row in layer.rows for _, w in row)
        numbers = (*weights, *(bias for layer in ends for bias in layer.bias))
        size = sum(bits(number) for number in numbers if isinstance(number, mpq))
        if len(indices) * size > 2 * limits.NETWORK_BITS:
            raise InputError(f"the network's numbers would pass {limits.NETWORK_BITS} bits in all")
        return [*(template.at(fixed) for template in self.first), *blocks(indices)]

    def network(self, value: int) -> Net:
        last = [template.at({self.parameter: mpq(value)}) for template in self.last]
        return Net(self.inputs, (*self.before_last(value), *last))


def write_scheme(scheme: Scheme) -> Json:
    def written(template: Template) -> Json:
        return {
            "weights": [list(map(str, row)) for row in template.weights],
            "bias": list(map(str, template.bias)),
            "activation": list(template.activations),
        }

    return {k: list(map(written, v)) if k in _SECTIONS else v for k, v in vars(scheme).items()}


def read_scheme(document: object) -> Scheme:
    top = fields(document, "family", "first block last index start parameter offset least")
    names = text(top["index"], "index"), text(top["parameter"], "parameter")

    def formulas(value: object) -> tuple[Formula, ...]:
        return tuple(parse_formula(text(entry, "entry"), names) for entry in items(value, "row"))

    def template(value: object) -> Template:
        layer = fields(value, "layer", "weights bias activation")
        kinds = (choice(a, "activation", HOMOGENEOUS) for a in items(layer["activation"], "layer"))
        weights = tuple(map(formulas, items(layer["weights"], "weights")))
        return Template(weights, formulas(layer["bias"]), tuple(kinds))

    with located("family"):
        first, block, last = (tuple(map(template, items(top[s], s))) for s in _SECTIONS)
        start, offset, least = (
            integer(top[name], name, -limits.UNITS, limits.UNITS)
            for name in ("start", "offset", "least")
        )
        return Scheme(first, block, last, names[0], start, names[1], offset, least)
