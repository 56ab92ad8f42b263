"""A verdict's numbers and statement, typeset."""

from gmpy2 import mpq

from verify.kernel.formula import Call
from verify.kernel.network import Net
from verify.kernel.norms import Norm
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
from verify.kernel.region import Region, Span
from verify.kernel.verdict import Verdict
from verify.report.contents.document import Inline, Math
from verify.report.contents.formulas import (
    LONGEST,
    PRODUCT,
    RELATIONS,
    Untypeable,
    name_tex,
    number,
    tex_of,
    written_tex,
)
from verify.report.text.numbers import interval, readable, true_value, written_bound
from verify.report.text.verdicts import bound_text, measured_text, quantity_text
from verify.report.text.words import plain


def constant(value: mpq | Call) -> Math:
    text = readable(value)
    if isinstance(value, mpq) or text != str(value):
        return number(text)
    try:
        return Math(tex_of(value), text)
    except Untypeable:
        return number(interval(*enclose_real(value, 6)))


def value(verdict: Verdict) -> Inline:
    if isinstance(verdict.exact, Call):
        return constant(verdict.exact)
    return number(text) if (text := true_value(verdict)) else ""


def bound(verdict: Verdict) -> Math | str:
    relation, _, written = bound_text(verdict).partition(" ")
    if relation not in RELATIONS:
        return ""
    tex, sign = RELATIONS[relation]
    if (verdict.bound is None or written_bound(verdict)) and (own := written_tex(written)):
        return Math(f"{tex} {own}", f"{sign} {written}")
    if verdict.bound is None:
        return f"{sign} {written}"
    if (stated := constant(verdict.bound)).text.startswith("["):
        return Math(rf"{tex} b \in {stated.tex}", f"{sign} b in {stated.text}")
    return Math(f"{tex} {stated.tex}", f"{sign} {stated.text}")


def _span(span: Span) -> str:
    low = r"(-\infty" if span.low is None else f"[{tex_of(span.low, flat=True)}"
    high = r"\infty)" if span.high is None else f"{tex_of(span.high, flat=True)}]"
    return r"\mathbb{R}" if span == (None, None) else f"{low}, {high}"


def _domain(region: Region) -> str:
    """D stands for a domain that is no single box; the statement's text spells it out."""
    if len(region.parts) > 1 or region.parts[0].cuts or region.strips:
        return "D"
    spans = list(map(_span, region.parts[0].spans))
    if len(spans) > 1 and len(set(spans)) == 1:
        return f"{spans[0]}^{{{len(spans)}}}"
    return r" \times ".join(spans)


def norm_tex(norm: Norm, residual: str, domain: str) -> str:
    grouped, p = rf"\left( {residual} \right)", norm.p if isinstance(norm.p, mpq) else r"\infty"
    if not norm.orders or norm.euclidean:
        words = norm.text.partition("{}")[0].strip()
        return rf"\text{{{words}}}\; {grouped} \;\text{{on}}\; {domain}"
    if norm.orders != (0,):
        bar = "Vert" if 0 in norm.orders else "vert"
        space = f"W^{{{max(norm.orders)},{p}}}"
        return rf"\left\l{bar} {residual} \right\r{bar}_{{{space}({domain})}}"
    if isinstance(norm.p, mpq):
        return rf"\left\lVert {residual} \right\rVert_{{L^{{{p}}}({domain})}}"
    extreme = r"\mathrm{ess}\," * (not norm.pointwise) + (r"\inf" if norm.is_infimum else r"\sup")
    inner = grouped if norm.is_signed else rf"\left\lvert {residual} \right\rvert"
    return f"{extreme}_{{{domain}}} {inner}"


def _quantity(problem: Problem) -> str:
    names = list(map(name_tex, problem.region.variables))
    point = ", ".join(names if len(names) <= 4 else [names[0], r"\dots", names[-1]])
    index = "" if problem.output is None else f"_{{{problem.output}}}"
    residual, target = rf"\mathrm{{net}}{index}({point})", problem.target
    if isinstance(target, Net):
        residual += rf" - \mathrm{{other}}({point})"
    elif len(target) > 1 and any(formula != 0 for formula in target):
        residual += rf" - \left({', '.join(map(tex_of, target))}\right)"
    elif target[0] != 0:
        residual += f" - {tex_of(target[0], PRODUCT)}"
    return norm_tex(problem.measure, residual, _domain(problem.region))


def statement(verdict: Verdict, problem: Problem | None = None) -> Inline:
    """Typeset whole if `problem` is given and of a fit size; else its bound alone."""
    measured, stated = measured_text(verdict), bound(verdict)
    if quantity_text(verdict) == verdict.statement:
        return plain(measured, 600)
    text: Inline = (plain(measured, 240), " ", stated)
    if problem is None or not isinstance(stated, Math):
        return text
    try:
        tex = _quantity(problem)
    except Untypeable:
        return text
    if len(tex) > LONGEST:
        return text
    whole = Math(rf"\displaystyle {tex} {stated.tex}", plain(f"{measured} {stated.text}", 240))
    region = f", where D is {plain(str(problem.region), 240)}" * (_domain(problem.region) == "D")
    return whole, region, ", for each output" * (problem.outputs > 1)
