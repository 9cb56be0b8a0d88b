"""The target behind the engine."""

import subprocess
import sys

import pytest

import cueline
from cueline.support.errors import UsageError
from cueline.targets.specs import make_target
from tests.support.activity_agents import quickstart_app, serving, silent_app
from tests.targets.activity.agents import Showcase


def scenario(name, *turns):
    steps = (f"## [USER]\n{said}\n## [AGENT]\n### CHECK {check}\n{operand}\n" for said, check, operand in turns)
    return cueline.parse(f"# SCENARIO {name}\n{''.join(steps)}")[0]


async def test_markdown():
    scenarios = [
        scenario("Right", ("book", "Contains", "Booked."), ("next", "Equals", "echo: next")),
        scenario("Wrong", ("book", "Contains", "Cancelled")),
        scenario("Crash", ("crash", "Contains", "lamps")),
    ]
    async with serving(Showcase().app) as url:
        report = await cueline.run_async(scenarios, f"activity:{url.removesuffix('/api/messages')}")
    assert [result.outcome for result in report.scenarios] == ["passed", "failed", "error"]


async def test_the_builder():
    async with serving(quickstart_app()) as url:
        chat = cueline.chat(f"activity:{url}").with_prompt("hello").should_equal("Hello!")
        await chat.then().with_prompt("hi").should_equal("you said: hi").assert_all_async()
        with pytest.raises(cueline.CheckFailed):
            await cueline.chat(f"activity:{url}").with_prompt("hi").should_contain("Hello").assert_all_async()


async def test_silence_does_not_pass_a_negated_check():
    async with serving(silent_app()) as url:
        report = await cueline.run_async(scenario("Quiet", ("hi", "Not Contains", "sorry")), f"activity:{url}")
    assert not report.passed


async def test_200_overlapping_conversations_with_the_same_ids_keep_their_own_state():
    scenarios = [
        scenario(
            f"Talk {n}",
            (f"remember a{n}", "Equals", f"a{n}\na{n}"),
            (f"remember b{n}", "Equals", f"a{n},b{n}\na{n},b{n}"),
        )
        for n in range(200)
    ]
    async with serving(Showcase().app) as url:
        report = await cueline.run_async(scenarios, f"activity:{url}", jobs=32)
    assert [result.outcome for result in report.scenarios] == ["passed"] * 200


def test_the_config_table(tmp_path):
    target = make_target("activity:http://127.0.0.1:1", {"callback_port": "9378", "env_file": ".env"}, tmp_path)
    assert (target.callback_port, target.env_file) == (9378, tmp_path / ".env")
    with pytest.raises(UsageError, match=r"callback_port.*65535"):
        make_target("activity:http://127.0.0.1:1", {"callback_port": 70_000}, tmp_path)


async def test_a_url_needs_its_scheme():
    with pytest.raises(UsageError, match="starts with http"):
        await cueline.run_async(scenario("One", ("hi", "Contains", "hi")), "activity:localhost:3978")


def test_making_the_target_imports_nothing_heavy():
    code = (
        "import sys; from cueline.targets import ActivityTarget; ActivityTarget('http://127.0.0.1:1');"
        "assert not {'aiohttp', 'msal', 'dotenv'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
