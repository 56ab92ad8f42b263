"""Copies a graph, writing each use of a block as its formula plus an error.

The error is a new node, *defined* as block - formula at the use's arguments. That equation is
solved for the block's last unit, which is replaced wherever it is read. So the copy always equals
the original; and if the block is indeed a part of it, the block's other units cancel.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verify.kernel.formula import ONE
from verify.kernel.graph import Graph, Residuals
from verify.kernel.nodes import (
    CONSTANT,
    Constant,
    Form,
    Linear,
    Node,
    Source,
    combined,
    forms_of,
)
from verify.kernel.summaries.blocks import Block

_LONGEST_CARRY = 48  # a sum that is carried further is not added up from its start again


class Use(NamedTuple):
    block: int
    arguments: list[Form]
    ideal: Form  # the formula there
    error: int  # its node


class Rewriting(Graph):
    """Every argument is written out, so that a value is one node however it was carried, and an
    irrational weight multiplies each term apart."""

    def __init__(self, residuals: Residuals) -> None:
        source = residuals.graph
        super().__init__(len(source.inputs), source.tick)
        self.uses: list[Use] = []
        self.weighted: dict[int, tuple[int, int]] = {}  # a product: its constant, its other node
        self.roots: list[Form] = []
        self._source, self._residuals = source, residuals.forms
        self._values: dict[int, Form] = {i: {i: ONE} for i in range(len(source.inputs) + 1)}
        self._replaced: dict[int, Form] = {}

    def pauses(self) -> Iterator[tuple[int, list[Form]]]:
        """Makes the copy. Before each node of the original that is not linear, and last before the
        roots, it gives that node's number and what it reads, and `use` may be called."""
        source, residuals = self._source, self._residuals
        carried: dict[int, int] = {}  # through how many linear nodes that have no value yet
        for index in source.cone([*source.partial, *(n for form in residuals for n in form)]):
            if type(node := source.nodes[index]) is Linear:
                carried[index] = 1 + max(carried.get(operand, 0) for operand in node.form)
                if carried[index] == _LONGEST_CARRY:
                    self._values[index], carried[index] = self._copied_sum(index), 0
            elif index not in self._values:
                args = list(map(self._copied, forms_of(node)))
                yield index, args
                self._values[index] = self.of_node(node, args)
        roots = list(map(self._copied, residuals))
        yield len(source.nodes), roots
        self.roots = list(map(self.written_out, roots))
        # A replacement holds for the actual errors alone. What is made of the roots from here on,
        # such as a derivative, must also be right with every error 0.
        self._replaced = {}

    def _copied(self, form: Form) -> Form:
        for index in form:
            if index not in self._values:
                self._values[index] = self._copied_sum(index)
        return combined([(c, self._values[index]) for index, c in form.items()])

    def _copied_sum(self, top: int) -> Form:
        """Of a linear node. Those that it reads are passed through, as most only carry a sum."""
        weights, queue, terms = {top: ONE}, [-top], []
        while queue:
            scale = weights.pop(index := -heapq.heappop(queue))
            if index in self._values:
                terms.append((scale, self._values[index]))
                continue
            for operand, c in forms_of(self._source.nodes[index])[0].items() if scale else ():
                if operand in weights:
                    weights[operand] += scale * c
                else:
                    weights[operand] = scale * c
                    heapq.heappush(queue, -operand)
        return self.written_out(combined(terms))

    def _meaning(self, index: int) -> Form | None:
        if type(node := self.nodes[index]) is Linear:
            return node.form
        if index in self.weighted and (inner := self.weighted[index][1]) in self._replaced:
            return self.product({self.weighted[index][0]: ONE}, self._replaced[inner])
        return self._replaced.get(index)

    def written_out(self, form: Form) -> Form:
        """Without linear nodes, and without the units that have been replaced."""
        while meanings := {n: known for n in form if (known := self._meaning(n)) is not None}:
            rest = {index: c for index, c in form.items() if index not in meanings}
            form = combined([(ONE, rest), *((form[n], known) for n, known in meanings.items())])
        return form

    def of_node(self, node: Node, args: Sequence[Form]) -> Form:
        args = list(map(self.written_out, args))
        return args[0] if type(node) is Linear else super().of_node(node, args)

    def product(self, left: Form, right: Form) -> Form:
        for factor, other in ((left, right), (right, left)):
            if len(factor) == 1 and type(self.nodes[weight := max(factor)]) is Constant:
                terms = self.written_out(other).items()
                return combined((factor[weight] * c, self._times(weight, n)) for n, c in terms)
        return super().product(left, right)

    def _times(self, weight: int, index: int) -> Form:
        value = super().product({weight: ONE}, {index: ONE})
        if self.real(value) is None:
            self.weighted[max(value)] = weight, index
        return value

    def unknown(self) -> int:
        return self._add(Source(), (), 1)

    def stand_in(self, number: int, block: Block, arguments: Sequence[Sequence[Form]]) -> Form:
        """The block's formula plus a new error. Each argument is given as terms, over which the
        formula is multiplied out."""
        terms = [list(map(self.written_out, argument)) for argument in arguments]
        ideal, error = self.written_out(block.ideal(self, terms)), self.unknown()
        self.uses.append(Use(number, [self.apply("+", each) for each in terms], ideal, error))
        return {**ideal, error: ONE}

    def use(self, number: int, block: Block, arguments: Sequence[Sequence[Form]]) -> None:
        values = [self.written_out(self.apply("+", argument)) for argument in arguments]
        output = self.written_out(self.network(block.network, values)[0])
        ideal, last = self.stand_in(number, block, arguments), max(output, default=CONSTANT)
        nothing = combined([(ONE, output), (-ONE, ideal)])
        # The formula's own nodes must not depend on a replacement that leads back to them.
        is_read = last in self.cone(ideal, first=last)
        if self.operands[last] and last not in self.weighted and not is_read:
            self._replaced[last] = combined([(ONE, {last: ONE}), (-1 / nothing[last], nothing)])
