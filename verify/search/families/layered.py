"""A family as dense layers of formulas: first ones, a block for each k = start..m + offset, last
ones.

`Repeated` is written so, and so were the families in certificates of format 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, located
from verify.kernel.families.family import Block, Line, Loop, Unit
from verify.kernel.fields import choice, fields, integer, items, text
from verify.kernel.formula import Call, Formula, Variable, call, substitute, variables_of
from verify.kernel.network import ACTIVATIONS
from verify.kernel.parser import NAME, parse_formula

HOMOGENEOUS = ("relu", "identity")
_SECTIONS = ("first", "block", "last")


class Template(NamedTuple):
    weights: tuple[tuple[Formula, ...], ...]
    bias: tuple[Formula, ...]
    activations: tuple[str, ...]

    def entries(self) -> Iterator[Formula]:
        return (entry for row in (*self.weights, self.bias) for entry in row if entry != 0)

    def sums(self, before: Sequence[str]) -> Iterator[Formula]:
        for row, bias in zip(self.weights, self.bias):
            read = ((w, Variable(name)) for w, name in zip(row, before) if w != 0)
            terms = [x if w == 1 else Call("*", (w, x)) for w, x in read]
            terms += [bias] if bias != 0 or not terms else []  # type: ignore[list-item]
            yield terms[0] if len(terms) == 1 else Call("+", tuple(terms))


@dataclass(frozen=True)
class Layered:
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
        if self.least + self.offset < self.start - 1:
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

    def program(self, state: Sequence[str], inputs: Sequence[str] = ()) -> Block:
        """`state` names the outputs of the block."""
        taken = {*state, *inputs, self.index, self.parameter}
        fresh = (name for name in map("u{}".format, count(1)) if name not in taken)
        shift = {self.index: _plus(self.index, self.start - 1)}

        def spelled(
            templates: Sequence[Template], before: Sequence[str]
        ) -> tuple[list[Line], Sequence[str]]:
            lines: list[Line] = []
            for template in templates:
                own = [next(fresh) for _ in template.bias]
                for name, kind, z in zip(own, template.activations, template.sums(before)):
                    activation = substitute(ACTIVATIONS[kind], {"z": Variable("_1")})
                    lines.append(Unit(name, activation, (substitute(z, shift),)))
                before = own
            return lines, before

        def sizes(templates: Sequence[Template]) -> tuple[int, ...]:
            return tuple(len(each.bias) for each in templates)

        given = tuple(inputs) or tuple(next(fresh) for _ in range(self.inputs))
        (first, entry), (inner, after) = spelled(self.first, given), spelled(self.block, state)
        body = Block(tuple(state), tuple(inner), tuple(map(Variable, after)), sizes(self.block))
        times, ends = (
            _plus(self.parameter, self.offset - self.start + 1),
            [next(fresh) for _ in state],
        )
        loop = Loop(tuple(ends), tuple(map(Variable, entry)), body, self.index, times)
        last, before = spelled(self.last[:-1], ends)
        layers = (*sizes(self.first), 1, *sizes(self.last[:-1]))
        return Block(given, (*first, loop, *last), tuple(self.last[-1].sums(before)), layers)


def _plus(name: str, number: int) -> Formula:
    return call("+", Variable(name), mpq(number)) if number else Variable(name)


def read_layered(document: object) -> Layered:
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
        return Layered(first, block, last, names[0], start, names[1], offset, least)
