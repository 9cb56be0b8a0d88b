"""Microsoft's own test files, played over HTTP."""

import pytest
from aiohttp import web

import cueline
from cueline.project.discovery import discover
from cueline.targets import ActivityTarget
from tests.support.activity_agents import plain_app, quickstart_app, serving

pytestmark = pytest.mark.extras


def scenarios_in(folder):
    return [scenario for path in discover([folder]).files for scenario in cueline.load(path)]


async def test_the_quickstart_files_pass_against_the_quickstart_agent(corpus):
    async with serving(quickstart_app()) as url:
        report = await cueline.run_async(scenarios_in(corpus / "m365" / "quickstart"), f"activity:{url}", jobs=3)
    assert [result.outcome for result in report.scenarios] == ["passed"] * 3


@pytest.mark.parametrize("status", [200, 202])
async def test_all_load_and_none_passes_against_a_server_that_never_replies(corpus, status):
    async def accept(request):
        return web.Response(status=status)

    async with serving(plain_app(accept)) as url:
        report = await cueline.run_async(scenarios_in(corpus / "m365"), ActivityTarget(url, quiet_period=0), jobs=8)
    outcomes = [result.outcome for result in report.scenarios]
    assert len(outcomes) == 61
    assert "passed" not in outcomes
    assert outcomes.count("failed") > 25
