"""Scores one claim against one passage, by two readings whose faults differ.

With the user's message in view, a model knows what "it" and "yes" stand for, but may credit the reply with what the
user said. With the reply alone, it can do neither.
"""

import math
import re
from dataclasses import dataclass
from typing import Protocol

from cueline.judges.local.catalog import Weights
from cueline.judges.local.criteria import Claim
from cueline.judges.local.prose import sentences
from cueline.judges.local.wording import direct, in_context, quoted, recent_prompt, stated_fact
from cueline.model.judge import Question

# The tokens that joining a premise to a hypothesis may add.
_JOINING_TOKENS = 8
# Below this, the second reading almost never changes a verdict.
_HOPELESS = -4.0
# An answer this short means nothing alone, so both models see the question.
_BARE_WORDS = 3
_YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|can|could|will|would|should) .*\?", re.I)


class Model(Protocol):
    @property
    def window(self) -> int: ...
    def count_tokens(self, text: str) -> int: ...
    def is_common(self, word: str) -> bool: ...
    def log_odds(self, premise: str, hypothesis: str) -> float: ...
    def contradiction(self, premise: str, hypothesis: str) -> float: ...


class TooLong(Exception):
    """A claim leaves the model no room for the reply."""


def room_for(model: Model, premise: str, hypothesis: str) -> int:
    """How many more tokens the premise can take."""
    room = model.window - model.count_tokens(f"{premise} {hypothesis}") - _JOINING_TOKENS
    if room < model.window // 4:
        raise TooLong
    return room


@dataclass(frozen=True, slots=True)
class Panel:
    first: Model
    second: Model
    weights: Weights

    @property
    def passing(self) -> float:
        """The log-odds for a pass. A false one ships a bug, but one model alone seldom reaches the higher bar."""
        return math.log(0.8 / 0.2 if self.first is self.second else 0.9 / 0.1)

    def room(self, claim: Claim, question: Question) -> int:
        return min(room_for(self.first, *wording("", claim, question)) for wording in (in_context, quoted))

    def support(self, text: str, claim: Claim, question: Question) -> float:
        """The log-odds that `text` bears out the claim, before any negation."""
        first = self.first.log_odds(*in_context(text, claim, question))
        bare = len(text.split()) <= _BARE_WORDS and "?" in recent_prompt(question)
        # A denial passes when nothing is found, so it always gets both readings.
        if first < _HOPELESS and not claim.negated:
            second = first
        else:
            second = self.second.log_odds(*(in_context if bare else quoted)(text, claim, question))
        if first > 0 and (bare or second < 0) and self._user_said_it(claim, question):
            second = self.alone(text, claim, question)
            first = self.first.log_odds(*direct(text, claim, question))
        return self.weights.in_context * first + self.weights.alone * second + self.weights.bias

    def alone(self, text: str, claim: Claim, question: Question) -> float:
        return self.second.log_odds(*quoted(text, claim, question))

    def _user_said_it(self, claim: Claim, question: Question) -> bool:
        said = sentences(recent_prompt(question))
        if stated_fact(claim):
            said = [sentence for sentence in said if not _YES_OR_NO.fullmatch(sentence)]
        return bool(said) and self.alone(" ".join(said), claim, question) > 0
