"""Reads the events of one ADK invocation as a reply."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from google.adk.events import Event
from google.adk.plugins import BasePlugin
from msgspec import UNSET

from cueline.model.messages import NESTED, Reply, ToolCall, Usage
from cueline.model.tools import ToolError
from cueline.support.errors import TargetError
from cueline.support.plain import plain
from cueline.support.secrets import clipped
from cueline.targets.endings import with_ending
from cueline.targets.models.openai_messages import as_text
from cueline.targets.reply_parts import counted, give_result, joined, total_usage

_REQUESTS = ("adk_request_confirmation", "adk_request_credential", "adk_request_input")


class Turn:
    """`is_final_response()` is of no use here: it is true for an error too, and once for each agent."""

    def __init__(self, session_id: str) -> None:
        self.session_id = session_id
        self.requests: list[Usage | None] = []
        """The tokens of each request that ADK made to a model."""
        self.gave_mapping: set[str | None] = set()
        """The ids of the calls whose tool returned a mapping. ADK wraps any other value as {"result": value}."""
        self.paused_at: dict[str | None, str] = {}
        """The names of the calls that wait for an answer from outside, by id."""
        self.hidden_agents: list[str] = []
        """The agents that ran as tools without our plugin."""
        self._texts: list[str] = []
        self._calls: list[ToolCall] = []
        self._reported: list[Usage | None] = []
        self._reasons: list[object] = []
        """Those of the events that were cut off or filtered."""
        self._streaming: set[str] = set()
        """The authors whose latest text is still partial."""
        self._output: Any = None
        self._has_events = False

    def add(self, event: Event) -> None:
        """Takes an event of the run's own session. Raises `TargetError` for one that reports an error."""
        self._has_events = True
        self._note_ending(event)
        if event.partial:
            self._streaming.add(event.author)
            return
        parts = (event.content and event.content.parts) or ()
        if parts:
            self._streaming.discard(event.author)
        texts = [part.text for part in parts if part.text is not None and not part.thought]
        if texts and event.content.role != "user":
            self._texts.append("".join(texts))
        if event.output is not None:
            self._output = event.output
        if event.usage_metadata:
            self._reported.append(usage_of(event.usage_metadata))
        self.add_calls(event)
        self._note_pauses(event)

    def add_calls(self, event: Event, prefix: str = "") -> None:
        """Takes an event's calls and results. `prefix` starts their ids."""

        def id_of(call: Any) -> str | None:
            return f"{prefix}{call.id or ''}" or None

        for call in event.get_function_calls():
            self._calls.append(ToolCall(call.name or "", deepcopy(call.args), id=id_of(call)))
        for answer in event.get_function_responses():
            # A call that has yet to be allowed gets a response that only says so.
            if answer.id in (*event.actions.requested_tool_confirmations, *event.actions.requested_auth_configs):
                continue
            result = answer.response
            if result and result.keys() == {"result"} and answer.id not in self.gave_mapping:
                result = result["result"]
            self._give_result(answer.name, id_of(answer), plain(result))
        # The provider runs these itself, so they are no function calls.
        for part in (event.content and event.content.parts) or ():
            if part.executable_code:
                self._calls.append(ToolCall("code_execution", {"code": part.executable_code.code}, id=prefix or None))
        if queries := event.grounding_metadata and event.grounding_metadata.web_search_queries:
            self._calls.append(ToolCall("google_search", {"queries": queries}, id=prefix or None))

    def _give_result(self, name: str, id: str | None, result: Any) -> None:
        if id not in (None, NESTED):
            give_result(self._calls, id, result)
            return
        for place, call in enumerate(self._calls):
            if (call.name, call.id, call.result) == (name, id, UNSET):
                self._calls[place] = replace(call, result=result)
                return

    def _note_ending(self, event: Event) -> None:
        # ADK gives a cut-off or filtered response with no content its reason as the error code.
        if (event.error_code or event.error_message) and not _is_ending(event.error_code):
            said = ": ".join(filter(None, [event.error_code, event.error_message]))
            raise TargetError(f"the agent '{event.author}' reported an error: {clipped(said, 400)}")
        if event.finish_reason == "FINISH_REASON_UNSPECIFIED":
            raise TargetError("the model stopped for a reason that ADK does not know, so the reply may not be whole.")
        reasons = (event.error_code, event.finish_reason)
        if with_ending(Reply(None), *reasons).ending:
            self._reasons += reasons

    def _note_pauses(self, event: Event) -> None:
        for call in event.get_function_calls():
            if call.id in (event.long_running_tool_ids or ()) or call.name in _REQUESTS:
                self.paused_at[call.id] = call.name
        for answer in event.get_function_responses():
            self.paused_at.pop(answer.id, None)

    def reply(self) -> Reply:
        """Raises `TargetError` if the turn is unfinished."""
        if not self._has_events:
            raise TargetError("the agent ended its turn without any event. Check that it yields its answer.")
        text = joined(self._texts)
        if text is None and self._output is not None:
            text = as_text(plain(self._output))
        # A custom agent may call its model itself, and then only its events have the tokens.
        usage = total_usage(self.requests if len(self.requests) >= len(self._reported) else self._reported)
        warnings = [
            f"the calls of the agent '{name}' cannot be seen. Remove include_plugins=False from its AgentTool."
            for name in dict.fromkeys(self.hidden_agents)
        ]
        reply = Reply(text, tool_calls=self._calls, usage=None if warnings else usage, warnings=warnings or None)
        reply = with_ending(reply, *self._reasons)
        if self._streaming and reply.ending != "filtered":
            raise TargetError(f"the agent '{min(self._streaming)}' stopped after a partial event, with no whole reply.")
        if self.paused_at:
            names = ", ".join(f"'{name}'" for name in dict.fromkeys(self.paused_at.values()))
            warning = f"the agent paused at {names} and did not answer, so this turn has no text to check."
            reply = replace(reply, text=None, warnings=[*warnings, warning])
        return reply


