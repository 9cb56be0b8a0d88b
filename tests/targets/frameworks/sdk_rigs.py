"""The other protocols that the contract's server can speak, and what rigs for raw clients share."""

import json
from dataclasses import replace

from cueline.targets.adapt import as_target
from cueline.targets.models.tool_loop import ModelTarget
from tests.support.chat_server import Response, tool_call


def with_model(client):
    return _Named(as_target(client))


class _Named(ModelTarget):
    """The contract passes no `model` option, which a raw client needs."""

    def __init__(self, target):
        self.target = target

    def exchange(self, history, tools, run):
        return self.target.exchange(history, tools, replace(run, options={"model": "m", **run.options}))


class Blocking:
    drops_requests = False
    """A thread cannot be stopped, so a sync client's request is abandoned."""


class ResponsesWire:
    def response(self, say):
        part = {"type": "output_text", "text": say.text, "annotations": []}
        if say.ending == "refused":
            part = {"type": "refusal", "refusal": say.text}
        output = [{"type": "message", "id": "msg", "role": "assistant", "content": [part]}] if say.text else []
        output += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            for name, arguments, id in say.calls
        ]
        body = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": "completed"}
        if reason := {"filtered": "content_filter", "cut_off": "max_output_tokens"}.get(say.ending):
            body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        if say.usage:
            body["usage"] = {
                "input_tokens": say.usage[0],
                "output_tokens": say.usage[1],
                "total_tokens": sum(say.usage),
            }
        return Response(body=body | {"output": output})

    def heard(self, request):
        assert request.path == "/v1/responses"
        messages = []
        for item in request.json["input"]:
            match item:
                case {"type": "function_call", "name": name, "arguments": arguments, "call_id": id}:
                    messages.append({"role": "assistant", "tool_calls": [tool_call(name, json.loads(arguments), id)]})
                case {"type": "function_call_output", "call_id": id, "output": output}:
                    messages.append({"role": "tool", "tool_call_id": id, "content": output})
                case {"content": list(parts)}:
                    messages.append(item | {"content": list(map(_responses_part, parts))})
                case _:
                    messages.append(item)
        return messages


def _responses_part(part):
    assert part["type"] in ("input_text", "output_text", "input_image")
    return {"image_url": {"url": part["image_url"]}} if part["type"] == "input_image" else part


class AnthropicWire:
    endings = ("refused", "cut_off")
    test_a_filtered_prompt_is_an_ending = None  # This API has no such error. It answers with a refusal.

    def response(self, say):
        content = [{"type": "text", "text": say.text}] if say.text else []
        content += [{"type": "tool_use", "id": id, "name": name, "input": input} for name, input, id in say.calls]
        reason = {"refused": "refusal", "cut_off": "max_tokens"}.get(
            say.ending, "tool_use" if say.calls else "end_turn"
        )
        body = {"id": "msg", "type": "message", "role": "assistant", "content": content, "stop_reason": reason}
        if say.usage:
            body["usage"] = {"input_tokens": say.usage[0], "output_tokens": say.usage[1]}
        return Response(body=body)

    def heard(self, request):
        assert request.path == "/v1/messages"
        messages = [{"role": "system", "content": request.json["system"]}] if "system" in request.json else []
        for message in request.json["messages"]:
            assert message["role"] in ("user", "assistant")
            parts, calls = [], []
            for block in message["content"]:
                match block:
                    case {"type": "tool_use", "name": name, "input": dict(input), "id": id}:
                        calls.append(tool_call(name, input, id))
                    case {"type": "tool_result", "tool_use_id": id, "content": content}:
                        messages.append({"role": "tool", "tool_call_id": id, "content": content})
                    case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
                        parts.append({"image_url": {"url": f"data:{kind};base64,{data}"}})
                    case _:
                        parts.append(block)
            if parts or calls:
                messages.append({"role": message["role"], "content": parts, "tool_calls": calls})
        return messages


NO_TOOLS_IN_CHAT = Response(
    400,
    {
        "error": {
            "message": "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            "type": "invalid_request_error",
            "param": "reasoning_effort",
            "code": None,
        }
    },
)
