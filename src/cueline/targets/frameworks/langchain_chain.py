"""LangChain's chains, such as `prompt | model | parser`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig

from cueline.model.messages import Arguments, Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import TargetError
from cueline.support.plain import plain_part
from cueline.targets.frameworks.langchain import content_of, ended_like, to_messages
from cueline.targets.frameworks.langchain_recorder import CallRecorder
from cueline.targets.models.openai_messages import as_text
from cueline.targets.reply_parts import joined, total_usage

_HISTORY_NAMES = ("messages", "chat_history", "history")
_ANSWER_KEYS = ("output", "answer", "result", "text", "response")


class Chain(BuiltInTarget):
    """Any runnable that is neither a chat model nor a graph. Its input schema says what it is given."""

    def __init__(self, runnable: Runnable[Any, Any]) -> None:
        self._runnable = runnable
        self._schema = runnable.get_input_jsonschema()
        # `RunnableWithMessageHistory` asks for this, and keeps the conversation under it.
        self.stateful = any(spec.id == "session_id" for spec in getattr(runnable, "config_specs", ()))

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a conversation in which each input invokes the chain once."""
        return nullcontext(_ChainSession(self._runnable, self._schema, run))


@dataclass(frozen=True, slots=True)
class _ChainSession:
    runnable: Runnable[Any, Any]
    schema: Mapping[str, Any]
    run: Run

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        given, recorder = self._input(input, history), CallRecorder()
        configurable = {"session_id": self.run.id, "thread_id": self.run.id, **self.run.options}
        config: RunnableConfig = {"configurable": configurable, "callbacks": [recorder]}
        output = await self.runnable.ainvoke(given, config)
        asked = recorder.messages or ([output] if isinstance(output, AIMessage) else [])
        calls = recorder.with_hidden(recorder.with_results(content_of(each).tool_calls or () for each in asked))
        # If LangChain saw no model, the chain may call one in some other way, so its calls are not revealed.
        reply = Reply(_text(output, given), tool_calls=calls if asked or calls else None)
        reply = replace(reply, usage=total_usage(recorder.usages))
        if not asked:
            return reply
        # A parser keeps only the text, so the model's own message must tell whether it had any, and how it ended.
        last = content_of(asked[-1])
        if last.text is None and reply.text == "":
            reply = replace(reply, text=None)
        if last.ending == "refused":
            reply = replace(reply, text=reply.text or last.text, ending="refused")
        return ended_like(asked[-1], reply)

    def _input(self, input: Input, history: Sequence[Message]) -> Any:
        variables = {name: kind for name, kind in self.schema.get("properties", {}).items() if name != "root"}
        if isinstance(input, Arguments) and input.named:
            return {**self.run.context, **input.named}
        message = as_message(input)
        if not variables:
            return to_messages([*history, message]) if _takes(self.schema, "array") else _text_only(message)
        given = dict(self.run.context)
        unfilled = [name for name in variables if name not in given]
        lists = [name for name in unfilled if _is_for_messages(name, variables[name])]
        texts = [name for name in unfilled if name not in lists]
        if len(texts) > 1 or lists:
            texts = [name for name in texts if name in self.schema.get("required", texts)]
        if len(texts) > 1:
            raise TargetError(
                f"the chain takes {', '.join(map(repr, texts))}, and only one of them can get the user's text. "
                "Set the others in 'context'."
            )
        if not texts and not lists:
            raise TargetError("the chain has no variable left for the user's text. Remove that one from 'context'.")
        if texts:
            given[texts[0]] = _text_only(message)
        if lists:
            first, *others = sorted(lists, key=lambda name: name not in _HISTORY_NAMES)
            given |= {name: [] for name in others} | {first: to_messages(history if texts else [*history, message])}
        return given


def _takes(schema: Mapping[str, Any], kind: str) -> bool:
    return any(each.get("type") == kind for each in (schema, *schema.get("anyOf", ())))


def _is_for_messages(name: str, schema: Mapping[str, Any]) -> bool:
    return name in _HISTORY_NAMES or (_takes(schema, "array") and not _takes(schema, "string"))


def _text_only(message: Message) -> str:
    if message.role != "user" or not all(isinstance(part, str) for part in message.content):
        raise TargetError(
            "the chain takes only the user's text, so an image or a message of another role would be lost. "
            "Give its prompt a MessagesPlaceholder in place of the text variable."
        )
    return message.text


def _text(output: Any, given: Any) -> str | None:
    match output:
        case None:
            return None
        case str():
            return str(output)
        case AIMessage():
            return content_of(output).text
        case PromptValue() | BaseMessage():
            raise TargetError(f"the chain gave a {type(output).__name__}, which is no reply. End it with a model.")
        case {"messages": [*_, AIMessage()] as messages}:
            start = max((at for at, each in enumerate(messages, 1) if getattr(each, "type", "") == "human"), default=0)
            return joined(content_of(each).text for each in messages[start:] if isinstance(each, AIMessage))
        # Retrieval chains and agent executors return their input too, which must not count as the reply.
        case Mapping() if key := _answer_key(output, given):
            return _text(output[key], None)
    return as_text(plain_part(output, "the reply"))


def _answer_key(output: Mapping[str, Any], given: Any) -> str | None:
    """The key of the answer, if `output` repeats the input. Otherwise all of it is the answer, as structured output."""
    inputs = given.keys() if isinstance(given, dict) else {key for key, value in output.items() if value == given}
    added = [key for key in output if key not in inputs]
    usual = [key for key in _ANSWER_KEYS if key in added]
    if usual and inputs and all(key in output for key in inputs):
        return usual[0]
    if not _holds_input_text(output, given):
        return None
    if len(added) != 1:
        raise TargetError(
            f"the chain gave its input back, and it is unclear which of {', '.join(map(repr, output))} is the reply. "
            "Name that key 'answer', or end the chain with .pick(KEY)."
        )
    return added[0]


def _holds_input_text(output: Mapping[str, Any], given: Any) -> bool:
    """By identity: a text that a model repeats in its structured output is another object."""
    values = given.values() if isinstance(given, dict) else [given]
    # Python shares the objects for texts of one character.
    texts = [each for each in values if isinstance(each, str) and len(each) > 1]
    return any(value is text for value in output.values() for text in texts)
