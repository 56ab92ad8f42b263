"""Keeps every test away from the user's own proof cache."""

import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETPROOF_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


# Claim files that tests hand to the command.
collect_ignore_glob = ["stored/*/*", "*_claims.py"]
