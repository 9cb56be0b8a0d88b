"""What a run set out to play, so that a scenario which never reported is an error and not a gap."""

import msgspec
import pytest

from cueline.model.results import ScenarioResult, Shard
from cueline.model.verdict import Outcome
from cueline.pytest_plugin.flags import SHARD
from cueline.pytest_plugin.playing import player_of
from cueline.pytest_plugin.results import SCENARIO


class ExpectedItems(msgspec.Struct):
    unplayed: dict[str, ScenarioResult] = {}
    """By node id, the result that stands until a real one arrives."""
    shard: Shard | None = None

    @classmethod
    def of(cls, session: pytest.Session) -> "ExpectedItems":
        expected = cls(shard=session.config.stash.get(SHARD, None))
        if any(session.config.getoption(name, False) for name in ("collectonly", "setuponly")):
            return expected
        for item in session.items:
            if SCENARIO in item.stash:
                result = player_of(session.config).unplayed(item, Outcome.ERROR, "pytest stopped before it finished")
                result.interrupted = True
                expected.unplayed[item.nodeid] = result
        return expected

    def as_bytes(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_bytes(cls, sent: bytes) -> "ExpectedItems":
        return msgspec.json.decode(sent, type=cls)
