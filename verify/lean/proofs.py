"""The proof of one statement, along the cases, invariants and witnesses of its certificate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from gmpy2 import mpq

from verify.kernel.errors import Rejected
from verify.kernel.families.case import Case, given_invariants
from verify.kernel.families.cells import branches
from verify.kernel.families.family import Error, Theorem
from verify.kernel.families.invariant import read_invariant
from verify.kernel.fields import Json
from verify.kernel.formula import Formula, call
from verify.kernel.parser import parse_formula
from verify.lean import sampling
from verify.lean.definitions import Definitions, components, key_of, tuple_type
from verify.lean.loops import Doubted, all_of, read
from verify.lean.runs import Run
from verify.lean.script import Lemmas, bullet
from verify.lean.statements import Clause, Limit, compared, errors_of, limits_of, piece_claims
from verify.lean.terms import Claim, NotCovered, Term, name, term_of, whole
from verify.lean.workspace import Unproved, Workspace

Known = Sequence[tuple[Limit, str]]  # with the name of each hypothesis
_MOST_CASES = 40


def _each(proofs: Sequence[str]) -> str:
    if len(proofs) == 1:
        return proofs[0]
    return "\n".join([f"refine {all_of(['?_'] * len(proofs))}", *map(bullet, proofs)])


def _one_of(place: int, size: int, proof: str) -> str:
    proof = f"(.inl {proof})" if place < size - 1 else proof
    return "(.inr " * place + proof + ")" * place


def _first(attempts: Iterator[Callable[[], str]]) -> str:
    failure = Unproved("no proof in Lean was found for the bound")
    for attempt in attempts:
        try:
            return attempt()
        except Unproved as error:
            failure = error
    raise failure


class Proof:
    def __init__(
        self, theorem: Theorem, clauses: Sequence[Clause], definitions: Definitions, lemmas: Lemmas
    ) -> None:
        self.theorem, self.clauses = theorem, clauses
        self.definitions, self.lemmas, self._cases = definitions, lemmas, 0
        fresh = lemmas.fresh
        self.names = {p.name: (whole if p.whole else name)(fresh("v")) for p in theorem.parameters}
        self.names |= {key_of(each): name(fresh("v")) for each in theorem.oracles}
        self.promises = {key_of(each): fresh("h") for each in theorem.oracles}

    def text(self, case: Case, steps: Sequence[Json]) -> str:
        known, words = list[tuple[Limit, str]](), []
        for each in self.theorem.parameters:
            own = [(limit, self.lemmas.fresh("h")) for limit in limits_of(each)]
            words += [self.names[each.name].word, *(word for _, word in own)]
            known += own
        words += [
            w for key, promise in self.promises.items() for w in (self.names[key].word, promise)
        ]
        return f"intro {' '.join(words)}\n" * bool(words) + self._in_case(case, steps, known)

    def _in_case(self, case: Case, steps: Any, known: Known) -> str:
        if steps[0]["rule"] != "cases":
            if (cases := self._cases + 1) > _MOST_CASES:
                raise NotCovered(f"a proof of more than {_MOST_CASES} cases")
            self._cases = cases
            return _each([self._clause(each, case, steps, known) for each in self.clauses])
        node, lines = steps[0], []
        if node["split"] not in self.names:
            raise NotCovered(f"a proof by cases on {node['split']}")
        parts = branches(case.space, node, case.splittable(), case.symbols)
        is_before = node.get("closed") == "high"
        for point, (space, own) in zip(node["at"], parts):
            at = parse_formula(point, list(case.symbols))
            below, above = (Limit(node["split"], s, at, is_before == (s > 0)) for s in (-1, 1))
            yes, no = self.lemmas.fresh("h"), self.lemmas.fresh("h")
            flip = f"LinearOrder.{'lt_of_not_le' if is_before else 'le_of_not_lt'} {yes}"
            lines += [
                f"by_cases {yes} : {below.text(self.names)}",
                bullet(self._in_case(case.part(space), own, [*known, (below, yes)])),
                f"have {no} : {above.text(self.names)} := "
                + ("by omega" if above.is_whole(self.names) else flip),
            ]
            known = [*known, (above, no)]
        return "\n".join([*lines, self._in_case(case.part(parts[-1][0]), parts[-1][1], known)])

    def _workspace(self, case: Case, known: Known) -> Workspace:
        space, names = Workspace(self.lemmas, case.space.tick), self.names
        context = space.context
        for each in self.theorem.parameters:
            own = [pair for pair in known if pair[0].parameter == each.name]
            ends = [(limit, term_of(limit.formula, names)) for limit, _ in own]
            values = [(limit.side, context.samples(space.value(end))) for limit, end in ends]
            lows, highs = ([x for side, x in values if side == s] for s in (1, -1))
            exact = [
                (limit.side, end.value + limit.side * limit.is_open)
                for limit, end in ends
                if limit.is_whole(names)
            ]
            for limit, _ in ends if each.whole else ():
                if limit.is_open and limit.is_whole(names):
                    past = context.samples(space.value(term_of(limit.formula, names)) + limit.side)
                    (lows if limit.side > 0 else highs).append(past)
            samples = sampling.between(context, lows, highs, whole=each.whole)
            for (limit, _), (_, x) in zip(ends, values):
                context.points = [
                    p for p in context.points if not limit.is_open or x[p] != samples[p]
                ]
            if each.whole:
                first, last = ([x for side, x in exact if side == s] for s in (1, -1))
                space.declare_whole(names[each.name].word, first, last, samples)
            else:
                context.declare(names[each.name].word, samples, fixed=True)
            for limit, proof in own:
                if not limit.is_whole(names):
                    space.assume(limit.claim(names), proof)
        return space

    def _clause(self, clause: Clause, case: Case, steps: Sequence[Json], known: Known) -> str:
        bound, subject = term_of(self.theorem.bound, self.names), self.theorem.subject
        if not isinstance(subject, Error):
            space = self._workspace(case, known)
            claim = compared(term_of(subject, self.names), clause.relation, bound)  # type: ignore[arg-type]
            return space.script.text(f"exact {space.prove(claim, 'the inequality').proof}")
        rule = "attain" if clause.points == "some" else "enclose"
        step = next((each for each in steps if each["rule"] == rule), {})
        if isinstance(step.get("invariants"), list):
            raise NotCovered("a proof with other invariants in each part of the domain")
        invariants = {k: read_invariant(x) for k, x in step.get("invariants", {}).items()}

        def attempt(write: Callable[..., str], *more: Any) -> str:
            doubted: set[tuple[str, int]] = set()
            while True:
                space, size = self._workspace(case, known), len(doubted)
                run = Run(space, self.definitions, self.names, self.promises, invariants, doubted)
                try:
                    return write(run, subject, clause, *more)
                except Doubted:
                    if len(doubted) == size:
                        raise

        def everywhere(limit: Term) -> str:
            return _each([attempt(self._on_piece, piece, limit) for piece in subject.domain])

        def with_room(formula: Formula) -> str:
            limit, space = term_of(formula, self.names), self._workspace(case, known)
            room = space.prove(compared(limit, clause.relation[0], bound), "the bound").proof
            proofs = space.script.text(f"exact {room}"), everywhere(limit)
            return "\n".join([f"refine ⟨{limit}, ?_, ?_⟩", *map(bullet, proofs)])

        if clause.points == "all":
            return everywhere(bound)
        if clause.points == "room":
            return _first(lambda x=x: with_room(x) for x in _inner_bounds(case, step))
        if "point" not in step:
            raise NotCovered("a bound from below that is proved from the weights of one member")
        return attempt(self._at_point, [read(each, self.names) for each in step["point"]], bound)

    def _errors(self, run: Run, error: Error, point: Sequence[Term]) -> list[Term]:
        results = []
        for block, stem in ((error.network, "net"), (error.target, "target")):
            if stem == "target" and not block.lines:
                own = {**run.names, **dict(zip(block.inputs, point))}
                results.append([term_of(each, own) for each in block.outputs])
                continue
            defined, word = self.definitions.of(block, run.names, stem), self.lemmas.fresh("v")
            kind, call = tuple_type(len(block.outputs)), defined.applied(run.names, *point)
            run.space.script.add(f"let {word} : {kind} := {call}")
            inner = run.below("target") if stem == "target" else run
            inner.call(block, defined, point, word, f"(Eq.refl {word})")
            results.append(components(word, len(block.outputs)))
        return errors_of(error, *results)

    def _on_piece(self, run: Run, error: Error, clause: Clause, piece: Any, limit: Term) -> str:
        space, context, fresh = run.space, run.space.context, self.lemmas.fresh
        point = [name(fresh("v")) for _ in error.network.inputs]
        claims = {fresh("h"): each for each in piece_claims(point, piece, run.names)}
        space.script.add(f"intro {' '.join([*map(str, point), *claims])}")
        for x, box in zip(point, piece.box):
            ends = [[] if e is None else [space.value(term_of(e, run.names))] for e in box]
            lows, highs = (list(map(context.samples, each)) for each in ends)
            context.declare(
                x.word, sampling.between(context, lows, highs, whole=False), fixed=False
            )
        givens = [space.given(claim, proof) for proof, claim in claims.items()]
        for place, given in enumerate(givens):
            context.assume(given, projects=place >= len(givens) - len(piece.cuts))
        for x, (low, high) in zip(point, piece.box):
            if low is not None and low == high:
                end = term_of(low, run.names)
                space.define(x, end, space.prove(Claim(x, "=", end), "a side").proof)
        goals = [compared(each, clause.relation, limit) for each in self._errors(run, error, point)]
        proofs = [space.prove(each, "the bound").proof for each in goals]
        return space.script.text(f"exact {all_of(proofs)}")

    def _at_point(
        self, run: Run, error: Error, clause: Clause, witness: Sequence[Term], bound: Term
    ) -> str:
        space = run.space
        point = [space.named(each) for each in witness]

        def choice(options: Sequence[Sequence[Claim]], what: str) -> str:
            for place, claims in enumerate(options):
                with suppress(Unproved):
                    proofs = [space.prove(each, what).proof for each in claims]
                    return _one_of(place, len(options), all_of(proofs or ["trivial"]))
            raise Unproved(f"no proof in Lean was found for {what}")

        inside = choice([piece_claims(point, p, run.names) for p in error.domain], "the witness")
        errors = self._errors(run, error, point)
        reaches = choice([[compared(e, clause.relation, bound)] for e in errors], "the witness")
        return space.script.text(f"exact ⟨{', '.join([*map(str, point), inside, reaches])}⟩")


def _inner_bounds(case: Case, step: Json) -> Iterator[Formula]:
    """Bounds on the near side of a strict one, which the error may keep to as well."""
    norm, bound = case.error.measure, case.theorem.bound
    turn = -1 if norm.is_infimum else 1
    found: dict[Formula, None] = {}
    for piece in case.error.domain if step else ():
        with suppress(Rejected):
            space, inputs = case.start(piece)
            residuals = case.residuals(space, list(inputs.values()), given_invariants(step))
            mosts = (space.above(each * sign) for each in residuals for sign in norm.signs)
            found |= {space.formula_of(most * turn): None for most in mosts if most is not None}
    yield from found
    yield from [call("min" if norm.is_infimum else "max", *found)] if len(found) > 1 else ()
    for share in (mpq(1, 16), mpq(1, 2**20)):
        yield call("+", bound, call("*", -share * turn, call("abs", bound)))
