"""skUnit's Markdown transcript."""

import re
from collections.abc import Callable

from cueline.model.messages import Input, Message
from cueline.model.narration import narrate
from cueline.model.results import SIMULATION_ENDING, CheckResult, Report, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import rate_text, titled
from cueline.reports.terminal.summary import totals
from cueline.reports.text import call_text, defused, input_text, one_line, reply_text, simulated_text, visible

_MARKS = {
    Outcome.PASSED: "✅ OK",
    Outcome.FAILED: "❌ FAIL",
    Outcome.ERROR: "💥 ERROR",
    Outcome.UNSURE: "❓ UNSURE",
    Outcome.SKIPPED: "⏩ SKIPPED",
}
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&#~|$]")


class Transcript:
    """A narrator that gives `write` one line at a time, with no line end."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write

    def scenario_started(self, name: str) -> None:
        self._paragraph(f"# SCENARIO {_escaped(name)}")

    def run_started(self, number: int) -> None:
        if number > 1:
            self._paragraph(f"## RUN {number}")

    def asked(self, turn: TurnResult) -> None:
        for message in (*turn.before, turn.input):
            note = f" ({simulated_text(turn)})" if turn.simulated and message is turn.input else ""
            self._section(f"## [{_speaker(message)}]{note}", input_text(message))
        if turn.written:
            self._section("## [EXPECTED ANSWER]", turn.written)

    def answered(self, turn: TurnResult) -> None:
        if turn.reply is not None:
            if turn.reply.tool_calls:
                self._section("### [TOOL CALLS]", "\n".join(map(call_text, turn.reply.tool_calls)))
            if turn.reply.thinking:
                self._section("### [THINKING]", turn.reply.thinking)
            self._section("### [ACTUAL ANSWER]", reply_text(turn.reply))
        if turn.error is not None:
            self._section(_MARKS[Outcome.ERROR], turn.error, turn.traceback)

    def checked(self, check: CheckResult) -> None:
        self._section(f"### CHECK {_escaped(check.name)}", check.detail)
        is_plain_pass = check.outcome is Outcome.PASSED and check.name != SIMULATION_ENDING
        self._section(_MARKS[check.outcome], None if is_plain_pass else check.reason)

    def run_ended(self, run: RunResult) -> None:
        if run.reason:
            self._section(_MARKS[run.outcome], run.reason, run.traceback)
        for turn in run.turns:
            if turn.reply is None and turn.error is None:
                self._section("## [NOT RUN]", input_text(turn.input))

    def scenario_ended(self, result: ScenarioResult) -> None:
        for warning in result.warnings:
            self._section("⚠️ WARNING", str(warning))
        runs = f", {rate_text(result.repeats)}" if result.repeats else ""
        self._section(f"**Outcome: {result.outcome}**{runs}", result.reason)

    def _paragraph(self, text: str) -> None:
        self._write(text)
        self._write("")

    def _section(self, title: str, *texts: str | None) -> None:
        """Texts are indented code blocks: nothing in one is markup, and unlike a fence, nothing can close it."""
        self._paragraph(title)
        for text in filter(None, texts):
            for each in defused(visible(text)).strip("\n").split("\n"):
                self._write(f"    {each}" if each else "")
            self._write("")


def render(report: Report) -> str:
    """The transcript of a finished suite."""
    # The first line tells a later search of the folder that this is no scenario, despite its [USER] headings.
    lines = ["<!-- cueline transcript -->", ""]
    transcript = Transcript(lines.append)
    for result in titled(report.scenarios):
        narrate(result, transcript)
    return "\n".join([*lines, "# SUMMARY", "", *(f"    {each}" for each in totals(report).split("\n")), ""])


def _speaker(message: Input) -> str:
    if not isinstance(message, Message):
        return "USER"
    return "AGENT" if message.role == "assistant" else message.role.upper()


def _escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", one_line(text))
