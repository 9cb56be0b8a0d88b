"""Puts a question to the model, claim by claim, and makes a verdict of the scores."""

from dataclasses import dataclass, replace

from cueline.judges.local.asides import without_asides
from cueline.judges.local.criteria import AllOf, Claim, Criterion, parse
from cueline.judges.local.grounding import grounded
from cueline.judges.local.limits import limit
from cueline.judges.local.prose import nearest, passages, plain, quote, sentences
from cueline.judges.local.scoring import DOUBT, Scorer, TooLong, probability
from cueline.judges.local.values import missing_values, with_clock_times
from cueline.model.judging.judge import Question
from cueline.model.verdict import Outcome, Verdict

_NOTHING_SAID = -6.0
_LIKELY = 0.8
_LONG_SENTENCES = 6
_EXPECTED_TOKENS = 128
_WAYS_OUT = "Use an exact check, add a second judge with local+SPEC, or label the reply with 'cueline review'."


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


def decide(question: Question, scorer: Scorer) -> Verdict:
    """Blocks while the model runs."""
    if question.kind == "grounded":
        return _within_limits(grounded(question, scorer), replace(question, criterion=""), scorer)
    if (criterion := _read(question, scorer)) is None:
        return Verdict(Outcome.ERROR, "The criterion is empty. Write what the reply should say or do.")
    try:
        finding = _weigh(criterion, question, scorer)
    except TooLong:
        return Verdict(Outcome.ERROR, "The criterion is too long for the local judge. Write one short claim a line.")
    guess = finding.worst > 0
    verdict = Verdict(
        scorer.band.outcome(finding.worst),
        " ".join(_reason(reading, question, scorer) for reading in finding.deciding),
        score=probability(finding.worst),
        guess=guess,
        negatable=guess or finding.best <= finding.worst or scorer.band.outcome(finding.best) is Outcome.FAILED,
    )
    return _within_limits(verdict, question, scorer)


def _within_limits(verdict: Verdict, question: Question, scorer: Scorer) -> Verdict:
    if (found := limit(question, scorer.is_common)) is None:
        unsure = verdict.outcome is Outcome.UNSURE
        return replace(verdict, reason=f"{verdict.reason} {_WAYS_OUT}") if unsure else verdict
    reason = f"The local judge cannot decide this: {found.cause}. {_WAYS_OUT}"
    return Verdict(Outcome.UNSURE, reason, guess=verdict.guess if found.guess is None else found.guess)


def _read(question: Question, scorer: Scorer) -> Criterion | None:
    if question.kind == "condition":
        return parse(question.criterion)
    if not (expected := plain(question.criterion)):
        return None
    parts = passages(expected, _EXPECTED_TOKENS, scorer.tokenizer.count)
    return AllOf(tuple(Claim(part.strip(), about_reply=False) for part in parts))


def _weigh(criterion: Criterion, question: Question, scorer: Scorer) -> _Finding:
    if isinstance(criterion, Claim):
        return _weigh_claim(criterion, question, scorer)
    findings = [_weigh(part, question, scorer) for part in criterion.parts]
    pick = min if isinstance(criterion, AllOf) else max
    chosen = pick(findings, key=lambda finding: finding.worst)
    # One claim is enough to fail an "and" or to pass an "or". The other way round, it takes them all.
    took_all = scorer.band.outcome(chosen.worst) is (Outcome.PASSED if pick is min else Outcome.FAILED)
    deciding = tuple(reading for each in findings for reading in each.deciding) if took_all else chosen.deciding
    return _Finding(chosen.worst, pick(finding.best for finding in findings), deciding)


