"""One SDK agent that can do everything, and the means to talk to it."""

import asyncio

from microsoft_agents.activity import Activity, Attachment, CardAction, InvokeResponse, SuggestedActions
from microsoft_agents.hosting.core import ClaimsIdentity

from cueline.model import messages
from tests.support.activity_agents import sdk_app

CARD = "application/vnd.microsoft.card.adaptive"


async def send(session, text=None, **fields):
    return await session.send(messages.Activity(fields | ({"text": text} if text else {})), ())


def kinds(reply):
    return [activity["type"] for activity in reply.activities]


class Showcase:
    def __init__(self):
        self.release = asyncio.Event()
        """Lets the proactive message go."""
        self.background = None
        self.seen = []
        self.app = sdk_app(self._configure)

    def _configure(self, agent):
        @agent.activity("message")
        async def message(context, state):
            self.seen.append(context.activity)
            command = (context.activity.text or "").split(" ")[0]
            await getattr(self, f"on_{command}", self.on_echo)(context, state)

        @agent.activity("conversationUpdate")
        async def joined(context, state):
            activity = context.activity
            names = {activity.recipient.id: "me", activity.from_property.id: "you"}
            await context.send_activity(" ".join(names.get(member.id, member.id) for member in activity.members_added))

        @agent.activity("invoke")
        async def invoke(context, state):
            if context.activity.name == "crash":
                raise ValueError("no such action")
            if context.activity.name == "answer":
                await context.send_activity("Working.")
                answer = InvokeResponse(status=context.activity.value["status"], body={"total": 3})
                await context.send_activity(Activity(type="invokeResponse", value=answer))

    async def on_echo(self, context, state):
        await context.send_activity(f"echo: {context.activity.text}")

    async def on_book(self, context, state):
        await context.send_activities([Activity(type="typing")])
        await context.send_activity("Booked.")
        await context.send_activity("Anything else?")

    async def on_card(self, context, state):
        card = Attachment(content_type=CARD, content={"type": "AdaptiveCard"})
        actions = SuggestedActions(to=[], actions=[CardAction(type="imBack", title="Yes", value="yes")])
        await context.send_activity(Activity(type="message", attachments=[card], suggested_actions=actions))

    async def on_edit(self, context, state):
        draft, mistake, _ = [await context.send_activity(text) for text in ("Draft", "Mistake", "Bye")]
        await context.update_activity(Activity(type="message", id=draft.id, text="Final"))
        await context.delete_activity(mistake.id)

    async def on_stream(self, context, state):
        stream = context.streaming_response
        stream._interval = 0  # The SDK's pause after each activity.
        stream.queue_informative_update("Thinking")
        stream.queue_text_chunk("Roses ")
        await stream.wait_for_queue()
        if context.activity.text == "stream":
            stream.queue_text_chunk("are red")
            await stream.end_stream()

    async def on_crash(self, context, state):
        raise ValueError("out of lamps")

    async def on_ids(self, context, state):
        await context.send_activity(f"{context.activity.from_property.id} in {context.activity.conversation.id}")

    async def on_remind(self, context, state):
        continuation = context.activity.get_conversation_reference().get_continuation_activity()

        async def remind(later):
            if context.activity.text == "remind badly":
                raise ValueError("no clock")
            await later.send_activity("Reminder!")

        async def wait_and_remind():
            await self.release.wait()
            await context.adapter.continue_conversation_with_claims(ClaimsIdentity({}, False), continuation, remind)

        self.background = asyncio.create_task(wait_and_remind())
        await context.send_activity("Will do.")

    async def on_remember(self, context, state):
        for memory in (state.conversation, state.user):
            memory.set_value("words", [*memory.get_value("words", list), context.activity.text.split(" ")[1]])
            await context.send_activity(",".join(memory.get_value("words", list)))
