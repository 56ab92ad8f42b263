"""The blocks of a family as Lean definitions, line for line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from verify.kernel.families.family import Block, Line, Loop, Oracle, Unit, Use
from verify.kernel.formula import Formula, variables_of
from verify.lean.identifiers import Identifiers
from verify.lean.terms import Names, NotCovered, Term, count_of, name, term_of, whole


def key_of(oracle: Oracle) -> str:
    """Among the names, where no parameter can have it."""
    return f"{oracle.label} of {len(oracle.body.inputs)} to {len(oracle.body.outputs)}"


def type_of(key: str, term: Term) -> str:
    if " " not in key:
        return "Nat" if term.op == "whole" else "F"
    _, _, inputs, _, outputs = key.split()
    return " → ".join([*["F"] * int(inputs), tuple_type(int(outputs))])


def tuple_type(size: int) -> str:
    return " × ".join(["F"] * size)  # noqa: RUF001


def together(parts: Sequence[object]) -> str:
    return f"({', '.join(map(str, parts))})" if len(parts) > 1 else str(parts[0])


def components(word: str, size: int) -> list[Term]:
    return [name(word + ".2" * j + ".1" * (j < size - 1)) for j in range(size)]


def binders(typed: Iterable[tuple[str, str]]) -> str:
    groups: list[tuple[list[str], str]] = []
    for word, kind in typed:
        if not groups or groups[-1][1] != kind:
            groups.append(([], kind))
        groups[-1][0].append(word)
    return " ".join(f"({' '.join(words)} : {kind})" for words, kind in groups)


def names_of(line: Line) -> tuple[str, ...]:
    return (line.name,) if isinstance(line, Unit) else line.names


def formulas_of(line: Line) -> Sequence[Formula]:
    if isinstance(line, Unit):
        return [line.formula]
    return (*line.arguments, line.count) if isinstance(line, Loop) else line.arguments


def live_lines(block: Block) -> list[Line]:
    """Those that the outputs depend on. A block that only calls an any_network is that call."""
    needed, found = set[str]().union(*map(variables_of, block.outputs)), list[Line]()
    for line in reversed(block.lines):
        if needed.intersection(names_of(line)):
            if type(line) is Use and [type(each) for each in line.body.lines] == [Oracle]:
                (inner,), body = line.body.uses(), line.body
                passed = tuple(map(str, (*inner.arguments, *body.outputs)))
                if passed == (*body.inputs, *inner.names):
                    line = replace(inner, names=line.names, arguments=line.arguments)
            found.append(line)
            needed.update(*map(variables_of, formulas_of(line)))
    return found[::-1]


def read_by(block: Block) -> set[str]:
    """The parameters, indices and any_networks."""
    lines = live_lines(block)
    formulas = (*block.outputs, *(each for line in lines for each in formulas_of(line)))
    found = set[str]().union(*map(variables_of, formulas))
    found -= {*block.inputs, *(each for line in lines for each in names_of(line))}
    for line in lines:
        if isinstance(line, Oracle):
            found.add(key_of(line))
        elif isinstance(line, Use):
            found |= read_by(line.body) - ({line.index} if isinstance(line, Loop) else set())
    return found


class Definition(NamedTuple):
    word: str
    reads: Sequence[str]

    def applied(self, names: Names, *more: Term | str, suffix: str = "") -> str:
        given = [*(names[key] for key in self.reads), *more]
        texts = (
            x if isinstance(x, str) else x.nat if x.op == "whole" else x.operand for x in given
        )
        return " ".join([self.word + suffix, *texts])


class Equation(NamedTuple):
    """`word` equals the term, or the result of a line at the arguments."""

    word: str
    term: Term | None = None
    line: Use | None = None
    arguments: Sequence[Term] = ()


class Definitions:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.lemmas: list[str] = []
        self._known: dict[object, Definition] = {}

    def call(self, line: Use, arguments: Sequence[Term], names: Names) -> str:
        if isinstance(line, Oracle):
            return " ".join([names[key_of(line)].word, *(each.operand for each in arguments)])
        if not isinstance(line, Loop):
            return self.of(line.body, names, "part").applied(names, *arguments)
        return self.after(line, arguments, names, count_of(line.count, names))

    def step(self, loop: Loop, names: Names) -> Definition:
        return self.of(loop.body, names, "step", loop)

    def after(self, loop: Loop, arguments: Sequence[Term], names: Names, steps: Term) -> str:
        size = len(loop.names)
        step = self.step(loop, names).applied(names, *arguments[size:])
        start = together(arguments[:size]) if size > 1 else arguments[0].operand
        return f"loop {f'({step})' if ' ' in step else step} {start} {steps.nat}"

    def of(self, block: Block, names: Names, stem: str, loop: Loop | None = None) -> Definition:
        read = read_by(block) - ({loop.index} if loop else set())
        reads = [key for key in names if key in read]
        kinds = tuple((key, type_of(key, names[key])) for key in reads)
        key = block._replace(layers=None), kinds, loop and (loop.index, len(loop.names))
        if key not in self._known:
            self._known[key] = self._define(block, kinds, stem, loop)
        return self._known[key]

    def _define(
        self, block: Block, kinds: Sequence[tuple[str, str]], stem: str, loop: Loop | None
    ) -> Definition:
        size, words = len(loop.names) if loop else 0, Identifiers()
        typed = [*kinds, *((each, "F") for each in block.inputs[size:])]
        typed += [(loop.index, "Nat")] if loop else []
        names = {k: (whole if kind == "Nat" else name)(words.like(k)) for k, kind in typed}
        state = [words.like(each) for each in block.inputs[:size]]
        head = [(names[key].word, kind) for key, kind in typed]
        head += [("state" if size > 1 else state[0], tuple_type(size))] if loop else []
        lines = [f"let {together(state)} := state"] if size > 1 else []
        own = {**names, **dict(zip(block.inputs, map(name, state)))}
        for line in live_lines(block):
            if isinstance(line, Unit):
                value = str(term_of(line.formula, own))
            else:
                value = self.call(line, [term_of(each, own) for each in line.arguments], own)
            made = [words.like(each) for each in names_of(line)]
            own |= dict(zip(names_of(line), map(name, made)))
            lines.append(f"let {together(made)} := {value}")
        last = together([term_of(each, own).text(0) for each in block.outputs])
        lines.append(f"({last})" if last[0] == "-" else last)  # or it continues the line before
        taken = {each.word for each in self._known.values()}
        word = next(w for j in count(1) if (w := stem + str(j) * (j > 1)) not in taken)
        result = tuple_type(len(block.outputs))
        self.texts.append("\n  ".join([f"def {word} {binders(head)} : {result} :=", *lines]))
        inside = {**names, **dict(zip(block.inputs, components(head[-1][0], size)))}
        self.lemmas.append(self._lemma(word, block, head, inside))
        return Definition(word, [key for key, _ in kinds])

    def _lemma(self, word: str, block: Block, head: Sequence[tuple[str, str]], names: Names) -> str:
        """It gives the lines as equations between names, so that no proof unfolds a definition."""
        serials, own, facts = count(1), dict(names), []
        for each in equations(block, own, lambda: f"v'{next(serials)}"):
            if each.line is None:
                facts.append(f"∀ {each.word} : F, {each.word} = {each.term} →")
            else:
                facts.append(
                    f"∀ {each.word}, {each.word} = {self.call(each.line, each.arguments, own)} →"
                )
        outputs = zip(components("r'", len(block.outputs)), block.outputs)
        ends = [f"{result} = {term_of(each, own)} →" for result, each in outputs]
        proof = " ".join(["_ rfl"] * len(facts) + ["rfl"] * len(ends))
        return "\n    ".join(
            [
                f"theorem {word}_lines {binders(head)} {{P' : Prop}} {{r'}}",
                f"(h' : r' = {word} {' '.join(each for each, _ in head)}) (next' :",
                *facts,
                *ends,
                f"P') : P' := by\n  subst h'\n  exact next' {proof}",
            ]
        )


def equations(block: Block, names: dict[str, Term], fresh: Callable[[], str]) -> Iterator[Equation]:
    """`names` gains those of the lines."""
    for line in live_lines(block):
        if isinstance(line, Unit):
            yield Equation(word := fresh(), term_of(line.formula, names))
            names[line.name] = name(word)
            continue
        if isinstance(line, Oracle) and key_of(line) not in names:
            raise NotCovered("an any_network that changes from step to step")
        arguments = []
        for each in line.arguments:
            if (term := term_of(each, names)).op != "name":
                yield Equation(word := fresh(), term)
                term = name(word)
            arguments.append(term)
        yield Equation(word := fresh(), None, line, arguments)
        names |= dict(zip(line.names, components(word, len(line.names))))
