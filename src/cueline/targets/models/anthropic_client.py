"""Anthropic's Messages API, through the user's own client or the spec `anthropic:MODEL`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from itertools import groupby
from typing import Any

from cueline.model.messages import Message, Reply, ToolCall, Usage
from cueline.model.target import Run, Target
from cueline.model.tools import Tool
from cueline.support.errors import TargetError, UsageError, missing_extra
from cueline.targets.endings import with_ending
from cueline.targets.history import History
from cueline.targets.http.addressing import require, setting, web_address, without_reserved
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.lifetime import Connected
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_messages import as_text, read_usage, to_dicts
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.reply_parts import total_usage
from cueline.targets.tool_names import Names, names_in_options

# The API requires a limit, and thinking counts against it.
_MAX_TOKENS = 16_384
_MAX_TOKENS_OF_ANY_MODEL = 4096
_MOST_PAUSES = 10


def adapt(obj: object) -> Target | None:
    from anthropic.resources import AsyncMessages, Messages

    client = obj._client if isinstance(obj, Messages | AsyncMessages) else obj
    return _Client(client, {}) if sdks.is_client(client) else None


class AnthropicTarget(Connected["_Client"], ModelTarget):
    """What is not given comes from `ANTHROPIC_BASE_URL`, and `ANTHROPIC_API_KEY` or `ANTHROPIC_AUTH_TOKEN`."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self._base_url = base_url
        self._api_key = api_key
        self._headers = dict(headers or {})
        self._options = dict(options or {})

    @property
    def model_identity(self) -> object:
        """Everything that affects this model's answers. It is part of the key of a cached verdict."""
        return ["anthropic", setting(self._base_url, "ANTHROPIC_BASE_URL"), self.model, self._options, self._headers]

    async def _connect(self, stack: AsyncExitStack) -> "_Client":
        client = self._sdk_client()
        stack.push_async_callback(client.close)
        return _Client(client, self._options | {"model": self.model})

    def _sdk_client(self) -> Any:
        try:
            import anthropic
        except ImportError:
            raise missing_extra(f"the target 'anthropic:{self.model}'", "anthropic") from None
        key = setting(self._api_key, "ANTHROPIC_API_KEY")
        token = "" if key else setting(None, "ANTHROPIC_AUTH_TOKEN")
        needed = {"a model (write anthropic:MODEL)": self.model.strip(), "a key (set ANTHROPIC_API_KEY)": key or token}
        require(f"anthropic:{self.model}", needed)
        if not "".join([key, token, *self._headers, *self._headers.values()]).isprintable():
            raise UsageError("the key or a header holds a line break or another control character. Remove it.")
        base_url = setting(self._base_url, "ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        return anthropic.AsyncAnthropic(
            base_url=web_address(base_url, "'base_url' or ANTHROPIC_BASE_URL").geturl(),
            api_key=key or None,
            auth_token=token or None,
            default_headers=self._headers,
            # The setting `timeout` is the only limit. With its own, the SDK also turns down a large `max_tokens`.
            timeout=None,
            # A redirect could carry the key and the conversation to a host that the user did not name.
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    def _own_tool_names(self) -> Names:
        return names_in_options(self._options)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        without_reserved(self._options | run.options, "model")
        return self._connection().exchange(history, tools, run)


class _Client(ModelTarget):
    def __init__(self, client: Any, options: dict[str, Any]) -> None:
        self._client = client
        self._options = options
        self._limits: dict[str, int] = {}
        """The default `max_tokens` of each model that has refused the usual one."""
        self._breaker = CircuitBreaker()
        sdks.protect_keys(client)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        request = sdks.request_from(self._options | run.options, "messages")
        request["messages"] = _merged(history.converted(_messages))
        if instructions := [message.text for message in history.messages if message.role == "system"]:
            request["system"] = _system(request.get("system"), "\n\n".join(instructions))
        if tools:
            request["tools"] = [*request.get("tools", ()), *map(_tool, tools)]
        exchange = _Exchange(sdks.for_run(self._client, run.retries), request, self._limits)
        return sdks.GuardedExchange(self._breaker, exchange)


class _Exchange:
    def __init__(self, client: Any, request: dict[str, Any], limits: dict[str, int]) -> None:
        self._client = client
        self._request = request
        self._limits = limits
        self._content: list[dict[str, Any]] = []

    async def ask(self) -> Reply:
        responses: list[dict[str, Any]] = []
        self._content = []
        while len(responses) <= _MOST_PAUSES:
            # The API pauses a long turn, and goes on when it gets back what it has said so far.
            so_far = [{"role": "assistant", "content": self._content}] if self._content else []
            response = await self._post(self._request | {"messages": self._request["messages"] + so_far})
            if not isinstance(response, dict) or not isinstance(content := response.get("content"), list):
                raise sdks.unreadable("message", response)
            responses.append(response)
            self._content = self._content + content
            if response.get("stop_reason") != "pause_turn":
                break
        return from_anthropic(responses)

    async def _post(self, request: dict[str, Any]) -> Any:
        model = str(request["model"])
        limit = self._limits.get(model, _MAX_TOKENS)
        post = partial(sdks.post, self._client, self._client.messages.create)
        try:
            return await post({"max_tokens": limit} | request)
        except Exception as error:
            if "max_tokens" in request or limit == _MAX_TOKENS_OF_ANY_MODEL or not _refuses_limit(error):
                raise
        response = await post({"max_tokens": _MAX_TOKENS_OF_ANY_MODEL} | request)
        self._limits[model] = _MAX_TOKENS_OF_ANY_MODEL
        return response

    def answer(self, calls: Sequence[ToolCall]) -> None:
        # The content goes back whole, since thinking blocks are signed.
        self._request["messages"] += [
            {"role": "assistant", "content": self._content},
            {"role": "user", "content": [_result(call.id, as_text(call.result)) for call in calls]},
        ]


def _refuses_limit(error: Exception) -> bool:
    """Older models allow less. For some, the SDK itself refuses to wait for so many tokens without a stream."""
    if isinstance(error, ValueError):
        return "Streaming is required" in str(error)
    return getattr(error, "status_code", None) == 400 and any(sign in str(error) for sign in ("tokens", "too long"))


def from_anthropic(responses: Sequence[Mapping[str, Any]]) -> Reply:
    """The reply in one message, or in the parts of one that was paused."""
    content = [block for response in responses for block in response["content"]]
    texts = [block["text"] for block in content if block["type"] == "text"]
    calls = [
        ToolCall(block["name"], block["input"], id=block["id"])
        for block in content
        if block["type"].endswith("tool_use")
    ]
    usage = total_usage(_usage(response.get("usage") or {}) for response in responses)
    reply = Reply("".join(texts) if texts else None, tool_calls=calls, usage=usage)
    return with_ending(reply, responses[-1].get("stop_reason"))


def _usage(counts: Mapping[str, Any]) -> Usage | None:
    """Adds the cached tokens to `input_tokens`. Without them, a long prompt could pass a budget."""
    if not isinstance(fresh := counts.get("input_tokens"), int):
        return None
    cached = sum(counts.get(f"cache_{kind}_input_tokens") or 0 for kind in ("creation", "read"))
    return read_usage({**counts, "input_tokens": fresh + cached})


def _system(configured: Any, scripted: str) -> Any:
    if isinstance(configured, list):
        return [*configured, {"type": "text", "text": scripted}]
    return f"{configured}\n\n{scripted}" if configured else scripted


def _tool(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "input_schema": dict(tool.parameters)}


def _messages(conversation: Sequence[Message], spare_ids: Iterator[str]) -> Iterator[tuple[str, list[Any]]]:
    for message in to_dicts([each for each in conversation if each.role != "system"], spare_ids):
        if blocks := _blocks(message):
            yield "assistant" if message["role"] == "assistant" else "user", blocks


def _merged(messages: list[tuple[str, list[Any]]]) -> list[dict[str, Any]]:
    """Joins consecutive messages of one role, since the results of parallel calls must share a message."""
    groups = groupby(messages, key=lambda message: message[0])
    return [{"role": role, "content": [block for _, blocks in group for block in blocks]} for role, group in groups]


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    match message:
        case {"tool_calls": calls}:
            return [_tool_use(ToolCall(**call["function"], id=call["id"])) for call in calls]
        case {"tool_call_id": call_id}:
            return [_result(call_id, message["content"])]
        case {"role": "tool"}:
            raise TargetError("Anthropic takes a tool message only as the result of a call. Use a canned tool.")
        case {"role": "assistant", "content": ""}:
            return []  # The API rejects empty text, even if it is what the model said.
        case {"content": str(text)}:
            return [{"type": "text", "text": text}]
    return [_image(part["image_url"]["url"]) if "image_url" in part else part for part in message["content"]]


def _tool_use(call: ToolCall) -> dict[str, Any]:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _result(call_id: str | None, text: str) -> dict[str, Any]:
    return {"type": "tool_result", "tool_use_id": call_id, "content": text}


def _image(url: str) -> dict[str, Any]:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    header, _, data = url.removeprefix("data:").partition(",")
    return {"type": "image", "source": {"type": "base64", "media_type": header.partition(";")[0], "data": data}}
