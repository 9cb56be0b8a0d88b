"""A Python function as a target."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, closing, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from time import monotonic
from typing import Any

from cueline.model.messages import Arguments, Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.model.thinking import FirstTokenTimer
from cueline.model.tracing import current_trace
from cueline.support.calling.threads import call, in_thread
from cueline.support.errors import TargetError
from cueline.support.limits import limits, too_long
from cueline.support.plain import plain_part
from cueline.targets.history import History
from cueline.targets.models.openai_messages import as_text, from_messages, to_dicts
from cueline.targets.python.returned_objects import from_object

_FORMS = "Return a string, a Reply, a message dict or a list of them, a model's response, or yield text."
_SECONDS_TO_HOLD_THE_LOOP = 0.001


async def _streamed_reply(stream: Iterator[Any] | AsyncIterable[Any], name: str) -> Reply:
    """Joins the text that the function `name` yields, and times the first piece."""
    text = _Text(name)
    await (text.take_blocking(stream) if isinstance(stream, Iterator) else text.take(stream))
    return text.reply()


class FunctionTarget(BuiltInTarget):
    """Calls `function` with the messages so far, or with only the new one if it is `stateful`."""

    def __init__(self, function: Callable[..., Any], *, stateful: bool = False) -> None:
        self.function = function
        self.stateful = stateful
        self._signature = signature_of(function)

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a conversation in which each input calls the function once."""
        # Read now, since cueline must know before the first call whether the canned tools are taken.
        tools = {"tools": run.tools} if "tools" in self._signature.parameters and run.tools else {}
        return nullcontext(_FunctionSession(self.function, self._signature, run, tools, History()))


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
    history: History

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        conversation = self.history.update([*history, as_message(input)])
        if isinstance(input, Arguments):
            result = await self._call([] if input.only is None else [input.only], deepcopy(dict(input.named)))
        elif self._takes_keyword("messages"):
            result = await self._call([], {"messages": conversation.copied()})
        else:
            result = await self._call([conversation.copied()], {})

        if result is None:
            raise TargetError(f"{self.name} returned None. {_FORMS}")
        if isinstance(result, Reply):
            return result
        if isinstance(result, Iterator | AsyncIterable):
            return await _streamed_reply(result, self.name)
        if isinstance(result, str) or isinstance(input, Arguments):
            return Reply(as_text(plain_part(result, "the reply")))
        if isinstance(result, list | tuple):
            return from_messages(_without_echo(plain_part(result, "the reply"), conversation.converted(to_dicts)))
        if isinstance(result, Mapping) or hasattr(result, "model_dump"):
            return from_object(result)
        raise TargetError(f"{self.name} returned a value of type {type(result).__name__}. {_FORMS}")

    def _takes_keyword(self, name: str) -> bool:
        parameter = self.signature.parameters.get(name)
        return parameter is not None and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)

    async def _call(self, positional: list[Any], named: dict[str, Any]) -> Any:
        run = self.run
        offered = {"conversation_id": run.id, "context": run.context, "options": run.options, **self.tools}
        if self._takes_keyword("traceparent") and (trace := current_trace.get()):
            offered["traceparent"] = trace.for_message()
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


class _Text:
    def __init__(self, name: str) -> None:
        self._name = name
        self._written = StringIO(newline="")
        self._length = 0
        self._most = limits().reply_bytes
        self._yielded = False
        self._abandoned = False
        self._timer = FirstTokenTimer()

    def reply(self) -> Reply:
        text = self._written.getvalue()
        return Reply(text if self._yielded else None, first_token=self._timer.seconds(text))

    async def take(self, stream: AsyncIterable[Any]) -> None:
        due = 0.0
        async with aclosing(stream) if isinstance(stream, AsyncGenerator) else nullcontext():
            async for piece in stream:
                self._add(piece)
                # A generator that never waits would otherwise hold the loop, and with it the timeout.
                if monotonic() >= due:
                    await asyncio.sleep(0)
                    due = monotonic() + _SECONDS_TO_HOLD_THE_LOOP

    async def take_blocking(self, stream: Iterator[Any]) -> None:
        """Reads the whole stream in one thread call. A call for each piece would be very slow on an endless stream."""
        try:
            await in_thread(self._drain, stream)
        finally:
            self._abandoned = True

    def _drain(self, stream: Iterator[Any]) -> None:
        """A generator is closed on the thread that ran it."""
        with closing(stream) if isinstance(stream, Generator) else nullcontext():
            for piece in stream:
                if self._abandoned:
                    break
                self._add(piece)

    def _add(self, piece: Any) -> None:
        if not isinstance(piece, str):
            raise TargetError(f"{self._name} yielded a value of type {type(piece).__name__}. Yield only text.")
        # A character is at least a byte, and the whole reply is measured exactly.
        self._length += len(piece)
        if self._length > self._most:
            raise too_long(f"the text that {self._name} yielded")
        self._yielded = True
        self._written.write(piece)
        self._timer.add_text(piece)
