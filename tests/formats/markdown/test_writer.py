import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cueline
from cueline.formats.markdown.writer import Exchange, WrittenCheck, survives, write_scenario
from cueline.model.scenario import Ask, Expect

LINES = [
    *("# Title", "## [USER]", "## [AGENT]", "### CHECK Contains", "# SCENARIO Other", "## Check the oil", "## Agent"),
    *("## [USR]", "##[USER]", "CHECK Regex", "## ANSWER", "## EXAMPLES", "### Text", "### Image", "## cue [USER]"),
    *("# cue2 SCENARIO x", "---", "----", "- item", "***", "---\ntags: [a]\n---", "![cat](cat.png)", "<!-- note -->"),
    *("{{name}}", '{"a": {"b": 1}}', "| a | b |\n|---|---|", "a\n\nb", "    code", "سلام", "plain"),
    *("```\n## [USER]\n-----\n \n```", "~~~md\n# a  \n~~~", "````\n```py\nx\n```\n````"),
]
AWKWARD = ["-----", "```", "~~~", "```py", "trailing  ", "", "\t", "a\r", "\0", "\ufeff# a", "```verbatim\nx\n```"]
ordinary = st.lists(st.sampled_from(LINES), min_size=1, max_size=5).map("\n".join)
anything = st.lists(st.sampled_from(LINES + AWKWARD * 3) | st.text(max_size=6), max_size=5).map("\n".join)
CHECK = WrittenCheck("Not Contains", "voucher")


def loaded(folder, pairs):
    text = write_scenario("A chat", [Exchange(said, reply, [CHECK]) for said, reply in pairs])
    (folder / "a.cue.md").write_bytes(text.encode())
    [scenario] = cueline.load(folder / "a.cue.md")
    assert scenario.name == "A chat"
    assert [type(step) for step in scenario.steps] == [Ask, Expect] * len(pairs)
    assert {step.detail for step in scenario.steps[1::2]} == {"voucher"}
    return scenario, [(ask.input.content, ask.written.content if ask.written else "") for ask in scenario.steps[::2]]


@settings(max_examples=150)
@given(pairs=st.lists(st.tuples(ordinary, ordinary), min_size=1, max_size=3))
def test_markdown_in_messages_loads_back_exactly_and_passes(tmp_path_factory, pairs):
    scenario, back = loaded(tmp_path_factory.getbasetemp(), pairs)
    assert back == pairs
    cueline.assert_passes(scenario, lambda messages: pairs[len(messages) // 2][1])


@settings(max_examples=200)
@given(pairs=st.lists(st.tuples(anything, anything), min_size=1, max_size=3))
def test_no_text_breaks_the_structure_and_survives_tells_the_truth(tmp_path_factory, pairs):
    _, back = loaded(tmp_path_factory.getbasetemp(), pairs)
    for text, read in zip(sum(pairs, ()), sum(back, ()), strict=True):
        assert (read == text) == survives(text)


@pytest.mark.parametrize("body", ["## [USER]", "a\n-----\nb", "a\n---", "```", "a\nCHECK Regex", "a\n<!-- b -->"])
def test_a_check_keeps_a_body_that_looks_like_structure(body):
    [scenario] = cueline.parse(write_scenario("A", [Exchange("Hi", "Yes", [WrittenCheck("Equals", body)])]))
    assert [step.detail for step in scenario.steps[1:]] == [body]


def test_an_ordinary_chat_is_written_as_one_would_by_hand():
    text = write_scenario("A", [Exchange("Hi", "# Menu\n- tea", [WrittenCheck("NotEmpty")])], {"history": "actual"})
    assert text == (
        "---\nhistory: actual\n---\n# SCENARIO A\n\n## [USER]\nHi\n\n## [AGENT]\n# Menu\n- tea\n\n### CHECK NotEmpty\n"
    )
