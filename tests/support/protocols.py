"""Plays turns against a target that is given as in the config."""

from pathlib import Path

import cueline
from cueline.targets.specs import make_target

IMAGES = "\n".join(f"### Image\n![]({url})" for url in ("data:image/png;base64,aGk=", "https://images.test/b.png"))
"""An input with one embedded image, and one on the web."""


def target(spec, **table):
    return make_target(spec, table, Path())


async def play(target, *inputs, check="Not Contains\nzebra", front="", **settings):
    """The scenario's result. Any text passes the default check, so only the target can keep a turn from passing."""
    turns = "".join(f"## [USER]\n{text}\n## [AGENT]\n### CHECK {check}\n" for text in inputs or ["Hi"])
    scenarios = cueline.parse(f"---\n{front}\n---\n{turns}" if front else turns)
    return (await cueline.run_async(scenarios, target, **settings)).scenarios[0]


def replies(result):
    assert not any(turn.error for turn in result.runs[0].turns), result
    return [turn.reply for turn in result.runs[0].turns]


def texts(result):
    return [reply.text for reply in replies(result)]


def error_of(result):
    assert result.outcome == "error", result
    run = result.runs[0]
    return next((turn.error for turn in run.turns if turn.error), run.reason)


def warnings_of(result):
    return "\n".join(warning.message for warning in result.warnings)
