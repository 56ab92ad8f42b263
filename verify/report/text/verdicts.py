"""One verdict, as JSON and as text."""

from collections.abc import Sequence

from verify.kernel.fields import Json
from verify.kernel.formula import Real
from verify.kernel.verdict import Verdict
from verify.report.text.numbers import (
    decimal,
    point_text,
    short_exact,
    slack,
    stated_bound,
    true_value,
)
from verify.report.text.words import plain, printable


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


def quantity_name(verdict: Verdict) -> str:
    """What the statement measures, without the domain."""
    return plain(quantity_text(verdict).partition(" over ")[0], 120)


def _brief(verdict: Verdict) -> str:
    """The statement, with a long bound shortened."""
    measured = quantity_text(verdict)
    return measured if measured == verdict.statement else f"{measured} {stated_bound(verdict)}"


def witness_text(verdict: Verdict, point: Sequence[Real] | None) -> str:
    return point_text(verdict.variables, point) if point else ""


def verdict_lines(verdict: Verdict, digits: int = 10) -> list[str]:
    value = true_value(verdict, digits + 1)
    if verdict.exact is not None and short_exact(verdict.exact) and not value.lstrip("-").isdigit():
        low, high = decimal(verdict.lower, digits, "down"), decimal(verdict.upper, digits, "up")
        value += f" = {low}" if low == high else f", in [{low}, {high}]"
    details = {
        "value": value,
        "slack": slack(verdict),
        "witness": witness_text(verdict, verdict.witness),
        "also fails": witness_text(verdict, verdict.simple_witness),
        "reason": verdict.reason,
        "method": verdict.method,
        "trusts": "; ".join(verdict.trusts),
    }
    lines = [f"  {name:<11}{text}" for name, text in details.items() if text]
    return [printable(line) for line in (f"{verdict.status}: {_brief(verdict)}", *lines)]
