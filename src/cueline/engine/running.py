"""Gets the result of one run: from the journal, from a recording, or live."""

from cueline.core.narration import Narrator, narrate_run
from cueline.core.results import RunResult
from cueline.engine.line import LiveLine
from cueline.engine.overlapping import OverlappingLine, can_overlap
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.reading import ReadingLine
from cueline.engine.recording import play_with

_REPLACED = " around"
"""Ends the journal's key for a run in which `around` replaced the target, so that a resumed result says so too."""


async def run_once(plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    if run := _from_journal(plan, number):
        if narrator:
            narrate_run(run, narrator)
        return run
    if plan.tape:
        run = await play_with(plan.tape, plan, number, narrator)
    else:
        line = OverlappingLine if plan.settings.parallel_turns and can_overlap(plan) else LiveLine
        run = await Play(plan, number, ReadingLine(line(plan, number)), plan.judge, narrator).run()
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
