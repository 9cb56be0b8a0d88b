"""A scenario's result as the data from which the page's script draws it."""

from collections.abc import Iterator
from typing import Any

from cueline.model.messages import Activity, Arguments, Input, Reply, ToolCall
from cueline.model.results import CheckResult, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import first_problem, full_reason, problem_counts, rate_text
from cueline.reports.html.activities import extras, reply_extras
from cueline.reports.html.blocks import Block, data, folded, image, note, pretty, text
from cueline.reports.lines import Span
from cueline.reports.terminal.diff import diff_lines
from cueline.reports.terminal.summary import judge_text, user_text
from cueline.reports.text import counted, simulated_text
from cueline.reports.usage import seconds

View = dict[str, Any]

_SPEAKERS = {"user": "User", "assistant": "Agent, scripted", "system": "System", "tool": "Tool"}
_ENDINGS = {"refused": "Refused", "filtered": "Filtered", "cut_off": "Cut off at the token limit"}
_LONGEST_SUMMARY = 240


def scenario_view(result: ScenarioResult) -> View:
    """The data for one row of the list, and for the conversations that it opens."""
    deciding = next((at for at, run in enumerate(result.runs) if run.outcome is result.outcome), 0)
    summary = full_reason(result)
    if not summary and result.runs and result.outcome is not Outcome.PASSED:
        summary = first_problem(result.runs[deciding], result)
    flags = {"replayed": result.replayed, "interrupted": result.interrupted, "unreadable": result.unreadable}
    flags[counted(len(result.warnings), "warning")] = bool(result.warnings)
    repeats = result.repeats
    return {
        "id": result.id,
        "name": result.name,
        "place": f"{result.file}:{result.line}",
        "target": result.target,
        "outcome": result.outcome.value,
        "tags": result.tags,
        "flags": [flag for flag, holds in flags.items() if holds],
        "gist": summary[:_LONGEST_SUMMARY],
        "reason": result.reason,
        "warnings": [str(warning) for warning in result.warnings],
        "duration": seconds(result.duration) if result.runs else "",
        "repeats": repeats
        and {
            "passed": repeats.passed,
            "played": repeats.played,
            "interval": repeats.interval,
            "text": rate_text(repeats) + (", stopping once decided" if repeats.stop_early else ""),
            "troubles": list(problem_counts(result)),
        },
        "telling": deciding,
        "runs": [_run(run, result.file) for run in result.runs],
    }


def _run(run: RunResult, file: str) -> View:
    facts = ["Replayed from a recording"] if run.replayed else []
    if run.judging and (run.judging.verdicts or run.judging.labelled):
        facts.append(judge_text([run.judging]))
    if run.simulating:
        facts.append(user_text([run.simulating]))
    return {
        "number": run.number,
        "outcome": run.outcome.value,
        "reason": run.reason,
        "traceback": run.traceback,
        "facts": facts,
        "turns": [_turn(turn, file) for turn in run.turns],
    }


def _turn(turn: TurnResult, file: str) -> View:
    inputs = [_input(each) for each in (*turn.before, turn.input)]
    if turn.simulated:
        inputs[-1]["speaker"] = f"User, {simulated_text(turn)}"
    return {
        "inputs": inputs,
        "written": turn.written,
        "reply": None if turn.reply is None else _reply(turn.reply),
        "error": None if turn.error is None else f"{file}:{turn.line}: {turn.error}",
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
    parts = [sent.content] if isinstance(sent.content, str) else sent.content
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
    result = pretty(call.result) if call.has_result else None
    return {"kind": "call", "name": call.name, "arguments": pretty(call.arguments), "result": result}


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
        "facts": [*facts, f"{check.file or file}:{check.line}"],
    }
