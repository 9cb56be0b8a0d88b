from types import SimpleNamespace

import pytest
from botbuilder.core import ActivityHandler, MessageFactory
from botbuilder.core.teams import TeamsInfo
from botbuilder.integration.aiohttp import CloudAdapter, ConfigurationBotFrameworkAuthentication

from cueline.targets import TargetError
from tests.support.activity_agents import plain_app
from tests.targets.activity.agents import send


class Bot(ActivityHandler):
    async def on_message_activity(self, context):
        if context.activity.text == "crash":
            raise ValueError("out of lamps")
        draft, mistake = [await context.send_activity(text) for text in ("Draft", "Mistake")]
        member = await TeamsInfo.get_member(context, context.activity.from_property.id)
        final = MessageFactory.text(f"Hello, {member.name} ({member.id})")
        final.id = draft.id
        await context.update_activity(final)
        await context.delete_activity(mistake.id)


def bot_app(on_error=None):
    adapter = CloudAdapter(ConfigurationBotFrameworkAuthentication(SimpleNamespace(APP_ID="", APP_PASSWORD="")))
    adapter.on_turn_error = on_error

    async def messages(request):
        return await adapter.process(request, Bot())

    return plain_app(messages)


async def test_replies_updates_deletes_and_member_lookups(connect):
    reply = await send(await connect(bot_app()), "hi", channelData={}, **{"from": {"id": "29:ann", "name": "Ann"}})
    assert (reply.text, reply.response["status"]) == ("Hello, Ann (29:ann)", 201)


async def test_a_crash_with_no_handler_is_http_500(connect):
    reply = await send(await connect(bot_app()), "crash")
    assert (reply.text, reply.response["status"]) == (None, 500)


async def test_a_crash_is_known_by_its_trace_whatever_the_apology(connect):
    async def apologise(context, error):
        await context.send_activity("Sorry!")
        await context.send_trace_activity("on_turn_error Trace", str(error), "error", "TurnError")

    with pytest.raises(TargetError, match=r"crashed.*out of lamps"):
        await send(await connect(bot_app(apologise)), "crash")
