"""From the builder's graph to a family's program, where weights or counts are formulas."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from gmpy2 import mpq

from verify.api.networks.builder import Expression
from verify.api.networks.nodes import Called, Input, Invocation, Node, Port, Subtotal, Unit
from verify.api.notation.parameters import setting
from verify.kernel.errors import InputError
from verify.kernel.families import family
from verify.kernel.families.family import Block, Line, Loop, Oracle, Use, slots
from verify.kernel.formula import ONE, Call, Formula, Variable, substitute, variables_of
from verify.kernel.network import RELU_DERIVATIVE, Activation, Net, Row, argument_names


class Names:
    """Hands out names that no parameter, index or earlier line has."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*setting().values, "pi", "inf", *taken}

    def like(self, wish: str) -> str:
        wish = wish.lstrip("_") or "s"
        name = next(
            n for n in (wish + (str(j) if j > 1 else "") for j in count(1)) if n not in self._taken
        )
        self._taken.add(name)
        return name


def _factors(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Call) and (
        formula.op == "*" or (formula.op == "+" and len(formula.args) == 1)
    ):
        for each in formula.args:
            yield from _factors(each)
    elif isinstance(formula, Call) and formula.op == "neg":
        yield from (-ONE, *_factors(formula.args[0]))
    else:
        yield formula


def _term(*factors: Formula) -> Formula:
    """A product, with its rational factors as one."""
    scale, rest = ONE, list[Formula]()
    for factor in (each for given in factors for each in _factors(given)):
        scale, rest = (
            (scale * factor, rest) if isinstance(factor, mpq) else (scale, [*rest, factor])
        )
    rest = rest if rest and abs(scale) == 1 else [abs(scale), *rest]
    product = rest[0] if len(rest) == 1 else Call("*", tuple(rest))
    return (
        product if scale >= 0 else -product if isinstance(product, mpq) else Call("neg", (product,))
    )


def affine(terms: Iterable[tuple[Formula, str]], offset: Formula) -> Formula:
    parts = [_term(c, Variable(name)) for c, name in terms]
    parts += [_term(offset)] if offset != 0 or not parts else []
    return parts[0] if len(parts) == 1 else Call("+", tuple(parts))


def _unit(name: str, kind: Activation, arguments: Sequence[Formula]) -> family.Unit:
    if kind == RELU_DERIVATIVE:
        raise InputError("a derivative has no place in a family; measure it with derivative_error")
    size = len(arguments)
    values = {**dict(zip(argument_names(size), map(Variable, slots(size)))), "slope": kind.slope}
    return family.Unit(name, substitute(kind.formula, values), tuple(arguments))


def block_of_net(net: Net) -> Block:
    """With its layers spelled out."""
    names = Names()
    inputs = before = [names.like(f"x{j + 1}") for j in range(net.inputs)]
    lines: list[Line] = []

    def read(row: Row, bias: Formula) -> Formula:
        return affine(((weight, before[column]) for column, weight in row), bias)

    for layer in net.hidden:
        for row, bias, kind in zip(*layer):
            arguments = [read(*each) for each in ((row, bias), *kind.others)]
            lines.append(_unit(names.like(f"u{len(lines) + 1}"), kind, arguments))
        before = [line.name for line in lines[-len(layer.rows) :] if isinstance(line, family.Unit)]
    last = net.layers[-1]
    outputs = map(read, last.rows, last.bias) if last.is_affine else map(Variable, before)
    return Block(
        tuple(inputs), tuple(lines), tuple(outputs), tuple(len(each.rows) for each in net.hidden)
    )


def _arguments(node: Node) -> Sequence[Expression]:
    if isinstance(node, Port | Called):
        return node.application.arguments
    if isinstance(node, Subtotal):
        return [node.value]
    return node.arguments if isinstance(node, Unit) else ()


def nodes_behind(outputs: Sequence[Expression], since: int = 0) -> list[Node]:
    """In the order in which they were made. The walk stops at those from before `since`."""
    seen: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        for node in waiting.pop().terms.keys() - seen:
            seen.add(node)
            waiting += (
                _arguments(node) if node.serial >= since or isinstance(node, Subtotal) else ()
            )
    return sorted(seen, key=lambda node: node.serial)


