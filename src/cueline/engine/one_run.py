"""Gets the result of one run: from the journal, from a recording, or live."""

from functools import partial

from cueline.engine.connections.connection import LiveConnection
from cueline.engine.connections.parallel_turns import ParallelTurns, can_overlap
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.storage.replay import play_with
from cueline.model.judging.asked import checks_in, filled_in, question_of
from cueline.model.judging.labels import Labels
from cueline.model.narration import Narrator, narrate_run
from cueline.model.results import RunResult

_REPLACED = " around"
"""Ends the digest of a run in which `around` replaced the target, so that a resumed result says so too."""


async def run_once(plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    """Plays the run with this number, unless the journal has it."""
    if run := _from_journal(plan, number):
        if narrator:
            narrate_run(run, narrator)
        return run
    if plan.recording:
        run = await play_with(plan.recording, plan, number, narrator)
    else:
        connection = ParallelTurns if plan.settings.parallel_turns and can_overlap(plan) else LiveConnection
        run = await Play(plan, connection(plan, number), plan.judge, narrator).run(number)
    if plan.journal:
        plan.journal.keep(plan.key(number), plan.digest + _REPLACED * bool(plan.named and plan.named.replaced), run)
    return run


def _from_journal(plan: Plan, number: int) -> RunResult | None:
    if plan.journal is None:
        return None
    key, named = plan.key(number), plan.named
    take = partial(plan.journal.take, is_current=partial(_agrees_with, plan.labels))
    if named and named.on_conflict != "error" and (run := take(key, plan.digest + _REPLACED)):
        named.note_replaced()
        return run
    return take(key, plan.digest)


def _agrees_with(labels: Labels, run: RunResult) -> bool:
    """Whether the run used the labels that it would use now. So a new label repeats only the runs that it concerns."""
    questions = [
        filled_in(asked, check, run.turns, at) for at, check in checks_in(run.turns) for asked in check.questions
    ]
    if run.judging and not questions:
        # An older journal does not say what the judge was asked.
        return not labels.by_key
    for asked in questions:
        label = labels.verdict(question_of(asked))
        if (None if label is None else label.outcome) is not (asked.outcome if asked.labelled else None):
            return False
    return True
