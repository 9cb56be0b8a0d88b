"""Lets the audit treat a simulation as one long turn, as the checks below it do."""

from itertools import groupby

from msgspec.structs import replace

from cueline.checks.groups import AnyOfChecks
from cueline.engine.script import TurnScript
from cueline.model.check import Turn
from cueline.model.long_turn import long_turn
from cueline.model.results import RunResult, TurnResult, part_key
from cueline.model.scenario import Expect
from cueline.model.verdict import worst


def with_long_turns(run: RunResult) -> RunResult:
    """The run with one turn for each simulation."""
    return replace(run, turns=[_joined(list(turns)) for _, turns in groupby(run.turns, part_key)])


def _joined(turns: list[TurnResult]) -> TurnResult:
    answered = [Turn(each.input, each.reply) for each in turns if each.reply]
    reply = long_turn(answered).reply if answered else None
    return replace(turns[-1], input=turns[0].input, reply=reply, outcome=worst(each.outcome for each in turns))


def checks_of(turn: TurnScript, *, has_model: bool) -> list[Expect]:
    """For a simulation, also the condition without which it cannot end well."""
    if (step := turn.simulation) is None:
        return turn.expects
    ending = [step.until] if step.until else []
    if not ending and not has_model and (stops := [answer.when for answer in step.answers if answer.stop]):
        check = AnyOfChecks(*(each.check for each in stops))
        ending = stops if len(stops) == 1 else [Expect(check, "stop", check.detail, step.location)]
    return [*ending, *turn.expects, *turn.each_turn]
