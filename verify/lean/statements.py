"""What a theorem says, in Lean. A referee reads this part of the file, so it is the one to check
against the meaning of each norm and relation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from verify.kernel.families.family import Block, Ends, Error, Oracle, Parameter, Piece, Theorem
from verify.kernel.formula import Formula, variables_of
from verify.lean.definitions import Definitions, components, key_of, type_of
from verify.lean.identifiers import Identifiers
from verify.lean.terms import (
    ZERO,
    Claim,
    Names,
    NotCovered,
    Term,
    is_affine_whole,
    name,
    number,
    product,
    term_of,
    total,
    whole,
)

_OR = " ∨ "  # noqa: RUF001


class Limit(NamedTuple):
    """The parameter is on this `side` of the formula: 1 above it, -1 below it."""

    parameter: str
    side: int
    formula: Formula
    is_open: bool

    def claim(self, names: Names) -> Claim:
        a, b = (term_of(self.formula, names), names[self.parameter])[:: self.side]
        return Claim(a, "<" if self.is_open else "≤", b)

    def is_whole(self, names: Names) -> bool:
        return is_affine_whole(self.claim(names).margin)

    def text(self, names: Names) -> str:
        a, relation, b = claim = self.claim(names)
        if not self.is_whole(names):
            return str(claim)
        if a.has_minus or b.has_minus:
            return f"({a.text(0, 'Int')} : Int) {relation} {b.text(0, 'Int')}"
        return f"{a.text(0, 'Nat')} {relation} {b.text(0, 'Nat')}"


def limits_of(parameter: Parameter) -> list[Limit]:
    ends = (parameter.low, 1, "low"), (parameter.high, -1, "high")
    return [
        Limit(parameter.name, side, end, parameter.open in (word, "both"))
        for end, side, word in ends
        if end is not None
    ]


def box_claims(point: Sequence[Term], box: Sequence[Ends], names: Names) -> list[Claim]:
    claims = []
    for x, (low, high) in zip(point, box):
        claims += [] if low is None else [Claim(term_of(low, names), "≤", x)]
        claims += [] if high is None else [Claim(x, "≤", term_of(high, names))]
    return claims


def piece_claims(point: Sequence[Term], piece: Piece, names: Names) -> list[Claim]:
    cuts = (
        total([product([number(c), x]) for c, x in zip(slopes, point) if c]) + number(constant)
        for constant, *slopes in piece.cuts
    )
    return [*box_claims(point, piece.box, names), *(Claim(ZERO, "≤", each) for each in cuts)]


class Clause(NamedTuple):
    """At "all" points, at all with "room" to spare, or at "some" point, an error is on this side of
    the bound."""

    points: str
    relation: str


def clauses_of(theorem: Theorem, proved: str) -> list[Clause]:
    """`proved` is the relation, with != made < or >. A supremum is at most B if every value is, and
    below B if every value is at most some number below B. It is at least B if some value is."""
    if not isinstance(error := theorem.subject, Error):
        return [Clause("formula", proved)]
    inside, outside = (">", "<") if error.measure.is_infimum else ("<", ">")
    clauses = {
        inside + "=": [Clause("all", inside + "=")],
        inside: [Clause("room", inside + "=")],
        outside + "=": [Clause("some", outside + "=")],
        outside: [Clause("some", outside)],
        "==": [Clause("all", inside + "="), Clause("some", outside + "=")],
    }[proved]
    if not error.measure.pointwise and clauses[-1].points == "some":
        raise NotCovered("a bound from below on an essential supremum")
    return clauses


def compared(left: Term, relation: str, right: Term) -> Claim:
    a, b = (right, left) if relation[0] == ">" else (left, right)
    return Claim(a, "=" if relation == "==" else "≤" if "=" in relation else "<", b)


def errors_of(error: Error, outputs: Sequence[Term], targets: Sequence[Term]) -> list[Term]:
    chosen = outputs if error.output is None else [outputs[error.output]]
    residuals = [a if b == ZERO else a - b for a, b in zip(chosen, targets, strict=True)]
    return residuals if error.measure.is_signed else [Term("abs", (each,)) for each in residuals]


def _grouped(parts: Sequence[object], joint: str) -> str:
    return joint.join(f"({each})" for each in parts) if len(parts) > 1 else str(parts[0])


class Wording:
    def __init__(self, theorem: Theorem, definitions: Definitions) -> None:
        self.theorem, self.definitions, self.words = theorem, definitions, Identifiers()
        self.names = {
            each.name: (whole if each.whole else name)(self.words.like(each.name))
            for each in theorem.parameters
        }
        self.names |= {key_of(each): name(self.words.like(each.label)) for each in theorem.oracles}
        inputs = theorem.blocks[0].inputs if theorem.blocks else ()
        self.point = [name(self.words.like(each)) for each in inputs]

    def _outputs(self, block: Block, stem: str) -> list[Term]:
        if stem == "target" and not block.lines:
            own = {**self.names, **dict(zip(block.inputs, self.point))}
            return [term_of(each, own) for each in block.outputs]
        call = self.definitions.of(block, self.names, stem).applied(self.names, *self.point)
        size = len(block.outputs)
        return components(f"({call})" if size > 1 else call, size)

    def _promise(self, oracle: Oracle) -> str:
        words, key, body = self.words.copy(), key_of(oracle), oracle.body
        if body.lines:
            raise NotCovered("an any_network that is near another network, and not a formula")
        read = set[str]().union(*map(variables_of, (*oracle.settings, *body.outputs)))
        if not read <= {*self.names, *body.inputs}:
            raise NotCovered("an any_network that changes from step to step")
        for x in self.point:
            words.release(x.word)
        point = [name(words.like(each)) for each in body.inputs]
        own, size = {**self.names, **dict(zip(body.inputs, point))}, len(body.outputs)
        call, within = self.definitions.call(oracle, point, own), term_of(oracle.within, own)
        outputs = zip(components(f"({call})" if size > 1 else call, size), body.outputs)
        close = (Claim(Term("abs", (a - term_of(b, own),)), "≤", within) for a, b in outputs)
        inside = "".join(f"{each} → " for each in box_claims(point, oracle.box, own))
        return (
            f"∀ {self.names[key]} : {type_of(key, self.names[key])}, "
            f"(∀ {' '.join(map(str, point))} : F, {inside}"
            f"{' ∧ '.join(map(str, close))}) →"
        )

    def _clause(self, clause: Clause) -> str:
        theorem, names, point = self.theorem, self.names, self.point
        bound = term_of(theorem.bound, names)
        if not isinstance(error := theorem.subject, Error):
            return str(compared(term_of(error, names), clause.relation, bound))  # type: ignore[arg-type]
        outputs = self._outputs(error.network, "net"), self._outputs(error.target, "target")
        limit = name(self.words.copy().like("c")) if clause.points == "room" else bound
        claims = [str(compared(e, clause.relation, limit)) for e in errors_of(error, *outputs)]
        pieces = [list(map(str, piece_claims(point, each, names))) for each in error.domain]
        inputs = f"{' '.join(map(str, point))} : F"
        if clause.points == "some":
            inside = _grouped([" ∧ ".join(each) or "True" for each in pieces], _OR)
            return f"∃ {inputs}, ({inside}) ∧\n    ({_OR.join(claims)})"
        parts = [
            f"∀ {inputs},{''.join(f' {c} →' for c in each)}\n    {' ∧ '.join(claims)}"
            for each in pieces
        ]
        text = _grouped(parts, " ∧\n  ")
        if clause.points == "room":
            return f"∃ {limit} : F, {compared(limit, clause.relation[0], bound)} ∧\n  {text}"
        return text

    def ranges(self, quantifier: str, joint: str) -> list[str]:
        return [
            f"{quantifier} {self.names[each.name].word} : {'Nat' if each.whole else 'F'},"
            + "".join(f" {limit.text(self.names)} {joint}" for limit in limits_of(each))
            for each in self.theorem.parameters
        ]

    def statement(self, clauses: Sequence[Clause]) -> str:
        body = _grouped(list(map(self._clause, clauses)), " ∧\n  ")
        return "\n  ".join(
            [*self.ranges("∀", "→"), *map(self._promise, self.theorem.oracles), body]
        )
