import re

from cueline.model.messages import ToolCall
from cueline.model.tools import Tool
from cueline.targets import OpenAITarget, ToolLoop
from cueline.targets.models.tool_aliases import ToolAliases
from tests.targets.frameworks.contract import ask

NAMES = ["a.b", "a_b", "a/b", "größe", "x" * 64, "x" * 127 + "1", "x" * 127 + "2", "get-stock", "own.tool"]


def test_aliases_are_valid_unique_and_lead_back_to_their_names():
    calls = [ToolCall(name) for name in NAMES]
    aliases = ToolAliases(NAMES, ["own_tool"])
    sent = aliases.calls(calls)
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.name) for call in sent)
    assert len({"own_tool", *(call.name for call in sent)}) == len(NAMES) + 1
    assert [call.name for call in sent if call in calls] == ["a_b", "x" * 64, "get-stock"]
    assert aliases.real_calls(sent) == calls
    assert ToolAliases(NAMES[::-1], ["own_tool"]).calls(calls) == sent


async def test_a_schema_gets_properties_and_a_forced_choice_gets_the_alias(loopback):
    class Server:
        async def __aenter__(self): ...
        async def __aexit__(self, *exception): ...
        async def tools(self):
            return [Tool("shop.ping", "Pings.", {"type": "object"})]

    loopback.script = ["Hello"]
    target = ToolLoop(OpenAITarget("m", base_url=loopback.base_url), [Server()])
    await ask(target, "Hi", options={"tool_choice": {"type": "function", "function": {"name": "shop.ping"}}})
    request = loopback.requests[0].json
    assert request["tools"][0]["function"]["parameters"] == {"type": "object", "properties": {}}
    assert request["tools"][0]["function"]["name"] == request["tool_choice"]["function"]["name"] == "shop_ping"
