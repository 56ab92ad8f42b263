"""Proved verdicts that no proof supports, for the tests of what reads verdicts."""

from dataclasses import replace

from verify import Verdict


def forged(original=None, /, **fields):
    status = fields.pop("status", original.status if original is not None else "proved")
    fields["status"] = "undecided"
    verdict = Verdict(**fields) if original is None else replace(original, **fields)
    object.__setattr__(verdict, "status", status)
    return verdict
