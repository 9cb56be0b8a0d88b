"""A scenario's result as the data from which the page's script draws it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from cueline.model.messages import Activity, Arguments, Image, Input, Reply, ToolCall
from cueline.model.results import CheckResult, RunResult, ScenarioResult, TurnResult, part_key
from cueline.model.verdict import Outcome
from cueline.reports.findings import problem_counts
from cueline.reports.html.activities import extras, reply_extras
from cueline.reports.html.blocks import Block, data, folded, image, note, pretty, readable, text
from cueline.reports.lines import Span
from cueline.reports.terminal.diff import diff_lines
from cueline.reports.terminal.summary import judge_text, user_text
from cueline.reports.text import simulated_text
from cueline.reports.usage import seconds

View = dict[str, Any]

_SPEAKERS = {"user": "User", "assistant": "Agent, scripted", "system": "System", "tool": "Tool"}
_ENDINGS = {"refused": "Refused", "filtered": "Filtered", "cut_off": "Cut off at the token limit"}


def conversation_view(result: ScenarioResult, first_shown: Outcome) -> View:
    """What an open row shows of one result. It opens on a run with the outcome `first_shown`."""
    return {
        "reason": result.reason,
        "warnings": [{"place": f"{each.file}:{each.line}", "text": each.message} for each in result.warnings],
        "troubles": result.repeats and list(problem_counts(result)),
        "telling": run_with(result, first_shown),
        "runs": [_run(run, result.file) for run in result.runs],
    }


def run_with(result: ScenarioResult, outcome: Outcome) -> int:
    """The position of the first run with this outcome, or else 0."""
    return next((at for at, run in enumerate(result.runs) if run.outcome is outcome), 0)


def _run(run: RunResult, file: str) -> View:
    facts = ["Replayed from a recording"] if run.replayed else []
    if run.judging and (run.judging.verdicts or run.judging.labelled):
        facts.append(judge_text([run.judging]))
    if run.simulating:
        facts.append(user_text([run.simulating]))
    parts = groupby(enumerate(run.turns, 1), lambda numbered: part_key(numbered[1]))
    return {
        "number": run.number,
        "outcome": run.outcome.value,
        "reason": run.reason,
        "traceback": run.traceback,
        "facts": facts,
        "checks": [_check(check, file) for check in run.checks],
        # A part is one scripted turn, or all the turns of one simulation.
        "parts": [[_turn(turn, number, file) for number, turn in part] for _, part in parts],
    }


def _turn(turn: TurnResult, number: int, file: str) -> View:
    inputs = [_input(each) for each in (*turn.before, turn.input)]
    if turn.simulated:
        inputs[-1]["speaker"] = f"User, {simulated_text(turn)}"
    return {
        "number": number,
        "inputs": inputs,
        "written": turn.written,
        "reply": None if turn.reply is None else _reply(turn.reply),
        "place": None if turn.error is None else f"{file}:{turn.line}",
        "error": None if turn.error is None else turn.error or "no message",
        "traceback": turn.traceback,
        "checks": [_check(check, file) for check in turn.checks],
    }


def _input(sent: Input) -> View:
    if isinstance(sent, Arguments):
        return {"role": "user", "speaker": "Arguments", "blocks": [text(sent.text)]}
    if isinstance(sent, Activity):
        blocks = [text(sent.text), *extras(sent.fields)]
        if set(sent.fields) - {"type", "text"}:
            blocks.append(data("Activity", dict(sent.fields)))
        return {"role": "user", "speaker": "User", "blocks": blocks}
    parts: Sequence[str | Image] = [sent.content] if isinstance(sent.content, str) else sent.content
    if sent.role == "tool":
        parts = [readable(part) if isinstance(part, str) else part for part in parts]
    blocks = [text(part) if isinstance(part, str) else image(part.url, part.alt) for part in parts]
    return {"role": sent.role, "speaker": _SPEAKERS[sent.role], "blocks": [*map(_call, sent.tool_calls), *blocks]}


def _reply(reply: Reply) -> View:
    facts = []
    if reply.latency is not None:
        facts.append(seconds(reply.latency))
    if reply.first_token is not None:
        facts.append(f"first token {seconds(reply.first_token)}")
    if reply.usage:
        facts.append(f"{reply.usage.input_tokens:,} tokens in, {reply.usage.output_tokens:,} out")
    return {"facts": facts, "blocks": list(_reply_blocks(reply))}


def _reply_blocks(reply: Reply) -> Iterator[Block]:
    yield from map(_call, reply.tool_calls or ())
    if reply.thinking:
        yield folded("Thinking", reply.thinking)
    if reply.text is None:
        yield note("No text")
    else:
        yield text(reply.text) if reply.text.strip() else note("Empty reply")
    if reply.ending:
        yield text(_ENDINGS[reply.ending], "ending")
    if reply.activities:
        activities = list(reply.activities)
        yield from reply_extras(activities, set(reply.carried or ()))
        yield data(f"Activities ({len(activities):,})", activities)
    if reply.response is not None:
        yield data(f"Response ({reply.response.get('status')})", reply.response)
    if reply.state is not None:
        yield data("State", reply.state)


def _call(call: ToolCall) -> Block:
    result = _result(call.result) if call.has_result else None
    return {"kind": "call", "name": call.name, "arguments": pretty(call.arguments), "result": result}


def _result(value: Any) -> View:
    if isinstance(value, str) and value.strip():
        return {"style": "returned", "text": readable(value)}
    return {"style": "json", "text": pretty(value)}


def _check(check: CheckResult, file: str) -> View:
    facts = [] if check.score is None else [f"score {check.score:.2f}"]
    if check.outcome is Outcome.UNSURE and check.guess is not None:
        facts.append(f"leans to {'pass' if check.guess else 'fail'}")
    return {
        "name": check.name,
        "outcome": check.outcome.value,
        "detail": check.detail,
        "reason": check.reason,
        # The page uses the words of a terminal style as class names.
        "diff": [list(map(Span._asdict, each)) for each in diff_lines(check.differences)]
        if check.differences
        else None,
        "facts": facts,
        "place": f"{check.file or file}:{check.line}",
    }
