"""Short ways to play a YAML scenario against written-out activities."""

import pytest

import cueline
from cueline.testing import ScriptedTarget

HI = "{type: input, text: hi}"
TYPING = {"type": "typing"}


def message(text=None, **fields):
    return {"type": "message", "text": text, **fields}


def reply(*activities, status=202, body=None):
    return cueline.Reply(None, activities=list(activities), response={"status": status, "body": body})


def assertion(keys):
    return f"{{type: assertion, {keys}}}"


def document(*steps, head=""):
    return head + "test:\n" + "".join(f"  - {step}\n" for step in steps)


def play(text, *replies, **settings):
    [result] = cueline.run(cueline.parse(text, "yaml"), ScriptedTarget(replies), **settings).scenarios
    return result


def asserted(keys, *replies, **settings):
    """The result of one assertion that follows an input for each reply."""
    return play(document(*[HI] * len(replies), assertion(keys)), *replies, **settings).runs[0].turns[-1].checks[0]


def refusal(text, format="yaml"):
    with pytest.raises(cueline.ScenarioError) as caught:
        cueline.parse(text, format)
    return str(caught.value)
