"""Plays one run of one scenario."""

from contextlib import AsyncExitStack
from dataclasses import replace
from time import perf_counter

from cueline.checks.values import shown
from cueline.engine.connection import Connection
from cueline.engine.debugging import pause
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.engine.plan import Plan
from cueline.engine.script import TurnScript, script_of
from cueline.model.check import Context, Turn
from cueline.model.judge import Judge
from cueline.model.messages import Message, Reply, in_history
from cueline.model.narration import Narrator
from cueline.model.results import RunResult, TurnResult
from cueline.model.scenario import Breakpoint, Expect, Skip, Sleep
from cueline.model.verdict import Outcome, Verdict, worst
from cueline.support.errors import Problem, TargetError
from cueline.support.faults import as_fault
from cueline.support.secrets import redacted
from cueline.support.threads import one_thread


def why_uncheckable(reply: Reply, *, expects_status: bool = False) -> str | None:
    if reply.ending == "filtered":
        return "the reply was filtered by the provider's content filter, so there is nothing to check"
    if reply.response and not 200 <= reply.response["status"] < 300 and not expects_status:
        body = f" It sent {shown(reply.response['body'])}." if reply.response.get("body") else ""
        return (
            f"the agent answered with HTTP {reply.response['status']}.{body} "
            "If that is intended, assert the status with 'invokeResponse'."
        )
    return None


class Play:
    def __init__(
        self, plan: Plan, number: int, line: Connection, judge: Judge, narrator: Narrator | None = None
    ) -> None:
        self._line = line
        self._settings = plan.settings
        self._number = number
        self._narrator = narrator
        self._judge = GuardedJudge(judge, takes_guess=plan.settings.unsure == "guess")
        self._script = script_of(plan.scenario, plan.settings)
        self._history: list[Message] = []
        self._turns: list[Turn] = []
        self._context: Context | None = None
        """What checks see. It is made anew once there is another turn, or more of this one."""
        self._skip: Skip | None = None
        self._warnings: dict[Problem, None] = {}

    async def run(self) -> RunResult:
        started = perf_counter()
        turns = [turn.not_run() for turn in self._script]
        result = RunResult(number=self._number, outcome=Outcome.PASSED, turns=turns)
        if self._narrator:
            self._narrator.run_started(self._number)
        try:
            await self._converse(turns)
        except BaseException as error:
            fault = as_fault(error)
            result.outcome, result.reason, result.traceback = Outcome.ERROR, fault.message, fault.traceback
        if self._skip and result.outcome is Outcome.PASSED:
            result.outcome = Outcome.SKIPPED
        result.outcome = worst([result.outcome, *(turn.outcome for turn in turns)])
        if self._skip and result.outcome is Outcome.SKIPPED:
            result.reason = self._skip.reason
        result.duration = perf_counter() - started
        result.judging = self._judge.tally if self._judge.tally.verdicts else None
        result.warnings = tuple(self._warnings)
        result = redacted(result)
        if self._narrator:
            self._narrator.run_ended(result)
        return result

    async def _converse(self, results: list[TurnResult]) -> None:
        with one_thread():
            async with AsyncExitStack() as stack:
                await self._line.open(stack, [message for turn in self._script for message in turn.before])
                for step in self._script[0].opening:
                    await self._interlude(step)
                for script, result in zip(self._script, results, strict=True):
                    if self._skip:
                        break
                    await self._take_turn(script, result)
                    if result.outcome is not Outcome.PASSED and not self._settings.keep_going:
                        break

    async def _take_turn(self, script: TurnScript, result: TurnResult) -> None:
        if self._narrator:
            self._narrator.asked(redacted(result))
        self._history += script.before
        await self._ask(script, result)
        self._history.append(in_history(script.ask.input))
        if self._narrator:
            self._narrator.answered(redacted(result))
        if result.reply is not None:
            self._turns.append(Turn(script.ask.input, result.reply))
            self._context = None
        if result.reply is None or result.error is not None:
            result.outcome = Outcome.ERROR
        else:
            await self._follow_up(script, result)
        # A stateful target remembers what it really said, and the judge should see the same.
        as_written = self._settings.history == "written" and not self._line.stateful
        self._history += script.remembered(result.reply, as_written=as_written)

    async def _ask(self, script: TurnScript, result: TurnResult) -> None:
        history = script.before if self._line.stateful else tuple(self._history)
        try:
            reply = result.reply = await self._line.ask(script.ask.input, history)
        except BaseException as error:
            fault = as_fault(error)
            result.error, result.traceback = fault.message, fault.traceback
        else:
            result.error = why_uncheckable(reply, expects_status=reply.response is not None and script.expects_status)

    async def _follow_up(self, script: TurnScript, result: TurnResult) -> None:
        places = iter(range(len(result.checks)))
        try:
            for step in script.steps:
                if self._skip:
                    break
                if not isinstance(step, Expect):
                    await self._interlude(step, result)
                    continue
                checked = result.checks[next(places)] = script.result_of(step, await self._verdict(step, result))
                if self._narrator:
                    self._narrator.checked(redacted(checked))
            await self._listen(0, result)
        except TargetError as error:
            result.error = str(error)
        own = Outcome.PASSED if result.error is None else Outcome.ERROR
        result.outcome = worst([own, *(check.outcome for check in result.checks)])

    async def _interlude(self, step: Sleep | Skip | Breakpoint, result: TurnResult | None = None) -> None:
        if isinstance(step, Skip):
            self._skip = step
        elif isinstance(step, Breakpoint):
            await pause(step.location, self._turns)
        elif result:
            await self._listen(step.seconds, result)
        else:
            await self._line.listen(step.seconds, until_more=False)

    async def _verdict(self, expect: Expect, result: TurnResult) -> Verdict:
        deadline = self._line.waited + (expect.within or 0)
        await self._listen(0, result)
        while True:
            self._context = self._context or Context(
                tuple(self._turns), tuple(self._history), self._judge, tools=self._known_tools()
            )
            verdict = await evaluate(expect.check, self._context)
            for warning in verdict.warnings if verdict.passed else ():
                self._warnings[Problem(expect.location.file, expect.location.line, f"{expect.name}: {warning}")] = None
            if verdict.passed or expect.within is None:
                return verdict
            left = round(deadline - self._line.waited, 6)
            if left <= 0 or not await self._listen(left, result, until_more=True):
                return replace(verdict, reason=f"not within {expect.within:g} s: {verdict.reason}")

    def _known_tools(self) -> frozenset[str] | None:
        named = self._settings.known_tools
        return frozenset((*named, *(self._line.tools or ()))) if named else self._line.tools

    async def _listen(self, seconds: float, result: TurnResult, *, until_more: bool = False) -> bool:
        """Takes in what the agent said late, and says whether there was anything."""
        if (reply := await self._line.listen(seconds, until_more=until_more)) is None:
            return False
        result.reply = reply
        self._turns[-1] = Turn(self._turns[-1].input, reply)
        self._context = None
        return True
