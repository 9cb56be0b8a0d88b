"""Decides which turns wait for their trace, and warns of spans that came too late."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat

from cueline.checks.base import as_check
from cueline.engine.plan import Plan
from cueline.engine.script import TurnScript, script_of
from cueline.engine.warnings import add_warnings
from cueline.model.results import ScenarioResult
from cueline.model.scenario import Expect, Location
from cueline.support.errors import Problem
from cueline.support.secrets import redact

OnLateSpan = Callable[[str], None]


def late_span_handlers(plan: Plan, *, every_turn: bool) -> Iterator[OnLateSpan | None]:
    """For each input of a run, what to do with a late span, or `None` if no check needs that turn's trace."""

    def handler(location: Location) -> OnLateSpan:
        return lambda message: plan.late_spans.append(Problem(location.file, location.line, redact(message)))

    script = script_of(plan.scenario, plan.settings)
    # A recording must serve the checks that are written later, too.
    every_turn = every_turn or plan.recording is not None or bool(_reach(plan.settings.at_end))
    reaches = [_reach(_expects(turn)) for turn in script]
    looks_back = max((at for at, reach in enumerate(reaches) if "conversation" in reach), default=-1)
    # A simulation has any number of turns, so from there on all turns are alike.
    fixed = next((at for at, turn in enumerate(script) if turn.simulation), len(script))
    handlers = [
        handler(turn.ask.location) if every_turn or reaches[at] or at < looks_back else None
        for at, turn in enumerate(script[:fixed])
    ]
    rest = script[fixed].ask.location if fixed < len(script) else plan.scenario.source
    return chain(handlers, repeat(handler(rest) if every_turn or any(reaches[fixed:]) else None))


def warn_of_late_spans(plan: Plan, result: ScenarioResult) -> None:
    """Adds the warnings for the spans that have come so far."""
    if plan.late_spans:
        add_warnings(result, plan.late_spans, strict=plan.settings.strict)


def _expects(turn: TurnScript) -> list[Expect]:
    return [*turn.expects, *turn.each_turn, *(turn.simulation.conditions if turn.simulation else ())]


def _reach(expects: Iterable[Expect]) -> set[str]:
    parts = (part.check for expect in expects for part in as_check(expect.check).all_parts)
    return {check.trace_scope for check in parts if check.trace_scope}
