"""Replies with tool calls, and tables of verdicts to compare the tool checks with brute force."""

from hypothesis import strategies as st

from cueline import Reply, ToolCall
from cueline.checks import Verdict
from cueline.checks.base import BaseCheck
from cueline.testing import ScriptedTarget
from tests.support.checking import played, turn

BEST_FIRST = ["passed", "unsure", "error", "failed"]


def calling(names):
    return Reply("ok", tool_calls=None if names is None else [ToolCall(name) for name in names.split()])


def over_turns(check, body, turns):
    """The outcome of a Markdown check on the last of `turns`, each the names called or `None` if hidden."""
    return played(turn() * (len(turns) - 1) + turn(check, body), ScriptedTarget(list(map(calling, turns)))).outcome


@st.composite
def tables(draw, rows=(1, 4)):
    width = draw(st.integers(0, 5))
    row = st.lists(st.sampled_from(["failed", "passed", *BEST_FIRST]), min_size=width, max_size=width)
    return draw(st.lists(row, min_size=rows[0], max_size=rows[1]))


def numbered_calls(count):
    return Reply("", tool_calls=[ToolCall("f", {"n": number}) for number in range(count)])


def rule_for(row):
    class Lookup(BaseCheck):
        async def __call__(self, value, context):
            return Verdict(row[value], "as in the table")

    return Lookup()


def best_of(table, pairings):
    ranks = [max(BEST_FIRST.index(row[call]) for row, call in zip(table, calls, strict=True)) for calls in pairings]
    return BEST_FIRST[min(ranks, default=-1)]
