"""A server that speaks OpenAI's APIs. A provider adds only where to send them and how to sign in."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, get_args
from urllib.parse import SplitResult

from cueline.model.messages import Reply
from cueline.model.target import Run
from cueline.model.tools import Tool
from cueline.support.errors import TargetError, UsageError
from cueline.targets.history import History
from cueline.targets.http.addressing import without_reserved
from cueline.targets.lifetime import Connected
from cueline.targets.models.chat_stream import read_completion
from cueline.targets.models.openai_exchange import Api, Dialect, OpenAIExchange, needs_responses
from cueline.targets.models.responses_api import read_response
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.tool_names import Names, names_in_options

if TYPE_CHECKING:
    from cueline.targets.http.client import JsonEndpoint


class Route(NamedTuple):
    urls: dict[Api, str]
    model: str
    headers: dict[str, str]
    sign_in: Callable[[], Awaitable[Mapping[str, str]]] | None = None


def urls_under(base: SplitResult) -> dict[Api, str]:
    """The addresses of the two APIs under a base URL such as `https://api.openai.com/v1`."""
    return {
        "chat": base._replace(path=f"{base.path}/chat/completions").geturl(),
        "responses": base._replace(path=f"{base.path}/responses").geturl(),
    }


class OpenAICompatibleTarget(Connected[dict[Api, "JsonEndpoint"]], ModelTarget):
    """With no `api`, it speaks Chat Completions until the server says that the model needs the Responses API."""

    _sends_traceparent = True

    def __init__(
        self,
        api: Api | None,
        options: Mapping[str, Any] | None,
        headers: Mapping[str, str] | None,
        stream: bool,
        requests_per_minute: float | None,
    ) -> None:
        if api is not None and api not in get_args(Api):
            raise UsageError(f'\'api\' must be "chat" or "responses", not {api!r}.')
        self._first_api: Api = api or "chat"
        self._dialect = Dialect(self._first_api, may_switch=api is None)
        self._options = dict(options or {})
        self._headers = dict(headers or {})
        self._stream = stream
        self._requests_per_minute = requests_per_minute
        self._model = ""

    @abstractmethod
    def _route(self) -> Route:
        """Raises one `UsageError` that names every missing setting."""

    async def _connect(self, stack: AsyncExitStack) -> dict[Api, "JsonEndpoint"]:
        urls, self._model, headers, sign_in = self._route()
        from cueline.targets.http.client import JsonEndpoint

        headers |= self._headers
        endpoints = {}
        for api, url in urls.items():
            endpoints[api] = JsonEndpoint(url, headers, requests_per_minute=self._requests_per_minute, sign_in=sign_in)
            stack.push_async_callback(endpoints[api].close)
        return endpoints

    @property
    def model_identity(self) -> object:
        """Everything that affects this model's answers. It is part of the key of a cached verdict."""
        urls, model, *_ = self._route()
        return [urls[self._first_api], model, self._options, self._headers]

    def options_for_schema(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        """The options that ask for an answer of this shape, unless the user's own say otherwise."""
        wanted = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        return {} if "response_format" in self._options else {"response_format": wanted}

    def _own_tool_names(self) -> Names:
        return names_in_options(self._options)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        address = self._connection()[self._dialect.api].address
        reserved = ("model", "messages", "stream", *(["input"] if self._dialect.api == "responses" else []))
        options = without_reserved(self._options | run.options, *reserved) | {"model": self._model}
        if self._stream:
            options["stream"] = True
            # An empty table leaves the parameter out, for servers that reject it.
            if stream_options := options.pop("stream_options", {"include_usage": True}):
                options["stream_options"] = stream_options
        return _Exchange(partial(self._post, run.retries), self._dialect, history, tools, options, address)

    async def _post(self, retries: int, api: Api, request: dict[str, Any]) -> tuple[Any, float | None]:
        read = read_completion if api == "chat" else read_response
        return await self._connection()[api].post(request, retries, read)


class _Exchange(OpenAIExchange):
    async def ask(self) -> Reply:
        try:
            return await super().ask()
        except TargetError as error:
            match vars(error):  # An `HttpError` has these attributes.
                case {"status": 400, "body": {"error": {"code": "content_filter"}}}:
                    return Reply(None, ending="filtered")
            if self._api == "chat" and needs_responses(error):
                raise TargetError(f'{error} Set api = "responses" in the target\'s table.') from None
            raise
