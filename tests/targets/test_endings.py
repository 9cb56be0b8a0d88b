from enum import Enum

import pytest

from cueline.model.messages import Reply, Usage
from cueline.support.errors import TargetError
from cueline.targets.endings import with_ending
from cueline.targets.models.openai_messages import from_completion, read_usage
from tests.support.chat_server import completion

Gemini = Enum("Gemini", ["STOP", "MAX_TOKENS"])
WHOLE = ["stop", "STOP", "eos", "eos_token", "stop_sequence", "end_turn", "COMPLETE", "tool-calls", "FINISH", "word"]


@pytest.mark.parametrize(
    ("reasons", "text", "ending"),
    [
        ([*WHOLE, None, "", "null", "unknown", "FINISH_REASON_UNSPECIFIED", Gemini.STOP], "Hi", None),
        (["length", "model_length", "MAX_TOKENS", "model_context_window_exceeded", Gemini.MAX_TOKENS], "Hi", "cut_off"),
        (["content-filter", "RECITATION", "SPII", "guardrail_intervened", "content_filter: SAFETY"], None, "filtered"),
        (["refusal"], "Hi", "refused"),
    ],
)
def test_each_providers_word_has_its_ending(reasons, text, ending):
    assert {each: with_ending(Reply("Hi"), each) for each in reasons} == dict.fromkeys(
        reasons, Reply(text, ending=ending)
    )


@pytest.mark.parametrize(
    "reason", ["error", "insufficient_system_resource", "abort", "MALFORMED_FUNCTION_CALL", "OTHER", "brand_new", 7]
)
def test_a_failure_or_an_unknown_reason_is_an_error_that_names_it(reason):
    with pytest.raises(TargetError, match=f"'{reason}'"):
        from_completion(completion("Half", finish_reason=reason).body)


def test_of_several_names_the_gravest_known_one_counts():
    assert with_ending(Reply("Hi"), "other", "eos") == Reply("Hi")
    assert with_ending(Reply("Hi"), "stop", "MAX_TOKENS").ending == "cut_off"
    with pytest.raises(TargetError, match="'brand_new'"):
        with_ending(Reply("Hi"), "other", "brand_new")


def test_a_reply_that_was_cut_off_before_its_first_word_has_no_text():
    assert with_ending(Reply(" \n"), "length") == Reply(None, ending="cut_off")


@pytest.mark.parametrize(
    "native",
    [{"native_finish_reason": "ERROR"}, {"provider_specific_fields": {"native_finish_reason": "brand_new"}}],
    ids=["OpenRouter", "LiteLLM"],
)
def test_a_gateway_cannot_hide_the_providers_reason(native):
    body = completion("Half").body
    body["choices"][0] |= native
    with pytest.raises(TargetError, match=r"ERROR|brand_new"):
        from_completion(body)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"completion_tokens": 3, "total_tokens": 105}, Usage(9, 96)),
        ({"total_tokens": 105}, Usage(9, 96)),
        ({"completion_tokens": 3, "total_tokens": 0}, Usage(9, 3)),
        ({"completion_tokens": 3, "total_tokens": None}, Usage(9, 3)),
        ({"total_tokens": 9}, None),
    ],
)
def test_output_is_at_least_the_total_less_the_prompt(counts, usage):
    assert read_usage({"prompt_tokens": 9, **counts}) == usage
