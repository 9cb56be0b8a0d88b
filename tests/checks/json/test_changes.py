from copy import deepcopy

import pytest

import cueline
from cueline import Reply

SHOP = {"refunds": 0, "order": {"status": "paid", "total": 5}, "log": [], "flag": 1, "last": None, "by_id": {}}


def play(body, change, name="StateChange", **settings):
    def around(run):
        state = deepcopy(SHOP)
        run.observe(lambda: state)
        yield lambda prompt: change(state) or "Done"

    scenarios = cueline.parse(f"## [USER]\nHi\n## [AGENT]\n### CHECK {name}\n{body}\n")
    return cueline.run(scenarios, around=around, **settings).scenarios[0].runs[0].turns[0].checks[0]


def setting(**values):
    return lambda state: state.update(values)


REFUNDED = {"status": "refunded", "total": 5}


@pytest.mark.parametrize(
    ("body", "values", "outcome", "reason"),
    [
        ("{}", {}, "passed", "nothing changed"),
        ("{}", {"refunds": 0.0}, "passed", "nothing changed"),
        ("{}", {"flag": True}, "failed", "'state.flag' went from 1 to true"),
        ("{}", {"new": []}, "failed", "'state.new' was added"),
        ("{}", {"order": {"status": "paid"}}, "failed", "'state.order.total' was removed (5)"),
        ("{}", {"log": {}}, "failed", "'state.log' went from [] to {}"),
        ('{"refunds": 1}', {"refunds": 1}, "passed", "went from 0 to 1"),
        ('{"refunds": 1}', {"refunds": 2}, "failed", "is 2, not 1"),
        ('{"refunds": 0}', {}, "failed", "did not change"),
        ('{"refunds": 1}', {"refunds": 1, "log": ["x"]}, "failed", "unexpected: 'state.log[0]' was added"),
        ('{"order.status": "refunded"}', {"order": REFUNDED}, "passed", ""),
        ('{"$.order.status": "refunded"}', {"order": REFUNDED}, "passed", ""),
        ('{"order.status": "refunded"}', {"order": REFUNDED | {"total": 0}}, "failed", "order.total"),
        ('{"order": {"status": "refunded", "total": 5}}', {"order": REFUNDED}, "passed", ""),
        ('{"order": {"status": "refunded"}}', {"order": REFUNDED | {"total": 0}}, "failed", "order.total"),
        ('{"order": ["NotEmpty"]}', {"order": {"total": 0}}, "passed", ""),
        ('{"last": {"id": 1}}', {"last": {"id": 1, "at": "noon"}}, "passed", ""),
        ('{"last.id": 1}', {"last": {"id": 1, "at": "noon"}}, "failed", "last.at"),
        ('{"log[-1]": "b"}', {"log": ["b"]}, "passed", ""),
        ('{"log[-1]": "b"}', {"log": ["a", "b"]}, "failed", "log[0]"),
        ('{"log[*].id": 1}', {"log": [{"id": 1}, {"id": 1}]}, "passed", ""),
        ('{"by_id": {"A": {"n": 1}}}', {"by_id": {"A": {"n": 1, "at": "noon"}}}, "passed", ""),
        ('{"by_id": {"A": {"n": 1}}}', {"by_id": {"A": {"n": 1}, "B": {"n": 1}}}, "failed", "by_id.B.n"),
        ('{"last": ["NotEmpty"]}', {"last": [object()]}, "error", "'state.last[0]' is <object object at"),
        ('{"a.b": 1}', {"a.b": 1}, "passed", ""),
        ('{"refund": 1}', {"refunds": 1}, "failed", "is missing"),
        ('{"refunds": 1}', {"refunds": 1, "refunds_total": 5}, "failed", "refunds_total"),
    ],
)
def test_outcomes(body, values, outcome, reason):
    result = play(body, setting(**values))
    assert (result.outcome, reason in result.reason) == (outcome, True), result.reason


@pytest.mark.parametrize(
    ("body", "values", "outcome"),
    [
        ("{}", {}, "failed"),
        ("{}", {"refunds": 1}, "passed"),
        ('{"refunds": 1}', {"refunds": 1, "flag": 2}, "failed"),
        ('{"refunds": 1, "flag": 7}', {"refunds": 1}, "failed"),
        ('{"flag": 1}', {"refunds": 1}, "passed"),
    ],
)
def test_not_forbids_each_named_change_whatever_else_changed(body, values, outcome):
    assert play(body, setting(**values), "Not StateChange").outcome == outcome


def test_a_reply_that_carries_its_state_is_compared_with_the_one_before():
    state = {"count": 0}

    def agent(prompt):
        state["count"] += 1
        return Reply("Done", state=state)

    turn = "## [USER]\nHi\n## [AGENT]\n### CHECK StateChange\n"
    report = cueline.run(
        cueline.parse(f'{turn}{{"count": 1}}\n{turn}{{"count": 2}}\n{turn}{{}}'), agent, keep_going=True
    )
    assert [each.outcome for each in report.scenarios[0].runs[0].turns] == ["error", "passed", "failed"]


def test_it_is_replayed_with_the_first_state(tmp_path):
    assert play('{"refunds": 1}', setting(refunds=1), record=tmp_path).outcome == "passed"
    assert play('{"refunds": 1}', setting(), replay=tmp_path).outcome == "passed"


def test_no_state_is_an_error():
    report = cueline.run(cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK StateChange\n{}"), lambda prompt: "Hi")
    assert report.summary.error == 1
