"""Each limit refuses with its remedy, lets the limit itself through, and follows the config."""

import csv
import itertools
import json
import re
import threading
from dataclasses import asdict
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

import cueline
from cueline import Reply, ScenarioError, ToolCall
from cueline.project import discovery
from cueline.project.config import find_project
from cueline.support.errors import UsageError
from cueline.support.limits import Limits
from cueline.targets import ActivityTarget
from tests.support.activity_agents import plain_app, serving
from tests.support.checking import played, turn

pytestmark = pytest.mark.extras

NEGATED = turn("Not Contains", "sorry")


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    def write(**limits):
        lines = "".join(f"{name} = {value}\n" for name, value in limits.items())
        Path("pyproject.toml").write_text(f"[tool.cueline.limits]\n{lines}")

    monkeypatch.chdir(tmp_path)
    write()
    return write


def nested(depth):
    return "[" * depth + "]" * depth


def refusal(result):
    assert result.outcome == "error"
    [first] = result.runs[0].turns
    return first.error or first.checks[0].reason


def test_the_manual_states_each_default():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\| `(\w+)` \| ([\d,]+)", page, re.M)
    assert {name: int(number.replace(",", "")) for name, number in stated} == asdict(Limits())


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"reply_byte": 5}, "Did you mean 'reply_bytes'"),
        ({"file_bytes": 0}, "whole number above 0"),
        ({"file_bytes": '"10 MB"'}, "whole number above 0"),
        ({"activities": "true"}, "whole number"),
        ({"nesting": 201}, "at most 200"),
        ({"regex_seconds": "nan"}, "a number above 0"),
        ({"regex_seconds": "inf"}, "at most"),
        ({"nesting": nested(2000)}, "Flatten it"),
    ],
)
def test_a_wrong_limit_is_refused(configure, limits, words):
    configure(**limits)
    with pytest.raises(UsageError, match=words):
        find_project()


def test_a_limit_can_come_from_the_environment_and_ends_with_its_project(configure, monkeypatch):
    monkeypatch.setenv("MOST", "3")
    configure(reply_bytes='"${MOST}"')
    strict = cueline.chat(lambda messages: "four").with_prompt("Hi").should_contain("four")
    configure()
    assert played(NEGATED, lambda messages: "four").outcome == "passed"
    with pytest.raises(cueline.CuelineError, match="over 3 bytes"):
        strict.assert_all()


@pytest.mark.parametrize(
    ("scenario", "name", "content"),
    [
        ("big.md", "big.md", NEGATED.encode()),
        ("big.yaml", "big.yaml", b"test:\n- {type: input, text: Hi}\n"),
        ("a.md", "rows.csv", b"word\nlamp\n"),
        ("b.md", "a.gif", b"GIF89a"),
        ("c.yaml", "parent.yaml", b"runs: 1\n"),
    ],
)
def test_the_size_of_a_file(configure, scenario, name, content):
    Path("a.md").write_text("---\nexamples: rows.csv\n---\n" + turn(body="{{word}}"))
    Path("b.md").write_text(turn(user="### Image\n![](a.gif)"))
    Path("c.yaml").write_text("parent: parent.yaml\ntest:\n- {type: input, text: Hi}\n")
    Path(name).write_bytes(content.ljust(500, b"\n"))
    configure(file_bytes=500)
    assert cueline.load(scenario)
    configure(file_bytes=499)
    with pytest.raises(ScenarioError, match=rf"{name}.* is over 499 bytes.*raise 'file_bytes'"):
        cueline.load(scenario)


def test_the_size_of_a_prompt_file(configure):
    configure(file_bytes=3)
    Path("prompt.txt").write_text("four")
    with pytest.raises(ValueError, match="raise 'file_bytes'"):
        cueline.chat(str).with_prompt_from_file("prompt.txt")


def test_a_scenario_is_found_wherever_its_first_heading_falls(monkeypatch):
    monkeypatch.setattr(discovery, "_PIECE_BYTES", 128)
    for blank in range(115, 135):
        Path(f"{blank}.md").write_text("\n" * blank + NEGATED)
    Path("data.json").write_text(json.dumps([1] * 500))
    found = discovery.discover(["."])
    assert (len(found.files), found.passed_over) == (20, 1)


def test_a_cell_may_be_as_long_as_its_file():
    usual = csv.field_size_limit()
    Path("rows.csv").write_text("word,more\n" + "x" * 200_000 + ",y\n")
    [scenario] = cueline.parse("---\nexamples: rows.csv\n---\n" + turn(user="{{word}}"))
    assert len(scenario.steps[0].input.text) == 200_000
    assert csv.field_size_limit() == usual


@pytest.mark.parametrize("format", ["yaml", "json"])
def test_the_nesting_of_a_file(configure, format):
    text = f'{{"context": {{"a": {nested(198)}}}, "test": [{{"type": "input", "text": "Hi"}}]}}'
    with pytest.raises(ScenarioError, match=r"more than 100 deep.*raise 'nesting'"):
        cueline.parse(text, format)
    configure(nesting=200)
    assert cueline.parse(text, format)


