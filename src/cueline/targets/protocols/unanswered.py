"""A turn that stops at tool calls. What the agent said before them, such as "Let me check", is no answer."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from cueline.model.messages import Reply
from cueline.targets.protocols.events import quoted


def stopped_at(reply: Reply, tools: Iterable[str], final_tools: Collection[str]) -> Reply:
    """Takes the text out of a reply that ends with calls of `tools`, unless the user expects each to end a turn."""
    if not (names := [f"'{name}'" for name in dict.fromkeys(tools) if name not in final_tools]):
        return reply
    said = f" It said only {quoted(reply.text)}." if reply.text else ""
    warning = (
        f"no answer followed the call of {', '.join(names)}, so this turn has no text to check.{said} "
        "If such a call is meant to end a turn, list the tool in the target's 'final_tools'."
    )
    return replace(reply, text=None, warnings=(*(reply.warnings or ()), warning))
