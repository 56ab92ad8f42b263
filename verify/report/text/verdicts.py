"""One verdict, as JSON and as text."""

import re
from collections.abc import Sequence

from verify.kernel.fields import Json
from verify.kernel.formula import Real
from verify.kernel.verdict import Verdict
from verify.report.text.numbers import (
    decimal,
    familiar,
    point_text,
    slack,
    stated_bound,
    true_value,
)
from verify.report.text.words import plain, printable

_THEOREM = re.compile(r"(.*) ((?:[<>]=?|[=!]=) .*)")


def _texts(point: Sequence[Real] | None) -> list[str] | None:
    return None if point is None else list(map(str, point))


def verdict_json(verdict: Verdict) -> Json:
    document: Json = {
        "verdict": verdict.status,
        "lower": str(verdict.lower),
        "upper": str(verdict.upper),
        "bound": None if verdict.bound is None else str(verdict.bound),
        "relation": verdict.relation,
        "witness": _texts(verdict.witness),
        "method": verdict.method,
        "trusts": list(verdict.trusts),
        "statement": verdict.statement,
        "kinds": list(verdict.kinds),
    }
    extras = {
        "exact": None if verdict.lower == verdict.upper else verdict.exact and str(verdict.exact),
        "simple_witness": _texts(verdict.simple_witness),
        "fails_at": dict(verdict.fails_at),
        "reason": verdict.reason,
        "outline": list(verdict.outline),
        "parts": list(map(verdict_json, verdict.parts)),
    }
    return document | {name: value for name, value in extras.items() if value}


def quantity_text(verdict: Verdict) -> str:
    """What the statement measures."""
    return verdict.statement.removesuffix(f" {verdict.relation} {verdict.bound}")


def failing_values(verdict: Verdict) -> str:
    return ", ".join(f"{name} = {value}" for name, value in verdict.fails_at)


def measured_text(verdict: Verdict) -> str:
    """As `quantity_text`, for where the parameters that refute a theorem are shown beside it."""
    return quantity_text(verdict).removeprefix(f"at {failing_values(verdict)}, ")


def _sides(verdict: Verdict) -> tuple[str, str]:
    """A theorem's bound is a formula in its parameters, which only its statement holds."""
    claim, quantified, _ = verdict.statement.partition(" for all ")
    if verdict.bound is None and quantified and (match := _THEOREM.fullmatch(claim)):
        return match[1], match[2]
    return measured_text(verdict), stated_bound(verdict)


def quantity_name(verdict: Verdict) -> str:
    """What the statement measures, without the domain."""
    return plain(_sides(verdict)[0].partition(" over ")[0], 120)


def bound_text(verdict: Verdict) -> str:
    """With the relation."""
    return plain(_sides(verdict)[1], 60)


def _brief(verdict: Verdict) -> str:
    """The statement, with a long bound shortened."""
    measured = quantity_text(verdict)
    return measured if measured == verdict.statement else f"{measured} {stated_bound(verdict)}"


def witness_text(verdict: Verdict, point: Sequence[Real] | None) -> str:
    return point_text(verdict.variables, point, verdict.written) if point else ""


def verdict_lines(verdict: Verdict, digits: int = 10) -> list[str]:
    value = true_value(verdict, digits + 1)
    if verdict.exact is not None and familiar(verdict.exact) and not value.lstrip("-").isdigit():
        low, high = decimal(verdict.lower, digits, "down"), decimal(verdict.upper, digits, "up")
        value += f" = {low}" * (low != value) if low == high else f", in [{low}, {high}]"
    details = {
        "value": value,
        "slack": slack(verdict),
        "witness": witness_text(verdict, verdict.witness),
        "also fails": witness_text(verdict, verdict.simple_witness),
        "reason": verdict.reason,
        "units": ", ".join(verdict.kinds),
        "method": verdict.method,
        "trusts": "; ".join(verdict.trusts),
    }
    lines = [f"  {name:<11}{text}" for name, text in details.items() if text]
    return [printable(line) for line in (f"{verdict.status}: {_brief(verdict)}", *lines)]


def whole_text(verdict: Verdict) -> str:
    """What `print` shows."""
    parts = [f"  - {part.status}: {printable(_brief(part))}" for part in verdict.parts]
    return "\n".join([*verdict_lines(verdict), *["  made of"] * bool(parts), *parts])
