"""Where servers that speak Chat Completions differ from OpenAI."""

from itertools import pairwise

import pytest

from cueline.model.messages import Message, ToolCall
from cueline.support.errors import TargetError
from cueline.targets import OpenAITarget, ToolLoop
from tests.support.chat_server import Response, Stream, chunk, tool_call
from tests.targets.frameworks.contract import ask, refund, user

WRONG_ORDER = Response(
    400,
    {"object": "error", "message": "Unexpected role 'user' after role 'tool'", "type": "invalid_request_message_order"},
)
HISTORY = [user("Refund it"), Message("assistant", "", (ToolCall("refund", result="ok"),))]


async def test_mistral_gets_a_text_between_a_result_and_the_user_once_it_has_refused(loopback):
    def mistral(request):
        return WRONG_ORDER if ("tool", "user") in pairwise(each["role"] for each in request.json["messages"]) else "Hi"

    loopback.default = mistral
    assert (await ask(OpenAITarget("m", base_url=loopback.base_url), "And?", "Bye", history=HISTORY)).text == "Hi"
    assert [len(request.json["messages"]) for request in loopback.requests] == [4, 5, 7]


async def test_an_order_that_is_still_refused_is_an_error(loopback):
    loopback.default = WRONG_ORDER
    with pytest.raises(TargetError, match="Unexpected role"):
        await ask(OpenAITarget("m", base_url=loopback.base_url), "And?", history=HISTORY)
    assert len(loopback.requests) == 2


async def test_openrouters_fragments_of_reasoning_go_back_as_whole_blocks(loopback):
    block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "AB"]
    parts = [{"text": "Let", "signature": ""}, {"text": " me"}, {"signature": "sig"}, {"index": 1, "text": "Next"}]
    pieces = [chunk(reasoning_details=[each]) for each in (*(block | part for part in parts), *sealed)]
    call = chunk("tool_calls", tool_calls=[tool_call("refund", {"order_id": "A"})])
    loopback.script = [Stream([*pieces, call]), "Done"]
    await ask(ToolLoop(OpenAITarget("m", base_url=loopback.base_url, stream=True), [refund]), "Refund it")
    whole = [block | {"text": "Let me", "signature": "sig"}, block | parts[-1], *sealed]
    assert loopback.requests[1].json["messages"][1]["reasoning_details"] == whole
