"""Posts JSON to one service, retries what is worth retrying, and says clearly what went wrong."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import urlsplit

import aiohttp
import msgspec

from cueline.model.tracing import current_trace
from cueline.support.calling.calls import uncounted
from cueline.support.errors import TargetError, UsageError
from cueline.support.secrets import clipped, protect_headers, protect_url
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.http.handshake import NoUpgrade, handshake
from cueline.targets.http.network import proxy_for, trusted_authorities
from cueline.targets.http.pacing import RateLimiter, jittered, retry_pause
from cueline.targets.http.responses import ResponseReader, decoded, excerpt
from cueline.targets.http.statuses import (
    HttpError,
    NoConnection,
    advice_for,
    error_in,
    error_message,
    is_permanent,
    is_transient,
    retry_delay,
)

T = TypeVar("T")

_Answer = tuple[aiohttp.ClientResponse | None, Any]
"""A response with what was read from it, or with its body if the status is not 2xx. An open socket has no response."""

_LONGEST_PAUSE = 120.0


class _ConnectionDropped(NoConnection):
    """The connection closed before any answer, as an idle one does when it is reused just too late."""

    is_outage = False  # One input may crash its request each time.


class RunRequest(NamedTuple):
    """The parts of a request that belong to one run."""

    url: str
    headers: Mapping[str, str]
    client: aiohttp.ClientSession
    input: Hashable
    """Equal for the repeats of one turn, though their conversation ids differ."""
    repeatable: bool = False
    """It does no harm if it arrives twice, though the endpoint's other requests may."""


