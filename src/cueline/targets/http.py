"""Posts JSON to one URL, retries what is worth retrying, and says clearly what went wrong."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import msgspec

from cueline.core.calls import uncounted
from cueline.core.errors import TargetError, UsageError
from cueline.core.secrets import clipped, is_secret_name, protect

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120.0
_ADVICE = {
    401: "Check the API key.",
    403: "Check the API key and what it may use.",
    404: "Check the URL, and the name of the model or deployment.",
    429: "Lower 'jobs' or raise 'retries'.",
}


class HttpError(TargetError):
    """The server answered, but not with success. `body` is its JSON, if that is what it sent."""

    def __init__(self, message: str, status: int, body: Any) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


class JsonEndpoint:
    """Make it inside the event loop, and `close` it."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        _protect_secrets(url, headers)
        for name, value in headers.items():
            if not f"{name}{value}".isprintable():
                raise UsageError(f"the header {name!r} holds a line break or another control character. Remove it.")
        self._url = url
        self.address = url.partition("?")[0]
        self._client = aiohttp.ClientSession(
            headers={"Content-Type": "application/json", **headers},
            # The settings `jobs` and `timeout` are the only limits, and runs share no cookies.
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        await self._client.close()

    async def post(self, payload: Any, retries: int) -> Any:
        data = msgspec.json.encode(payload)
        attempt = 0
        while True:
            attempt += 1
            response, body = await self._post_once(data)
            if 200 <= response.status < 300:
                return self._decoded(body)
            if attempt > retries or not (response.status == 429 or response.status >= 500):
                raise self._failure(response, body, f" after {attempt} attempts" if attempt > 1 else "")
            pause = retry_pause(response.headers, attempt)
            if pause > _LONGEST_PAUSE:
                raise self._failure(response, body, f" and asked for a wait of {pause:.0f} s, which is too long")
            with uncounted():
                await asyncio.sleep(pause)

    async def _post_once(self, data: bytes) -> tuple[aiohttp.ClientResponse, bytes]:
        try:
            # A redirect could carry the key and the conversation to a host that the user did not name.
            async with self._client.post(self._url, data=data, allow_redirects=False) as response:
                return response, await response.read()
        except aiohttp.ClientConnectorError as error:
            advice = "Check the URL, and that the server is running."
            raise TargetError(f"cannot connect to {self.address}: {clipped(str(error.os_error))}. {advice}") from None
        except aiohttp.ClientError as error:
            cause = clipped(f"{type(error).__name__}: {error}")
            raise TargetError(f"{self.address} gave no whole answer: {cause}") from None

    def _decoded(self, body: bytes) -> Any:
        if (decoded := _json(body)) is None:
            raise TargetError(f"{self.address} did not answer with JSON. Check the URL. It sent {_excerpt(body)}")
        return decoded

    def _failure(self, response: aiohttp.ClientResponse, body: bytes, circumstance: str) -> HttpError:
        decoded = _json(body)
        advice = _ADVICE.get(response.status, "")
        if 300 <= response.status < 400:
            elsewhere = clipped(response.headers.get("Location", "another address"))
            advice = f"Redirects are not followed: if you trust {elsewhere}, set that as the URL."
        match decoded:
            case {"error": {"message": str(message)}} | {"error": str(message)}:
                said = f"It said: {clipped(message, 400)}"
            case _:
                said = f"It sent {_excerpt(body)}"
        sentences = (f"{self.address} answered with HTTP {response.status}{circumstance}.", advice, said)
        return HttpError(" ".join(filter(None, sentences)), response.status, decoded)


def retry_pause(headers: Mapping[str, str], attempt: int) -> float:
    """The seconds that the server asks for, or else a growing pause with jitter."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["Retry-After-Ms"]) / 1000,
        lambda: float(headers["Retry-After"]),
        lambda: parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time(),
    )
    for read in readers:
        try:
            return max(0.0, read())
        except (KeyError, ValueError):
            continue
    return _FIRST_PAUSE * 2.0 ** min(attempt - 1, 4) * random.uniform(0.75, 1.25)


def _protect_secrets(url: str, headers: Mapping[str, str]) -> None:
    for name, value in (*headers.items(), *parse_qsl(urlsplit(url).query)):
        if is_secret_name(name) or "auth" in name.lower():
            protect(value)
            protect(value.rpartition(" ")[2])  # A server echoes the token without its "Bearer".


def _json(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _excerpt(body: bytes) -> str:
    text = body.decode("utf-8", "replace").strip()
    if not text:
        return "an empty body."
    return f"{'an HTML page' if text.startswith('<') else 'this'}: {' '.join(clipped(text).split())}"
