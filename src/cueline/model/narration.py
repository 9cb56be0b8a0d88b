"""The events of a conversation, for whoever shows it as it goes."""

from typing import Protocol

from cueline.model.results import CheckResult, RunResult, ScenarioResult, TurnResult, title_of


class Narrator(Protocol):
    """Hears one scenario at a time, with secrets already masked.

    With one job it hears each event as it happens. With more, it hears a whole scenario once that has finished.
    """

    def scenario_started(self, name: str) -> None: ...
    def run_started(self, number: int) -> None:
        """Sent before each run, even if there is only one."""

    def asked(self, turn: TurnResult) -> None:
        """Not sent for a turn that is not run."""

    def answered(self, turn: TurnResult) -> None: ...
    def checked(self, check: CheckResult) -> None: ...
    def run_ended(self, run: RunResult) -> None: ...
    def scenario_ended(self, result: ScenarioResult) -> None: ...


def narrate(result: ScenarioResult, narrator: Narrator, *, with_target: bool = False) -> None:
    """Tell a finished scenario through the same events as a live one."""
    narrator.scenario_started(title_of(result.name, result.target) if with_target else result.name)
    for run in result.runs:
        narrate_run(run, narrator)
    narrator.scenario_ended(result)


def narrate_run(run: RunResult, narrator: Narrator) -> None:
    narrator.run_started(run.number)
    for turn in run.turns:
        if turn.reply is None and turn.error is None:
            continue
        narrator.asked(turn)
        narrator.answered(turn)
        for check in turn.checks:
            narrator.checked(check)
    narrator.run_ended(run)
