import pytest
from microsoft_agents.activity import Activity as SdkActivity

from cueline.checks import Activity, Not
from cueline.checks.activity_fields import known_field
from cueline.checks.activity_patterns import NO_CONVERSATION, Mismatch, read_pattern
from cueline.checks.activity_selection import Quantified
from tests.support.activity_steps import TYPING, message, reply
from tests.support.checking import outcome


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
