"""A Python function as a target."""

import inspect
from collections.abc import AsyncIterable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from cueline.model.messages import Arguments, Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import TargetError
from cueline.support.plain import plain_part
from cueline.support.threads import call
from cueline.targets.models.openai_messages import as_text, from_message, from_messages, to_dicts
from cueline.targets.python.generators import streamed_reply

_FORMS = "Return a string, a Reply, a message dict or a list of them, or yield text."


class FunctionTarget(BuiltInTarget):
    """Calls `function` with the messages so far, or with only the new one if it is `stateful`."""

    def __init__(self, function: Callable[..., Any], *, stateful: bool = False) -> None:
        self.function = function
        self.stateful = stateful
        self._signature = signature_of(function)

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        # Read now, since cueline must know before the first call whether the canned tools are taken.
        tools = {"tools": run.tools} if "tools" in self._signature.parameters and run.tools else {}
        return nullcontext(_FunctionSession(self.function, self._signature, run, tools))


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # Some compiled functions do not tell.
        return inspect.signature(lambda *args, **kwargs: None)


@dataclass(frozen=True, slots=True)
class _FunctionSession:
    function: Callable[..., Any]
    signature: inspect.Signature
    run: Run
    tools: Mapping[str, Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        conversation = [*history, as_message(input)]
        if isinstance(input, Arguments):
            result = await self._call([] if input.only is None else [input.only], deepcopy(dict(input.named)))
        elif self._takes_keyword("messages"):
            result = await self._call([], {"messages": to_dicts(conversation)})
        else:
            result = await self._call([to_dicts(conversation)], {})

        if result is None:
            raise TargetError(f"{self.name} returned None. {_FORMS}")
        if isinstance(result, Reply):
            return result
        if isinstance(result, Iterator | AsyncIterable):
            return await streamed_reply(result, self.name)
        if isinstance(result, str) or isinstance(input, Arguments):
            return Reply(as_text(plain_part(result, "the reply")))
        if isinstance(result, list | tuple):
            return from_messages(_without_echo(plain_part(result, "the reply"), to_dicts(conversation)))
        if isinstance(result, Mapping) or hasattr(result, "model_dump"):
            return from_message(plain_part(result, "the reply"))
        raise TargetError(f"{self.name} returned a value of type {type(result).__name__}. {_FORMS}")

    def _takes_keyword(self, name: str) -> bool:
        parameter = self.signature.parameters.get(name)
        return parameter is not None and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)

    async def _call(self, positional: list[Any], named: dict[str, Any]) -> Any:
        offered = {
            "conversation_id": self.run.id,
            "context": self.run.context,
            "options": self.run.options,
            **self.tools,
        }
        filled = list(self.signature.parameters)[: len(positional)]
        extras = {name: value for name, value in offered.items() if self._takes_keyword(name) and name not in filled}
        keywords = extras | named
        try:
            self.signature.bind(*positional, **keywords)
        except TypeError as mismatch:
            given = ", ".join(["one unnamed argument"] * len(positional) + [f"'{name}'" for name in named])
            raise TargetError(
                f"{self.name}({', '.join(self.signature.parameters)}) cannot be called with {given or 'no arguments'}: "
                f"{mismatch}. A function takes 'messages' in a conversation, "
                "and the scenario's parameters in the invocation form."
            ) from None
        return await call(self.function, *positional, **keywords)


def _without_echo(returned: list[Any], sent: list[dict[str, Any]]) -> list[Any]:
    """A function may hand back the whole conversation, whose input need not be a user message."""
    return returned[len(sent) :] if returned[: len(sent)] == sent else returned
