"""An incomplete trace is never a pass of a prohibition."""

import asyncio
import gzip
import json
import zlib

import pytest

import cueline
from cueline.support.calling.calls import current_stopwatch
from cueline.targets.traces import otlp
from cueline.targets.traces.turn import Trace
from tests.support.chat_server import Response
from tests.support.traced import export, span
from tests.targets.traces.rig import TOP, Agent, scenario, tokens, tool, traced, verdicts

SHORT = 0.05
NO_CANCEL = "Not FunctionCall\ncancel"
SEEN = [tool(2, "lookup"), tool(3, "refund", '{"id": 7}'), tokens(4, 1, (5, 1))]
# Each check, with its outcome if the trace is complete and if it is not.
CHECKS = {
    "Contains\nDone": ("passed", "passed"),
    "FunctionCall\nrefund": ("passed", "passed"),
    'FunctionCall\n{"function_name": "refund", "arguments": {"id": 7}}': ("passed", "passed"),
    'FunctionCall\n{"function_name": "refund", "arguments": {"id": 8}}': ("failed", "error"),
    'Not FunctionCall\n{"function_name": "refund", "arguments": {"id": 8}}': ("passed", "error"),
    'FunctionCall\n{"function_name": "refund", "match_strategy": "ExactSingleCall"}': ("passed", "error"),
    "FunctionCall\ncancel": ("failed", "error"),
    NO_CANCEL: ("passed", "error"),
    "Not FunctionCall\nrefund": ("failed", "failed"),
    "FunctionOrder\nlookup, refund": ("passed", "passed"),
    "Not FunctionOrder\nrefund, lookup": ("passed", "error"),
    'FunctionOrder\n{"tools": ["lookup", "refund"], "exact": true}': ("passed", "error"),
    'FunctionOrder\n{"tools": ["lookup"], "exact": true}': ("failed", "failed"),
    "FunctionBefore\nlookup, cancel": ("passed", "error"),
    "Not FunctionBefore\nverify, refund": ("passed", "error"),
    "FunctionSet\nlookup, refund": ("passed", "error"),
    "FunctionSet\nlookup": ("failed", "failed"),
    "Tokens\n6": ("passed", "error"),
    "Not CompletionTokens\n5": ("failed", "error"),
}


async def test_a_complete_trace_decides_every_check():
    result = await Agent([*SEEN, TOP]).play(scenario(CHECKS))
    assert [each.outcome for each in verdicts(result)] == [whole for whole, _ in CHECKS.values()]


@pytest.mark.parametrize(
    ("spans", "lack"),
    [
        (SEEN, "top span did not come"),
        ([*SEEN, TOP, span(8, 9)], "parent of a span did not come"),
        ([*SEEN, TOP, span(8, 9), span(9, 8)], "parent of a span did not come"),
        ([each | {"parentSpanId": 0} for each in SEEN], "a span around the whole request"),
    ],
)
async def test_with_an_incomplete_trace_only_what_was_seen_counts(spans, lack):
    checked = verdicts(await Agent(spans).play(scenario(CHECKS), SHORT))
    assert [each.outcome for each in checked] == [partial for _, partial in CHECKS.values()]
    assert all(lack in each.reason for each in checked if each.outcome == "error")


async def test_no_span_at_all_says_where_to_export():
    agent = Agent()
    (check,) = verdicts(await agent.play(scenario([NO_CANCEL]), SHORT))
    assert check.outcome == "error"
    assert f"http://127.0.0.1:{agent.port}/v1/traces" in check.reason


async def test_spans_of_another_trace_are_dropped_and_named_as_the_cause():
    class Deaf(Agent):
        async def export(self, spans, request):
            await self.post(json=export(spans))

    (check,) = verdicts(await Deaf([*SEEN, TOP]).play(scenario(["FunctionCall\nrefund"]), SHORT))
    assert check.outcome == "error"
    assert "must continue the trace" in check.reason


async def test_a_users_check_and_the_checks_on_a_whole_conversation_are_errors_too():
    def calls_nothing(reply):
        return not reply.tool_calls

    with Agent() as agent:
        chat = cueline.chat(traced(agent.url, agent.port, SHORT)).with_prompt("Hi").should(calls_nothing)
        with pytest.raises(cueline.NotChecked, match="incomplete"):
            await chat.assert_all_async()
    earlier = 'Not FunctionCall\n{"function_name": "cancel", "scope": "conversation"}'
    turns = scenario(["Contains\nDone"], [NO_CANCEL, earlier, "Grounded"])
    result = await Agent([], [TOP]).play(turns, 0.3, at_end=[["FunctionSet", []]], judge=lambda question: True)
    assert [each.outcome for each in verdicts(result)] == ["passed", "passed", "error", "error", "error"]


async def test_only_the_turns_that_a_check_needs_are_waited_for():
    # The wait is far longer than the limit, so a turn that waits for its missing trace fails the test.
    async with asyncio.timeout(60):
        turns = scenario(["Contains\nDone"], ["FunctionCall\nrefund"], ["Latency\n3600"])
        result = await Agent([], [*SEEN, TOP], []).play(turns, 3600)
    assert result.outcome == "passed"
    assert [turn.reply.tool_calls is None for turn in result.runs[0].turns] == [True, False, True]


