"""Puts a question to an entailment model, claim by claim, and makes a verdict of the scores."""

import math
from dataclasses import dataclass
from typing import Protocol

from cueline.core.judging import Question
from cueline.core.verdict import Outcome, Verdict
from cueline.judges.local.criteria import AllOf, Claim, Criterion, parse
from cueline.judges.local.passages import passages

UNSURE_BAND = 2.0
"""Log-odds nearer to zero than this are unsure: a probability between 0.12 and 0.88."""

# The tokens that joining a premise to a hypothesis may add.
_JOINING_TOKENS = 8


class Model(Protocol):
    @property
    def window(self) -> int: ...
    def count_tokens(self, text: str) -> int: ...
    def log_odds(self, premise: str, hypothesis: str) -> float: ...


@dataclass(frozen=True, slots=True)
class _Finding:
    """How strongly a criterion holds, and which claim decided that."""

    log_odds: float
    reason: str


class _TooLong(Exception):
    """A claim leaves the model no room for the reply."""


def decide(question: Question, model: Model) -> Verdict:
    if (criterion := _read(question, model)) is None:
        return Verdict(Outcome.ERROR, "The criterion is empty. Write what the reply should say or do.")
    try:
        finding = _weigh(criterion, question, model)
    except _TooLong:
        return Verdict(Outcome.ERROR, "The criterion is too long for the local judge. Write one short claim a line.")
    guess = finding.log_odds > 0
    outcome = Outcome.PASSED if guess else Outcome.FAILED
    if abs(finding.log_odds) < UNSURE_BAND:
        outcome = Outcome.UNSURE
    return Verdict(outcome, finding.reason, score=(1 + math.tanh(finding.log_odds / 2)) / 2, guess=guess)


def _read(question: Question, model: Model) -> Criterion | None:
    if question.kind == "condition":
        return parse(question.criterion)
    if not (expected := question.criterion.strip()):
        return None
    parts = passages(expected, model.window // 4, model.count_tokens)
    return AllOf(tuple(Claim(part.strip(), about_reply=False) for part in parts))


def _weigh(criterion: Criterion, question: Question, model: Model) -> _Finding:
    if isinstance(criterion, Claim):
        return _weigh_claim(criterion, question, model)
    findings = [_weigh(part, question, model) for part in criterion.parts]
    pick = min if isinstance(criterion, AllOf) else max
    deciding = pick(findings, key=lambda finding: finding.log_odds)
    # One claim is enough to fail an "and" or to pass an "or". The other way round, it takes them all.
    took_all = (deciding.log_odds if pick is min else -deciding.log_odds) >= UNSURE_BAND
    return _Finding(deciding.log_odds, " ".join(each.reason for each in findings)) if took_all else deciding


def _weigh_claim(claim: Claim, question: Question, model: Model) -> _Finding:
    hypothesis = _hypothesis(claim, question)
    room = model.window - model.count_tokens(f"{_premise('', question)} {hypothesis}") - _JOINING_TOKENS
    if room < model.window // 4:
        raise _TooLong
    parts = passages(question.reply, room, model.count_tokens)
    scores = [model.log_odds(_premise(part, question), hypothesis) for part in parts]
    # What one passage says, the reply says. But one polite passage does not make a reply polite.
    support = max(scores)
    if _is_quality(claim) and min(scores) < 0 < support:
        support = math.copysign(UNSURE_BAND / 2, 1 if claim.negated else -1)
    reason = _reason(claim, question, support)
    if len(parts) > 1:
        reason += f" It is long, so it was read in {len(parts)} passages."
    return _Finding(-support if claim.negated else support, reason)


def _is_quality(claim: Claim) -> bool:
    return claim.text.lower().startswith(("is ", "sounds ", "stays ", "remains ", "only ", "always ", "the tone "))


def _premise(text: str, question: Question) -> str:
    if question.kind == "similar":
        return text
    if question.field is not None:
        return f'The value is: "{text}"'
    return f'The assistant replied to the user: "{text}"'


def _hypothesis(claim: Claim, question: Question) -> str:
    if question.kind == "similar":
        return claim.text
    if not claim.about_reply:
        return f"{claim.text}."
    if question.field is not None:
        return f"The value {claim.text}."
    subject = "The assistant's reply" if claim.text.startswith("is ") else "The assistant"
    return f"{subject} {claim.text}."


def _reason(claim: Claim, question: Question, support: float) -> str:
    subject = "the reply" if question.field is None else f"the value of {question.field}"
    clause = f'"{claim.text}"'
    if abs(support) < UNSURE_BAND:
        return f"The local judge cannot tell whether {clause} is true of {subject}."
    if question.kind == "similar":
        return f"{clause} {'follows' if support > 0 else 'does not follow'} from {subject}."
    return f"{clause} is {'true' if support > 0 else 'not true'} of {subject}."