def is_family(outputs: Sequence[Expression]) -> bool:
    """Whether the values depend on a parameter or an any_network."""
    if not (Invocation.alive or setting().parameters):
        return False
    nodes = nodes_behind(outputs)
    forms = [*outputs, *(form for node in nodes for form in _arguments(node))]
    kinds = {node.activation for node in nodes if isinstance(node, Unit)}
    numbers = (c for form in forms for c in (form.offset, *form.terms.values()))
    return (
        any(isinstance(node, Called) for node in nodes)
        or any(variables_of(c) for c in numbers)
        or any(
            variables_of(f) & setting().values.keys() for k in kinds for f in (k.formula, k.slope)
        )
    )


def to_block(
    given: Mapping[Node, str], outputs: Sequence[Expression], since: int | None = None
) -> tuple[Block, list[Node]]:
    """With `since`, older nodes become further inputs, and are returned."""
    nodes = [node for node in nodes_behind(outputs, since or 0) if not isinstance(node, Subtotal)]
    known, names = dict(given), Names(given.values())
    carried = [node for node in nodes if node not in known and node.serial < (since or 0)]
    known |= {node: names.like(node.name if isinstance(node, Input) else "c") for node in carried}
    inputs, lines, made = tuple(known.values()), list[Line](), dict[object, Use]()

    def read(value: Expression) -> Formula:
        return affine(((c, known[node]) for node, c in value.written_out().items()), value.offset)

    for node in nodes:
        if node in known:
            continue
        if isinstance(node, Unit):
            known[node] = names.like(f"u{len(lines) + 1}")
            lines.append(_unit(known[node], node.activation, list(map(read, node.arguments))))
        elif isinstance(node, Port | Called):
            if (use := node.application) not in made:
                line = (
                    use.line if isinstance(use, Invocation) else Use((), (), block_of_net(use.net))
                )
                stems = line.state if isinstance(line, Loop) else ["v"] * len(line.body.outputs)
                own = tuple(names.like(f"{stem}{len(lines) + 1}") for stem in stems)
                made[use] = replace(line, names=own, arguments=tuple(map(read, use.arguments)))
                lines.append(made[use])
            known[node] = made[use].names[node.index]
        elif isinstance(node, Input):
            raise InputError(f"the outputs depend on {node.name}, which is not among the inputs")
    return Block(inputs, tuple(lines), tuple(map(read, outputs))), carried


def with_inputs(block: Block, inputs: Sequence[str]) -> Block:
    """With other names for the inputs, and for any line that has one of those."""
    own = [
        name
        for line in block.lines
        for name in ([line.name] if isinstance(line, family.Unit) else line.names)
    ]
    names = Names([*inputs, *own])
    new = dict(zip(block.inputs, inputs)) | {
        name: names.like(name) for name in own if name in inputs
    }
    values = {old: Variable(name) for old, name in new.items()}

    def renamed(line: Line) -> Line:
        arguments = tuple(substitute(each, values) for each in line.arguments)
        if isinstance(line, family.Unit):
            return line._replace(name=new.get(line.name, line.name), arguments=arguments)
        return replace(
            line, names=tuple(new.get(name, name) for name in line.names), arguments=arguments
        )

    outputs = tuple(substitute(each, values) for each in block.outputs)
    return block._replace(
        inputs=tuple(inputs), lines=tuple(map(renamed, block.lines)), outputs=outputs
    )


def relabelled(block: Block, labels: dict[str, str]) -> Block:
    """Each any_network is named by the order of its first use, which is the same in every run."""

    def changed(line: Line) -> Line:
        if isinstance(line, Oracle):
            label = labels.setdefault(line.label, f"f{len(labels) + 1}" if labels else "f")
            line = replace(line, label=label)
        return replace(line, body=relabelled(line.body, labels)) if isinstance(line, Use) else line

    return block._replace(lines=tuple(map(changed, block.lines)))
