"""A client of the `openai` SDK: Chat Completions, or the Responses API if given as `client.responses`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from openai.resources.chat import AsyncChat, AsyncCompletions, Chat, Completions
from openai.resources.responses import AsyncResponses, Responses

from cueline.model.messages import Reply, ToolCall
from cueline.model.target import Run, Target
from cueline.model.tools import Tool
from cueline.targets.history import History
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_messages import answered, as_text, from_completion, read_usage, to_dicts, tool_dict
from cueline.targets.models.tool_loop import Exchange, ModelTarget


def adapt(obj: object) -> Target | None:
    if isinstance(obj, Responses | AsyncResponses):
        return _Client(obj._client, _ResponsesExchange)
    if isinstance(obj, Chat | AsyncChat | Completions | AsyncCompletions):
        return _Client(obj._client, _ChatExchange)
    return _Client(obj, _ChatExchange) if sdks.is_client(obj) else None


class _Client(ModelTarget):
    """The client is the user's, so it is neither changed nor closed."""

    def __init__(self, client: Any, api: "type[_ChatExchange | _ResponsesExchange]") -> None:
        self._client = client
        self._api = api
        self._breaker = CircuitBreaker()
        sdks.protect_keys(client)

    def exchange(self, history: History, tools: Sequence[Tool], run: Run) -> Exchange:
        return sdks.GuardedExchange(
            self._breaker, self._api(sdks.for_run(self._client, run.retries), history, tools, run)
        )


class _ChatExchange:
    def __init__(self, client: Any, history: History, tools: Sequence[Tool], run: Run) -> None:
        self._client = client
        self._request = sdks.request_from(run.options, "messages") | {"messages": history.converted(to_dicts)}
        if tools:
            self._request["tools"] = [*self._request.get("tools", ()), *map(tool_dict, tools)]
        self._message: dict[str, Any] = {}

    async def ask(self) -> Reply:
        response = await sdks.post(self._client, self._client.chat.completions.create, self._request)
        if completion := from_completion(response):
            reply, self._message = completion
            return reply
        raise sdks.unreadable("chat completion", response)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self._request["messages"] += answered(self._message, calls)


class _ResponsesExchange:
    def __init__(self, client: Any, history: History, tools: Sequence[Tool], run: Run) -> None:
        self._client = client
        items = [item for message in history.converted(to_dicts) for item in _items(message)]
        self._request = sdks.request_from(run.options, "input") | {"input": items}
        if tools:
            # Unlike Chat Completions, this API is strict unless told, which makes optional parameters required.
            offered = [{"type": "function", **tool_dict(tool)["function"], "strict": False} for tool in tools]
            self._request["tools"] = [*self._request.get("tools", ()), *offered]
        self._output: list[dict[str, Any]] = []

    async def ask(self) -> Reply:
        response = await sdks.post(self._client, self._client.responses.create, self._request)
        match response:
            case {"output": list(output)} if response.get("status") in (None, "completed", "incomplete"):
                self._output = output
            case _:
                error = isinstance(response, dict) and response.get("error")
                raise sdks.unreadable("finished response", error or response)
        usage = read_usage(response.get("usage"))
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            return Reply(None, usage=usage, ending="filtered")
        reply = _reply(output)
        return replace(reply, usage=usage, ending="cut_off" if response.get("status") == "incomplete" else reply.ending)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        # The whole output goes back, since a call is rejected without the reasoning item that led to it.
        self._request["input"] += [*self._output, *(_result(call.id, as_text(call.result)) for call in calls)]


def _items(message: dict[str, Any]) -> list[dict[str, Any]]:
    match message:
        case {"tool_calls": calls}:
            return [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]
        case {"tool_call_id": call_id}:
            return [_result(call_id, message["content"])]
        case {"content": list(parts)}:
            return [message | {"content": [_part(part, message["role"]) for part in parts]}]
    return [message]


def _part(part: dict[str, Any], role: str) -> dict[str, Any]:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"]}
    return {"type": "output_text" if role == "assistant" else "input_text", "text": part["text"]}


def _result(call_id: str | None, text: str) -> dict[str, Any]:
    return {"type": "function_call_output", "call_id": call_id, "output": text}


def _reply(output: Sequence[dict[str, Any]]) -> Reply:
    texts, calls, refused = [], [], False
    for item in output:
        match item:
            case {"type": "message", "content": [_, *_] as parts}:
                texts.append("".join(part.get("text") or part.get("refusal") or "" for part in parts))
                refused |= any(part.get("type") == "refusal" for part in parts)
            case {"type": str(kind)} if kind.endswith("_call") or kind == "mcp_approval_request":
                # Tools that the provider runs, such as web_search, count too, or "no call" would wrongly hold.
                name = item.get("name") or kind.removesuffix("_call")
                arguments = item.get("arguments", item.get("action", item.get("input")))
                calls.append(ToolCall(name, arguments, id=item.get("call_id") or item.get("id")))
    return Reply("\n".join(texts) if texts else None, tool_calls=calls, ending="refused" if refused else None)
