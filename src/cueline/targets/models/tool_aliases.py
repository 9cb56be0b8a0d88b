"""Offers tools under names, and with schemas, that model APIs accept. MCP allows more than they do."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from msgspec.structs import replace as replace_fields

from cueline.model.messages import Message, ToolCall
from cueline.model.tools import Tool

_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST = 64
_DIGEST_LENGTH = 8


class ToolAliases:
    """An alias for each of `names` that a model would refuse. None equals another alias, or a name in `taken`."""

    def __init__(self, names: Iterable[str], taken: Iterable[str] = ()) -> None:
        cleaned = {name: _FORBIDDEN.sub("_", name)[:_LONGEST] for name in names}
        uses = Counter([*cleaned.values(), *taken])
        self._aliases = {
            name: alias if uses[alias] == 1 else _with_digest(alias, name)
            for name, alias in cleaned.items()
            if alias != name
        }
        self._names = {alias: name for name, alias in self._aliases.items()}

    def tool(self, tool: Tool) -> Tool:
        """The tool as the model is told of it. OpenAI refuses an object's schema that has no `properties`."""
        parameters = {"type": "object", **tool.parameters, "properties": tool.parameters.get("properties") or {}}
        return replace(tool, name=self._aliases.get(tool.name, tool.name), parameters=parameters)

    def calls(self, calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
        """The calls as the model made them."""
        return _renamed(calls, self._aliases)

    def real_calls(self, calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
        """The model's calls under the tools' own names, which checks see."""
        return _renamed(calls, self._names)

    def messages(self, messages: list[Message]) -> list[Message]:
        """The conversation with aliases in its earlier calls."""
        if not self._aliases:
            return messages
        return [replace_fields(each, tool_calls=tuple(self.calls(each.tool_calls))) for each in messages]

    def choice(self, value: Any) -> Any:
        """The option `tool_choice` with aliases. Each API has its own shape for it."""
        if isinstance(value, dict):
            return {key: self.choice(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.choice, value))
        return self._aliases.get(value, value) if isinstance(value, str) else value


def _with_digest(alias: str, name: str) -> str:
    """A digest, unlike a counter, does not depend on the order in which a server lists its tools."""
    digest = sha256(name.encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]
    return f"{alias[: _LONGEST - _DIGEST_LENGTH - 1]}_{digest}"


def _renamed(calls: Sequence[ToolCall], names: dict[str, str]) -> Sequence[ToolCall]:
    return [replace(call, name=names[call.name]) if call.name in names else call for call in calls]
