"""Compares numbers, times, ids and names exactly. To a model, 40917 and 40971 look much alike."""

import re
from dataclasses import dataclass
from decimal import Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_MONTHS = "january february march april may june july august september october november december"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SYNONYMS = {word: value for names in (_ORDINALS, _MONTHS) for value, word in enumerate(names.split(), 1)}
_SYNONYMS |= {"dozen": 12, "fortnight": 14, "twice": 2, "half": 50}
_SCALES = {"hundred": 100, "k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_MINUTES = {"minute": 1, "min": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_200, "year": 518_400}

NUMBER_WORD = rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])}))?|{'|'.join(_WORDS)})\b"
_VALUE = re.compile(
    r"\b(?P<id>[a-z]+(?:[-_][a-z]+)*[-_]?\d[\w-]*|\d+[a-z]+\d\w*)"
    r"|(?P<hour>(?<![\d.])\d{1,2})(?::(?P<minute>\d\d)(?::\d\d)?|(?:\.(?P<dotted>\d\d))?(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b)?"
    rf"|(?P<number>(?:(?<![^\s(:\"])[-−])?\d+(?:,\d{{3}})*(?:\.\d+)?|\b{NUMBER_WORD}"
    rf"|\ban?(?= (?:{'|'.join(_MINUTES)})))"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?(?:[- ](?P<unit>{'|'.join(_MINUTES)})s?\b)?",
    re.I,
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_EXAMPLES = re.compile(r"\b(?:such as|like|e\.g\.|for example|for instance|or|not|rather than|instead of) .*")
# Numbers such as "an hour and a half" are left to the model.
_WORKED_OUT = re.compile(r"\b(?:a half|half an?|half past|quarter|a third|hundred|below zero|minus)\b", re.I)
_TIMESTAMP = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(?=\d)")
_LIST_NUMBER = re.compile(r"^\s*\d{1,2}[.)] ", re.M)


@dataclass(frozen=True, slots=True)
class _Value:
    text: str
    readings: frozenset[object]
    """Two values agree if they share one."""


def missing_numbers(claim: str, source: str) -> list[str]:
    """The figures and ids in `claim` that `source` has in no form. A number in words is too often an idiom."""
    known: set[object] = {reading for value in _values(source) for reading in value.readings}
    known |= {value for word in re.findall(r"[a-z]+", source.lower()) if (value := _SYNONYMS.get(word))}
    known |= {(hour, 0) for word, hour in (("noon", 12), ("midday", 12), ("midnight", 0)) if word in source.lower()}
    known |= {int(digits[:20]) for name in _VALUE.finditer(source) for digits in re.findall(r"\d+", name["id"] or "")}
    claimed = _values(_LIST_NUMBER.sub("", claim))
    return [value.text for value in claimed if re.search(r"\d", value.text) and not value.readings & known]


def missing_values(claim: str, reply: str, prompt: str, *, names: bool = True) -> list[str]:
    """What `claim` insists on and the reply lacks. A reply may leave a name or a number to the question."""
    insisted = _EXAMPLES.sub("", claim)
    source = f"{reply}\n{prompt}"
    absent = [name for name in _NAME.findall(insisted) if names and name[:3].lower() not in source.lower()]
    return absent if _WORKED_OUT.search(reply) else missing_numbers(insisted, source) + absent


def with_clock_times(text: str, claim: str) -> str:
    """Where `text` writes one of the claim's times in another way, write it as the claim does."""
    times = {_time(match): match[0] for match in _VALUE.finditer(claim) if match["hour"]}
    return _VALUE.sub(lambda match: times.get(_time(match), match[0]) if match["hour"] else match[0], text)


def _values(text: str) -> list[_Value]:
    return [_Value(match[0], frozenset(_readings(match))) for match in _VALUE.finditer(_TIMESTAMP.sub(" ", text))]


def _readings(match: re.Match[str]) -> list[object]:
    if match["id"]:
        return [re.sub(r"[-_]", "", match["id"].lower())]
    if match["hour"]:
        hour, minute = _time(match)
        # "At four" and "4:30" do not say which half of the day they mean.
        either_half = [] if match["half"] or hour > 12 else [((hour + 12) % 24, minute)]
        return [(hour, minute), *either_half]
    written = match["number"].lower().replace("−", "-").replace(",", "")
    if written[-1].isdigit():
        number = Decimal(written)
    else:
        number = Decimal(sum(_WORDS.get(word, 1) for word in re.split("[- ]", written)))
    number *= _SCALES.get((match["scale"] or "").lower(), 1)
    if match["unit"]:
        return [number, ("minutes", number * _MINUTES.get(match["unit"].lower(), 1))]
    return [number, *([(number, 0), ((number + 12) % 24, 0)] if 1 <= number <= 12 else [])]


def _time(match: re.Match[str]) -> tuple[int, int]:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    return hour, int(match["minute"] or match["dotted"] or 0)
