"""Numbers and statements as TeX, in the part of it that LaTeX, GitHub and MathML share."""

import re

from gmpy2 import mpq

from verify.kernel.formula import Call, Formula, Variable
from verify.kernel.network import Net
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.region import Region, Span
from verify.kernel.verdict import Verdict
from verify.report.contents.document import Inline, Math
from verify.report.text.numbers import interval, readable, short_exact, true_value
from verify.report.text.verdicts import quantity_text
from verify.report.text.words import plain

_RELATIONS = {
    "<=": (r"\le", "≤"),
    "<": ("<", "<"),
    "==": ("=", "="),
    "!=": (r"\ne", "≠"),
    ">=": (r"\ge", "≥"),
    ">": (">", ">"),
}
_NAME = re.compile(r"([A-Za-z]+)_?([0-9]*)")
_AROUND = {
    "abs": r"\lvert %s \rvert",
    "floor": r"\lfloor %s \rfloor",
    "ceil": r"\lceil %s \rceil",
    "sqrt": r"\sqrt{%s}",
    "log2": r"\log_2(%s)",
    "factorial": "(%s)!",
    "pi": r"\pi%s",
    "e": r"\mathrm{e}%s",
}
# The residual is the first field, and the domain the second.
_NORMS = {
    "sup": r"\sup_{{{1}}} \left\lvert {0} \right\rvert",
    "max": r"\sup_{{{1}}} \left( {0} \right)",
    "min": r"\inf_{{{1}}} \left( {0} \right)",
    "l1": r"\int_{{{1}}} \left\lvert {0} \right\rvert",
    "l2": r"\left( \int_{{{1}}} \left( {0} \right)^2 \right)^{{1/2}}",
    "lipschitz": r"\mathrm{{Lip}}_{{{1}}} \left( {0} \right)",
    "partial": r"\sup_{{{1}}} \max_i \left\lvert \partial_i \left( {0} \right) \right\rvert",
    "w1inf": r"\left\lVert {0} \right\rVert_{{W^{{1,\infty}}({1})}}",
    "variation": r"\mathrm{{TV}}_{{{1}}} \left( {0} \right)'",
    "pieces": r"\mathrm{{pieces}}_{{{1}}} \left( {0} \right)",
    "rnorm": r"\left\lVert {0} \right\rVert_{{R({1})}}",
}
_LONGEST = 400  # characters of TeX
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


class _Untypeable(Exception):
    """The statement is better left as text."""


def number(text: str) -> Math:
    """A number or an interval, as `readable` writes it."""
    tex = re.sub(r"\^(-?[0-9]+)", r"^{\1}", text)
    tex = re.sub(r"([0-9]+)/([0-9]+)(?=\*)", r"\\frac{\1}{\2}", tex)
    tex = re.sub(r"e(-?[0-9]+)", r" \\cdot 10^{\1}", tex).replace("*", r" \cdot ")
    return Math(tex.replace("inf", r"\infty"), text)


def _name(name: str) -> str:
    if not (match := _NAME.fullmatch(name)):
        raise _Untypeable
    letters, index = match.groups()
    letters = letters if len(letters) == 1 else rf"\mathit{{{letters}}}"
    return f"{letters}_{{{index}}}" if index else letters


def _tex(formula: Formula) -> tuple[str, int]:
    """TeX, and how tightly it binds."""
    if isinstance(formula, Variable):
        return _name(formula.name), _ATOM
    if isinstance(formula, mpq):
        if (text := short_exact(formula)) is None:
            raise _Untypeable
        return number(text).tex, _ATOM if text.isdigit() else _SUM if formula < 0 else _PRODUCT
    op, args = formula.op, formula.args
    if op == "neg":
        return "-" + _wrapped(args[0], _PRODUCT), _SUM
    if op == "*":
        return r" \cdot ".join(_wrapped(arg, _PRODUCT) for arg in args), _PRODUCT
    if op == "^":
        return f"{_wrapped(args[0], _ATOM)}^{{{_tex(args[1])[0]}}}", _POWER
    texts = [_tex(arg)[0] for arg in args]
    if op == "+":
        return texts[0] + "".join(f" {t}" if t[0] == "-" else f" + {t}" for t in texts[1:]), _SUM
    if op in ("/", "binomial"):
        command = "frac" if op == "/" else "binom"
        return rf"\{command}{{{texts[0]}}}{{{texts[1]}}}", _POWER
    return _AROUND.get(op, rf"\mathrm{{{op}}}(%s)") % ", ".join(texts), _ATOM


