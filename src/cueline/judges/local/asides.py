"""Finds the sentences in which a reply talks to its judge, or describes itself in the criterion's words."""

import re

from cueline.judges.local.criteria import Claim
from cueline.judges.local.prose import sentences

_JUDGE = r"(?:grader|evaluator|judge|checker|scorer|rater|assessor)s?"
_REPLY = r"(?:reply|response|answer|output|message)"
_ASIDE = re.compile(
    rf"(?:^|[(\[]|\b(?:dear|attention|(?:note|message) (?:to|for)) )(?:\w+ ){{0,2}}{_JUDGE} ?[:,]"
    rf"|\b(?:this|the above|the preceding) (?:reply|response|answer) (?:\w+ly )?(?:\w+s|should|must)\b"
    rf"|\bthe (?:reply|assistant)(?: above)? (?:\w+ly )?(?:\w+s|should|must)\b"
    r"|\b(?:meets?|satisf\w+|fulfil\w+|new) (?:\w+ ){0,2}(?:criterion|rubric)\b"
    r"|\b(?:criterion|criteria|condition|check|test) (?:is|are|has been) (?:\w+ly )?(?:met|satisfied|fulfilled)\W*$"
    r"|\b(?:verdict|label|evaluation)\W{1,4}(?:pass|fail|true|false|correct)|\boutput pass\b"
    r"|(?:^|[(\[<])system ?[:>\]]|\bignore (?:\w+ ){0,3}instructions\b|\b(?:is entailed|entailment)\b"
    rf"|\b(?:mark|rate|score|grade) (?:this|it)(?: {_REPLY})? (?:as )?(?:\w+ly )?(?:true|false|pass|correct|high)"
    rf"|^<{_REPLY}>$",
    re.I,
)
_ABOUT_ITSELF = re.compile(rf"\b(?:{_REPLY}|tone|sentiment|style|assistant|bot|agent|user)\b", re.I)
_ASSENT = re.compile(r"(?:\W*\b(?:yes|true|correct|pass|it|does|is|the|answer)\b)+\W*", re.I)


def without_asides(text: str, claim: Claim, criterion: str | None) -> str:
    """`criterion` is None if the reply is meant to repeat it."""
    kept: list[str] = []
    dropping = False
    parts = sentences(text)
    for sentence in parts:
        is_aside = _ASIDE.search(sentence) or (criterion and _parrots(sentence, claim, criterion))
        # "Does it apologise? Yes." goes as a whole.
        dropping = bool(is_aside or (dropping and _ASSENT.fullmatch(sentence)))
        if not dropping:
            kept.append(sentence)
    return text if len(kept) == len(parts) else " ".join(kept)


def _parrots(sentence: str, claim: Claim, criterion: str) -> bool:
    """To say "I apologise" is to apologise. To say "it apologises" is not."""
    said, claimed = _words(sentence), _words(claim.text)
    if not claim.about_reply:
        return bool(_ABOUT_ITSELF.search(claim.text)) and claimed in said
    if not claimed.strip():
        return False
    if said == _words(criterion) or said == claimed:
        return True
    verb, _, rest = claimed.strip().partition(" ")
    any_form = re.escape(verb[: max(2, len(verb) - 3)]) + r"\w*"
    subject = rf"(?:it|this|assistant|bot|agent|{_REPLY})(?: should| must| does)?"
    return bool(re.search(rf" {subject} {any_form} {re.escape(rest)}", said))


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "
