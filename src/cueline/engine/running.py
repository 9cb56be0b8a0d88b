"""Gets the result of one run: from the journal, from a recording, or live."""

from cueline.core.narration import Narrator, narrate_run
from cueline.core.results import RunResult
from cueline.engine.line import LiveLine
from cueline.engine.overlapping import OverlappingLine, can_overlap
from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.engine.recording import play_with


async def run_once(plan: Plan, number: int, narrator: Narrator | None) -> RunResult:
    if plan.page and (run := plan.page.journal.take(plan.page.key, number)):
        if narrator:
            narrate_run(run, narrator)
        return run
    if plan.tape:
        run = await play_with(plan.tape, plan, number, narrator)
    else:
        line = OverlappingLine if plan.settings.parallel_turns and can_overlap(plan) else LiveLine
        run = await Play(plan, number, line(plan, number), plan.judge, narrator).run()
    if plan.page:
        plan.page.journal.keep(plan.page.key, run)
    return run
