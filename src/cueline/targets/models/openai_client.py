"""A client of the `openai` SDK. `client.chat` and `client.responses` each name one of its two APIs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from openai.resources.chat import AsyncChat, AsyncCompletions, Chat, Completions
from openai.resources.responses import AsyncResponses, Responses

from cueline.model.target import Run, Target
from cueline.model.tools import Tool
from cueline.targets.history import History
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_exchange import Api, Dialect, OpenAIExchange
from cueline.targets.models.tool_loop import Exchange, ModelTarget


def adapt(obj: object) -> Target | None:
    if isinstance(obj, Responses | AsyncResponses):
        return _Client(obj._client, "responses")
    if isinstance(obj, Chat | AsyncChat | Completions | AsyncCompletions):
        return _Client(obj._client, "chat")
    return _Client(obj, None) if sdks.is_client(obj) else None


class _Client(ModelTarget):
    """The client is the user's, so it is neither changed nor closed."""

    def __init__(self, client: Any, api: Api | None) -> None:
        self._client = client
        self._api = api
        self._dialects: dict[str, Dialect] = {}
        """One for each model, since each run names its own."""
        self._breaker = CircuitBreaker()
        sdks.protect_keys(client)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        options = sdks.request_from(run.options, "input" if self._api == "responses" else "messages")
        first = Dialect(self._api or "chat", may_switch=self._api is None)
        dialect = self._dialects.setdefault(str(options["model"]), first)
        post = partial(_post, sdks.for_run(self._client, run.retries))
        return sdks.GuardedExchange(self._breaker, OpenAIExchange(post, dialect, history, tools, options))


async def _post(client: Any, api: Api, request: dict[str, Any]) -> tuple[Any, None]:
    create = client.chat.completions.create if api == "chat" else client.responses.create
    return await sdks.post(client, create, request), None
