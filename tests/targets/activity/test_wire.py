"""Agents that misbehave in ways that an SDK does not."""

import asyncio
import socket

import aiohttp
import pytest
from aiohttp import web

import cueline
from cueline.project.config import Project
from cueline.support.errors import UsageError
from cueline.support.limits import Limits
from cueline.targets import ActivityTarget, Run, TargetError
from cueline.targets.activity.callbacks import CallbackServer
from cueline.targets.activity.replies import final_text
from tests.support.activity_agents import plain_app, serving
from tests.targets.activity.agents import send

SCENARIO = "# SCENARIO One\n## [USER]\nhi\n## [AGENT]\n### CHECK Not Contains\nsorry\n"


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as client:
        yield client


def scripted(act):
    """An agent that calls `act` with the inputs so far."""
    inputs = []

    async def messages(request):
        inputs.append(await request.json())
        response = await act(inputs)
        return web.Response(status=202) if response is None else response

    return plain_app(messages)


async def say(http, to, text, **fields):
    message = {"type": "message", "text": text, "conversation": to["conversation"], "replyToId": to["id"], **fields}
    async with http.post(f"{to['serviceUrl'].rstrip('/')}/v3/conversations/c/activities", json=message) as response:
        return response.status


async def test_only_an_open_inboxs_own_path_is_served(http):
    async with CallbackServer() as server:

        async def status(url):
            return await say(http, {"serviceUrl": url, "conversation": {}, "id": "1"}, "hi")

        with server.inbox() as inbox:
            assert [await status(url) for url in (f"{server.url}/", f"{server.url}/{'0' * 32}/")] == [404, 404]
            assert inbox.take() == []
            assert await status(inbox.url) == 200
        assert await status(inbox.url) == 404
        with server.inbox(guarded=False) as inbox:
            assert await status(f"{inbox.url}/") == 200


async def test_only_answers_to_this_input_make_its_text(connect, http):
    async def act(inputs):
        if len(inputs) == 2:
            await say(http, inputs[0], "late")
            await say(http, inputs[1], "elsewhere", conversation={"id": "managers"})
            await say(http, inputs[1], "second")

    session = await connect(scripted(act))
    await send(session, "one")
    reply = await send(session, "two")
    assert (reply.text, [each["text"] for each in reply.activities]) == ("second", ["late", "elsewhere", "second"])


async def test_a_reply_sent_to_another_runs_address_is_not_seen_there(stack, http):
    async def act(inputs):
        await say(http, inputs[-1] | {"serviceUrl": inputs[0]["serviceUrl"]}, inputs[-1]["text"])

    target = await stack.enter_async_context(ActivityTarget(await stack.enter_async_context(serving(scripted(act)))))
    async with target.session(Run()) as first, target.session(Run()) as second:
        assert (await send(first, "one")).text == "one"
        assert (await send(second, "two")).text is None
        assert await first.listen(0, until_more=False) is None


@pytest.mark.parametrize("status", [307, 429, 500, None])
async def test_a_failed_post_is_an_error_and_is_never_sent_again(status):
    posts = []

    async def messages(request):
        posts.append(request)
        if status is None:
            request.transport.close()
        return web.Response(status=status or 200, headers={"Location": "/api/messages", "Retry-After": "0"})

    async with serving(plain_app(messages)) as url:
        report = await cueline.run_async(cueline.parse(SCENARIO), f"activity:{url}", retries=3)
    assert (report.scenarios[0].outcome, len(posts)) == ("error", 1)


async def test_an_agent_in_a_loop_is_stopped(connect, http, monkeypatch):
    monkeypatch.setattr("cueline.active_project.find_default", lambda: Project(None, limits=Limits(activities=20)))

    async def act(inputs):
        while await say(http, inputs[0], "again") == 200:
            pass
        await asyncio.Event().wait()

    with pytest.raises(TargetError, match="Look for a loop"):
        await send(await connect(scripted(act)), "go")


@pytest.mark.parametrize(
    ("activities", "problem"), [([{"type": "typing"}] * 10_001, "more than 10,000"), (["hi"], "not a list of")]
)
async def test_unusable_expected_replies_are_an_error(connect, activities, problem):
    async def act(inputs):
        return web.json_response({"activities": activities})

    with pytest.raises(TargetError, match=problem):
        await send(await connect(scripted(act)), "go", deliveryMode="expectReplies")


async def test_an_unreadable_callback_is_not_passed_over(connect, http):
    async def act(inputs):
        await say(http, inputs[0], "fine")
        await http.post(f"{inputs[0]['serviceUrl']}v3/conversations/c/activities", data="<html>")

    with pytest.raises(TargetError, match="not a JSON activity"):
        await send(await connect(scripted(act)), "go")


async def test_the_callback_address_can_be_set(connect, http):
    async def act(inputs):
        assert inputs[0]["serviceUrl"].startswith(public)
        await say(http, inputs[0], "through")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match="cannot listen"):
            await connect(scripted(act), callback_port=port)
    public = f"http://127.0.0.1:{port}/tunnel/"
    assert (await send(await connect(scripted(act), callback_port=port, public_url=public), "go")).text == "through"


def test_final_text_tells_a_repeated_id_from_a_repeated_stream():
    def message(id, text, **stream):
        return {"type": "message", "id": id, "text": text, "entities": [{"type": "streaminfo", **stream}]}

    assert final_text([message("1", "a"), message("1", "b"), message(None, "c")]) == "a\nb\nc"
    stream = [message("1", "a", streamType="streaming"), message("2", "ab", streamType="final", streamId="s")]
    assert final_text(stream[:1]) is None
    assert final_text([*stream, message("3", "abc", streamType="final", streamId="s")]) == "abc"
    assert final_text([*stream, {"type": "messageUpdate", "id": "s", "text": "new"}]) == "new"
    assert final_text([*stream, {"type": "messageDelete", "id": "2"}]) is None


@pytest.mark.parametrize(
    ("body", "outcome"),
    [(b" <html>Sign in", "error"), (b'{"text": "hel', "error"), (b"OK", "passed"), (b"\xef\xbb\xbf{}", "passed")],
)
async def test_a_page_or_half_a_response_is_no_answer(body, outcome):
    async def act(inputs):
        return web.Response(body=body)

    steps = "test: [{type: input, text: hi}, {type: assertion, quantifier: none, activity: {text: [CONTAINS, error]}}]"
    async with serving(scripted(act)) as url:
        [result] = (await cueline.run_async(cueline.parse(steps, "yaml"), ActivityTarget(url))).scenarios
    assert result.outcome == outcome
    assert ("did not answer with JSON" in str(result.runs[0].turns[0].error)) is (outcome == "error")
