"""Plays a run live while recording it, or from its recording."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from hashlib import sha256
from math import ceil
from typing import Any

import msgspec

from cueline.engine.connection import LiveConnection
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.script import script_of
from cueline.engine.storage.recording_file import (
    Judged,
    Late,
    Miss,
    RecordedRun,
    RecordedTurn,
    RecordingFile,
    difference,
    differs,
)
from cueline.engine.thinking import ThinkingSplitter
from cueline.model.judge import Judge, Question, StoredVerdict, question_key
from cueline.model.messages import Image, Input, Message, Reply
from cueline.model.narration import Narrator, narrate_run
from cueline.model.results import RunResult
from cueline.model.thinking import split_thinking
from cueline.model.verdict import Outcome, Verdict
from cueline.support.errors import TargetError
from cueline.support.faults import as_fault
from cueline.support.plain import json_text, plain
from cueline.support.secrets import clipped, redact, redacted, without_secrets


async def play_with(recording: RecordingFile, plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    if recording.mode != "record":
        line = _Replayer(recording, plan, number)
        judge = _RecordedJudge(plan.judge if recording.mode == "record_missing" else None, line)
        result = await Play(plan, number, ThinkingSplitter(line), judge).run()
        if recording.mode == "replay" or not line.needs_agent:
            result.replayed = line.run is not None
            if line.run and (judge.asked_live or recording.judge_change) and recording.mode == "record_missing":
                recording.keep(redacted(msgspec.structs.replace(line.run, verdicts=judge.given)))
            if narrator:
                narrate_run(result, narrator)
            return result
    live = LiveConnection(plan, number)
    recorder, judge = _Recorder(live), _RecordedJudge(plan.judge)
    result = await Play(plan, number, ThinkingSplitter(recorder), judge, narrator).run()
    error = result.reason if result.reason and result.outcome is not Outcome.SKIPPED else None
    run = RecordedRun(
        number=number,
        stateful=recorder.stateful,
        tools=None if recorder.tools is None else sorted(recorder.tools),
        replaced_target=live.replaced_target,
        error=error,
        turns=recorder.turns,
        verdicts=judge.given,
    )
    if plan.named and plan.named.replaced:
        recording.wanted.name = without_secrets(plan.named.around)
    if (masked := redacted(run)) is not run:
        masked.masked, masked.masked_checks = result.outcome, _checks_key(plan)
    recording.keep(masked)
    return result


def _checks_key(plan: Plan) -> str:
    checks = [[[each.name, each.detail] for each in turn.expects] for turn in script_of(plan.scenario, plan.settings)]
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
    def __init__(self, live: LiveConnection) -> None:
        self._live = live
        self._position = _Position()
        self.stateful = False
        self.tools: frozenset[str] | None = None
        self.waited = 0.0
        self.turns: list[RecordedTurn] = []

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        await self._live.open(stack, scripted)
        self.stateful, self.tools = self._live.stateful, self._live.tools

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        turn = RecordedTurn(history=self._position.new_history(history, self.stateful), input=_stored(input))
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
        if self.turns and self._live.listens:
            self.turns[-1].waited = self.waited
            if reply is not None:
                self.turns[-1].late.append(Late(self.waited, self._position.looks, reply := _to_milliseconds(reply)))
        return reply


class _Replayer:
    """It never waits: it moves a clock of its own past the recorded late replies."""

    def __init__(self, recording: RecordingFile, plan: Plan, number: int) -> None:
        self.recording = recording
        self._plan = plan
        self._number = number
        self._position = _Position()
        self._turns: list[RecordedTurn] = []
        self._turn: RecordedTurn | None = None
        self._late: list[Late] = []
        self.run: RecordedRun | None = None
        self.needs_agent = False
        """Something was missing, or the recording holds an error, which a new call may well not repeat."""
        self.stateful = False
        self.tools: frozenset[str] | None = None
        self.waited = 0.0

    def _lack(self, error: TargetError) -> TargetError:
        self.needs_agent = True
        return error

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        try:
            self.run = run = self.recording.run(self._number)
        except Miss as miss:
            raise self._lack(miss) from None
        if run.masked not in (None, Outcome.PASSED):
            cause = f"the recorded run was {run.masked}, and a secret is masked in it, so it cannot be checked again."
            raise self._lack(TargetError(cause))
        if run.masked_checks is not None and run.masked_checks != _checks_key(self._plan):
            raise self._lack(Miss("a secret is masked in the recorded reply, and the checks have changed since"))
        self.stateful, self._turns = run.stateful, list(run.turns)
        self.tools = None if run.tools is None else frozenset(run.tools)
        if run.replaced_target and (run.turns or run.error is None) and self._plan.named:
            self._plan.named.note_replaced()
        if run.error is not None:
            if not run.turns:
                self._raise_recorded(run.error)
            stack.callback(self._raise_recorded, run.error)

    def as_sent(self, answer: str) -> str:
        """`answer` with the thinking that came before it, if it is that of the latest reply."""
        reply = self._turn.reply if self._turn else None
        return reply.text if reply and reply.text and split_thinking(reply).text == answer else answer

    def _raise_recorded(self, error: str) -> None:
        raise self._lack(TargetError(error))

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        if not self._turns:
            raise self._lack(Miss("the recording ends before this turn"))
        turn = self._turn = self._turns.pop(0)
        if differs(turn.history, new := self._position.new_history(history, self.stateful)):
            raise self._lack(Miss(difference("the history before this input", turn.history, new)))
        if differs(turn.input, _stored(input)):
            raise self._lack(Miss(difference("the input", turn.input, _stored(input))))
        if turn.reply is None:
            raise self._lack(TargetError(turn.error or "the recording has no reply"))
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
            raise self._lack(Miss(f"the recording listened for only {turn.waited:g} s after this reply"))
        return reply


class _RecordedJudge:
    """Gives the verdicts that `line` recorded, asks `live` for any other, and remembers all that it gave."""

    def __init__(self, live: Judge | None, line: _Replayer | None = None) -> None:
        self._live = live
        self._line = line
        self.given: list[Judged] = []
        self.asked_live = False

    async def __call__(self, question: Question) -> Verdict:
        key = question_key(question)
        recorded = self._recorded(key)
        if recorded is None and self._live is None and self._line:
            # Older recordings hold the verdict on the reply with its thinking.
            recorded = self._recorded(question_key(replace(question, reply=self._line.as_sent(question.reply))))
        if recorded and not (self._live and recorded.outcome is Outcome.ERROR):
            verdict = recorded.verdict()
        elif self._live is None:
            change = self._line.recording.judge_change if self._line else None
            return Verdict(
                Outcome.ERROR, str(Miss(change or f'no verdict on "{clipped(question.criterion)}" for this reply'))
            )
        else:
            self.asked_live = True
            try:
                verdict = await self._live(question)
            except BaseException as error:
                verdict = Verdict(Outcome.ERROR, f"the judge failed: {as_fault(error).message}")
        self.given.append(Judged(key, question.criterion, StoredVerdict.of(verdict)))
        return verdict

    def _recorded(self, key: str) -> StoredVerdict | None:
        if self._line is None or self._line.run is None or self._line.recording.judge_change:
            return None
        recorded = [each.verdict for each in self._line.run.verdicts if each.key == key]
        # A model that was asked one question twice may have answered differently.
        asked_before = sum(each.key == key for each in self.given)
        return recorded[min(asked_before, len(recorded) - 1)] if recorded else None
