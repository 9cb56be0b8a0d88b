"""Placeholders in a scenario that has no examples. They stay as written, which may or may not be meant."""

import re
from collections.abc import Iterator, Sequence

from cueline.core.errors import Problem
from cueline.core.scenario import Expect, Location, Step
from cueline.formats.settings import FileSettings

_PLACEHOLDER = re.compile(r"\{\{ *\w[\w -]*\}\}")


def unfilled(text: str, at: Location) -> Iterator[Problem]:
    if found := _PLACEHOLDER.search(text):
        yield Problem(
            at.file, at.line, f"{found[0]} stays as written, since there are no examples. Add some, or a value."
        )


def unfilled_checks(steps: Sequence[Step], shared: FileSettings) -> list[Problem]:
    """Every run warns of these, since such a check may be unable to fail. Lint looks at the other texts."""
    steps = (*steps, *shared.settings.get("always", ()))
    return [
        each
        for step in steps
        if type(step) is Expect and "{{" in step.detail
        for each in unfilled(step.detail, step.location)
    ]