def _is_ending(code: str | None) -> bool:
    try:
        return with_ending(Reply(None), code).ending is not None
    except TargetError:
        return False


def usage_of(metadata: Any) -> Usage | None:
    """OpenAI counts thoughts among the candidates' tokens and Gemini beside them, so the total decides."""
    if metadata is None or metadata.prompt_token_count is None:
        return None
    tokens_in = metadata.prompt_token_count + (metadata.tool_use_prompt_token_count or 0)
    candidates = metadata.candidates_token_count or 0
    if metadata.total_token_count:
        return counted(tokens_in, max(metadata.total_token_count - tokens_in, candidates))
    return counted(tokens_in, candidates + (metadata.thoughts_token_count or 0))


class Recorder(BasePlugin):  # type: ignore[misc]
    """One run's plugin. An `AgentTool` passes it on, so it also sees what the events of the run leave out."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(name="cueline")
        self._options = options
        self.instructions: list[str] = []
        self.turn = Turn("")

    async def on_event_callback(self, *, invocation_context: Any, event: Event) -> None:
        if invocation_context.session.id != self.turn.session_id and not event.partial:
            self.turn.add_calls(event, NESTED)

    async def before_model_callback(self, *, callback_context: Any, llm_request: Any) -> None:
        for name, value in self._options.items():
            setattr(llm_request.config, name, deepcopy(value))
        if self.instructions and callback_context.session.id == self.turn.session_id:
            llm_request.append_instructions(list(self.instructions))

    async def after_model_callback(self, *, callback_context: Any, llm_response: Any) -> None:
        if not llm_response.partial:
            self.turn.requests.append(usage_of(llm_response.usage_metadata))

    async def after_tool_callback(self, *, tool: Any, tool_args: Any, tool_context: Any, result: Any) -> None:
        if isinstance(result, dict):
            self.turn.gave_mapping.add(tool_context.function_call_id)
        if getattr(tool, "include_plugins", True) is False:
            self.turn.hidden_agents.append(tool.name)

    async def on_tool_error_callback(self, *, error: Exception, **_: Any) -> dict[str, str] | None:
        """A canned tool's `error` is meant for the model, and would otherwise end the run."""
        return {"error": str(error)} if isinstance(error, ToolError) else None
