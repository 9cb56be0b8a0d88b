"""The Chat Completions protocol. A provider adds only where to send it and how to sign in."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import SplitResult, urlsplit

from cueline.core.errors import TargetError, UsageError
from cueline.core.messages import Message, Reply, ToolCall, Usage
from cueline.core.plain import json_text
from cueline.core.secrets import clipped
from cueline.core.targeting import Run
from cueline.core.tools import Tool
from cueline.targets.model import Exchange, ModelTarget
from cueline.targets.openai_messages import answered, from_message, to_dicts, tool_dict

if TYPE_CHECKING:
    from cueline.targets.http import JsonEndpoint

_RESERVED_OPTIONS = ("model", "messages", "stream")


class Connection(NamedTuple):
    url: str
    model: str
    headers: dict[str, str]


class ChatCompletionsTarget(ModelTarget):
    def __init__(self, options: Mapping[str, Any] | None, headers: Mapping[str, str] | None) -> None:
        self._options = dict(options or {})
        self._headers = dict(headers or {})
        self._endpoint: JsonEndpoint | None = None
        self._model = ""
        self._entries = 0
        """One object may be entered twice, as the target and as the judge."""

    @abstractmethod
    def _connection(self) -> Connection:
        """Raises one `UsageError` that names every missing setting."""

    async def __aenter__(self) -> Self:
        if self._endpoint is None:
            url, self._model, headers = self._connection()
            from cueline.targets.http import JsonEndpoint  # aiohttp is slow to import.

            merged = {name.lower(): value for name, value in (*headers.items(), *self._headers.items())}
            self._endpoint = JsonEndpoint(url, merged)
        self._entries += 1
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._entries -= 1
        if self._entries == 0 and self._endpoint is not None:
            endpoint, self._endpoint = self._endpoint, None
            await endpoint.close()

    def exchange(self, conversation: Sequence[Message], tools: Sequence[Tool], run: Run) -> Exchange:
        if self._endpoint is None:
            raise UsageError(f"this {type(self).__name__} is not open. Enter it with 'async with' first.")
        request = self._options | run.options
        for name in _RESERVED_OPTIONS:
            if request.pop(name, None):
                raise UsageError(f"'options' cannot set '{name}', which is up to the target. Remove it.")
        request |= {"model": self._model, "messages": to_dicts(conversation)}
        if tools:
            request["tools"] = [*request.get("tools", ()), *map(tool_dict, tools)]
        return _ChatExchange(self._endpoint, request, run.retries)


class _ChatExchange:
    def __init__(self, endpoint: "JsonEndpoint", request: dict[str, Any], retries: int) -> None:
        self._endpoint = endpoint
        self._request = request
        self._retries = retries
        self._message: dict[str, Any] = {}

    async def ask(self) -> Reply:
        try:
            response = await self._endpoint.post(self._request, self._retries)
        except TargetError as error:
            from cueline.targets.http import HttpError

            match error:
                case HttpError(status=400, body={"error": {"code": "content_filter"}}):
                    return Reply(None, ending="filtered")
            raise
        match response:
            case {"choices": [{"finish_reason": "content_filter"}, *_]}:
                return Reply(None, usage=_usage(response), ending="filtered")
            case {"choices": [{"message": dict(message)} as choice, *_]} if choice.get("finish_reason") != "error":
                self._message = message
                # A model has no other way to call a tool, so a message without the key made no call.
                reply = from_message({"tool_calls": [], **message})
                ending = "cut_off" if choice.get("finish_reason") == "length" else reply.ending
                return replace(reply, usage=_usage(response), ending=ending)
        raise TargetError(f"{self._endpoint.address} sent no chat completion, but: {clipped(json_text(response), 400)}")

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self._request["messages"] += answered(self._message, calls)


def _usage(response: dict[str, Any]) -> Usage | None:
    """Servers that do not count send 0 and 0, which would pass any budget."""
    match response.get("usage"):
        case {"prompt_tokens": int(input_tokens), "completion_tokens": int(output_tokens)} if (
            input_tokens or output_tokens
        ):
            return Usage(input_tokens, output_tokens)
    return None


def setting(given: str | None, *variables: str) -> str:
    """The given value, or else that of the first variable that is set, or else empty text."""
    values = (given or "", *(os.environ.get(name, "") for name in variables))
    return next(filter(None, map(str.strip, values)), "")


def require(target: str, settings: Mapping[str, str]) -> None:
    """`settings` maps how to give each setting to its value."""
    if missing := [how for how, value in settings.items() if not value]:
        raise UsageError(f"the target '{target}' needs {'; '.join(missing)}.")


def web_address(url: str, origin: str) -> SplitResult:
    """`url` in parts, without a closing slash. An error leaves the URL out, since it may be a misplaced key."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{origin} must be a URL that starts with http:// or https://.")
    if parts.username is not None:
        raise UsageError(f"{origin} holds a user name or password. Send those in 'headers' instead.")
    return parts._replace(path=parts.path.rstrip("/"))