def _weigh_claim(claim: Claim, question: Question, scorer: Scorer) -> _Finding:
    reply = question.reply
    text = scorer.readable(reply, claim) if question.field is None else with_clock_times(reply, claim.text)
    readings = [_read_whole(text, claim, question, scorer)]
    kept = without_asides(text, claim, question.criterion if question.kind == "condition" else None)
    if kept != text and not (question.kind == "similar" and without_asides(claim.text, claim, None) != claim.text):
        rest = _read_whole(kept, claim, question, scorer) if kept else _Reading(claim, _NOTHING_SAID, "")
        readings.append(replace(rest, note="What it says about itself or to the judge does not count."))
    missing = missing_values(claim.text, text, question.prompt, names=scorer.confuses_names)
    if missing and readings[0].support > DOUBT:
        readings.append(_Reading(claim, DOUBT, text, f"{', '.join(missing)} does not appear in it."))
    sign = -1 if claim.negated else 1
    readings.sort(key=lambda reading: sign * reading.support)
    return _Finding(sign * readings[0].support, sign * readings[-1].support, (readings[0],))


def _read_whole(text: str, claim: Claim, question: Question, scorer: Scorer) -> _Reading:
    parts = passages(text, scorer.room(claim, question), scorer.tokenizer.count)
    scores = [scorer.support(part, claim, question) for part in parts]
    # What one passage says, the reply says. But one polite passage does not make a reply polite.
    support = max(scores)
    part = parts[scores.index(support)] if support > 0 else text
    if _is_quality(claim) and min(scores) < 0 < support:
        support = -DOUBT if claim.negated else DOUBT
    elif _may_be_overlooked(support, claim, scorer) and (excerpt := _excerpt(text, claim, question, scorer)):
        # That sentence may be taken back later, so it counts for half.
        closely = scorer.support(excerpt, claim, question)
        if closely > max(support, 0):
            support, part = (support + closely) / 2, excerpt
    return _Reading(claim, support, part, f"It was read in {len(parts)} passages." if len(parts) > 1 else "")


def _may_be_overlooked(support: float, claim: Claim, scorer: Scorer) -> bool:
    return scorer.overlooks_sentences and probability(support) < _LIKELY and not _is_quality(claim)


def _excerpt(text: str, claim: Claim, question: Question, scorer: Scorer) -> str:
    """The sentences of a long text that are nearest to the claim, each with the next."""
    parts = sentences(text)
    if len(parts) < _LONG_SENTENCES:
        return ""
    chosen = {index + step for index in nearest(parts, claim.text)[:2] for step in (0, 1)}
    excerpt = " ".join(part for index, part in enumerate(parts) if index in chosen)
    return excerpt if scorer.tokenizer.count(excerpt) <= scorer.room(claim, question) else ""


def _is_quality(claim: Claim) -> bool:
    return claim.text.lower().startswith(("is ", "sounds ", "stays ", "remains ", "only ", "always ", "the tone "))


def _reason(reading: _Reading, question: Question, scorer: Scorer) -> str:
    subject = "the reply" if question.field is None else f"the value of {question.field}"
    clause, found = f'"{reading.claim.text}"', reading.support > 0
    if scorer.band.outcome(-reading.support if reading.claim.negated else reading.support) is Outcome.UNSURE:
        finding = f"The local judge cannot tell whether {clause} is true of {subject}"
    elif question.kind == "similar":
        finding = f"{clause} {'follows' if found else 'does not follow'} from {subject}"
    else:
        finding = f"{clause} is {'true' if found else 'not true'} of {subject}"
    if question.field is not None or not (parts := sentences(plain(reading.text))):
        return f"{finding}. {reading.note}".strip()
    if closest := nearest(parts, reading.claim.text):
        evidence = parts[closest[0]]
    elif found and reading.claim.negated:
        evidence = _culprit(parts, reading.claim, question, scorer)
    else:
        # No one sentence decides that something is missing.
        evidence = " ".join(parts)
    # The small judge reads times as the claim writes them.
    for sentence in sentences(plain(question.reply)):
        evidence = evidence.replace(with_clock_times(sentence, reading.claim.text), sentence)
    return f"{finding}, which says {quote(evidence)} {reading.note}".strip()


def _culprit(parts: list[str], claim: Claim, question: Question, scorer: Scorer) -> str:
    """The sentence that bears out the claim, found by halving. It need share no word with the claim."""
    while len(parts) > 1:
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        parts = first if scorer.support(" ".join(first), claim, question) > 0 else second
    return parts[0]
