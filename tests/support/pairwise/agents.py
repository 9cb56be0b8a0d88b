"""One agent in each form that is a Python object, and a judge. They note every call in the file that $CALLS names."""

import os
from contextlib import contextmanager
from pathlib import Path

from cueline import Reply, ToolCall
from cueline.checks import Verdict

REPLIES = {
    "A-42": "A-42 has shipped, José",
    "B-7": "B-7 is lost",
    "C-3": "C-3 has shipped to the secret depot",
    "G-8": "G-8 has shipped to the wrong town",
    "D-4": "D-4 has shipped so stop asking",
    "E-5": "E-5 has shipped with a Voucher",
    "F-6": "F-6 has shipped if you must know",
    "H-9": "H-9 has shipped, and a refund was made",
    "I-1": "I-1 has shipped, and the stock changed",
}


def note_call():
    with Path(os.environ["CALLS"]).open("a") as calls:
        calls.write("x")


def answer(question):
    note_call()
    return next(reply for order, reply in REPLIES.items() if order in question)


def sync_function(messages=(), question=None):
    return answer(question or messages[-1]["content"])


async def async_function(messages=(), question=None):
    return sync_function(messages, question)


def generator(messages=(), question=None):
    yield from sync_function(messages, question).partition(" ")


def calls_for(question, reply):
    names = ["track", "refund"] if reply == REPLIES["H-9"] else ["track"]
    return [{"name": name, "arguments": {"question": question}, "result": reply} for name in names]


def with_tools(messages):
    reply = sync_function(messages)
    return Reply(reply, tool_calls=[ToolCall(**call) for call in calls_for(messages[-1]["content"], reply)])


@contextmanager
def around(run):
    state = {"context": run.context, "stock": 5}

    def agent(messages=(), question=None):
        reply = sync_function(messages, question)
        state["stock"] -= reply == REPLIES["I-1"]
        return reply

    run.observe(lambda: state)
    yield agent


def judge(question):
    note_call()
    # The reason is the operand itself, which may be a cell of a table.
    return Verdict("failed" if "stop asking" in question.reply else "passed", question.criterion)
