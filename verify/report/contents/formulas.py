"""Formulas as TeX, in the part of it that LaTeX, GitHub and MathML share."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

from gmpy2 import mpq

from verify.kernel.errors import InputError
from verify.kernel.formula import Call, Formula, Variable
from verify.kernel.parser import NAME, parse_formula
from verify.report.contents.document import Code, Inline, Link, Math
from verify.report.text.numbers import familiar

RELATIONS = {
    "<=": (r"\le", "≤"),
    "<": ("<", "<"),
    "==": ("=", "="),
    "=": ("=", "="),
    "!=": (r"\ne", "≠"),
    ">=": (r"\ge", "≥"),
    ">": (">", ">"),
}
GREEK = {
    letter: (name.title() if letter.isupper() else name)
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("md", "mbd")]
}
_SYMBOLS = {"eps": r"\varepsilon", "ell": r"\ell", "inf": r"\infty"} | {
    written: f"\\{name}" for letter, name in GREEK.items() for written in (letter, name)
}
_INDEXED = re.compile(r"([^\W\d_]+)(?:_?([0-9]+)|_([^\W_]+))?")
_LITERAL = re.compile(r"(?<![\w.])(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_INTERVAL = re.compile(r"([\[(])([^,]+),([^,]+)([\])])(?:\^(\w+))?")
_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
# Functions with a notation of their own. Every other is set by its name.
_AROUND = {
    "abs": r"\lvert %s \rvert",
    "floor": r"\lfloor %s \rfloor",
    "ceil": r"\lceil %s \rceil",
    "sqrt": r"\sqrt{%s}",
    "log2": r"\log_2(%s)",
    "pi": r"\pi%s",
    "e": r"\mathrm{e}%s",
}
LONGEST = 400  # characters of TeX
SUM, PRODUCT, _POWER, _ATOM = range(4)


class Untypeable(Exception):
    """The formula is better left as text."""


def number(text: str) -> Math:
    """A number or an interval, as `readable` writes it."""
    tex = re.sub(r"\^(-?[0-9]+)", r"^{\1}", text)
    tex = re.sub(r"([0-9]+)/([0-9]+)(?=\*)", r"\\frac{\1}{\2}", tex).replace("*", r" \cdot ")
    tex = re.sub(r"[eE]\+?(-?[0-9]+)", r" \\cdot 10^{\1}", tex)
    return Math(re.sub(r"(?<![\d.])1 \\cdot 10", "10", tex).replace("inf", r"\infty"), text)


def _word(word: str) -> str:
    if word not in _SYMBOLS and not word.isascii():
        raise Untypeable
    return _SYMBOLS.get(word, word if len(word) == 1 or word.isdigit() else rf"\mathit{{{word}}}")


def name_tex(name: str) -> str:
    if not (match := _INDEXED.fullmatch(name)):
        raise Untypeable
    index = match[2] or match[3]
    return _word(match[1]) + (f"_{{{_word(index)}}}" if index else "")


def _juxtaposed(left: str, right: str) -> str:
    is_unclear = right[0] in "0123456789." or "/" in left or r"\mathit" in left + right
    return r" \cdot " if is_unclear or right.startswith(r"\frac") else r"\,"


def _tex(formula: Formula, flat: bool) -> tuple[str, int]:
    """TeX, and how tightly it binds. A `flat` quotient stays on its line."""
    if isinstance(formula, Variable):
        if not _LITERAL.fullmatch(formula.name):
            return name_tex(formula.name), _ATOM
        return number(formula.name).tex, PRODUCT if "e" in formula.name.lower() else _ATOM
    if isinstance(formula, mpq):
        if (text := familiar(formula)) is None:
            raise Untypeable
        return number(text).tex, _ATOM if text.isdigit() else SUM if formula < 0 else PRODUCT
    op, args = formula.op, formula.args
    if op == "neg":
        return "-" + tex_of(args[0], PRODUCT, flat=flat), SUM
    if op == "*" and isinstance(args[0], Call) and args[0].op == "neg":
        return "-" + tex_of(Call("*", (*args[0].args, *args[1:])), PRODUCT, flat=flat), SUM
    if op == "*":
        factors = [tex_of(arg, PRODUCT, flat=flat) for arg in args]
        return factors[0] + "".join(_juxtaposed(a, b) + b for a, b in pairwise(factors)), PRODUCT
    if op == "^":
        return f"{tex_of(args[0], _ATOM, flat=flat)}^{{{tex_of(args[1], flat=True)}}}", _POWER
    if op == "/" and flat:
        is_negated = isinstance(args[0], Call) and args[0].op == "neg"
        top = tex_of(args[0], SUM if is_negated else PRODUCT, flat=True)
        return f"{top}/{tex_of(args[1], _POWER, flat=True)}", SUM if is_negated else PRODUCT
    if op == "factorial":
        return f"{tex_of(args[0], _ATOM, flat=flat)}!", _POWER
    texts = [tex_of(arg, flat=flat) for arg in args]
    if op == "+":
        return texts[0] + "".join(f" {t}" if t[0] == "-" else f" + {t}" for t in texts[1:]), SUM
    if op in ("/", "binomial"):
        command = "frac" if op == "/" else "binom"
        return rf"\{command}{{{texts[0]}}}{{{texts[1]}}}", _POWER
    if op == "where":
        texts[0] += r" \ge 0"
    return _AROUND.get(op, rf"\mathrm{{{op}}}(%s)") % ", ".join(texts), _ATOM


def tex_of(formula: Formula, binding: int = SUM, *, flat: bool = False) -> str:
    tex, own = _tex(formula, flat)
    return tex if own >= binding else f"({tex})" if flat else rf"\left({tex}\right)"


def _unevaluated(text: str) -> Formula:
    """Each number becomes a variable that is named by its digits, so that 2^-64 stays as it is."""
    literals: dict[str, str] = {}

    def hidden(match: re.Match[str]) -> str:
        literals[name := f"_{len(literals)}"] = match[0]
        return "0" if match[0] == "0" else f" {name} "

    def restored(formula: Formula) -> Formula:
        if isinstance(formula, Call):
            return Call(formula.op, tuple(map(restored, formula.args)))
        if isinstance(formula, Variable):
            return Variable(literals.get(formula.name, formula.name))
        return formula

    if re.search(r"(?<!\w)_", text):
        raise Untypeable
    masked = _LITERAL.sub(hidden, text)
    return restored(parse_formula(masked, set(NAME.findall(masked))))


@lru_cache(maxsize=4096)
def written_tex(text: str) -> str | None:
    """Of a formula, or of several joined by relations; None if the text is neither."""
    pieces, start = [], 0
    if len(text) > LONGEST:
        return None
    try:
        for match in re.finditer(r"[<>=!]=|[<>=]", text):
            if text.count("(", 0, match.start()) == text.count(")", 0, match.start()):
                side = _unevaluated(text[start : match.start()])
                pieces += [tex_of(side, flat=True), RELATIONS[match[0]][0]]
                start = match.end()
        return " ".join([*pieces, tex_of(_unevaluated(text[start:]), flat=True)])
    except (InputError, Untypeable):
        return None


def _interval_tex(text: str) -> str | None:
    """Of an interval such as [0, M], or of a cube such as [-1, 1]^d."""
    if not (match := _INTERVAL.fullmatch(text)):
        return None
    low, high, power = (written_tex(each or "1") for each in (match[2], match[3], match[5]))
    if low is None or high is None or power is None:
        return None
    return f"{match[1]}{low}, {high}{match[4]}" + f"^{{{power}}}" * bool(match[5])


def _span(text: str, links: Mapping[str, Link]) -> Inline:
    if text in links and len(text) > 2:
        return links[text]
    stem = re.split(r"[_0-9]", text)[0]
    if NAME.fullmatch(text) and len(stem) > 1 and stem not in _SYMBOLS:
        return Code(text)
    tex = written_tex(text) or _interval_tex(text)
    return f"`{text}`" if tex is None else Math(tex, text, in_prose=True)


def prose(line: str, links: Mapping[str, Link] | None = None) -> Inline:
    """A user's text, with each formula between backticks typeset, and each of `links` linked."""
    pieces = _SPAN.split(line)
    if len(pieces) == 1:
        return line
    return tuple(_span(text, links or {}) if i % 2 else text for i, text in enumerate(pieces))
