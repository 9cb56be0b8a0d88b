"""Converts to and from Semantic Kernel's messages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from semantic_kernel.contents import (
    AuthorRole,
    ChatMessageContent,
    FunctionCallContent,
    FunctionResultContent,
    ImageContent,
    TextContent,
)

from cueline.model.messages import Reply, ToolCall, Usage
from cueline.targets.endings import with_ending
from cueline.targets.history import History
from cueline.targets.models.openai_messages import read_usage, to_dicts
from cueline.targets.reply_parts import give_result, joined, total_usage


def to_contents(history: History, full_names: Mapping[str, str]) -> list[Any]:
    """`full_names` restores the plugin to the name of an earlier call, so that the model sees names it can use."""
    names: dict[str, str] = {}
    messages = []
    for message in history.converted(to_dicts):
        match message:
            case {"tool_calls": calls}:
                functions = {call["id"]: call["function"] for call in calls}
                names = {key: full_names.get(each["name"], each["name"]) for key, each in functions.items()}
                items = [
                    FunctionCallContent(id=key, name=names[key], arguments=each["arguments"])
                    for key, each in functions.items()
                ]
            case {"tool_call_id": call_id}:
                items = [FunctionResultContent(id=call_id, name=names[call_id], result=message["content"])]
            case {"content": str(text)}:
                items = [TextContent(text=text)]
            case _:
                items = list(map(_item, message["content"]))
        messages.append(ChatMessageContent(role=AuthorRole(message["role"]), items=items))
    return messages


def _item(part: dict[str, Any]) -> Any:
    if "text" in part:
        return TextContent(text=part["text"])
    url = part["image_url"]["url"]
    return ImageContent(data_uri=url) if url.startswith("data:") else ImageContent(uri=url)


def to_reply(messages: Sequence[Any], *, plugins: bool = True) -> Reply:
    """The reply in one turn's messages. Without `plugins`, a hyphen in a tool's name is part of that name."""
    said = [message for message in messages if message.role == AuthorRole.ASSISTANT]
    parts = [[item.text for item in message.items if isinstance(item, TextContent)] for message in said]
    texts = ["".join(each) for each in parts if each]
    reply = Reply(
        joined(texts),
        tool_calls=_calls([item for message in messages for item in message.items], plugins),
        usage=total_usage(map(_usage, said)),
    )
    if any(map(_refused, said)):
        reply = replace(reply, ending="refused")
    for message in said:
        # Only the provider's own response has the reasons that Semantic Kernel has no name for.
        raw = message.inner_content
        status = raw.status if getattr(raw, "object", None) == "response" else None
        details = getattr(getattr(raw, "incomplete_details", None), "reason", None)
        reply = with_ending(reply, message.finish_reason, getattr(raw, "stop_reason", None), status, details)
        if reply.ending == "filtered":
            break
    return reply


def _calls(items: Sequence[Any], plugins: bool) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for item in items:
        if isinstance(item, FunctionCallContent):
            calls.append(ToolCall(item.function_name if plugins else item.name, item.arguments, id=item.id))
        elif isinstance(item, FunctionResultContent):
            # A filter that ends the turn repeats the results, and then no call is waiting for them.
            # Semantic Kernel writes "unknown" for the id of a call that had none.
            give_result(calls, None if item.id == "unknown" else item.id, _result(item.result))
    return calls


def _result(value: Any) -> Any:
    """A prompt function or an MCP tool gives a list of contents, whose own fields are of no interest."""
    if isinstance(value, list) and value and all(isinstance(each, ChatMessageContent | TextContent) for each in value):
        return "\n".join(map(str, value))
    return value


def _usage(message: Any) -> Usage | None:
    # Semantic Kernel's own copy of OpenAI's counts has no total, in which alone Gemini counts its thinking.
    own = getattr(message.inner_content, "usage", None)
    usage = own if hasattr(own, "total_tokens") else message.metadata.get("usage")
    return read_usage(getattr(usage, "__dict__", usage))


def _refused(message: Any) -> bool:
    """Semantic Kernel turns a refusal into ordinary text, so only the provider's own response tells."""
    choices = getattr(message.inner_content, "choices", None)
    return bool(choices and getattr(choices[0].message, "refusal", None))
