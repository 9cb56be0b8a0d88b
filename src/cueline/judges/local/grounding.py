"""Decides whether a reply claims only what its tool results support. The verdicts have no calibrated score."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from cueline.judges.local.panel import Model, TooLong, room_for
from cueline.judges.local.passages import passages
from cueline.judges.local.prose import nearest, plain, quote, sentences
from cueline.judges.local.values import missing_numbers, missing_values, with_clock_times
from cueline.model.judge import Question
from cueline.model.messages import ToolCall
from cueline.model.verdict import Outcome, Verdict

_CLEAR = 3.0
"""Log-odds: a probability of 0.95."""

_COURTESY = (
    r"sure|of course|certainly|ok(?:ay)?|great|good news|hello|hi(?: there)?|thanks?(?: you)?(?: for \w+ing)?"
    r"|(?:i'm |i am )?(?:so )?sorry(?: about that)?|(?:i'm )?(?:happy|glad) to help|you're welcome"
    r"|have a \w+ (?:day|trip)|here(?:'s| is) what i found|(?:i )?hope (?:this|that) helps"
    r"|(?:please |just )?let me know if you (?:need|have)(?: (?:any|anything|else|other|more|further|help|questions))+"
)
_NO_CLAIM = re.compile(
    rf"(?:(?:{_COURTESY})\b\W*)*"
    r"(?:(?:is there|anything|would you|do you|can i|shall i|how can|what else) [^,;:\d]*\?)?",
    re.I,
)


def grounded(question: Question, model: Model) -> Verdict:
    results = "\n".join(_described(call) for call in question.tool_calls if call.has_result)
    said = [message.text for message in question.history]
    said += [_text(call.result) for message in question.history for call in message.tool_calls if call.has_result]
    # An agent makes up its own arguments, so they vouch for no number.
    known = "\n".join([*said, *(_text(call.result) for call in question.tool_calls if call.has_result)])
    claims = [
        sentence
        for sentence in sentences(plain(question.reply))
        if re.search(r"\w", sentence) and not _NO_CLAIM.fullmatch(sentence.replace("’", "'"))
    ]
    for claim in claims:
        for number in missing_numbers(claim, known):
            # $49.99 may be 4999 cents.
            if not re.search(rf"(?<!\d){re.sub(r'[^0-9]', '', number)}(?!\d)", known):
                return _verdict(Outcome.FAILED, f"{number} is in neither the results nor the conversation", claim)
    doubts: list[Verdict] = []
    for claim in claims:
        verdict = _weigh(claim, results, known, model)
        if verdict.outcome is Outcome.FAILED:
            return verdict
        if not verdict.passed:
            doubts.append(verdict)
    if doubts:
        return min(doubts, key=lambda doubt: bool(doubt.guess))
    reason = "Every factual sentence follows from the tool results." if claims else "The reply states no fact."
    return Verdict(Outcome.PASSED, reason, guess=True)


def _weigh(claim: str, results: str, known: str, model: Model) -> Verdict:
    if not results:
        return _verdict(Outcome.UNSURE, "no tool returned a result that could support this", claim)
    try:
        parts = passages(with_clock_times(results, claim), room_for(model, "", claim), model.count_tokens)
    except TooLong:
        return _verdict(Outcome.UNSURE, "this is too long for the local judge to check", claim)
    support = max(model.log_odds(part, claim) for part in parts)
    if support >= _CLEAR and not missing_values(claim, known, ""):
        return Verdict(Outcome.PASSED)
    # Such a model also sees a contradiction between texts that have nothing to do with each other.
    related = [parts[index] for index in nearest(parts, claim)]
    if support < 0 and related and all(model.contradiction(part, claim) >= _CLEAR for part in related):
        return _verdict(Outcome.FAILED, "the tool results contradict this", claim)
    return _verdict(Outcome.UNSURE, "it is not clear that the tool results support this", claim, guess=support > 0)


def _verdict(outcome: Outcome, finding: str, claim: str, guess: bool = False) -> Verdict:
    return Verdict(outcome, f"In the reply, {finding}: {quote(claim)}", guess=guess)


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
