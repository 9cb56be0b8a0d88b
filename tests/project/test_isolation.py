"""Two projects in one process keep their own limits and checks."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import pytest
from aiohttp import test_utils, web

import cueline
from cueline.api.runner import Runner
from cueline.checks import JsonCheck
from cueline.project.config import find_project
from cueline.support.limits import Limits, limits
from cueline.support.secrets import MASK, redact
from cueline.targets import ActivityTarget
from tests.support.checking import played, turn

SCENARIO = turn("Contains", "long")


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def project(name, config="", *, polite=None):
        (folder := tmp_path / name).mkdir()
        if polite:
            (folder / "own.py").write_text(f"def polite(reply):\n    return {polite!r} in str(reply)\n")
            config += '\n[checks]\nPolite = "own.py:polite"'
        (folder / "cueline.toml").write_text(config)
        (folder / "a.cue.md").write_text("## [USER]\nHi\n\n## [AGENT]\n\n### CHECK Polite\n")
        return find_project([folder])

    return project


async def outcome(project, agent):
    return (await Runner(project, {"target": agent}).run(cueline.parse(SCENARIO))).scenarios[0].outcome


def test_a_configured_check_is_unknown_to_the_next_project(make):
    assert cueline.load(make("a", polite="please").root / "a.cue.md")
    with pytest.raises(cueline.ScenarioError, match="unknown check 'Polite'"):
        cueline.load(make("b").root / "a.cue.md")


def test_a_scenario_keeps_the_check_of_the_project_that_loaded_it(make):
    loaded = [cueline.load(make(word, polite=word).root / "a.cue.md") for word in ("please", "thanks")]
    assert [cueline.run(each, lambda messages: "please").passed for each in loaded] == [True, False]


def test_a_keyword_and_a_check_made_in_python_may_name_a_configured_check(make, monkeypatch):
    monkeypatch.chdir(make("a", polite="please").root)
    assert played(SCENARIO, lambda messages: "long", always=["Polite"]).outcome == "failed"
    check = JsonCheck({"text": ["Polite"]})
    assert cueline.chat(lambda messages: '{"text": "please"}').with_prompt("Hi").should(check).run().passed


def test_a_nested_project_gives_the_outer_limits_back(make):
    outer, inner = make("a", "limits.nesting = 5"), make("b", "limits.nesting = 7")
    with outer.active():
        with inner.active():
            assert limits().nesting == 7
        assert limits().nesting == 5
    assert limits() == Limits()


async def test_projects_in_tasks_at_once(make):
    both = asyncio.Barrier(2)

    async def agent(messages):
        await both.wait()
        return "a long reply"

    projects = make("a", "limits.reply_bytes = 3"), make("b")
    assert await asyncio.gather(*(outcome(each, agent) for each in projects)) == ["error", "passed"]


def test_projects_in_threads_at_once(make):
    both = threading.Barrier(2, timeout=30)

    def agent(messages):
        both.wait()
        yield "a long reply"

    projects = make("a", "limits.reply_bytes = 3"), make("b")
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda each: asyncio.run(outcome(each, agent)), projects)) == ["error", "passed"]


async def test_callbacks_have_the_limits_of_the_run_and_not_of_whoever_started_the_server(make):
    async def messages(request):
        url = f"{(await request.json())['serviceUrl']}v3/conversations/c/activities"
        async with aiohttp.ClientSession() as http:
            for _ in range(2):
                await http.post(url, json={"type": "message", "text": "long"})
        return web.Response(status=202)

    app = web.Application()
    app.router.add_post("/api/messages", messages)
    async with test_utils.TestServer(app) as server:
        with make("a", "limits.activities = 1").active():
            async with ActivityTarget(str(server.make_url("/api/messages"))) as target:
                assert await outcome(make("b"), target) == "passed"


def test_a_secret_stays_masked_in_other_projects(make):
    make("a", 'context.api_key = "only-in-project-a"')
    with make("b").active():
        assert redact("only-in-project-a") == MASK
