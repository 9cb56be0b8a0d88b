"""The line that counts scenarios as they finish. Plain output has none."""

import shutil
import sys
import threading
from collections import Counter
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TextIO, cast

from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.lines import Span, line
from cueline.reports.terminal.screen import Screen
from cueline.reports.terminal.summary import tally

if TYPE_CHECKING:
    from tqdm import tqdm

_BAR_WIDTH = 20
_REDRAW_SECONDS = 0.25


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
        self._shown = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._shown.close()

    def start(self) -> None:
        """Shows the line, if the output is a terminal."""
        if self._screen.is_plain:
            return
        from tqdm import tqdm

        self._started = monotonic()
        width, height = shutil.get_terminal_size()
        bar = tqdm(
            desc=self._draw(), bar_format="{desc}", file=self._screen.stream, leave=False, ncols=width - 1, nrows=height
        )
        self._shown.enter_context(bar)
        for redirect, stream in ((redirect_stdout, sys.stdout), (redirect_stderr, sys.stderr)):
            if stream.isatty():
                self._shown.enter_context(redirect(cast(TextIO, above := _AboveTheLine(stream, bar))))
                self._shown.callback(above.end_line)
        stopped = threading.Event()

        def redraw() -> None:
            while not stopped.wait(_REDRAW_SECONDS):
                bar.set_description_str(self._draw())
            bar.set_description_str(self._draw())

        drawing = threading.Thread(target=redraw, daemon=True)
        drawing.start()
        self._shown.callback(drawing.join)
        self._shown.callback(stopped.set)

    def count(self, result: ScenarioResult) -> None:
        """Adds a finished scenario to the line."""
        self._counts[result.outcome] += 1
        self._played += bool(result.runs)

    def _draw(self) -> str:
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


class _AboveTheLine:
    """Writes what an agent prints above the progress line. tqdm's own wrapper repeats text when threads share it."""

    def __init__(self, stream: TextIO, bar: "tqdm[Any]") -> None:
        self._stream, self._bar = stream, bar
        self._unfinished = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._bar.get_lock():  # type: ignore[no-untyped-call]
            lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
            if end:
                self._bar.clear(nolock=True)
                print(lines, file=self._stream, flush=True)
                self._bar.refresh(nolock=True)
        return len(text)

    def end_line(self) -> None:
        if self._unfinished:
            self.write("\n")


def _duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
