"""Every way in which an agent on the real SDK answers."""

import pytest

from cueline.model.messages import Arguments, Image, Message
from cueline.targets import TargetError
from tests.support.activity_agents import sdk_app
from tests.targets.activity.agents import CARD, Showcase, kinds, send

DELIVERIES = pytest.mark.parametrize("mode", ["normal", "expectReplies"])


@pytest.fixture
def agent():
    return Showcase()


@pytest.fixture
async def session(agent, connect):
    return await connect(agent.app)


@DELIVERIES
async def test_all_messages_belong_to_their_turn_and_typing_is_not_text(session, mode):
    reply = await send(session, "book", deliveryMode=mode)
    assert (reply.text, kinds(reply)) == ("Booked.\nAnything else?", ["typing", "message", "message"])
    assert reply.response["status"] == {"normal": 202, "expectReplies": 200}[mode]
    assert (await send(session, "next", deliveryMode=mode)).text == "echo: next"


async def test_a_card_has_no_text(session):
    reply = await send(session, "card")
    assert reply.text is None
    assert reply.activities[0]["attachments"][0]["contentType"] == CARD
    assert reply.activities[0]["suggestedActions"]["actions"][0]["title"] == "Yes"


@DELIVERIES
@pytest.mark.parametrize("status", [200, 401, 412])
async def test_an_invoke_gives_its_status_and_body(session, mode, status):
    reply = await send(session, type="invoke", name="answer", value={"status": status}, deliveryMode=mode)
    assert (reply.text, reply.response) == ("Working.", {"status": status, "body": {"total": 3}})


@DELIVERIES
async def test_an_invoke_that_nothing_answers_is_not_a_success(session, mode):
    assert (await send(session, type="invoke", name="other", deliveryMode=mode)).response["status"] == 501


@pytest.mark.parametrize("conversation", ["c", "19:a/b@thread;x=1", "long" * 50])
async def test_updates_and_deletes_are_applied(session, conversation):
    reply = await send(session, "edit", conversation={"id": conversation})
    assert reply.text == "Final\nBye"
    assert kinds(reply) == ["message"] * 3 + ["messageUpdate", "messageDelete"]
    assert [each["id"] for each in reply.activities[3:]] == [each["id"] for each in reply.activities[:2]]


@pytest.mark.parametrize("channel", ["webchat", "msteams"])
async def test_a_stream_counts_only_once_it_is_final(session, channel):
    reply = await send(session, "stream", channelId=channel)
    assert (reply.text, kinds(reply)) == ("Roses are red", ["typing", "typing", "message"])
    reply = await send(session, "stream half", channelId=channel)
    assert (reply.text, reply.activities[-1]["text"]) == (None, "Roses ")


@DELIVERIES
@pytest.mark.parametrize("fields", [{"text": "crash"}, {"type": "invoke", "name": "crash"}])
async def test_a_crash_is_an_error(session, mode, fields):
    with pytest.raises(TargetError, match=r"the agent crashed.*(out of lamps|no such action)"):
        await send(session, **fields, deliveryMode=mode, channelId="webchat")


@DELIVERIES
async def test_a_proactive_message_joins_the_latest_turn(agent, session, mode):
    await send(session, "remind", deliveryMode=mode)
    assert await session.listen(0.01, until_more=True) is None
    agent.release.set()
    assert (await session.listen(600, until_more=True)).text == "Will do.\nReminder!"
    await agent.background
    assert await session.listen(0, until_more=False) is None


async def test_a_late_crash_is_an_error(agent, session):
    await send(session, "remind badly")
    agent.release.set()
    with pytest.raises(TargetError, match="no clock"):
        await session.listen(600, until_more=True)
    await agent.background


async def test_what_arrives_between_turns_is_kept_but_does_not_answer_the_next_input(agent, session):
    await send(session, "remind")
    agent.release.set()
    await agent.background
    reply = await send(session, "next")
    assert [activity["text"] for activity in reply.activities] == ["Reminder!", "echo: next"]
    assert reply.carried == [0]
    assert reply.text == "echo: next"


async def test_ids_are_the_runs_own_on_the_wire_and_as_written_in_replies(agent, session):
    written = {"id": 7, "from": {"id": "ann"}, "conversation": {"id": 5}, "serviceUrl": "http://127.0.0.1:1"}
    reply = await send(session, "ids", **written)
    [activity] = reply.activities
    assert (reply.text, activity["recipient"]["id"], activity["conversation"]["id"]) == ("ann in 5", "ann", "5")
    assert agent.seen[0].from_property.id != "ann"
    assert agent.seen[0].conversation.id != "5"
    assert written["from"] == {"id": "ann"}


async def test_user_ids_can_be_sent_as_written(agent, connect):
    await send(await connect(agent.app, isolate_users=False), "hi", **{"from": {"id": "ann"}})
    assert agent.seen[0].from_property.id == "ann"


async def test_the_agent_still_knows_who_joined(session):
    members = [{"id": "agent"}, {"id": "user"}, {"id": "bo"}]
    assert (await send(session, type="conversationUpdate", membersAdded=members)).text == "me you bo"


async def test_messages_and_arguments_are_inputs(agent, session):
    picture = Image("data:image/png;base64,AAAA", "lamp")
    assert (await session.send(Message("user", ("see", picture)), ())).text == "echo: see"
    [attachment] = agent.seen[0].attachments
    assert (attachment.content_type, attachment.content_url, attachment.name) == ("image/png", picture.url, "lamp")
    assert (await session.send(Arguments({"city": "Oslo"}), ())).text == "echo: city: Oslo"


async def test_an_agent_that_wants_a_token_says_how_to_give_one(connect):
    session = await connect(sdk_app(lambda agent: None, anonymous=False))
    with pytest.raises(TargetError, match=r"HTTP 401.*client_secret"):
        await send(session, "hi")
