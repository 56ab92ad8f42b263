"""A network as smaller networks, joined by wires.

The inputs are the first wires, from 0. Each use of a part adds one wire for each of its outputs.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from verify.kernel.algebra import Algebra
from verify.kernel.errors import InputError
from verify.kernel.fields import Json, integer, items, real
from verify.kernel.formula import Real
from verify.kernel.network import Net, Row

T = TypeVar("T")
Affine: TypeAlias = tuple[Row, Real]  # weights of wires, and a constant


class Wiring(NamedTuple):
    parts: tuple[Net, ...]
    uses: tuple[tuple[int, tuple[Affine, ...]], ...]  # a part's number, and its arguments
    outputs: tuple[Affine, ...]

    def run(
        self, algebra: Algebra[T], inputs: Sequence[T], through: Callable[[int, list[T]], list[T]]
    ) -> list[T]:
        """`through` gives a part's outputs, from its number and its arguments."""
        wires = list(inputs)
        for number, arguments in self.uses:
            wires += through(number, [algebra.affine(*each, wires) for each in arguments])
        return [algebra.affine(*output, wires) for output in self.outputs]


def _write_affine(affine: Affine) -> list[object]:
    return [str(affine[1]), *([wire, str(weight)] for wire, weight in affine[0])]


def write_wires(wiring: Wiring) -> Json:
    return {
        "uses": [[number, *map(_write_affine, arguments)] for number, arguments in wiring.uses],
        "outputs": list(map(_write_affine, wiring.outputs)),
    }


def _read_affine(document: object, wires: int) -> Affine:
    constant, *terms = items(document, "wires") or [0]
    pairs = (items(term, "wires", 2) for term in terms)
    row = tuple((integer(wire, "wires", 0, wires - 1), real(c, "wires")) for wire, c in pairs)
    return row, real(constant, "wires")


def read_wires(step: Json, parts: Sequence[Net], inputs: int) -> Wiring:
    wires, uses = inputs, list[tuple[int, tuple[Affine, ...]]]()
    for entry in items(step["uses"], "uses"):
        given, *arguments = items(entry, "uses") or [None]
        part = parts[number := integer(given, "uses", 0, len(parts) - 1)]
        if len(arguments) != part.inputs:
            raise InputError(f"uses[{len(uses)}]: the wrong number of arguments")
        uses.append((number, tuple(_read_affine(argument, wires) for argument in arguments)))
        wires += part.outputs
    outputs = tuple(_read_affine(output, wires) for output in items(step["outputs"], "outputs"))
    return Wiring(tuple(parts), tuple(uses), outputs)
