"""Results to compare."""

from functools import cache

from cueline.model.messages import Message, Reply
from cueline.model.results import CheckResult, Report, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome, worst

_OUTCOMES = {outcome.value[0]: outcome for outcome in Outcome}


def result(runs, id="a", target="shop", *, said="Hi", written=None, detail="ten", line=1, reply=None, **fields):
    """`runs` has the first letter of each run's outcome."""

    def run(number, outcome):
        check = CheckResult(name="Contains", line=line + 1, outcome=outcome, reason="", detail=detail)
        turn = TurnResult(
            line=line,
            input=Message("user", said),
            written=written,
            reply=reply or Reply("ten"),
            checks=[check],
            outcome=outcome,
        )
        return RunResult(number=number, outcome=outcome, turns=[turn])

    played = [run(number, _OUTCOMES[letter]) for number, letter in enumerate(runs, 1)]
    fields["outcome"] = fields.get("outcome") or worst(each.outcome for each in played)
    return ScenarioResult(id=id, target=target, name=id, file="a.cue.md", line=line, runs=played, **fields)


@cache
def _counted(number, passed, runs):
    return result("p" * passed + "f" * (runs - passed), f"s{number}")


def simulated(random, rates, runs):
    passes = (sum(random.random() < rate for _ in range(runs)) for rate in rates)
    return Report.of(_counted(number, passed, runs) for number, passed in enumerate(passes))
