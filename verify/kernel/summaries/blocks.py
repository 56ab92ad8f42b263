"""A block: a small network, the formula that it approximates, and where it does."""

from collections.abc import Sequence
from functools import reduce
from operator import add, mul
from typing import NamedTuple, cast

from flint import fmpq_mpoly, fmpq_mpoly_ctx
from gmpy2 import mpq

from verify.kernel.algebra import Algebra
from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.errors import Inapplicable, InputError, located
from verify.kernel.fields import Json, choice, integer, items, rational, real, text
from verify.kernel.formula import FUNCTIONS, ONE, Formula
from verify.kernel.graph import Graph
from verify.kernel.network import Net
from verify.kernel.nodes import (
    UNIT,
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    Step,
    combined,
    forms_of,
    rational_of,
)
from verify.kernel.parser import parse_formula
from verify.kernel.region import Region, read_region, write_region
from verify.kernel.subgraph import Subgraph

_ARITIES = {**dict.fromkeys(("+", *FUNCTIONS), 1), "*": 2, "^": 2, "binomial": 2}
_OPERATIONS = {Linear: "+", Relu: "relu", Step: "heaviside", Product: "*"}
_HIGHEST_EXPANDED = 4


class Block(NamedTuple):
    """How well an output of `network` approximates `formula` is for lemmas to show."""

    name: str
    network: Net
    formula: Formula
    region: Region  # one convex part
    output: int | None = None

    def ideal(self, graph: Graph, arguments: Sequence[Sequence[Form]]) -> Form:
        """The formula at the sums of `arguments`. A polynomial is multiplied out over their terms,
        so that the squares in (a + b)^2 - a^2 - b^2 cancel."""
        terms = [term for argument in arguments for term in argument]
        ring = _Polynomials(len(terms))
        unknowns = iter(ring.context.gens())

        def symbol(term: Form) -> fmpq_mpoly:
            unknown, value = next(unknowns), rational_of(term)
            return unknown if value is None else ring.rational(value)

        sums = [ring.apply("+", list(map(symbol, argument))) for argument in arguments]
        try:
            polynomial = ring.formula(self.formula, dict(zip(self.region.variables, sums)))
        except Inapplicable:
            values = (graph.apply("+", argument) for argument in arguments)
            return graph.formula(self.formula, dict(zip(self.region.variables, values)))
        powers = (
            (from_fmpq(c), (graph.power(t, graph.rational(mpq(int(n)))) for t, n in zip(terms, ns)))
            for ns, c in polynomial.terms()
        )
        return combined([(c, reduce(graph.product, factors, UNIT)) for c, factors in powers])


class _Polynomials(Algebra[fmpq_mpoly]):
    def __init__(self, unknowns: int) -> None:
        self.context = fmpq_mpoly_ctx.get(("t", unknowns))

    def rational(self, value: mpq) -> fmpq_mpoly:
        return self.context.constant(to_fmpq(value))

    def apply(self, op: str, args: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
        last = args[-1].leading_coefficient() if args and args[-1].is_constant() else None
        if op in ("+", "neg"):
            return reduce(add, args, self.context.constant(0)) * (1 if op == "+" else -1)
        if op == "/" and last:
            return args[0] * (1 / last)
        if op == "^" and last is not None and from_fmpq(last) in range(1, _HIGHEST_EXPANDED + 1):
            op, args = "*", [args[0]] * int(last)
        if op != "*" or sum(int(arg.total_degree()) for arg in args) > _HIGHEST_EXPANDED:
            raise Inapplicable("")
        return reduce(mul, args)


def write_form(form: Form) -> list[list[object]]:
    return [[index, str(c)] for index, c in sorted(form.items())]


def read_form(document: object, nodes: int, place: str) -> Form:
    pairs = (items(pair, place, 2) for pair in items(document, place))
    return combined((rational(c, place), {integer(n, place, 0, nodes - 1): ONE}) for n, c in pairs)


def write_block(block: Block) -> Json:
    network = cast(Subgraph, block.network)
    nodes = [
        str(node.value)
        if isinstance(node, Constant)
        else [
            node.function if isinstance(node, Apply) else _OPERATIONS[type(node)],
            *map(write_form, forms_of(node)),
        ]
        for node in network.nodes[network.inputs + 1 :]
    ]
    return {
        "name": block.name,
        "nodes": nodes,
        "output": write_form(network.roots[0]),
        "formula": str(block.formula),
        "domain": write_region(block.region),
    }


def read_domain(document: object) -> Region:
    region = read_region(document)
    if len(region.parts) != 1 or region.strips:
        raise InputError("a block's domain has one part")
    return region


def read_formula(document: object, region: Region) -> Formula:
    with located("block.formula"):
        return parse_formula(text(document, "formula"), region.variables)


def read_block(block: Json) -> Block:
    region = read_domain(block["domain"])
    graph = Graph(len(region.variables))
    values = [UNIT, *graph.inputs]

    def value(document: object) -> Form:
        return graph.form(read_form(document, len(values), "block.nodes"), values)

    for entry in items(block["nodes"], "block.nodes"):
        if not (isinstance(entry, list) and entry):
            values.append(graph.constant(real(entry, "block.nodes")))
            continue
        op = choice(entry[0], "block.nodes", _ARITIES.keys() - {"where"})
        args = list(map(value, items(entry, "block.nodes", 1 + _ARITIES[op])[1:]))
        values.append(graph.shortened(graph.apply(op, args)))
    network, formula = graph.subgraph([value(block["output"])]), block["formula"]
    return Block(text(block["name"], "block.name"), network, read_formula(formula, region), region)
