"""Recordings and journals keep what is good."""

from dataclasses import replace

import pytest

import cueline
from cueline.engine.storage.recordings import ScenarioRecording
from cueline.model.scenario import Location
from tests.support.checking import turn

# With a file's name, the id does not depend on the context.
SCENARIOS = [replace(each, id="a.md::a", source=Location("a.md", 1)) for each in cueline.parse(turn())]


def first(messages):
    return "ok from the first"


def second(messages):
    return "ok from the second"


def agent_saying(*replies):
    left = iter(replies)

    def agent(messages):
        if isinstance(reply := next(left), Exception):
            raise reply
        return reply

    return agent


def replayed(folder, target=None, **settings):
    [result] = cueline.run(SCENARIOS, target, replay=folder, **settings).scenarios
    return result.target, [run.turns[0].reply and run.turns[0].reply.text for run in result.runs]


def test_each_target_keeps_its_recording_and_the_last_one_is_the_default(tmp_path):
    for target in (first, second, first, first, second):
        cueline.assert_passes(SCENARIOS, target, record=tmp_path)
        assert replayed(tmp_path) == (target.__name__, [target([])])
    assert replayed(tmp_path, first) == ("first", [first([])])
    assert cueline.run(SCENARIOS, first, record_missing=tmp_path).scenarios[0].replayed
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("context", [{}, {"changed": True}])
def test_an_outage_keeps_the_good_recording_and_says_so(tmp_path, context):
    cueline.assert_passes(SCENARIOS, agent_saying("ok"), record=tmp_path)
    [result] = cueline.run(SCENARIOS, agent_saying(OSError("down")), record=tmp_path, context=context).scenarios
    assert (result.outcome, "was kept" in result.warnings[0].message) == ("error", True)
    assert replayed(tmp_path) == ("agent", ["ok"])


def test_an_outage_keeps_only_the_runs_that_it_hit_and_a_failure_is_recorded(tmp_path):
    settings = {"record": tmp_path, "runs": 2, "jobs": 1}
    cueline.assert_passes(SCENARIOS, agent_saying("ok 1", "ok 2"), **settings)
    assert not cueline.run(SCENARIOS, agent_saying(OSError("down"), "wrong"), **settings)
    assert replayed(tmp_path, runs=2)[1] == ["ok 1", "wrong"]


def test_an_outage_of_another_target_does_not_become_the_default(tmp_path):
    cueline.assert_passes(SCENARIOS, first, record=tmp_path)
    assert not cueline.run(SCENARIOS, agent_saying(OSError("down")), record=tmp_path)
    assert replayed(tmp_path)[0] == "first"


def test_a_judges_outage_keeps_the_good_verdicts(tmp_path):
    scenarios, verdicts = cueline.parse(turn("SemanticCondition", "It is polite.")), iter([True])

    def judge(question):
        return next(verdicts)

    assert [cueline.run(scenarios, first, judge=judge, record=tmp_path).passed for _ in "ab"] == [True, False]
    assert cueline.run(scenarios, replay=tmp_path).passed


def test_runs_that_finished_before_a_kill_are_not_played_again(tmp_path, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(ScenarioRecording, "save", lambda self: [])
        cueline.assert_passes(SCENARIOS, agent_saying("ok 1", "ok 2"), record=tmp_path, runs=2, jobs=1)
    assert replayed(tmp_path, runs=2)[1] == ["ok 1", "ok 2"]
    cueline.assert_passes(SCENARIOS, agent_saying("ok 3"), record_missing=tmp_path, runs=3, jobs=1)
    assert replayed(tmp_path, runs=3)[1] == ["ok 1", "ok 2", "ok 3"]
    assert len(list(tmp_path.iterdir())) == 1
