"""Endpoints that fail for a while, or for good."""

import pytest

import cueline
from cueline.targets import ActivityTarget, HttpTarget, OpenAITarget
from cueline.targets.http import circuit_breaker
from tests.support.chat_server import Response, completion

OK = Response(body={"text": "ok", **completion("ok").body})
TARGETS = {
    "model": lambda url: OpenAITarget("m", base_url=url),
    "http": HttpTarget,
    "activity": lambda url: ActivityTarget(url, anonymous=True),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(circuit_breaker, "_PROBE_PAUSES", (0.001,) * 8)


def failing(status):
    return Response(status, {"error": "overloaded"}, {"Retry-After": "0"})


def suite(count, check="Equals\nok"):
    scenario = "# SCENARIO Case {0}\n## [USER]\nInput {0}\n## [AGENT]\n### CHECK {1}\n"
    return cueline.parse("".join(scenario.format(number, check.replace("N", str(number))) for number in range(count)))


def last_error(report):
    return report.scenarios[-1].runs[-1].turns[0].error


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("status", [429, 500])
def test_an_endpoint_that_never_answered_is_given_up(loopback, kind, status):
    loopback.default = failing(status)
    report = cueline.run(suite(50), TARGETS[kind](loopback.url), retries=0, jobs=4)
    assert {each.outcome for each in report.scenarios} == {"error"}
    assert 30 <= len(loopback.requests) < 35
    assert all(words in last_error(report) for words in ("none succeeded", f"HTTP {status}", "overloaded"))


@pytest.mark.extras
def test_a_providers_sdk_gives_up_too_and_shows_the_cause(loopback):
    from openai import AsyncOpenAI

    loopback.default = Response(502, {"error": {"message": "Provider returned error", "metadata": {"raw": "no GPU"}}})
    client = AsyncOpenAI(base_url=loopback.base_url, api_key="fake-key-123")
    report = cueline.run(suite(40), client, options={"model": "m"}, retries=0, jobs=1)
    assert len(loopback.requests) == 30
    assert all(words in last_error(report) for words in ("none succeeded", "no GPU"))


def test_a_judge_that_never_answered_is_given_up_after_its_retries(loopback):
    loopback.default = failing(503)
    judge = OpenAITarget("m", base_url=loopback.url)
    scenarios = suite(50, "SemanticCondition\nIt names order N.")
    report = cueline.run(scenarios, lambda text: "ok", judge=judge, judge_cache=False, retries=1, jobs=1)
    assert {each.outcome for each in report.scenarios} == {"error"}
    assert 60 <= len(loopback.requests) < 66


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_short_outage_does_not_end_the_run(loopback, jobs):
    loopback.script, loopback.default = [OK, *[failing(503)] * 36], OK
    report = cueline.run(suite(60), HttpTarget(loopback.url), jobs=jobs)
    assert [each.outcome for each in report.scenarios].count("passed") == 24


@pytest.mark.parametrize("failure", [failing(502), Response(hang_up=True)])
def test_a_lasting_outage_ends_the_run(loopback, failure):
    loopback.script, loopback.default = [OK], failure
    report = cueline.run(suite(60), HttpTarget(loopback.url), jobs=4)
    assert 39 <= len(loopback.requests) < 44
    assert "gave up on an outage" in last_error(report)


@pytest.mark.parametrize("kind", ["model", "http"])
def test_a_scenario_that_crashes_a_healthy_agent_does_not_stop_the_others(loopback, kind):
    loopback.default = lambda request: failing(500) if "Input 0" in str(request.json) else OK
    report = cueline.run(suite(2), TARGETS[kind](loopback.url), runs=45, retries=0, jobs=1)
    assert [each.outcome for each in report.scenarios] == ["error", "passed"]
