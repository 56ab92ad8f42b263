"""Where an exact number came from, which a verdict on it has to say."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from verify.kernel.verdict import Verdict, digest

OWN_CODE = "the claim's own code"


class Provenance(NamedTuple):
    trusts: tuple[str, ...] = ()
    details: str = ""  # a digest of the question that the number answers

    @classmethod
    def of(cls, question: object, *trusts: str) -> Provenance:
        return cls(trusts, digest(question))

    def joined(self, other: Provenance) -> Provenance:
        if other is MEASURE or (other is self and not self.details):
            return self
        both = self.details and other.details and digest(self.details, other.details)
        trusts = tuple(dict.fromkeys(self.trusts + other.trusts))
        return Provenance(trusts, both or self.details or other.details)

    def noted_in(self, verdict: Verdict) -> Verdict:
        trusts = tuple(dict.fromkeys(verdict.trusts + self.trusts))
        verdict = replace(verdict, trusts=trusts, details=self.details)
        return verdict.assuming(OWN_CODE) if OWN_CODE in trusts else verdict


MEASURE = Provenance()  # read off a network
OWN = Provenance((OWN_CODE,))


def provenance_of(number: object) -> Provenance:
    """A plain number beside an exact one, as the 2 in `2 * net.depth`, is part of the statement."""
    return getattr(number, "provenance", MEASURE)