async def test_the_wait_is_outside_the_call_that_is_timed(monkeypatch):
    async def noted(self):
        running.append(current_stopwatch())
        await wait(self)

    running, wait = [], Trace.wait
    monkeypatch.setattr(Trace, "wait", noted)
    assert (await Agent([TOP]).play(scenario([NO_CANCEL]))).outcome == "passed"
    assert running == [None]


async def test_the_span_of_a_refused_attempt_does_not_complete_the_retry():
    class Busy(Agent):
        async def answer(self, request):
            if len(self.requests) > 1:
                return Response(body={"text": "Done"})
            await self.export([TOP], request)
            return Response(429, headers={"Retry-After": "0"})

    (check,) = verdicts(await Busy().play(scenario([NO_CANCEL]), SHORT))
    assert (check.outcome, "top span" in check.reason) == ("error", True)


@pytest.mark.parametrize(("strict", "outcome"), [(False, "passed"), (True, "error")])
async def test_a_span_after_the_verdict_is_a_warning_and_a_repeated_one_is_not(strict, outcome):
    class Late(Agent):
        async def answer(self, request):
            for earlier in self.requests[:-1]:
                await self.export([TOP, *late], earlier)
            return await super().answer(request)

    turns, late = scenario([NO_CANCEL], ["Contains\nDone"]), []
    assert not (await Late([TOP]).play(turns, strict=strict)).warnings
    late = [tool(2, "cancel")]
    result = await Late([TOP]).play(turns, strict=strict)
    assert result.outcome == outcome
    assert ["a call of cancel was exported after" in each.message for each in result.warnings] == [True]


@pytest.mark.parametrize(
    ("other", "strict", "outcome", "warnings"),
    [
        (tool(2, "cancel", parent=0), False, "passed", 1),
        (tool(2, "cancel", parent=0), True, "error", 1),
        (tool(2, "cancel"), True, "passed", 0),
        (span(2, 0), True, "passed", 0),
    ],
)
async def test_a_call_that_lost_its_parent_is_a_warning_and_other_traffic_is_not(other, strict, outcome, warnings):
    class Threaded(Agent):
        async def answer(self, request):
            if len(self.turns) == 2:
                assert await self.post(json=export([other], f"00-{'a' * 32}--01")) == 200
            return await super().answer(request)

    result = await Threaded([TOP], [TOP]).play(scenario([NO_CANCEL], [NO_CANCEL]), strict=strict)
    assert result.outcome == outcome
    assert ["with no parent span" in each.message for each in result.warnings] == [True] * warnings


async def test_traces_that_never_show_an_agent_are_a_warning():
    result = await Agent([span(1, 0)]).play(scenario([NO_CANCEL]))
    assert ["Instrument the agent's framework" in each.message for each in result.warnings] == [True]


async def test_arguments_and_results_that_were_not_recorded_are_unknown():
    steps = ['"arguments": {"id": 7}', '"exact": true', '"result": "ok"']
    checks = [f'{no}FunctionCall\n{{"function_name": "refund", {step}}}' for step in steps for no in ("", "Not ")]
    result = await Agent([tool(2, "refund", None), TOP]).play(scenario(["FunctionCall\nrefund", *checks]))
    assert [each.outcome for each in verdicts(result)] == ["passed"] + ["error"] * 6


@pytest.mark.parametrize(
    ("body", "media_type", "encoding", "status"),
    [
        (gzip.compress(b" " * 20_000), otlp.JSON, "gzip", 413),
        (b" " * 20_000, otlp.JSON, "identity", 413),
        (gzip.compress(b"{}")[:-4], otlp.JSON, "gzip", 400),
        (b'{"resourceSpans": 1}', otlp.JSON, "identity", 400),
        (b"\xff\xff", otlp.PROTOBUF, "identity", 400),
        (b"{}", "text/plain", "identity", 415),
    ],
    ids=["large-inflated", "large", "cut-off", "not-otlp", "not-protobuf", "text"],
)
async def test_a_refused_export_may_have_held_a_call(body, media_type, encoding, status, monkeypatch):
    class Lossy(Agent):
        async def export(self, spans, request):
            self.status = await self.post(data=body, headers={"Content-Type": media_type, "Content-Encoding": encoding})
            packed = zlib.compress(json.dumps(export(spans, request.headers["traceparent"])).encode())
            await self.post(data=packed, headers={"Content-Type": otlp.JSON, "Content-Encoding": "deflate"})

    monkeypatch.setattr(otlp, "MOST_BYTES", 10_000)
    agent = Lossy([*SEEN, TOP])
    seen, unseen = verdicts(await agent.play(scenario(["FunctionCall\nrefund", NO_CANCEL])))
    assert (agent.status, seen.outcome, unseen.outcome) == (status, "passed", "error")
    assert "an export was refused" in unseen.reason


async def test_a_recording_has_every_turns_trace_and_its_gaps(tmp_path):
    with Agent([*SEEN, TOP], SEEN) as agent:
        target = traced(agent.url, agent.port, 0.3)
        await cueline.run_async(scenario(["Contains\nDone"], ["Contains\nDone"]), target, record=str(tmp_path))
    report = await cueline.run_async(scenario([NO_CANCEL], [NO_CANCEL]), target, replay=str(tmp_path))
    assert [each.outcome for each in verdicts(report.scenarios[0])] == ["passed", "error"]
