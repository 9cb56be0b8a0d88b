"""The agents and chat clients of Microsoft Agent Framework."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from copy import copy, deepcopy
from dataclasses import replace
from mimetypes import guess_type
from typing import Any, Self
from urllib.parse import urlsplit

import agent_framework as af

from cueline.model.messages import Input, Message, Reply, ToolCall, Usage, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.model.tools import Tool
from cueline.support.errors import UsageError
from cueline.support.plain import plain
from cueline.targets.endings import with_ending
from cueline.targets.frameworks.agent_framework_tools import agent_behind, tool_names
from cueline.targets.history import History
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.lifetime import Wrapper
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_messages import as_text, read_usage, to_dicts
from cueline.targets.models.tool_loop import Exchange, ModelTarget
from cueline.targets.reply_parts import give_result, joined, with_nested
from cueline.targets.tool_names import Names

_RECORDER: ContextVar["_CallRecorder | None"] = ContextVar("recorder", default=None)


def adapt(obj: object) -> Target | None:
    if isinstance(obj, af.BaseChatClient):
        return _Client(obj)
    return _Agent(obj) if isinstance(obj, af.SupportsAgentRun) else None


class _Agent(BuiltInTarget):
    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._breaker = CircuitBreaker()
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        # Entering the agent itself would close the user's client for good at the end. Left alone, its MCP servers
        # would be started by the first run's task and never stopped.
        servers = [server for server in getattr(self._agent, "mcp_tools", ()) if not server.is_connected]
        await self._stack.enter_async_context(Wrapper(*servers))
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    def _tool_names(self, run: Run) -> Names:
        return tool_names(self._agent, run.options)

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        agent = self._agent
        if isinstance(agent, af.RawAgent):
            client = _retrying(agent.client, run.retries)
            if client is not agent.client and _is_stock(agent):
                agent = copy(agent)
                agent.client = client
        if run.options and "options" not in inspect.signature(agent.run).parameters:
            raise UsageError(f"a {type(agent).__name__} takes no 'options'. Set them on the agents inside it.")
        return nullcontext(_AgentSession(agent, self._breaker, run))


class _AgentSession:
    def __init__(self, agent: Any, breaker: CircuitBreaker, run: Run) -> None:
        self._agent, self._breaker, self._run = agent, breaker, run
        self._history = History()
        self._session: Any = None

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        messages = _messages(self._history.update([*history, as_message(input)]))
        # A later turn has no history only with `stateful = true`, where the agent's own memory is to be used.
        if self._session is None or history:
            self._session = self._without_history(self._session)
        keywords: dict[str, Any] = {"session": self._session}
        if self._run.options:
            keywords["options"] = deepcopy(self._run.options)
        if self._run.context:
            keywords["function_invocation_kwargs"] = self._run.context
        usage_check, recorder = _UsageCheck(), _CallRecorder()
        if isinstance(self._agent, af.Agent) and isinstance(self._agent.client, af.ChatMiddlewareLayer):
            keywords["middleware"] = [usage_check]
        if _runs_tools(self._agent):
            keywords.setdefault("middleware", []).append(recorder)

        async def ask() -> Reply:
            with recorder.active():
                reply = _reply(await self._agent.run(messages, **keywords))
            reply = replace(reply, tool_calls=with_nested(reply.tool_calls or (), recorder.nested_calls()))
            return replace(reply, usage=None) if usage_check.missed else reply

        reply = await sdks.guarded(self._breaker, ask)
        # A workflow or a remote agent need not show the calls that it makes.
        return reply if reply.tool_calls or isinstance(self._agent, af.RawAgent) else replace(reply, tool_calls=None)

    def _without_history(self, previous: Any) -> Any:
        """A new session with what tools and context providers have stored, but no messages: those are sent again."""
        session = self._agent.create_session()
        if previous is not None:
            providers = getattr(self._agent, "context_providers", ())
            histories = {each.source_id for each in providers if isinstance(each, af.HistoryProvider)}
            session.state.update({key: value for key, value in previous.state.items() if key not in histories})
        return session


class _UsageCheck(af.ChatMiddleware):
    """Notices a request whose tokens were not counted, which the framework's sum treats as free."""

    missed = False

    async def process(self, context: af.ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        await call_next()
        self.missed |= _usage(context.result) is None


class _CallRecorder(af.FunctionMiddleware):
    """Sees the tools that one agent runs, and follows those made by `as_tool` into their agents."""

    def __init__(self) -> None:
        self._ran: list[tuple[ToolCall, _CallRecorder]] = []
        self._original: Any = None

    @contextmanager
    def active(self, agent: Any = None) -> Iterator[None]:
        """Joins the middleware of `agent` for this call only, since `as_tool` does not pass middleware on."""
        token = _RECORDER.set(self)
        if joins := _runs_tools(agent):
            # While calls overlap, only the recorders that came earlier know what the agent had.
            earlier = (each._original for each in agent.middleware or () if isinstance(each, _CallRecorder))
            self._original = next(earlier, agent.middleware)
            agent.middleware = [*(agent.middleware or ()), self]
        try:
            yield
        finally:
            if joins:
                rest = [each for each in agent.middleware or () if each is not self]
                agent.middleware = self._original if rest == list(self._original or ()) else rest
            _RECORDER.reset(token)

    async def process(self, context: af.FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
        if _RECORDER.get() is not self:
            await call_next()
            return
        call = ToolCall(context.function.name, plain(context.arguments), id=context.metadata.get("call_id"))
        at, inner = len(self._ran), _CallRecorder()
        self._ran.append((call, inner))
        with inner.active(agent_behind(context.function)):
            await call_next()
        self._ran[at] = (replace(call, result=_text_of(context.result)), inner)

    def nested_calls(self) -> list[tuple[str | None, list[ToolCall]]]:
        return [(call.id, list(inner._calls())) for call, inner in self._ran]

    def _calls(self) -> Iterator[ToolCall]:
        for call, inner in self._ran:
            yield call
            yield from inner._calls()


def _runs_tools(agent: Any) -> bool:
    return isinstance(agent, af.Agent) and isinstance(agent.client, af.FunctionInvocationLayer)


class _Client(ModelTarget):
    def __init__(self, client: Any) -> None:
        if hasattr(client, "function_invocation_configuration"):
            client = copy(client)
            client.function_invocation_configuration = {**client.function_invocation_configuration, "enabled": False}
        self._client = client
        self._breaker = CircuitBreaker()

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        options = deepcopy(run.options)
        if tools:
            options["tools"] = [*options.get("tools", ()), *map(_declared, tools)]
        exchange = _Exchange(_retrying(self._client, run.retries), _messages(history), options)
        return sdks.GuardedExchange(self._breaker, exchange)


class _Exchange:
    def __init__(self, client: Any, messages: list[af.Message], options: dict[str, Any]) -> None:
        self._client, self._messages, self._options = client, messages, options

    async def ask(self) -> Reply:
        response = await self._client.get_response(list(self._messages), options=dict(self._options))
        self._messages += response.messages
        reply = _reply(response)
        # With results, the calls that the provider ran itself would make the tool loop ask again.
        return replace(reply, tool_calls=[ToolCall(c.name, c.arguments, id=c.id) for c in reply.tool_calls or ()])

    def answer(self, calls: Sequence[ToolCall]) -> None:
        results = [af.Content.from_function_result(call.id or "", result=as_text(call.result)) for call in calls]
        self._messages.append(af.Message("tool", results))


def _is_stock(obj: object) -> bool:
    """Whether the class is the framework's own. A user's subclass may hold state, which a copy would lose."""
    return type(obj).__module__.startswith("agent_framework")


def _retrying(client: Any, retries: int) -> Any:
    if (replacements := sdks.retrying_clients(client, retries)) and _is_stock(client):
        client = copy(client)
        vars(client).update(replacements)
    return client


def _declared(tool: Tool) -> af.FunctionTool:
    return af.FunctionTool(name=tool.name, description=tool.description, input_model=tool.parameters)


def _messages(history: History) -> list[af.Message]:
    return [af.Message(message["role"], _contents(message)) for message in history.converted(to_dicts)]


def _contents(message: dict[str, Any]) -> list[af.Content]:
    match message:
        case {"tool_calls": calls}:
            return [af.Content.from_function_call(call["id"], **call["function"]) for call in calls]
        case {"tool_call_id": call_id}:
            return [af.Content.from_function_result(call_id, result=message["content"])]
        case {"content": str(text)}:
            return [af.Content.from_text(text)]
    return [
        _image(part["image_url"]["url"]) if "image_url" in part else af.Content.from_text(part["text"])
        for part in message["content"]
    ]


def _image(url: str) -> af.Content:
    if url.startswith("data:"):
        return af.Content.from_uri(url)
    # Clients silently drop a URL whose media type does not say that it is an image.
    guessed = guess_type(urlsplit(url).path)[0] or ""
    return af.Content.from_uri(url, media_type=guessed if guessed.startswith("image/") else "image/jpeg")


def _usage(response: Any) -> Usage | None:
    counts = getattr(response, "usage_details", None) or {}
    return read_usage({f"{kind}_tokens": counts.get(f"{kind}_token_count") for kind in ("input", "output", "total")})


def _reply(response: Any) -> Reply:
    said = [
        [content for content in message.contents if content.type == "text"]
        for message in response.messages
        if message.role == "assistant"
    ]
    texts = ["".join(content.text or "" for content in contents) for contents in said if contents]
    calls = _calls([content for message in response.messages for content in message.contents])
    reply = Reply(joined(texts), tool_calls=calls, usage=_usage(response))
    kinds = [content.additional_properties.get("model_output_kind") for contents in said for content in contents]
    return with_ending(replace(reply, ending="refused") if "refusal" in kinds else reply, *_finish_reasons(response))


def _finish_reasons(response: Any) -> list[Any]:
    """The framework gives no reason for most unfinished responses of the Responses API, so their own status counts."""
    raw = response
    while isinstance(raw, af.AgentResponse | af.ChatResponse):
        raw = raw.raw_representation
    return [response.finish_reason, raw.status if getattr(raw, "object", None) == "response" else None]


def _calls(contents: Sequence[Any]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for content in contents:
        if content.type == "function_approval_request":
            content = content.function_call
            if any(call.id == content.call_id and not call.has_result for call in calls):
                continue
        if content.type == "function_call":
            calls.append(ToolCall(content.name, content.arguments, id=content.call_id))
        elif content.type.endswith("_tool_call"):
            name = content.tool_name or content.type.removesuffix("_tool_call")
            calls.append(ToolCall(name, content.arguments, id=content.call_id))
        elif content.type in ("function_result", "mcp_server_tool_result"):
            result = content.result if content.type == "function_result" else _text_of(content.output)
            give_result(calls, content.call_id, result)
    return calls


def _text_of(output: Any) -> Any:
    if isinstance(output, list) and all(isinstance(each, af.Content) for each in output):
        return "\n".join(each.text for each in output if each.text)
    return output
