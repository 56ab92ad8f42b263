"""Statements for all values of a parameter, whose bounds are formulas rather than numbers."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from verify.audit.records import Part
from verify.kernel.errors import InputError, OutOfTime
from verify.kernel.induction.inequalities import decide_for_all
from verify.kernel.parser import parse_formula
from verify.kernel.verdict import RELATIONS
from verify.search.attempt import ticker

_RANGE = r"(\w+) >= (-?\d+)"
_STATEMENT = re.compile(
    rf"(.*) ({'|'.join(RELATIONS)}) (.*) for all whole ({_RANGE}(?:, {_RANGE})*)"
)
_SECONDS = 5


class Theorem(NamedTuple):
    subject: str
    relation: str
    bound: str
    least: dict[str, int]


def theorem_of(part: Part) -> Theorem | None:
    if not (match := _STATEMENT.fullmatch(part.subject.text)):
        return None
    least = {name: int(start) for name, start in re.findall(_RANGE, match[4])}
    return Theorem(match[1], match[2], match[3], least)


def implies(new: Theorem, old: Theorem) -> bool:
    """True only if that is proved. Both are about the same subject."""
    if new.least.keys() != old.least.keys() or any(new.least[n] > old.least[n] for n in old.least):
        return False
    as_strict = RELATIONS[new.relation] <= RELATIONS[old.relation]
    if new.bound == old.bound:
        return as_strict
    if old.relation == "!=" or new.relation[0] not in ("=", old.relation[0]):
        return False
    relation = old.relation[0] + "=" if as_strict else old.relation
    with suppress(InputError, OutOfTime):
        left, right = (parse_formula(each.bound, list(old.least)) for each in (new, old))
        return bool(
            decide_for_all(left, relation, right, old.least, ticker(time.monotonic() + _SECONDS))
        )
    return False
