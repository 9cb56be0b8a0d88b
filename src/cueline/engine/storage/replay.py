"""Plays a run live while recording it, or from its recording."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from hashlib import sha256
from math import ceil
from typing import Any

import msgspec

from cueline.checks.values import shown
from cueline.engine.connections.connection import LiveConnection
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.script import script_of
from cueline.engine.storage.recorded_judge import RecordedJudge
from cueline.engine.storage.recording_file import Late, Miss, RecordedRun, RecordedTurn, difference, has_changed
from cueline.engine.storage.recordings import ScenarioRecording
from cueline.model.conversation import Conversation
from cueline.model.messages import Image, Input, Message, Reply
from cueline.model.narration import Narrator, narrate_run
from cueline.model.results import RunResult
from cueline.model.scenario import Simulate
from cueline.model.target import Capabilities
from cueline.model.verdict import Outcome
from cueline.support.calling.faults import as_fault
from cueline.support.errors import TargetError
from cueline.support.plain import json_text, plain
from cueline.support.secrets import redact, redacted, without_secrets
from cueline.users.simulated import UserModel, Utterance


async def play_with(recording: ScenarioRecording, plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    """Replays the run or records it, as the recording's mode says."""
    if recording.mode != "record":
        judge = RecordedJudge(plan.judge if recording.mode == "record_missing" else None)
        replayer = _Replayer(recording, plan, number, judge)
        play = Play(plan, replayer, judge)
        play.user_model = replayer.user_model if plan.user or replayer.has_user_model() else None
        result = await play.run(number)
        if recording.mode == "replay" or not replayer.needs_agent:
            result.replayed = replayer.run is not None
            if replayer.run and (judge.asked_live or recording.judge_change) and recording.mode == "record_missing":
                recording.keep(
                    redacted(msgspec.structs.replace(replayer.run, verdicts=judge.given)),
                    is_only_run=plan.settings.runs == 1,
                )
            if narrator:
                narrate_run(result, narrator)
            return result
    live = LiveConnection(plan, number)
    recorder, judge = _Recorder(live), RecordedJudge(plan.judge)
    play = Play(plan, recorder, judge, narrator)
    play.user_model = play.user_model and recorder.noting(play.user_model)
    result = await play.run(number)
    error = result.reason if result.reason and result.outcome is not Outcome.SKIPPED else None
    run = RecordedRun(
        number=number,
        stateful=live.capabilities.stateful,
        tools=None if live.capabilities.tools is None else sorted(live.capabilities.tools),
        replaced_target=live.replaced_target,
        error=error,
        turns=recorder.turns,
        verdicts=judge.given,
        said=recorder.said,
        first_state=recorder.first_states,
    )
    if plan.named and plan.named.replaced:
        recording.wanted.name = without_secrets(plan.named.around)
    if (masked := redacted(run)) is not run:
        masked.masked, masked.masked_checks = result.outcome, _checks_key(plan)
    recording.keep(masked, is_only_run=plan.settings.runs == 1)
    return result


def _checks_key(plan: Plan) -> str:
    checks = [
        [[each.name, each.detail] for each in (*turn.expects, *turn.each_turn)]
        for turn in script_of(plan.scenario, plan.settings)
    ]
    if plan.settings.at_end:
        checks.append([[each.name, each.detail] for each in plan.settings.at_end])
    return sha256(redact(json_text(checks)).encode()).hexdigest()[:32]


def _stored(sent: Input) -> Any:
    """An input or a message of the history, as a reviewer wants to read it."""
    if not isinstance(sent, Message):
        return without_secrets(plain(sent))
    content = sent.content if isinstance(sent.content, str) else [_stored_part(part) for part in sent.content]
    return without_secrets(
        plain({sent.role: content} | ({"calls": [each.name for each in sent.tool_calls]} if sent.tool_calls else {}))
    )


def _stored_part(part: str | Image) -> Any:
    if isinstance(part, str):
        return part
    return {"image": sha256(part.url.encode()).hexdigest() if part.url.startswith("data:") else part.url}


class _Position:
    """Where a run is in its conversation."""

    def __init__(self) -> None:
        self._known = 0
        self.looks = 0

    def new_history(self, history: Sequence[Message], stateful: bool) -> list[Any]:
        new = history[0 if stateful else self._known :]
        self._known, self.looks = len(history) + 1, 0
        return [_stored(message) for message in new]

    def listened(self, seconds: float) -> None:
        self.looks = 0 if seconds else self.looks + 1


def _to_milliseconds(reply: Reply) -> Reply:
    """So that recording a quick agent again changes nothing. The live checks see the same values."""
    times = {name: getattr(reply, name) for name in ("latency", "first_token")}
    rounded: dict[str, Any] = {name: ceil(value * 1000) / 1000 for name, value in times.items() if value is not None}
    return replace(reply, **rounded)


