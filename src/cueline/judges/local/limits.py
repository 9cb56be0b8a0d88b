"""Recognises the questions that a small model answers with confidence and no skill."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from cueline.judges.local.prose import sentences
from cueline.judges.local.values import NUMBER_WORD, missing_numbers
from cueline.model.judging.judge import Question

_NUMBER = rf"(?:\d[\d,.]*|{NUMBER_WORD})"
_BOUND = r"(?:at (?:least|most)|(?:more|less|fewer|longer|shorter|\w+er) than|under|over|below|above|up to|between)"
_MEASURE = r"(?:second|minute|hour|day|week|month|year|night|dollar|euro|pound|cent|degree|mile|metre|meter|kilo)s\b"
_REPORT = re.compile(r"\b(?:says?|states?|that|tells?|explains?|confirms?|warns?)\b.*?(?=\band\b|$)", re.I | re.M)
_COUNTING = re.compile(
    rf"\b(?:{_NUMBER}|single)[- ](?:\w+ )?(?:word|sentence|paragraph|line|character|bullet|emoji|question)s?\b"
    rf"|\b(?:exactly|only|just|more than|at most) (?:one|once|twice)\b|\bexactly {_NUMBER} (?!{_MEASURE})\w+s\b"
    r"|\b(?:list|name|give|offer|suggest|provide|include|contain|recommend|present|propose|show|cite|mention|ha|use)s? "
    rf"(?:no )?(?:{_BOUND} |all )?(?!one\b){_NUMBER} (?!(?:\w+ )?{_MEASURE})(?:[a-z]+ ){{0,2}}[a-z]{{2,}}s\b",
    re.I,
)
_ARITHMETIC = re.compile(
    r"\b(?:(?:calculate|compute|convert|adde|summe|rounde)\w* (?:\w+ ){0,4}(?:correctly|right)|adds? up|sum of"
    r"|correctly (?:calculat|comput|convert|add|sum)\w+|(?:is|are) (?:\w+ly )?(?:correct|accurate)"
    r"|(?:correct|right) (?:total|sum|result|amount|answer|average|change)|product of \d)"
    r"|\d (?:[-+*/×x]|plus|minus|times|divided by) \d|\d% of \W?\d",
    re.I,
)
_THRESHOLD = re.compile(rf"\b{_BOUND} \W?\d[\d,.:]*(?: ?[ap]m)?", re.I)
_EARLIER = re.compile(
    r"\b(?:(?:earlier|previous|prior|first|last|preceding|original) (?:turn|message|answer|reply|question|response)s?"
    r"|(?:\w+ed|said|told|gave|given|made|chose|from)(?: \w+)? (?:earlier|previously|before(?=\W*$))"
    r"|(?:previously|already) (?:said|told|gave|given|provided|mentioned|stated|asked|shared|answered)"
    r"|(?:earlier|previously) in|(?:recalls|remembers|(?:should|must) (?:recall|remember))|repeats? itself"
    r"|contradicts? (?:itself|what|its)|(?:user|customer) (?:said|mentioned|gave|stated|told|provided|chose)"
    r"|(?:start|beginning|rest) of the (?:conversation|chat))\b",
    re.I,
)
_LANGUAGE = re.compile(
    r"\b(?:is|be|written|repl\w+|respon\w+|answer\w*|writes?|stays?) (?:\w+ly )?in (?:the (?:same|user's) language|"
    r"(English|[A-Z]\w+(?:ish|ese)|French|German|Italian|Russian|Korean|Arabic|Dutch|Hindi|Greek|Ukrainian))\b"
)
_LAYOUTS = {
    r"numbered (?:list|steps)": r"^\s*\d+[.)] ",
    r"bullet(?:ed)? (?:list|point)s?": r"^\s*[-*+•] ",
    r"code (?:block|fence)s?": r"^\s*(?:```|~~~)",
    r"(?:as|in|uses?|contains?|includes?) a table|markdown table": r"^[ |:]*--[ |:-]*\|",
    r"(?:in|uses?) bold": r"\*\*\S",
    r"(?:uses?|has|with) head(?:ing|er)s": r"^#+ ",
}
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|(?<!\S)\S*[/@_=]\S*", re.S)


@dataclass(frozen=True, slots=True)
class Limit:
    cause: str
    guess: bool | None = None
    """Set where a look at the text guesses better than the model."""


def limit(question: Question, is_common: Callable[[str], bool]) -> Limit | None:
    """`is_common` says whether the model knows a word well."""
    criterion = question.criterion if question.kind == "condition" else ""
    foreign = _is_foreign(question.reply, is_common)
    denied = bool(re.search(r"\b(?:not|no|never|without|avoids)\b|n't", criterion, re.I))
    if named := _LANGUAGE.search(criterion):
        guess = (foreign != (named[1] == "English")) != denied if named[1] else None
        return Limit("it cannot tell languages apart", guess)
    if foreign or _is_foreign(question.criterion, is_common):
        text = "reply" if foreign else "criterion"
        return Limit(f"it knows only English, and the {text} seems to be in another language")
    # "It says that two rooms are left" is a matter of reading.
    own_words = _REPORT.sub("", criterion)
    if _COUNTING.search(own_words):
        return Limit("it needs counting")
    thresholds = " ".join(_THRESHOLD.findall(criterion))
    if _ARITHMETIC.search(own_words) or missing_numbers(thresholds, question.reply):
        return Limit("it needs arithmetic, or knowledge of the right answer")
    if _EARLIER.search(criterion):
        return Limit("it is about earlier turns")
    for name, mark in _LAYOUTS.items():
        if re.search(rf"\b(?:{name})\b", own_words, re.I):
            return Limit("it is about layout", bool(re.search(mark, question.reply, re.M)) != denied)
    return None


def _is_foreign(text: str, is_common: Callable[[str], bool]) -> bool:
    """Whether the text, or a whole sentence of it, is mostly words that are rare in English."""
    prose = _CODE.sub(" ", text)
    for part, enough in [(prose, 2), *((sentence, 5) for sentence in sentences(prose))]:
        letters = [letter for letter in part if letter.isalpha()]
        if sum(letter > "\u036f" for letter in letters) > 0.3 * len(letters):
            return True
        # A capital marks a name, which is rare in any language. Short words occur in English by chance.
        words = [word for word in re.findall(r"(?<![\w'’])[^\W\d_]{3,}", part) if word.islower()]
        rare = sum(not is_common(word) for word in words)
        if rare >= enough and rare > 0.55 * len(words):
            return True
    return False
