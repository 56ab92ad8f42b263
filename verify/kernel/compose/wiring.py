"""A network as blocks and single units, joined by wires.

Wire 0 is the constant 1 and the inputs follow. Each part adds one wire per output.
"""

from typing import NamedTuple, TypeAlias

from verify.kernel.compose.sameness import Namer
from verify.kernel.errors import InputError, located
from verify.kernel.fields import Json, fields, integer, items, rational, text
from verify.kernel.formula import ONE, Formula
from verify.kernel.network import RELU, Net
from verify.kernel.network_file import read_network, write_network
from verify.kernel.nodes import CONSTANT, Form, combined
from verify.kernel.parser import parse_formula

Affine: TypeAlias = Form  # over wires


class Block(NamedTuple):
    """A network, and formulas that it is said to approximate. How well is for lemmas to show."""

    name: str
    network: Net
    variables: tuple[str, ...]
    formulas: tuple[Formula, ...]


class Use(NamedTuple):
    """Block number `block` applied to `arguments`; with None, a ReLU of the one argument."""

    block: int | None
    arguments: tuple[Affine, ...]


class Wiring(NamedTuple):
    blocks: tuple[Block, ...]
    uses: tuple[Use, ...]
    outputs: tuple[Affine, ...]

    def require_rebuilds(self, net: Net, namer: Namer) -> None:
        wires = [{CONSTANT: ONE}, *namer.inputs]

        def value(affine: Affine) -> Form:
            return combined((c, wires[wire]) for wire, c in affine.items())

        for block, arguments in self.uses:
            values = list(map(value, arguments))
            if block is None:
                wires.append(namer.unit(RELU, values[0]))
            else:
                wires += namer.network(self.blocks[block].network, values)
        namer.require_same(net, list(map(value, self.outputs)), "the blocks and their wiring")


def _write_affine(affine: Affine) -> list[list[object]]:
    return [[wire, str(c)] for wire, c in sorted(affine.items())]


def write_wiring(wiring: Wiring) -> Json:
    return {
        "blocks": [
            {
                "name": block.name,
                "variables": list(block.variables),
                "formulas": list(map(str, block.formulas)),
                "network": write_network(block.network),
            }
            for block in wiring.blocks
        ],
        "uses": [[block, *map(_write_affine, arguments)] for block, arguments in wiring.uses],
        "outputs": list(map(_write_affine, wiring.outputs)),
    }


def _read_block(document: object) -> Block:
    block = fields(document, "block", "name variables formulas network")
    with located("block"):
        network = read_network(block["network"])
    names = tuple(
        text(n, "variables") for n in items(block["variables"], "variables", network.inputs)
    )
    formulas = items(block["formulas"], "formulas", network.outputs)
    parsed = tuple(parse_formula(text(formula, "formulas"), names) for formula in formulas)
    return Block(text(block["name"], "name"), network, names, parsed)


def _read_affine(document: object, wires: int) -> Affine:
    pairs = (items(pair, "wires", 2) for pair in items(document, "wires"))
    return combined(
        (rational(c, "wires"), {integer(wire, "wires", 0, wires - 1): ONE}) for wire, c in pairs
    )


def read_wiring(document: object, inputs: int) -> Wiring:
    top = fields(document, "wiring", "blocks uses outputs")
    blocks, wires = tuple(map(_read_block, items(top["blocks"], "blocks"))), inputs + 1
    uses: list[Use] = []
    for entry in items(top["uses"], "uses"):
        given, *arguments = items(entry, "uses") or [None]
        block = None if given is None else integer(given, "uses", 0, len(blocks) - 1)
        if len(arguments) != (1 if block is None else blocks[block].network.inputs):
            raise InputError(f"uses[{len(uses)}]: the wrong number of arguments")
        uses.append(Use(block, tuple(_read_affine(argument, wires) for argument in arguments)))
        wires += 1 if block is None else blocks[block].network.outputs
    outputs = tuple(_read_affine(output, wires) for output in items(top["outputs"], "outputs"))
    return Wiring(blocks, tuple(uses), outputs)
