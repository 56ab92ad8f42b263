"""A fold with a known number of inputs, written out."""

from collections.abc import Sequence

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge
from verify.kernel.families.family import Block, Error, Fold, Line, Piece, Use
from verify.kernel.families.folds import folded
from verify.kernel.families.members import joined_up
from verify.kernel.formula import Formula, Variable, substitute


def _written_out(block: Block, inputs: Sequence[str], taken: Sequence[str]) -> Block:
    (leaf, fold), lines = folded(block), list[Line]()
    if len(leaf.lines) == 1 and isinstance(only := leaf.lines[0], Use):
        is_call = type(only) is Use and only.arguments == (Variable(leaf.inputs[0]),)
        leaf = only.body if is_call and leaf.outputs == (Variable(only.names[0]),) else leaf

    def applied(body: Block, *arguments: Formula) -> Formula:
        if not body.lines:
            return substitute(body.outputs[0], dict(zip(body.inputs, arguments)))
        name = f"v{len(lines)}"
        while name in taken:
            name += "_"
        lines.append(Use((name,), arguments, body))
        return Variable(name)

    values = [applied(leaf, Variable(name)) for name in inputs]
    output = joined_up(values, lambda a, b: applied(fold.body, a, b), is_chain=fold.is_chain)
    return Block(tuple(inputs), tuple(lines), (output,))


def _inputs(count: mpq, taken: Sequence[str]) -> list[str]:
    if count < 1 or count.denominator != 1:
        raise InputError(f"count must be a whole number from 1 up, not {count}")
    if count > limits.FAMILY_LINES // 2:
        raise TooLarge(f"a member of a fold may have at most {limits.FAMILY_LINES // 2} inputs")
    inputs = [f"x{index}" for index in range(1, int(count) + 1)]
    if clash := set(inputs) & set(taken):
        raise InputError(f"{min(clash)} names both an input and a parameter")
    return inputs


def unfolded_block(block: Block, taken: Sequence[str]) -> Block:
    """`taken` are the names of the parameters that are left."""
    last = block.lines[-1] if block.lines else None
    if not (isinstance(last, Fold) and isinstance(last.count, mpq)):
        return block
    return _written_out(block, _inputs(last.count, taken), taken)


def unfolded(error: Error, taken: Sequence[str]) -> Error:
    if (network := unfolded_block(error.network, taken)) is error.network:
        return error
    domain = (Piece(error.domain[0].box * len(network.inputs)),)
    return error._replace(
        network=network, target=unfolded_block(error.target, taken), domain=domain
    )
