"""Decides when an agent's turn is over.

The Python and JavaScript SDKs answer the POST after the turn. The .NET SDK queues the turn and answers 202 at once,
and never says when the turn has ended. The Python SDK answers 202 too, so the status does not tell them apart.
"""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

from cueline.support.calling.calls import call_limits, uncounted
from cueline.support.errors import TargetError, UsageError
from cueline.targets.activity.endpoint import AgentEndpoint
from cueline.targets.activity.inbox import Inbox
from cueline.targets.activity.isolation import conversation_of
from cueline.targets.activity.replies import IN_RESPONSE, is_progress
from cueline.targets.http.responses import ResponseReader

_LONG_WAIT = 20.0
"""For a reply that may still be in the making, perhaps by a model."""
_SHORT_WAIT = 2.0
"""For a further reply, or for a first one from an agent that has probably finished."""
_DOTNET_SERVERS = ("kestrel", "microsoft-iis")
_PYTHON_SERVERS = ("python/", "uvicorn")


class _Arrivals:
    """Notes what comes in answer to one input, and whether it comes before the answer to the POST."""

    def __init__(self, activity: Mapping[str, Any]) -> None:
        self._input = activity
        self.server: str | None = None
        """The response's Server header, once there is a response."""
        self.replied_early = self.replied_late = self.promised_more = False
        self.changed = asyncio.Event()

    def note_response(self, response: ResponseReader) -> None:
        self.server = response.headers.get("Server", "").lower()

    def note_activity(self, activity: dict[str, Any] | None) -> None:
        """`None` says that the inbox broke."""
        if activity is not None:
            answers_input = activity.get("replyToId") in (None, self._input["id"])
            if not answers_input or conversation_of(activity) not in (None, self._input["conversation"]["id"]):
                return
            if self.server is None:
                self.replied_early |= not is_progress(activity)
            else:
                self.promised_more = is_progress(activity)
                self.replied_late |= not self.promised_more
        self.changed.set()


class TurnEnd:
    """Learns from one agent's turns when it answers the POST. `quiet_period` replaces what it would learn."""

    def __init__(self, quiet_period: float | None = None) -> None:
        if quiet_period is not None and not quiet_period >= 0:
            raise UsageError(f"'quiet_period' must be 0 seconds or more, not {quiet_period}.")
        self._quiet_period = quiet_period
        self._queues = False
        self._has_replied_early = False

    async def deliver(
        self, endpoint: AgentEndpoint, inbox: Inbox, activity: Mapping[str, Any], timeout: float | None = None
    ) -> dict[str, Any]:
        """Posts `activity`, and gives the response once the replies are in `inbox`. `timeout` is for the POST."""
        arrivals = _Arrivals(activity)
        with inbox.watched_by(arrivals.note_activity):
            async with asyncio.timeout(timeout):
                response = await endpoint.deliver(activity, arrivals.note_response)
            status = response["status"]
            is_whole = activity["type"] == "invoke" or activity.get("deliveryMode") in IN_RESPONSE
            if status == 202 or (200 <= status < 300 and not is_whole):
                await self._wait_for_quiet(arrivals, inbox, self._first_wait(status, arrivals))
        return response

    def _first_wait(self, status: int, arrivals: _Arrivals) -> float:
        server = arrivals.server or ""
        is_dotnet = server.startswith(_DOTNET_SERVERS)
        if self._quiet_period is not None:
            return self._quiet_period
        if self._queues or (is_dotnet and status == 202):
            return _SHORT_WAIT if arrivals.replied_early else _LONG_WAIT
        self._has_replied_early |= arrivals.replied_early
        # Early versions of the .NET SDK queue the turn too, but answer 200.
        if arrivals.replied_early or (status != 202 and (self._has_replied_early or not is_dotnet)):
            return 0
        # A proxy may hide the server, so each sign that the agent has finished only shortens the wait.
        return (_LONG_WAIT, _SHORT_WAIT, 0)[self._has_replied_early + server.startswith(_PYTHON_SERVERS)]

    async def _wait_for_quiet(self, arrivals: _Arrivals, inbox: Inbox, first_wait: float) -> None:
        loop, timeout = asyncio.get_running_loop(), call_limits.get().timeout
        deadline = loop.time() + first_wait + timeout
        while first_wait and not inbox.broken.is_set():
            if loop.time() > deadline:
                raise TargetError(
                    f"the agent was still sending after {timeout:g} s. Raise 'timeout' if it needs longer."
                )
            self._queues |= arrivals.replied_late
            if self._quiet_period is not None:
                seconds = self._quiet_period
            else:
                seconds = _LONG_WAIT if arrivals.promised_more else _SHORT_WAIT if arrivals.replied_late else first_wait
            # The wait for a first reply is the agent's latency. A wait that will probably be in vain is not.
            is_latency = seconds > _SHORT_WAIT and not (arrivals.replied_early or arrivals.replied_late)
            arrivals.changed.clear()
            with nullcontext() if is_latency else uncounted(), suppress(TimeoutError):
                await asyncio.wait_for(arrivals.changed.wait(), seconds)
            if not arrivals.changed.is_set():
                return
