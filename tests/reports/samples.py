"""Results to show."""

from cueline.model.messages import Message, Reply
from cueline.model.results import CheckResult, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome, worst


def check(outcome="failed", *, name="ContainsAll", line=9, detail="price", reason="'price' is missing", **more):
    return CheckResult(name=name, line=line, outcome=Outcome(outcome), detail=detail, reason=reason, **more)


def turn(reply, *checks, said="How much?", line=3, **more):
    outcome = Outcome.ERROR if "error" in more else worst([each.outcome for each in checks] or [Outcome.SKIPPED])
    reply = Reply(reply) if isinstance(reply, str) else reply
    return TurnResult(line=line, input=Message("user", said), reply=reply, checks=list(checks), outcome=outcome, **more)


def run(*turns, number=1):
    return RunResult(number=number, outcome=worst(each.outcome for each in turns), turns=list(turns))


def result(*runs, name="Price", outcome=None, **more):
    outcome = Outcome(outcome or worst(each.outcome for each in runs))
    return ScenarioResult(
        id=f"a/b.cue.md::{name}",
        target="t",
        name=name,
        file="a/b.cue.md",
        line=1,
        outcome=outcome,
        runs=list(runs),
        **more,
    )
