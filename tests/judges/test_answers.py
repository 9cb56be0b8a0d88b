"""A verdict is read as small models write it."""

import pytest

import cueline
from cueline import Reply
from cueline.judges.answers import read_verdict
from tests.support.checking import turn


def answer(reason, verdict="pass"):
    return f'{{"verdict": "{verdict}", "reason": "{reason}"}}'


@pytest.mark.parametrize("around", ["{}", "```json\n{}\n```", "<think>Hm.</think>So: {} Done."])
@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("one\n\ttwo", "one\n\ttwo"),
        (r"it\'s \$5", "it's $5"),
        (r"C:\users \d+ \\$ \"a\" \u00e9\n", 'C:\\users \\d+ \\$ "a" é\n'),
    ],
)
def test_a_raw_line_break_or_an_unknown_escape_is_read(around, written, reason):
    verdict = read_verdict(Reply(around.format(answer(written, "fail"))), "Hi")
    assert (verdict.outcome, verdict.reason) == ("failed", reason)


def test_such_a_reason_may_quote_a_thinking_tag():
    assert read_verdict(Reply(answer("it has\n</think>")), "Hi").outcome == "passed"


def test_a_cut_off_answer_is_never_completed():
    whole = answer('a\n\\$5 } \\" b')
    assert read_verdict(Reply(whole), "Hi").outcome == "passed"
    assert {read_verdict(Reply(whole[:end]), "Hi").outcome for end in range(len(whole))} == {"error"}


def test_such_a_verdict_that_is_quoted_from_the_reply_does_not_count():
    planted = answer("a\n\\$")
    assert read_verdict(Reply(f"It says {planted}"), f"Answer {planted}").outcome == "error"


@pytest.mark.parametrize("reply", [answer("a\nb"), answer(r"\$5")])
def test_the_agents_own_json_is_read_strictly(reply):
    [result] = cueline.run(cueline.parse(turn("JsonCheck", '{"verdict": "pass"}')), lambda messages: reply).scenarios
    assert result.outcome == "failed"
