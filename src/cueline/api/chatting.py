"""A conversation that is made up as it goes, and the scenario that it becomes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from cueline.api.runner import Runner
from cueline.engine.connections.connection import LiveConnection
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.script import TurnScript, script_of
from cueline.formats.markdown.writer import Exchange, WrittenCheck, as_value, read_back, survives, write_scenario
from cueline.model.conversation import User
from cueline.model.messages import Message, Reply, ToolCall
from cueline.model.results import CheckResult
from cueline.model.scenario import Ask, Expect, Location, Scenario
from cueline.model.settings import RECORDING_SETTINGS
from cueline.model.verdict import Outcome, Verdict
from cueline.project.config import Project
from cueline.project.matrix import with_first_target
from cueline.support.calling.calls import CallLimits, call_limits
from cueline.support.calling.faults import Fault
from cueline.support.calling.threads import one_thread
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.plain import json_text
from cueline.support.secrets import redact, without_secrets

_HERE = Location("<chat>", 1)


@dataclass(slots=True)
class ChatTurn:
    """A message, its reply, and the checks on that reply."""

    said: str
    reply: Reply
    checks: list[WrittenCheck] = field(default_factory=list)
    """Each of them passed."""
    breaches: list[CheckResult] = field(default_factory=list)
    """The checks of the setting `always` that did not pass."""
    is_empty: bool = False

    @property
    def exchange(self) -> Exchange:
        return Exchange(self.said, redact(self.reply.text or ""), self.checks)

    @property
    def is_exact(self) -> bool:
        """Whether the file will have the reply's text to the letter."""
        return self.exchange.reply == (self.reply.text or "") and survives(self.exchange.reply)


class ChatSession:
    """The chat so far, with the checks that the person has added.

    `turns` outlives the connection, so that it can be saved however the chat ended.
    """

    _play: Play

    def __init__(self, name: str, config: Project, settings: Mapping[str, Any]) -> None:
        """`settings` are validated flags."""
        live = {key: value for key, value in config.settings.items() if key not in RECORDING_SETTINGS}
        self._runner = Runner(replace(config, settings=with_first_target(live)), settings, {"keep_going": True})
        # As a smoke test, a scenario with no check gets a plan too.
        outline = Scenario(f"{_HERE.file}::{name}", name, (Ask(Message("user", ""), _HERE),), _HERE, smoke=True)
        plan = self._runner.plan(outline)
        assert isinstance(plan, Plan)
        self._plan = plan
        self.turns: list[ChatTurn] = []
        self.remembers = False
        """Whether a message leaves a trace that the history does not hold."""

    async def talk(self, user: User) -> None:
        """Connects to the agent, and sends it what `user` says until the user stops."""
        settings, connection = self._plan.settings, LiveConnection(self._plan, 1, traces_every_turn=True)
        steps = script_of(self._plan.scenario, settings)[0].steps
        call_limits.set(CallLimits(None, settings.timeout, settings.retries))
        self._play = Play(self._plan, connection, self._plan.judge)
        try:
            await self._runner.open([self._plan])
            with one_thread():
                async with AsyncExitStack() as stack:
                    await self._play.open(stack, settings.initial_messages)
                    self.remembers = connection.capabilities.stateful or settings.around is not None
                    self._play.conversation.add_messages(settings.initial_messages)
                    await self._play.converse(user, lambda sent: TurnScript((), Ask(sent, _HERE), steps))
        finally:
            await self._runner.close()

    def message(self, text: str) -> Message:
        """Raises `UsageError` for a text that could not be saved."""
        _refuse_secret(text)
        if not survives(text):
            raise UsageError(
                "a scenario file cannot hold this message exactly, so it was not sent. "
                "Leave out carriage returns and NUL characters."
            )
        return Message("user", text)

    async def keep_reply(self) -> ChatTurn | Fault:
        """Adds the turn that was just played, with proposed checks. One that ended in an error is taken back."""
        result = self._play.turns[-1]
        if result.reply is None or result.error is not None:
            self._play.undo()
            return Fault(result.error or "", result.traceback)
        replies, *always = result.checks
        breaches = [check for check in always if check.outcome is not Outcome.PASSED]
        turn = ChatTurn(result.input.text, result.reply, [], breaches, replies.outcome is not Outcome.PASSED)
        self.turns.append(turn)
        for call in turn.reply.tool_calls or ():
            await self._propose(call, turn.reply.tool_calls or ())
        return turn

    async def check(self, check: WrittenCheck) -> Verdict:
        """Keeps the check if it holds for the latest reply. Raises `UsageError` if it cannot be read."""
        turn = self._latest()
        _refuse_secret(f"{check.name} {check.body}")
        try:
            # What is evaluated is what the saved file will say.
            expect = read_back(write_scenario("Trial", [replace(turn.exchange, checks=[check])]))[0].steps[-1]
        except ScenarioError as error:
            raise UsageError(error.problems[0].message) from None
        assert isinstance(expect, Expect)
        verdict = await self._play.verdict(expect.check)
        if verdict.passed and check not in turn.checks:
            turn.checks.append(check)
        return verdict

    def drop(self, number: int) -> WrittenCheck:
        """Removes a check of the latest turn. They count from 1."""
        checks = self._latest().checks
        if not 1 <= number <= len(checks):
            raise UsageError(f"the latest reply has no check {number}. See its checks with /show.")
        return checks.pop(number - 1)

    def undo(self) -> WrittenCheck | ChatTurn:
        """Removes the latest check, or the latest turn if that has none."""
        if checks := self._latest().checks:
            return checks.pop()
        if self.remembers:
            raise UsageError("this agent keeps state, so a message cannot be taken back. Start a new chat instead.")
        self._play.undo()
        return self.turns.pop()

    @property
    def is_smoke(self) -> bool:
        return not any(turn.checks for turn in self.turns)

    @property
    def will_pass(self) -> bool:
        """Given the same replies."""
        return not any(turn.breaches or (turn.is_empty and self.is_smoke) for turn in self.turns)

    def markdown(self) -> str:
        front_matter = {"smoke": "true"} if self.is_smoke else {}
        # Later turns must see what they saw here, and a written reply has no tool calls.
        if any(turn.reply.tool_calls or not turn.is_exact for turn in self.turns[:-1]):
            front_matter["history"] = "actual"
        return redact(write_scenario(self._plan.scenario.name, [turn.exchange for turn in self.turns], front_matter))

    def _latest(self) -> ChatTurn:
        if not self.turns:
            raise UsageError("there is no reply yet. Say something first.")
        return self.turns[-1]

    async def _propose(self, call: ToolCall, calls: Sequence[ToolCall]) -> None:
        for body in _descriptions(call, repeated=sum(each.name == call.name for each in calls) > 1):
            try:
                if (await self.check(WrittenCheck("FunctionCall", json_text(body)))).passed:
                    return
            except UsageError:
                continue


def _descriptions(call: ToolCall, *, repeated: bool) -> Iterator[dict[str, Any]]:
    """The fullest first. The others are for a name or an argument that a check would read as something else."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    arguments = {key: as_value(value) for key, value in given.items() if without_secrets({key: value}) == {key: value}}
    names = (call.name, ["Equals", call.name])
    for name in names if arguments else ():
        yield {"function_name": name, "arguments": arguments} | ({"match_strategy": "AnyCall"} if repeated else {})
    yield from ({"function_name": name} for name in names)


def _refuse_secret(text: str) -> None:
    if redact(text) != text:
        raise UsageError("this holds a key or a password, which must not be saved. Leave it out.")