class _Recorder:
    """A live connection that notes what it sends and receives."""

    def __init__(self, live: LiveConnection) -> None:
        self._live = live
        self._position = _Position()
        self.capabilities = Capabilities()
        self.waited = 0.0
        self.turns: list[RecordedTurn] = []
        self.said: list[Utterance | str] = []
        self.first_states: list[Any] = []

    def noting(self, model: UserModel) -> UserModel:
        """The simulated user's model, with its answers noted too."""

        async def noted(step: Simulate, conversation: Conversation) -> Utterance:
            try:
                self.said.append(said := await model(step, conversation))
            except BaseException as error:
                self.said.append(as_fault(error).message)
                raise
            return said

        return noted

    async def first_state(self) -> Any:
        self.first_states.append(await self._live.first_state())
        return self.first_states[0]

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        await self._live.open(stack, scripted)
        self.capabilities = self._live.capabilities

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        turn = RecordedTurn(
            history=self._position.new_history(history, self.capabilities.stateful), input=_stored(input)
        )
        self.turns.append(turn)
        try:
            turn.reply = _to_milliseconds(await self._live.ask(input, history))
        except BaseException as error:
            turn.error = as_fault(error).message
            raise
        self.waited = 0.0
        return turn.reply

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        try:
            reply = await self._live.listen(seconds, until_more=until_more)
        except TargetError as error:
            if self.turns:
                self.turns[-1].error = str(error)
            raise
        self.waited = self._live.waited
        self._position.listened(seconds)
        if self.turns and self.capabilities.replies_late:
            self.turns[-1].waited = self.waited
            if reply is not None:
                self.turns[-1].late.append(Late(self.waited, self._position.looks, reply := _to_milliseconds(reply)))
        return reply


class _Replayer:
    """Answers from a recording. It never waits: it keeps a clock of its own for the late replies."""

    def __init__(self, recording: ScenarioRecording, plan: Plan, number: int, judge: RecordedJudge) -> None:
        self._recording = recording
        self._judge = judge
        self._plan = plan
        self._number = number
        self._position = _Position()
        self._turns: Iterator[RecordedTurn] = iter(())
        self._said: Iterator[Utterance | str] = iter(())
        self._turn: RecordedTurn | None = None
        self._late: list[Late] = []
        self.run: RecordedRun | None = None
        self.needs_agent = False
        """Something was missing, or the recording holds an error, which a new call may well not repeat."""
        self.capabilities = Capabilities()
        self.waited = 0.0

    def _missing(self, error: TargetError) -> TargetError:
        self.needs_agent = True
        return error

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        try:
            self.run = run = self._recording.run(self._number)
        except Miss as miss:
            raise self._missing(miss) from None
        if run.masked not in (None, Outcome.PASSED):
            cause = f"the recorded run was {run.masked}, and a secret is masked in it, so it cannot be checked again."
            raise self._missing(TargetError(cause))
        if run.masked_checks is not None and run.masked_checks != _checks_key(self._plan):
            raise self._missing(Miss("a secret is masked in the recorded reply, and the checks have changed since"))
        self._turns, self._said = iter(run.turns), iter(run.said)
        self._judge.load(run, self._recording.judge_change)
        self.capabilities = Capabilities(
            stateful=run.stateful,
            replies_late=any(turn.waited is not None or turn.error is not None for turn in run.turns),
            tools=None if run.tools is None else frozenset(run.tools),
        )
        if run.replaced_target and (run.turns or run.error is None) and self._plan.named:
            self._plan.named.note_replaced()
        if run.error is not None:
            if not run.turns:
                self._raise_recorded(run.error)
            stack.callback(self._raise_recorded, run.error)

    async def first_state(self) -> Any:
        if not (self.run and self.run.first_state):
            raise self._missing(Miss("the state before the first turn was not recorded"))
        return self.run.first_state[0]

    def has_user_model(self) -> bool:
        """Whether a model spoke in the recorded run."""
        try:
            return bool(self._recording.run(self._number).said)
        except TargetError:
            return False  # `open` will report it.

    async def user_model(self, step: Simulate, conversation: Conversation) -> Utterance:
        """Says what the simulated user's model said."""
        said = next(self._said, None)
        if said is None:
            reply = shown(conversation.turns[-1].reply) if conversation.turns else "at the start"
            raise self._missing(Miss(f"no answer fits the reply {reply}, and no model's answer was recorded there"))
        if isinstance(said, str):
            raise self._missing(TargetError(said))
        return said

    def _raise_recorded(self, error: str) -> None:
        raise self._missing(TargetError(error))

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        if (turn := next(self._turns, None)) is None:
            raise self._missing(Miss("the recording ends before this turn"))
        self._turn = turn
        if has_changed(turn.history, new := self._position.new_history(history, self.capabilities.stateful)):
            raise self._missing(Miss(difference("the history before this input", turn.history, new)))
        if has_changed(turn.input, _stored(input)):
            raise self._missing(Miss(difference("the input", turn.input, _stored(input))))
        if turn.reply is None:
            raise self._missing(TargetError(turn.error or "the recording has no reply"))
        self.waited, self._late = 0.0, list(turn.late)
        return turn.reply

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        if (turn := self._turn) is None:
            return None
        self._position.listened(seconds)
        self.waited = round(self.waited + seconds, 6)
        if until_more and self._late and self._late[0].waited <= self.waited:
            self.waited = self._late[0].waited
        reply = None
        while self._late and (self._late[0].waited, self._late[0].looks) <= (self.waited, self._position.looks):
            reply = self._late.pop(0).reply
        if turn.error is not None:
            self._raise_recorded(turn.error)
        if turn.waited is not None and self.waited > turn.waited + 1e-5:
            raise self._missing(Miss(f"the recording listened for only {turn.waited:g} s after this reply"))
        return reply
