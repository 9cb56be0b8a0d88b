"""Decides whether a reply claims only what the tool results support, one sentence at a time."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from cueline.judges.local.criteria import Claim
from cueline.judges.local.prose import nearest, passages, plain, quote, sentences
from cueline.judges.local.scoring import DOUBT, Scorer, TooLong, probability
from cueline.judges.local.values import missing_numbers
from cueline.model.judging.judge import Question
from cueline.model.messages import ToolCall
from cueline.model.verdict import Outcome, Verdict

# Of long results, only the passages nearest to a sentence are read.
_PASSAGES_READ = 2
_CERTAIN = 6.0
# Of one clause only, since "It has shipped, okay?" makes a claim.
_QUESTION = re.compile(r"[^,;:—–(]*\?")
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
# Tools give signs, cents, milliseconds and fractions where a reply gives "down", dollars, seconds and percentages.
_UNIT_SCALES = tuple(map(Decimal, ("1", "0.01", "0.001", "100")))


def grounded(question: Question, scorer: Scorer) -> Verdict:
    """The verdict is that of the least supported sentence."""
    if not (claims := claims_of(question.reply)):
        return Verdict(Outcome.PASSED, "The reply states no fact.", guess=True)
    findings = [(*_weigh(claim, question, scorer), claim) for claim in claims]
    support, finding, claim = min(findings, key=lambda each: each[0])
    outcome = scorer.grounding_band.outcome(support)
    reason = f"In the reply, {finding}: {quote(claim)}"
    if outcome is Outcome.PASSED:
        reason = "Every statement follows from the tool results. Questions are not checked."
    return Verdict(outcome, reason, score=probability(support), guess=support > 0)


def claims_of(reply: str) -> list[str]:
    """The sentences to check."""
    return [sentence for sentence in sentences(plain(reply)) if re.search(r"\w", sentence)]


def evidence(question: Question) -> str:
    """The tool results, and what the user said before the last message, which a reply may repeat."""
    said = [message.text for message in question.history if message.role == "user"][:-1]
    lines = [*(f"The user said: {text}" for text in said), *map(_described, _calls(question))]
    return "\n".join(dict.fromkeys(lines)) or "No tool returned a result."


def _weigh(claim: str, question: Question, scorer: Scorer) -> tuple[float, str]:
    try:
        support = _CERTAIN if _QUESTION.fullmatch(claim) else _support(claim, question, scorer)
    except TooLong:
        return DOUBT, "this is too long for the local judge to check"
    if number := _unknown_number(claim, question):
        # If the model sees support all the same, the figure may have been worked out, as a sum is.
        return DOUBT if support > 0 else -_CERTAIN, f"{number} is in neither the results nor the conversation"
    if scorer.grounding_band.outcome(support) is Outcome.FAILED:
        return support, "the tool results do not support this"
    return support, "it is not clear that the tool results support this"


def _support(claim: str, question: Question, scorer: Scorer) -> float:
    parts = passages(evidence(question), scorer.room(Claim(claim, about_reply=False), question), scorer.tokenizer.count)
    read = [parts[index] for index in nearest(parts, claim)[:_PASSAGES_READ]] or parts[-1:]
    support = max(scorer.grounding(part, claim, question) for part in read)
    # The support may be spread over several passages.
    return max(support, DOUBT) if len(parts) > 1 else support


def _unknown_number(claim: str, question: Question) -> str | None:
    # An agent makes up its own arguments, so they vouch for no number.
    known = "\n".join([*(each.text for each in question.history), *(_text(call.result) for call in _calls(question))])
    rescaled = [f"{Decimal(figure) * scale:f}" for figure in set(_FIGURE.findall(known)) for scale in _UNIT_SCALES]
    return next(iter(missing_numbers(claim, "\n".join([known, *rescaled]))), None)


def _calls(question: Question) -> list[ToolCall]:
    earlier = [call for message in question.history for call in message.tool_calls]
    return [call for call in (*earlier, *question.tool_calls) if call.has_result]


def _described(call: ToolCall) -> str:
    asked = f" for {_text(call.arguments)}" if call.arguments else ""
    return f"The result of {call.name.replace('_', ' ')}{asked} is: {_text(call.result)}."


def _text(value: Any) -> str:
    """Data in a form nearer to prose than JSON is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, UnicodeError):
            return str(value)
    if isinstance(value, Mapping):
        return ", ".join(f"{str(key).replace('_', ' ')}: {_text(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return "(" + ("; ".join(map(_text, value)) or "none") + ")"
    return str(value)
