"""Holds what an agent sent to one service URL."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cueline import active_project
from cueline.support.errors import TargetError
from cueline.support.limits import limits, or_raise, too_long


def too_many() -> str:
    remedy = f"Look for a loop in it, {or_raise('activities')}"
    return f"the agent sent more than {limits().activities:,} activities in one turn. {remedy}"


class Inbox:
    def __init__(self, url: str) -> None:
        self.url = url
        """What an input names as its `serviceUrl`."""
        self.members: dict[str, dict[str, Any]] = {}
        """The accounts, by id, with which a member lookup is answered."""
        self.broken = asyncio.Event()
        """Set once something that the agent sent had to be refused, so that its reply is not whole."""
        self._problem = ""
        self._activities: list[dict[str, Any]] = []
        self._changed = asyncio.Event()
        self._watchers: list[Callable[[dict[str, Any] | None], None]] = []
        self._bytes = 0
        self.project = active_project.current()
        """Its limits apply to the callbacks, which arrive in the server's own tasks."""

    @contextmanager
    def watched_by(self, watcher: Callable[[dict[str, Any] | None], None]) -> Iterator[None]:
        """Shows `watcher` each activity as it arrives, and `None` if the inbox breaks. Nothing is taken."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def _announce(self, activity: dict[str, Any] | None) -> None:
        self._changed.set()
        for watcher in self._watchers:
            watcher(activity)

    def start_turn(self) -> None:
        self._bytes = 0

    def has_room(self, size: int) -> bool:
        """Counts bytes as they arrive. Marks the inbox as broken once the turn has too many."""
        self._bytes += size
        if self._bytes > limits().reply_bytes:
            self.fail(str(too_long("what the agent sent in one turn")))
        return self._bytes <= limits().reply_bytes

    def add(self, activity: dict[str, Any]) -> None:
        if len(self._activities) >= limits().activities:
            self.fail(too_many())
        else:
            self._activities.append(activity)
            self._announce(activity)

    def fail(self, problem: str) -> None:
        """Marks the inbox as broken. Only the first problem is reported."""
        self._problem = self._problem or problem
        self.broken.set()
        self._announce(None)

    def require_whole(self) -> None:
        """Raises `TargetError` if the inbox is broken."""
        if self.broken.is_set():
            raise TargetError(self._problem)

    def take(self) -> list[dict[str, Any]]:
        """What came since the last call, in order of arrival. Raises `TargetError` if the inbox is broken."""
        self.require_whole()
        taken, self._activities = self._activities, []
        self._changed.clear()
        return taken

    async def wait(self) -> None:
        """Returns as soon as there is something to take."""
        await self._changed.wait()
