import asyncio
import subprocess
import sys

import pytest

import cueline
from cueline.testing import ScriptedJudge, ScriptedTarget
from tests.support.checking import turn

SCENARIOS = cueline.parse(turn())


def test_assert_passes_tells_a_wrong_agent_from_an_untested_one():
    assert cueline.assert_passes(SCENARIOS, lambda messages: "ok").summary.passed == 1
    with pytest.raises(AssertionError, match='does not contain "ok"') as failure:
        cueline.assert_passes(SCENARIOS, lambda messages: "no")
    assert isinstance(failure.value, cueline.CheckFailed)
    with pytest.raises(cueline.CuelineError, match="returned None") as error:
        cueline.assert_passes(SCENARIOS, lambda messages: None)
    assert not isinstance(error.value, AssertionError)


@pytest.mark.parametrize("scenarios", [[], cueline.parse("---\nskip: later\n---\n" + turn())])
def test_nothing_passed_is_no_pass(scenarios):
    assert not cueline.run(scenarios, lambda messages: "ok")
    with pytest.raises(cueline.NotChecked, match="nothing was checked"):
        cueline.assert_passes(scenarios, lambda messages: "ok")


async def test_both_forms_work_inside_a_running_loop():
    assert (await cueline.assert_passes_async(SCENARIOS, lambda messages: "ok")).passed
    assert cueline.assert_passes(SCENARIOS, lambda messages: "ok").passed


def test_blocking_calls_share_one_loop():
    loops = set()

    async def agent(messages):
        loops.add(asyncio.get_running_loop())
        return "ok"

    for _ in range(2):
        cueline.assert_passes(SCENARIOS, agent)
    assert len(loops) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runs": 0}, "1 or more"),
        ({"runs": True}, "1 or more"),
        ({"pass_rate": 0}, "above 0"),
        ({"timout": 1}, "Did you mean 'timeout'"),
        ({"skip": "all"}, "unknown setting"),
        ({"required": 2}, "only 1"),
        ({"required": 1, "pass_rate": 1}, "Keep one"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_call(settings, message):
    target = ScriptedTarget(["ok"])
    with pytest.raises(cueline.UsageError, match=message):
        cueline.run(SCENARIOS, target, **settings)
    assert target.sent == []


def test_a_path_is_not_taken_for_scenarios():
    with pytest.raises(TypeError, match=r"cueline\.load"):
        cueline.run("a.cue.md", lambda messages: "ok")


def test_scenarios_never_share_an_id():
    report = cueline.run(SCENARIOS * 2, lambda messages: "ok")
    assert len({result.id for result in report.scenarios}) == 2


def test_the_judge_is_opened_only_if_a_scenario_needs_it():
    events = []

    class Judge(ScriptedJudge):
        async def __aenter__(self):
            events.append(("open", asyncio.current_task()))

        async def __aexit__(self, *details):
            events.append(("close", asyncio.current_task()))

    cueline.assert_passes(SCENARIOS, lambda messages: "ok", judge=Judge())
    assert events == []
    cueline.assert_passes(
        cueline.parse(turn("Condition", "x")), lambda messages: "ok", judge=Judge({"x": True}), runs=3
    )
    assert [name for name, _ in events] == ["open", "close"]
    assert events[0][1] is events[1][1]


def test_importing_the_package_and_the_plugin_loads_nothing_heavy():
    code = "import sys, cueline; assert 'asyncio' not in sys.modules; import cueline.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"msgspec", "aiohttp", "cueline.model", "cueline.support"} & set(loaded)
