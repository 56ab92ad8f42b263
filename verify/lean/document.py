"""A whole Lean file: first what a reader compares with the paper, then what Lean checks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib.resources import files

from verify.kernel.errors import Rejected
from verify.kernel.families.case import Case
from verify.kernel.families.family import (
    Error,
    Fold,
    Lipschitz,
    Loop,
    Oracle,
    Patchy,
    Size,
    Theorem,
    Use,
)
from verify.kernel.families.rule import possible_signs
from verify.kernel.families.symbols import Tick
from verify.kernel.fields import Json
from verify.kernel.functions import INFINITY
from verify.lean.definitions import Definitions
from verify.lean.identifiers import Identifiers, comment
from verify.lean.loops import all_of
from verify.lean.proofs import Proof
from verify.lean.script import Lemmas, nested
from verify.lean.statements import Wording, clauses_of
from verify.lean.terms import NotCovered

_OPTIONAL = ("maximum", "minimum", "heaviside", "choose")
_LINES: dict[type, str] = {
    Fold: "a fold over any number of inputs",
    Lipschitz: "an any_function",
    Patchy: "an any_network on a good_region",
}


def _part(word: str) -> str:
    return (files("verify.lean") / f"{word}.lean").read_text(encoding="utf-8").strip()


def require_covered(theorem: Theorem) -> None:
    """Refuses what there are no words for, before any proof is sought."""
    subject = theorem.subject
    if isinstance(subject, Size):
        raise NotCovered(f"the size '{subject}' is no bound on values")
    for line in (use for block in theorem.blocks for use in block.uses()):
        if type(line) not in (Use, Loop, Oracle):  # a kind derived from these means something else
            raise NotCovered(_LINES.get(type(line), f"a part of the kind {type(line).__name__}"))
    if isinstance(subject, Error) and not (
        subject.measure.orders == (0,) and subject.measure.p == INFINITY
    ):
        raise NotCovered(f"the {subject.measure.text.format('the network')} is no bound on values")
    case = Case.whole(theorem, lambda: None)
    for each in theorem.parameters:
        if each.whole and not case.space.holds(case.symbols[each.name]):
            raise NotCovered(f"the whole parameter {each.name} may be negative")
    relations = ("<", ">") if theorem.relation == "!=" else (theorem.relation,)
    Wording(theorem, Definitions()).statement(clauses_of(theorem, relations[0]))


class Document:
    def __init__(self) -> None:
        self.definitions, self.lemmas = Definitions(), Lemmas()
        self._statements: list[tuple[int, str, str, str]] = []

    def add(self, number: int, theorem: Theorem, steps: Sequence[Json], tick: Tick) -> None:
        """`steps` are those of the theorem's certificate."""
        case, relation = Case.whole(theorem, tick), theorem.relation
        if relation == "!=":
            relation = ">" if possible_signs(case, steps) == {1} else "<"
        clauses = clauses_of(theorem, relation)
        statement = Wording(theorem, self.definitions).statement(clauses)
        try:
            proof = Proof(theorem, clauses, self.definitions, self.lemmas).text(case, steps)
        except Rejected as error:
            raise NotCovered(f"no proof in Lean was found: {error}") from None
        self._statements.append((number, str(theorem), statement, proof))

    def text(self, title: str, remarks: str) -> str:
        words = [f"Statement{number}" for number, *_ in self._statements]
        stated = [
            f"{comment(plain)}\nvariable (F) in\ndef {word} : Prop :=\n  {text}"
            for word, (_, plain, text, _) in zip(words, self._statements)
        ]
        proofs = [
            f"theorem proof_of_{word} : {word} F := by\n{nested(proof)}"
            for word, (*_, proof) in zip(words, self._statements)
        ]
        lemmas = self.lemmas.used_in("\n".join(proofs))
        rest = "\n".join([*self.definitions.texts, *stated, *proofs])
        unused = [word for word in _OPTIONAL if not re.search(rf"\b{word}\b", rest)]
        preamble = [
            line
            for line in _part("preamble").splitlines()
            if not any(line.startswith(f"def {word} ") for word in unused)
        ]
        own = "Theorems." + Identifiers().like(title)
        parts = [
            comment(remarks),
            "\n".join(preamble),
            *self.definitions.texts,
            *stated,
            "/-! The rest is proofs. The last theorem is all the statements above. -/",
            _part("checker"),
            _part("lemmas"),
            *self.definitions.lemmas,
            *lemmas,
            *proofs,
            f"theorem {own} : {' ∧ '.join(f'{word} F' for word in words)} :=\n"
            f"  {all_of([f'proof_of_{word}' for word in words])}",
            f"#print axioms {own}",
        ]
        return "\n\n".join(parts) + "\n"
