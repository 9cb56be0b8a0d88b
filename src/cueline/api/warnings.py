"""Shows warnings that are not part of a report."""

import sys
from collections.abc import Sequence
from pathlib import Path

from cueline import running_test
from cueline.formats.paths import name_in_project
from cueline.project.config import project_for_python
from cueline.reports.lines import plain_text
from cueline.reports.terminal.report import problem_lines
from cueline.support.errors import NotChecked, Problem
from cueline.support.secrets import redact

_logged: set[Problem] = set()


def show_warnings(warnings: Sequence[Problem]) -> None:
    """Log each warning once. Python's `warnings` is not used, since a filter could turn a pass into a failure."""
    if running_test.other_warnings is not None:
        running_test.other_warnings += warnings
    elif new := [warning for warning in warnings if warning not in _logged]:
        import logging

        _logged.update(new)
        for each in problem_lines(new, None, warning=True):
            logging.getLogger("cueline").warning(plain_text([each]))


def warn_caller(messages: Sequence[str]) -> None:
    """Warn at the line that called a check outside a scenario. Under `strict`, raise `NotChecked`."""
    __tracebackhide__ = True
    if not messages:
        return
    frame, project = sys._getframe(1), project_for_python()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cueline."):
        frame = frame.f_back
    file = name_in_project(Path(frame.f_code.co_filename), project.root)
    warnings = [Problem(file, frame.f_lineno, redact(message)) for message in dict.fromkeys(messages)]
    if project.is_strict(running_test.current.settings):
        raise NotChecked("\n".join(["it has a warning, and 'strict' is set", *map(str, warnings)]))
    show_warnings(warnings)
