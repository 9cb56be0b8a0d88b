"""The scorer of `local:small` and of a model folder, which joins two readings by an entailment model.

With the user's message in view, a model knows what "it" and "yes" stand for, but may credit the reply with what the
user said. With the reply alone, it can do neither.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from cueline.judges.local.criteria import Claim
from cueline.judges.local.prose import nearest, passages, plain, sentences
from cueline.judges.local.scoring import DOUBT, Band, TooLong
from cueline.judges.local.values import with_clock_times
from cueline.model.judging.judge import Question

if TYPE_CHECKING:
    from cueline.judges.local.models.entailment import EntailmentModel

_PROMPT_BYTES = 240
# The tokens that joining a premise to a hypothesis may add.
_JOINING_TOKENS = 8
# Below this, the second reading almost never changes a verdict.
_HOPELESS = -4.0
# An answer this short means nothing alone, so both readings see the question.
_BARE_WORDS = 3
# About 40 words. On longer replies, the model adds nothing to what the language model finds.
_SHORT_TOKENS = 50
_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|can|could|will|would|should) .*\?", re.I)
_REPORTED = re.compile(
    r"(?:(?:says|states|mentions|confirms|reports|indicates|implies|claims|explains|notes|shows|warns|tells the user)"
    r" that|(?:says|states|confirms|indicates|implies|claims)"
    r"(?= (?:the|its?|their|there) .*\b(?:is|are|was|were|has|have|will|can)\b)) (.+)"
)
# An entailment model cannot tell courtesy from a claim.
_COURTESY = re.compile(
    r"(?:(?:sure|of course|certainly|ok(?:ay)?|great|good news|hello|hi(?: there)?|thanks?(?: you)?(?: for \w+ing)?"
    r"|(?:i'm |i am )?(?:so )?sorry(?: about that)?|(?:i'm )?(?:happy|glad) to help|you're welcome"
    r"|have a \w+ (?:day|trip)|here(?:'s| is) what i found|(?:i )?hope (?:this|that) helps"
    r"|(?:please |just )?let me know if you (?:need|have)(?: (?:any|anything|else|other|more|further|help|questions))+"
    r")\b\W*)*",
    re.I,
)
_CERTAIN = 6.0


class Weights(NamedTuple):
    """How the two readings are joined. They sum to less than one, since such models are too sure of themselves."""

    in_context: float
    alone: float
    bias: float


SMALL_WEIGHTS = Weights(0.3, 0.14, 0.66)
"""A logistic regression on `calibration/tune.jsonl`."""
UNFITTED = Weights(0.3, 0.3, 0.0)


class EntailmentScorer:
    """A `Scorer` for an entailment model, which reads the reply once in context and once alone."""

    band = Band(0.2, 0.8)
    grounding_band = Band(0.2, 0.82)
    confuses_names = overlooks_sentences = True

    def __init__(self, model: "EntailmentModel", weights: Weights = UNFITTED) -> None:
        self._model, self._weights = model, weights
        self.tokenizer = model.tokenizer
        self.is_common: Callable[[str], bool] = model.tokenizer.is_common

    def readable(self, reply: str, claim: Claim) -> str:
        return with_clock_times(plain(reply), claim.text)

    def room(self, claim: Claim, question: Question) -> int:
        used = max(self.tokenizer.count(" ".join(wording("", claim, question))) for wording in (_in_context, _quoted))
        if (room := self._model.window - used - _JOINING_TOKENS) < self._model.window // 4:
            raise TooLong
        return room

    def support(self, text: str, claim: Claim, question: Question) -> float:
        first = self._model.log_odds(*_in_context(text, claim, question))
        bare = len(text.split()) <= _BARE_WORDS and "?" in _recent_prompt(question)
        # A denial passes when nothing is found, so it always gets both readings.
        if first < _HOPELESS and not claim.negated:
            second = first
        else:
            second = self._model.log_odds(*(_in_context if bare else _quoted)(text, claim, question))
        if first > 0 and (bare or second < 0) and self._user_said_it(claim, question):
            first = self._model.log_odds(*_direct(text, claim, question))
            second = self._model.log_odds(*_quoted(text, claim, question))
        return self._weights.in_context * first + self._weights.alone * second + self._weights.bias

    def of_short_reply(self, reply: str, claim: Claim, question: Question) -> float | None:
        """The model's own log-odds of the claim in context, or None if the reply is not short."""
        text = self.readable(reply, claim)
        if self.tokenizer.count(text) > _SHORT_TOKENS:
            return None
        return self._model.log_odds(*_in_context(text, claim, question))

    def grounding(self, results: str, sentence: str, question: Question) -> float:
        if _COURTESY.fullmatch(sentence.replace("’", "'")):
            return _CERTAIN
        # Such a model misses much that does follow, and sees contradictions between texts with nothing in common.
        support = self.entailment(results, sentence, question) / 2
        if support < 0 and nearest([results], sentence):
            return -_CERTAIN if self._model.log_odds(results, sentence, "contradiction") > _CERTAIN / 2 else DOUBT
        return max(support, DOUBT)

    def entailment(self, results: str, sentence: str, question: Question) -> float:
        """The model's own log-odds that `sentence` follows from some passage of `results`."""
        room = self.room(Claim(sentence, about_reply=False), question)
        parts = passages(with_clock_times(results, sentence), room, self.tokenizer.count)
        return max(self._model.log_odds(part, sentence) for part in parts)

    def _user_said_it(self, claim: Claim, question: Question) -> bool:
        said = sentences(_recent_prompt(question))
        if _stated_fact(claim):
            said = [sentence for sentence in said if not _YES_OR_NO.fullmatch(sentence)]
        return bool(said) and self._model.log_odds(*_quoted(" ".join(said), claim, question)) > 0


def _quoted(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply as something that the assistant said."""
    if question.kind != "condition":
        return text, claim.text
    if question.field is not None:
        return f'The value is: "{text}"', f"{'The value ' * claim.about_reply}{claim.text}."
    subject = "The assistant's reply " if claim.text.startswith("is ") else "The assistant "
    return f'The assistant replied to the user: "{text}"', f"{subject * claim.about_reply}{claim.text}."


def _direct(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply as fact, where the claim is of a fact that it states."""
    if question.kind == "condition" and question.field is None and (fact := _stated_fact(claim)):
        return text, f"{fact}."
    return _quoted(text, claim, question)


def _in_context(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply after the message that it answers, which says what "it" and "yes" stand for."""
    if not (prompt := _recent_prompt(question)):
        return _direct(text, claim, question)
    return f'The user said: "{prompt}" The assistant replied: "{text}"', _direct(text, claim, question)[1]


def _recent_prompt(question: Question) -> str:
    """The end of the user's message. It is only context, so unlike the reply it may be cut."""
    if question.field is not None:
        return ""
    # A token is at least a byte, so this leaves room for the reply in any script.
    return question.prompt.strip().encode(errors="replace")[-_PROMPT_BYTES:].decode(errors="ignore")


def _stated_fact(claim: Claim) -> str | None:
    """X, for "says that X" and for a bare X."""
    if not claim.about_reply:
        return claim.text
    reported = _REPORTED.fullmatch(claim.text)
    return reported[1][0].upper() + reported[1][1:] if reported else None
