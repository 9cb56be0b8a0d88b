"""The `breakpoint` step."""

import sys
from collections.abc import Sequence

from cueline.model.check import Turn
from cueline.model.scenario import Location
from cueline.support.calling.threads import in_thread


async def pause(location: Location, turns: Sequence[Turn]) -> None:
    """Only on a terminal: a step that was left in a file must not hang CI."""
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        # Off the loop, so that other runs do not time out meanwhile.
        await in_thread(_debug, location, turns)


def _debug(location: Location, turns: Sequence[Turn]) -> None:
    print(f"{location}: breakpoint. 'turns' holds the conversation so far, and 'c' goes on.")
    breakpoint()
    return
