"""One loop in a proof: single steps, and stretches that are passed by induction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from gmpy2 import mpq

from verify.kernel.families.family import Loop
from verify.kernel.families.invariant import ENTRY, Coordinate
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.parser import parse_formula
from verify.lean import orbits, sampling
from verify.lean.context import POINTS
from verify.lean.definitions import components, together, tuple_type
from verify.lean.facts import Given
from verify.lean.script import bullet, locals_in
from verify.lean.signs import Prover
from verify.lean.terms import Claim, Names, NotCovered, Term, count_of, natural, term_of, whole
from verify.lean.terms import term_of_sum as as_term
from verify.lean.workspace import Unproved, Workspace

if TYPE_CHECKING:
    from verify.lean.runs import Run

_MOST_UNROLLED, _STEPS_SAMPLED = 16, 400


class Doubted(Unproved):
    """A part of an invariant was not proved. The rest may do without it."""


class Stage(NamedTuple):
    """Lean knows as `proof` that `word` is the state after so many steps."""

    steps: Term
    state: Sequence[Term]
    word: str
    proof: str


def read(text: str, names: Names) -> Term:
    return term_of(parse_formula(text, [key for key in names if " " not in key]), names)


def _claims(each: Coordinate, names: Names, value: Term, error: Term | None = None) -> list[Claim]:
    claims = [Claim(read(end, names), "≤", value) for end in each.lows]
    claims += [Claim(value, "≤", read(end, names)) for end in each.highs]
    if each.near is not None:
        error, (low, high) = error or value - read(each.near, names), each.gap
        if low == high:
            return [*claims, Claim(error, "=", read(low, names))]
        claims += [Claim(read(low, names), "≤", error), Claim(error, "≤", read(high, names))]
    return claims


class Visit:
    def __init__(self, run: Run, loop: Loop, arguments: Sequence[Term]) -> None:
        self.run, self.loop, self.arguments, size = run, loop, arguments, len(loop.names)
        self.carried = arguments[size:]
        self.start = Stage(natural(NOTHING), arguments[:size], together(arguments[:size]), "rfl")
        self.count = count_of(loop.count, run.names)
        self.entries: dict[str, Term] = {}

    def finish(self, word: str, proof: str) -> None:
        run, space = self.run, self.run.space
        space.require_natural(self.count.count)
        end = Stage(self.count, components(word, len(self.loop.names)), word, proof)
        steps = space.wholes.pinned(self.count.count).constant
        if (invariant := run.invariants.get(run.path)) is None or steps == 0:
            if steps is None or steps > _MOST_UNROLLED:
                raise NotCovered("a loop that has no invariant over the whole domain")
            self._unroll(int(steps), end)
            return
        if invariant.after:
            raise NotCovered("an invariant that holds only after a loop's first steps")
        if invariant.beside:
            raise NotCovered("a proof that compares two loops with each other")
        last = self.stage(space, self.count.count - 1) if invariant.last else end
        for each in invariant.coordinates:
            entry = self.form(each, self.start.steps, self.start.state)
            value, symbols = space.value(entry), space.context.symbols
            is_open = any(symbols[word].meaning or symbols[word].kink for word in value.names)
            is_short = space.context.is_fixed(value) or (len(value.terms) < 2 and not is_open)
            self.entries[each.name] = own = space.named(entry, is_alias=is_short)
            space.context.change(own.word, reads_noise=True)
        fixed = [
            each
            for each in invariant.coordinates
            if each.near is None and space.context.is_fixed(space.value(self.entries[each.name]))
        ]
        values = orbits.ends(self, fixed, last)
        self.induct(space, self.start, last, invariant.coordinates, run.path, values)
        if invariant.last:
            self.advance(space, last, end)

    def _unroll(self, steps: int, end: Stage) -> None:
        space, stage = self.run.space, self.start
        for k in range(1, steps + 1):
            after = end if k == steps else self.stage(space, Sum.of(k))
            self.advance(space, stage, stage := after, f"[{k}]")
        if not steps:
            same = space.have(f"no_step {end.steps.nat} {end.proof} (by omega)")
            for result, entry in zip(end.state, stage.state):
                claim = Claim(result, "=", entry)
                space.define(result, entry, space.have(f"by rw [{same}]", claim))

    def stage(self, space: Workspace, steps: Sum) -> Stage:
        space.require_natural(steps)
        word, proof, run = space.lemmas.fresh("v"), space.lemmas.fresh("h"), self.run
        text = run.definitions.after(self.loop, self.arguments, run.names, natural(steps))
        space.script.add(f"refine named ({text}) fun {word} {proof} => ?_")
        return Stage(natural(steps), components(word, len(self.loop.names)), word, proof)

    @cached_property
    def _loop(self) -> str:
        step = self.run.definitions.step(self.loop, self.run.names)
        return f"({step.applied(self.run.names, *self.carried)}) ({self.start.word})"

    def _between(self, first: Stage, last: Stage) -> str:
        steps = f"{first.steps.nat} {last.steps.nat}"
        return f"{self._loop} {steps} ({first.word}) {first.proof} {last.proof}"

    def advance(self, space: Workspace, first: Stage, last: Stage, path: str = "") -> None:
        proof = space.have(f"one_step {self._between(first, last)} (by omega)")
        self._step(space, first, last._replace(proof=proof), path)

    def _step(self, space: Workspace, first: Stage, last: Stage, path: str = "") -> None:
        """Here the proof of `last` is that it is one step after `first`."""
        run, loop = self.run, self.loop
        names = {**run.names, loop.index: last.steps}
        given: list[Term | str] = [*self.carried, last.steps, f"({first.word})", last.proof]
        lemma = run.definitions.step(loop, run.names).applied(run.names, *given, suffix="_lines")
        inner = replace(run, space=space, names=names, path=run.path + path)
        inner.block(loop.body, [*first.state, *self.carried], lemma, last.state)

    def form(self, each: Coordinate, steps: Term, state: Sequence[Term]) -> Term:
        own = dict(zip(self.loop.state, state))
        return read(each.of, {**self.run.names, self.loop.index: steps, **own})

    def _names(self, steps: Term) -> dict[str, Term]:
        carried = zip(self.loop.body.inputs[len(self.loop.names) :], self.carried)
        entries = {key + ENTRY: term for key, term in self.entries.items()}
        return {**self.run.names, **dict(carried), **entries, self.loop.index: steps}

    def claims(self, coordinates: Sequence[Coordinate], stage: Stage) -> Iterator[Claim]:
        names = self._names(stage.steps)
        for each in coordinates:
            value = self.form(each, stage.steps, stage.state)
            value = self.entries.get(each.name, value) if stage is self.start else value
            yield from _claims(each, names, value)
            names[each.name] = value

    @cached_property
    def histories(self) -> dict[int, list[list[mpq]]]:
        """The states at each point. Long loops are run at fewer points."""
        space, context = self.run.space, self.run.space.context
        found: dict[int, list[list[mpq]]] = {}
        given = [context.samples(space.value(each)) for each in (self.count, *self.arguments)]
        names = {
            k: context.samples(space.value(x)) for k, x in self.run.names.items() if " " not in k
        }
        for point in context.points:
            steps, *arguments = (each[point] for each in given)
            if len(found) < 2 or len(found) * steps < _STEPS_SAMPLED:
                values = {key: each[point] for key, each in names.items()}
                run = sampling.states(self.loop, arguments, values, int(steps), point, context.tick)
                found[point] = list(run)
        return found

    def assume(
        self,
        space: Workspace,
        coordinates: Sequence[Coordinate],
        stage: Stage,
        proofs: Sequence[str | None],
        values: dict[str, tuple[Term, str]] | None = None,
    ) -> None:
        """With `values`, the loop is over; they are what is known of coordinates exactly."""
        context, histories, known = space.context, self.histories, iter(proofs)
        context.points = [each for each in context.points if each in histories]
        steps, is_over = context.samples(space.value(stage.steps)), values is not None
        for j, each_state in enumerate(stage.state):
            samples = [mpq(1)] * POINTS
            for point in context.points:
                samples[point] = histories[point][int(steps[point])][j]
            context.declare(each_state.word, samples, fixed=False)
        names, unknown = self._names(stage.steps), [each.word for each in stage.state]
        for each in coordinates:
            form = self.form(each, stage.steps, stage.state)
            f = space.value(form)
            value, equation = space.unknown(form, context.samples(f), noise=is_over)
            if word := next((w for w in unknown if w in f.names), None):
                rest, slope = f.coefficients(word)
                share = space.inverse(slope)
                context.equate(word, (value.value - rest) * share, (share, equation))
            error = None
            if each.near is not None:
                near = space.plain(read(each.near, names))
                gap = context.samples(space.value(value - near))
                error, equation = space.unknown(value - near, gap, noise=True)
            claims = zip(_claims(each, names, value, error), known)
            facts = [space.given(claim, proof) for claim, proof in claims if proof]
            if error is not None:
                self._give_meaning(space, value, error, equation, facts, is_over=is_over)
            elif values and each.name in values:
                space.define(value, *values[each.name])
            else:
                context.put_last(value.word)
            for fact in facts if not context.symbols[value.word].is_alias else ():
                if fact.relation != "=":
                    context.assume(fact)
            names[each.name] = value

    def _give_meaning(
        self,
        space: Workspace,
        value: Term,
        error: Term,
        equation: Given,
        facts: Sequence[Given],
        *,
        is_over: bool,
    ) -> None:
        context = space.context
        context.put_last(error.word)
        for fact in facts:
            if fact.relation == "=":
                context.equate(error.word, space.value(fact.claim.right), (-1, fact))
        meaning = context.canonical(value.value - equation.sum)
        is_exact = context.is_fixed(meaning)
        meaning = _with_bends_named(space, meaning) if is_over else meaning
        context.put_last(value.word)
        context.equate(value.word, meaning, (1, equation), is_alias=is_exact)
        context.change(value.word, noise=False, reads_noise=True)

    def induct(
        self,
        space: Workspace,
        first: Stage,
        last: Stage,
        coordinates: Sequence[Coordinate],
        label: str,
        values: dict[str, tuple[Term, str]],
    ) -> None:
        """Only the parts of the invariant that are used are proved, when the text is written."""
        fresh, doubted = space.lemmas.fresh, self.run.doubted
        space.require_natural(last.steps.count - first.steps.count)
        k, before, after, stepped, hypothesis = (fresh(letter) for letter in "vvvhh")
        size = len(self.loop.names)
        here = Stage(whole(k), components(before, size), before, "")
        there = Stage(natural(Sum.symbol(k) + 1), components(after, size), after, stepped)
        shown, starts, nexts = (list(self.claims(coordinates, s)) for s in (here, first, there))
        own, assumed = ([fresh("h") for _ in shown] for _ in range(2))
        base, step = space.fork(), space.fork()

        def trusted(words: Sequence[str]) -> list[str | None]:
            return [None if (label, j) in doubted else word for j, word in enumerate(words)]

        @cache
        def run_step() -> None:
            context = step.context
            low, high = (context.samples(step.value(s.steps)) for s in (first, last))
            samples = sampling.between(context, [low], [[x - 1 for x in high]], whole=True)
            step.declare_whole(k, [first.steps.count], [last.steps.count - 1], samples)
            self.assume(step, coordinates, here, trusted(assumed))
            self._step(step, here, there)

        @cache
        def proofs(j: int) -> tuple[str, str]:
            run_step()
            what = f"the invariant of the loop over {self.loop.index}"
            try:
                return base.prove(starts[j], what).proof, step.prove(nexts[j], what).proof
            except Unproved as error:
                doubted.add((label, j))
                raise Doubted(str(error)) from None

        def text(used: set[str]) -> str:
            chosen = [j for j, word in enumerate(own) if word in used]
            while True:
                pairs = [proofs(j) for j in chosen]
                second = step.script.text(f"exact {all_of([pair[1] for pair in pairs])}")
                read = [j for j, word in enumerate(assumed) if word in locals_in(second)]
                if set(read) <= set(chosen):
                    break
                chosen = sorted({*chosen, *read})
            body = " ∧ ".join(str(shown[j]) for j in chosen)
            motive = f"fun ({k} : Nat) ({before} : {tuple_type(size)}) => {body}"
            parts = _parts(hypothesis, [assumed[j] for j in chosen])
            lines = [
                f"refine invariant ({motive}) {self._between(first, last)} (by omega) ?_ ?_"
                f" fun {hypothesis} => ?_",
                bullet(base.script.text(f"exact {all_of([pair[0] for pair in pairs])}")),
                bullet(
                    "\n".join(
                        [f"intro {k} {before} {after} _ _ {stepped} {hypothesis}", *parts, second]
                    )
                ),
                *_parts(hypothesis, [own[j] for j in chosen]),
            ]
            return "\n".join(lines)

        space.script.add(text, own)
        self.assume(space, coordinates, last, trusted(own), values)


def all_of(proofs: Sequence[str]) -> str:
    return f"⟨{', '.join(proofs)}⟩" if len(proofs) > 1 else proofs[0]


def _parts(proof: str, words: Sequence[str]) -> list[str]:
    return [f"have {word} := {part}" for word, part in zip(words, components(proof, len(words)))]


def _with_bends_named(space: Workspace, f: Sum) -> Sum:
    """t - t^2 lies in [0, 1/4], which is lost once its terms are multiplied out apart."""
    context = space.context
    for factor, part in f.grouped(lambda word: not context.symbols[word].noise).items():
        part = Sum({term: c for term, c in part.terms.items() if term})
        if len(part.terms) < 2 or any(context.symbols[word].meaning for word in part.names):
            continue
        scale, part = part.normalised()
        ends = [Prover(context).estimates.lower(part * s, part.names.__contains__) for s in (1, -1)]
        if ends[0] and ends[1]:
            bend, equation = space.unknown(as_term(part), context.samples(part), noise=True)
            context.equate(bend.word, part, (-1, equation), is_alias=False)
            for end, sign in zip(filter(None, ends), (1, -1)):
                context.assume(context.combine(bend.value * sign - end.value, (1, end.fact)))
            f += (bend.value - part) * Sum({factor: scale})
    return f
