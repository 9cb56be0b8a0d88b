"""Holds what an agent sent to one service URL."""

import asyncio
from typing import Any

from cueline.core.errors import TargetError

MOST_ACTIVITIES = 10_000
TOO_MANY = f"the agent sent more than {MOST_ACTIVITIES:,} activities in one turn. Look for a loop in it."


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
        self._news = asyncio.Event()

    def add(self, activity: dict[str, Any]) -> None:
        if len(self._activities) >= MOST_ACTIVITIES:
            self.fail(TOO_MANY)
        else:
            self._activities.append(activity)
            self._news.set()

    def fail(self, problem: str) -> None:
        self._problem = self._problem or problem
        self.broken.set()
        self._news.set()

    def require_whole(self) -> None:
        if self.broken.is_set():
            raise TargetError(self._problem)

    def take(self) -> list[dict[str, Any]]:
        """What came since the last call, in order of arrival. Raises `TargetError` if the inbox is broken."""
        self.require_whole()
        taken, self._activities = self._activities, []
        self._news.clear()
        return taken

    async def wait(self) -> None:
        """Returns as soon as there is something to take."""
        await self._news.wait()
