"""Shows a question for the user to label."""

from collections.abc import Iterator

from cueline.analysis.review import OpenQuestion, place_of
from cueline.model.results import Asked
from cueline.model.verdict import Outcome
from cueline.reports.lines import BLANK, Line, Span, line
from cueline.reports.terminal.failures import labelled_lines
from cueline.reports.text import call_text

_QUESTIONS = {
    "condition": "Is the claim true of this text?",
    "similar": "Does the text mean the same as the other?",
    "grounded": "Do the tool results support all that the text claims?",
}
_VERDICTS = {Outcome.PASSED: "yes", Outcome.FAILED: "no", Outcome.UNSURE: "unsure", Outcome.ERROR: "an error"}


def question_lines(question: OpenQuestion, number: int, count: int) -> Iterator[Line]:
    """Nothing is shortened, since the label is about the whole text."""
    asked, scenario = question.asked, question.scenario
    yield BLANK
    yield line(Span(f"{number} of {count}", "bold"), f" {place_of(scenario, question.check)}: {scenario.name}")
    if asked.prompt:
        yield from labelled_lines("user", asked.prompt)
    for call in asked.tool_calls or ():
        yield from labelled_lines("calls", call_text(call))
    if asked.kind == "grounded" and not asked.tool_calls:
        yield from labelled_lines("calls", "(none)")
    if asked.field:
        yield from labelled_lines("field", asked.field)
    yield from labelled_lines("text", asked.reply or "")
    if asked.kind != "grounded":
        yield from labelled_lines("other" if asked.kind == "similar" else "claim", asked.criterion or "", "bold")
    if asked.outcome in _VERDICTS and not asked.labelled:
        yield from labelled_lines("judge", _verdict_text(asked), "dim")
    if "Not" in question.check.name.split():
        note = "The check has 'Not'. Answer the question as it stands, and cueline applies 'Not' afterwards."
        yield from labelled_lines("note", note, "yellow")
    yield line(Span(_QUESTIONS[asked.kind], "bold"))


def _verdict_text(asked: Asked) -> str:
    leaning = "" if asked.guess is None else f", leans to {'yes' if asked.guess else 'no'}"
    return _VERDICTS[asked.outcome] + leaning + (f": {asked.reason}" if asked.reason else "")
