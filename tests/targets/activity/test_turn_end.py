"""Agents that answer the POST before their turn has run, as those on the .NET SDK do."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

import cueline
from cueline.m365 import AgentClient, ResponseClient
from cueline.targets import ActivityTarget, TargetError
from cueline.targets.activity import turn_end
from tests.support.activity_agents import plain_app, sdk_app, serving
from tests.targets.activity.agents import send
from tests.targets.activity.test_wire import say

NO_MESSAGE = """
test:
  - {type: input, activity: {type: message, text: hi}}
  - {type: assertion, quantifier: none, activity: {type: message}}
"""


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(turn_end, "_SHORT_WAIT", 0.3)


@asynccontextmanager
async def queuing(*steps, status=202, server="Kestrel"):
    """Serves an agent whose steps are texts, pauses, or the fields of an activity."""
    turns = []

    async def turn(activity):
        for step in steps:
            if isinstance(step, float):
                await asyncio.sleep(step)
            else:
                await (say(http, activity, None, **step) if isinstance(step, dict) else say(http, activity, step))

    async def messages(request):
        turns.append(asyncio.create_task(turn(await request.json())))
        return web.Response(status=status, headers={"Server": server})

    async with aiohttp.ClientSession() as http, serving(plain_app(messages)) as url:
        yield url
        for each in turns:
            each.cancel()
        await asyncio.gather(*turns, return_exceptions=True)


async def turn_with(url, **settings):
    [result] = (await cueline.run_async(cueline.parse(NO_MESSAGE, "yaml"), ActivityTarget(url, **settings))).scenarios
    return result.outcome, result.runs[0].turns[0].reply


@pytest.mark.parametrize(
    ("status", "server", "delay"),
    [(202, "Kestrel", 0.0), (202, "nginx", 0.4), (200, "Microsoft-IIS/10.0", 0.4), (202, "Python/3.12 aiohttp", 0.05)],
)
async def test_early_silence_does_not_pass_a_prohibition(status, server, delay):
    async with queuing(delay, "One", 0.02, "Two", status=status, server=server) as url:
        outcome, reply = await turn_with(url)
    assert (outcome, reply.text) == ("failed", "One\nTwo")


async def test_typing_or_the_quiet_period_keeps_the_turn_open():
    async with queuing(0.02, "One", {"type": "typing"}, 0.4, "Two") as url:
        assert (await turn_with(url))[1].text == "One\nTwo"
    async with queuing("One", 0.4, "Two") as url:
        assert (await turn_with(url, quiet_period=0.8))[1].text == "One\nTwo"


async def test_lasting_silence_passes_and_endless_talk_is_an_error(monkeypatch):
    monkeypatch.setattr(turn_end, "_LONG_WAIT", 0.05)
    async with queuing() as url:
        assert (await turn_with(url))[0] == "passed"
    async with queuing(*["More", 0.01] * 999) as url:
        report = await cueline.run_async(cueline.parse(NO_MESSAGE, "yaml"), ActivityTarget(url), timeout=0.4)
    assert "still sending" in report.scenarios[0].runs[0].turns[0].error


async def test_a_recording_holds_the_queued_replies(tmp_path):
    scenarios = cueline.parse("## [USER]\nhi\n## [AGENT]\n### CHECK Contains\nTwo\n")
    async with queuing(0.02, "One", "Two") as url:
        await cueline.run_async(scenarios, f"activity:{url}", record=str(tmp_path))
    report = await cueline.run_async(scenarios, f"activity:{url}", replay=str(tmp_path))
    assert report.scenarios[0].outcome == "passed"


async def test_the_m365_client_waits_too():
    async with queuing(0.05, "One", "Two") as url, ResponseClient("127.0.0.1", 0) as replies:
        await AgentClient(url).send_activity("hi")
        assert [each.text for each in await replies.pop()] == ["One", "Two"]


async def test_a_python_agent_that_has_replied_is_never_waited_for(connect, monkeypatch):
    def configure(agent):
        @agent.message("hi")
        async def greet(context, state):
            await context.send_activity("Hello")

    monkeypatch.setattr(turn_end, "_SHORT_WAIT", 999)
    monkeypatch.setattr(turn_end, "_LONG_WAIT", 999)
    session = await connect(sdk_app(configure))
    async with asyncio.timeout(30):
        assert [(await send(session, text)).text for text in ("hi", "unhandled")] == ["Hello", None]


def streaming(*events, end=""):
    async def messages(request):
        assert (await request.json())["deliveryMode"] == "stream"
        text = "".join(f"event: {name}\r\ndata: {json.dumps(data)}\r\n\r\n" for name, data in events)
        return web.Response(text=text + end, content_type="text/event-stream", headers={"Server": "Kestrel"})

    return plain_app(messages)


async def test_the_delivery_mode_stream(connect):
    events = [("activity", {"type": "message", "text": text}) for text in ("One", "Two")]
    session = await connect(streaming(*events, ("invokeResponse", {"status": 412, "body": 3})), delivery_mode="stream")
    reply = await send(session, type="invoke", name="pay")
    assert (reply.text, reply.response) == ("One\nTwo", {"status": 412, "body": 3})
    session = await connect(streaming(*events, end='event: activity\r\ndata: {"ty'))
    with pytest.raises(TargetError, match="ended early"):
        await send(session, "hi", deliveryMode="stream")


async def test_the_javascript_sdks_crash_is_an_error_without_its_trace():
    async with queuing("The agent encountered an error or bug.") as url:
        assert (await turn_with(url, channel="msteams"))[0] == "error"
