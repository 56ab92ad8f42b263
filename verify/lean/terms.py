"""Formulas as Lean writes them. One tree gives both the text and the checker's data, so that the
two unfold to the same thing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel.errors import InputError
from verify.kernel.families.sums import NOTHING, Sum
from verify.kernel.formula import Call, Formula, Variable, call

FUNCTIONS = {
    "relu": "relu",
    "abs": "abs",
    "max": "maximum",
    "min": "minimum",
    "heaviside": "heaviside",
    "where": "choose",
}
_BINDING = {"+": 65, "-": 65, "*": 70, "/": 70, "neg": 75, "^": 80}
_APPLIED, _ATOM = 100, 1000


class NotCovered(InputError):
    """The export to Lean has no words, or no proof, for this."""


@dataclass(frozen=True)
class Term:
    """`op` is an operator, one of FUNCTIONS, or a leaf with a `word`: "number", "name" for an
    element of the field, or "whole" for a natural number that equals the `count`."""

    op: str
    args: tuple[Term, ...] = ()
    word: str = ""
    count: Sum = NOTHING

    def __add__(self, other: Term) -> Term:
        return Term("+", (self, other))

    def __sub__(self, other: Term) -> Term:
        return Term("-", (self, other))

    def __mul__(self, other: Term) -> Term:
        return Term("*", (self, other))

    def __truediv__(self, other: Term) -> Term:
        return Term("/", (self, other))

    def __pow__(self, other: Term) -> Term:
        return Term("^", (self, other))

    def __neg__(self) -> Term:
        return Term("neg", (self,))

    @cached_property
    def is_typed(self) -> bool:
        """Lean reads a formula in numerals alone as one in natural numbers."""
        operands = self.args[:1] if self.op == "^" else self.args
        return any(a.is_typed for a in operands) if self.op in _BINDING else self.op != "number"

    @cached_property
    def has_minus(self) -> bool:
        return self.op in ("-", "neg") or any(each.has_minus for each in self.args)

    def __str__(self) -> str:
        return self.text(0) if self.is_typed else f"({self.text(0)} : F)"

    @property
    def operand(self) -> str:
        return self.text(_ATOM) if self.is_typed else str(self)

    def text(self, least: int, kind: str = "F") -> str:
        """As an element of `kind`, in brackets unless it binds as tightly as `least`."""
        op, own = self.op, _BINDING.get(self.op, _ATOM)
        if op == "whole" and not self.word.isidentifier():
            text = f"({self.word})" if kind == "Nat" else f"(({self.word} : Nat) : {kind})"
        elif op == "whole" and kind == "F":
            text = f"({self.word} : F)"
        elif not self.args:
            text, own = self.word, _APPLIED if " " in self.word else _ATOM
        elif op == "neg":
            text = f"-{self.args[0].text(own + 1, kind)}"
        elif op == "^":
            base, exponent = self.args
            whole = exponent.text(_ATOM, "Nat")
            whole = f"({exponent.text(0, 'Int')} : Int)" if exponent.has_minus else whole
            text = f"{base.text(own + 1, kind)} ^ {whole}"
        elif op in _BINDING:
            text = f"{self.args[0].text(own, kind)} {op} {self.args[1].text(own + 1, kind)}"
        else:
            text, own = " ".join([FUNCTIONS[op], *(each.operand for each in self.args)]), _APPLIED
        return text if own >= least else f"({text})"

    @property
    def nat(self) -> str:
        return self.text(_ATOM, "Nat")

    @cached_property
    def value(self) -> Sum:
        """Of a polynomial: in its names, or in the natural numbers behind its wholes."""
        if not self.args:
            leaves = {"whole": self.count, "name": Sum.symbol(self.word)}
            return leaves[self.op] if self.op in leaves else Sum.of(mpq(self.word))
        a, b = self.args[0].value, self.args[-1].value
        if self.op in ("/", "^"):
            n = mpq(self.args[1].word)
            return a * (1 / n) if self.op == "/" else a ** int(n)
        return a * b if self.op == "*" else {"+": a + b, "-": a - b, "neg": -a}[self.op]

    @cached_property
    def denominator(self) -> mpq:
        """What the checker multiplies a polynomial by."""
        if not self.args:
            return mpq(1)
        a, b = self.args[0].denominator, self.args[-1]
        if self.op in ("/", "^"):
            return a * mpq(b.word) if self.op == "/" else a ** int(mpq(b.word))
        return a if self.op == "neg" else a * b.denominator

    def data(self, number_of: Callable[[str], int]) -> str:
        """Of a polynomial, for the checker."""
        if not self.args:
            return f"(var {number_of(self.word)})" if self.op == "name" else f"(num {self.word})"
        if self.op in ("/", "^"):
            head, n = self.args[0].data(number_of), mpq(self.args[1].word)
            return f"(quot {head} {n - 1})" if self.op == "/" else f"(raise {head} {n})"
        word = {"+": "sum", "-": "sub", "*": "prod", "neg": "neg"}[self.op]
        return f"({word} {' '.join(each.data(number_of) for each in self.args)})"


class Claim(NamedTuple):
    """The relation is ≤, < or =."""

    left: Term
    relation: str
    right: Term

    def __str__(self) -> str:
        left = self.left.text(0) if self.right.is_typed else str(self.left)
        return f"{left} {self.relation} {self.right.text(0)}"

    @property
    def margin(self) -> Term:
        return self.right - self.left

    def data(self, number_of: Callable[[str], int]) -> str:
        word = {"≤": "le", "<": "lt", "=": "eq"}[self.relation]
        return f"(.{word} {self.left.data(number_of)} {self.right.data(number_of)})"


Names = Mapping[str, Term]


def name(word: str) -> Term:
    return Term("name", word=word)


def whole(word: str) -> Term:
    return Term("whole", word=word, count=Sum.symbol(word))


def number(value: mpq | int) -> Term:
    top, bottom = (Term("number", word=str(n)) for n in (abs(value.numerator), value.denominator))
    size = top if value.denominator == 1 else top / bottom
    return _negated(size) if value < 0 else size


ZERO, ONE = number(0), number(1)


def _negated(term: Term) -> Term:
    if term.op in ("*", "/"):
        return Term(term.op, (_negated(term.args[0]), term.args[1]))
    return term.args[0] if term.op == "neg" else -term


def _is_negative(term: Term) -> bool:
    return _is_negative(term.args[0]) if term.op in ("*", "/") else term.op == "neg"


def total(terms: Sequence[Term]) -> Term:
    return reduce(lambda a, b: a - _negated(b) if _is_negative(b) else a + b, terms or [ZERO])


def product(factors: Sequence[Term]) -> Term:
    result = ONE
    for factor in (_negated(each) if _is_negative(each) else each for each in factors):
        if result == ONE or factor == ONE:
            result = factor if result == ONE else result
        else:
            is_inverse = factor.op == "/" and factor.args[0] == ONE
            result = result / factor.args[1] if is_inverse else result * factor
    return _negated(result) if sum(map(_is_negative, factors)) % 2 else result


def natural(count: Sum, leaf: Callable[[str], Term] = whole) -> Term:
    """An affine sum that is not negative. It subtracts last, so that nothing is cut off at 0."""

    def side(sign: int) -> list[Term]:
        terms = sorted(count.terms.items(), key=lambda pair: not pair[0])
        return [
            product([number(abs(c)), *(leaf(each[0]) for each in term)])
            for term, c in terms
            if c * sign > 0
        ]

    tree = total(side(1)) - total(side(-1)) if side(-1) else total(side(1))
    if tree.op == "whole":
        return tree
    return Term("whole", word=tree.text(0, "Nat"), count=tree.value)


def _is_integral(term: Term) -> bool:
    return term.op in ("+", "-", "*", "neg", "number", "whole") and all(
        map(_is_integral, term.args)
    )


def is_affine_whole(term: Term) -> bool:
    return _is_integral(term) and all(sum(f[1] for f in each) <= 1 for each in term.value.terms)


def count_of(formula: Formula, names: Names) -> Term:
    own = {key: whole(key) if term.op == "whole" else term for key, term in names.items()}
    if not is_affine_whole(term := term_of(formula, own)):
        raise NotCovered(f"the count {formula} is not linear in whole parameters")
    return natural(term.value, names.__getitem__)


def term_of(formula: Formula, names: Names) -> Term:
    if isinstance(formula, mpq):
        return number(formula)
    if isinstance(formula, Variable):
        return names[formula.name]
    op = formula.op
    if op == "sign":
        steps = (Call("heaviside", (z,)) for z in (formula.args[0], call("neg", *formula.args)))
        return Term("-", tuple(term_of(each, names) for each in steps))
    if op not in (*_BINDING, *FUNCTIONS):
        raise NotCovered(f"{op} is neither piecewise linear nor a polynomial")
    args = [term_of(each, names) for each in formula.args]
    if op == "^":
        if not is_affine_whole(args[1]):
            raise NotCovered(f"the exponent {formula.args[1]} is not linear in whole parameters")
        is_inverse = args[1].op == "neg" and args[1].args[0].op == "number"
        return ONE / args[0] ** args[1].args[0] if is_inverse else args[0] ** args[1]
    if op in ("max", "min"):
        return reduce(lambda a, b: Term(op, (a, b)), args)
    if op in ("+", "*", "neg"):
        return total(args) if op == "+" else product(args) if op == "*" else _negated(args[0])
    return Term(op, tuple(args))


def sides_of(term: Term) -> tuple[Term, Term, Term]:
    """z, a and b, where one of the FUNCTIONS is defined as: if 0 ≤ z then a else b."""
    x, y = term.args[0], term.args[-1]
    return {
        "relu": (x, x, ZERO),
        "abs": (x, x, -x),
        "max": (x - y, x, y),
        "min": (x - y, y, x),
        "heaviside": (x, ONE, ZERO),
        "where": (x, term.args[len(term.args) // 2], y),
    }[term.op]


def term_of_sum(f: Sum, leaf: Callable[[str], Term] = name) -> Term:
    def factor(word: str, power: int) -> Term:
        size = leaf(word) if abs(power) == 1 else leaf(word) ** number(abs(power))
        return size if power > 0 else ONE / size

    terms = f.terms.items()
    return total([product([number(c), *(factor(*each[:2]) for each in t)]) for t, c in terms])
