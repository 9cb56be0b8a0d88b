"""Makes SIGTERM, which `timeout` and `docker stop` send, act as Ctrl-C, so that finished results are kept."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from types import FrameType


@contextmanager
def terminated_as_by_ctrl_c() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C in this block, unless the program has a handler of its own."""
    process = os.getpid()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if os.getpid() != process:
            # A forked child inherits the handler, and `Process.terminate` must still end it.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        # During a run the handler is asyncio's, which lets the tasks clean up.
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(number, frame)

    if current_thread() is not main_thread() or callable(signal.getsignal(signal.SIGTERM)):
        yield
        return
    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
