"""ADK's agents, workflows, apps and runners."""

from base64 import b64decode
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from copy import copy
from dataclasses import dataclass, replace
from mimetypes import guess_type
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import InMemoryRunner, Runner
from google.adk.workflow import BaseNode
from google.genai import types
from pydantic import ValidationError

from cueline.model.messages import Image, Input, Message, Reply, as_message
from cueline.model.target import BuiltInTarget, Run, Session, Target
from cueline.support.errors import TargetError
from cueline.targets.frameworks.adk.tool_names import has_remote_agent, names_under
from cueline.targets.frameworks.adk.turn import Recorder, Turn
from cueline.targets.frameworks.conversions import with_complete_calls
from cueline.targets.lifetime import Connected
from cueline.targets.tool_names import Names


def adapt(obj: object) -> Target | None:
    if isinstance(obj, BaseAgent | BaseNode):
        return _Agent(App(name="cueline", root_agent=obj))
    return _Agent(obj) if isinstance(obj, App | Runner) else None


class _Agent(Connected[None], BuiltInTarget):
    """ADK keeps the history in its session, along with the state and the agent that answers next."""

    stateful = True
    takes_messages = True

    def __init__(self, given: App | Runner) -> None:
        self._given = given

    async def _connect(self, stack: AsyncExitStack) -> None:
        # Closing any runner of an app closes its toolsets and plugins, which all runs share.
        if isinstance(self._given, App):
            stack.push_async_callback(InMemoryRunner(app=self._given).close)

    def _tool_names(self, run: Run) -> Names:
        given = self._given
        if isinstance(given, App):
            root, plugins = given.root_agent, given.plugins
        else:
            root, plugins = given.agent, given.plugin_manager.plugins
        return None if plugins or "tools" in run.options else names_under(root)

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        recorder = Recorder(_options(run.options))
        # New services for each run, since state under "app:" would otherwise reach the other runs.
        runner = InMemoryRunner(app=self._given) if isinstance(self._given, App) else copy(self._given)
        runner.plugin_manager = copy(runner.plugin_manager)
        # The first plugin to return a value ends a callback, so ours must come before the others.
        runner.plugin_manager.plugins = [recorder, *runner.plugin_manager.plugins]
        owner = {"app_name": runner.app_name, "user_id": run.id}
        created = await runner.session_service.create_session(**owner, state=dict(run.context))
        session = _Session(runner, recorder, owner | {"session_id": created.id})
        # An observer also gives the state before the first turn.
        run._hooks.observe_state = run._hooks.observe_state or session.state
        try:
            yield session
        finally:
            await runner.session_service.delete_session(**session.address)


def _options(options: dict[str, Any]) -> dict[str, Any]:
    try:
        config = types.GenerateContentConfig(**options)
    except ValidationError as error:
        problem = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise TargetError(f"'options' must be fields of ADK's GenerateContentConfig ({problem}).") from None
    return {name: getattr(config, name) for name in config.model_fields_set}


@dataclass(slots=True)
class _Session:
    runner: Runner
    recorder: Recorder
    address: dict[str, str]
    waiting: bool = False

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        if self.waiting:
            raise TargetError("the agent is paused at a tool call, which no input can answer. End the scenario.")
        content = _content("user", as_message(input))
        await self._add(history)
        id = self.address["session_id"]
        self.recorder.turn = turn = Turn(id)
        events = self.runner.run_async(user_id=self.address["user_id"], session_id=id, new_message=content)
        async with aclosing(events):
            async for event in events:
                turn.add(event)
        reply = replace(turn.reply(), state=await self.state())
        self.waiting = bool(turn.paused_at)
        # A remote agent need not pass on its calls, so it is no evidence if it shows none.
        return (
            replace(reply, tool_calls=None) if not reply.tool_calls and has_remote_agent(self.runner.agent) else reply
        )

    async def state(self) -> dict[str, Any]:
        """The session's state, without ADK's own keys."""
        return {key: value for key, value in (await self._stored()).state.items() if not key.startswith("_adk")}

    async def _stored(self) -> Any:
        if (stored := await self.runner.session_service.get_session(**self.address)) is None:
            raise TargetError("the runner's session service has lost this run's session. Check that it keeps them.")
        return stored

    async def _add(self, scripted: Sequence[Message]) -> None:
        stored = await self._stored() if scripted else None
        for message in with_complete_calls(scripted):
            if message.role == "system":
                self.recorder.instructions.append(message.text)  # A session has no such event.
                continue
            author = "user" if message.role == "user" else self.runner.agent.name
            for content in _contents(message):
                await self.runner.session_service.append_event(stored, Event(author=author, content=content))


def _contents(message: Message) -> list[types.Content]:
    said = _content("user" if message.role == "user" else "model", message)
    if not message.tool_calls:
        return [said]
    calls, results = [], []
    for call in message.tool_calls:
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        result = call.result if isinstance(call.result, dict) else {"result": call.result}
        calls.append(types.Part(function_call=types.FunctionCall(id=call.id, name=call.name, args=arguments)))
        results.append(
            types.Part(function_response=types.FunctionResponse(id=call.id, name=call.name, response=result))
        )
    steps = [types.Content(role="model", parts=calls), types.Content(role="user", parts=results)]
    return [*steps, said] if message.content else steps


def _content(role: str, message: Message) -> types.Content:
    parts = [message.content] if isinstance(message.content, str) else message.content
    return types.Content(role=role, parts=list(map(_part, parts)))


def _part(part: str | Image) -> types.Part:
    if isinstance(part, str):
        return types.Part(text=part)
    head, is_inline, data = part.url.partition(";base64,")
    if is_inline and head.startswith("data:"):
        return types.Part.from_bytes(data=b64decode(data), mime_type=head.removeprefix("data:"))
    return types.Part.from_uri(file_uri=part.url, mime_type=guess_type(part.url.partition("?")[0])[0] or "image/jpeg")
