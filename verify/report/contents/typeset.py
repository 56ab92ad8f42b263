"""A verdict's numbers and statement, typeset."""

from collections.abc import Sequence
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel.families.family import Ends, Error, Size, Theorem
from verify.kernel.formula import Call, Formula
from verify.kernel.network import Net
from verify.kernel.norms import Norm
from verify.kernel.problem import Problem
from verify.kernel.reals import enclose_real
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
from verify.report.text.verdicts import (
    bound_text,
    measured_text,
    quantity_name,
    quantity_text,
    ranges_text,
    theorem_text,
)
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


def _span(low: Formula | None, high: Formula | None) -> str:
    left = r"(-\infty" if low is None else f"[{tex_of(low, flat=True)}"
    right = r"\infty)" if high is None else f"{tex_of(high, flat=True)}]"
    return r"\mathbb{R}" if low is None and high is None else f"{left}, {right}"


def _box(ends: Sequence[Ends]) -> str:
    spans = [_span(*each) for each in ends]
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


def _residual(
    variables: Sequence[str], output: int | None, target: Sequence[Formula] | None
) -> str:
    """With no `target`, it is another network."""
    names = list(map(name_tex, variables))
    point = ", ".join(names if len(names) <= 4 else [names[0], r"\dots", names[-1]])
    residual = rf"\mathrm{{net}}{'' if output is None else f'_{{{output}}}'}({point})"
    if target is None:
        return rf"{residual} - \mathrm{{other}}({point})"
    if len(target) > 1 and any(formula != 0 for formula in target):
        return rf"{residual} - \left({', '.join(map(tex_of, target))}\right)"
    return residual if target[0] == 0 else f"{residual} - {tex_of(target[0], PRODUCT)}"


def _of_problem(problem: Problem) -> tuple[str, str]:
    """Its TeX, and words to follow. D stands for a domain that is no single box."""
    region, target = problem.region, None if isinstance(problem.target, Net) else problem.target
    is_box = len(region.parts) == 1 and not (region.parts[0].cuts or region.strips)
    residual = _residual(region.variables, problem.output, target)
    tex = norm_tex(problem.measure, residual, _box(region.parts[0].spans) if is_box else "D")
    words = "" if is_box else f", where D is {plain(str(region), 240)}"
    return tex, words + ", for each output" * (problem.outputs > 1)


def _of_theorem(theorem: Theorem) -> str:
    error = theorem.subject
    if isinstance(error, Size):
        return rf"\text{{{error}}}"
    if not isinstance(error, Error):
        return tex_of(error, flat=True)
    is_box = len(error.domain) == 1 and not (error.domain[0].cuts or error.folds)
    if not is_box or len(error.target.outputs) > 1:
        raise Untypeable
    target = None if error.target.lines else error.target.outputs
    residual = _residual(error.network.inputs, error.output, target)
    return norm_tex(error.measure, residual, _box(error.domain[0].box))


def quantity(verdict: Verdict, subject: Problem | Theorem | None) -> Inline:
    """What the statement measures, short enough to head a column."""
    with suppress(Untypeable):
        if isinstance(subject, Theorem):
            tex, words = _of_theorem(subject), ""
        else:
            tex, words = _of_problem(subject) if subject else ("", "")
        if tex and not words and len(tex) <= LONGEST // 2:
            return Math(tex, quantity_name(verdict))
    return quantity_name(verdict, 40)


def statement(verdict: Verdict, subject: Problem | Theorem | None = None) -> Inline:
    """Typeset whole if its `subject` is given and of a fit size; else its bound alone."""
    measured, stated, ranges = measured_text(verdict), bound(verdict), ranges_text(verdict)
    is_whole = quantity_text(verdict) == verdict.statement  # it has no bound apart
    text: Inline = plain(measured, 600) if is_whole else (plain(measured, 240), " ", stated)
    text = theorem_text(verdict, 240) if ranges else text
    if subject is None or not isinstance(stated, Math):
        return text
    try:
        if isinstance(subject, Problem):
            tex, words = _of_problem(subject)
        else:
            tex, words = _of_theorem(subject), f" for all {plain(ranges, 400)}"
            stated = Math(
                f"{RELATIONS[subject.relation][0]} {tex_of(subject.bound, flat=True)}", ""
            )
    except Untypeable:
        return text
    if len(tex) > LONGEST or len(stated.tex) > LONGEST:
        return text
    return Math(
        rf"\displaystyle {tex} {stated.tex}", plain(f"{measured} {stated.text}", 240)
    ), words
