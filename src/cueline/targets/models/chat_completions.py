"""The Chat Completions protocol. A provider adds only where to send it and how to sign in."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from cueline.model.messages import Reply, ToolCall
from cueline.model.target import Run
from cueline.model.tools import Tool
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.history import History
from cueline.targets.http.addressing import without_reserved
from cueline.targets.lifetime import Connected
from cueline.targets.models.chat_stream import read_completion
from cueline.targets.models.openai_messages import answered, from_completion, to_dicts, tool_dict
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.tool_names import Names, names_in_options

if TYPE_CHECKING:
    from cueline.targets.http.client import JsonEndpoint


class Route(NamedTuple):
    url: str
    model: str
    headers: dict[str, str]
    sign_in: Callable[[], Awaitable[Mapping[str, str]]] | None = None


class ChatCompletionsTarget(Connected["JsonEndpoint"], ModelTarget):
    def __init__(
        self,
        options: Mapping[str, Any] | None,
        headers: Mapping[str, str] | None,
        stream: bool,
        requests_per_minute: float | None,
    ) -> None:
        self._options = dict(options or {})
        self._headers = dict(headers or {})
        self._stream = stream
        self._requests_per_minute = requests_per_minute
        self._model = ""

    @abstractmethod
    def _route(self) -> Route:
        """Raises one `UsageError` that names every missing setting."""

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        url, self._model, headers, sign_in = self._route()
        from cueline.targets.http.client import JsonEndpoint

        headers |= self._headers
        endpoint = JsonEndpoint(url, headers, requests_per_minute=self._requests_per_minute, sign_in=sign_in)
        stack.push_async_callback(endpoint.close)
        return endpoint

    @property
    def model_identity(self) -> object:
        """Everything that affects this model's answers. It is part of the key of a cached verdict."""
        url, model, *_ = self._route()
        return [url, model, self._options, self._headers]

    def options_for_schema(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        """The options that ask for an answer of this shape, unless the user's own say otherwise."""
        wanted = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        return {} if "response_format" in self._options else {"response_format": wanted}

    def _own_tool_names(self) -> Names:
        return names_in_options(self._options)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        endpoint = self._connection()
        request = without_reserved(self._options | run.options, "model", "messages", "stream")
        request |= {"model": self._model, "messages": history.converted(to_dicts)}
        if tools:
            request["tools"] = [*request.get("tools", ()), *map(tool_dict, tools)]
        if self._stream:
            request["stream"] = True
            # An empty table leaves the parameter out, for servers that reject it.
            if stream_options := request.pop("stream_options", {"include_usage": True}):
                request["stream_options"] = stream_options
        return _ChatExchange(endpoint, request, run.retries)


class _ChatExchange:
    def __init__(self, endpoint: "JsonEndpoint", request: dict[str, Any], retries: int) -> None:
        self._endpoint, self._request, self._retries = endpoint, request, retries
        self._message: dict[str, Any] = {}

    async def ask(self) -> Reply:
        try:
            response, first_token = await self._endpoint.post(self._request, self._retries, read_completion)
        except TargetError as error:
            match vars(error):  # An `HttpError` has these attributes.
                case {"status": 400, "body": {"error": {"code": "content_filter"}}}:
                    return Reply(None, ending="filtered")
            raise
        if completion := from_completion(response):
            reply, self._message = completion
            is_timed = first_token is not None and reply.ending != "filtered"
            return replace(reply, first_token=first_token) if is_timed else reply
        raise TargetError(f"{self._endpoint.address} sent no chat completion, but: {clipped(json_text(response), 400)}")

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self._request["messages"] += answered(self._message, calls)
