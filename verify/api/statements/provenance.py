"""Where an exact number came from, which a verdict on it has to say."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from verify.kernel.calculators.finite.signs import Ensemble
from verify.kernel.errors import InputError
from verify.kernel.network import Net
from verify.kernel.network_file import write_network
from verify.kernel.verdict import Verdict, digest

OWN_CODE = "the claim's own code"


def network_digest(network: Net) -> str:
    try:  # as its file has it, which stays the same from one release to the next
        return digest({**write_network(network), "format": None})
    except InputError:
        return digest(network)


def target_digest(target: object) -> str:
    """Empty for formulas, which a statement spells out."""
    if isinstance(target, Ensemble):
        given = target.weights
        weights = sorted(given.items()) if isinstance(given, Mapping) else given
        return digest(target.inputs, network_digest(target.profile), weights)
    return network_digest(target) if isinstance(target, Net) else ""


def with_details(verdict: Verdict, details: str, hidden: str) -> Verdict:
    """`hidden` is a digest of what else must stay the same for it to be the same statement, such as
    a target network. It is kept apart, as not every baseline has it."""
    return replace(verdict, details=f"{details} {hidden}" if hidden else details)


def identity_of(verdict: Verdict) -> tuple[str, str]:
    """The fingerprint without what is hidden, and that."""
    details, _, hidden = verdict.details.partition(" ")
    return (replace(verdict, details=details) if hidden else verdict).fingerprint, hidden


def _both(first: str, second: str) -> str:
    return digest(first, second) if first and second else first or second


class Provenance(NamedTuple):
    trusts: tuple[str, ...] = ()
    details: str = ""  # a digest of the question that the number answers
    hidden: str = ""  # of a target network in that question
    is_measured: bool = False  # by netproof, wholly or in part

    @classmethod
    def of(cls, question: object, *trusts: str) -> Provenance:
        return cls(trusts, digest(question), is_measured=True)

    def joined(self, other: Provenance) -> Provenance:
        if other is MEASURE or (other is self and not self.details):
            return self
        return Provenance(
            tuple(dict.fromkeys(self.trusts + other.trusts)),
            _both(self.details, other.details),
            _both(self.hidden, other.hidden),
            self.is_measured or other.is_measured,
        )

    def noted_in(self, verdict: Verdict) -> Verdict:
        trusts, hidden = tuple(dict.fromkeys(verdict.trusts + self.trusts)), self.hidden
        if "formula" in (claim := (verdict.document or {}).get("claim", {})):
            # Such a number stands among the others, so its growth might read as a tighter bound.
            hidden = _both(hidden, digest(claim))
        verdict = with_details(replace(verdict, trusts=trusts), self.details, hidden)
        return verdict.assuming(OWN_CODE) if OWN_CODE in trusts else verdict


MEASURE = Provenance()  # of a number that is simply part of a statement
READ_OFF = Provenance(is_measured=True)  # of a size, say
OWN = Provenance((OWN_CODE,))


def provenance_of(number: object) -> Provenance:
    """A plain number beside an exact one, as the 2 in `2 * net.depth`, is part of the statement."""
    return getattr(number, "provenance", MEASURE)
