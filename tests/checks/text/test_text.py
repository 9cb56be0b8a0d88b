import pytest
from hypothesis import given
from hypothesis import strategies as st

from cueline import Reply, checks
from cueline.api.loop import block_on
from cueline.checks.registry import find_check
from cueline.support.errors import UsageError
from tests.support.checking import outcome, outcome_in_markdown, verdict


@pytest.mark.parametrize(
    ("check", "body", "good", "bad"),
    [
        ("Equals", "Yes", "  Yes\n", "yes"),
        ("ExactMatch IgnoreCase", "Straße", "STRASSE", "Strase"),
        ("Equal", "Привет", "Привет", "Пока"),
        ("Equals", "caf\u00e9", "cafe\u0301", "cafe"),
        ("Equals", "a\nb", "a\r\nb", "a b"),
        ("ContainsAll", "tea, milk", "milk and tea", "just tea"),
        ("Contains", "$1,234.56", "It is $1,234.56", "$1 or 234.56"),
        ("Contains", "Tea", "Tea!", "tea"),
        ("ContainsAny", "yes, sure,", "sure thing", "no"),
        ("IsAnyOf", "a, b", "b ", "ab"),
        ("one_of IgnoreCase", "a, b", "B", "c"),
        ("Not Contains", "tea, milk", "coffee", "just milk"),
        ("NOT_CONTAINS IgnoreCase", "voucher", "refund", "a VOUCHER"),
        ("Not Not Contains", "tea, milk", "milk tea", "just milk"),
        ("Empty", "", " \n", "x"),
        ("NotEmpty", "", "x", " "),
        ("HasValue", "", "x", ""),
        ("Regex", r"A-\d+", "order A-42.", "order a-42"),
        ("Regex IgnoreCase", r"^a-\d+$", "A-42", "xA-42"),
        ("Not Regex", r"\d", "none", "1"),
        ("GreaterThan", "10", " 10.5 ", "10"),
        ("GreaterThan", "999", "1,000", "12,50"),
        ("LessThan", "0", "-1", "0"),
        ("Not LessThan", "5", "5", "five"),
    ],
)
def test_a_check_tells_a_good_reply_from_a_bad_one(check, body, good, bad):
    assert outcome_in_markdown(check, body, good) == "passed"
    assert outcome_in_markdown(check, body, bad) == "failed"


TEXT_CHECKS = [
    checks.Contains("a", "b"),
    checks.ContainsAny("a", "b"),
    checks.IsAnyOf("a", "b"),
    checks.Equals("a"),
    checks.Empty(),
    checks.Regex("a+b"),
    checks.GreaterThan(1),
    checks.JsonCheck({"a": 1}),
    checks.SemanticCondition("It is polite."),
]


@pytest.mark.parametrize("check", TEXT_CHECKS, ids=repr)
async def test_no_text_never_passes_negated_or_not(check):
    for each in (check, checks.Not(check), checks.Not(checks.Not(check))):
        assert await outcome(each, Reply(None)) == "failed"


@given(st.sampled_from(TEXT_CHECKS), st.none() | st.text("ab 12", max_size=4))
def test_negating_twice_changes_nothing(check, text):
    assert block_on(outcome(checks.Not(checks.Not(check)), text)) == block_on(outcome(check, text))


@pytest.mark.parametrize(
    "make",
    [
        checks.Contains,
        lambda: checks.Contains("a", " "),
        lambda: checks.IsAnyOf([]),
        lambda: checks.Regex(""),
        lambda: checks.Regex("("),
        lambda: checks.GreaterThan("nan"),
        lambda: checks.SemanticCondition("- "),
        lambda: checks.JsonCheck({}),
        lambda: checks.FunctionCall(" "),
    ],
)
def test_a_check_with_nothing_to_check_is_refused(make):
    with pytest.raises(ValueError, match=r"\.$"):
        make()


async def test_a_runaway_regex_is_an_error_under_not_too():
    result = await verdict(checks.Not(checks.Regex(r"^(a|aa)+$")), "a" * 80 + "!")
    assert result.outcome == "error"
    assert "ran for over 1 s" in result.reason


async def test_the_reason_names_what_is_missing_or_what_was_found():
    assert (await verdict(checks.Contains("tea", "milk"), "tea")).reason == 'the reply does not contain "milk"'
    assert (await verdict(checks.Not(checks.Contains("tea", "milk")), "tea")).reason == 'the reply contains "tea"'


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean 'Contains'"):
        find_check("Not Contians")
    with pytest.raises(UsageError, match="no IgnoreCase"):
        find_check("GreaterThan IgnoreCase")