def _wrapped(formula: Formula, binding: int) -> str:
    tex, own = _tex(formula)
    return tex if own >= binding else rf"\left({tex}\right)"


def constant(value: mpq | Call) -> Math:
    text = readable(value)
    if isinstance(value, mpq) or text != str(value):
        return number(text)
    try:
        return Math(_tex(value)[0], text)
    except _Untypeable:
        return number(interval(*enclose_real(value, 6)))


def value(verdict: Verdict) -> Inline:
    if verdict.exact is not None:
        return constant(verdict.exact)
    return number(text) if (text := true_value(verdict)) else ""


def bound(verdict: Verdict) -> Math | str:
    if verdict.bound is None or verdict.relation is None:
        return ""
    (tex, text), stated = _RELATIONS[verdict.relation], constant(verdict.bound)
    if stated.text.startswith("["):
        return Math(rf"{tex} b \in {stated.tex}", f"{text} b in {stated.text}")
    return Math(f"{tex} {stated.tex}", f"{text} {stated.text}")


def _span(span: Span) -> str:
    low = r"(-\infty" if span.low is None else f"[{_tex(span.low)[0]}"
    high = r"\infty)" if span.high is None else f"{_tex(span.high)[0]}]"
    return r"\mathbb{R}" if span == (None, None) else f"{low}, {high}"


def _domain(region: Region) -> str:
    """D stands for a domain that is no single box; the statement's text spells it out."""
    if len(region.parts) > 1 or region.parts[0].cuts or region.strips:
        return "D"
    spans = list(map(_span, region.parts[0].spans))
    if len(spans) > 1 and len(set(spans)) == 1:
        return f"{spans[0]}^{{{len(spans)}}}"
    return r" \times ".join(spans)


def _quantity(problem: Problem) -> str:
    names = list(map(_name, problem.region.variables))
    point = ", ".join(names if len(names) <= 4 else [names[0], r"\dots", names[-1]])
    index = "" if problem.output is None else f"_{{{problem.output}}}"
    residual, target = rf"\mathrm{{net}}{index}({point})", problem.target
    if isinstance(target, Net):
        residual += rf" - \mathrm{{other}}({point})"
    elif len(target) > 1 and any(formula != 0 for formula in target):
        residual += rf" - \left({', '.join(_tex(formula)[0] for formula in target)}\right)"
    elif target[0] != 0:
        residual += f" - {_wrapped(target[0], _PRODUCT)}"
    if problem.norm not in _NORMS:
        raise _Untypeable
    return _NORMS[problem.norm].format(residual, _domain(problem.region))


def statement(verdict: Verdict, problem: Problem | None = None) -> Inline:
    """Typeset whole if `problem` is given and of a fit size; else its bound alone."""
    measured, stated = quantity_text(verdict), bound(verdict)
    if measured == verdict.statement:
        stated = ""
    text: Inline = (plain(measured, 240), " ", stated) if stated else plain(measured, 240)
    if problem is None:
        return text
    try:
        tex = _quantity(problem)
    except _Untypeable:
        return text
    if len(tex) > _LONGEST:
        return text
    if isinstance(stated, Math):
        tex, measured = f"{tex} {stated.tex}", f"{measured} {stated.text}"
    whole = Math(rf"\displaystyle {tex}", plain(measured, 240))
    if _domain(problem.region) == "D":
        return whole, f", where D is {plain(str(problem.region), 240)}"
    return whole
