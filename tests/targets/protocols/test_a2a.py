"""A2A cards and responses that the SDK's server does not give."""

import pytest

from cueline.targets import TargetError
from cueline.targets.protocols.a2a_card import trusted_address
from tests.support.chat_server import ChatServer, Response, Stream
from tests.support.protocols import error_of, play, target, texts


def card(url="/rpc", streaming=False, **interface):
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0", **interface}
    return Response(body={"supportedInterfaces": [interface], "capabilities": {"streaming": streaming}})


def task(state, *, id="t", message=None, **artifacts):
    status = {
        "state": f"TASK_STATE_{state}",
        "message": message and {"role": "ROLE_AGENT", "parts": [{"text": message}]},
    }
    listed = [{"artifactId": key, "parts": [{"text": text} for text in parts]} for key, parts in artifacts.items()]
    return {"id": id, "contextId": "c", "status": status, "artifacts": listed}


def answer(**result):
    return Response(body={"jsonrpc": "2.0", "id": 1, "result": result})


DONE = answer(task=task("COMPLETED", a=["Done"]))


@pytest.mark.parametrize(
    ("response", "error"),
    [
        (Response(body={"error": {"code": -32004, "message": "It has ended"}}), "It has ended"),
        (Stream([{"result": {"task": task("WORKING", a=["Do"])}}, {"error": {"message": "Oh no"}}]), "Oh no"),
        (Stream([{"result": {"task": task("WORKING", a=["Do"])}}], hang_up=True), "no whole answer"),
        (Stream([]), "neither a task nor a message"),
        (Stream(['{"result": {"ta']), "not a JSON object"),
        (answer(text="Done"), "neither a task nor a message"),
        (answer(task={"id": "t", "status": "completed"}), "'status' is missing or has the wrong type"),
        (answer(message={"role": "ROLE_USER", "parts": [{"text": "Hi"}]}), "did not finish"),
    ],
)
async def test_a_broken_answer_is_an_error(loopback, response, error):
    loopback.script = [card(streaming=True), response]
    assert error in error_of(await play(target(f"a2a:{loopback.url}")))


async def test_an_unfinished_task_is_polled_and_only_a_poll_is_sent_again(loopback):
    busy = Response(503, headers={"Retry-After": "0"})
    working = task("WORKING", message="One moment")
    loopback.script = [card(tenant="eu"), answer(task=working), busy, answer(**task("COMPLETED", a=["Done"])), busy]
    result = await play(target(f"a2a:{loopback.url}"), "One", "Two", options={"plan": "gold"})
    assert result.runs[0].turns[0].reply.text == "Done" and "not sent again" in error_of(result)
    _, first, _, poll, _ = loopback.requests
    assert (first.headers["A2A-Version"], first.json["params"]["metadata"]) == ("1.0", {"plan": "gold"})
    assert (poll.json["method"], poll.json["params"]) == ("GetTask", {"id": "t", "tenant": "eu"})


async def test_what_earlier_turns_left_in_a_task_is_not_counted(loopback):
    asking = task("INPUT_REQUIRED", message="Which?", a=["Old"])
    ended = task("COMPLETED", message="Which?", a=["Old", "New"])
    copied = task("COMPLETED", id="u", a=["Old", "New"], b=["Third"])
    events = [{"result": {"task": each}} for each in (asking, ended)]
    loopback.script = [card(streaming=True), answer(task=asking), Stream(events), answer(task=copied)]
    assert texts(await play(target(f"a2a:{loopback.url}"), "1", "2", "3")) == ["Old\nWhich?", "New", "Third"]


@pytest.mark.parametrize(
    ("id", "message", "expected"), [("t", None, None), ("t", "New", "New"), ("u", "New", "New"), ("u", None, "Done")]
)
async def test_the_same_artifact_counts_again_only_as_all_that_a_new_task_says(loopback, id, message, expected):
    loopback.script = [card(), DONE, answer(task=task("COMPLETED", id=id, message=message, a=["Done"]))]
    assert texts(await play(target(f"a2a:{loopback.url}"), "1", "2")) == ["Done", expected]


