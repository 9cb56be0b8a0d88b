"""WebSockets against an aiohttp server."""

import asyncio

import pytest

from cueline import ToolCall, Usage
from cueline.support.errors import UsageError
from tests.support.chat_server import Response, Socket
from tests.support.protocols import error_of, play, replies, target, texts, warnings_of

END = {"type": "end"}
MARKED = {"done": "type == 'end'"}


async def send(socket, frames):
    for frame in frames:
        if callable(frame):
            await frame(socket)
        elif isinstance(frame, bytes):
            await socket.send_bytes(frame)
        else:
            await (socket.send_str if isinstance(frame, str) else socket.send_json)(frame)


@pytest.fixture
def received():
    return []


@pytest.fixture
def chat(loopback, received):
    """Makes a target whose server sends `first` at once, and one list of frames for each input."""

    def make(*turns, first=(), **table):
        async def talk(socket):
            await send(socket, first)
            left = list(turns)
            async for frame in socket:
                received.append(frame.data)
                await send(socket, left.pop(0))

        loopback.default = Socket(talk)
        return target(loopback.url.replace("http", "ws"), **table)

    return make


async def test_each_run_has_one_connection(chat, loopback, received):
    made = chat([{"text": "One"}], [b'{"text": "Two"}'], done="text", body="Say {{message}}")
    played = await play(made, "1", "2", runs=3)
    assert played.outcome == "passed" and texts(played) == ["One", "Two"]
    assert (len(loopback.requests), sorted(received)) == (3, ["Say 1"] * 3 + ["Say 2"] * 3)


async def test_tokens_calls_and_usage_up_to_the_marker(chat):
    call = {"id": "c", "name": "find", "arguments": {"n": 1}, "result": "ok"}
    frames = [{"call": call}, {"text": "Fou"}, {"text": "nd"}, END | {"usage": {"input_tokens": 3, "output_tokens": 1}}]
    (reply,) = replies(await play(chat(frames, tool_calls="call", usage="usage", **MARKED)))
    assert (reply.text, reply.usage, reply.first_token is None) == ("Found", Usage(3, 1), False)
    assert reply.tool_calls == [ToolCall("find", {"n": 1}, result="ok", id="c")]


async def test_raw_text_up_to_done(chat):
    assert texts(await play(chat(["Hel", "lo", "[DONE]"], text="data", stream=True))) == ["Hello"]


async def test_an_echo_can_be_skipped_and_is_otherwise_a_warning(chat):
    frames = [{"sender": "you", "text": "Hi"}, {"sender": "bot", "text": "Hello"}, END]
    played = await play(chat(frames, text="sender == 'bot' && text", **MARKED))
    assert (texts(played), played.warnings) == (["Hello"], ())
    assert "echoes" in warnings_of(await play(chat(frames, **MARKED)))


async def test_an_end_frame_that_repeats_the_text_counts_once(chat):
    pieces = [{"text": "Hel"}, {"text": "lo"}]
    made = chat([*pieces, END | {"text": "Hello"}], [*pieces, END | {"text": "!"}], **MARKED)
    assert texts(await play(made, "1", "2")) == ["Hello", "Hello!"]


async def hang_up(socket):
    socket._req.transport.close()


@pytest.mark.parametrize(
    ("rest", "table", "error"),
    [
        ([{"type": "error", "text": "Sorry"}], MARKED, "Sorry"),
        ([lambda socket: socket.close()], MARKED, "no event matched 'done'"),
        ([lambda socket: socket.close(code=1011, message=b"Crashed")], {"done": False}, "1011 Crashed"),
        ([hang_up], {"quiet_period": 5}, "broke off"),
        ([], MARKED | {"quiet_period": 0.01}, "no event matched 'done'"),
        (['{"text": "x', END], MARKED, "not valid JSON"),
        ([b"\xff", END], MARKED, "cannot read"),
    ],
)
async def test_text_without_a_proper_end_is_an_error(chat, rest, table, error):
    assert error in error_of(await play(chat([{"text": "Done"}, *rest], **table)))


async def test_silence_ends_a_turn_only_if_asked(chat):
    assert "timed out" in error_of(await play(chat([{"text": "Done"}], **MARKED), timeout=0.2))
    frames = [{"type": "typing"}, lambda _: asyncio.sleep(0.1), {"text": "Done"}]
    assert texts(await play(chat(frames, quiet_period=0.02))) == ["Done"]


async def test_a_greeting_and_a_late_frame_are_not_the_reply(chat, received):
    late = [{"text": "One"}, END, lambda _: asyncio.sleep(0.05), {"text": "Late"}]
    first = [lambda _: asyncio.sleep(0.05), {"text": "Welcome", "chat": "c-1"}, END]
    played = await play(chat(late, [{"text": "Two"}, END], first=first, conversation_id="chat", **MARKED), "1", "2")
    assert texts(played) == ["One", "Two"] and all('"c-1"' in frame for frame in received)
    assert "Late" in warnings_of(played) and "Welcome" not in warnings_of(played)


async def test_what_follows_the_last_turn_is_noticed(chat):
    played = await play(chat([{"text": "One"}, END, {"text": "Late"}], **MARKED))
    assert texts(played) == ["One"] and "Late" in warnings_of(played)
    assert "Oh no" in error_of(await play(chat([{"text": "One"}, END, {"error": "Oh no"}], **MARKED)))
    played = await play(chat([{"text": "One"}, END, lambda socket: socket.close(code=1011)], **MARKED))
    assert (played.outcome, played.warnings) == ("passed", ())


async def test_a_slow_greeting_is_awaited_and_pings_are_answered(loopback):
    async def talk(socket):
        socket._autoping = False
        await socket.ping(b"there?")
        assert (await socket.receive()).data == b"there?"
        socket._autoping = True
        await send(socket, [{"text": "Welcome"}, {"type": "ready"}])
        async for _ in socket:
            await socket.send_json({"text": "Hello"})

    loopback.default = Socket(talk)
    made = target(loopback.url.replace("http", "ws"), done="text", greeting="type == 'ready'")
    assert texts(await play(made)) == ["Hello"]


async def test_a_connection_that_closes_between_turns_is_an_error(chat):
    made = chat([{"text": "One"}, lambda socket: socket.close()], done=False)
    assert "must stay open" in error_of(await play(made, "1", "2"))


@pytest.mark.parametrize("frames", [[{"text": "x" * 200}], [{"text": "x"}] * 20], ids=["one", "many"])
async def test_a_reply_has_a_size_limit(chat, monkeypatch, tmp_path, frames):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").write_text("[limits]\nreply_bytes = 100")
    assert "'reply_bytes'" in error_of(await play(chat([*frames, END], **MARKED)))


async def test_a_handshake_is_retried_and_a_plain_page_is_no_socket(chat, loopback):
    loopback.script = [Response(503, headers={"Retry-After": "0"})]
    assert texts(await play(chat([{"text": "Hi"}], done="text"))) == ["Hi"]
    loopback.script = [Response(body="Welcome")]
    assert "not a WebSocket" in error_of(await play(chat(done="text")))


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ({}, "needs 'done'"),
        ({"done": "text", "headers": {"X-Input": "{{message}}"}}, "before any message"),
        ({"done": "text", "greeting": "=="}, "'greeting' must be a JMESPath"),
    ],
)
def test_bad_keys_are_refused(chat, table, error):
    with pytest.raises(UsageError, match=error):
        chat(**table)
