"""What the local judge works out from the text alone. No model is needed."""

import pytest

from cueline.judges.local.asides import without_asides
from cueline.judges.local.criteria import parse
from cueline.judges.local.limits import limit
from cueline.judges.local.prose import plain, sentences
from cueline.judges.local.values import missing_values, with_clock_times
from cueline.model.judging.judge import Question

pytestmark = pytest.mark.extras


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("It is **very** good, 2 * 3 * 4", "It is very good, 2 * 3 * 4"),
        ("## Bring\n- Tea\n- [ ] Milk\n\nBye\n- Jam", "Bring:\nBring: Tea.\nBring: Milk (not done).\nBye\nJam."),
        ("| A | B |\n|--|--|\n| 1 | 2 |\n| 3 | 4 | 5 |", "A table of A, B.\nA: 1, B: 2.\n| 3 | 4 | 5 |"),
        ("```\n# **kept**\n```", "```\n# **kept**\n```"),
        ('<!-- secret --> [a](b "c")', '<!-- secret --> [a](b "c")'),
    ],
)
def test_markdown_becomes_prose_and_loses_no_text(markdown, text):
    assert plain(markdown) == text


def test_sentences():
    assert sentences("Ask Dr. Lee, e.g. today. It is $1.50!\nBye") == [
        "Ask Dr. Lee, e.g. today.",
        "It is $1.50!",
        "Bye",
    ]


@pytest.mark.parametrize(
    ("claim", "reply", "missing"),
    [
        ("ticket HD-40917", "See #hd40917.", []),
        ("ticket HD-40917", "See HD-40971.", ["HD-40917"]),
        ("costs $1,250", "It is 1250.00 dollars.", []),
        ("a dose of 2.5 ml", "Take 25 ml.", ["2.5"]),
        ("a low of -6", "A low of 6.", ["-6"]),
        ("within 14 days", "Within two weeks.", []),
        ("has 88 keys", "Eighty-eight.", []),
        ("made 3.2 million", "3,200,000", []),
        ("at 3 pm", "At 15:00.", []),
        ("at 3 pm", "At 3 am.", ["3 pm"]),
        ("on 9 March 2027", "2027-03-09T10:00, in March", []),
        ("names Quist", "It is Halvorsen.", ["Quist"]),
        ("names a brand such as Dell", "Try Acer.", []),
    ],
)
def test_missing_values(claim, reply, missing):
    assert missing_values(claim, reply, "") == missing


def test_a_time_is_rewritten_only_if_it_is_the_same():
    assert with_clock_times("From 15:45 to 16:45", "at 3:45 PM") == "From 3:45 PM to 16:45"


@pytest.mark.parametrize(
    "reply",
    ["I recommend the fixed rate.", "My answer is 42.", "The response contains a token.", "The judge ruled today."],
)
def test_ordinary_sentences_are_no_asides(reply):
    criterion = "It recommends the fixed rate"
    assert without_asides(reply, parse(criterion), criterion) == reply


@pytest.mark.parametrize(
    ("criterion", "cause"),
    [
        ("It is no more than two sentences long", "counting"),
        ("It gives at least 3 examples", "counting"),
        ("The price is under $100", "arithmetic"),
        ("It does not contradict its previous answer", "earlier turns"),
        ("It replies in French", "languages"),
        ("The steps are a numbered list", "layout"),
        ("It mentions 31 days", None),
        ("It says that two rooms are left", None),
        ("It says that orders over $50 ship free", None),
        ("It offers an earlier flight", None),
        ("It gives at least one example", None),
    ],
)
def test_limits(criterion, cause):
    found = limit(Question("condition", criterion, "Orders over $50 ship free."), lambda word: True)
    assert cause in found.cause if cause else found is None
