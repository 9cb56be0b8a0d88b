"""The keys that say how a deployed agent is reached, whatever protocol it speaks."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cueline.model.target import BuiltInTarget
from cueline.support.calling.calls import call_limits, uncounted
from cueline.support.calling.threads import call
from cueline.support.errors import TargetError, UsageError
from cueline.support.secrets import clipped, protect
from cueline.targets.activity.credentials import PREFIX, Tokens, find_credentials, read_env_file
from cueline.targets.python.importing import import_object

if TYPE_CHECKING:
    from cueline.targets.http.client import JsonEndpoint


@dataclass(eq=False, repr=False)
class ServiceTarget(BuiltInTarget):
    """A target at a URL. A subclass is a dataclass too, and adds the keys of its protocol."""

    url: str
    _: KW_ONLY
    headers: Mapping[str, str] | None = None
    requests_per_minute: float | None = None
    token_provider: Any = None
    env_file: str | Path | None = None
    ca_file: str | Path | None = None
    client_cert: str | Path | None = None
    client_key: str | Path | None = None
    client_key_password: str | None = None
    cwd: Path | None = None

    _sends_traceparent = True

    def __post_init__(self) -> None:
        protect(self.client_key_password)
        if isinstance(self.token_provider, str):
            self.token_provider = import_object(self.token_provider, self.cwd or Path.cwd())
        if self.token_provider is not None and not callable(self.token_provider):
            raise UsageError("'token_provider' must be a function that returns a token. Put a fixed one in 'headers'.")
        if self.token_provider and self._header("authorization") is not None:
            raise UsageError("the target has both 'token_provider' and an Authorization header. Remove one.")
        if (self.client_key or self.client_key_password) and not self.client_cert:
            raise UsageError("'client_key' and 'client_key_password' need 'client_cert', the certificate's PEM file.")

    def _header(self, name: str) -> str | None:
        return next((value for key, value in (self.headers or {}).items() if key.lower() == name), None)

    def _open_endpoint(
        self, stack: AsyncExitStack, url: str, headers: Mapping[str, str], *, repeatable: bool, one_account: bool = True
    ) -> "JsonEndpoint":
        """A client with this target's tokens, certificates and rate limit. `stack` closes it."""
        from cueline.targets.http.client import JsonEndpoint
        from cueline.targets.http.network import tls_context

        has_files = self.ca_file or self.client_cert
        if has_files and not url.lower().startswith(("https:", "wss:")):
            raise UsageError("'ca_file' and 'client_cert' need a URL that starts with https://.")
        files = self.ca_file, self.client_cert, self.client_key, self.client_key_password
        endpoint = JsonEndpoint(
            url,
            headers,
            requests_per_minute=self.requests_per_minute,
            repeatable=repeatable,
            one_account=one_account,
            sign_in=self._sign_in(),
            tls=tls_context(*files) if has_files else None,
        )
        stack.push_async_callback(endpoint.close)
        return endpoint

    def _sign_in(self) -> Callable[[], Awaitable[Mapping[str, str]]] | None:
        variables = read_env_file(self.env_file) if self.env_file else {}
        if self.token_provider:
            return BearerTokens(self.token_provider).headers
        # A secret that is only in the environment belongs to some Activity agent, whose token must not go here.
        if f"{PREFIX}CLIENTSECRET" not in variables or self._header("authorization") is not None:
            return None
        credentials = find_credentials(env_file=self.env_file)
        return BearerTokens(Tokens(credentials).get).headers if credentials else None


class BearerTokens:
    """Asks `provider` for a token before each request. It is up to the provider to cache and renew it."""

    def __init__(self, provider: Callable[[], Any]) -> None:
        self._provider = provider
        self._lock = asyncio.Lock()
        """Otherwise each of the first calls would sign in for itself."""

    async def headers(self) -> dict[str, str]:
        with uncounted():
            try:
                async with asyncio.timeout(call_limits.get().timeout), self._lock:
                    token = await call(self._provider)
            except TargetError:
                raise
            except Exception as error:
                raise TargetError(f"'token_provider' gave no token: {clipped(repr(error), 400)}") from None
        if not (isinstance(token, str) and token.strip()):
            raise TargetError(f"'token_provider' must return the token as text, but gave a {type(token).__name__}.")
        return {"Authorization": f"Bearer {token.strip()}"}
