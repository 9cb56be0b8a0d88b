"""Keeps secrets and control characters out of what pytest itself shows of a test that uses cueline."""

import pytest

from cueline.pytest_plugin.internals import crash_of
from cueline.reports.text import defused, visible
from cueline.support.secrets import redact

_HIDDEN_PACKAGES = ("cueline", "asyncio", "concurrent")


def hide_our_frames(raised: pytest.ExceptionInfo[BaseException]) -> None:
    """Drops cueline's frames. pytest would show their arguments cut short, and part of a key cannot be masked."""
    raised.traceback = raised.traceback.filter(
        lambda entry: entry.frame.f_globals.get("__name__", "").partition(".")[0] not in _HIDDEN_PACKAGES
    )


def mask(report: pytest.TestReport) -> None:
    """Masks secrets in the failure and in the captured output."""
    report.sections = [(title, redact(text)) for title, text in report.sections]
    if report.failed:
        if crash := crash_of(report):
            crash.message = redact(crash.message)
        text = report.longreprtext
        if (masked := redact(text)) != text:
            report.longrepr = masked


def make_printable(report: pytest.TestReport) -> None:
    """Escapes a failure's summary and captured output. Both may quote the agent, and pytest prints them as they are."""
    if crash := crash_of(report):
        crash.message = defused(visible(crash.message))
    report.sections = [
        (title, defused(text.replace("\r\n", "\n").replace("\r", "\n"))) for title, text in report.sections
    ]
