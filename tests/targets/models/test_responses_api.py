import asyncio
import json
from pathlib import Path

import pytest

import cueline
from cueline.model.messages import Image, Message, ToolCall
from cueline.support.errors import TargetError, UsageError
from cueline.targets import AzureTarget, OpenAITarget, ToolLoop
from cueline.targets.specs import make_target
from tests.support.chat_server import Response, Stream
from tests.targets.frameworks.contract import ModelContract, Say, ask, converse, opened, refund, user
from tests.targets.frameworks.sdk_rigs import NO_TOOLS_IN_CHAT, ResponsesWire

CALL = Say(calls=[("refund", {"order_id": "A"}, "c1")])
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def response(say):
    return ResponsesWire().response(Say(say) if isinstance(say, str) else say)


def events(body):
    yield {"type": "response.created", "response": body | {"status": "in_progress", "output": []}}
    for at, item in enumerate(body["output"]):
        place = {"output_index": at, "item_id": item["id"]}
        yield {"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}, **place}
        for part in item.get("content", ()):
            yield {"type": f"response.{part['type']}.delta", "delta": part.get("text") or part["refusal"], **place}
        if "arguments" in item:
            yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **place}
        yield {"type": "response.output_item.done", "item": item, **place}
    yield {"type": f"response.{body['status']}", "response": body}


class Streamed(Stream):
    """The events of `body`, which a test may change until they are sent."""

    def __init__(self, body):
        self.body = body

    @property
    def pieces(self):
        return events(self.body)


class TestPlain(ResponsesWire, ModelContract):
    stream = False

    def build(self, server):
        return make_target("openai:m", {"base_url": server.base_url, "api": "responses", "stream": self.stream}, Path())

    async def test_commentary_alone_is_no_answer(self, server):
        self.script(server, "Let me check")
        server.script[0].body["output"][0]["phase"] = "commentary"
        with pytest.raises(TargetError, match="no final answer"):
            await ask(self.build(server), "Hi")

    async def test_an_incomplete_message_is_cut_off(self, server):
        self.script(server, "It is")
        server.script[0].body["output"][0]["status"] = "incomplete"
        assert (await ask(self.build(server), "Hi")).ending == "cut_off"

    async def test_reasoning_and_phase_go_back_with_the_results(self, server):
        self.script(server, Say("One moment.", CALL.calls), "Done")
        output = server.script[0].body["output"]
        output[0]["phase"] = "commentary"
        output.insert(0, REASONING)
        await ask(self.with_tools(server, [refund]), "Refund it")
        result = {"type": "function_call_output", "call_id": "c1", "output": "refunded A"}
        assert server.requests[1].json["input"][1:] == [*output, result]

    @pytest.mark.parametrize("reason", ["max_messages", "steered", "reasoning_deadline_exceeded", "new", None])
    async def test_an_incomplete_response_is_cut_off(self, server, reason):
        self.script(server, "Half")
        server.script[0].body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        assert (await ask(self.build(server), "Hi")).ending == "cut_off"

    async def test_a_failed_response_shows_its_error(self, server):
        self.script(server, "Half")
        server.script[0].body |= {"status": "failed", "error": {"code": "server_error", "message": "out of cheese"}}
        with pytest.raises(TargetError, match="out of cheese"):
            await ask(self.build(server), "Hi")


class TestStreamed(TestPlain):
    stream = True

    def response(self, say):
        return Streamed(super().response(say).body)

    async def test_an_unknown_ending_is_no_whole_reply(self, server):
        server.script = [Streamed(response("Half").body | {"status": "cancelled"})]
        with pytest.raises(TargetError, match="ended early"):
            await ask(self.build(server), "Hi")

    async def test_an_error_event_is_an_error(self, server):
        server.script = [Stream([{"type": "error", "code": "server_error", "message": "out of cheese"}])]
        with pytest.raises(TargetError, match="out of cheese"):
            await ask(self.build(server), "Hi")

    async def test_the_last_event_may_leave_out_the_output(self, server):
        *first, last = events(response(CALL).body)
        server.script = [Stream([*first, last | {"response": last["response"] | {"output": []}}])]
        assert (await ask(self.build(server), "Hi")).tool_calls == [ToolCall("refund", {"order_id": "A"}, id="c1")]
        assert server.requests[0].json.keys() == {"model", "input", "stream"}

    @pytest.mark.parametrize("say", [Say("Hello"), Say("No", ending="refused"), CALL])
    async def test_the_first_token_is_timed(self, server, say):
        self.script(server, say)
        scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK FirstToken\n600\n")
        await cueline.assert_passes_async(scenarios, self.build(server))

    @pytest.mark.extras
    async def test_the_sdk_reads_these_events_alike(self, server):
        import openai

        self.script(server, "Hello")
        async with openai.AsyncOpenAI(base_url=server.base_url, api_key="unused") as client:
            seen = [type(event).__name__ async for event in await client.responses.create(model="m", stream=True)]
        assert seen[2:] == ["ResponseTextDeltaEvent", "ResponseOutputItemDoneEvent", "ResponseCompletedEvent"]


def model(server, **keys):
    return OpenAITarget("m", base_url=server.base_url, **keys)


def current_model(request):
    """Answers as OpenAI's reasoning models do."""
    if request.path.endswith("/chat/completions"):
        return NO_TOOLS_IN_CHAT if request.json.get("tools") else "Hello"
    return response("Done" if request.json["input"][-1].get("type") == "function_call_output" else CALL)


