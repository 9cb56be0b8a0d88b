"""One agent in each form that is a Python object, and a judge. They note every call in the file that $CALLS names."""

import os
from contextlib import contextmanager
from pathlib import Path

from cueline.checks import Verdict

REPLIES = {
    "A-42": "A-42 has shipped, José",
    "B-7": "B-7 is lost",
    "C-3": "C-3 has shipped to the secret depot",
    "G-8": "G-8 has shipped to the wrong town",
    "D-4": "D-4 has shipped so stop asking",
    "E-5": "E-5 has shipped with a Voucher",
    "F-6": "F-6 has shipped if you must know",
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


@contextmanager
def around(run):
    run.observe(lambda: {"context": run.context})
    yield sync_function


def judge(question):
    note_call()
    # The reason is the operand itself, which may be a cell of a table.
    return Verdict("failed" if "stop asking" in question.reply else "passed", question.criterion)
