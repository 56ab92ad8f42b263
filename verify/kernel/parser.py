"""The formula language. Text is only ever matched against this grammar, never run."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, cast

from gmpy2 import mpq

from verify.kernel import limits
from verify.kernel.errors import InputError, TooLarge, quoted
from verify.kernel.formula import (
    CONSTANTS,
    FUNCTIONS,
    ONE,
    Call,
    Formula,
    Real,
    Variable,
    bits,
    call,
)
from verify.kernel.reals import simplified

NAME = re.compile(r"[^\W\d]\w*")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+\N{MINUS SIGN}]?[0-9]+)?)"
    rf"|(?P<name>{NAME.pattern})|(?P<symbol>\*\*|[<>=!]=|\S)"
)
_PLAIN_RATIONAL = re.compile(r"-?[0-9]{1,100000}(?:/[1-9][0-9]{0,100000})?")
_PLAIN_DECIMAL = re.compile(r"(-?[0-9]{1,99})(?:\.([0-9]{0,99}))?(?:[eE]([-+]?[0-9]{1,3}))?")
_TYPESET = {
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{MIDDLE DOT}": "*",
    "\N{DOT OPERATOR}": "*",
    "\N{ASTERISK OPERATOR}": "*",
    "\N{DIVISION SIGN}": "/",
    "\N{DIVISION SLASH}": "/",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "**": "^",
}
_ARITY = {"binomial": 2, "min": None, "max": None}
_FUNCTION_NAMES = {name: name for name in FUNCTIONS} | {
    "ln": "log",
    "arctan": "atan",
    "arcsin": "asin",
    "sgn": "sign",
}
_HINTS = {
    ",": "write decimals with a point and no separators",
    "|": "write abs(x)",
    "!": "write factorial(n)",
    "\N{SQUARE ROOT}": "write sqrt(x)",
    **dict.fromkeys("[]{}", "only round brackets group"),
}
# For `left relation right`: the signs s of its tests s * (left - right) >= 0, and whether it is
# that they all hold, or that they do not.
_COMPARISONS = {
    ">=": ((1,), True),
    "<=": ((-1,), True),
    "==": ((1, -1), True),
    "<": ((1,), False),
    ">": ((-1,), False),
    "!=": ((1, -1), False),
}
_EXPANDING = ("^", "factorial", "binomial")


class Allowance:
    """The bits that powers, factorials and binomials may yield, as short text can ask for many."""

    def __init__(self, most: int) -> None:
        self._most, self._spent = most, 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        if self._spent > self._most:
            raise TooLarge(f"the numbers pass the limit of {self._most} bits in all")


def parse_formula(
    text: str, variables: Collection[str] = (), shared: Allowance | None = None
) -> Formula:
    """Constant parts are worked out, at the cost of the formula's own allowance and of `shared`."""
    if _PLAIN_RATIONAL.fullmatch(text):
        return mpq(text)
    if plain := _PLAIN_DECIMAL.fullmatch(text):
        whole, fraction, exponent = plain.groups("")
        digits, scale = int(whole + fraction), int(exponent or 0) - len(fraction)
        return mpq(digits, 10**-scale) if scale < 0 else mpq(digits * 10**scale)
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"a formula may have at most {limits.FORMULA_LENGTH} characters")
    parser = _Parser(text, variables, shared)
    try:
        return _settled(parser.whole(), text, variables)
    except InputError as error:
        raise type(error)(f"in {quoted(text)}, column {parser.column}: {error}") from None


def _settled(formula: Formula, text: str, variables: Collection[str]) -> Formula:
    """A tree that its own text gives back: replay reads the text, and roundings follow the tree."""
    if not isinstance(formula, Call):
        return formula
    for _ in range(limits.FORMULA_DEPTH):
        if (own := str(formula)) == text:
            break
        formula, text = _Parser(own, variables, None).whole(), own
    return formula


def parse_constant(text: str, shared: Allowance | None = None) -> Real:
    return cast(Real, parse_formula(text, (), shared))


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        yield _Token(match.lastgroup or "", _TYPESET.get(match[0], match[0]), match.start() + 1)
    while True:
        yield _Token("end", "", len(text) + 1)


