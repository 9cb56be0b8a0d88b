"""Keeps secrets out of what pytest itself shows of a test that uses cueline."""

import pytest

from cueline.support.secrets import redact

_PLUMBING = ("cueline", "asyncio", "concurrent")


def hide_our_frames(raised: pytest.ExceptionInfo[BaseException]) -> None:
    """pytest shows their arguments, such as the config, and cuts them short so that a key is no longer recognised."""
    raised.traceback = raised.traceback.filter(
        lambda entry: entry.frame.f_globals.get("__name__", "").partition(".")[0] not in _PLUMBING
    )


def mask(report: pytest.TestReport) -> None:
    report.sections = [(title, redact(text)) for title, text in report.sections]
    if report.failed:
        if crash := getattr(report.longrepr, "reprcrash", None):
            crash.message = redact(crash.message)
        text = report.longreprtext
        if (masked := redact(text)) != text:
            report.longrepr = masked
