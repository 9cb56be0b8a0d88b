"""Lists the selected scenarios, so that one which never reports a result becomes an error."""

import msgspec
import pytest

from cueline.model.results import ScenarioResult, Shard
from cueline.model.verdict import Outcome
from cueline.pytest_plugin.flags import SHARD
from cueline.pytest_plugin.results import SCENARIO
from cueline.pytest_plugin.running.item_runner import item_runner_of


class ExpectedItems(msgspec.Struct):
    """The scenario items that pytest selected. An xdist worker sends this to the controller."""

    unplayed: dict[str, ScenarioResult] = {}
    """By node id, the result that stands until a real one arrives."""
    shard: Shard | None = None

    @classmethod
    def of(cls, session: pytest.Session) -> "ExpectedItems":
        """The items of a session that has finished collecting."""
        expected = cls(shard=session.config.stash.get(SHARD, None))
        if any(session.config.getoption(name, False) for name in ("collectonly", "setuponly")):
            return expected
        for item in session.items:
            if SCENARIO in item.stash:
                runner = item_runner_of(session.config)
                if (result := runner.unreported.get(item)) is None:
                    result = runner.unplayed(item, Outcome.ERROR, "pytest stopped before it finished")
                    result.interrupted = True
                expected.unplayed[item.nodeid] = result
        return expected
