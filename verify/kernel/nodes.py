"""The nodes of the graph, and the linear forms over them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO, Call, Real
from verify.kernel.functions import FUNCTIONS
from verify.kernel.network import Row

# A linear combination of nodes, without zero coefficients. Node 0 is the constant 1; the inputs
# follow it. Forms are shared, so they are never changed in place.
Form: TypeAlias = dict[int, mpq]
CONSTANT = 0
UNIT: Form = {CONSTANT: ONE}


class Source(NamedTuple):
    """The constant 1 or an input."""

    stage: int = 0


class Constant(NamedTuple):
    """An irrational number, known to be defined."""

    stage: int
    value: Call


class Linear(NamedTuple):
    stage: int
    form: Form  # in a graph, without a constant term


class Relu(NamedTuple):
    """relu(sign * (argument - threshold))"""

    stage: int
    argument: int
    threshold: mpq
    sign: int


class Step(NamedTuple):
    """1 where sign * (argument - threshold) >= 0, else 0"""

    stage: int
    argument: int
    threshold: mpq
    sign: int


class Product(NamedTuple):
    """A square if `left == right`."""

    stage: int
    left: Form
    right: Form


class Apply(NamedTuple):
    """A function of the table that has no meaning, `factorial`, `binomial`, or `^` to an exponent
    other than 0, 1, 2, ..."""

    stage: int
    function: str
    args: tuple[Form, ...]


Node: TypeAlias = Source | Constant | Linear | Relu | Step | Product | Apply


def combined(terms: Iterable[tuple[mpq, Form]]) -> Form:
    total: Form = {}
    for scale, form in terms:
        for node, c in form.items():
            total[node] = total[node] + scale * c if node in total else scale * c
    return total if all(total.values()) else {node: c for node, c in total.items() if c}


def weighted_sum(row: Row, bias: Real, values: Sequence[Form]) -> Form:
    """For rational weights."""
    total: Form = {CONSTANT: bias} if bias else {}  # type: ignore[dict-item]
    weight: mpq
    for column, weight in row:  # type: ignore[assignment]
        for node, c in values[column].items():
            total[node] = total[node] + weight * c if node in total else weight * c
    return total if all(total.values()) else {node: c for node, c in total.items() if c}


def scaled(scale: mpq | int, form: Form) -> Form:
    return {node: scale * c for node, c in form.items()} if scale else {}


def key_of(form: Form) -> object:
    """Equal just for equal forms. Whole numbers are hashed ten times faster than rationals."""
    return frozenset([(node, c.numerator, c.denominator) for node, c in form.items()])


def difference(a: Form, b: Form) -> Form:
    return combined([(ONE, a), (-ONE, b)])


def rational_of(form: Form) -> mpq | None:
    return form.get(CONSTANT, ZERO) if form.keys() <= {CONSTANT} else None


def ratio(a: Form, b: Form) -> mpq | None:
    """The number r with a = r * b, for b other than 0."""
    first = next(iter(b), CONSTANT)
    r = a.get(first, ZERO) / b.get(first, ONE)
    return r if b and a == scaled(r, b) else None


def argument_of(node: Relu | Step) -> Form:
    """The affine form whose sign the node tests."""
    form = {node.argument: mpq(node.sign)}
    if node.threshold:
        form[CONSTANT] = -node.sign * node.threshold
    return form


def forms_of(node: Node) -> tuple[Form, ...]:
    """What the node reads."""
    match node:
        case Relu() | Step():
            return (argument_of(node),)
        case Linear():
            return (node.form,)
        case Product():
            return node.left, node.right
        case Apply():
            return node.args
    return ()


def is_partial(node: Node) -> bool:
    """Whether some arguments leave it without a value."""
    return isinstance(node, Apply) and (
        node.function not in FUNCTIONS or FUNCTIONS[node.function].inside is not None
    )


def may_jump(node: Node) -> bool:
    if isinstance(node, Apply):
        return (
            FUNCTIONS[node.function].jumps if node.function in FUNCTIONS else node.function != "^"
        )
    return isinstance(node, Step)


def renumbered(node: Node, numbers: Mapping[int, int], stage: int) -> Node:
    def moved(form: Form) -> Form:
        return {numbers[index]: c for index, c in form.items()}

    match node:
        case Relu() | Step():
            return node._replace(stage=stage, argument=numbers[node.argument])
        case Linear():
            return Linear(stage, moved(node.form))
        case Product():
            return Product(stage, moved(node.left), moved(node.right))
        case Apply():
            return Apply(stage, node.function, tuple(map(moved, node.args)))
    return node
