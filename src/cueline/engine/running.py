"""Gets the result of one run: from the journal, from a recording, or live."""

from cueline.engine.connection import LiveConnection
from cueline.engine.parallel_turns import ParallelTurns, can_overlap
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.storage.recording import play_with
from cueline.engine.thinking import ThinkingSplitter
from cueline.model.narration import Narrator, narrate_run
from cueline.model.results import RunResult

_REPLACED = " around"
"""Ends the journal's key for a run in which `around` replaced the target, so that a resumed result says so too."""


async def run_once(plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    if run := _from_journal(plan, number):
        if narrator:
            narrate_run(run, narrator)
        return run
    if plan.recording:
        run = await play_with(plan.recording, plan, number, narrator)
    else:
        line = ParallelTurns if plan.settings.parallel_turns and can_overlap(plan) else LiveConnection
        run = await Play(plan, number, ThinkingSplitter(line(plan, number)), plan.judge, narrator).run()
    if plan.page:
        plan.page.journal.keep(plan.page.key + (_REPLACED if plan.named and plan.named.replaced else ""), run)
    return run


def _from_journal(plan: Plan, number: int) -> RunResult | None:
    if plan.page is None:
        return None
    journal, key = plan.page.journal, plan.page.key
    if plan.named and plan.named.on_conflict != "error" and (run := journal.take(key + _REPLACED, number)):
        plan.named.note_replaced()
        return run
    return journal.take(key, number)
