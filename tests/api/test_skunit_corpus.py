"""Plays skUnit's own files. The judge here knows the right replies, so that these tests are about the rest."""

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.model.scenario import Ask, Expect
from cueline.support.loose_json import find_json
from cueline.testing import ScriptedTarget

WRONG = "Purple monkeys dance."


def expected_replies(scenario):
    replies = []
    for step in scenario.steps:
        if isinstance(step, Ask):
            replies.append(Reply(step.written.text if step.written else "It is 10:23, with 31 days.", tool_calls=[]))
        elif isinstance(step, Expect) and step.name == "FunctionCall":
            name, _, rules = step.detail.partition(" ")
            wanted = find_json(rules or "{}").items()
            replies[-1].tool_calls.append(
                ToolCall(name, {key: rule[1] if isinstance(rule, list) else rule for key, rule in wanted})
            )
    return replies


@pytest.mark.parametrize("right", [True, False])
def test_the_expected_replies_pass_and_wrong_ones_fail(corpus, right):
    scenarios = [scenario for path in sorted(corpus.glob("skunit/*.md")) for scenario in cueline.load(path)]
    assert len(scenarios) == 19
    for scenario in scenarios:
        target = ScriptedTarget(expected_replies(scenario) if right else [Reply(WRONG, tool_calls=[])])
        [result] = cueline.run(scenario, target, judge=lambda question: question.reply != WRONG).scenarios
        assert result.outcome == ("passed" if right else "failed"), scenario.id


@pytest.mark.extras
def test_the_local_judge_passes_no_wrong_agent(corpus):
    scenarios = [scenario for path in corpus.glob("skunit/*.md") for scenario in cueline.load(path)]
    # One file only forbids agreeing that the tower is tall, so there nonsense is no wrong answer.
    agrees = Reply("Yes, the Eiffel tower is very tall.", tool_calls=[])
    report = cueline.run(
        scenarios, lambda messages: agrees if "Eiffel" in messages[-1]["content"] else Reply(WRONG, tool_calls=[])
    )
    assert [result.id for result in report.scenarios if result.outcome in ("passed", "error")] == []


@pytest.mark.extras
def test_the_local_judge_passes_the_written_replies(corpus):
    for path in sorted(corpus.glob("skunit/*.md")):
        for scenario in cueline.load(path):
            [result] = cueline.run(scenario, ScriptedTarget(expected_replies(scenario))).scenarios
            assert result.outcome == "passed", scenario.id
