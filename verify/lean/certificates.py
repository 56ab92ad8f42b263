"""A fact and its reasons, as a lemma that the checker in the Lean file proves from data."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import InternalError
from verify.kernel.families.sums import NOTHING, UNITY, Sum
from verify.lean.facts import (
    Assumed,
    Both,
    Cancelled,
    Cases,
    Combination,
    Fact,
    Given,
    Kink,
    Product,
    Square,
    Symbols,
    common_factor,
    inverse,
)
from verify.lean.terms import ZERO, Claim, term_of_sum


class Lemma(NamedTuple):
    """`text` follows the lemma's name, and is the same wherever the same argument is made."""

    text: str
    values: list[str]
    premises: list[str]


def _clearing(sums: Sequence[Sum]) -> Sum:
    """The least positive term that makes them all polynomials with whole coefficients."""
    every = Sum({term: mpq(1) for f in sums for term in f.terms})
    negative = common_factor(every, lambda word: min(every.factors_of(word))[0] < 0)
    bottom = math.lcm(*(int(c.denominator) for f in sums for c in f.terms.values()))
    return inverse(negative) * bottom


def _in_order(facts: Iterable[Fact], seen: set[Fact]) -> Iterator[Fact]:
    """Each after its reasons."""
    stack = [(fact, False) for fact in reversed(list(facts))]
    while stack:
        fact, is_ready = stack.pop()
        if is_ready:
            yield fact
        elif fact not in seen:
            seen.add(fact)
            stack += [(fact, True), *((each, False) for each in reversed(fact.reasons))]


def _balanced(word: str, parts: Sequence[str]) -> str:
    half = len(parts) // 2
    if not half:
        return parts[0]
    return f"({word} {_balanced(word, parts[:half])} {_balanced(word, parts[half:])})"


