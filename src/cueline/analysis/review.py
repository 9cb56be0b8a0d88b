"""Finds the questions in results that a user can settle with a label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from cueline.checks.meaning import SemanticCondition
from cueline.formats.labels import cells_for
from cueline.model.judging.asked import checks_in, filled_in, question_of
from cueline.model.judging.labels import LabelKey, Labels
from cueline.model.results import Asked, CheckResult, RunResult, ScenarioResult, TurnResult
from cueline.model.verdict import Outcome, Verdict, opposite
from cueline.support.secrets import redacted

_KINDS = {"SemanticCondition": "condition", "SemanticSimilar": "similar", "Grounded": "grounded"}
_NOT_STORED = "the results do not have the judge's question. If an older cueline wrote them, run the scenario again"
_MASKED = "a secret is masked in the text, so a label could also match another text"
_NO_ROW = "its question does not fit in a row of labels, which needs a reply and a condition of one line"


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """A question with no label, at the first place where it was asked."""

    scenario: ScenarioResult
    check: CheckResult
    asked: Asked
    cells: dict[str, Any]
    """Its row in the file of labels."""


@dataclass(slots=True)
class Review:
    """What there is to label, and what was left out."""

    questions: dict[LabelKey, OpenQuestion] = field(default_factory=dict)
    labelled: set[LabelKey] = field(default_factory=set)
    obstacles: dict[tuple[str, str], None] = field(default_factory=dict)
    """The place of each check that cannot be labelled, and the reason, in order."""


def place_of(scenario: ScenarioResult, check: CheckResult) -> str:
    """The check's file and line."""
    return f"{check.file or scenario.file}:{check.line}"


def review_of(scenarios: Iterable[ScenarioResult], labels: Labels, *, everything: bool) -> Review:
    """Each question once: those that left the judge unsure, or with `everything` all of them."""
    review = Review()
    for scenario in scenarios:
        for check, asked in (each for run in scenario.runs for each in _questions(run)):
            if not everything and (asked or check).outcome is not Outcome.UNSURE:
                continue
            if obstacle := _add(review, scenario, check, asked, labels):
                review.obstacles[place_of(scenario, check), obstacle] = None
    return review


def _add(review: Review, scenario: ScenarioResult, check: CheckResult, asked: Asked | None, labels: Labels) -> str:
    """Returns why the question cannot be labelled, or an empty text."""
    if asked is None:
        return _NOT_STORED
    # A secret may be known now that was not when the results were written.
    question = question_of(asked := redacted(asked))
    if (key := LabelKey.of(question)).is_masked:
        return _MASKED
    if key in labels.by_key:
        review.labelled.add(key)
    elif key not in review.questions:
        if (cells := cells_for(question)) is None:
            return _NO_ROW
        review.questions[key] = OpenQuestion(scenario, check, asked, cells)
    return ""


def _questions(run: RunResult) -> Iterator[tuple[CheckResult, Asked | None]]:
    """`None` stands for an unsure check whose question is not known."""
    is_older = run.judging is not None and not any(check.questions for _, check in checks_in(run.turns))
    for at, check in checks_in(run.turns):
        questions = _inferred(check, run.turns[at]) if is_older else check.questions
        yield from ((check, filled_in(asked, check, run.turns, at)) for asked in questions)
        if not questions and check.outcome is Outcome.UNSURE:
            yield check, None


def _inferred(check: CheckResult, turn: TurnResult) -> tuple[Asked, ...]:
    """Older results have no questions, but those of a plain check on the whole reply follow from the check.

    They do not say which line of a condition was unsure, so each line is taken to be.
    """
    name = check.name.removeprefix("Not ")
    if name not in _KINDS or check.outcome in (Outcome.SKIPPED, Outcome.ERROR) or not (turn.reply and turn.reply.text):
        return ()
    try:
        criteria = SemanticCondition(check.detail).criteria if name == "SemanticCondition" else [check.detail]
    except ValueError:
        return ()
    outcome: Outcome = check.outcome
    reply = turn.reply.text
    if name != check.name:
        outcome = opposite(Verdict(outcome)).outcome
        reply = (turn.reply.thinking or "") + reply
    if len(criteria) > 1 and outcome is not Outcome.UNSURE:
        outcome = Outcome.SKIPPED  # The verdict on each line is not known.
    return tuple(Asked(kind=_KINDS[name], outcome=outcome, criterion=each, reply=reply) for each in criteria)
