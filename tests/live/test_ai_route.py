"""`aisdk:` against a route on the `ai` package. It needs node and npm."""

import shutil
import subprocess
from pathlib import Path

import pytest

import cueline
from tests.support import shop
from tests.support.chat_server import ChatServer, Response, Stream, chunk, tool_call
from tests.support.protocols import error_of, play, replies, target, texts, warnings_of


@pytest.fixture(scope="module")
def model():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module")
def spec(model, pytestconfig):
    folder = pytestconfig.rootpath / ".cache" / "ai_route"
    shutil.copytree(Path(__file__).with_name("ai_route"), folder, dirs_exist_ok=True)
    subprocess.run([shutil.which("npm") or "npm", "install", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
    with subprocess.Popen(["node", "route.js", model.base_url], cwd=folder, stdout=subprocess.PIPE) as route:
        try:
            yield f"aisdk:http://127.0.0.1:{int(route.stdout.readline())}/api/chat"
        finally:
            route.terminate()


def calling(name):
    call = tool_call(name, {"order_id": "A-42"}) | {"index": 0}
    return Stream([chunk(content="Let me check"), chunk(tool_calls=[call]), chunk("tool_calls"), "[DONE]"])


def saying(text, reason="stop"):
    return Stream([chunk(content=text), chunk(reason), "[DONE]"])


@pytest.mark.parametrize(("fault", "failed"), [(None, set()), *((key, {name}) for key, name in shop.FAULTS.items())])
async def test_the_shared_scenario(spec, model, fault, failed):
    model.default = shop.model(fault)
    assert shop.failed_checks(await cueline.run_async(cueline.load(shop.SCENARIO), spec)) == failed


async def test_a_route_that_stops_after_one_step_gives_no_answer(spec, model):
    model.default = calling("find_order")
    played = await play(target(spec), options={"steps": 1})
    assert played.outcome != "passed" and "Let me check" in warnings_of(played)
    assert replies(played)[0].tool_calls[0].result == {"status": "delivered"}


async def test_the_chat_goes_on_after_an_open_approval(spec, model):
    model.script = [calling("pay"), saying("Fine")]
    first, second = replies(await play(target(spec, final_tools=["pay"]), "Pay", "Never mind"))
    assert not first.tool_calls[0].has_result and second.text == "Fine"


async def test_a_model_that_fails_or_is_cut_off(spec, model):
    model.script = [Response(500), Stream([chunk(content="Done")], hang_up=True), saying("Do", "length")]
    assert "sent an error" in error_of(await play(target(spec)))
    assert "cannot connect" not in error_of(await play(target(spec)))
    assert replies(await play(target(spec)))[0].ending == "cut_off"


async def test_a_route_that_sends_no_finish(spec, model):
    model.default = saying("Done")
    assert "no 'finish'" in error_of(await play(target(spec), options={"sendFinish": False}))
    assert texts(await play(target(spec, done=False), options={"sendFinish": False})) == ["Done"]