class JsonEndpoint:
    """A client for one URL. Create it inside the event loop, and `close` it.

    `repeatable` says that a request does no harm if it arrives twice. `one_account` says that all runs use one login,
    so if one is refused, all will be. `sign_in` gives headers for each attempt.
    """

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        *,
        requests_per_minute: float | None = None,
        repeatable: bool = True,
        one_account: bool = True,
        sign_in: Callable[[], Awaitable[Mapping[str, str]]] | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        if requests_per_minute is not None and not requests_per_minute > 0:
            raise UsageError(f"'requests_per_minute' must be above 0, not {requests_per_minute}.")
        _check_request(url, headers)
        self._url = url
        self.address = url.partition("?")[0]
        # Not the client's default headers, which aiohttp also shows to a proxy when it asks for a tunnel.
        self._headers = {name.lower(): value for name, value in {"content-type": "application/json", **headers}.items()}
        self._proxy = proxy_for(url)
        self._repeatable = repeatable
        self._one_account = one_account
        self._sign_in = sign_in
        self._limiter = RateLimiter(self.address, requests_per_minute)
        self._breaker = CircuitBreaker()
        secure = any(urlsplit(each).scheme in ("https", "wss") for each in (url, self._proxy or ""))
        self._connector = aiohttp.TCPConnector(
            limit=0,  # The setting `jobs` is the only limit.
            ssl=tls or (trusted_authorities() if secure else True),
            # A server may close an idle connection just as it is reused, and the request could not be sent again.
            force_close=not repeatable,
        )
        self._client = self._new_client(aiohttp.DummyCookieJar())

    def client_with_cookies(self) -> aiohttp.ClientSession:
        """Makes a client with its own cookies, for one run. The caller closes it."""
        return self._new_client(aiohttp.CookieJar(unsafe=True, quote_cookie=False))  # "Unsafe" admits IP addresses.

    def _new_client(self, jar: aiohttp.abc.AbstractCookieJar) -> aiohttp.ClientSession:
        no_limit = aiohttp.ClientTimeout(total=None)
        return aiohttp.ClientSession(connector=self._connector, connector_owner=False, timeout=no_limit, cookie_jar=jar)

    async def close(self) -> None:
        await self._client.close()
        await self._connector.close()

    async def post(
        self, payload: Any, retries: int, read: Callable[[ResponseReader], Awaitable[T]], own: RunRequest | None = None
    ) -> T:
        """Posts bytes as they are, or a value as JSON, with retries. Returns what `read` gives for the response."""
        data = payload if isinstance(payload, bytes) else msgspec.json.encode(payload)
        repeatable = self._repeatable or bool(own and own.repeatable)
        send = partial(self._retried, partial(self._attempt, data, read, own), retries, repeatable)
        return cast(T, await self._breaker.call(send, own.input if own else data))

    async def get(self, retries: int, read: Callable[[ResponseReader], Awaitable[T]], own: RunRequest) -> T:
        """Like `post`, for a GET request."""
        send = partial(self._retried, partial(self._attempt, None, read, own), retries, repeatable=True)
        return cast(T, await self._breaker.call(send, own.input))

    async def open_socket(self, retries: int, own: RunRequest) -> aiohttp.ClientWebSocketResponse:
        """Opens a WebSocket, with retries. The caller answers its pings, and closes it."""

        async def send() -> _Answer:
            headers = {name: value for name, value in (await self._headers_for(own)).items() if name != "content-type"}
            try:
                return None, await handshake(own.client, own.url, headers, self._proxy)
            except NoUpgrade as refusal:
                return refusal.response, refusal.body
            except aiohttp.ClientError as error:
                raise self._connection_error(error, answered=False) from None

        socket = await self._breaker.call(partial(self._retried, send, retries, repeatable=True), own.input)
        return cast(aiohttp.ClientWebSocketResponse, socket)

    async def wait_for_rate_limit(self) -> None:
        """For a message that goes over a WebSocket, and so is no request."""
        await self._limiter.wait(self._breaker.check)

    async def _retried(self, send: Callable[[], Awaitable[_Answer]], retries: int, repeatable: bool) -> Any:
        attempt = 0
        while True:
            attempt += 1
            await self._limiter.wait(self._breaker.check)
            try:
                response, content = await send()
            except _ConnectionDropped:
                if attempt > retries or not repeatable:
                    raise
                pause = retry_pause({}, attempt)
            else:
                if response is None or 200 <= response.status < 300:
                    return content
                pause = self._pause_or_raise(response, content, attempt, retries, repeatable)
            with uncounted():
                await asyncio.sleep(jittered(pause))

    def _pause_or_raise(
        self, response: aiohttp.ClientResponse, body: bytes, attempt: int, retries: int, repeatable: bool
    ) -> float:
        status, error = response.status, error_in(decoded(body))
        if is_permanent(status, error):
            raise self._fatal(self._failure(response, body, ""))
        circumstance = f" after {attempt} attempts" if attempt > 1 else ""
        if not is_transient(status):
            raise self._failure(response, body, circumstance)
        if status != 429 and not repeatable:
            advice = "The request was not sent again, since the agent may have acted on it."
            raise self._failure(response, body, circumstance, advice)
        pause = retry_pause(response.headers, attempt, retry_delay(error))
        if pause > _LONGEST_PAUSE:
            failure = self._failure(response, body, f" and asked for a wait of {pause:.0f} s, which is too long")
            raise self._fatal(failure) if status == 429 else failure
        if status == 429:
            self._limiter.pause(pause)
        if attempt > retries:
            raise self._failure(response, body, circumstance)
        return pause

    def _fatal(self, failure: HttpError) -> TargetError:
        return self._breaker.open(str(failure)) if self._one_account else failure

    async def _headers_for(self, own: RunRequest | None) -> Mapping[str, str]:
        if not (own or self._sign_in):
            return self._headers
        added = {**(own.headers if own else {}), **(await self._sign_in() if self._sign_in else {})}
        _check_request(own.url if own else self._url, added)
        return self._headers | {name.lower(): value for name, value in added.items()}

    async def _attempt(
        self, data: bytes | None, read: Callable[[ResponseReader], Awaitable[Any]], own: RunRequest | None = None
    ) -> tuple[aiohttp.ClientResponse, Any]:
        """Posts `data` once, or makes a GET request if there is none."""
        url, client = (own.url, own.client) if own else (self._url, self._client)
        method, headers = "GET" if data is None else "POST", await self._headers_for(own)
        if trace := current_trace.get():
            headers = {**headers, "traceparent": trace.for_request()}
        response = None
        try:
            # A redirect could carry the key and the conversation to a host that the user did not name.
            request = client.request(method, url, data=data, headers=headers, proxy=self._proxy, allow_redirects=False)
            async with request as response:
                if trace and data is not None and 200 <= response.status < 300:
                    trace.accepted(headers["traceparent"])
                reader = ResponseReader(response, self.address)
                return response, await (read(reader) if 200 <= response.status < 300 else reader.read())
        except aiohttp.ClientError as error:
            raise self._connection_error(error, answered=response is not None) from None

    def _connection_error(self, error: aiohttp.ClientError, *, answered: bool) -> TargetError:
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return TargetError(f"the proxy refused to connect to {self.address}, with HTTP {error.status}.")
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = clipped(str(error.certificate_error))
            advice = "If you trust its authority, name its PEM file in SSL_CERT_FILE, or in an HTTP target's 'ca_file'."
            return TargetError(f"the certificate of {self.address} was not accepted: {cause}. {advice}")
        if isinstance(error, aiohttp.ClientConnectorError):
            advice = "Check the URL, and that the server is running."
            if self._proxy:
                advice = "The request goes through a proxy: check the proxy variables, or add the host to NO_PROXY."
            return NoConnection(f"cannot connect to {self.address}: {clipped(str(error.os_error))}. {advice}")
        kind = _ConnectionDropped if isinstance(error, aiohttp.ClientConnectionError) and not answered else TargetError
        return kind(f"{self.address} gave no whole answer: {clipped(f'{type(error).__name__}: {error}')}")

    def _failure(
        self, response: aiohttp.ClientResponse, body: bytes, circumstance: str, advice: str | None = None
    ) -> HttpError:
        value = decoded(body)
        error = error_in(value)
        advice = advice or advice_for(response.status, error, response.headers.get("Location"))
        # An agent's own body may say more beside its "message", so only the providers' form is shortened.
        message = "" if error is value else error_message(error)
        said = f"It said: {message}" if message else f"It sent {excerpt(body)}"
        sentences = (f"{self.address} answered with HTTP {response.status}{circumstance}.", advice, said)
        return HttpError(" ".join(filter(None, sentences)), response.status, value)


def _check_request(url: str, headers: Mapping[str, str]) -> None:
    """Registers the request's secrets for redaction, and refuses control characters in headers."""
    protect_url(url)
    protect_headers(headers)
    for name, value in headers.items():
        if not f"{name}{value}".isprintable():
            raise UsageError(f"the header {name!r} holds a line break or another control character. Remove it.")
