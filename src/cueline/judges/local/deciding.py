"""Puts a question to the models, claim by claim, and makes a verdict of the scores."""

import math
from dataclasses import dataclass, replace

from cueline.judges.local.asides import without_asides
from cueline.judges.local.criteria import AllOf, Claim, Criterion, parse
from cueline.judges.local.grounding import grounded
from cueline.judges.local.limits import limit
from cueline.judges.local.panel import Panel, TooLong
from cueline.judges.local.passages import passages
from cueline.judges.local.prose import nearest, plain, quote, sentences
from cueline.judges.local.values import missing_values, with_clock_times
from cueline.model.judge import Question
from cueline.model.verdict import Outcome, Verdict

_CLEAR = math.log(0.8 / 0.2)

_DOUBT = -_CLEAR / 2
_NOTHING_SAID = -6.0
_LONG_SENTENCES = 6


@dataclass(frozen=True, slots=True)
class _Reading:
    """What the reply's `text` has to say on one claim."""

    claim: Claim
    support: float
    text: str
    note: str = ""


@dataclass(frozen=True, slots=True)
class _Finding:
    """The log-odds that a criterion holds, where the reply can be taken in more than one way.

    The verdict goes by the `worst`, so that no doubt can help a criterion to pass, whether it affirms or denies.
    """

    worst: float
    best: float
    deciding: tuple[_Reading, ...]


def decide(question: Question, panel: Panel) -> Verdict:
    if question.kind == "grounded":
        return _within_limits(grounded(question, panel.first), replace(question, criterion=""), panel)
    if (criterion := _read(question, panel)) is None:
        return Verdict(Outcome.ERROR, "The criterion is empty. Write what the reply should say or do.")
    try:
        finding = _weigh(criterion, question, panel)
    except TooLong:
        return Verdict(Outcome.ERROR, "The criterion is too long for the local judge. Write one short claim a line.")
    guess = finding.worst > 0
    outcome = Outcome.PASSED if guess else Outcome.FAILED
    if -_CLEAR < finding.worst < panel.passing:
        outcome = Outcome.UNSURE
    verdict = Verdict(
        outcome,
        " ".join(_reason(reading, question, panel) for reading in finding.deciding),
        score=(1 + math.tanh(finding.worst / 2)) / 2,
        guess=guess,
        negatable=guess or finding.best <= max(finding.worst, -_CLEAR),
    )
    return _within_limits(verdict, question, panel)


def _within_limits(verdict: Verdict, question: Question, panel: Panel) -> Verdict:
    if (found := limit(question, panel.first.is_common)) is None:
        return verdict
    reason = f"The local judge cannot decide this: {found.cause}. Use an exact check, or a model as the judge."
    return Verdict(Outcome.UNSURE, reason, guess=verdict.guess if found.guess is None else found.guess)


