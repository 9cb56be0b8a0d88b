from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cueline.model.narration import narrate
from cueline.reports.transcript import Transcript
from tests.reports.samples import check, result, run, turn


def transcript(scenario):
    lines = []
    narrate(scenario, Transcript(lines.append))
    return lines


def test_has_the_sections_of_skunit():
    lines = transcript(result(run(turn("hi", check("passed", name="NotEmpty", detail=""), check(), written="Ten."))))
    assert list(filter(None, lines)) == [
        "# SCENARIO Price",
        "## [USER]",
        "    How much?",
        "## [EXPECTED ANSWER]",
        "    Ten.",
        "### [ACTUAL ANSWER]",
        "    hi",
        "### CHECK NotEmpty",
        "✅ OK",
        "### CHECK ContainsAll",
        "    price",
        "❌ FAIL",
        "    'price' is missing",
        "**Outcome: failed**",
    ]


def test_shows_errors_and_turns_not_run():
    text = "\n".join(transcript(result(run(turn(None, error="no stock"), turn(None, said="Bye")))))
    assert "ERROR\n\n    no stock" in text
    assert "## [NOT RUN]\n\n    Bye" in text


PIECES = [
    "\n",
    "\r",
    "\t",
    " ",
    "```",
    "## [USER]",
    "✅ OK",
    "<!--",
    "<b>",
    "===",
    "- ",
    "![a](b)",
    "*a*",
    "\x1b",
    "\x85",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_changes_the_structure(markup):
    def structure(text):
        lines = transcript(result(run(turn(text, check(detail=text, reason=text), said=text)), name=text))
        assert all(each.replace("\t", "").isprintable() for each in lines)
        tokens = MarkdownIt().parse("\n".join(lines))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    assert structure(f"{markup}x{markup}") == structure("x")
