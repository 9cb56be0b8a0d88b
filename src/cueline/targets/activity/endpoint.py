"""Posts activities to an agent."""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from cueline.support.errors import TargetError
from cueline.support.limits import require_shallow, too_deep
from cueline.support.secrets import clipped
from cueline.targets.activity.credentials import PREFIX, Tokens
from cueline.targets.http.client import JsonEndpoint
from cueline.targets.http.responses import ResponseReader, decoded, excerpt, not_json
from cueline.targets.http.statuses import HttpError, is_transient


class AgentEndpoint(JsonEndpoint):
    def __init__(self, url: str, headers: Mapping[str, str], tokens: Tokens | None) -> None:
        # An agent may close an idle connection just as it is reused, and the POST could not be sent again.
        super().__init__(url, {"Connection": "close", **headers})
        self._tokens = tokens

    async def sign_in(self) -> None:
        """Gets a current token for the next request, if the agent needs one."""
        if self._tokens:
            self._headers["authorization"] = f"Bearer {await self._tokens.get()}"

    async def deliver(
        self, activity: Mapping[str, Any], on_response: Callable[[ResponseReader], None]
    ) -> dict[str, Any]:
        """Gives the `status` and `body`. It never retries: the agent may have acted on the first attempt.

        `on_response` is called as soon as a successful response begins.
        """
        input = activity["type"], str(activity.get("name")), str(activity.get("text"))
        try:
            return await self._breaker.call(lambda: self._deliver_once(activity, on_response), input)
        except HttpError as error:
            return {"status": error.status, "body": error.body}  # The scenario may expect this status.

    async def _deliver_once(
        self, activity: Mapping[str, Any], on_response: Callable[[ResponseReader], None]
    ) -> dict[str, Any]:
        async def read(response: ResponseReader) -> bytes:
            on_response(response)
            return await (_read_stream(response) if response.is_stream else response.read())

        await self.sign_in()
        response, content = await self._attempt(msgspec.json.encode(activity), read)
        # An invoke's handler may answer with these itself, as it does to ask its user to sign in.
        if response.status in (401, 403) and activity["type"] != "invoke":
            raise TargetError(f"{self.address} answered with HTTP {response.status}. {self._remedy()}")
        try:
            body = msgspec.json.decode(content.removeprefix(BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError):
            # A bare word such as "OK" is an answer. A sign-in page or cut JSON would pass every `none`.
            if 200 <= response.status < 300 and content.lstrip().startswith((b"<", b"{", b"[")):
                raise not_json(self.address, content) from None
            body = content.decode("utf-8", "replace") or None
        except RecursionError:
            raise too_deep("the agent's answer") from None
        require_shallow(body, "the agent's answer")
        if is_transient(response.status) and activity["type"] != "invoke":
            said = f"{self.address} answered with HTTP {response.status}. It sent {excerpt(content)}"
            raise HttpError(said, response.status, body)
        return {"status": response.status, "body": body}

    def _remedy(self) -> str:
        if self._tokens:
            return "It refused the token. Check that the client id and the tenant id are the agent's own."
        return (
            "cueline did not sign in. Give the target 'client_id', 'client_secret' and 'tenant_id', or the agent's "
            f"'env_file'. Or start the agent with {PREFIX}ANONYMOUS_ALLOWED=true."
        )


async def _read_stream(response: ResponseReader) -> bytes:
    """Reads the events of the delivery mode `stream`, and gives the body that `expectReplies` would have."""
    activities = []
    async with response.events() as events:
        async for event in events:
            if event.name not in ("activity", "message", "invokeResponse"):
                continue
            if not isinstance(value := decoded(event.data), dict):
                raise TargetError(f"the agent streamed something that is not a JSON object: {clipped(event.data)}")
            activities.append({"type": "invokeResponse", "value": value} if event.name == "invokeResponse" else value)
    return msgspec.json.encode({"activities": activities})
