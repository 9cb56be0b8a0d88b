"""AG-UI and the UI message stream against pydantic-ai's adapters."""

import json

import pytest
from ag_ui.core import StateSnapshotEvent
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, RunContext, ToolReturn
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui import StateDeps
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.routing import Route

from tests.support.asgi import serving_asgi
from tests.support.protocols import IMAGES, error_of, play, replies, target, texts, warnings_of

pytestmark = pytest.mark.extras


class Cart(BaseModel):
    items: list[str] = []


async def model(messages, info):
    """Calls the tool that the user names, and otherwise lists the conversation that it got."""
    parts = [part for message in messages for part in message.parts]
    last = parts[-1]
    if last.part_kind == "user-prompt" and str(last.content).startswith("call "):
        yield "Let me see."
        yield {1: DeltaToolCall(last.content.split()[1], '{"item"', tool_call_id=f"call{len(parts)}")}
        yield {1: DeltaToolCall(json_args=': "lamp"}')}
    elif last.part_kind == "tool-return":
        yield "Got "
        yield last.model_response_str()
    elif last.content == "crash":
        yield "All is well"
        raise RuntimeError("the model is down")
    elif isinstance(last.content, list):
        yield json.dumps([each if isinstance(each, str) else each.media_type for each in last.content])
    else:
        yield " ".join(part.part_kind for part in parts)


agent = Agent(FunctionModel(stream_function=model), deps_type=StateDeps[Cart], output_type=[str, DeferredToolRequests])


@agent.tool
def add(context: RunContext[StateDeps[Cart]], item: str) -> ToolReturn:
    cart = context.deps.state
    cart.items.append(item)
    return ToolReturn("added", metadata=[StateSnapshotEvent(snapshot=cart.model_dump())])


@agent.tool_plain(requires_approval=True)
def pay(item: str) -> str:
    return "paid"


@agent.tool
def stop(context: RunContext[StateDeps[Cart]], item: str) -> str:
    context.cancel()
    return "stopped"


@pytest.fixture(scope="module")
def url():
    async def agui(request):
        return await AGUIAdapter.dispatch_request(request, agent=agent, deps=StateDeps(Cart()), include_usage=True)

    async def aisdk(request):
        return await VercelAIAdapter.dispatch_request(request, agent=agent, deps=StateDeps(Cart()), sdk_version=6)

    routes = [Route(f"/{each.__name__}", each, methods=["POST"]) for each in (agui, aisdk)]
    with serving_asgi(Starlette(routes=routes)) as url:
        yield url


@pytest.fixture(params=["agui", "aisdk"])
def either(request, url):
    return target(f"{request.param}:{url}/{request.param}")


@pytest.fixture
def agui(url):
    return target(f"agui:{url}/agui")


async def test_calls_results_and_history(either):
    first, second = replies(await play(either, "call add", "list"))
    assert first.text == "Let me see.\nGot added" and first.first_token is not None
    assert [(call.name, call.arguments, call.result) for call in first.tool_calls] == [
        ("add", {"item": "lamp"}, "added")
    ]
    assert (second.text, second.tool_calls) == ("user-prompt text tool-call tool-return text user-prompt", [])


async def test_an_image_arrives(either):
    (said,) = texts(await play(either, IMAGES))
    assert json.loads(said).count("image/png") == 2


async def test_a_crash_after_some_text_is_an_error(either):
    assert "the model is down" in error_of(await play(either, "crash"))


async def test_a_cancelled_run_is_an_error(either):
    assert "cancelled" in error_of(await play(either, "call stop"))


async def test_an_interrupt_is_an_error(agui):
    assert "Approve pay" in error_of(await play(agui, "call pay"))


async def test_an_open_approval_has_no_result_and_the_chat_can_go_on(url):
    played = await play(target(f"aisdk:{url}/aisdk"), "call pay")
    assert played.outcome != "passed" and "'pay'" in warnings_of(played)
    first, second = replies(await play(target(f"aisdk:{url}/aisdk", final_tools=["pay"]), "call pay", "list"))
    assert not first.tool_calls[0].has_result and second.text.endswith("user-prompt")


async def test_state_lasts_from_turn_to_turn(agui):
    first, second = replies(await play(agui, "call add", "call add"))
    assert (first.state, second.state) == ({"items": ["lamp"]}, {"items": ["lamp", "lamp"]})
    assert first.usage.output_tokens > 0


async def test_canned_tools_run_on_the_client(agui):
    front = "tools: [{name: find, parameters: {item: string}, results: [shelf 3, {error: Offline}]}, {name: show}]"
    played = await play(agui, "call find", "call find", "call show", "list", front=front)
    found, failed, shown, _ = replies(played)
    assert (found.text, found.tool_calls[0].result) == ("Let me see.\nGot shelf 3", "shelf 3")
    assert "Offline" in failed.text and failed.tool_calls[0].result == {"error": "Offline"}
    assert not shown.tool_calls[0].has_result
    assert (played.outcome, played.warnings) == ("passed", ())
