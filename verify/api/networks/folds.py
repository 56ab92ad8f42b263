"""`fold`: a network whose number of inputs may be a parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, cast

from verify.api.networks.builder import inputs
from verify.api.networks.families import OfEveryMember, parameters_beside
from verify.api.networks.network import Network, size_of_member
from verify.api.networks.programs import Names, block_of_net, with_inputs
from verify.api.notation.numbers import to_formula, to_whole
from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, located
from verify.kernel.families.family import Block, Fold, Size, Use
from verify.kernel.families.members import joined_up
from verify.kernel.fields import choice
from verify.kernel.formula import Formula, Variable, substitute, variables_of


@dataclass(frozen=True)
class Folded:
    """For any number of inputs. Its depth, and its error on a `hypercube`, can be stated."""

    block: Block
    count: Formula

    @property
    def depth(self) -> OfEveryMember:
        block, (leaf, joins) = self.block, cast("Sequence[Use]", self.block.lines)
        if not leaf.body.lines:  # it adds no layer
            block = block._replace(lines=(replace(joins, arguments=leaf.arguments),))
        return OfEveryMember(parameters_beside(()), Size(block, "depth"), size_of_member)

    @property
    def width(self) -> NoReturn:
        raise InputError("for any number of inputs, the depth is the only size that can be stated")

    units = nonzero_parameters = largest_parameter = width


def numbered(count: object) -> list[str]:
    if (size := to_whole(count, "count", 1)) > limits.UNITS:
        raise TooLarge(f"a network may have at most {limits.UNITS} units")
    return [f"x{index}" for index in range(1, size + 1)]


def _block(part: object, names: Sequence[str]) -> Block:
    own = list(map(Names().like, names))
    if not isinstance(part, Network):
        formula = to_formula(part, names, varying=True)
        return Block(tuple(own), (), (substitute(formula, dict(zip(names, map(Variable, own)))),))
    if (int(part.inputs), int(part.outputs)) != (len(names), 1):
        raise InputError(f"expected a network with {len(names)} input(s) and one output")
    if part.parameters:
        raise InputError(f"call the family with its {part.parameters[0].name} first")
    return with_inputs(part.program or block_of_net(part.net), own)


def _applied(part: object, block: Block) -> Callable[..., Any]:
    if isinstance(part, Network):
        return part
    return lambda *values: substitute(block.outputs[0], dict(zip(block.inputs, values)))


def fold(step: object, count: object, *, each: object = None, shape: str = "tree") -> Any:
    """Joins the inputs x1..x`count`, two values at a time, after `each` has been applied to each.

    With networks for `step` and `each` it is a network; with formulas, in x and y and in x, it is a
    target. A "tree" joins neighbours, carries an unpaired last value, and repeats. A "chain" joins
    from left to right. `count` may be a theorem's parameter.
    """
    is_chain = choice(shape, "shape", ("tree", "chain")) == "chain"
    if each is not None and isinstance(each, Network) != isinstance(step, Network):
        raise InputError("step and each must both be networks, or both formulas")
    with located("step"):
        body = _block(step, "xy")
    with located("each"):
        leaf = _block("x" if each is None else each, "x")
    with located("count"):
        number = to_formula(count, (), varying=True)
    if variables_of(number):
        names = Names(leaf.inputs)
        x, value, total = Variable(leaf.inputs[0]), names.like("leaf"), names.like("total")
        lines = (
            Use((value,), (x,), leaf),
            Fold((total,), (Variable(value),), body, number, is_chain),
        )
        return Folded(Block(leaf.inputs, lines, (Variable(total),)), number)
    is_network = isinstance(step, Network)
    given: list[Any] = list(
        inputs(*numbered(number)) if is_network else map(Variable, numbered(number))
    )
    values = given if each is None else list(map(_applied(each, leaf), given))
    result = joined_up(values, _applied(step, body), is_chain=is_chain)
    return Network(given, [result]) if is_network else str(result)
