"""The requests of one turn in either of OpenAI's two APIs, whether cueline or the `openai` SDK sends them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

from cueline.model.messages import Reply, ToolCall
from cueline.model.tools import Tool
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.history import History
from cueline.targets.models.openai_messages import answered, from_completion, to_dicts, tool_dict
from cueline.targets.models.responses_api import answered_items, from_response, to_items, translated

Api = Literal["chat", "responses"]
Post = Callable[[Api, dict[str, Any]], Awaitable[tuple[Any, float | None]]]
"""Sends a request. Returns the response as plain data, and the time of its first token if it was streamed."""

_ENCRYPTED_REASONING = "reasoning.encrypted_content"


@dataclass(slots=True)
class Dialect:
    """How one model must be asked. Its refusals change this, so that later turns do not repeat them."""

    api: Api = "chat"
    may_switch: bool = False
    needs_text_after_tools: bool = False
    encrypts_reasoning: bool = True


class OpenAIExchange:
    """`options` are the request's other fields, with `model`. `server` names the other side in errors."""

    def __init__(
        self,
        post: Post,
        dialect: Dialect,
        history: History,
        tools: Sequence[Tool],
        options: Mapping[str, Any],
        server: str = "the server",
    ) -> None:
        self._post, self._dialect, self._history, self._server = post, dialect, history, server
        self._options = dict(options)
        if tools:
            self._options["tools"] = [*options.get("tools", ()), *map(tool_dict, tools)]
        self._api = dialect.api
        """Another run may switch the dialect, but this turn's own messages are in one API's form."""
        self._added: list[dict[str, Any]] = []
        self._last: Any = None

    async def ask(self) -> Reply:
        response, first_token = await self._response()
        if (read := from_completion(response) if self._api == "chat" else from_response(response)) is None:
            wanted = "chat completion" if self._api == "chat" else "response"
            raise TargetError(f"{self._server} sent no {wanted}, but: {clipped(json_text(response), 400)}")
        reply, self._last = read
        return reply if first_token is None or reply.ending == "filtered" else replace(reply, first_token=first_token)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        if self._api == "chat":
            self._added += answered(self._last, calls)
        else:
            self._added += answered_items(self._last, calls, stored=self._options.get("store") is not False)

    async def _response(self) -> tuple[Any, float | None]:
        request = self._request()
        while True:
            try:
                return await self._post(self._api, request)
            except Exception as error:
                self._learn_from(_refusal(error))
                refused, request = request, self._request()
                if request == refused:
                    raise

    def _learn_from(self, refusal: str) -> None:
        if self._api == "responses":
            if "encrypted content is not supported" in refusal or _ENCRYPTED_REASONING in refusal:
                self._dialect.encrypts_reasoning = False
        elif "invalid_request_message_order" in refusal or "after role 'tool'" in refusal:
            self._dialect.needs_text_after_tools = True
        elif _asks_for_responses(refusal) and self._dialect.may_switch and not self._added:
            self._api = self._dialect.api = "responses"

    def _request(self) -> dict[str, Any]:
        if self._api == "chat":
            messages = self._history.converted(to_dicts) + self._added
            if self._dialect.needs_text_after_tools:
                messages = _with_text_after_tools(messages)
            return self._options | {"messages": messages}
        request = translated(self._options) | {"input": self._history.converted(to_items) + self._added}
        if request.get("store") is False and request.get("tools") and self._dialect.encrypts_reasoning:
            # The server keeps no reasoning, so it can only go back with the results in this form.
            request.setdefault("include", [_ENCRYPTED_REASONING])
        return request


def needs_responses(error: Exception) -> bool:
    """Whether the server refused a request to Chat Completions that the Responses API would take."""
    return _asks_for_responses(_refusal(error))


def _asks_for_responses(refusal: str) -> bool:
    return "v1/responses" in refusal or ("reasoning_effort" in refusal and "function tools" in refusal)


def _refusal(error: Exception) -> str:
    """The body of a refusal, in lower case. Gateways wrap it in many shapes, so it is searched as text."""
    status = getattr(error, "status", None) or getattr(error, "status_code", None)
    return json_text(getattr(error, "body", None)).lower() if status in (400, 404, 422) else ""


def _with_text_after_tools(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Mistral refuses a user message directly after a tool's result, as it follows a turn with calls and no text."""
    spaced = messages[:1]
    for before, message in pairwise(messages):
        if before["role"] == "tool" and message["role"] in ("user", "system"):
            spaced.append({"role": "assistant", "content": "OK"})
        spaced.append(message)
    return spaced
