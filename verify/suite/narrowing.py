"""Which of the selected claims have an instance at the values of --set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.formats.arguments import parse_settings
from verify.kernel.errors import InputError
from verify.suite.loading import Entry, select
from verify.suite.tasks import overrides_for


class Narrowed(NamedTuple):
    entries: list[Entry]
    skipped: list[str]  # the ids of the claims that have none


def _is_excluded(entry: Entry, settings: tuple[str, ...]) -> bool:
    claim = entry.claim
    if claim.where is None or parse_settings(settings).keys().isdisjoint(claim.parameter_names):
        return False
    with entry.family.running(entry.id):
        unfiltered = replace(claim, where=None).instances(overrides_for(claim, settings))
        return not any(claim.admits(parameters) for parameters in unfiltered)


def narrow(targets: Sequence[str], settings: tuple[str, ...]) -> Narrowed:
    """A claim whose `where` admits none of the values is skipped. But whatever the user has named,
    a target or a parameter, must be checked at some instance."""
    entries, overrides = select(targets), parse_settings(settings)
    skipped = {entry.id: entry for entry in entries if _is_excluded(entry, settings)}
    named = {target: select([target]) for target in targets} if skipped else {}
    for name in overrides:
        named[f"--set {name}"] = [each for each in entries if name in each.claim.parameter_names]
    for what, claims in named.items():
        if not claims:
            raise InputError(f"{what}: no selected claim has such a parameter")
        if all(entry.id in skipped for entry in claims):
            whose = claims[0].id + " and of the others" * (len(claims) > 1)
            raise InputError(
                f"{what}: the sweep is empty, so nothing would be checked: "
                f"the where= of {whose} admits no value of --set"
            )
    return Narrowed([entry for entry in entries if entry.id not in skipped], list(skipped))
