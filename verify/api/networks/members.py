"""A family's member as a network, built as the user's own code would build it."""

from collections.abc import Mapping, Sequence
from typing import cast

from gmpy2 import mpq

from verify.api.networks.builder import Expression, Units, apply_network, own_units, unit
from verify.api.networks.layers import of_formula, to_row
from verify.api.networks.layout import lay_out
from verify.api.networks.nodes import Input
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.families.family import Block, Loop, Oracle, Unit, slots
from verify.kernel.families.members import Values, formula_with, steps_of
from verify.kernel.formula import ONE, Call, Formula, Real, Variable, bits, substitute, variables_of
from verify.kernel.network import IDENTITY, Activation, Layer, Net, Row, argument_names


def _value(formula: Formula, values: Values, wires: Mapping[str, Expression]) -> Expression:
    if isinstance(formula, Variable) and formula.name in wires:
        return wires[formula.name]
    if not isinstance(formula, Call) or wires.keys().isdisjoint(variables_of(formula)):
        return Expression({}, cast(Real, formula_with(formula, values)))
    if formula.op == "where":
        numbers = {name: _value(value, {}, {}) for name, value in values.items()}
        return Units().formula(formula, {**numbers, **wires})
    return Units().apply(formula.op, [_value(arg, values, wires) for arg in formula.args])


def _activation(line: Unit, values: Values) -> Activation:
    size = len(line.arguments)
    own = dict(zip(slots(size), map(Variable, argument_names(size))))
    return of_formula(substitute(line.activation, {**values, **own}))


def _unit(line: Unit, values: Values, arguments: Sequence[Expression]) -> Expression:
    if len(arguments) > 1:  # a gate comes from an operator, which makes none for a number
        return _value(line.activation, values, dict(zip(slots(len(arguments)), arguments)))
    return unit(_activation(line, values), *arguments)


def _built(block: Block, values: Values, given: Sequence[Expression]) -> list[Expression]:
    wires = dict(zip(block.inputs, given))
    for line in block.lines:
        arguments = [_value(each, values, wires) for each in line.arguments]
        if isinstance(line, Unit):
            wires[line.name] = _unit(line, values, arguments)
            continue
        if isinstance(line, Oracle):
            raise InputError("an any_network is no single network")
        if isinstance(line, Loop):
            with own_units():
                for index in steps_of(line, values):
                    inner = {**values, line.index: mpq(index)}
                    arguments[: len(line.names)] = _built(line.body, inner, arguments)
        else:
            arguments = apply_network(net_of(line.body, values), arguments)
        wires |= dict(zip(line.names, arguments))
    return [_value(each, values, wires) for each in block.outputs]


def _row(formula: Formula, values: Values, before: Sequence[str]) -> tuple[Row, Real]:
    """Of a sum of terms, each of which has at most one of the names `before` as a factor."""
    columns, weights = {name: column for column, name in enumerate(before)}, dict[int, Real]()

    def add(term: Formula, factors: tuple[Formula, ...]) -> None:
        if isinstance(term, Variable) and term.name in columns:
            column, term = columns[term.name], ONE
        elif isinstance(term, Call) and term.op in ("+", "neg"):
            for each in term.args:
                add(each, (*factors, -ONE) if term.op == "neg" else factors)
            return
        elif (
            isinstance(term, Call) and term.op in ("*", "/") and variables_of(term) & columns.keys()
        ):
            parts = term.args if term.op == "*" else (term.args[0], Call("/", (ONE, term.args[1])))
            *others, read = sorted(parts, key=lambda f: bool(variables_of(f) & columns.keys()))
            add(read, (*factors, *others))
            return
        else:
            column = -1
        weight = cast(Real, formula_with(Call("*", (*factors, term)) if factors else term, values))
        weights[column] = weights.get(column, mpq(0)) + weight

    add(formula, ())
    bias = weights.pop(-1, mpq(0))
    return to_row(weights), bias


def _size(layers: Sequence[Layer]) -> int:
    numbers = (w for layer in layers for row, b in zip(*layer[:2]) for _, w in (*row, (0, b)))
    return sum(bits(number) for number in numbers if isinstance(number, mpq))


def _hidden(block: Block, values: Values) -> tuple[list[Layer], Sequence[str]]:
    """The layers that are spelled out, and the names of the last one."""
    layers: list[Layer] = []
    before: Sequence[str] = block.inputs
    for lines in block.in_layers():
        if isinstance(loop := lines[0], Loop):
            steps = steps_of(loop, values)

            def repeated(indices: Sequence[int], loop: Loop = loop) -> list[Layer]:
                made = (_hidden(loop.body, {**values, loop.index: mpq(k)})[0] for k in indices)
                return [layer for each in made for layer in each]

            # Sizes are about linear in the index, so the two ends tell, before the rest is built.
            if len(steps) * _size(repeated([*steps[:1], *steps[-1:]])) > 2 * limits.NETWORK_BITS:
                raise TooLarge(
                    f"the network's numbers would pass {limits.NETWORK_BITS} bits in all"
                )
            layers, before = layers + repeated(steps), loop.names
            continue
        units = cast("Sequence[Unit]", lines)
        read = [[_row(each, values, before) for each in line.arguments] for line in units]
        kinds = (_activation(u, values)._replace(others=tuple(r[1:])) for u, r in zip(units, read))
        rows, biases = zip(*(each[0] for each in read))
        layers.append(Layer(rows, biases, tuple(kinds)))
        before = [line.name for line in units]
    return layers, before


def net_of(block: Block, values: Values) -> Net:
    if block.layers is None:
        nodes = [Input(0, name) for name in block.inputs]
        return lay_out(nodes, _built(block, values, [Expression({node: ONE}) for node in nodes]))
    layers, before = _hidden(block, values)
    rows, biases = zip(*(_row(each, values, before) for each in block.outputs))
    return Net(len(block.inputs), (*layers, Layer(rows, biases, (IDENTITY,) * len(rows))))
