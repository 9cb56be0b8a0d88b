"""Reads the reply in what a function returns: a message, or the whole response of a provider's SDK."""

from typing import Any

from cueline.model.messages import Reply
from cueline.support.plain import plain_part
from cueline.targets.models.openai_messages import from_completion, from_message
from cueline.targets.models.responses_api import from_response


def from_object(result: Any) -> Reply:
    """`result` is a mapping or a pydantic model. A response is known by its shape, so that no SDK is imported."""
    if any(
        (kind.__module__, kind.__name__) == ("langchain_core.messages.ai", "AIMessage") for kind in type(result).mro()
    ):
        from cueline.targets.frameworks.langchain import reply_of

        return reply_of(result)
    data = plain_part(result, "the reply")
    match data:
        case {"type": "message", "content": list(), "stop_reason": _}:
            from cueline.targets.models.anthropic_client import from_anthropic

            return from_anthropic([data])
        case {"role": _} | {"content": _}:
            pass
        case {"choices": _} if completion := from_completion(data):
            return completion[0]
        case {"output": list()} if (data.get("object") == "response" or "status" in data) and (
            response := from_response(data)
        ):
            return response[0]
    return from_message(data)