async def test_a_card_of_version_0_3_is_read_once(loopback):
    interfaces = [{"url": f"{loopback.url}/rpc", "transport": "JSONRPC"}]
    old = {
        "url": "host:1",
        "preferredTransport": "GRPC",
        "additionalInterfaces": interfaces,
        "protocolVersion": "0.3.0",
    }
    parts = [{"kind": "text", "text": "Hm", "metadata": {"adk_thought": True}}, {"kind": "text", "text": "Hi"}]
    loopback.script, loopback.default = [Response(body=old)], answer(kind="message", role="agent", parts=parts)
    assert texts(await play(target(f"a2a:{loopback.url}/my/card.json"), runs=3)) == ["Hi"]
    assert [request.path for request in loopback.requests] == ["/my/card.json", "/rpc", "/rpc", "/rpc"]
    sent = loopback.requests[1]
    assert (sent.json["method"], sent.json["params"]["configuration"]) == ("message/send", {"blocking": True})
    assert "A2A-Version" not in sent.headers


@pytest.mark.parametrize(
    ("response", "error"),
    [
        (Response(404), "no agent card at"),
        (Response(body={"name": "Shop"}), "not an A2A agent card"),
        (card(protocolBinding="GRPC"), "over JSON-RPC"),
        (card(protocolVersion="2.0"), "1.0 and 0.3"),
        (card(url="file:///rpc"), "no usable address"),
    ],
)
async def test_a_card_that_cannot_be_used_says_why(loopback, response, error):
    loopback.script = [response]
    assert error in error_of(await play(target(f"a2a:{loopback.url}")))


async def test_headers_follow_a_card_to_another_host_only_if_allowed(loopback):
    spec, headers = f"a2a:{loopback.url}", {"X-Api-Key": "not-a-real-key"}
    with ChatServer(default=DONE) as other:
        loopback.default = lambda request: DONE if request.json else card(other.url)
        assert f'allow_hosts = ["{other.url}"]' in error_of(await play(target(spec, headers=headers)))
        assert texts(await play(target(spec, headers=headers, endpoint=f"{loopback.url}/rpc"))) == ["Done"]
        assert not other.requests
        assert texts(await play(target(spec, headers=headers, allow_hosts=[other.url]))) == ["Done"]
        assert other.requests[0].headers["X-Api-Key"] == "not-a-real-key"


@pytest.mark.parametrize(
    ("card_url", "address", "allowed", "expected"),
    [
        ("https://a.test/c", "https://A.test:443/rpc", [], "https://a.test/rpc"),
        ("http://a.test/c", "https://a.test/rpc", [], "https://a.test/rpc"),
        ("http://127.0.0.1:9/c", "http://localhost:9/", [], "http://127.0.0.1:9/"),
        ("http://a.test:9/c", "http://0.0.0.0:9/", [], "http://a.test:9/"),
        ("https://a.test/c", "https://b.test:8/", ["B.test"], "https://b.test:8/"),
        ("https://a.test/c", "http://a.test/", ["http://a.test"], "http://a.test/"),
        ("https://a.test/c", "http://a.test/", ["a.test"], None),
        ("https://a.test/c", "https://a.test:8/", [], None),
        ("https://a.test/c", "//b.test/", [], None),
        ("https://a.test/c", "https://a.test.b.test/", ["a.test"], None),
        ("https://a.test/c", "https://a.test@b.test/", [], None),
        ("https://a.test/c", "https://b.test\\@a.test/", [], None),
        ("https://a.test/c", "https://[", [], None),
        ("http://a.test:9/c", "http://localhost:9/", [], None),
    ],
)
def test_which_addresses_are_trusted(card_url, address, allowed, expected):
    if expected:
        assert trusted_address(address, card_url, allowed) == expected
    else:
        with pytest.raises(TargetError, match="'endpoint'"):
            trusted_address(address, card_url, allowed)
