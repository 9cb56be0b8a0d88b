"""Stores the judge's questions in results, and gets them back. What the turns already say is not stored twice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from msgspec import structs

from cueline.model.judging.judge import Question
from cueline.model.messages import Message, ToolCall
from cueline.model.results import Asked, CheckResult, TurnResult
from cueline.model.verdict import Outcome, Verdict
from cueline.support.plain import clean_text, plain


def asked_of(question: Question, verdict: Verdict, *, labelled: bool) -> Asked:
    """The whole question and its verdict, in built-in types. A user's check may have made either."""
    is_unsure = verdict.outcome is Outcome.UNSURE
    return Asked(
        kind=_text(question.kind),
        outcome=verdict.outcome,
        labelled=labelled,
        guess=plain(verdict.guess) if is_unsure else None,
        field=None if question.field is None else _text(question.field),
        criterion="" if question.kind == "grounded" else _text(question.criterion),
        reply=_text(question.reply),
        prompt=_text(question.prompt),
        tool_calls=tuple(map(_plain_call, question.tool_calls)),
        reason=_text(verdict.reason) if is_unsure else None,
    )


def _text(value: object) -> str:
    return clean_text(str(value))


def _plain_call(call: ToolCall) -> ToolCall:
    return replace(call, arguments=plain(call.arguments), result=plain(call.result) if call.has_result else call.result)


def shorten_questions(turns: Sequence[TurnResult]) -> None:
    """Removes what `filled_in` can put back. Call it when the run has ended, since a reply may grow until then."""
    for at, check in checks_in(turns):
        if check.questions:
            check.questions = tuple(_shortened(asked, _implied(asked, check, turns, at)) for asked in check.questions)


def _shortened(asked: Asked, implied: dict[str, Any]) -> Asked:
    return structs.replace(asked, **{name: None for name, value in implied.items() if getattr(asked, name) == value})


def filled_in(asked: Asked, check: CheckResult, turns: Sequence[TurnResult], at: int) -> Asked:
    """A stored question of a check of `turns[at]`, with all its parts."""
    implied = _implied(asked, check, turns, at)
    return structs.replace(asked, **{name: value for name, value in implied.items() if getattr(asked, name) is None})


def _implied(asked: Asked, check: CheckResult, turns: Sequence[TurnResult], at: int) -> dict[str, Any]:
    """What each part stands for when it is left out. Stored results depend on this, so it must not change."""
    reply = turns[at].reply
    before = turns[:at] if asked.kind == "grounded" else ()
    earlier = [call for turn in before if turn.reply for call in turn.reply.tool_calls or () if call.has_result]
    return {
        "criterion": check.detail,
        "reply": (reply and reply.text) or "",
        "prompt": turns[at].input.text,
        "tool_calls": (*earlier, *((reply and reply.tool_calls) or ())),
        "reason": check.reason if asked.outcome is Outcome.UNSURE else "",
    }


def question_of(asked: Asked) -> Question:
    """A question that was filled in. Of its history, only the prompt is known."""
    return Question(
        cast(Any, asked.kind),
        asked.criterion or "",
        asked.reply or "",
        history=(Message("user", asked.prompt or ""),),
        tool_calls=asked.tool_calls or (),
        field=asked.field,
    )


def checks_in(turns: Sequence[TurnResult]) -> Iterator[tuple[int, CheckResult]]:
    """Each check, with the position of its turn."""
    return ((at, check) for at, turn in enumerate(turns) for check in turn.checks)
