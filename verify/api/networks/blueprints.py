"""From what the builder remembers to the wiring that a composed proof follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gmpy2 import mpq

from verify.api.networks.builder import Application, Expression, Input, Node, Port, Unit
from verify.kernel.compose.rule import Box
from verify.kernel.compose.wiring import Affine, Block, Use, Wiring
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ONE
from verify.kernel.network import IDENTITY, RELU, Activation, Net
from verify.kernel.nodes import CONSTANT, combined, weighted_sum
from verify.search.composition import Assembled, Blueprint


@dataclass(frozen=True, eq=False)
class Declared:
    """The `origin` of a block."""

    block: Block
    box: Box


@dataclass(frozen=True, eq=False)
class Built(Assembled):
    """The `origin` of a network that the builder made with the help of blocks."""

    inputs: Sequence[Input]
    outputs: Sequence[Expression]

    def __reduce__(self) -> tuple[object, ...]:
        """With the nodes first, each after those that it reads, so that pickle need not recurse."""
        nodes = sorted(_nodes(self.outputs, inside=True), key=lambda node: node.serial)
        return _rebuilt, (nodes, self.inputs, self.outputs)

    def blueprint(self) -> Blueprint:
        drawing = _Drawing(len(self.inputs))
        outputs = drawing.inline(self, [{wire: ONE} for wire in range(1, drawing.wires)])
        blocks = tuple(declared.block for declared in drawing.blocks)
        wiring = Wiring(blocks, tuple(drawing.uses), tuple(outputs))
        return Blueprint(wiring, [declared.box for declared in drawing.blocks])


def _rebuilt(_: Sequence[Node], inputs: Sequence[Input], outputs: Sequence[Expression]) -> Built:
    return Built(inputs, outputs)


def _read_by(node: Node, *, inside: bool) -> Sequence[Expression]:
    if isinstance(node, Port):
        return [*node.application.arguments, *(node.application.values if inside else ())]
    return node.arguments if isinstance(node, Unit) else []


def _nodes(outputs: Sequence[Expression], *, inside: bool = False) -> Iterator[Node]:
    """Each once; with `inside`, also the units of the networks that are applied."""
    seen: set[Node] = set()
    stack = list(outputs)
    while stack:
        for node in stack.pop().terms.keys() - seen:
            seen.add(node)
            stack += _read_by(node, inside=inside)
            yield node


def applied_networks(outputs: Sequence[Expression]) -> list[Net]:
    return [node.application.net for node in _nodes(outputs) if isinstance(node, Port)]


def origin_of(
    inputs: Sequence[Input], outputs: Sequence[Expression], applied: Sequence[Net]
) -> Built | None:
    origins = (net.origin for net in applied)
    return Built(inputs, outputs) if any(isinstance(o, Declared | Built) for o in origins) else None


class _Drawing:
    def __init__(self, inputs: int) -> None:
        self.wires = inputs + 1
        self.blocks: list[Declared] = []
        self.uses: list[Use] = []

    def _use(self, block: int | None, arguments: Sequence[Affine], outputs: int) -> list[Affine]:
        self.uses.append(Use(block, tuple(arguments)))
        self.wires += outputs
        return [{wire: ONE} for wire in range(self.wires - outputs, self.wires)]

    def _unit(self, activation: Activation, argument: Affine) -> Affine:
        if activation not in (RELU, IDENTITY):
            raise Inapplicable(f"a {activation.name} unit lies outside the blocks")
        return self._use(None, [argument], 1)[0] if activation == RELU else argument

    def _applied(self, net: Net, values: list[Affine]) -> list[Affine]:
        origin = net.origin
        if isinstance(origin, Built):
            return self.inline(origin, values)
        if isinstance(origin, Declared):
            twins = (i for i, b in enumerate(self.blocks) if b is origin or vars(b) == vars(origin))
            index = next(twins, len(self.blocks))
            self.blocks += [origin] * (index == len(self.blocks))
            return self._use(index, values, net.outputs)
        for layer in net.layers:
            values = [
                self._unit(a, weighted_sum(row, bias, values)) for row, bias, a in zip(*layer)
            ]
        return values

    def inline(self, built: Built, arguments: Sequence[Affine]) -> list[Affine]:
        values: dict[Node, Affine] = dict(zip(built.inputs, arguments))
        applied: dict[Application, list[Affine]] = {}

        def value(expression: Expression) -> Affine:
            terms = [(c, values[node]) for node, c in expression.terms.items()]
            terms.append((expression.offset, {CONSTANT: ONE}))
            return combined((c, form) for c, form in terms if isinstance(c, mpq))

        for node in sorted(_nodes(built.outputs), key=lambda node: node.serial):
            if isinstance(node, Unit):
                values[node] = self._unit(node.activation, value(node.arguments[0]))
            elif isinstance(node, Port):
                if (use := node.application) not in applied:
                    applied[use] = self._applied(use.net, list(map(value, use.arguments)))
                values[node] = applied[use][node.index]
            else:
                values.setdefault(node, {})  # an input that a block was given but never reads
        return list(map(value, built.outputs))
