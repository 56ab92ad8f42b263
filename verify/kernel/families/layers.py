"""The layers of all the members of a family, found by running it on units instead of values.

A loop is run for k = 1, 2, for one k that stands for all of 3..count - 1, and for k = count.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import NamedTuple

from verify.kernel.errors import Inapplicable, Rejected
from verify.kernel.families.cells import Scope
from verify.kernel.families.family import Block, Fold, Loop, Oracle, Unit, Use
from verify.kernel.families.nodes import Node, Nodes
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.kernel.families.symbols import Symbol, closed
from verify.kernel.formula import ONE, Call, Formula, Variable, variables_of

_PEELED = 2


class Reader(NamedTuple):
    """A form that `copies` units read, the last of them in layer `level`."""

    form: Sum
    level: Sum
    copies: Sum = UNITY


class Band(NamedTuple):
    """The layers from `first` to `last`, each with at most the width of `inside`."""

    first: Sum
    last: Sum
    inside: Drawing
    copies: Sum


@dataclass
class Drawing:
    units: list[Sum] = field(default_factory=list)  # the level of each
    readers: list[Reader] = field(default_factory=list)
    rows: list[tuple[Sum, Sum]] = field(default_factory=list)  # a level, and how many more units
    bands: list[Band] = field(default_factory=list)
    lasting: list[Reader] = field(default_factory=list)  # what every step of a loop reads again


class Layers(Nodes):
    def block(
        self,
        block: Block,
        given: Sequence[Sum],
        scope: Scope,
        drawing: Drawing,
        maker: object = None,
    ) -> list[Sum]:
        space, values = self.space, {**scope, **dict(zip(block.inputs, given))}
        for line in block.lines:
            arguments = [space.formula(each, values) for each in line.arguments]
            if isinstance(line, Unit):
                values[line.name] = self._unit(line.activation, arguments, scope, drawing, maker)
            elif isinstance(line, Oracle):
                raise Inapplicable("an any_network has no size")
            elif isinstance(line, Fold):
                raise Rejected("a fold is the last line of a network")
            else:
                run = self._loop if isinstance(line, Loop) else self._use
                values |= dict(zip(line.names, run(line, arguments, scope, drawing)))  # type: ignore[arg-type]
        return [space.formula(each, values) for each in block.outputs]

    def _unit(
        self, kind: Formula, arguments: Sequence[Sum], scope: Scope, drawing: Drawing, maker: object
    ) -> Sum:
        self.space.require_numbers(kind, scope)
        before, exact = self.level(arguments)
        if is_form := self._may_be_no_unit(kind, arguments, scope):
            self.limit("a product, quotient or power may need no unit")
        if not exact:
            self.limit("a weight may vanish, which would move a unit to an earlier layer")
        drawing.units.append(level := before + 1)
        drawing.readers += [Reader(form, level) for form in arguments]
        node = Node(level, level, exact and not is_form, maker, kind, arguments, opaque=is_form)
        return self.node(node)

    def _may_be_no_unit(self, kind: Formula, arguments: Sequence[Sum], scope: Scope) -> bool:
        """The builder makes no gate of a number and a sum, and no unit of a first power."""
        if len(arguments) > 1:
            return not all(map(self._reads_something, arguments))
        if not (isinstance(kind, Call) and kind.op == "^" and kind.args[0] == Variable("_1")):
            return False
        exponent = kind.args[1]
        return variables_known([exponent], scope) and not self.space.sign(
            self.space.formula(exponent, scope) - 1, strict=True
        )

    def _use(self, use: Use, arguments: Sequence[Sum], scope: Scope, drawing: Drawing) -> list[Sum]:
        """It is laid out by itself, and its layers start after its last argument."""
        start, exact = self.level(arguments)
        inputs, inside = self.inputs(len(arguments)), Drawing()
        outputs, depth, is_exact = self.network(use.body, inputs, scope, inside)
        self.space.require(depth - 1, "an applied network may have no hidden layer")
        self.limit("an applied network has its own weights", "nonzero_parameters largest_parameter")
        if not (exact and is_exact):
            self.limit("the depth of an applied network may vary")
        drawing.bands.append(Band(start + 1, start + depth, inside, UNITY))
        given = {name: argument for x, argument in zip(inputs, arguments) for name in x.names}
        for reader in (*inside.readers, *inside.lasting):
            form = Sum.total(
                c * given[name] for name, c in self.terms(reader.form).items() if name in given
            )
            drawing.readers.append(Reader(form, start + 1))
        port = Node(start + depth, start + depth, exact and is_exact, use.body, use.body, arguments)
        port = replace(port, maker=Use)  # the builder may share equal applications
        return [
            self.node(replace(port, exact=port.exact and self._reads_something(form), output=place))
            for place, form in enumerate(outputs)
        ]

    def _reads_something(self, form: Sum) -> bool:
        return any(self.survives(form, name) for name in self.read(form))

    def network(
        self, block: Block, inputs: Sequence[Sum], scope: Scope, drawing: Drawing
    ) -> tuple[list[Sum], Sum, bool]:
        """The outputs, and the depth with whether that is exact."""
        if block.layers is None:
            outputs = self.block(block, inputs, scope, drawing)
            depth, exact = self.level(outputs)
        else:
            outputs, depth = self._spelled_out(block, inputs, scope, drawing, NOTHING)
            exact = True
        drawing.readers += [Reader(form, depth + 1) for form in outputs]
        return outputs, depth, exact

    def _spelled_out(
        self, block: Block, given: Sequence[Sum], scope: Scope, drawing: Drawing, level: Sum
    ) -> tuple[list[Sum], Sum]:
        space, values = self.space, dict(zip(block.inputs, given))
        for lines in block.in_layers():
            known, values = {**scope, **values}, {}
            for line in lines:
                arguments = self._forms(line.arguments, known)
                if isinstance(line, Unit):
                    space.require_numbers(line.activation, scope)
                    drawing.units.append(level + 1)
                    drawing.readers += [Reader(form, level + 1) for form in arguments]
                    values[line.name] = self.node(Node(level + 1, level + 1, maker=object()))
                elif isinstance(line, Loop) and len(lines) == 1 and line.body.layers:
                    values, level = self._repeated(line, arguments, scope, drawing, level)
                else:
                    raise Rejected("a layer that is spelled out holds units, or one loop of layers")
            level += 1
        return self._forms(block.outputs, {**scope, **values}), level

    def _forms(self, formulas: Sequence[Formula], known: Scope) -> list[Sum]:
        if not variables_known(formulas, known):
            raise Rejected("a layer that is spelled out reads the one before it alone")
        forms = [self.space.formula(each, known) for each in formulas]
        for form in forms:
            self.terms(form)  # refuses what is not affine, which would hide a layer
        return forms

    def _repeated(
        self, loop: Loop, state: Sequence[Sum], scope: Scope, drawing: Drawing, level: Sum
    ) -> tuple[dict[str, Sum], Sum]:
        last = loop.body.lines[-(loop.body.layers or (0,))[-1] :]
        made = [name for e in last for name in ([e.name] if isinstance(e, Unit) else e.names)]
        if not (
            loop.body.outputs == tuple(map(Variable, made))
            and all(isinstance(each, Variable) for each in loop.arguments)
            and len(set(state)) == len(state) == len(made)
            and all(self.read(each) for each in state)
        ):
            raise Rejected("a loop of layers takes units as they are, and hands its last layer on")
        if count := self._count(loop, scope, 1):
            inside, scope = Drawing(), {**scope, loop.index: self._index(UNITY, count)}
            _, depth = self._spelled_out(loop.body, state, scope, inside, NOTHING)
            if depth.constant is None:
                raise Inapplicable("a loop of layers holds another")
            drawing.bands.append(Band(level + 1, level + depth * count, inside, count))
            # Whether a weight is 0 must not depend on who reads it, so the state is plain units.
            level += depth * count
            state = self.inputs(len(loop.names), level)
        return dict(zip(loop.names, state)), level - 1

    def _count(self, loop: Loop, scope: Scope, least: int) -> Sum:
        count = self.space.formula(loop.count, scope)
        if not self.space.is_whole(count):
            raise Rejected(f"the count {loop.count} is not shown to be a whole number")
        self.space.require(
            count - (least if count.constant is None else 0), "the loop may be short"
        )
        return count

    def _index(self, first: Sum, last: Sum) -> Sum:
        return self.space.declare(
            Symbol(lows=closed(first), highs=closed(last), fixed=True, whole=True)
        )

    def _loop(
        self, loop: Loop, arguments: Sequence[Sum], scope: Scope, drawing: Drawing
    ) -> list[Sum]:
        space, maker, size = self.space, object(), len(loop.names)
        count, state = self._count(loop, scope, _PEELED + 2), list(arguments[:size])
        if loop.body.layers is not None:
            raise Rejected("a loop of layers belongs to a network whose layers are spelled out")

        def step(state: Sequence[Sum], index: Sum, drawing: Drawing) -> list[Sum]:
            given = [*state, *arguments[size:]]
            return self.block(loop.body, given, {**scope, loop.index: index}, drawing, maker)

        is_short, levels = count.constant is not None and count.constant < _PEELED + 2, []
        for index in range(1, 1 + (int(count.constant or 0) if is_short else _PEELED)):
            state = step(state, Sum.of(index), drawing)
            levels.append([self.level([form]) for form in state])
        if is_short:
            return state
        paces = [b - a for (a, _), (b, _) in zip(*levels)]

        def expected(index: Sum) -> list[tuple[Sum, bool]]:
            return [
                (first + pace * (index - 1), exact)
                for (first, exact), pace in zip(levels[0], paces)
            ]

        def unknown(index: Sum) -> list[Sum]:
            return [
                self.node(Node(NOTHING, last, exact, opaque=True))
                for last, exact in expected(index)
            ]

        # The levels of the state, by induction.
        k = self._index(Sum.of(2), count)
        while True:
            any_state = unknown(k - 1)
            after = step(any_state, k, Drawing())
            found = [self.level([form]) for form in after]
            if not all(space.vanishes(a - b) for (a, _), (b, _) in zip(found, expected(k))):
                raise Inapplicable("the depth of the loop does not grow evenly")
            kept = [(first, was and now) for (first, was), (_, now) in zip(levels[0], found)]
            if kept == levels[0]:
                break
            levels[0] = kept
        own = [name for each in any_state for name in each.names]
        sums = [
            form.names & set(own) == {name} and self.terms(form)[name] == UNITY
            for form, name in zip(after, own)
        ]

        def real_step(index: Sum, drawing: Drawing) -> list[Sum]:
            """Its outputs; of a running sum, what is added to it."""
            before = step(unknown(index - 2), index - 1, Drawing())
            held = unknown(index - 1)
            given = [h if is_sum else b for b, h, is_sum in zip(before, held, sums)]
            return [
                a - h if is_sum else a
                for a, h, is_sum in zip(step(given, index, drawing), held, sums)
            ]

        k, inside, older = self._index(Sum.of(_PEELED + 1), count - 1), Drawing(), set(self.nodes)
        added, ends = real_step(k, inside), real_step(count, drawing)
        forms = [*added, *(reader.form for reader in (*inside.readers, *inside.lasting))]
        if any(node.opaque for form in forms for node in self.read(form).values()):
            self.limit("the state of a loop is neither new units nor a running sum of them")
            return step(unknown(count - 1), count, Drawing())
        span = {name: (Sum.of(_PEELED + 1), count - 1) for name in k.names}
        if pace := self.highest(paces):
            self._band(inside, drawing, older, span, pace)
        else:
            self._rows(inside, drawing, older, span)
            if all(sums) and self._are_distinct(inside, min(k.names)):
                self._distinct.add(maker)
            else:
                self.limit(
                    "equal units of different steps add their weights up", "largest_parameter"
                )
        spread = self._spread([more for more, is_sum in zip(added, sums) if is_sum], older, span)
        return [
            start + spread.pop(0) + end if is_sum else end
            for start, end, is_sum in zip(state, ends, sums)
        ]

    def _rows(
        self,
        inside: Drawing,
        drawing: Drawing,
        older: set[str],
        span: Mapping[str, tuple[Sum, Sum]],
    ) -> None:
        """The steps lie side by side in the same layers, and carry nothing of their own."""
        ((k, (first, last)),), space = span.items(), self.space
        copies, rows = last - first + 1, [*((level, UNITY) for level in inside.units), *inside.rows]
        if inside.bands or inside.lasting or k in space.sources(*(x for row in rows for x in row)):
            self.limit("steps that share layers hold deep loops or applied networks")
        drawing.rows += [(level, number * copies) for level, number in rows]
        for form, level, times in inside.readers:
            nodes = self.read(form)
            is_next = all(space.holds(node.first + 1 - level) for node in nodes.values())
            if k in times.names or not (is_next or (len(nodes) == 1 and nodes.keys() <= older)):
                self.limit("steps that share layers each read a sum that skips a layer")
            drawing.readers.append(Reader(form, level, times * copies))

    def _are_distinct(self, inside: Drawing, k: str) -> bool:
        """Whether each step makes a single unit, whose bias moves one way."""
        if len(inside.readers) != 1 or inside.rows:
            return False
        bias = self.terms(inside.readers[0].form).get("", NOTHING)
        is_plain = not any(
            k in self.space.sources(*self.space.symbols[n].arguments) for n in bias.names
        )
        groups = bias.grouped(k.__eq__)
        slope = groups.get(((k, 1, 1),), NOTHING)
        return (
            is_plain
            and len(groups.keys() - {()}) == 1
            and bool(self.space.sign(slope, strict=True))
        )

    def _band(
        self,
        inside: Drawing,
        drawing: Drawing,
        older: set[str],
        span: Mapping[str, tuple[Sum, Sum]],
        pace: Sum,
    ) -> None:
        """The steps lie one after another, and what they read from before the loop is carried
        once."""
        ((k, (first, last)),) = span.items()
        levels = [*inside.units, *(level for level, _ in inside.rows)]
        if not (levels := [*levels, *(end for band in inside.bands for end in band[:2])]):
            return
        if k in self.space.sources(*(number for _, number in inside.rows)):
            self.limit("the width of a loop changes from step to step")
        top, copies = self.highest(levels), last - first + 1
        bottom, end = top - pace + 1, top.replaced(k, last)
        if top.derivative(k) != pace or not all(
            self.space.holds(level - bottom) for level in levels
        ):
            self.limit("the steps of a loop share layers")
        for readers in (inside.readers, inside.lasting):
            for place, (form, level, times) in enumerate(readers):
                old = Sum.total(
                    c * Sum.symbol(n) for n, c in self.terms(form).items() if n in older
                )
                readers[place] = Reader(form - old, level, times)
                drawing.lasting += [Reader(old, end, times * copies)] if old else []
                if k in self.space.sources(old) and len(self.read(old)) > 1:
                    self.limit("each step of a loop reads another mixture of what came before it")
                if not all(
                    self.space.holds(n.first - bottom + 1) for n in self.read(form - old).values()
                ):
                    self.limit("the steps of a loop share layers")
        drawing.bands.append(Band(bottom.replaced(k, first), end, inside, copies))

    def _spread(
        self, added: Sequence[Sum], older: set[str], span: Mapping[str, tuple[Sum, Sum]]
    ) -> list[Sum]:
        """What all the steps between add to each running sum. Sums that add one unit share its
        node, since a reader of both adds their weights up."""
        ((k, (first, last)),) = span.items()
        nodes = {name: node for form in added for name, node in self.read(form).items()}
        is_old = any(self.terms(form).keys() & {"", *older} for form in added)
        if is_old or len({node.last for node in nodes.values()}) > 1:
            self.limit("a running sum adds several weights up", "largest_parameter")
        spread = {
            name: self.node(
                replace(
                    node,
                    first=node.first.replaced(k, first),
                    last=node.last.replaced(k, last),
                    exact=False,
                    copies=node.copies * (last - first + ONE),
                )
            )
            for name, node in nodes.items()
            if name not in older
        }

        def term(name: str, c: Sum) -> Sum:
            if name in spread:
                return c * spread[name]
            unknown = self.space.declare(Symbol(fixed=True))  # what its weights add up to
            return unknown * (Sum.symbol(name) if name else UNITY)

        return [Sum.total(starmap(term, self.terms(form).items())) for form in added]


def variables_known(formulas: Sequence[Formula], known: Scope) -> bool:
    return all(variables_of(each) <= known.keys() for each in formulas)
