"""Sends single activities to an agent and collects its replies, for tests that are written in Python."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Self
from uuid import uuid4

from cueline.m365.config import credentials_of
from cueline.m365.models import sdk_activity, wire_fields
from cueline.m365.serving import LOOPBACK, get_host_and_port
from cueline.support.errors import TargetError, UsageError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.activity.callbacks import CallbackServer
from cueline.targets.activity.credentials import Tokens
from cueline.targets.activity.endpoint import AgentEndpoint
from cueline.targets.activity.inbox import Inbox
from cueline.targets.activity.outgoing import completed
from cueline.targets.activity.replies import IN_RESPONSE, expected_replies, require_no_crash
from cueline.targets.activity.target import ActivityTarget
from cueline.targets.activity.turn_end import TurnEnd
from cueline.targets.http.statuses import HttpError

_open: list["ResponseClient"] = []


class ResponseClient:
    """Receives what an agent sends to its `service_endpoint`. Port 0 takes a free one."""

    def __init__(self, host: str = "localhost", port: int = 9873) -> None:
        self._host = host
        self._port = port
        self._received: list[dict[str, Any]] = []
        self._stack: AsyncExitStack | None = None
        self._port_lock = asyncio.Lock()

    @property
    def service_endpoint(self) -> str:
        """The URL to which the agent sends its replies."""
        return f"http://[{self._host}]:{self._port}" if ":" in self._host else f"http://{self._host}:{self._port}"

    async def __aenter__(self) -> Self:
        await self._listen()
        _open.append(self)
        return self

    async def __aexit__(self, *exception: object) -> None:
        _open.remove(self)
        await self._stop()

    async def pop(self) -> list[Any]:
        """Returns the activities that arrived since the last call."""
        if self._stack is None:
            raise UsageError("this ResponseClient is not open, so no reply can reach it. Enter it with 'async with'.")
        self._collect()
        taken, self._received = self._received, []
        return [sdk_activity(each) for each in taken]

    async def _listen(self) -> None:
        if self._stack is not None:
            raise RuntimeError("this ResponseClient is already open.")
        stack = AsyncExitStack()
        server = await stack.enter_async_context(CallbackServer(self._host, self._port))
        self._inbox = stack.enter_context(server.inbox(guarded=False))
        self._port = get_host_and_port(server.url)[1]
        self._stack = stack

    async def _stop(self) -> None:
        if stack := self._stack:
            self._stack = None
            await stack.aclose()

    def _collect(self) -> None:
        arrived = self._inbox.take()
        self._inbox.start_turn()
        self._received += arrived
        require_no_crash(arrived)

    @asynccontextmanager
    async def _port_released(self) -> AsyncIterator[None]:
        async with self._port_lock:
            self._collect()
            await self._stop()
            try:
                yield
            finally:
                await self._listen()


class AgentClient:
    """Sends to `agent_url` plus `/api/messages`. With no `client_secret`, it does not sign in.

    Replies go to `service_url`, or else to the `ResponseClient` that was opened last. `quiet_period` is the key of
    an Activity target.
    """

    def __init__(
        self,
        agent_url: str,
        cid: str | None = None,
        client_id: str | None = None,
        tenant_id: str | None = None,
        client_secret: str | None = None,
        service_url: str | None = None,
        default_timeout: float = 5.0,
        default_activity_data: Any = None,
        *,
        authority: str | None = None,
        quiet_period: float | None = None,
    ) -> None:
        get_host_and_port(agent_url)
        self.agent_url = agent_url
        self.service_url = service_url
        base, mark, query = agent_url.partition("?")
        self._url = f"{base.rstrip('/').removesuffix('/api/messages')}/api/messages{mark}{query}"
        self._cid = cid or str(uuid4())
        self._timeout = default_timeout
        self._quiet_period = quiet_period
        self._turn_end = TurnEnd(quiet_period)
        self._defaults = wire_fields(default_activity_data or {})
        self._credentials = (
            credentials_of(client_id or "", client_secret, tenant_id or "", authority) if client_secret else None
        )
        self._tokens = Tokens(self._credentials) if self._credentials else None

    async def get_access_token(self) -> str:
        """Returns a bearer token for the agent. Raises `UsageError` if there is no `client_secret`."""
        if self._tokens is None:
            raise UsageError("this AgentClient has no client_secret to sign in with.")
        return await self._tokens.get()

    async def send_request(self, activity: Any, sleep: float = 0) -> str:
        """The same as `send_activity`, with the default timeout."""
        return await self.send_activity(activity, sleep)

    async def send_activity(self, activity_or_text: Any, sleep: float = 0, timeout: float | None = None) -> str:
        """Gives the body of the HTTP response. The turn's replies have all arrived by then."""
        body = (await self._send(wire_fields(activity_or_text), sleep, timeout))["body"]
        return "" if body is None else body if isinstance(body, str) else json_text(body)

    async def send_expect_replies(
        self, activity_or_text: Any, sleep: float = 0, timeout: float | None = None
    ) -> list[Any]:
        """Gives the turn's replies, which the agent is asked to put in its HTTP response."""
        response = await self._send(wire_fields(activity_or_text) | {"deliveryMode": "expectReplies"}, sleep, timeout)
        return [sdk_activity(each) for each in expected_replies(response, invoke=False)[0]]

    async def close(self) -> None:
        """Does nothing, since no connection stays open between calls."""

    async def _send(self, fields: dict[str, Any], sleep: float, timeout: float | None) -> dict[str, Any]:
        async with AsyncExitStack() as stack:
            receiver = self._receiver()
            if receiver is None and not self.service_url:
                # An agent fails its turn if nothing takes its replies.
                receiver = ResponseClient(LOOPBACK, 0)
                await receiver._listen()
                stack.push_async_callback(receiver._stop)
            service_url = self.service_url or (receiver._inbox.url if receiver else "")
            activity = completed(self._defaults | fields, service_url=service_url, conversation_id=self._cid)
            if receiver:
                receiver._inbox.start_turn()
                receiver._inbox.members[activity["from"]["id"]] = activity["from"]
            response = await self._post(
                activity, receiver._inbox if receiver else None, self._timeout if timeout is None else timeout
            )
            await asyncio.sleep(sleep)
            if receiver:
                receiver._collect()
        if activity.get("deliveryMode") in IN_RESPONSE:
            require_no_crash(expected_replies(response, invoke=False)[0])
        if not 200 <= (status := response["status"]) < 300:
            said = "" if response["body"] is None else f" It sent {clipped(json_text(response['body']))}"
            address = self._url.partition("?")[0]
            raise HttpError(f"{address} answered with HTTP {status}.{said}", status, response["body"])
        return response

    async def _post(self, activity: dict[str, Any], inbox: Inbox | None, seconds: float) -> dict[str, Any]:
        endpoint = AgentEndpoint(self._url, {}, self._tokens)
        try:
            await endpoint.sign_in()
            if inbox:
                return await self._turn_end.deliver(endpoint, inbox, activity, seconds)
            async with asyncio.timeout(seconds):  # The replies go to the user's own server.
                return await endpoint.deliver(activity, lambda response: None)
        except TimeoutError:
            raise TargetError(
                f"{endpoint.address} did not answer in {seconds:g} s. If it needs longer, raise 'timeout'."
            ) from None
        finally:
            await endpoint.close()

    def _receiver(self) -> ResponseClient | None:
        port = get_host_and_port(self.service_url)[1] if self.service_url else None
        return next((each for each in reversed(_open) if port in (None, each._port)), None)

    @asynccontextmanager
    async def _as_target(self) -> AsyncIterator[ActivityTarget]:
        """The same agent, for the engine, whose own callback server keeps each run's replies apart."""
        target = ActivityTarget(self._url, anonymous=self._credentials is None, quiet_period=self._quiet_period)
        if signed := self._credentials:
            target.client_id, target.client_secret = signed.client_id, signed.client_secret
            target.tenant_id, target.authority = signed.tenant_id, signed.authority
        async with AsyncExitStack() as stack:
            if self.service_url:
                target.public_url = self.service_url
                target.callback_host, target.callback_port = get_host_and_port(self.service_url)
                # The port that the user named may be the only one that the agent can reach.
                if receiver := self._receiver():
                    target.callback_host = receiver._host
                    await stack.enter_async_context(receiver._port_released())
            yield target