class _Parser:
    def __init__(self, text: str, variables: Collection[str], shared: Allowance | None) -> None:
        self._variables = variables
        self._allowances = [Allowance(limits.FORMULA_BITS), *filter(None, [shared])]
        self._tokens = _tokens(text)
        self._next = next(self._tokens)
        self._depth = 0
        self._symbolic: set[int] = set()  # ids of the subtrees that hold a variable
        self.column = 1

    def whole(self) -> Formula:
        formula = self._sum()
        self._expect("")
        return formula

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._tokens)
        self.column = token.column
        return token

    def _expect(self, text: str) -> None:
        token = self._take()
        if token.text == text:
            return
        if token.kind == "number":
            raise InputError(f"missing operator before the number {quoted(token.text)}")
        if token.kind == "name" or token.text == "(":
            raise InputError(f"missing operator before {quoted(token.text)}; write 2*x, not 2x")
        raise InputError(f"missing {text!r}" if token.kind == "end" else _unexpected(token))

    def _call(self, op: str, *args: Formula) -> Formula:
        formula = call(op, *args)
        if any(isinstance(arg, Variable) or id(arg) in self._symbolic for arg in args):
            self._symbolic.add(id(formula))
            return formula
        if not isinstance(formula, mpq):
            return simplified(formula)
        if op in _EXPANDING:
            for allowance in self._allowances:
                allowance.spend(bits(formula))
        return formula

    def _decimal(self, text: str) -> Formula:
        if _PLAIN_RATIONAL.fullmatch(text):
            return mpq(text)
        mantissa, _, exponent = text.lower().replace("\N{MINUS SIGN}", "-").partition("e")
        whole, _, fraction = mantissa.partition(".")
        scale = self._call("^", mpq(10), mpq(exponent.lstrip("+") or 0) - len(fraction))
        return call("*", mpq(whole + fraction), scale)

    def _sum(self) -> Formula:
        terms = [self._product()]
        while self._next.text in ("+", "-"):
            negated = self._take().text == "-"
            terms.append(self._call("neg", self._product()) if negated else self._product())
        return terms[0] if len(terms) == 1 else self._call("+", *terms)

    def _product(self) -> Formula:
        above, below = [self._signed()], list[Formula]()
        while self._next.text in ("*", "/"):
            (above if self._take().text == "*" else below).append(self._signed())
        above = [factor for factor in above if factor != 1] or [ONE]
        top, *bottom = (f[0] if len(f) == 1 else self._call("*", *f) for f in (above, below) if f)
        return self._call("/", top, *bottom) if bottom else top

    def _signed(self) -> Formula:
        self._depth += 1
        if self._depth > limits.FORMULA_DEPTH:
            raise InputError(f"nested more than {limits.FORMULA_DEPTH} deep")
        if self._next.text in ("+", "-"):
            negated = self._take().text == "-"
            formula = self._call("neg", self._signed()) if negated else self._signed()
        else:
            formula = self._atom()
            if self._next.text == "^":
                self._take()
                formula = self._call("^", formula, self._signed())
        self._depth -= 1
        return formula

    def _atom(self) -> Formula:
        token = self._take()
        if token.kind == "number":
            return self._decimal(token.text)
        if token.kind == "name":
            function = self._next.text == "(" and _FUNCTION_NAMES.get(token.text.lower())
            return self._function(function) if function else self._name(token.text)
        if token.text != "(":
            raise InputError(_unexpected(token))
        formula = self._sum()
        self._expect(")")
        return formula

    def _name(self, name: str) -> Formula:
        if name in self._variables:
            if self._next.text == "(":
                raise InputError(f"{name} is a variable; write {name}*(...) for a product")
            return Variable(name)
        if name == "\N{GREEK SMALL LETTER PI}" and "pi" not in self._variables:
            return Call("pi")
        if name in CONSTANTS:
            return Call(name)
        if name in FUNCTIONS:
            raise InputError(f"{name} is a function; write {name}(...)")
        if self._next.text == ".":
            raise InputError(f"unknown name {quoted(name)}; write sin(x), not np.sin(x)")
        if any(character.isdigit() and not character.isdecimal() for character in name):
            raise InputError(f"unknown name {quoted(name)}; write a power as x^2")
        if self._next.text == "(":
            raise InputError(f"unknown function {quoted(name)}; known: {', '.join(FUNCTIONS)}")
        if name.lower() in ("nan", "inf", "infinity"):
            raise InputError(f"{name} is not a finite number")
        known = ", ".join(self._variables)
        hint = f"the variables are {known}" if known else "a constant is needed here"
        raise InputError(f"unknown variable {quoted(name)}; {hint}")

    def _function(self, name: str) -> Formula:
        self._take()
        if name == "where":
            return self._where()
        args = [self._sum()]
        while self._next.text == ",":
            self._take()
            args.append(self._sum())
        self._expect(")")
        arity = _ARITY.get(name, 1)
        if arity not in (None, len(args)):
            raise InputError(f"{name} takes {arity} argument(s), not {len(args)}")
        return self._call(name, *args)

    def _where(self) -> Formula:
        sides, relations = [self._sum()], list[str]()
        while self._next.text in _COMPARISONS and len(relations) < 2:
            relations.append(self._take().text)
            sides.append(self._sum())
        if not relations:
            raise InputError("where needs a comparison first, as in where(x >= 0, a, b)")
        branches = []
        for _ in range(2):
            if self._take().text != ",":
                raise InputError("write where(x >= 0, a, b)")
            branches.append(self._sum())
        self._expect(")")
        chosen, otherwise = branches
        for left, relation, right in zip(sides, relations, sides[1:]):
            signs, holds = _COMPARISONS[relation]
            inner, outer = (chosen, otherwise) if holds else (otherwise, chosen)
            for sign in signs:
                inner = self._call("where", self._minus(*(left, right)[::sign]), inner, outer)
            chosen = inner
        return chosen

    def _minus(self, a: Formula, b: Formula) -> Formula:
        if b == 0:
            return a
        return self._call("neg", b) if a == 0 else self._call("+", a, self._call("neg", b))


def _unexpected(token: _Token) -> str:
    if token.kind == "end":
        return "the formula ends too soon" if token.column > 1 else "the formula is empty"
    hint = f"; {_HINTS[token.text]}" if token.text in _HINTS else ""
    return f"unexpected {token.text!r}{hint}"
