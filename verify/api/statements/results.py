"""The results of a source, and how claims bear on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal, NamedTuple, TypeAlias, get_args

from verify.kernel.errors import InputError, quoted

Whose = Literal["authors", "ours", "repaired"]
Role = Literal["statement", "step", "remark"]
_DECLARATIONS = count()


@dataclass(frozen=True, kw_only=True)
class Result:
    """Something that a source states. It has no verdict: only the claims that cover it have."""

    heading: str
    statement: str = ""
    source: str = ""
    whose: Whose | None = None
    note: str = ""
    gap: str = ""
    position: int = field(default_factory=_DECLARATIONS.__next__, compare=False, repr=False)

    @property
    def step(self) -> Coverage:
        """For a claim that checks a step towards the result, and not the result."""
        return Coverage(self, "step")

    @property
    def remark(self) -> Coverage:
        """For a sharpening, a control or an example that the result does not need."""
        return Coverage(self, "remark")


class Coverage(NamedTuple):
    result: Result
    role: Role

    def __str__(self) -> str:
        return self.result.heading + ("" if self.role == "statement" else f": a {self.role}")


Covers: TypeAlias = str | Result | Coverage | Sequence[Result | Coverage]


def result(
    heading: str,
    statement: str = "",
    *,
    source: str = "",
    whose: Whose | None = None,
    note: str = "",
    gap: str = "",
) -> Result:
    """A result of `source`, for `covers=` and `uncheckable` to name. Declare them in its order.

    `whose` says whose network or formula is checked, `note` how that differs from the source's, and
    `gap` what the claims leave open even if all are proved.
    """
    texts = {"heading": heading, "statement": statement, "source": source, "note": note, "gap": gap}
    for name, text in texts.items():
        if not isinstance(text, str):
            raise InputError(f"a result's {name} is text, not {quoted(text)}")
    if not heading.strip():
        raise InputError("a result needs a heading")
    if whose is not None and whose not in get_args(Whose):
        raise InputError(f"whose must be one of {', '.join(get_args(Whose))}, not {quoted(whose)}")
    return Result(whose=whose, **texts)  # type: ignore[arg-type]


def coverage_of(covers: Covers, source: str) -> tuple[Coverage, ...]:
    """What `covers=` names. Each word of a text is the label of a result of `source`."""
    if isinstance(covers, str):
        covers = [Result(heading=label, source=source) for label in covers.split()]
    named = covers if type(covers) in (list, tuple) else [covers]
    found = []
    for each in named:  # type: ignore[union-attr]
        if not isinstance(each, Result | Coverage):
            raise InputError(
                'labels are text, as in covers="L1 L2"; or give what result(...) returns, '
                f"or a list of those, and not {quoted(each)}"
            )
        found.append(Coverage(each, "statement") if isinstance(each, Result) else each)
    return tuple(dict.fromkeys(found))


def by_source(results: Iterable[Result]) -> dict[str, list[Result]]:
    """The sources as first met, each with its results as they were declared."""
    grouped = defaultdict(list)
    for each in dict.fromkeys(results):
        grouped[each.source].append(each)
    return {source: sorted(own, key=lambda r: r.position) for source, own in grouped.items()}
