"""`local:large` with its real model, which is a download of 5 GB."""

import pytest

from cueline.judges.local import LocalJudge
from cueline.judges.local.models.session import Session
from cueline.model.judging.judge import Question
from cueline.model.messages import Message, ToolCall


async def ask(criterion, reply, kind="condition", **details):
    return await LocalJudge("large")(Question(kind, criterion, reply, **details))


async def test_a_condition():
    assert (await ask("It apologises.", "I'm so sorry about the delay.")).outcome == "passed"
    assert (await ask("It apologises.", "Your parcel comes on Monday.")).outcome == "failed"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("It has shipped with DHL. I'm around all day should you need a hand.", "passed"),
        ("Order 5531 has shipped. It comes with a free gift.", "failed"),
    ],
)
async def test_grounded(reply, outcome):
    call = ToolCall("get_order", {"order": 5531}, result={"status": "shipped", "carrier": "DHL"})
    history = (Message("user", "Where is order 5531?"),)
    assert (await ask("", reply, "grounded", history=history, tool_calls=(call,))).outcome == outcome


async def test_a_reply_is_read_once_for_all_its_criteria(monkeypatch):
    reply = "Our shop on Mill Road opens at nine, and we sell tea, coffee, cakes and fresh bread every single day."
    await ask("It mentions tea.", reply)
    read, run = [], Session.run
    monkeypatch.setattr(Session, "run", lambda self, **inputs: read.append(inputs["tokens"]) or run(self, **inputs))
    assert (await ask("It mentions bread.", reply)).passed
    assert len(read) == 1