class _Writer:
    """The checker holds each fact on a stack, times a positive term: its scale."""

    def __init__(self, fact: Fact, symbols: Symbols) -> None:
        self.symbols, self.values = symbols, dict[str, int]()
        self.premises: dict[Given | Kink, int] = {}
        every = list(_in_order([fact], set()))
        uses = Counter(each for user in every for each in user.reasons)
        summands = (
            facts[0]
            for user in every
            if isinstance(user, Combination)
            for _, facts in user.exactly
            if len(facts) == 1
        )
        self.inlined = {f for f in summands if isinstance(f, Combination) and uses[f] == 1}

    def number_of(self, word: str) -> int:
        return self.values.setdefault(word, len(self.values))

    def _premise(self, premise: Given | Kink) -> int:
        return self.premises.setdefault(premise, len(self.premises))

    def _poly(self, f: Sum) -> str:
        if (value := f.constant) is not None:
            return f"(const {value})" if value >= 0 else f"(const ({value}))"
        word = max(sorted(f.names), key=self.number_of)
        rest = f.coefficients(word)[0]
        multiple = (f - rest) * inverse(Sum.symbol(word))
        return f"(node {self.number_of(word)} {self._poly(rest)} {self._poly(multiple)})"

    def _flat(self, multiplier: Sum, fact: Combination) -> Iterator[Product]:
        for c, facts in fact.exactly:
            if len(facts) == 1 and facts[0] in self.inlined and isinstance(facts[0], Combination):
                yield from self._flat(multiplier * c, facts[0])
            else:
                yield multiplier * c, facts

    def _held(self, fact: Fact, stack: dict[Fact, Sum]) -> tuple[str, Sum]:
        if isinstance(fact, Given):
            place = len(stack) + self._premise(fact)
            return f"(fact {place})", Sum.of(fact.claim.margin.denominator)
        return f"(fact {len(stack) - 1 - list(stack).index(fact)})", stack[fact]

    def _cones(
        self, sums: Sequence[Iterable[Product]], stack: dict[Fact, Sum]
    ) -> tuple[list[str], Sum]:
        """With the scale that they share."""
        rows: list[list[tuple[Sum, list[str], bool]]] = []
        for products in sums:
            merged: dict[tuple[Fact, ...], Sum] = {}
            for c, facts in products:
                merged[facts] = merged.get(facts, NOTHING) + c
            rows.append([])
            for facts, c in merged.items():
                held = [self._held(each, stack) for each in facts]
                for _, scale in held:
                    c *= inverse(scale)
                is_free = any(each.relation == "=" for each in facts)
                rows[-1] += [(c, [text for text, _ in held], is_free)] if c else []
        scale = _clearing([c for row in rows for c, _, _ in row])
        cones = [
            [text for c, *rest in row for text in self._products(c * scale, *rest, stack)]  # type: ignore[call-arg, arg-type]
            for row in rows
        ]
        return [_balanced("plus", each or ["nought"]) for each in cones], scale

    def _products(
        self, c: Sum, factors: list[str], is_free: bool, stack: dict[Fact, Sum]
    ) -> Iterator[str]:
        if is_free:
            yield _balanced("times", [f"(poly {self._poly(c)})"] * (c != UNITY) + factors)
            return
        for term, size in c.terms.items():
            positives = [self.symbols[word].positive for word, n, _ in term for _ in range(n)]
            if size < 0 or None in positives:
                raise InternalError("a multiplier in a proof for Lean is not positive")
            own = [self._held(each, stack)[0] for each in positives if each]
            own = [f"(count {size - 1})"] * (size != 1 or not own + factors) + own
            yield _balanced("times", own + factors)

    def refutation(self, fact: Fact, denial: Product, stack: dict[Fact, Sum]) -> str:
        """That `fact` contradicts the denial of what it says, or is absurd by itself."""
        stack, opening, closing = dict(stack), list[str](), list[str]()
        self._derive([fact], stack, opening, closing, last=fact)
        if isinstance(fact, Cases) and fact not in stack:
            end = self._branches(fact, denial, stack)
        else:
            own: Iterable[Product] = [(UNITY, (fact,))]
            if isinstance(fact, Combination) and fact not in stack:
                own = self._flat(UNITY, fact)
            end = self._clash(own, (-fact.sum, ()) if fact.is_absurd else denial, stack)
        return "".join([*opening, end, *reversed(closing)])

    def _clash(self, products: Iterable[Product], last: Product, stack: dict[Fact, Sum]) -> str:
        return f"(clash {self._cones([[*products, last]], stack)[0][0]})"

    def _branches(self, fact: Cases, denial: Product, stack: dict[Fact, Sum]) -> str:
        if isinstance(kink := fact.on, Kink):
            head = f"branch {self._premise(kink)}"
            scales = [
                [Sum.of(kink.z.denominator), Sum.of(value.denominator)] for value in kink[2:4]
            ]
        else:
            claim, scale = self._claim(kink, "≤")
            head, scales = f"split {claim}", [[scale], [scale]]
        texts = (
            self.refutation(branch.result, denial, stack | dict(zip(branch.assumes, own)))
            for branch, own in zip(fact.branches, scales)
        )
        return f"({head}\n    {' '.join(texts)})"

    def _claim(self, f: Sum, relation: str) -> tuple[str, Sum]:
        scale = _clearing([f])
        return Claim(ZERO, relation, term_of_sum(f * scale)).data(self.number_of), scale

    def _derive(
        self,
        facts: Iterable[Fact],
        stack: dict[Fact, Sum],
        opening: list[str],
        closing: list[str],
        last: Fact,
    ) -> None:
        """All that can be derived here, so that the branches below share it."""
        for fact in _in_order(facts, set(stack)):
            is_left = fact in self.inlined or (
                fact is last and isinstance(fact, Combination | Cases)
            )
            if is_left or isinstance(fact, Given | Assumed) or not fact.assumes <= stack.keys():
                continue
            if isinstance(fact, Cases | Cancelled):
                claim, scale = self._claim(fact.sum, fact.relation)
                opening.append(f"(split {claim}\n    ")
                closing.append(f"\n    {self._denied(fact, stack, scale)})")
            else:
                cone, scale = self._cone(fact, stack)
                opening.append(f"(derive {cone}\n    ")
                closing.append(")")
            stack[fact] = scale

    def _denied(self, fact: Cases | Cancelled, stack: dict[Fact, Sum], scale: Sum) -> str:
        stack = {**stack, (denial := Assumed(-fact.sum, "<")): scale}
        if isinstance(fact, Cases):
            return self._branches(fact, (UNITY, (denial,)), stack)
        return self._clash([(UNITY, (fact.multiple,))], (UNITY, (denial, fact.factor)), stack)

    def _cone(self, fact: Fact, stack: dict[Fact, Sum]) -> tuple[str, Sum]:
        if isinstance(fact, Square):
            scale = _clearing([fact.root])
            return f"(square {self._poly(fact.root * scale)})", scale * scale
        if isinstance(fact, Both):
            cones, scale = self._cones([[(UNITY, (each,))] for each in fact.sides], stack)
            return f"(both {' '.join(cones)})", scale
        if not isinstance(fact, Combination):
            raise InternalError("a fact for Lean has no reason")
        (cone,), scale = self._cones([self._flat(UNITY, fact)], stack)
        return cone, scale


def lemma_of(goal: Claim, fact: Fact, symbols: Symbols) -> Lemma:
    """`fact` says that the margin of the `goal` has the wanted sign."""
    writer, denial = _Writer(fact, symbols), Assumed(-fact.sum, "<")
    wanted = goal.data(writer.number_of)
    stack: dict[Fact, Sum] = {denial: Sum.of(goal.margin.denominator)}
    proof = writer.refutation(fact, (UNITY, (denial,)), stack)
    premises = ",\n    ".join(
        (each.claim if isinstance(each, Given) else each).data(writer.number_of)
        for each in writer.premises
    )
    text = (
        f"(v : List F) : Follows v [\n    {premises}]\n    {wanted} :=\n"
        f"  certified v _ _\n    {proof}\n    (by decide +kernel)"
    )
    return Lemma(text, list(writer.values), [each.proof for each in writer.premises])
