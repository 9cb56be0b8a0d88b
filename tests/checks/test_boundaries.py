"""Units, bounds and types, each just on either side."""

import pytest

from cueline import Reply, checks
from cueline.checks import JsonCheck, ReMatch
from cueline.checks.values import Untyped
from cueline.project.config import Project
from cueline.support import limits
from tests.support.checking import outcome, verdict

DRAFT = "https://json-schema.org/draft/2020-12/schema"


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (lambda: checks.Latency("500 ms"), Reply("", latency=0.5), Reply("", latency=0.5001)),
        (lambda: checks.Latency("2 s"), Reply("", latency=2), Reply("", latency=2.001)),
        (lambda: checks.Latency(1), Reply("", latency=0), Reply("", latency=1.5)),
        (lambda: checks.LenGreaterThan(2), "abc", "ab"),
        (lambda: checks.MinLength(2), "ab", "a"),
        (lambda: checks.GreaterThan("+9007199254740992"), "+9007199254740993", "9007199254740992"),
        (lambda: ReMatch("b"), "ba", "ab"),
        (lambda: JsonCheck({"a": ReMatch("X", ignore_case=True)}), '{"a": ["x"]}', '{"a": ["y"]}'),
        (lambda: JsonCheck({"a": checks.Regex("true")}), '{"a": true}', '{"a": null}'),
        (lambda: JsonCheck({"a": checks.Equals({"b": ["X"]}, ignore_case=True)}), '{"a": {"b": ["x"]}}', '{"a": {}}'),
        (lambda: JsonCheck({"a": checks.Equals((1, 2))}), '{"a": [1, 2]}', '{"a": [true, 2]}'),
        (lambda: JsonCheck({"a": "x"}), '{"a": "x"}', '{"a": "X"}'),
        (lambda: checks.AnyItem(0), "[0]", "[1]"),
        (lambda: checks.Equals("a\nb"), "a\r\nb", "a b"),
        (lambda: JsonCheck({"a": checks.GreaterThan(0)}), f'{{"a": {10**400}}}', f'{{"a": -{10**400}}}'),
        (lambda: JsonCheck({"a": checks.IsAnyOf(Untyped('["B"]'))}), '{"a": ["B"]}', '{"a": ["b"]}'),
        (lambda: JsonCheck({"0": 1}), '{"0": 1}', "[1]"),
        (lambda: checks.Contains(None), "null", "None"),
        (lambda: checks.LessThan("-9007199254740992"), "-9007199254740993", "-9007199254740992"),
    ],
)
async def test_either_side(check, good, bad):
    assert [await outcome(check(), reply) for reply in (good, bad)] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("check", "reply", "expected", "words"),
    [
        (checks.Latency(1), Reply("", latency=1.23456), "failed", "took 1.235 s, over the limit of 1 s"),
        (checks.Latency(1), Reply("", latency=-1), "error", "reported -1 s, which is not a measurement"),
        (checks.Tokens(1), "", "error", "reported no token usage"),
        (checks.CompletionTokens(1), "", "error", "reported no token usage"),
        (checks.LessThan(1), "2", "failed", "the reply is 2, which is not less than 1"),
        (checks.LessThan(1), "two", "failed", 'the reply is "two", which is not a number'),
        (checks.Length(2), "a", "failed", "has 1 character, which is not exactly 2"),
        (JsonCheck({"a": checks.Length(1)}), '{"a": [1, 2]}', "failed", "has 2 items,"),
        (JsonCheck({"a": checks.Length(2)}), '{"a": {"b": 1}}', "failed", "has 1 field,"),
        (ReMatch("b"), "ab", "failed", "does not match /b/ at its start"),
        (checks.Not(ReMatch("b")), Reply(None), "failed", "has no text"),
        (checks.EveryItem(1), "[1, 2]", "failed", "'[1]' is 2, not 1"),
    ],
)
async def test_the_reason_gives_the_figures(check, reply, expected, words):
    found = await verdict(check, reply)
    assert found.outcome == expected
    assert words in found.reason


def test_the_detail_is_the_operand():
    assert {kind(3).detail for kind in (checks.LessThan, checks.Length, checks.Tokens, checks.AnyItem)} == {"3"}


def test_an_item_pattern_needs_a_field():
    with pytest.raises(ValueError, match="EveryItem has no field to check"):
        checks.EveryItem({})


@pytest.mark.parametrize(
    "check",
    [
        lambda pattern: checks.Regex(pattern),
        lambda pattern: ReMatch(pattern),
        lambda pattern: checks.JsonSchema({"pattern": pattern}),
        # jsonschema goes back to its own validator, which has no time limit, wherever it meets this keyword.
        lambda pattern: checks.JsonSchema({"allOf": [{"$schema": DRAFT, "pattern": pattern}]}),
    ],
)
async def test_every_regular_expression_has_the_time_limit(check, monkeypatch):
    monkeypatch.setattr(
        "cueline.active_project.find_default", lambda: Project(None, limits=limits.Limits(regex_seconds=0.001))
    )
    found = await verdict(checks.Not(check('"?(a|aa)+$')), '"' + "a" * 27 + '!"')
    assert found.outcome == "error"
    assert found.reason.startswith(("the regular expression ran for over 0.001 s", "the schema's pattern /"))
