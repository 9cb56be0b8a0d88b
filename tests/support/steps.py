"""Steps built by hand, and a target that says more after its reply."""

from contextlib import nullcontext

from cueline import Reply, checks
from cueline.model.messages import Message
from cueline.model.scenario import Ask, Expect, Location

HERE = Location("a.cue.yaml", 1)
ASK = Ask(Message("user", "Hi"), HERE)


def says(text, within=None):
    return Expect(checks.Contains(text), "Contains", text, HERE, within)


class Late:
    """Says "now", and the next of `later` each time that it is given time."""

    def __init__(self, *later):
        self.later, self.sent, self.waits = list(later), 0, []

    def session(self, run):
        return nullcontext(self)

    async def send(self, input, history):
        self.sent += 1
        return Reply("now")

    async def listen(self, seconds, *, until_more):
        if not seconds:
            return None
        self.waits.append(until_more)
        if self.later and isinstance(self.later[0], Exception):
            raise self.later[0]
        return Reply(self.later.pop(0)) if self.later else None
