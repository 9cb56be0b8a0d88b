import asyncio
import socket

import pytest
from aiohttp import web
from microsoft_agents.activity import Activity

from cueline import CheckFailed, CuelineError, UsageError
from cueline.m365 import (
    AgentClient,
    AiohttpEnvironment,
    ApplicationRunner,
    DataDrivenTest,
    Integration,
    ResponseClient,
    Sample,
    get_host_and_port,
)
from cueline.m365.serving import free_port
from tests.support.activity_agents import plain_app, quickstart, quickstart_app, sdk_app, serving


def texts(activities):
    return [each.text for each in activities if each.type == "message"]


def flow(expected):
    check = {"type": "assertion", "quantifier": "one", "activity": {"text": expected}}
    return DataDrivenTest({"name": "greeting", "test": [{"type": "input", "activity": {"text": "hello"}}, check]})


async def test_a_lone_client_replies_to_the_open_response_client():
    async with serving(quickstart_app()) as url:
        client = AgentClient(url.removesuffix("/api/messages"), "c1", "", "", "")
        assert await client.send_activity("nobody listens") == ""
        async with ResponseClient("localhost", 0) as responses:
            await client.send_activity("hello")
            await client.send_activity(Activity(type="message", text="hi", service_url="http://127.0.0.1:1"))
            replies = await responses.pop()
            assert texts(replies) == ["Hello!", "you said: hi"]
            assert {each.conversation.id for each in replies} == {"c1"}
            assert texts(await client.send_expect_replies("inline")) == ["you said: inline"]
            assert await responses.pop() == []
        with pytest.raises(UsageError, match="not open"):
            await responses.pop()


async def test_defaults_statuses_and_timeouts_apply():
    async def answer(request):
        activity = await request.json()
        if activity["text"] == "hang":
            await asyncio.Event().wait()
        return web.json_response([activity["locale"]], status=int(activity["text"]))

    async with serving(plain_app(answer)) as url:
        client = AgentClient(url, default_activity_data={"locale": "fr", "text": "200"})
        assert await client.send_request({}) == '["fr"]'
        assert await client.send_request({"locale": "de"}) == '["de"]'
        with pytest.raises(CuelineError, match="HTTP 500"):
            await client.send_activity("500")
        with pytest.raises(CuelineError, match="did not answer"):
            await client.send_activity("hang", timeout=0.01)


@pytest.mark.parametrize("send", [AgentClient.send_activity, AgentClient.send_expect_replies])
async def test_a_crash_is_not_a_reply(send):
    def configure(agent):
        @agent.activity("message")
        async def crash(context, state):
            raise RuntimeError("no database")

    async with serving(sdk_app(configure)) as url:
        with pytest.raises(CuelineError, match=r"crashed.*no database"):
            await send(AgentClient(url), "hello")


async def test_a_scenario_uses_the_named_port_and_gives_it_back():
    seen = []

    def configure(agent):
        @agent.activity("message")
        async def hello(context, state):
            seen.append(context.activity.service_url)
            await context.send_activity("Hello!")

    async with serving(sdk_app(configure)) as url, ResponseClient("127.0.0.1", 0) as responses:
        client = AgentClient(url, service_url=responses.service_endpoint)
        await client.send_activity("before")
        await asyncio.gather(flow("Hello!").run(client, responses), flow("Hello!").run(client, responses))
        with pytest.raises(CheckFailed, match="Hello!"):
            await flow("Bye").run(client, responses)
        await client.send_activity("after")
        assert texts(await responses.pop()) == ["Hello!", "Hello!"]
    assert {get_host_and_port(each) for each in seen} == {get_host_and_port(client.service_url)}


async def test_a_runner_frees_its_port_and_names_a_taken_one():
    async with ApplicationRunner(quickstart_app()) as runner:
        address = get_host_and_port(runner.url)
        with pytest.raises(UsageError, match=f"cannot listen at {runner.url}"):
            async with ApplicationRunner(quickstart_app(), *address):
                pass
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)


class Configures(Sample):
    async def init_app(self):
        quickstart(self.env.agent_application)


class OwnAgent(Sample):
    async def init_app(self):
        self.app = type(self.env.agent_application)(storage=self.env.storage, authorization=self.env.authorization)
        quickstart(self.app)


class OwnWebApp(Sample):
    async def init_app(self):
        self.app = quickstart_app()


class LateRunner(ApplicationRunner):
    async def _start_server(self):
        await asyncio.sleep(0.05)
        await super()._start_server()


class OwnEnvironment(AiohttpEnvironment):
    def create_runner(self, host, port):
        return LateRunner(quickstart_app(), host, port)


class TestConfiguredApplication(Integration):
    _sample_cls = Configures
    _environment_cls = AiohttpEnvironment

    async def test_replies_arrive(self, agent_client, response_client):
        await agent_client.send_activity("hello")
        assert texts(await response_client.pop()) == ["Hello!"]


class TestOwnAgent(TestConfiguredApplication):
    _sample_cls = OwnAgent


class TestOwnWebApp(TestConfiguredApplication):
    _sample_cls = OwnWebApp


class TestOwnRunner(TestConfiguredApplication):
    _environment_cls = OwnEnvironment


class TestNamedPorts(TestConfiguredApplication):
    def setup_method(self):
        self._config = {"agent_url": f"http://127.0.0.1:{free_port()}/"}
        self._service_url = f"http://localhost:{free_port()}"

    async def test_they_are_used(self, agent_client, response_client):
        assert agent_client.agent_url == self._config["agent_url"]
        assert response_client.service_endpoint == self._service_url


@pytest.mark.parametrize("rows", [("hi", "hello"), ("hello", "hi")])
async def test_every_row_of_a_flows_examples_is_run(rows):
    steps = [
        {"type": "input", "text": "{{said}}"},
        {"type": "assertion", "quantifier": "one", "activity": {"text": "Hello!"}},
    ]
    test = DataDrivenTest({"name": "greeting", "examples": [{"said": each} for each in rows], "test": steps})
    async with serving(quickstart_app()) as url:
        with pytest.raises(AssertionError) as failure:
            await test.run(AgentClient(url))
    summary = failure.value.report.summary
    assert (test.name, summary.passed, summary.failed) == ("greeting", 1, 1)
