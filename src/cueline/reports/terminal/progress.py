"""The line that counts scenarios as they finish. Plain output has none."""

from collections import Counter
from time import monotonic
from typing import TYPE_CHECKING, Self

from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.lines import Span, line
from cueline.reports.terminal.screen import Screen
from cueline.reports.terminal.summary import tally

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_BAR_WIDTH = 20


class Progress:
    """Appears at `start`, not on entry, since a model's download draws a bar of its own before that."""

    _TOTAL = "/{:,}"

    def __init__(self, screen: Screen, total: int) -> None:
        self._screen = screen
        self._total = total
        # Every key is there from the start, since the drawing thread reads while results arrive.
        self._counts = Counter(dict.fromkeys(Outcome, 0))
        self._played = 0
        self._started = monotonic()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live is not None:
            self._live.stop()

    def start(self) -> None:
        """Shows the line, if the output is a terminal."""
        if self._screen.console is None:
            return
        from rich.live import Live

        self._started = monotonic()
        self._live = Live(console=self._screen.console, get_renderable=self._draw, transient=True)
        self._live.start(refresh=True)

    def count(self, result: ScenarioResult) -> None:
        """Adds a finished scenario to the line."""
        self._counts[result.outcome] += 1
        self._played += bool(result.runs)

    def _draw(self) -> "Text":
        done = self._counts.total()
        bar = "=" * (_BAR_WIDTH * done // self._total if self._total else 0)
        elapsed = monotonic() - self._started
        total = self._TOTAL.format(self._total) if self._total else ""
        position = f" {done:,}{total}  {_duration_text(elapsed)}{self._time_left(elapsed)}  "
        return self._screen.coloured(line(Span(f"[{bar:<{_BAR_WIDTH}}]", "cyan"), position, *tally(self._counts)))

    def _time_left(self, elapsed: float) -> str:
        # Skipped scenarios finish at once, so they are left out of the estimate.
        waiting = self._total - self._counts.total()
        if not self._played or waiting <= 0 or elapsed < 1:
            return ""
        return f", about {_duration_text(max(elapsed / self._played * waiting, 1))} left"


class RowProgress(Progress):
    """For logs, whose number of rows is estimated from the share of their bytes that has been read."""

    _TOTAL = " of about {:,}"

    def __init__(self, screen: Screen, size: int) -> None:
        super().__init__(screen, 0)
        self._size = size

    def count_row(self, outcome: Outcome, bytes_read: int) -> None:
        """Adds a checked row to the line."""
        self._counts[outcome] += 1
        self._played += 1
        self._total = max(self._played, self._played * self._size // bytes_read) if bytes_read else 0


def _duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
