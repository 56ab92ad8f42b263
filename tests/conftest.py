"""Keeps every test away from the user's own proof cache, and starts the longest first."""

import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETPROOF_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != "test_campaign.py")


# Claim files that tests hand to the command.
collect_ignore_glob = ["stored/*/*", "*_claims.py"]
