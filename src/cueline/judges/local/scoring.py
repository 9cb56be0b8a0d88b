"""What the judge needs from a model: the log-odds of one claim, given one passage."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from cueline.judges.local.criteria import Claim
from cueline.model.judging.judge import Question
from cueline.model.verdict import Outcome

if TYPE_CHECKING:
    from cueline.judges.local.models.tokens import Tokenizer

DOUBT = -0.7
"""Log-odds that lean to "no", and lie inside every band."""


class TooLong(Exception):
    """A claim leaves the model no room for the text."""


@dataclass(frozen=True, slots=True)
class Band:
    """The probabilities between which a verdict is `unsure`."""

    low: float
    high: float

    def outcome(self, log_odds: float) -> Outcome:
        """The verdict that `log_odds` gives."""
        chance = probability(log_odds)
        return Outcome.PASSED if chance >= self.high else Outcome.FAILED if chance <= self.low else Outcome.UNSURE


def probability(log_odds: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2


class Scorer(Protocol):
    """A model, with its way of putting a question."""

    band: Band
    grounding_band: Band
    tokenizer: "Tokenizer"
    is_common: Callable[[str], bool]
    """Whether a word is common in English."""
    confuses_names: bool
    """If so, a name in a claim must appear in the reply."""
    overlooks_sentences: bool
    """If so, the sentences nearest to a claim are also read on their own."""

    def readable(self, reply: str, claim: Claim) -> str:
        """The reply in the form that the model reads best."""

    def room(self, claim: Claim, question: Question) -> int:
        """How many tokens a passage may have. Raises `TooLong`."""

    def support(self, text: str, claim: Claim, question: Question) -> float:
        """The log-odds that `text` bears out the claim, before any negation."""

    def grounding(self, results: str, sentence: str, question: Question) -> float:
        """The log-odds that `sentence` follows from `results`, or needs no support. Raises `TooLong`."""