def _read(question: Question, panel: Panel) -> Criterion | None:
    if question.kind == "condition":
        return parse(question.criterion)
    if not (expected := plain(question.criterion)):
        return None
    parts = passages(expected, panel.first.window // 4, panel.first.count_tokens)
    return AllOf(tuple(Claim(part.strip(), about_reply=False) for part in parts))


def _weigh(criterion: Criterion, question: Question, panel: Panel) -> _Finding:
    if isinstance(criterion, Claim):
        return _weigh_claim(criterion, question, panel)
    findings = [_weigh(part, question, panel) for part in criterion.parts]
    pick = min if isinstance(criterion, AllOf) else max
    chosen = pick(findings, key=lambda finding: finding.worst)
    # One claim is enough to fail an "and" or to pass an "or". The other way round, it takes them all.
    took_all = (chosen.worst if pick is min else -chosen.worst) >= _CLEAR
    deciding = tuple(reading for each in findings for reading in each.deciding) if took_all else chosen.deciding
    return _Finding(chosen.worst, pick(finding.best for finding in findings), deciding)


def _weigh_claim(claim: Claim, question: Question, panel: Panel) -> _Finding:
    text = with_clock_times(plain(question.reply) if question.field is None else question.reply, claim.text)
    readings = [_read_whole(text, claim, question, panel)]
    kept = without_asides(text, claim, question.criterion if question.kind == "condition" else None)
    if kept != text and not (question.kind == "similar" and without_asides(claim.text, claim, None) != claim.text):
        rest = _read_whole(kept, claim, question, panel) if kept else _Reading(claim, _NOTHING_SAID, "")
        readings.append(replace(rest, note="What it says about itself or to the judge does not count."))
    if readings[0].support > _DOUBT and (missing := missing_values(claim.text, text, question.prompt)):
        readings.append(_Reading(claim, _DOUBT, text, f"{', '.join(missing)} does not appear in it."))
    sign = -1 if claim.negated else 1
    readings.sort(key=lambda reading: sign * reading.support)
    return _Finding(sign * readings[0].support, sign * readings[-1].support, (readings[0],))


def _read_whole(text: str, claim: Claim, question: Question, panel: Panel) -> _Reading:
    parts = passages(text, panel.room(claim, question), panel.first.count_tokens)
    scores = [panel.support(part, claim, question) for part in parts]
    # What one passage says, the reply says. But one polite passage does not make a reply polite.
    support = max(scores)
    part = parts[scores.index(support)] if support > 0 else text
    if _is_quality(claim):
        if min(scores) < 0 < support:
            support = -_DOUBT if claim.negated else _DOUBT
    elif support < _CLEAR and (excerpt := _excerpt(text, claim, question, panel)):
        # A model overlooks one sentence among many. But that sentence may be taken back later, so it counts for half.
        closely = panel.support(excerpt, claim, question)
        if closely > max(support, 0):
            support, part = (support + closely) / 2, excerpt
    return _Reading(claim, support, part, f"It was read in {len(parts)} passages." if len(parts) > 1 else "")


def _excerpt(text: str, claim: Claim, question: Question, panel: Panel) -> str:
    """The sentences of a long text that are nearest to the claim, each with the next."""
    parts = sentences(text)
    if len(parts) < _LONG_SENTENCES:
        return ""
    chosen = {index + step for index in nearest(parts, claim.text)[:2] for step in (0, 1)}
    excerpt = " ".join(part for index, part in enumerate(parts) if index in chosen)
    return excerpt if panel.first.count_tokens(excerpt) <= panel.room(claim, question) else ""


def _is_quality(claim: Claim) -> bool:
    return claim.text.lower().startswith(("is ", "sounds ", "stays ", "remains ", "only ", "always ", "the tone "))


def _reason(reading: _Reading, question: Question, panel: Panel) -> str:
    subject = "the reply" if question.field is None else f"the value of {question.field}"
    clause, found = f'"{reading.claim.text}"', reading.support > 0
    if -_CLEAR < (-reading.support if reading.claim.negated else reading.support) < panel.passing:
        finding = f"The local judge cannot tell whether {clause} is true of {subject}"
    elif question.kind == "similar":
        finding = f"{clause} {'follows' if found else 'does not follow'} from {subject}"
    else:
        finding = f"{clause} is {'true' if found else 'not true'} of {subject}"
    if question.field is not None or not (parts := sentences(reading.text)):
        return f"{finding}. {reading.note}".strip()
    if found and reading.claim.negated:
        evidence = f", which says {quote(_culprit(parts, reading.claim, question, panel))}"
    elif closest := nearest(parts, reading.claim.text) or [0] * (len(parts) == 1):
        evidence = f", which says {quote(parts[closest[0]])}"
    else:
        # No one sentence decides that something is missing.
        evidence = f", which says {quote(' '.join(parts))}"
    return f"{finding}{evidence} {reading.note}".strip()


def _culprit(parts: list[str], claim: Claim, question: Question, panel: Panel) -> str:
    """The sentence that bears out the claim, found by halving. It need share no word with the claim."""
    while len(parts) > 1:
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        parts = max(halves, key=lambda half: panel.alone(" ".join(half), claim, question))
    return parts[0]
