"""These run in Google ADK's own environment, which `make test` builds. No exporter is set, so ADK sends no traces."""

import json

import pytest
from google.adk import Agent, Workflow
from google.adk.agents import BaseAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.integrations.openai import OpenAILlm
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import tracing
from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from openai import AsyncOpenAI

import cueline
from cueline.model.messages import ToolCall, Usage
from cueline.support.errors import TargetError
from tests.support.chat_server import ChatServer, Response, completion
from tests.support.sdk_examples import examples, run_example
from tests.support.shop import TOOLS
from tests.support.traced import free_port, provider_for, server_span
from tests.targets import test_one_scenario_everywhere as everywhere
from tests.targets.frameworks.contract import CANNED, AgentContract, Say, ask, converse, known_tools, opened, refund
from tests.targets.traces.rig import scenario, traced, verdicts

REFUND = Say(calls=[("refund", {"order_id": "A"}, "c1")])


def agent_for(server, tools=(), instructions=None, name="shop", **more):
    client = AsyncOpenAI(base_url=server.base_url, api_key="unused", max_retries=0)
    model = OpenAILlm(model="m", client=client)
    return Agent(name=name, model=model, tools=list(tools), instruction=instructions or "", **more)


class AdkContract(AgentContract):
    endings = ("filtered", "cut_off")

    def heard(self, request):
        """Without what ADK adds: a system message with the agent's name, and a wrapper around each result."""
        messages = []
        for message in request.json["messages"]:
            if message["role"] == "system":
                lines = [line for line in message["content"].split("\n\n") if not line.startswith("You are an agent")]
                message = message | {"content": "\n".join(lines)}
            elif message["role"] == "tool":
                message = message | {"content": json.loads(message["content"])["result"]}
            messages += [message] if message["role"] != "system" or message["content"] else []
        return messages

    async def test_an_unknown_ending_is_no_whole_reply(self, server):
        """ADK does not pass the reason's name on."""
        server.script.append(completion("Half", finish_reason="out_of_cheese"))
        with pytest.raises(TargetError, match="may not be whole"):
            await ask(self.build(server), "Hi")


class TestRunner(AdkContract):
    def build(self, server, tools=(), instructions=None):
        return InMemoryRunner(agent_for(server, tools, instructions))

    async def test_its_plugins_run_and_it_is_left_as_it_was(self, server):
        class Signs(BasePlugin):
            async def after_model_callback(self, *, callback_context, llm_response):
                llm_response.content.parts[0].text += "!"
                return llm_response

        self.script(server, "Hello")
        runner = InMemoryRunner(app=App(name="shop", root_agent=agent_for(server), plugins=[Signs("signs")]))
        reply = await ask(runner, "Hi")
        assert (reply.text, reply.usage) == ("Hello!", Usage(3, 2))
        assert [each.name for each in runner.plugin_manager.plugins] == ["signs"]
        assert not (await runner.session_service.list_sessions(app_name="shop")).sessions


class TestAgent(AdkContract):
    def build(self, server, tools=(), instructions=None):
        return agent_for(server, tools, instructions)

    async def test_context_is_the_first_state_and_runs_share_none(self, server):
        def count(tool_context: ToolContext) -> dict:
            for key in ("app:calls", "user:calls"):
                tool_context.state[key] = tool_context.state.get(key, 0) + 1
            return {"result": "counted"}

        self.script(server, *[Say(calls=[("count", {}, "c1")]), "Done"] * 2)
        async with opened(self.build(server, [count], "Serve {customer}.")) as target:
            for _ in range(2):
                (reply,) = await converse(target, "Hi", context={"customer": "Ada"})
                assert reply.state == {"customer": "Ada", "app:calls": 1, "user:calls": 1}
        assert reply.tool_calls[0].result == {"result": "counted"}
        assert self.transcript(server.requests[0])[0] == ("system", "Serve Ada.")

    async def test_a_change_of_state_is_known_in_the_first_turn(self, server):
        self.script(server, "Hello")
        text = '## [USER]\nHi\n## [AGENT]\n### CHECK StateChange\n{"said": "Hello"}\n'
        await cueline.assert_passes_async(cueline.parse(text), agent_for(server, output_key="said"), context={"a": 1})

    async def test_the_agent_that_took_over_answers_the_next_turn(self, server):
        self.script(server, Say(calls=[("transfer_to_agent", {"agent_name": "billing"}, "c1")]), "Hello", "Bye")
        shop = agent_for(server, sub_agents=[agent_for(server, [refund], "You bill.", "billing")])
        async with opened(shop) as target:
            first, _ = await converse(target, "Hi", "Thanks")
        assert [call.name for call in first.tool_calls] == ["transfer_to_agent"]
        assert "You bill." in server.requests[2].json["messages"][0]["content"]
        assert await known_tools(shop) == {"transfer_to_agent", "refund"}

    @pytest.mark.parametrize("is_seen", [True, False])
    async def test_the_calls_inside_an_agent_tool_are_seen_or_else_a_warning(self, server, is_seen):
        self.script(server, Say(calls=[("billing", {"request": "Refund A"}, "c0")]), REFUND, "Refunded", "Done")
        tool = AgentTool(agent_for(server, [refund], name="billing"), include_plugins=is_seen)
        reply = await ask(self.build(server, [tool]), "Hi")
        inner = [ToolCall("refund", {"order_id": "A"}, result="refunded A", id="nested:c1")] if is_seen else []
        assert reply.tool_calls == [ToolCall("billing", {"request": "Refund A"}, result="Refunded", id="c0"), *inner]
        assert (reply.text, reply.usage, not reply.warnings) == ("Done", Usage(12, 8) if is_seen else None, is_seen)

    @pytest.mark.parametrize("is_long_running", [True, False])
    async def test_a_paused_agent_has_not_answered(self, server, is_long_running):
        def refund(order_id: str) -> None:
            """Refunds an order."""

        tool = LongRunningFunctionTool(refund) if is_long_running else FunctionTool(refund, require_confirmation=True)
        self.script(server, Say("I will refund it.", REFUND.calls))
        turn = "## [USER]\nHi\n## [AGENT]\n### CHECK FunctionCall\nrefund\n### CHECK Not Contains\nvoucher\n"
        report = await cueline.run_async(cueline.parse(turn * 2), self.build(server, [tool]), keep_going=True)
        first, second = report.scenarios[0].runs[0].turns
        assert [each.outcome == "passed" for each in first.checks] == [True, False]
        assert not any(call.has_result for call in first.reply.tool_calls)
        assert "paused" in second.error

    async def test_a_canned_error_goes_to_the_model(self, server):
        def around(run):
            yield self.build(server, tools=run.tools)

        self.script(server, Say(calls=[("stock", {"item": "lamp"}, "c1")]), "Sorry")
        await cueline.assert_passes_async(cueline.parse(CANNED.replace("OUTCOME", "error: offline")), around=around)
        assert "offline" in server.requests[1].json["messages"][-1]["content"]

    async def test_a_misspelt_option_is_not_dropped(self, server):
        with pytest.raises(TargetError, match="temprature"):
            await ask(self.build(server), "Hi", options={"temprature": 0})

    async def test_a_workflow_gives_its_output(self):
        def count(node_input: str):
            return {"letters": len(node_input)}

        reply = await ask(Workflow(name="flow", edges=[("START", count)]), "Hello")
        assert json.loads(reply.text) == {"letters": 5}


