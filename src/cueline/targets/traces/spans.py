"""What one span says, in the GenAI conventions, OpenInference, or the names of the AI SDK, ADK and pydantic-ai."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import UNSET

from cueline.model.messages import UNKNOWN_ARGUMENTS, ToolCall, Usage
from cueline.targets.reply_parts import counted

_OPERATION, _KIND = "gen_ai.operation.name", "openinference.span.kind"
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
_NAMESPACES = ("gen_ai.", "openinference.", "ai.")

_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
_ID = ("gen_ai.tool.call.id", "tool.id", "ai.toolCall.id")
_ADK_ARGUMENTS, _ADK_RESULT = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"
_ARGUMENTS = ("gen_ai.tool.call.arguments", "ai.toolCall.args", "tool_arguments", _ADK_ARGUMENTS, "input.value")
_RESULT = ("gen_ai.tool.call.result", "ai.toolCall.result", "tool_response", _ADK_RESULT, "output.value")
_TOKENS_IN = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
_TOKENS_OUT = (
    *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    *("ai.usage.outputTokens", "ai.usage.completionTokens"),
)

_ADK_SUMMARY = "(merged tools)"
"""The name in a span that ADK adds beside those of parallel calls."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Span:
    """One span. Its ids are lower-case hex."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    is_server: bool
    error: str | None
    """The message of its status, if it failed."""
    attributes: Mapping[str, Any]

    @property
    def is_about_agent(self) -> bool:
        """Whether it comes from instrumentation that would also show a tool call."""
        return self.is_tool or any(key.startswith(_NAMESPACES) for key in self.attributes)

    @property
    def is_tool(self) -> bool:
        """Whether a tool ran in it. The calls that a model's span lists are only requests."""
        attributes = self.attributes
        if self._first(_NAME) == _ADK_SUMMARY:
            return False
        if attributes.get(_OPERATION) == "execute_tool" or self._kind == "TOOL":
            return True
        if self.name.partition(" ")[0] in ("execute_tool", "ai.toolCall") or "ai.toolCall.name" in attributes:
            return True
        return "gen_ai.tool.name" in attributes and _OPERATION not in attributes

    @property
    def is_model(self) -> bool:
        """Whether it is one request to a model."""
        operation = self.attributes.get(_OPERATION)
        if operation is None and "gen_ai.request.model" in self.attributes:
            operation = self.name.partition(" ")[0]
        return operation in _MODEL_OPERATIONS or self._kind == "LLM" or self.name.endswith((".doGenerate", ".doStream"))

    @property
    def usage(self) -> Usage | None:
        """The tokens that it reports."""
        tokens_in, tokens_out = _count(self._first(_TOKENS_IN)), _count(self._first(_TOKENS_OUT))
        if self.attributes.get(_OPERATION) == "embeddings" or self._kind == "EMBEDDING":
            tokens_out = tokens_out or 0
        return None if tokens_in is None or tokens_out is None else counted(tokens_in, tokens_out)

    @property
    def tool_name(self) -> str:
        return str(self._first(_NAME) or self.name.removeprefix("execute_tool "))

    def call(self) -> ToolCall:
        """The call in a tool's span. Emitters record arguments and results only on request."""
        arguments, result, id = self._first(_ARGUMENTS), self._first(_RESULT), self._first(_ID)
        if result is not None:
            result = _unquoted(result)
        elif self.error is not None or "error.type" in self.attributes:
            result = {"error": self.error or self.attributes.get("error.type") or "the tool failed"}
        else:
            result = UNSET
        arguments = UNKNOWN_ARGUMENTS if arguments in (None, "") else _unquoted(arguments)
        return ToolCall(self.tool_name, arguments, result=result, id=None if id is None else str(id))

    @property
    def _kind(self) -> str:
        return str(self.attributes.get(_KIND)).upper()

    def _first(self, keys: tuple[str, ...]) -> Any:
        return next((self.attributes[key] for key in keys if self._is_recorded(key)), None)

    def _is_recorded(self, key: str) -> bool:
        # ADK and OpenInference write placeholders where they were told to hide the content.
        if key in (_ADK_ARGUMENTS, _ADK_RESULT) and self.attributes.get(_ADK_RESULT) == "{}":
            return False
        return self.attributes.get(key) not in (None, "__REDACTED__")


def _count(value: Any) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        return int(value)
    return int(value) if type(value) in (int, float) and 0 <= value < 2**63 else None


def _unquoted(value: Any) -> Any:
    """Emitters write any value as JSON, so a plain text arrives in quotes."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=str)
    return value
