import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cueline
from cueline import checks
from cueline.support.loose_json import NotJson, find_json
from cueline.testing import ScriptedJudge
from tests.support.checking import outcome_in_markdown, turn, verdict


@pytest.mark.parametrize(
    ("rules", "good", "bad"),
    [
        ('{"a": ["NotEmpty", ""]}', '{"a": 0}', '{"a": null}'),
        ('{"a": ["NotEmpty"]}', '{"a": [1]}', '{"a": []}'),
        ('{"a": ["Not Contains", "x"]}', '{"a": "y"}', '{"b": "y"}'),
        ('{"a": ["NotEquals", 1]}', '{"a": true}', "{}"),
        ('{"a": ["GreaterThan", 0]}', '{"a": 1}', '{"a": true}'),
        ('{"a": 1}', '{"a": 1.0, "b": 2}', '{"a": "1"}'),
        ('{"a": false}', '{"a": false}', '{"a": 0}'),
        ('{"a": null}', '{"a": null}', "{}"),
        ('{"a": {}}', '{"a": {}}', '{"a": {"b": 1}}'),
        ('{"a": ["Equals", {"b": [1]}]}', '{"a": {"b": [1]}}', '{"a": {"b": [true]}}'),
        ('{"a": {"b": ["Regex", "^x"]}}', '{"a": {"b": "xy", "c": 1}}', '{"a": {"b": "yx"}}'),
        ('{"a": [1, 2]}', '{"a": [1, 2]}', '{"a": [1, 2, 3]}'),
        ('{"a": ["Contains", "admin"]}', '{"a": ["admin"]}', '{"a": ["administrator"]}'),
        ('{"a": ["ContainsAny", "x, y"]}', '{"a": "y"}', '{"a": "z"}'),
        ('{"a": ["ContainsAny", "x, y", "z"]}', '{"a": "x, y"}', '{"a": "y"}'),
        ('{"a": ["Not IsAnyOf", "1, 2"]}', '{"a": 3}', '{"a": 2}'),
        ('{"a": 1,}', 'Sure [1]:\n```json\n{"a": 1,}\n```\nDone.', '{"x": {"a": 1}, "y":'),
        ('{"a": 1}', '{"a": 1} so: {"a": 1}', 'Not {"a": 1} but {"a": 2}'),
        ('{"a": 1}', 'Hi {name}: {"a": 1}', '{"a": 2, "a": 1}'),
    ],
)
def test_rules_tell_good_json_from_bad(rules, good, bad):
    assert outcome_in_markdown("JsonCheck", rules, good) == "passed"
    assert outcome_in_markdown("JsonCheck", rules, bad) == "failed"


def test_not_json_check_needs_json():
    assert outcome_in_markdown("Not JsonCheck", '{"error": ["NotEmpty"]}', '{"ok": 1}') == "passed"
    assert outcome_in_markdown("Not JsonCheck", '{"error": ["NotEmpty"]}', "Internal error") == "failed"


@pytest.mark.parametrize("rules", ['{"a": ["Contians", "x"]}', '{"a": 1, "a": 2}', '{"a": ["Regex"]}', "{}"])
def test_a_faulty_rule_is_refused_when_read(rules):
    with pytest.raises(cueline.ScenarioError):
        cueline.parse(turn("Not JsonCheck", rules))


async def test_every_wrong_field_is_named():
    result = await verdict(checks.JsonCheck({"a": {"b": 1}, "c": ["NotEmpty"]}), '{"a": {"b": 2}}')
    assert result.reason == "'a.b' is 2, not 1; 'c' is missing"


async def test_a_field_can_be_judged():
    judge = ScriptedJudge([False])
    result = await verdict(checks.JsonCheck({"city": ["Condition", "It is a city"]}), '{"city": "Tea"}', judge)
    assert result.outcome == "failed"
    assert [(each.reply, each.field) for each in judge.questions] == [("Tea", "city")]


@given(st.dictionaries(st.text(), st.text(',]}"\\ x') | st.lists(st.integers()), min_size=1))
def test_repair_never_changes_the_inside_of_a_string(data):
    text = json.dumps(data)
    assert find_json(text) == data
    assert find_json(f"Here: {text[:-1]},}} Bye.") == data
    with pytest.raises(NotJson):
        find_json(text[:-1])


@pytest.mark.parametrize(
    ("path", "text"),
    [("$.a", '{"a": 1}'), ("$[0].a", '[{"a": 1}]'), ("a.0.b", '{"a": [{"b": 1}]}'), ("$.a", '{"$": {"a": 1}, "a": 3}')],
)
def test_other_spellings_of_a_path_do_not_read_as_a_missing_field(path, text):
    assert outcome_in_markdown("Not JsonCheck", json.dumps({path: 1}), text) == "failed"
    assert outcome_in_markdown("JsonCheck", json.dumps({path: 2}), text) == "failed"
