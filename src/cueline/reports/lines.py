"""Lines of output that say which of their parts to colour, so that plain and coloured output share one wording."""

from collections.abc import Iterable
from typing import NamedTuple

from cueline.model.verdict import Outcome
from cueline.reports.text import defused, one_line

OUTCOME_STYLES = {
    Outcome.FAILED: "bold red",
    Outcome.ERROR: "bold magenta",
    Outcome.UNSURE: "bold yellow",
    Outcome.SKIPPED: "yellow",
    Outcome.PASSED: "bold green",
}


class Span(NamedTuple):
    """A part of a line that has one style."""

    text: str
    style: str = ""
    """Any of `bold`, `dim`, `underline` and the name of a colour, such as `bold red`."""


Line = tuple[Span, ...]
BLANK: Line = ()


def line(*parts: str | Span) -> Line:
    """Makes a line that is safe to print: control characters and commands to a CI server are escaped."""
    spans = (Span(part) if isinstance(part, str) else part for part in parts)
    safe = tuple(Span(one_line(span.text), span.style) for span in spans)
    whole = "".join(span.text for span in safe)
    # A command may start in one span and end in the next, so a line that has one loses its colours.
    return safe if defused(whole) == whole else (Span(defused(whole)),)


def plain_text(lines: Iterable[Line]) -> str:
    """The lines as one text, without colours."""
    return "\n".join("".join(span.text for span in each).rstrip(" ") for each in lines)
