"""The one table of reasons for which a model stops, in the words of every provider and framework."""

import re
from dataclasses import replace
from enum import Enum

from cueline.model.messages import Reply
from cueline.support.errors import TargetError
from cueline.support.secrets import clipped

# Letter case, `_` and `-` make no difference, so Gemini's MAX_TOKENS and the AI SDK's tool-calls need no entry.
_REASONS = {
    "whole": (
        "stop tool_calls function_call completed",  # OpenAI, and most servers that speak its protocols
        "end_turn stop_sequence tool_use",  # Anthropic, Bedrock
        "finish stop_criteria_met endoftext",  # Titan and AI21 on Bedrock
        "complete tool_call",  # Cohere
        "eos eos_token word normal",  # Together, TGI, llama.cpp, Baidu
        "reason_stop reason_tool_calls",  # xAI
    ),
    "cut_off": (
        "length incomplete max_output_tokens max_messages steered reasoning_deadline_exceeded",  # OpenAI
        "max_tokens model_context_window_exceeded pause_turn server_timeout compaction",  # Anthropic
        "model_length continuation limit error_limit",  # Mistral, Gemini, llama.cpp, Cohere
        "token_limit time_limit reason_max_len reason_max_context",  # watsonx, xAI
    ),
    "refused": ("refusal",),
    "filtered": (
        "content_filter content_filtered guardrail_intervened error_toxic sensitive",  # OpenAI, Bedrock, Cohere, Zhipu
        "safety recitation blocklist prohibited_content spii model_armor",  # Gemini
        "image_safety image_prohibited_content image_recitation",
    ),
    "failed": (
        "error failed cancelled queued in_progress abort timeout network_error",
        "insufficient_system_resource schema_enforcement_failed",  # DeepSeek, Anthropic
        "malformed_model_output malformed_tool_use",  # Bedrock
        "malformed_function_call malformed_response unexpected_tool_call too_many_tool_calls",  # Gemini
        "function_call_filter missing_thought_signature language no_image",
    ),
    # These say that the provider gave no reason.
    "absent": ("none null unknown finish_reason_unspecified",),
}


def _key(reason: str) -> str:
    # Gemini's compatible endpoint adds a detail, as in "content_filter: SPII".
    return re.sub(r"[\s_-]", "", reason.partition(":")[0]).lower()


_KINDS = {_key(word): kind for kind, lines in _REASONS.items() for line in lines for word in line.split()}


def with_ending(reply: Reply, *reasons: object) -> Reply:
    """Sets the ending that `reasons` stand for. With no reason, the reply stays as it is.

    `reasons` are names for one ending, such as a framework's and its provider's, and the gravest counts.
    Raises `TargetError` if the model failed, or if no name is in the table: the reply may then not be whole.
    """
    names = [_name(reason) for reason in reasons if reason]
    found = {_KINDS.get(_key(name), "unlisted"): clipped(name) for name in names}
    if "refused" in found:
        return replace(reply, ending="refused")
    if "filtered" in found:
        return replace(reply, text=None, ending="filtered")
    if "failed" in found:
        raise TargetError(f"the model stopped with the reason '{found['failed']}', so it gave no whole reply.")
    if "cut_off" in found:
        # Reasoning can use up the token limit. Empty text would then pass every `Not Contains`.
        return replace(reply, text=reply.text if (reply.text or "").strip() else None, ending="cut_off")
    if "unlisted" in found and "whole" not in found:
        raise TargetError(
            f"the model stopped with the reason '{found['unlisted']}', which cueline does not know, so the reply may "
            "not be whole. If that is an ordinary ending, test a function that returns the reply's text."
        )
    return reply


def _name(reason: object) -> str:
    if isinstance(reason, Enum):
        return reason.value if isinstance(reason.value, str) else reason.name
    return str(reason)