def test_the_values_that_aliases_make(configure):
    text = "context: {a: &a [1, 1, 1], b: &b [*a, *a, *a], c: [*b, *b, *b]}\ntest: [{type: input, text: Hi}]"
    assert cueline.parse(text, "yaml")
    configure(yaml_values=50)
    with pytest.raises(ScenarioError, match=r"more than 50 values.*raise 'yaml_values'"):
        cueline.parse(text, "yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [("[" + "1, " * 50 + "]", "'yaml_values'"), ("[" * 5000, "'nesting'"), ("&a [1, *a]", "'nesting'")],
    ids=["long", "deep", "loop"],
)
def test_yaml_is_refused_before_it_is_built(configure, monkeypatch, text, words):
    configure(yaml_values=50 if "values" in words else 1000)
    monkeypatch.delattr("yaml.compose")
    with pytest.raises(ScenarioError, match=words):
        cueline.parse(text, "yaml")


@pytest.mark.parametrize("depth", [101, 600, 5000])
def test_deep_json_is_refused_in_a_check_and_in_a_reply(depth):
    with pytest.raises(ScenarioError, match="raise 'nesting'"):
        cueline.parse(turn("JsonCheck", f'{{"a": {nested(depth - 1)}}}'))
    for text in (nested(depth), f'{{"a": 1}} or {nested(depth)}'):
        result = played(turn("Not JsonCheck", '{"a": 2}'), lambda messages, text=text: text)
        assert "raise 'nesting'" in refusal(result)


@pytest.mark.parametrize("depth", [100, 200])
def test_json_at_the_limit_is_checked(configure, depth):
    configure(nesting=depth)
    text = '{"a": ' * depth + "1" + "}" * depth
    assert played(turn("JsonCheck", text), lambda messages: text).outcome == "passed"
    assert played(turn("JsonCheck", text), lambda messages: text.replace("1", "2")).outcome == "failed"


def endless_list():
    (items := []).append(items)
    return items


@pytest.mark.parametrize(
    "reply",
    [
        lambda: Reply("ok", state=json.loads(nested(101))),
        lambda: Reply("ok", state=endless_list()),
        lambda: Reply("ok", tool_calls=[ToolCall("f", nested(101))]),
        lambda: Reply("ok", tool_calls=[ToolCall("f", nested(50_000))]),
        lambda: Reply("ok", tool_calls=[ToolCall("f", result=endless_list())]),
        lambda: {"role": "assistant", "content": endless_list()},
    ],
)
def test_the_nesting_of_a_reply(reply):
    assert "raise 'nesting'" in refusal(played(NEGATED, lambda messages: reply()))


@pytest.mark.parametrize(
    "reply",
    [
        "x" * 101,
        "é" * 51,
        Reply("x" * 60, state="x" * 60),
        Reply("ok", tool_calls=[ToolCall("f", {"a": "x" * 60}, result="x" * 60)]),
    ],
)
def test_the_size_of_a_reply(configure, reply):
    assert played(NEGATED, lambda messages: reply).outcome == "passed"
    configure(reply_bytes=100)
    assert "over 100 bytes" in refusal(played(NEGATED, lambda messages: reply))
    assert played(NEGATED, lambda messages: iter("é" * 50)).outcome == "passed"


def test_an_endless_generator_is_refused_and_closed():
    closed = []

    def blocking(messages):
        try:
            yield from itertools.repeat("x" * 1000)
        finally:
            closed.append("blocking")

    async def waiting(messages):
        try:
            while True:
                yield "x" * 1000
        finally:
            closed.append("waiting")

    for agent in (blocking, waiting):
        assert re.search("over 10,000,000 bytes.*raise 'reply_bytes'", refusal(played(NEGATED, agent)))
    assert closed == ["blocking", "waiting"]


def test_a_generator_is_not_run_on_after_its_timeout():
    closed = threading.Event()

    def agent(messages):
        try:
            yield "a"
            while not closed.wait(0.001):
                yield ""
        finally:
            closed.set()

    assert played(NEGATED, agent, timeout=0.3).outcome == "error"
    assert closed.wait(30)


def test_the_time_of_a_regex(configure):
    configure(regex_seconds=0.01)
    result = played(turn("Not Regex", "^(a|aa)+$"), lambda messages: "a" * 80 + "!")
    assert re.search("over 0.01 s.*raise 'regex_seconds'", refusal(result))


@pytest.mark.parametrize(
    ("limits", "sent", "words"),
    [
        ({"activities": 3, "reply_bytes": 200}, "", None),
        ({"activities": 2}, "", "raise 'activities'"),
        ({"reply_bytes": 100}, "", "raise 'reply_bytes'"),
        ({}, nested(100), "raise 'nesting'"),
        ({}, nested(50_000), "raise 'nesting'"),
    ],
    ids=["each turn has its own", "count", "size", "deep", "very deep"],
)
async def test_the_activities_of_a_turn(configure, limits, sent, words):
    async def messages(request):
        url = f"{(await request.json())['serviceUrl']}v3/conversations/c/activities"
        async with aiohttp.ClientSession() as http:
            for _ in range(3):
                await http.post(url, data=f'{{"type": "message", "text": "Hello", "value": {sent or 0}}}')
        return web.Response(status=202)

    configure(**limits)
    async with serving(plain_app(messages)) as url:
        [result] = (await cueline.run_async(cueline.parse(NEGATED * 2), ActivityTarget(url))).scenarios
    if words is None:
        assert result.outcome == "passed"
    else:
        assert result.outcome == "error"
        assert words in result.runs[0].turns[0].error


def test_aliases_of_a_long_text_count_by_its_length():
    text = f"context:\n  a: &a {'x' * 100_000}\n  b: &b [{'*a, ' * 40}]\n  c: [{'*b, ' * 40}]\n"
    with pytest.raises(cueline.ScenarioError, match="4: this expands to more than 1,000,000 values"):
        cueline.parse(text, "yaml")