class Yields(BaseAgent):
    events: list[dict]

    async def _run_async_impl(self, context):
        for fields in self.events:
            yield Event(author=self.name, invocation_id=context.invocation_id, **fields)


def said(*parts, **fields):
    parts = [types.Part(text=each) if isinstance(each, str) else each for each in parts]
    return {"content": types.Content(role="model", parts=parts), **fields}


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([said("Done"), {"error_code": "RESOURCE_EXHAUSTED", "error_message": "no quota"}], "no quota"),
        ([{"error_code": "MALFORMED_FUNCTION_CALL"}, said("Done")], "MALFORMED_FUNCTION_CALL"),
        ([said("Do", partial=True), said("ne", partial=True)], "partial"),
        ([said("One moment."), said("Do", partial=True)], "partial"),
        ([], "without any event"),
    ],
)
async def test_a_broken_or_unfinished_turn_is_an_error(events, message):
    with pytest.raises(TargetError, match=message):
        await ask(Yields(name="shop", events=events), "Hi")


@pytest.mark.parametrize("candidates", [2, 6], ids=["gemini", "openai"])
async def test_partial_events_and_thoughts_are_no_text_and_thoughts_count_once(candidates):
    usage = types.GenerateContentResponseUsageMetadata(
        prompt_token_count=10, candidates_token_count=candidates, thoughts_token_count=4, total_token_count=16
    )
    whole = said(types.Part(text="Hmm", thought=True), "Do", "ne", usage_metadata=usage)
    reply = await ask(Yields(name="shop", events=[said("Do", partial=True, usage_metadata=usage), whole]), "Hi")
    assert (reply.text, reply.usage) == ("Done", Usage(10, 6))


async def test_the_tools_that_gemini_runs_itself_are_calls():
    code = types.Part(executable_code=types.ExecutableCode(code="1 + 1"))
    event = said(code, "2", grounding_metadata=types.GroundingMetadata(web_search_queries=["sum"]))
    reply = await ask(Yields(name="shop", events=[event]), "Hi")
    assert [call.name for call in reply.tool_calls] == ["code_execution", "google_search"]


@pytest.mark.parametrize("has_content", [True, False])
@pytest.mark.parametrize("schema", ["1", "2"])
async def test_its_own_spans_give_the_calls_and_tokens(schema, has_content, monkeypatch):
    async def endpoint(request):
        with server_span(provider, request.headers):
            return Response(body={"text": (await ask(agent_for(model, [refund]), "Hi")).text})

    monkeypatch.setenv("ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN", schema)
    monkeypatch.setenv(
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY" if has_content else "NO_CONTENT"
    )
    monkeypatch.setenv("ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS", str(has_content).lower())
    port, both = free_port(), Say(calls=[*REFUND.calls, ("refund", {"order_id": "B"}, "c2")])
    with provider_for(port) as provider, ChatServer() as model, ChatServer(default=endpoint) as server:
        monkeypatch.setattr(tracing.tracer, "_real_tracer", provider.get_tracer("adk"))
        AdkContract().script(model, both, "Done")
        checks = [
            "FunctionSet\nrefund, refund",
            'Not FunctionCall\n{"function_name": "refund", "arguments": {"order_id": "A"}}',
        ]
        (result,) = (await cueline.run_async(scenario(checks), traced(server.url, port))).scenarios
    assert [each.outcome for each in verdicts(result)] == ["passed", "failed" if has_content else "error"]
    assert result.runs[0].turns[0].reply.usage == Usage(6, 4)


async def test_the_scenario_that_every_target_plays():
    def adk(shop):
        return Agent(name="shop", model=OpenAILlm(model="scripted", client=shop.client()), tools=TOOLS)

    await everywhere.test_the_scenario_passes_and_each_fault_fails_it(adk)


@pytest.mark.parametrize("code", examples("google.adk"))
def test_the_examples_in_the_docs(code, monkeypatch):
    run_example(code, monkeypatch)
