"""The `activity:URL` target."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import UsageError
from cueline.targets.activity.credentials import Tokens, find_credentials
from cueline.targets.activity.isolation import Isolation
from cueline.targets.activity.outgoing import DEFAULT_CHANNEL
from cueline.targets.activity.replies import IN_RESPONSE
from cueline.targets.http.addressing import web_address
from cueline.targets.lifetime import Connected

if TYPE_CHECKING:
    from cueline.targets.activity.callbacks import CallbackServer
    from cueline.targets.activity.endpoint import AgentEndpoint
    from cueline.targets.activity.turn_end import TurnEnd


@dataclass(eq=False, repr=False)
class ActivityTarget(Connected[tuple["AgentEndpoint", "CallbackServer", "TurnEnd"]], BuiltInTarget):
    """A Microsoft 365 Agents SDK or Bot Framework agent. A `url` with no path gets `/api/messages`."""

    url: str
    _: KW_ONLY
    channel: str = DEFAULT_CHANNEL
    isolate_users: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
    callback_host: str = "127.0.0.1"
    callback_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    public_url: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    tenant_id: str | None = None
    authority: str | None = None
    env_file: str | Path | None = None
    anonymous: bool = False
    delivery_mode: Literal["normal", "expectReplies", "stream"] = "normal"
    quiet_period: float | None = None

    stateful = True
    _replies_late = True
    _sends_traceparent = True

    async def _connect(self, stack: AsyncExitStack) -> tuple["AgentEndpoint", "CallbackServer", "TurnEnd"]:
        from cueline.targets.activity.callbacks import CallbackServer
        from cueline.targets.activity.endpoint import AgentEndpoint
        from cueline.targets.activity.turn_end import TurnEnd

        if self.delivery_mode not in ("normal", *IN_RESPONSE):
            raise UsageError(f"'delivery_mode' must be normal, expectReplies or stream, not {self.delivery_mode!r}.")
        if self.public_url:
            web_address(self.public_url, "'public_url'")
        endpoint = AgentEndpoint(self._address(), self.headers, self._tokens())
        stack.push_async_callback(endpoint.close)
        server = CallbackServer(self.callback_host, self.callback_port, self.public_url)
        return endpoint, await stack.enter_async_context(server), TurnEnd(self.quiet_period)

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Starts a new conversation with the agent. The target must be open."""
        from cueline.targets.activity.session import ActivitySession

        endpoint, server, turn_end = self._connection()
        # Here, so that the first turn's latency does not include it.
        await endpoint.sign_in()
        with server.inbox() as inbox:
            isolation = Isolation(users=self.isolate_users)
            yield ActivitySession(endpoint, inbox, isolation, turn_end, self.channel, self.delivery_mode)

    def _address(self) -> str:
        parts = web_address(self.url, "the address in activity:URL")
        return self.url if urlsplit(self.url).path else parts._replace(path="/api/messages").geturl()

    def _tokens(self) -> Tokens | None:
        if self.anonymous:
            return None
        credentials = find_credentials(
            self.client_id, self.client_secret, self.tenant_id, self.authority, self.env_file
        )
        if credentials and any(name.lower() == "authorization" for name in self.headers):
            raise UsageError(
                "the target has both a client secret and an Authorization header. "
                "Remove one, or set anonymous = true to send only the header."
            )
        return Tokens(credentials) if credentials else None
