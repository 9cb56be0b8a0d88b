"""What holds in every framework for an agent that serves as a tool."""

import asyncio

from tests.support.chat_server import Response
from tests.targets.frameworks.contract import Contract, Say, ask, converse, opened, refund


def names(reply):
    return [call.name for call in reply.tool_calls]


class SubAgentContract:
    """A subclass has `build(server, *tools)`, and `billing(server)`: an agent with `refund`, as a tool."""

    parameter = "task"
    server, script, heard, transcript = Contract.server, Contract.script, Contract.heard, Contract.transcript
    response = Contract.response

    def answer(self, request, say):
        return response(request) if callable(response := self.response(say)) else response

    def script_steps(self, server, *steps):
        """A step is a reply's text, or one call."""
        self.script(server, *(each if isinstance(each, str) else Say(calls=[each]) for each in steps))

    async def test_its_calls_follow_the_call_that_led_to_them(self, server):
        inner = [("refund", {"order_id": "A"}, "c1"), ("refund", {"order_id": "B"}, "c2"), "Refunded"]
        last = ("refund", {"order_id": "C"}, "c2")
        self.script_steps(server, ("billing", {self.parameter: "Go"}, "c1"), *inner, last, "Done")
        reply = await ask(self.build(server, self.billing(server), refund), "Hi")
        assert [(call.name, call.arguments, call.result) for call in reply.tool_calls] == [
            ("billing", {self.parameter: "Go"}, "Refunded"),
            *(("refund", {"order_id": order}, f"refunded {order}") for order in "ABC"),
        ]
        assert reply.text == "Done"

    async def test_its_calls_are_reported_when_it_fails_afterwards(self, server):
        self.script_steps(server, ("billing", {self.parameter: "Go"}, "c1"), ("refund", {"order_id": "A"}, "c2"))
        server.script.append(Response(400, {"error": {"message": "out of cheese"}}))
        self.script(server, "Sorry")
        reply = await ask(self.build(server, self.billing(server)), "Hi")
        assert (reply.text, names(reply), reply.tool_calls[1].result) == ("Sorry", ["billing", "refund"], "refunded A")

    async def test_its_calls_stay_out_of_the_outer_history(self, server):
        steps = (
            ("billing", {self.parameter: "Go"}, "c1"),
            ("refund", {"order_id": "A"}, "c2"),
            "Refunded",
            "Done",
            "Bye",
        )
        self.script_steps(server, *steps)
        reply = await ask(self.build(server, self.billing(server)), "Hi", "Thanks")
        assert reply.tool_calls == []
        assert [text for role, text in self.transcript(server.requests[-1]) if role == "tool"] == ["Refunded"]

    async def test_overlapping_runs_and_calls_keep_their_own(self, server):
        everyone = asyncio.Barrier(4)

        async def answer(request):
            (_, text), *rest = self.transcript(request)
            if len(text) == 1:
                calls = [("billing", {self.parameter: text + n}, f"c{n}") for n in "12"]
                return self.answer(request, Say("Done") if rest else Say(calls=calls))
            await asyncio.wait_for(everyone.wait(), 30)
            return self.answer(request, Say("Refunded") if rest else Say(calls=[("refund", {"order_id": text}, "c1")]))

        server.default = answer
        async with opened(self.build(server, self.billing(server))) as target:
            runs = await asyncio.gather(*(converse(target, name) for name in "ab"))
        assert [[call.result for call in reply.tool_calls] for (reply,) in runs] == [
            ["Refunded", f"refunded {name}1", "Refunded", f"refunded {name}2"] for name in "ab"
        ]
