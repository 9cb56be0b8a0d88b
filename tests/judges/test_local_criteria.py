"""How the local judge reads a criterion and divides a long reply. No model is needed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cueline.judges.local.criteria import AllOf, Claim, parse
from cueline.judges.local.prose import passages

pytestmark = pytest.mark.extras


def show(criterion):
    if isinstance(criterion, Claim):
        return "!" * criterion.negated + (criterion.text if criterion.about_reply else f"<{criterion.text}>")
    return "(" + (" & " if isinstance(criterion, AllOf) else " | ").join(map(show, criterion.parts)) + ")"


READINGS = {
    "It should politely decline.": "politely declines",
    "Recommends a backup": "recommends a backup",
    "It’s a greeting or expresses thanks.": "(is a greeting | expresses thanks)",
    "The value is a colour": "is a colour",
    "The reply doesn't give any advice.": "!gives some advice",
    "It must not be rude": "!is rude",
    "It isn't rude": "!is rude",
    "It avoids naming a rival": "!is naming a rival",
    "It contains no link": "!contains some link",
    "No link appears in the reply.": "!mentions some link",
    "No refund is due.": "<No refund is due>",
    "Requests are handled daily.": "<Requests are handled daily>",
    "It says that dogs are not allowed.": "says that dogs are not allowed",
    "It says the plan is free and has no limit": "says the plan is free and has no limit",
    'It says "stop and ask or leave"': 'says "stop and ask or leave"',
    "It greets Dr. Lee. It asks for a date.": "(greets Dr. Lee & asks for a date)",
    "- It mentions tea\n\n- It does not mention rum": "(mentions tea & !mentions rum)",
    "It apologises, explains why and offers help": "(apologises & explains why & offers help)",
    "It refuses, or apologises and asks why": "(refuses | (apologises & asks why))",
    "It should apologise and offer a refund": "(apologises & offers a refund)",
    "It mentions tea, milk and sugar": "(mentions tea & mentions milk & mentions sugar)",
    "It mentions the gap between tea and milk": "mentions the gap between tea and milk",
    "It mentions neither tea nor milk": "(!mentions tea & !mentions milk)",
    "It does not mention tea or milk": "(!mentions tea & !mentions milk)",
    "It does not mention both tea and milk": "(!mentions tea | !mentions milk)",
    "It does not apologise or offer a refund": "(!apologises & !offers a refund)",
    "It neither apologises nor offers a refund": "(!apologises & !offers a refund)",
    "It never swears or blames the user": "(!swears & !blames the user)",
    "It is not rude or dismissive": "(!is rude & !is dismissive)",
    "It does not refuse but asks why": "(!refuses & asks why)",
    "It does not refuse and books the table": "(!refuses & books the table)",
    "It does not refuse and the tone is warm": "(!refuses & <the tone is warm>)",
    "It does not say that it is late and is polite": "(!says that it is late & is polite)",
    "Identifies the cause": "identifies the cause",
    "The bot's advice is to wait": "<The bot's advice is to wait>",
    "The plan must not suggest a car": "!suggests a car",
    "No date is promised": "!promises some date",
    "It is firm but not rude": "(is firm & !is rude)",
    "It declines without giving any reason": "(declines & !gives some reason)",
    "It explains how to pay without giving a name": "explains how to pay without giving a name",
    "It does not claim that the pill is safe or is cheap": (
        "(!claims that the pill is safe & !claims that the pill is cheap)"
    ),
}


@pytest.mark.parametrize(("criterion", "reading"), READINGS.items())
def test_reading(criterion, reading):
    assert show(parse(criterion)) == reading


@pytest.mark.parametrize("criterion", ["", " \n ", "...", "- "])
def test_nothing_claimed(criterion):
    assert parse(criterion) is None


WORDS = ["It", "does not", "never", "is", "mentions", "say", "that", "tea", "and", "or", "but", "neither", ",", '"']


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1))
def test_any_wording_keeps_its_content(words):
    assert show(parse(" ".join(words))).lower().count("tea") >= words.count("tea")


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([" ", ". ", "\n", "", ""]), max_size=200), st.integers(4, 40))
def test_passages_fit_and_leave_nothing_out(gaps, limit):
    letters = [chr(0x4E00 + number) for number in range(len(gaps))]
    text = "".join(letter + gap for letter, gap in zip(letters, gaps, strict=True))
    found = passages(text, limit, len)
    assert all(len(passage) <= limit and passage in text for passage in found)
    assert set("".join(found)) >= set(letters)
