"""Keeps one part of the selected items. Ordinary tests are dealt out too, so that a CI matrix runs each once."""

import pytest

from cueline.project.shards import take_shard
from cueline.pytest_plugin.flags import SHARD
from cueline.pytest_plugin.lookahead import variant_of
from cueline.pytest_plugin.results import SCENARIO
from cueline.support.errors import UsageError


class Sharder:
    def __init__(self, written: str) -> None:
        self._written = written
        try:
            take_shard([], [], written)
        except UsageError as error:
            raise pytest.UsageError(f"--cueline-shard: {error}") from None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        ids = [item.stash[SCENARIO].id + variant_of(item) if SCENARIO in item.stash else item.nodeid for item in items]
        own, config.stash[SHARD] = take_shard(items, ids, self._written)
        kept = set(own)
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = own
