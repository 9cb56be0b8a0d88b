from itertools import product

import pytest

from cueline import Reply
from cueline.checks import Contains, JsonCheck, Not, Verdict
from cueline.checks.groups import AllOfChecks, AnyItem, AnyOfChecks, EveryItem
from cueline.checks.json.patterns import read_rule
from tests.support.checking import outcome, outcome_in_markdown, verdict


def giving(result):
    return lambda value: Verdict(result)


@pytest.mark.parametrize("pair", list(product(["passed", "failed", "error", "unsure"], repeat=2)))
async def test_groups_are_three_valued(pair):
    members = [giving(each) for each in pair]
    swapped = {"passed": "failed", "failed": "passed"}
    for group, order in [
        (AnyOfChecks, ["passed", "error", "unsure", "failed"]),
        (AllOfChecks, ["failed", "error", "unsure", "passed"]),
    ]:
        expected = min(pair, key=order.index)
        assert await outcome(group(*members), "x") == expected
        assert await outcome(Not(group(*members)), "x") == swapped.get(expected, expected)


@pytest.mark.parametrize("group", [AnyOfChecks, AllOfChecks])
async def test_not_means_for_a_member_what_it_means_alone(group):
    check = group(Contains("a", "b"), Contains("a", "c"))
    assert [await outcome(Not(check), reply) for reply in ("a", "z", Reply(None))] == ["failed", "passed", "failed"]
    assert await outcome(check, "a") == "failed"


async def test_groups_as_rules_and_in_markdown():
    rule = read_rule(["AnyOfChecks", ["Contains", "a"], ["AllOfChecks", ["Regex", "b"], ["Regex", "c"]]])
    assert [await outcome(rule, reply) for reply in ("a", "b", "bc")] == ["passed", "failed", "passed"]
    body = '[["Contains", "a"], ["Regex", "b"]]'
    assert outcome_in_markdown("AnyOfChecks", body, "b") == "passed"
    assert outcome_in_markdown("AllOfChecks", body, "b") == "failed"


def test_a_group_knows_that_it_needs_the_judge():
    assert AnyOfChecks(["Condition", "It is polite."]).uses_judge
    assert not AnyOfChecks(["Contains", "a"]).uses_judge


@pytest.mark.parametrize("members", [(), ([],), ("Empty",), ({"a": 1},), ([["Contians", "a"]],), ([[]],)])
def test_a_group_needs_checks(members):
    with pytest.raises((ValueError, TypeError)):
        AllOfChecks(*members)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[1, 2]", "passed passed failed failed"),
        ("[0, 2]", "passed failed failed passed"),
        ("[0]", "failed failed passed passed"),
        ("[]", "failed failed passed failed"),
        ('{"a": 1}', "failed failed failed failed"),
        ("no list", "failed failed failed failed"),
    ],
)
async def test_items(reply, expected):
    some, every = AnyItem(["GreaterThan", 0]), EveryItem(["GreaterThan", 0])
    assert [await outcome(check, reply) for check in (some, every, Not(some), Not(every))] == expected.split()


async def test_text_in_a_field_is_a_list_only_when_asked():
    assert await outcome(JsonCheck({"a": ["AnyItem", 1]}), '{"a": "[1]"}') == "failed"
    assert await outcome(JsonCheck({"a": ["JsonCheck", ["AnyItem", 1]]}), '{"a": "[1]"}') == "passed"


async def test_not_any_item_forbids_each_piece():
    assert await outcome(Not(AnyItem(Contains("a", "b"))), '["a"]') == "failed"


@pytest.mark.parametrize(
    ("path", "good", "bad", "reason"),
    [
        ("a.b", '{"a": {"b": 1}}', '{"a": {"c": 1}}', "'a.b' is missing"),
        ("a.b", '{"a.b": 1, "a": {"b": 2}}', '{"a.b": 2, "a": {"b": 1}}', "'a.b' is 2"),
        ("a.b.c", '{"a": {"b.c": 1}}', '{"a": 1}', "'a' is 1, not an object"),
        ("a[0]", '{"a": [1, 2]}', '{"a": []}', "'a[0]' is missing"),
        ("a[0]", '{"a": [1]}', '{"a": "1"}', "not a list"),
        ("a[-1]", '{"a": [2, 1]}', '{"a": [1, 2]}', "'a[-1]' is 2"),
        ("a[-2]", '{"a": [1, 2]}', '{"a": [1]}', "'a[-2]' is missing"),
        ("a[*].id", '{"a": [{"id": 1}, {"id": 1}]}', '{"a": [{"id": 1}, {}]}', "'a[1].id' is missing"),
        ("a[*][*]", '{"a": [[1], [1]]}', '{"a": [[1], []]}', "'a[1]' is an empty list"),
        ("[0].id", '[{"id": 1}]', '{"id": 1}', "not a list"),
        ("a.", '{"a.": 1}', '{"a": 1}', "'a.' is missing"),
        ("a[x]", '{"a[x]": 1}', '{"a": [1]}', "'a[x]' is missing"),
    ],
)
async def test_paths(path, good, bad, reason):
    assert await outcome(JsonCheck({path: 1}), good) == "passed"
    failure = await verdict(JsonCheck({path: 1}), bad)
    assert failure.outcome == "failed"
    assert reason in failure.reason
