"""One block of a tactic proof, with what is known in it. Each part of a formula that is no
polynomial gets a name, and the facts that Lean's lemmas give about it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache
from typing import Any, NamedTuple

from gmpy2 import mpq

from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.families.symbols import Tick
from verify.lean import kinks, powers
from verify.lean.certificates import lemma_of
from verify.lean.context import Context
from verify.lean.facts import Both, Fact, Given, inverse
from verify.lean.script import Lemmas, Script
from verify.lean.signs import Prover, settle
from verify.lean.terms import FUNCTIONS, ZERO, Claim, NotCovered, Term, name, term_of_sum, whole
from verify.lean.wholes import Range, Wholes, cast_of, ordered, sides


class Unproved(NotCovered):
    pass


class Called(NamedTuple):
    """Lean knows as `proof` that `word` is the result of a line at the arguments."""

    word: str
    proof: str
    arguments: Sequence[Term]


class Workspace:
    def __init__(self, lemmas: Lemmas, tick: Tick) -> None:
        self.lemmas, self.script, self.context = lemmas, Script(), Context(tick)
        self.wholes = Wholes()
        self.atoms: dict[str, Term] = {}  # the name of each text
        self.origins: dict[str, Term] = {}  # what each name stands for
        self.kinks: tuple[str, ...] = ()  # the continuous ones whose side is open
        self.calls: dict[object, Called] = {}
        self.inductions = 0
        self._attach()

    def _attach(self) -> None:
        self.context.induct = lambda f, strict: powers.by_induction(self, f, strict=strict)

    def fork(self, *, is_nested: bool = True) -> Workspace:
        twin = copy(self)
        twin.script, twin.context = Script() if is_nested else self.script, self.context.fork()
        twin.wholes, twin.atoms = Wholes(self.wholes), dict(self.atoms)
        twin.origins, twin.calls = dict(self.origins), dict(self.calls)
        twin._attach()
        return twin

    def holds(self, f: Sum, *, strict: bool = False) -> Fact | None:
        return Prover(self.context).holds(f, strict)

    # Facts

    def have(self, proof: str, claim: Claim | None = None) -> str:
        word = self.lemmas.fresh("h")
        self.script.add(f"have {word}{f' : {claim}' if claim else ''} := {proof}", [word])
        return word

    def given(self, claim: Claim, proof: str) -> Given:
        """The `proof` has to make sense without being told its type."""
        claim = Claim(self.plain(claim.left), claim.relation, self.plain(claim.right))
        word = proof if proof.isidentifier() else self.have(proof)
        return Given(claim.margin.value, claim.relation, claim, word)

    def assume(self, claim: Claim, proof: str) -> None:
        self.context.assume(self.given(claim, proof))

    def reason_for(self, claim: Claim) -> Fact | None:
        f, context = self.plain(claim.margin).value, self.context
        if claim.relation != "=":
            return settle(context, f, strict=claim.relation == "<")
        if not context.canonical(f, opens=True):
            return context.combine(f)
        above = settle(context, f, strict=False)
        below = above and settle(context, -f, strict=False)
        return above and below and Both(f, "=", (above, below))

    def prove(self, claim: Claim, what: str, *, is_stated: bool = False) -> Given:
        if (fact := self.reason_for(claim)) is None:
            raise Unproved(f"no proof in Lean was found for {what}")
        return self.publish(claim, fact, is_stated=is_stated)

    def publish(self, claim: Claim, fact: Fact, *, is_stated: bool = True) -> Given:
        """If it `is_stated`, Lean sees it as it is written, and not as the checker's data."""
        given, symbols = self.given(claim, self.lemmas.fresh("h")), self.context.symbols

        @cache
        def line() -> str:
            text, values, premises = lemma_of(given.claim, fact, symbols)
            words = [self.lemmas.named(text), "(F := F)", f"[{', '.join(values)}]", *premises]
            return f"have {given.proof}{f' : {given.claim}' * is_stated} := {' '.join(words)}"

        self.script.add(lambda _: line(), [given.proof])
        return given

    # Values

    def let(self, term: Term) -> Term:
        word = self.lemmas.fresh("v")
        self.script.add(f"let {word} : F := {term.text(0)}", [word])
        self.origins[word] = term
        return name(word)

    def define(self, word: Term, term: Term, proof: str, *, is_alias: bool = True) -> None:
        """Lean knows as `proof` that the name equals the term."""
        given = self.given(Claim(word, "=", term), proof)
        value = self.context.canonical(given.claim.right.value)
        self.context.equate(word.word, value, (-1, given), is_alias=is_alias)

    def named(self, term: Term, *, is_alias: bool = True) -> Term:
        word = self.let(term := self.plain(term))
        self.define(word, term, f"Eq.refl {word}", is_alias=is_alias)
        return word

    def unknown(self, term: Term, samples: Sequence[mpq], **more: Any) -> tuple[Term, Given]:
        """A name for the term that is a symbol of its own, and the equation between the two."""
        word = self.let(term := self.plain(term))
        self.context.declare(word.word, samples, **{"fixed": False, **more})
        return word, self.given(Claim(word, "=", term), f"Eq.refl {word}")

    def value(self, term: Term) -> Sum:
        return self.context.canonical(self.plain(term).value)

    def spelled(self, f: Sum, leaf: Callable[[Term], Term] = lambda each: each) -> Term:
        """Without the names that this block has given."""

        def opened(term: Term) -> Term:
            if term.op == "name" and term.word in self.origins:
                return opened(self.origins[term.word])
            return Term(term.op, tuple(map(opened, term.args))) if term.args else leaf(term)

        return opened(term_of_sum(f))

    def plain(self, term: Term) -> Term:
        """As a polynomial in names."""
        op = term.op
        if op in ("name", "number"):
            return term
        args = tuple(map(self.plain, term.args[: 1 if op == "^" else None]))
        term = Term(op, (*args, *term.args[len(args) :])) if args else term
        if op in ("+", "-", "*", "neg") or (op in "/^" and term.args[1].op == "number"):
            return term
        if (key := term.text(0)) not in self.atoms:
            if op in FUNCTIONS:
                self.atoms[key] = kinks.define(self, self.let(term), term)
            else:
                make = {"whole": Workspace._cast, "/": Workspace._quotient, "^": powers.define}
                self.atoms[key] = make[op](self, term)
        return self.atoms[key]

    def declare_whole(
        self, word: str, lows: Sequence[Sum], highs: Sequence[Sum], samples: Sequence[mpq]
    ) -> Term:
        """Lean knows its ends."""
        self.wholes[word] = Range(tuple(lows), tuple(highs))
        own, term = Sum.symbol(word), whole(word)
        if self.wholes.pinned(own) == own:
            self.atoms[term.text(0)] = atom = self.let(term)
            self.context.declare(atom.word, samples, fixed=True)
        for low, high in (*((x, own) for x in (*lows, NOTHING)), *((own, x) for x in highs)):
            a, b, proof = ordered(low, high)
            self.assume(Claim(a, "≤", b), proof)
        return term

    def _cast(self, term: Term) -> Term:
        self.require_natural(term.count)
        plus, minus = sides(self.wholes.pinned(term.count))
        self.atoms[term.text(0)] = atom = self.let(term)
        (left, first), (right, second) = cast_of(minus, term), cast_of(plus)
        given = self.given(Claim(left, "=", right), f"cast_eq {first} {second} (by omega)")
        value = self.context.canonical(given.sum + atom.value)
        self.context.equate(atom.word, value, (-1, given))
        return atom

    def require_natural(self, count: Sum) -> None:
        if not self.wholes.is_natural(count):
            raise Unproved("no proof in Lean was found that a count is not negative")

    def mark_positive(self, word: str) -> bool:
        if self.context.symbols[word].positive is None:
            if (fact := self.holds(Sum.symbol(word), strict=True)) is None:
                return False
            self.context.change(word, positive=self.publish(Claim(ZERO, "<", name(word)), fact))
        return True

    def inverse(self, f: Sum) -> Sum:
        """Of a sum that is not 0, as one term."""
        context = self.context
        if len(f.terms) == 1 and all(map(self.mark_positive, sorted(f.names))):
            return inverse(f)
        sign = next((s for s in (1, -1) if self.holds(f * s, strict=True)), 0)
        if not sign:
            raise Unproved("no proof in Lean was found that a divisor is not 0")
        scale, size = (f * sign).normalised()
        if (key := f"divisor {size}") not in self.atoms:
            self.atoms[key] = self.named(term_of_sum(size), is_alias=False)
            self.mark_positive(self.atoms[key].word)
        return inverse(context.canonical(self.atoms[key].value)) * (sign / scale)

    def _quotient(self, term: Term) -> Term:
        a, b = term.args
        share, context = self.inverse(self.value(b)), self.context
        is_positive = min(share.terms.values()) > 0
        sign = Claim(ZERO, "<", b) if is_positive else Claim(b, "<", ZERO)
        apart = self.prove(sign, "the sign of a divisor", is_stated=True).proof
        atom, lemma = self.let(term), "quotient" if is_positive else "negative_quotient"
        given = self.given(Claim(atom * b, "=", a), f"{lemma} {a.operand} {apart}")
        context.equate(atom.word, context.canonical(a.value * share), (-share, given))
        return atom
