"""Deciding the claims of a built-in family in this process, where a planted fault reaches them."""

import sys

import pytest

from verify import Claim, prove
from verify.api.statements.statement import as_statement


def status(statement):
    return prove(statement).status


def member_of(claim, parameters):
    """A theorem's function is called with numbers alone, so that it builds plain networks."""
    return (
        as_statement(claim.function(**parameters)) if claim.ranges else claim.statement(parameters)
    )


def rebind(patch, sound, faulty):
    """Replaces `sound` under every name that a built-in module has for it."""
    for module in [m for name, m in sys.modules.items() if name.startswith("constructions.")]:
        for name in [name for name, member in vars(module).items() if member is sound]:
            patch.setattr(module, name, faulty)


def each_claim(family):
    claims = [value for value in vars(family).values() if isinstance(value, Claim)]
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: claim.name)


def check_first_instance(family, claim):
    assert status(claim.statement(claim.instances()[0])) == claim.expected
    if claim.expected == "refuted":
        assert getattr(family, claim.corrected).expected == "proved"