async def test_with_no_api_it_switches_once_when_tools_are_refused(loopback):
    loopback.default = current_model
    assert (await ask(model(loopback), "Hi")).text == "Hello"
    assert (await ask(ToolLoop(model(loopback), [refund]), "Refund it", "Again", retries=0)).text == "Done"
    assert [request.path for request in loopback.requests] == ["/v1/chat/completions"] * 2 + ["/v1/responses"] * 4


async def test_runs_that_are_refused_together_all_switch(loopback):
    everyone = asyncio.Barrier(3)

    async def together(request):
        await asyncio.wait_for(everyone.wait(), 30)
        return current_model(request)

    loopback.default = together
    async with opened(ToolLoop(model(loopback), [refund])) as target:
        runs = await asyncio.gather(*(converse(target, "Refund it") for _ in range(3)))
    assert [reply.text for (reply,) in runs] == ["Done"] * 3


async def test_a_chosen_api_is_kept_and_the_error_names_the_other(loopback):
    loopback.default = current_model
    with pytest.raises(TargetError, match='Set api = "responses"'):
        await ask(ToolLoop(model(loopback, api="chat"), [refund]), "Refund it")
    assert len(loopback.requests) == 1


async def test_another_refusal_does_not_switch(loopback):
    loopback.default = Response(400, {"error": {"message": "Unsupported value: 'none'.", "param": "reasoning_effort"}})
    with pytest.raises(TargetError, match="Unsupported value"):
        await ask(ToolLoop(model(loopback), [refund]), "Refund it")
    assert len(loopback.requests) == 1


def test_an_unknown_api_is_refused():
    with pytest.raises(UsageError, match="'api'"):
        make_target("openai:m", {"api": "response"}, Path())
    with pytest.raises(UsageError, match="'api'"):
        AzureTarget("shop", api="response")


@pytest.mark.parametrize("suffix", ["", "/openai/v1/"])
async def test_azure_takes_the_deployment_as_the_model(loopback, suffix):
    loopback.default = current_model
    await ask(ToolLoop(AzureTarget("shop", endpoint=loopback.url + suffix, api_key="azure-key"), [refund]), "Hi")
    last = loopback.requests[-1]
    assert (last.path, last.query, last.json["model"]) == ("/openai/v1/responses", {}, "shop")
    assert last.headers["api-key"] == "azure-key"


async def test_options_of_chat_completions_are_translated(loopback):
    loopback.script = [NO_TOOLS_IN_CHAT, response("Hello")]
    stock = {"type": "function", "function": {"name": "stock"}}
    options = {"max_completion_tokens": 9, "reasoning_effort": "low", "reasoning": {"summary": "auto"}}
    options |= {"tools": [stock], "tool_choice": stock, "verbosity": "low", "response_format": {"type": "json_object"}}
    await ask(model(loopback, options=options), "Hi")
    assert loopback.requests[1].json == {
        "model": "m",
        "input": [{"role": "user", "content": "Hi"}],
        "max_output_tokens": 9,
        "reasoning": {"effort": "low", "summary": "auto"},
        "text": {"verbosity": "low", "format": {"type": "json_object"}},
        "tools": [{"type": "function", "name": "stock", "strict": False}],
        "tool_choice": {"type": "function", "name": "stock"},
    }


@pytest.mark.extras
async def test_a_request_fits_the_sdks_own_types(loopback):
    from openai.types.responses import EasyInputMessageParam, FunctionToolParam, ResponseFunctionToolCallParam
    from openai.types.responses.response_input_param import FunctionCallOutput
    from pydantic import TypeAdapter

    loopback.script = [response("A dot")]
    history = [user("Refund"), Message("assistant", "Done", (ToolCall("refund", result="ok"),))]
    image = Message("user", ("And this?", Image("https://example.com/dot.png")))
    await ask(ToolLoop(model(loopback, api="responses"), [refund]), image, history=history)
    request = loopback.requests[0].json
    kinds = EasyInputMessageParam | ResponseFunctionToolCallParam | FunctionCallOutput | FunctionToolParam
    sent = request["input"] + request["tools"]
    assert TypeAdapter(list[kinds]).validate_python(sent) == sent


async def test_without_storage_reasoning_is_asked_for_and_only_goes_back_encrypted(loopback):
    first = response(CALL)
    first.body["output"].insert(0, REASONING | {"encrypted_content": None})
    refusal = Response(400, {"error": {"message": "Encrypted content is not supported with this model."}})
    loopback.script = [refusal, first, response("Done")]
    await ask(ToolLoop(model(loopback, api="responses", options={"store": False}), [refund]), "Hi")
    assert [each.json.get("include") for each in loopback.requests] == [["reasoning.encrypted_content"], None, None]
    sent = loopback.requests[2].json["input"][1:]
    assert [(item["type"], item.get("id")) for item in sent] == [
        ("function_call", None),
        ("function_call_output", None),
    ]


async def test_a_judge_asks_for_structured_output_and_does_without_if_refused(loopback):
    verdict = response(json.dumps({"reason": "So it is.", "verdict": "pass"}))
    loopback.script = [Response(400, {"error": {"message": "text.format is not supported"}}), verdict]
    scenarios = cueline.parse("# SCENARIO S\n## [USER]\nHi\n## [AGENT]\n### CHECK SemanticCondition\nIt greets.\n")
    await cueline.assert_passes_async(scenarios, lambda messages: "Hello", judge=model(loopback, api="responses"))
    first, second = (request.json for request in loopback.requests)
    assert first["text"]["format"].keys() == {"type", "name", "schema", "strict"}
    assert first.keys() - {"text"} == second.keys() == {"model", "input"}


def test_the_api_is_part_of_a_judges_identity(loopback):
    assert model(loopback).model_identity != model(loopback, api="responses").model_identity
