"""What all checks share, and how a plain function becomes one."""

import pytest

from cueline import Reply, checks
from cueline.checks import Not, Verdict
from cueline.checks.base import BaseCheck, UserCheck, as_check, uses_judge
from tests.support.checking import outcome, verdict


class Unnamed(BaseCheck):
    async def __call__(self, value, context):
        return Verdict("passed")


class Polite:
    def __call__(self, reply):
        return True


def has(text, word, count, context):
    return text.count(word) == count and context.reply.text == text


def test_names_and_details():
    assert repr(Not(checks.Contains("a", ignore_case=True))) == "Not ContainsAll IgnoreCase(a)"
    assert repr(UserCheck(has, "a", True)) == "has(a, true)"
    named = [checks.Contains("a"), Unnamed(), as_check(Polite()), UserCheck(Polite(), name="Kind")]
    assert [each.name for each in named] == ["ContainsAll", "Unnamed", "Polite", "Kind"]


def test_only_a_check_that_needs_them_asks_for_the_judge_or_excuses_an_error_status():
    assert uses_judge(Not(checks.SemanticCondition("It is fine.")))
    assert not uses_judge(Not(checks.Contains("a"))) and not uses_judge(has)
    assert not checks.Contains("a").expects_status


async def test_two_negations_ask_for_every_item_again():
    assert await outcome(Not(Not(checks.Contains("a", "b"))), "a") == "failed"


async def test_a_function_gets_the_value_its_operands_and_the_context():
    def annotated(value: str):
        return value == "aa"

    assert await verdict(UserCheck(has, "a", 2), "aa") == Verdict("passed", "has returned True")
    assert await verdict(UserCheck(has, "a", 1), "aa") == Verdict("failed", "has returned False")
    for check in (annotated, lambda reply: reply.text == "aa", lambda reply, ctx: ctx.reply is reply):
        assert await outcome(check, "aa") == "passed"


async def test_a_function_that_wants_text_is_not_asked_about_none():
    expected = Verdict("failed", "the reply has no text", negatable=False)
    assert await verdict(Not(lambda text: False), Reply(None)) == expected


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda text: {}["a"], "Mine could not be evaluated: KeyError: 'a'"),
        (lambda text: 1, "Mine returned 1. A check returns True, False or a Verdict."),
    ],
)
async def test_a_broken_function_is_an_error_with_its_name(function, reason):
    assert await verdict(Not(UserCheck(function, name="Mine")), "ok") == Verdict("error", reason)


@pytest.mark.parametrize(
    ("given", "words"),
    [(Polite, "Polite is a class"), (5, "5 is not a check"), (has, r"has\(.*cannot take the value and 0 operand")],
)
def test_what_cannot_be_a_check_is_refused(given, words):
    with pytest.raises(TypeError, match=words):
        as_check(given)
