"""One verdict, as JSON and as text."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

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

_RELATION = re.compile(r" (?:[<>]=?|[=!]=)(?= )")
_SPAN = re.compile(r"(\w+) in ([\[({][^,]*, [^,]*[\])}])(?=, |$)")
_KIND = re.compile("whole |real ")
_OUTLINE_END = 12  # lines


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


class _Wording(NamedTuple):
    measured: str
    bound: str
    ranges: str = ""


def _wording(verdict: Verdict) -> _Wording:
    """A theorem's bound and ranges are formulas in its parameters. Only its statement has them."""
    claim, _, ranges = verdict.statement.partition(" for all ")
    for match in reversed(list(_RELATION.finditer(claim))) if verdict.bound is None else ():
        bound = claim[match.start() + 1 :]
        if ranges and bound.count("(") == bound.count(")"):
            return _Wording(claim[: match.start()], bound, ranges)
    return _Wording(measured_text(verdict), stated_bound(verdict))


def theorem_text(verdict: Verdict, longest: int) -> str:
    """Each part is shortened by itself, so that a long domain hides neither bound nor ranges."""
    measured, bound, ranges = _wording(verdict)
    return (
        f"{plain(measured, longest)} {plain(bound, longest)} for all {plain(ranges, 2 * longest)}"
    )


def quantity_name(verdict: Verdict, longest: int = 120) -> str:
    """What the statement measures, without the domain."""
    return plain(_wording(verdict).measured.partition(" over ")[0], longest)


def _box_text(part: str) -> str:
    """A plain box is written as a product of powers, without its variables."""
    spans: list[tuple[str, str]] = _SPAN.findall(part)
    if part != ", ".join(f"{name} in {span}" for name, span in spans):
        return part
    runs = ((span, len(list(run))) for span, run in groupby(span for _, span in spans))
    return " x ".join(span + f"^{count}" * (count > 1) for span, count in runs)


def quantity_with_domain(verdict: Verdict, longest: int) -> str:
    parts = _wording(verdict).measured.partition(" over ")[2].split(" or ")
    name, domain = quantity_name(verdict, longest), " or ".join(map(_box_text, parts))
    if not domain:
        return name
    place = f" on {plain(domain, max(longest - len(name) - 4, longest // 2))}"
    return quantity_name(verdict, longest - len(place)) + place


def bound_text(verdict: Verdict) -> str:
    """With the relation."""
    return plain(_wording(verdict).bound, 60)


def ranges_of(verdict: Verdict) -> list[str]:
    """What a theorem holds for, one by one: "whole m >= 1", or the choices of an any_network."""
    ranges, kind = [], ""
    for clause in filter(None, plain(_wording(verdict).ranges).split(" and all ")):
        for piece in _comma_separated(clause) if _KIND.match(clause) else ():
            kind = match[0] if (match := _KIND.match(piece)) else kind
            ranges.append(kind + piece.removeprefix(kind))
        ranges += [] if _KIND.match(clause) else [clause]
    return ranges


def _comma_separated(text: str) -> list[str]:
    pieces: list[str] = []
    for piece in text.split(", "):
        is_open = pieces and sum(map(pieces[-1].count, "[(")) > sum(map(pieces[-1].count, ")]"))
        pieces.append(f"{pieces.pop()}, {piece}" if is_open else piece)
    return pieces


def joined_names(names: Iterable[str]) -> str:
    """A list of parameters is shortened, as in "m, a_0..a_8"."""
    runs: list[list[str]] = []
    for name in names:
        stem, _, index = runs[-1][-1].rpartition("_") if runs else ("", "", "")
        if index.isdecimal() and name == f"{stem}_{int(index) + 1}":
            runs[-1].append(name)
        else:
            runs.append([name])
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 3 else ", ".join(run) for run in runs)


def joined_ranges(ranges: Sequence[str]) -> str:
    """Neighbours with one range share it, as in "whole d, q >= 1"."""
    words = ((each + " ").split(" ", 2) for each in ranges if _KIND.match(each))
    shared = [
        f"{kind} {joined_names(name for _, name, _ in run)} {within}".strip()
        for (kind, within), run in groupby(words, lambda each: (each[0], each[2]))
    ]
    others = [each for each in ranges if not _KIND.match(each)]
    return " and all ".join(filter(None, [", ".join(shared), *others]))


def ranges_text(verdict: Verdict) -> str:
    """What follows "for all" in a theorem; else nothing."""
    return joined_ranges(ranges_of(verdict))


def _brief(verdict: Verdict) -> str:
    """The statement, with a long bound shortened."""
    measured = quantity_text(verdict)
    return measured if measured == verdict.statement else f"{measured} {stated_bound(verdict)}"


def witness_text(verdict: Verdict, point: Sequence[Real] | None) -> str:
    return point_text(verdict.variables, point, verdict.written) if point else ""


def other_witness(verdict: Verdict) -> Sequence[Real] | None:
    return None if verdict.simple_witness == verdict.witness else verdict.simple_witness


def basis_of(verdicts: Sequence[Verdict]) -> str:
    """Empty for verdicts that decide nothing."""
    if not any(verdict.status in ("proved", "refuted") for verdict in verdicts):
        return ""
    certified = {leaf.certified for verdict in verdicts for leaf in verdict.parts or (verdict,)}
    return "computed" if True not in certified else "partly " * (False in certified) + "certified"


def verdict_lines(verdict: Verdict, digits: int = 10) -> list[str]:
    value = true_value(verdict, digits + 1)
    if verdict.exact is not None and familiar(verdict.exact) and not value.lstrip("-").isdigit():
        low, high = decimal(verdict.lower, digits, "down"), decimal(verdict.upper, digits, "up")
        value += f" = {low}" * (low != value) if low == high else f", in [{low}, {high}]"
    details = {
        "value": value,
        "slack": slack(verdict),
        "witness": witness_text(verdict, verdict.witness),
        "also fails": witness_text(verdict, other_witness(verdict)),
        "reason": verdict.reason,
        "units": ", ".join(verdict.kinds),
        "method": verdict.method,
        "trusts": "; ".join(verdict.trusts),
    }
    lines = [f"  {name:<11}{text}" for name, text in details.items() if text]
    return [printable(line) for line in (f"{verdict.status}: {_brief(verdict)}", *lines)]


def outline_lines(verdict: Verdict) -> list[str]:
    """Of a long one, the middle is left out: an error budget stands at the end."""
    lines = [f"  | {printable(line)}" for line in verdict.outline]
    if len(lines) > 2 * _OUTLINE_END:
        lines[_OUTLINE_END:-_OUTLINE_END] = ["  | ..."]
    return ["  outline", *lines] * bool(lines)


def whole_text(verdict: Verdict) -> str:
    """What `print` shows."""
    parts = [f"  - {part.status}: {printable(_brief(part))}" for part in verdict.parts]
    basis = ", assuming ".join([basis_of([verdict]), *map(printable, verdict.assumes)])
    lines = verdict_lines(verdict) + [f"  basis      {basis.lstrip(', ')}"] * bool(basis)
    lines += ["  made of", *parts] if parts else outline_lines(verdict)
    return "\n".join(lines)
