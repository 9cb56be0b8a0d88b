"""Which old result goes with which new one, and whether the two played the same scenario."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from cueline.model.messages import Message
from cueline.model.results import RunKey, ScenarioResult, TurnResult, part_key
from cueline.support.errors import UsageError

UNKNOWN_INPUT = Message("user", "")
"""Stands in where a results file does not give a turn's input."""
_SIMULATED = Message("user", "[SIMULATE]")


def pairs(
    old: Sequence[ScenarioResult], new: Sequence[ScenarioResult]
) -> Iterator[tuple[ScenarioResult | None, ScenarioResult | None]]:
    """Pairs results by id, and by target too where an id repeats. The order is the new one, then removed results."""
    ambiguous = {id for side in (old, new) for id, count in Counter(each.id for each in side).items() if count > 1}

    def keyed(results: Sequence[ScenarioResult], side: str) -> dict[RunKey, ScenarioResult]:
        found = {}
        for result in results:
            if (key := RunKey(result.id, result.target if result.id in ambiguous else "")) in found:
                raise UsageError(
                    f"the {side} results have '{result.id}' twice for the target '{result.target}', so it cannot be "
                    "paired. Give each scenario and target its own name, and use --runs for repeats."
                )
            found[key] = result
        return found

    waiting = keyed(old, "old")
    for key, result in keyed(new, "new").items():
        yield waiting.pop(key, None), result
    for result in waiting.values():
        yield result, None


def lacks_inputs(result: ScenarioResult) -> bool:
    """Whether the results file left out the inputs, so that an edit of them cannot be seen."""
    turns = _turns(result)
    return bool(turns) and all(turn.input == UNKNOWN_INPUT for turn in turns)


def edits(old: ScenarioResult, new: ScenarioResult) -> tuple[str, ...]:
    """The parts that differ. Scripted messages are not among them, since a system prompt is a thing to compare."""
    if not _turns(old) or not _turns(new):
        return ()
    whole = not (lacks_inputs(old) or lacks_inputs(new))
    before, after = _parts(_turns(old), whole), _parts(_turns(new), whole)
    if len(_turns(old)) != len(_turns(new)):
        return ("turns",)
    return tuple(name for name in before if before[name] != after[name])


def _turns(result: ScenarioResult) -> list[TurnResult]:
    # A run lists the turns that it did not reach too, so any run shows the whole scenario.
    turns = next((run.turns for run in result.runs if run.turns), [])
    # What a simulated user says differs from run to run. Its last turn has all the checks.
    last = (list(part)[-1] for _, part in groupby(turns, part_key))
    return [replace(turn, input=_SIMULATED) if turn.simulated else turn for turn in last]


def _parts(turns: Sequence[TurnResult], whole: bool) -> dict[str, object]:
    if not whole:
        return {"checks": [sorted(check.name for check in turn.checks) for turn in turns]}
    return {
        "inputs": [turn.input for turn in turns],
        "written replies": [turn.written for turn in turns],
        "checks": [sorted((check.name, check.detail) for check in turn.checks) for turn in turns],
    }
