"""An AG-UI endpoint. The client carries the thread's messages and state, and runs the client-side tools."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated
from uuid import uuid4

from msgspec import Meta

from cueline.model.messages import Image, Input, Message, Reply, as_message
from cueline.model.target import Session
from cueline.model.tools import ToolError
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.targets.models.openai_messages import as_text, to_dicts
from cueline.targets.protocols.agui_thread import Call, Thread
from cueline.targets.protocols.agui_turn import Turn
from cueline.targets.protocols.base import ImageSource, ProtocolTarget, Requests
from cueline.targets.protocols.events import Json
from cueline.targets.protocols.unanswered import stopped_at
from cueline.targets.python.functions_as_tools import as_tool


@dataclass(eq=False, repr=False, kw_only=True)
class AgUiTarget(ProtocolTarget):
    """An AG-UI endpoint. A scenario's canned tools are offered to it as client-side tools."""

    final_tools: list[str] = field(default_factory=list)
    max_steps: Annotated[int, Meta(ge=1)] = 10

    _own_fields = frozenset({"runId", "messages", "tools"})

    def __post_init__(self) -> None:
        super().__post_init__()
        # A server may match the messages to those that it stored, so it must get back what it really said.
        self.stateful = self.takes_messages = True

    async def _session(self, requests: Requests) -> Session:
        return _AgUiSession(self, requests)


class _AgUiSession:
    def __init__(self, target: AgUiTarget, requests: Requests) -> None:
        self._target, self._requests = target, requests
        self._tools = {tool.name: tool for tool in map(as_tool, requests.run.tools)}
        self._thread = Thread()

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        message = as_message(input)
        self._thread.messages += [each for scripted in (*history, message) for each in _messages(scripted)]
        added = self._requests.added_fields(message.text)
        first_state = added.pop("state", {})
        if not self._thread.has_state:
            self._thread.state = first_state
        turn = Turn(self._thread)
        for _ in range(self._target.max_steps):
            await self._requests.post(self._run_input() | added, message.text, turn.read)
            self._refuse_real_tools(turn)
            waiting = turn.waiting_calls(self._tools)
            for call in waiting:
                await self._run_canned(call)
            if not waiting or not all(call.has_result for call in waiting):
                break
        else:
            names = ", ".join(call.name for call in turn.calls)
            raise TargetError(
                f"the agent still called tools after {self._target.max_steps} runs: {names}. Raise 'max_steps'."
            )
        # Model APIs reject a history with a call that no tool message answers.
        for call in waiting:
            if not call.has_result:
                self._thread.add_result(call.id, "")
        only_recorded = [name for name, tool in self._tools.items() if tool.run is None]
        reply, unanswered = turn.reply(), [call for call in waiting if not call.has_result]
        unanswered += turn.calls_after_text() if reply.text else []
        return stopped_at(reply, (call.name for call in unanswered), [*self._target.final_tools, *only_recorded])

    def _run_input(self) -> Json:
        run = self._requests.run
        return {
            # Without it, a server may end a cancelled run as if it had succeeded.
            "protocolVersion": "1.0",
            "threadId": run.id,
            "runId": str(uuid4()),
            "state": self._thread.state,
            "messages": [message for message in self._thread.messages if message["role"] != "activity"],
            "tools": [
                {"name": tool.name, "description": tool.description, "parameters": plain(tool.parameters)}
                for tool in self._tools.values()
            ],
            "context": [],
            "forwardedProps": plain(run.options),
        }

    def _refuse_real_tools(self, turn: Turn) -> None:
        for call in turn.calls:
            if call.name in self._tools and call.has_result and not call.is_canned:
                raise TargetError(
                    f"the agent answered the call of '{call.name}' itself, so the canned tool was not used. "
                    "A canned tool cannot replace a tool on the server. Remove one of the two."
                )

    async def _run_canned(self, call: Call) -> None:
        if (tool := self._tools.get(call.name)) is None or tool.run is None:
            return
        error = None
        try:
            if not isinstance(arguments := call.as_tool_call().arguments, dict):
                raise ToolError("the arguments are not a JSON object")
            call.result = plain(await tool.run(arguments))
        except ToolError as failure:
            call.result = {"error": (error := str(failure))}
        call.is_canned = True
        self._thread.add_result(call.id, as_text(call.result), error=error)


def _messages(message: Message) -> Iterator[Json]:
    if message.role == "tool":
        raise TargetError("AG-UI has no tool message without a call. Remove the scripted tool message.")
    names = {"tool_calls": "toolCalls", "tool_call_id": "toolCallId"}
    for each in to_dicts([message], (uuid4().hex for _ in message.tool_calls)):
        converted = {names.get(key, key): value for key, value in each.items() if value is not None}
        if isinstance(each["content"], list):
            converted["content"] = list(map(_part, message.content)) if message.role == "user" else message.text
        yield {"id": str(uuid4()), **converted}


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    image = ImageSource.of(part.url)
    if image.base64 is None:
        return {"type": "image", "source": {"type": "url", "value": part.url}}
    return {"type": "image", "source": {"type": "data", "value": image.base64, "mimeType": image.media_type}}
