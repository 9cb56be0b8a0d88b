import pytest
from microsoft_agents.activity import Activity as SdkActivity

from cueline import Reply
from cueline.checks import Activity, Not
from cueline.checks.activity.assertions import Assertion, InvokeResponse
from cueline.checks.activity.fields import known_field
from cueline.checks.activity.patterns import NO_CONVERSATION, Mismatch, read_pattern
from cueline.checks.activity.selection import Quantified, Selector
from tests.support.activity_steps import TYPING, message, reply
from tests.support.checking import outcome

pytestmark = pytest.mark.extras


def test_every_field_of_the_sdk_is_known_in_both_spellings():
    for name, field in SdkActivity.model_fields.items():
        assert known_field(name) == known_field(field.alias) == field.alias


@pytest.mark.parametrize(
    ("sent", "plain", "negated"),
    [
        (reply(TYPING, message("a")), "passed", "failed"),
        (reply(message("b")), "failed", "passed"),
        (reply(), "failed", "failed"),
        ("a", "passed", "failed"),
    ],
)
async def test_the_activity_check(sent, plain, negated):
    check = Activity({"type": "message", "text": "a"})
    assert (await outcome(check, sent), await outcome(Not(check), sent)) == (plain, negated)


@pytest.mark.parametrize("fields", [{}, {"txet": "a"}, ["a"]])
def test_a_pattern_that_says_nothing_is_refused(fields):
    with pytest.raises(ValueError, match="field"):
        Activity(fields)


async def test_the_first_mismatch_in_any_data_is_given_as_data():
    claim = Quantified(read_pattern({"line_items": [{"price": ["LESS_THAN", 5]}], "paid": True}))
    orders = [{"lineItems": [{"price": 1}], "paid": True}, {"lineItems": [{"price": 9}]}]
    assert (await claim.match(orders, NO_CONVERSATION)).mismatch == Mismatch("line_items[0].price", 9, 5, "LESS_THAN")


@pytest.mark.parametrize("kind", ["Message", "mesage", "end_of_conversation"])
async def test_a_misspelt_type_is_refused_since_none_would_always_hold(kind):
    with pytest.raises(ValueError, match="Did you mean"):
        Activity({"type": kind})
    assert await outcome(Activity({"type": ["EQUALS", kind]}), reply({"type": kind})) == "passed"
    assert await outcome(Activity({"type": "receipt"}), reply({"type": "receipt"})) == "passed"


@pytest.mark.parametrize(
    ("pattern", "holds"),
    [
        (["EMPTY"], True),
        (["EQUALS", None], True),
        (["IN", None, "a"], True),
        ([], True),
        (["EQUALS", "a"], False),
        (["IN", "a", "b"], False),
        (["NOT_EQUALS", "a"], False),
        ({}, False),
    ],
)
async def test_an_absent_field_meets_only_a_pattern_that_allows_null(pattern, holds):
    assert (await read_pattern({"a": pattern}).match({}, NO_CONVERSATION)).verdict.passed is holds


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (["CONTAINS", "\n"], "a\nb", "a b"),
        (["CONTAINS", " "], "a b", "a\nb"),
        ({}, {"b": 1}, 5),
        ([{"b_c": 1}], [{"b_c": 1}, 2], [{"bC": 1}]),
    ],
)
async def test_patterns_in_a_payload(pattern, good, bad):
    check = Activity({"value": pattern})
    assert [await outcome(check, reply({"value": each})) for each in (good, bad)] == ["passed", "failed"]


@pytest.mark.parametrize("spec", [{"order_id": 1}, {"body": {"order_id": 1}}])
async def test_the_keys_of_a_response_are_taken_as_written(spec):
    answers = [Reply(None, response={"status": 200, "body": {key: 1}}) for key in ("order_id", "orderId")]
    assert [await outcome(InvokeResponse(spec), each) for each in answers] == ["passed", "failed"]


async def test_a_type_of_the_agents_own_may_resemble_a_standard_one():
    assert await outcome(Activity({"type": "messageSeen"}), reply({"type": "messageSeen"})) == "passed"


@pytest.mark.parametrize(
    ("spec", "value", "mismatch"),
    [
        (1, 2, Mismatch("", 2, 1, "EQUALS")),
        ({"a": {"b": 1}}, {"a": 5}, Mismatch("a", 5, {"b": 1}, "EQUALS")),
        ({"a": [1]}, {"a": 5}, Mismatch("a", 5, [1], "EQUALS")),
        ({"a": {"b": 1}}, {"a": [{"b": 2}]}, Mismatch("a[0].b", 2, 1, "EQUALS")),
        ({"a": {"b": 1}}, {"a": [{"b": 1}, {"b": 2}]}, Mismatch("a", [{"b": 1}, {"b": 2}], {"b": 1}, "EQUALS")),
    ],
)
async def test_a_mismatch_has_the_place_and_both_values(spec, value, mismatch):
    assert (await read_pattern(spec).match(value, NO_CONVERSATION)).mismatch == mismatch


@pytest.mark.parametrize("quantifier", ["one", "none"])
async def test_too_many_matches_are_no_mismatch(quantifier):
    found = await Quantified(read_pattern(1), quantifier=quantifier).match([2, 1, 1], NO_CONVERSATION)
    assert (found.verdict.outcome, found.mismatch) == ("failed", None)


async def test_outside_a_run_an_operator_that_needs_a_judge_is_an_error():
    found = await read_pattern(["SemanticCondition", "It greets."]).match("Hello", NO_CONVERSATION)
    assert found.verdict.outcome == "error"
    assert found.verdict.reason == "this operator needs a judge. Use it in a scenario file."


def test_a_judged_pattern_is_seen_before_the_run():
    judged = {"text": ["SemanticCondition", "It greets."]}
    pattern = read_pattern(judged)
    holders = (
        Activity(judged),
        InvokeResponse(judged),
        Assertion(Quantified(pattern)),
        Assertion(Quantified(None, Selector(pattern))),
    )
    assert [each.uses_judge for each in holders] == [True] * 4
