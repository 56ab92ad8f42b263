"""Runs a family line by line in a proof. A loop is replaced by the invariant that the kernel has
checked, which Lean then proves again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from verify.kernel.families.family import Block, Loop, Oracle, Use
from verify.kernel.families.invariant import Invariant
from verify.lean import kinks
from verify.lean.context import POINTS
from verify.lean.definitions import (
    Definition,
    Definitions,
    binders,
    components,
    equations,
    key_of,
    type_of,
)
from verify.lean.loops import Visit
from verify.lean.sampling import error_share
from verify.lean.statements import box_claims
from verify.lean.terms import FUNCTIONS, Claim, Names, Term, count_of, name, term_of, whole
from verify.lean.workspace import Called, Workspace


@dataclass(frozen=True)
class Run:
    """`names` holds the parameters, the indices and the any_networks, and `promises` what Lean
    knows of each of those. `doubted` are the parts of invariants that Lean is not to be asked."""

    space: Workspace
    definitions: Definitions
    names: Names
    promises: Mapping[str, str]
    invariants: Mapping[str, Invariant]
    doubted: set[tuple[str, int]]
    path: str = ""

    def below(self, word: str) -> Run:
        return replace(self, path=f"{self.path}/{word}".lstrip("/"))

    def block(
        self, block: Block, inputs: Sequence[Term], lemma: str, results: Sequence[Term]
    ) -> None:
        """The `lemma` gives the lines of the block, whose outputs are the `results`."""
        space, fresh, bound = self.space, self.space.lemmas.fresh, list[str]()
        names = {**self.names, **dict(zip(block.inputs, inputs))}
        space.script.add(lambda _: f"refine {lemma} fun {' '.join(bound)} => ?_")
        for word, term, line, arguments in equations(block, names, lambda: fresh("v")):
            bound += [word, proof := fresh("h")]
            if line is not None:
                self.below(line.names[0]).use(line, arguments, word, proof)
            elif term is not None and term.op in FUNCTIONS:
                term = Term(term.op, tuple(map(space.plain, term.args)))
                kinks.define(space, name(word), term, proof)
            elif term is not None:
                space.define(name(word), term, proof)
        for result, output in zip(results, block.outputs):
            bound.append(proof := fresh("h"))
            space.define(result, term_of(output, names), proof)

    def call(
        self, block: Block, own: Definition, inputs: Sequence[Term], word: str, proof: str
    ) -> None:
        lemma = own.applied(self.names, *inputs, proof, suffix="_lines")
        self.block(block, inputs, lemma, components(word, len(block.outputs)))

    def use(self, line: Use, arguments: Sequence[Term], word: str, proof: str) -> None:
        """Lean knows as `proof` that `word` is the result of the line."""
        space, is_loop = self.space, isinstance(line, Loop)
        steps = [count_of(line.count, self.names)] if isinstance(line, Loop) else []
        callee = key_of(line) if isinstance(line, Oracle) else (line.body, len(line.names), is_loop)
        counts = (space.wholes.pinned(each.count) for each in steps)
        key = callee, *map(space.value, arguments), *counts, *self.names.items()
        if key in space.calls:
            self._again(line, Called(word, proof, [*arguments, *steps]), space.calls[key])
            return
        space.calls[key] = Called(word, proof, [*arguments, *steps])
        if isinstance(line, Loop):
            Visit(self, line, arguments).finish(word, proof)
        elif isinstance(line, Oracle):
            self._oracle(line, arguments, word, proof)
        else:
            own = self.definitions.of(line.body, self.names, "part")
            self.call(line.body, own, arguments, word, proof)

    def _again(self, line: Use, new: Called, old: Called) -> None:
        """Equal arguments give equal results."""
        space, fresh = self.space, self.space.lemmas.fresh
        slots = [(whole if x.op == "whole" else name)(fresh("v")) for x in new.arguments]
        if isinstance(line, Loop):
            text = self.definitions.after(line, slots[:-1], self.names, slots[-1])
        else:
            text = self.definitions.call(line, slots, self.names)
        same = f"(Eq.refl fun {binders((x.word, type_of('', x)) for x in slots)} => {text})"
        for a, b in zip(new.arguments, old.arguments):
            if a.op == "whole":
                same = f"(congr {same} (by omega : {a.nat} = {b.nat}))"
            else:
                equal = space.prove(Claim(a, "=", b), "equal arguments", is_stated=True)
                same = f"(congr {same} {equal.proof})"
        proof = space.have(f"{new.proof}.trans ({same}.trans {old.proof}.symm)")
        for a, b in zip(*(components(each.word, len(line.names)) for each in (new, old))):
            space.define(a, b, space.have(f"by rw [{proof}]", Claim(a, "=", b)))

    def _oracle(self, oracle: Oracle, arguments: Sequence[Term], word: str, proof: str) -> None:
        space, context = self.space, self.space.context
        what = f"the arguments of {oracle.label} lying in its box"
        inside = [space.prove(c, what).proof for c in box_claims(arguments, oracle.box, self.names)]
        given = [self.promises[key_of(oracle)], *(each.operand for each in arguments), *inside]
        known, within = space.have(" ".join(given)), term_of(oracle.within, self.names)
        names = {**self.names, **dict(zip(oracle.body.inputs, arguments))}
        outputs = components(word, len(oracle.names))
        for output, formula, part in zip(
            outputs, oracle.body.outputs, components(known, len(outputs))
        ):
            ideal, sizes = term_of(formula, names), context.samples(space.value(within))
            value, errors = space.value(ideal), [sizes[p] * error_share(p) for p in range(POINTS)]
            samples = [a + b for a, b in zip(context.samples(value), errors)]
            context.declare(output.word, samples, fixed=False, reads_noise=True)
            error, equation = space.unknown(output - ideal, errors, noise=True)
            context.put_last(output.word)
            context.equate(output.word, value + error.value, (1, equation), is_alias=False)
            size = Claim(Term("abs", (error,)), "≤", within)
            close = space.have(f"by subst {proof}; exact {part}", size)
            space.assume(Claim(-within, "≤", error), f"(abs_within {close}).1")
            space.assume(Claim(error, "≤", within), f"(abs_within {close}).2")
