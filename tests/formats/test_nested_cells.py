"""Lists and objects in the rows of examples."""

import json

import pytest

import cueline
from cueline.formats.files import load
from cueline.support.errors import ScenarioError
from tests.formats.reading import asks
from tests.support.checking import turn

STEPS = "test:\n- {type: input, text: Hi}\n- {type: assertion, activity: {text: [%s, '{{x}}']}}\n"


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    (tmp_path / "cueline.toml").touch()
    monkeypatch.chdir(tmp_path)

    def read(text, row):
        (tmp_path / "r.jsonl").write_text(row if isinstance(row, str) else json.dumps(row))
        is_yaml = text.startswith("test:")
        file = tmp_path / ("s.cue.yaml" if is_yaml else "s.cue.md")
        file.write_text(f"examples: r.jsonl\n{text}" if is_yaml else f"---\nexamples: r.jsonl\n---\n{text}")
        return load(file)[0]

    return read


@pytest.mark.parametrize(
    ("text", "passing", "failing"),
    [
        (turn("Contains", "{{x}}"), "a, b for 1.10", "a and b for 1.10"),
        (turn("Contains", "{{x}}, more"), "more a, b 1.10", "more a, b 1.1"),
        (turn("Not Contains", "{{x}}"), "nothing", "only 1.10"),
        (turn("IsAnyOf", "{{x}}"), "a, b", "a"),
        (turn("JsonCheck", '{"v": ["IsAnyOf", {{x}}]}'), '{"v": 1.1}', '{"v": "b"}'),
        (turn("JsonCheck", '{"v": {{x}}}'), '{"v": ["a, b", 1.1]}', '{"v": "a, b"}'),
        (STEPS % "CONTAINS", "a, b for 1.10", "a, b"),
        (STEPS % "NOT_CONTAINS", "nothing", "a, b"),
    ],
)
def test_a_list_gives_a_checks_items(scenario, text, passing, failing):
    read = scenario(text, '{"x": ["a, b", 1.10]}')
    outcomes = [cueline.run(read, lambda messages, s=each: s).scenarios[0].outcome for each in (passing, failing)]
    assert outcomes == ["passed", "failed"]


@pytest.mark.parametrize(
    ("items", "words"), [([], "nothing to look for"), (["a", None], "blank"), ([["a"]], "in a list")]
)
def test_a_list_that_would_check_nothing_is_refused(scenario, items, words):
    with pytest.raises(ScenarioError, match=words):
        scenario(turn("Not Contains", "{{x}}"), {"x": items})


@pytest.mark.parametrize(
    ("name", "row", "text"),
    [
        ("user.city", {"user": {"city": "Oslo"}}, "Oslo"),
        (" User.CITY ", {"user": {"City": "Oslo"}}, "Oslo"),
        ("user.city", {"user": {"City": "Rome", "city": "Oslo"}}, "Oslo"),
        ("user.city", {"user": {"city": "Rome"}, "user.city": "Oslo"}, "Oslo"),
        ("a.b.c.d", {"a.b": {"c.d": "Oslo"}}, "Oslo"),
        ("a.1.price", '{"a": [0, {"price": 8.50}]}', "8.50"),
        ("user.city", {"user": {"city": None}}, ""),
    ],
)
def test_dots_name_a_nested_value(scenario, name, row, text):
    assert asks(scenario(turn(user=f"In {{{{{name}}}}}."), row))[0].input.text == f"In {text}."


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ({"citty": "Oslo"}, "has no key 'city'. Did you mean 'citty'"),
        ({"City": "Oslo", "CITY": "Rome"}, "has both"),
        (None, "is no object"),
        ("Kim", "is no object"),
        (["Oslo"], "is a list of 1"),
    ],
)
def test_a_nested_value_that_is_not_there_is_an_error(scenario, user, words):
    with pytest.raises(ScenarioError, match=f"row at r.jsonl:1: 'user' {words}"):
        scenario(turn(user="{{user.city}}"), {"user": user})
