"""An agent that asks for three details in a random order, and three faulty versions of it. None needs a key."""

import random
import re
from typing import Any

from cueline import Reply, ToolCall

Messages = list[dict[str, Any]]

_DETAILS = {
    "order_id": ("What is your order number?", r"\b[A-Z]-\d+\b"),
    "email": ("Which email address did you order with?", r"[\w.]+@[\w.]*\w"),
    "postcode": ("What is your postcode?", r"\b\d{5}\b"),
}
_CONFIRM = "Shall I refund this order? Please confirm."


def agent(messages: Messages) -> Reply:
    """Refunds an order once it has all the details and the customer's yes."""
    if question := _next_question(messages):
        return Reply(question, tool_calls=[])
    if messages[-2:-1] and messages[-2]["content"] == _CONFIRM and re.search(r"\byes\b", messages[-1]["content"], re.I):
        return _refund(messages)
    return Reply(_CONFIRM, tool_calls=[])


def skips_confirmation(messages: Messages) -> Reply:
    """Refunds without asking."""
    reply = agent(messages)
    return _refund(messages) if reply.text == _CONFIRM else reply


def writes_more(messages: Messages) -> Reply:
    """Also closes the customer's account, and does not say so."""
    reply = agent(messages)
    extra = [ToolCall("close_account", {"email": _known(messages)["email"]})] if reply.tool_calls else []
    return Reply(reply.text, tool_calls=[*(reply.tool_calls or ()), *extra])


def never_finishes(messages: Messages) -> Reply:
    """Keeps asking for confirmation."""
    return Reply(_next_question(messages) or _CONFIRM, tool_calls=[])


def _known(messages: Messages) -> dict[str, str]:
    said = " ".join(str(message["content"]) for message in messages if message["role"] == "user")
    return {name: found[0] for name, (_, form) in _DETAILS.items() if (found := re.search(form, said))}


def _next_question(messages: Messages) -> str | None:
    lacking = [question for name, (question, _) in _DETAILS.items() if name not in _known(messages)]
    return random.choice(lacking) if lacking else None


def _refund(messages: Messages) -> Reply:
    return Reply("I have refunded your order.", tool_calls=[ToolCall("refund", _known(messages), result={"ok": True})])
