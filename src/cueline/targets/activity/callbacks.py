"""The server that an agent calls with its replies. It stands in for a channel's connector service."""

import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import unquote
from uuid import uuid4

import msgspec
from aiohttp import web

from cueline import active_project
from cueline.support.errors import UsageError
from cueline.support.limits import OverLimit, require_shallow, too_deep
from cueline.targets.activity.inbox import Inbox

_ADDRESS = re.compile(r"(?:.*?/(?P<key>[0-9a-f]{32}))?/+v3/conversations(?P<rest>/.*)?")
# The SDK does not escape a conversation id, so it may hold slashes.
_ACTIVITY = re.compile(r"/(?P<conversation>.+)/activities(?:/(?P<id>.*))?")
_MEMBERS = re.compile(r"/.+/(?P<paged>paged)?members(?:/(?P<id>[^/]+))?")


class CallbackServer:
    """An async context manager. Port 0 takes a free one; `public_url` is where the agent reaches it, if not there."""

    def __init__(self, host: str = "127.0.0.1", port: int = 0, public_url: str | None = None) -> None:
        self._host = host
        self._port = port
        self._public_url = public_url
        self._inboxes: dict[str, Inbox] = {}
        self.url = ""

    async def __aenter__(self) -> Self:
        ipv6 = ":" in self._host
        family = socket.AF_INET6 if ipv6 else socket.AF_INET
        try:
            listener = socket.create_server((self._host, self._port), family=family)
        except (OSError, OverflowError) as error:
            raise UsageError(
                f"cannot listen for the agent's replies on {self._host}, port {self._port}: {error}. "
                "Choose another host or port. Port 0 takes a free one."
            ) from None
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._host, self._host)
        own = f"http://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"
        self.url = (self._public_url or own).rstrip("/")
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._runner.cleanup()

    @contextmanager
    def inbox(self, *, guarded: bool = True) -> Iterator[Inbox]:
        """An inbox under an unguessable path or, if not `guarded`, the one at the server's own `url`."""
        key = secrets.token_hex(16) if guarded else ""
        self._inboxes[key] = Inbox(f"{self.url}/{key}/" if key else self.url)
        try:
            yield self._inboxes[key]
        finally:
            del self._inboxes[key]

    async def _answer(self, request: web.Request) -> web.Response:
        address = _ADDRESS.fullmatch(request.rel_url.raw_path)
        if address is None or (inbox := self._inboxes.get(address["key"] or "")) is None:
            return _error_response(404, "No open conversation has this address.")
        active_project.variable.set(inbox.project)
        rest = (address["rest"] or "").rstrip("/")
        if request.method == "GET" and (lookup := _MEMBERS.fullmatch(rest)):
            return _members(inbox, lookup)
        if request.method == "POST" and not rest:
            return await _new_conversation(inbox, request)
        if place := _ACTIVITY.fullmatch(rest):
            if request.method == "POST":
                return _keep(inbox, await _body(inbox, request), id=str(uuid4()))
            if request.method == "PUT" and place["id"]:
                return _keep(inbox, await _body(inbox, request), type="messageUpdate", id=unquote(place["id"]))
            if request.method == "DELETE" and place["id"]:
                deleted = {"conversation": {"id": unquote(place["conversation"])}}
                return _keep(inbox, deleted, type="messageDelete", id=unquote(place["id"]))
        return _error_response(404, f"cueline does not serve {request.method} at this address.")


async def _body(inbox: Inbox, request: web.Request) -> dict[str, Any]:
    content = bytearray()
    while piece := await request.content.readany():
        if not inbox.has_room(len(piece)):
            return {}
        content += piece
    try:
        activity = msgspec.json.decode(content, type=dict[str, Any])
        require_shallow(activity, "an activity")
        return activity
    except (OverLimit, RecursionError):
        inbox.fail(str(too_deep("an activity")))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        inbox.fail(f"the agent called back with something that is not a JSON activity: {error}")
    return {}


def _keep(inbox: Inbox, activity: dict[str, Any], **assigned: str) -> web.Response:
    inbox.add(activity | assigned)
    if inbox.broken.is_set():
        return _error_response(400, "This conversation was ended by an activity that could not be taken.")
    return web.json_response({"id": assigned["id"]})


async def _new_conversation(inbox: Inbox, request: web.Request) -> web.Response:
    first = (await _body(inbox, request)).get("activity")
    made = {"id": str(uuid4()), "activityId": str(uuid4()), "serviceUrl": inbox.url}
    if isinstance(first, dict):
        inbox.add(first | {"id": made["activityId"], "conversation": {"id": made["id"]}})
    return web.json_response(made)


def _members(inbox: Inbox, lookup: re.Match[str]) -> web.Response:
    if not lookup["id"]:
        members = list(inbox.members.values())
        return web.json_response({"members": members} if lookup["paged"] else members)
    member = inbox.members.get(unquote(lookup["id"]))
    return web.json_response(member) if member else _error_response(404, "The conversation has no such member.")


def _error_response(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"code": str(status), "message": message}}, status=status)
