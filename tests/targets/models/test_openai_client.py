import json

import openai
import pytest

from cueline.model.messages import ToolCall
from cueline.support.errors import TargetError, UsageError
from cueline.targets.adapt import as_target
from cueline.targets.models.tool_loop import ModelTarget, ToolLoop
from tests.support.chat_server import Response
from tests.targets.frameworks.contract import ModelContract, Say, ask, refund
from tests.targets.frameworks.sdk_contract import SdkContract
from tests.targets.frameworks.sdk_rigs import NO_TOOLS_IN_CHAT, Blocking, ResponsesWire, with_model

pytestmark = pytest.mark.extras


class ClientContract(SdkContract, ModelContract):
    kind = openai.AsyncOpenAI

    def client(self, server):
        return self.kind(base_url=server.base_url, api_key=self.key)

    def build(self, server):
        return with_model(self.client(server))

    async def test_a_model_must_be_named(self, server):
        with pytest.raises(UsageError, match="which model"):
            await ask(self.client(server), "Hi")
        assert not server.requests

    async def test_only_what_was_asked_for_is_sent(self, server):
        self.script(server, "One", "Two")
        await ask(self.client(server), "Hi", options={"model": "m"})
        await ask(self.client(server), "Hi", options={"model": "m", "top_k": 3})
        first, second = (request.json for request in server.requests)
        assert first.keys() - {"messages", "input"} == {"model"}
        assert second == first | {"top_k": 3}

    async def test_options_cannot_stream(self, server):
        with pytest.raises(UsageError, match="'stream'"):
            await ask(self.build(server), "Hi", options={"stream": True})

    @pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, {"error": {"message": "busy"}}])
    async def test_success_without_a_reply_is_an_error(self, server, body):
        server.default = Response(200, body)
        with pytest.raises(TargetError, match="the server sent no"):
            await ask(self.build(server), "Hi")


class TestChat(ClientContract):
    async def test_the_users_client_is_left_as_it_was(self, server):
        self.script(server, "Hello")
        client = self.client(server)
        await ask(client.chat.completions, "Hi", options={"model": "m"})
        assert (client.max_retries, client.is_closed()) == (2, False)

    async def test_a_whole_client_switches_api_when_tools_are_refused_but_its_chat_does_not(self, server):
        server.script = [NO_TOOLS_IN_CHAT, ResponsesWire().response(Say("Hello")), NO_TOOLS_IN_CHAT]
        assert (await ask(ToolLoop(self.build(server), [refund]), "Hi")).text == "Hello"
        with pytest.raises(TargetError, match="/v1/responses"):
            await ask(ToolLoop(with_model(self.client(server).chat), [refund]), "Hi")
        assert [each.path.rpartition("/")[2] for each in server.requests] == ["completions", "responses", "completions"]

    async def test_an_azure_client_asks_its_deployment(self, server):
        self.script(server, "Hello")
        client = openai.AsyncAzureOpenAI(azure_endpoint=server.url, api_key=self.key, api_version="1")
        await ask(client, "Hi", options={"model": "shop"})
        assert server.requests[0].path == "/openai/deployments/shop/chat/completions"

    def test_other_parts_of_the_sdk_are_no_targets(self, server):
        assert isinstance(as_target(self.client(server).chat), ModelTarget)
        with pytest.raises(UsageError, match="cannot be asked"):
            as_target(self.client(server).embeddings)


class TestSyncChat(Blocking, ClientContract):
    kind = openai.OpenAI


class TestResponses(ResponsesWire, ClientContract):
    def client(self, server):
        return super().client(server).responses

    async def test_reasoning_goes_back_with_the_results(self, server):
        self.script(server, Say(calls=[("refund", {"order_id": "A"}, "c1")]), "Done")
        reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
        server.script[0].body["output"].insert(0, reasoning)
        await ask(ToolLoop(self.build(server), [refund]), "Refund it")
        assert server.requests[1].json["input"][1] == reasoning

    async def test_a_tool_that_the_provider_ran_is_a_call(self, server):
        self.script(server, "Sunny")
        action = {"type": "search", "query": "weather"}
        server.script[0].body["output"].insert(0, {"type": "web_search_call", "id": "ws", "action": action})
        reply = await ask(self.build(server), "Weather?")
        assert (reply.text, reply.tool_calls) == ("Sunny", [ToolCall("web_search", action, id="ws")])

    @pytest.mark.parametrize("status", ["failed", "queued"])
    async def test_an_unfinished_response_is_an_error(self, server, status):
        self.script(server, "Half")
        server.script[0].body["status"] = status
        with pytest.raises(TargetError, match=json.dumps(status)):
            await ask(self.build(server), "Hi")


class TestSyncResponses(Blocking, TestResponses):
    kind = openai.OpenAI
