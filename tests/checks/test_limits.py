import pytest

from cueline import Reply, Usage
from cueline.checks import JsonCheck, Not
from cueline.checks.budgets import CompletionTokens, Latency, Tokens
from cueline.checks.text.length import Length, MaxLength, MinLength
from tests.support.checking import outcome, outcome_in_markdown, verdict

COSTLY = Reply("cafe\u0301", usage=Usage(70, 30), latency=0.5)


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        (Latency(0.5), Latency(0.499)),
        (Latency("500 ms"), Latency("499ms")),
        (Latency("2s"), Latency("0.4 s")),
        (Tokens(100), Tokens(99)),
        (CompletionTokens(30), CompletionTokens("29")),
        (Length(4), Length(5)),
        (Length("4"), Length(3)),
        (MinLength(4), MinLength(5)),
        (MaxLength(4), MaxLength(3)),
    ],
    ids=repr,
)
async def test_the_limit_itself_passes(holds, fails):
    outcomes = [await outcome(check, COSTLY) for check in (holds, fails, Not(holds), Not(fails))]
    assert outcomes == ["passed", "failed", "failed", "passed"]


@pytest.mark.parametrize("kind", [Latency, Tokens, CompletionTokens, MinLength])
@pytest.mark.parametrize("limit", [0, -1, True, float("nan"), float("inf"), None, "", "0 ms", "2 min", "1,5"])
def test_a_limit_must_be_positive(kind, limit):
    with pytest.raises(ValueError, match=kind.__name__):
        kind(limit)


@pytest.mark.parametrize(("kind", "bound"), [(Tokens, 1.5), (Tokens, "2 s"), (Length, 1.5), (MaxLength, -1)])
def test_a_count_is_whole(kind, bound):
    with pytest.raises(ValueError, match="whole number"):
        kind(bound)


@pytest.mark.parametrize("check", [Latency(1), Tokens(1), CompletionTokens(1)])
@pytest.mark.parametrize("reply", [Reply("ok"), Reply("ok", usage=Usage(-1, -1), latency=float("nan"))])
async def test_a_missing_measurement_is_an_error(check, reply):
    assert await outcome(check, reply) == await outcome(Not(check), reply) == "error"


async def test_a_slight_overrun_is_not_rounded_away():
    assert "1.0002 s, over the limit of 1 s" in (await verdict(Latency(1), Reply("", latency=1.0002))).reason


def test_budgets_in_markdown():
    assert outcome_in_markdown("Latency", "3600 s", "ok") == "passed"
    assert outcome_in_markdown("Tokens", "1,000", Reply("ok", usage=Usage(1000, 1))) == "failed"
    assert outcome_in_markdown("Not Tokens", "1,000", "ok") == "error"


@pytest.mark.parametrize(("field", "size"), [("[10, 20]", 2), ('{"a": 1}', 1), ('"abc"', 3), ("[]", 0)])
async def test_length_of_a_field(field, size):
    assert await outcome(JsonCheck({"x": Length(size)}), f'{{"x": {field}}}') == "passed"
    assert await outcome(JsonCheck({"x": Length(size + 1)}), f'{{"x": {field}}}') == "failed"


@pytest.mark.parametrize("check", [MaxLength(9), Not(MaxLength(9))])
async def test_what_has_no_length_never_passes(check):
    assert await outcome(check, Reply(None)) == "failed"
    for field in ("5", "null", "true"):
        assert await outcome(JsonCheck({"x": check}), f'{{"x": {field}}}') == "failed"
