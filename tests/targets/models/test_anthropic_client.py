import sys
import warnings
from pathlib import Path

import anthropic
import pytest

from cueline.model.messages import Message, Usage
from cueline.support.errors import TargetError, UsageError
from cueline.targets.models.anthropic_client import AnthropicTarget
from cueline.targets.specs import make_target
from tests.targets.frameworks.contract import ModelContract, Say, ask, refund, user
from tests.targets.frameworks.sdk_contract import SdkContract, failure
from tests.targets.frameworks.sdk_rigs import AnthropicWire, Blocking, with_model

pytestmark = pytest.mark.extras


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


class TestClient(AnthropicWire, SdkContract, ModelContract):
    def build(self, server):
        return with_model(anthropic.AsyncAnthropic(base_url=server.url, api_key=self.key))

    async def test_a_model_must_be_named(self, server):
        with pytest.raises(UsageError, match="which model"):
            await ask(anthropic.AsyncAnthropic(base_url=server.url, api_key=self.key).messages, "Hi")

    async def test_the_default_limit_is_lowered_where_the_sdk_refuses_it(self, server):
        self.script(server, "Hello")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            await ask(self.build(server), "Hi", options={"model": "claude-opus-4-0"})
        assert [request.json["max_tokens"] for request in server.requests] == [4096]


class TestSyncClient(Blocking, AnthropicWire, SdkContract, ModelContract):
    def build(self, server):
        return with_model(anthropic.Anthropic(base_url=server.url, api_key=self.key))


class TestSpec(AnthropicWire, SdkContract, ModelContract):
    def build(self, server):
        return make_target("anthropic:m", {"base_url": server.url, "api_key": self.key}, Path())

    async def test_the_variables_are_read_and_only_what_is_required_is_sent(self, server, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", self.key)
        self.script(server, "Hello")
        await ask(AnthropicTarget("m"), "Hi")
        (request,) = server.requests
        assert request.headers["Authorization"] == f"Bearer {self.key}"
        assert request.json | {"messages": None} == {"model": "m", "max_tokens": 16384, "messages": None}

    async def test_a_missing_key_is_named_when_it_opens(self, server):
        target = AnthropicTarget("m", base_url=server.url)
        with pytest.raises(UsageError, match="ANTHROPIC_API_KEY"):
            await ask(target, "Hi")

    async def test_a_missing_sdk_says_what_to_install(self, server, monkeypatch):
        monkeypatch.setitem(sys.modules, "anthropic", None)
        target = self.build(server)
        with pytest.raises(UsageError, match=r"cueline\[anthropic\]"):
            await ask(target, "Hi")

    async def test_options_cannot_name_another_model(self, server):
        with pytest.raises(UsageError, match="'model'"):
            await ask(self.build(server), "Hi", options={"model": "other"})

    async def test_a_large_limit_and_a_system_option_are_kept(self, server):
        self.script(server, "Hello")
        options = {"max_tokens": 64000, "system": "Be brief."}
        await ask(self.build(server), "Hi", history=[Message("system", "Be kind.")], options=options)
        assert (server.requests[0].json["max_tokens"], server.requests[0].json["system"]) == (
            64000,
            "Be brief.\n\nBe kind.",
        )

    async def test_the_default_limit_is_lowered_once_for_a_model_that_refuses_it(self, server):
        too_many = failure(400, "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens")
        server.script.append(too_many)
        self.script(server, "One", "Two")
        await ask(self.build(server), "Hi", "Again")
        assert [request.json["max_tokens"] for request in server.requests] == [16384, 4096, 4096]
        server.script.append(too_many)
        with pytest.raises(TargetError, match="maximum allowed"):
            await ask(self.build(server), "Hi", options={"max_tokens": 16384})

    async def test_a_paused_turn_is_continued(self, server):
        self.script(server, "It is ", "very ", "sunny.")
        for paused in server.script[:2]:
            paused.body["stop_reason"] = "pause_turn"
        reply = await ask(self.build(server), "Weather?")
        assert (reply.text, reply.usage, reply.ending) == ("It is very sunny.", Usage(9, 6), None)
        assert self.transcript(server.requests[2]) == [("user", "Weather?"), ("assistant", "It is very ")]

    async def test_a_turn_that_pauses_for_ever_is_cut_off(self, server):
        server.default = self.response(Say("Hm"))
        server.default.body["stop_reason"] = "pause_turn"
        assert (await ask(self.build(server), "Hi")).ending == "cut_off"

    @pytest.mark.parametrize("reason", ["schema_enforcement_failed", "something_new"])
    async def test_a_failed_or_unknown_ending_is_an_error_and_runs_no_tool(self, server, reason):
        self.script(server, Say("Sure", [("refund", {"order_id": "A"}, "c1")]))
        server.script[0].body["stop_reason"] = reason
        with pytest.raises(TargetError, match=reason):
            await ask(self.with_tools(server, [refund]), "Hi")
        assert len(server.requests) == 1

    async def test_cached_input_counts(self, server):
        self.script(server, Say("Hello", usage=(3, 2)))
        server.script[0].body["usage"] |= {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 10}
        assert (await ask(self.build(server), "Hi")).usage == Usage(113, 2)

    async def test_thinking_goes_back_signed_and_is_not_the_reply(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done")
        thinking = {"type": "thinking", "thinking": "Hm", "signature": "sealed"}
        server.script[0].body["content"].insert(0, thinking)
        assert (await ask(self.with_tools(server, [refund]), "Refund it")).text == "Done"
        assert server.requests[1].json["messages"][1]["content"][0] == thinking

    async def test_an_empty_earlier_reply_is_left_out(self, server):
        self.script(server, "Hello")
        await ask(self.build(server), "Two", history=[user("One"), Message("assistant", "")])
        assert self.transcript(server.requests[0]) == [("user", "OneTwo")]

    async def test_a_tool_message_without_a_call_is_an_error(self, server):
        with pytest.raises(TargetError, match="canned tool"):
            await ask(self.build(server), "Hi", history=[Message("tool", "42")])
