"""A2A against a server on a2a-sdk, in both versions, with and without streaming."""

import asyncio
from contextlib import suppress

import pytest
from a2a.helpers.proto_helpers import new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette

from tests.support.asgi import serving_asgi
from tests.support.protocols import IMAGES, error_of, play, replies, target, texts

pytestmark = pytest.mark.extras


class Shop(AgentExecutor):
    def __init__(self):
        self.messages = []

    async def execute(self, context, queue):
        self.messages.append(context.message)
        said = context.get_user_input()
        if said == "hello":
            await queue.enqueue_event(new_text_message("Hello.", context_id=context.context_id))
            return
        if context.current_task is None:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)

        def message(text):
            return task.new_agent_message([new_text_part(text)])

        await task.start_work(message("One moment."))
        match said.split():
            case ["refund"]:
                await task.add_artifact([new_text_part("I can refund it.")], artifact_id="draft")
                await task.requires_input(message("Which order?"))
            case ["again"]:
                await task.requires_input(message("Which order?"))
            case ["data"]:
                await task.add_artifact([new_data_part({"status": "ok"})])
                await task.complete()
            case ["silent"]:
                await task.complete()
            case ["crash"]:
                raise RuntimeError("the database is down")
            case ["end", ending]:
                await task.add_artifact([new_text_part("Refunded.")])
                with suppress(AttributeError):
                    await getattr(task, ending)(message("No luck."))
            case _:
                await task.add_artifact([new_text_part("Refun")], artifact_id="answer")
                await asyncio.sleep(0)
                await task.add_artifact([new_text_part(f"ded {said}.")], artifact_id="answer", append=True)
                await task.complete()

    async def cancel(self, context, queue):
        raise NotImplementedError


@pytest.fixture(scope="module")
def server():
    app, shop = Starlette(), Shop()
    with serving_asgi(app) as url:
        for version in ("1.0", "0.3"):
            interface = AgentInterface(url=f"{url}/{version}/rpc", protocol_binding="JSONRPC", protocol_version=version)
            card = AgentCard(
                name="Shop", supported_interfaces=[interface], capabilities=AgentCapabilities(streaming=True)
            )
            handler = DefaultRequestHandler(agent_executor=shop, task_store=InMemoryTaskStore(), agent_card=card)
            app.routes.extend(create_agent_card_routes(card, card_url=f"/{version}/.well-known/agent-card.json"))
            app.routes.extend(create_jsonrpc_routes(handler, f"/{version}/rpc", enable_v0_3_compat=version == "0.3"))
        yield url, shop


@pytest.fixture(params=["1.0", "0.3"])
def version(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["stream", "whole"])
def stream(request):
    return request.param


@pytest.fixture
def agent(server, version, stream):
    server[1].messages.clear()
    return target(f"a2a:{server[0]}/{version}", stream=stream)


async def test_each_turn_has_only_what_the_agent_added(agent, server, stream):
    result = await play(agent, "hello", "refund", "again", "A-42", "A-42", "data")
    assert texts(result) == [
        "Hello.",
        "I can refund it.\nWhich order?",
        "Which order?",
        "Refunded A-42.",
        "Refunded A-42.",
        '{"status": "ok"}',
    ]
    sent = server[1].messages
    assert len({message.context_id for message in sent}) == 1
    assert sent[1].task_id == sent[2].task_id == sent[3].task_id != sent[4].task_id
    for reply in replies(result):
        assert (reply.tool_calls, reply.usage, reply.first_token is not None) == (None, None, stream)


@pytest.mark.parametrize(
    ("ending", "error"),
    [("failed", "failed"), ("cancel", "was canceled"), ("reject", "rejected"), ("requires_auth", "sign in")],
)
async def test_a_task_that_did_not_succeed_is_an_error_that_quotes_it(agent, ending, error):
    said = error_of(await play(agent, f"end {ending}"))
    assert error in said and "Refunded." in said and "No luck." in said


async def test_a_crash_is_an_error(agent):
    assert "error" in (said := error_of(await play(agent, "crash"))) or "failed" in said


async def test_a_task_that_is_left_working_is_unfinished(agent):
    said = error_of(await play(agent, "end never", timeout=0.5))
    assert "still 'working'" in said or "timed out" in said


async def test_progress_messages_and_history_are_no_answer(agent):
    result = await play(agent, "silent")
    assert texts(result) == [None] and result.outcome != "passed"


async def test_images_arrive(agent, server):
    await play(agent, IMAGES)
    images = [part for part in server[1].messages[0].parts if part.media_type == "image/png"]
    assert (images[0].raw, images[1].url) == (b"hi", "https://images.test/b.png")
