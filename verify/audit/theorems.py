"""Statements for all values of a parameter, whose bounds are formulas rather than numbers."""

import re
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.audit.records import Part
from verify.kernel.errors import InputError, OutOfTime, Rejected
from verify.kernel.families import family
from verify.kernel.parser import parse_formula
from verify.kernel.verdict import RELATIONS
from verify.search.families.proofs import find_proof
from verify.search.families.splitting import Effort
from verify.search.options import Options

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
    with suppress(InputError, OutOfTime, Rejected):
        left, right = (parse_formula(each.bound, list(old.least)) for each in (new, old))
        ranges = tuple(family.Parameter(n, whole=True, low=mpq(k)) for n, k in old.least.items())
        comparison = family.Theorem(ranges, left, relation, right)
        return bool(find_proof(comparison, Effort(2000, 0), Options.within(_SECONDS)))
    return False
