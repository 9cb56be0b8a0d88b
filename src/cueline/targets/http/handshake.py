"""Opens a WebSocket. aiohttp would follow a redirect with the headers, and would drop the body of a refusal."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from cueline.support.errors import TargetError
from cueline.support.limits import limits
from cueline.targets.http.responses import ResponseReader, excerpt


class NoUpgrade(Exception):
    """The server answered the handshake with a redirect or an error."""

    def __init__(self, response: aiohttp.ClientResponse, body: bytes) -> None:
        self.response, self.body = response, body


async def handshake(
    client: aiohttp.ClientSession, url: str, headers: Mapping[str, str], proxy: str | None
) -> aiohttp.ClientWebSocketResponse:
    """Connects once. `client` must be a run's own, which makes no other request meanwhile."""
    address = url.partition("?")[0]

    async def require_upgrade(_client: Any, _context: Any, event: Any) -> None:
        if (response := event.response).status == 101:
            return
        async with response:
            body = await ResponseReader(response, address).read()
        if response.status < 300:
            raise TargetError(f"{address} is not a WebSocket. Check the URL. It sent {excerpt(body)}")
        raise NoUpgrade(response, body)

    hooks = aiohttp.TraceConfig()
    hooks.on_request_redirect.append(require_upgrade)
    hooks.on_request_end.append(require_upgrade)
    hooks.freeze()
    client.trace_configs.append(hooks)
    try:
        most = limits().reply_bytes
        return await client.ws_connect(url, headers=headers, proxy=proxy, autoping=False, max_msg_size=most)
    finally:
        client.trace_configs.remove(hooks)
