import pytest

from cueline.formats.files import parse
from cueline.model.messages import Arguments, Message
from cueline.model.scenario import Ask, Location, Say
from cueline.support.errors import ScenarioError
from tests.formats.reading import CHECK, TURN, asks, assert_problem, expects, one, problems


def test_the_last_message_is_the_input_and_earlier_ones_are_history():
    scenario = one("# SCENARIO C#\nAbout it.\n## [SYSTEM]\nBe kind.\n## [TOOL]\n42\n" + TURN + CHECK)
    assert (scenario.id, scenario.description, scenario.warnings) == ("<string>::C#", "About it.", ())
    assert scenario.steps[:3] == (
        Say(Message("system", "Be kind."), Location("<string>", 3)),
        Say(Message("tool", "42"), Location("<string>", 5)),
        Ask(Message("user", "Hi"), Location("<string>", 7), Message("assistant", "Hello")),
    )
    assert scenario.steps[3].location.line == 11


def test_any_level_and_letter_case_works():
    scenario = one("###### scenario x\n# [user] #\nHi\n#### [Assistant]\n##\xa0assert  contains\nHello")
    assert (scenario.name, [each.name for each in expects(scenario)]) == ("x", ["ContainsAll"])


def test_an_empty_reply_is_not_a_written_one():
    assert asks(one("## [USER]\nHi\n## [AGENT]\n\n" + CHECK))[0].written is None


@pytest.mark.parametrize(
    ("heading", "meant"),
    [
        ("### CHEK Equals", "### CHECK Equals"),
        ("### chek equals", "### CHECK equals"),
        ("### ASERT Equals", "### ASSERT Equals"),
        ("###CHECK", "### CHECK"),
        ("###check Equals", "### check Equals"),
        ("### CHECKEquals", "### CHECK Equals"),
        ("### CHECK_Equals", "### CHECK Equals"),
        ("### **CHECK** Equals", "### CHECK Equals"),
        ("### [CHECK] Equals", "### CHECK Equals"),
        ("### EXPECT Equals", "### CHECK Equals"),
    ],
)
def test_a_near_miss_for_a_check_is_an_error(heading, meant):
    assert_problem(f"{TURN}{CHECK}{heading}\nHello", 7, f"Did you mean '{meant}'?")


@pytest.mark.parametrize("heading", ["## [USR]", "## [usr]", "##[USER]", "## USER", "## [USER", "## [HUMAN]"])
def test_a_near_miss_for_a_role_is_an_error(heading):
    assert_problem(f"{heading}\nHi\n## [AGENT]\n{CHECK}", 1, "Did you mean '## [USER]'?")


@pytest.mark.parametrize(
    "text",
    [
        "## Checklist",
        "## CHECKLIST",
        "## Check-in times",
        "## Checks",
        "## Assets",
        "## Answer",
        "## Parameters",
        "## Another scenario",
        "## [1.2.0]",
        "## [User](guide.md)",
        "#checkmate",
        "> ## [USER]",
        "> ```\n> code\n> ```",
        "```inline``` and\n~~~wavy~~~",
        "top\n---\nbottom",
        "one\n\n\ntwo",
        "谢谢 🙂 {{name}} ${HOME}",
        "```\n## [AGENT]\n-----\n```",
        "````md\n## [AGENT]\n```json\n{}\n```\n````",
        "- ```\n  ## [AGENT]\n  ```",
        "<div>\n~~~\n## [AGENT]\n~~~",
    ],
)
def test_ordinary_text_stays_as_written(text):
    scenario = one(f"## [USER]\n{text}\n## [AGENT]\n{CHECK}")
    assert (asks(scenario)[0].input.content, scenario.warnings) == (text, ())


@pytest.mark.parametrize("line", ["    ### CHECK Equals", "CHECK Equals", "### Equals", "### sk CHECK Equals"])
def test_what_may_be_a_lost_check_gets_a_warning(line):
    [warning] = one(f"{TURN}{line}\n{CHECK}").warnings
    assert (warning.line, "CHECK Equals'" in warning.message) == (5, True)


def test_a_statement_below_html_is_read():
    assert len(expects(one(f"{TURN}<details>\n{CHECK}"))) == 1


@pytest.mark.parametrize("later", ["", "### CHECK Json\n```json\n{}\n```\n"])
def test_a_fence_that_is_never_closed_is_an_error(later):
    assert (5, "this code fence is never closed. End it with a line of the same marks.") in problems(
        f"{TURN}```text\nopen\n{CHECK}{later}"
    )


@pytest.mark.parametrize("prefix", ["sk ", "~ ", "* ", "~"])
def test_with_a_prefix_other_statements_are_text_with_a_warning(prefix):
    scenario = one(
        f"# {prefix}SCENARIO Quote\n## {prefix}[USER]\nFix:\n## [USER]\nHi\n## {prefix}[AGENT]\n"
        f"### {prefix}CHECK NotEmpty"
    )
    assert (scenario.name, asks(scenario)[0].input.content) == ("Quote", "Fix:\n## [USER]\nHi")
    assert [(each.line, "lacks the prefix" in each.message) for each in scenario.warnings] == [(4, True)]


def test_an_unmeant_prefix_is_named_as_the_cause():
    assert any("lacks the prefix 'My'" in message for _, message in problems("# My SCENARIO\n" + TURN + CHECK))


def test_a_title_that_mentions_a_scenario_is_no_prefix():
    assert len(expects(one("# A refund scenario\n" + TURN + CHECK))) == 1


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        *((f"{TURN}## [{role}]\nx\n{CHECK}", 7, "no reply to check") for role in ("USER", "SYSTEM", "TOOL")),
        (CHECK, 1, "no reply to check"),
        (f"{TURN}{CHECK}## [USER]\nBye", 7, "never sent"),
        (f"{TURN}## [AGENT]\n{CHECK}", 5, "answers no message"),
        (f"## [AGENT]\n{CHECK}", 1, "answers no message"),
        (f"## [USER] Hi\n## [AGENT]\n{CHECK}", 1, "Move 'Hi'"),
        ("", 1, "no scenario"),
        ("Only prose.", 1, "no scenario"),
        ("# SCENARIO x", 1, "sends nothing"),
        (TURN, 1, "no check"),
        (f"{TURN}{CHECK}-----\nand more", 8, "sends nothing"),
        (f"{TURN}## ANSWER Equals\nx", 5, "cannot be mixed"),
        ("## ANSWER Equals\nx", 1, "no input"),
        ("## PARAMETER\n1\n## ANSWER NotEmpty", 1, "one-word name"),
        ("## PARAMETER a\n1\n## PARAMETER a\n2\n## ANSWER NotEmpty", 3, "already on line 1"),
        (f"## PARAMETER a\n1\n{CHECK}", 3, "no answer to check"),
        ("## PARAMETER a\n1", 1, "never sent"),
        ("Text\n## ANSWER\nA guide", 1, "no check"),
    ],
)
def test_a_malformed_conversation_is_an_error(text, line, words):
    assert_problem(text, line, words)


def test_all_problems_come_at_once():
    text = f"---\nrnus: 2\n---\n{TURN}### CHECK Contians\nx\n### CHEK Equals\nx\n-----\n{TURN}"
    assert [line for line, _ in problems(text)] == [2, 8, 10, 13]


@pytest.mark.parametrize("between", ["", "-----\n", "\r\n----------\r\n", "\n---\n\n"])
def test_dashes_or_a_second_heading_start_a_scenario(between):
    scenario = "# SCENARIO Same\n" + TURN + CHECK
    first, second = parse(scenario + between + scenario)
    assert (first.id, second.id, second.name) == ("<string>::Same", "<string>::Same (2)", "Same")
    assert expects(first)[0].detail == expects(second)[0].detail


def test_a_suffix_never_gives_two_scenarios_one_id():
    scenarios = parse("".join(f"# SCENARIO {name}\n{TURN}{CHECK}" for name in ("a", "a (2)", "a")))
    assert len({scenario.id for scenario in scenarios}) == 3


def test_parameters_become_named_arguments_of_one_call():
    scenario = one(
        "# SCENARIO x\nAbout.\n## PARAMETER a\n1\n## PARAMETER b\n2\n## ANSWER Equals\n3\n## ANSWER NotEmpty"
    )
    assert asks(scenario) == [Ask(Arguments({"a": "1", "b": "2"}), Location("<string>", 3))]
    assert (scenario.description, [each.name for each in expects(scenario)]) == ("About.", ["Equals", "Not Empty"])


def test_leading_text_is_the_only_argument():
    scenario = one("Translate this\n\n## ANSWER\nBonjour\n### CHECK")
    assert (asks(scenario)[0].input, expects(scenario)[0].detail) == (Arguments(only="Translate this"), "Bonjour")


def test_a_text_indented_as_a_whole_is_read():
    assert asks(one("\n    ## [USER]\n    Hi\n    ## [AGENT]\n    ### CHECK NotEmpty\n    "))[0].input.content == "Hi"


@pytest.mark.parametrize("invisible", ["\ufeff", "\u200b"])
def test_an_invisible_character_does_not_hide_a_check(invisible):
    assert len(expects(one(TURN + CHECK + invisible + CHECK))) == 2


def test_a_check_in_colour_codes_is_not_lost():
    text = "## [USER]\nHi\n## [AGENT]\n\x1b[1;32m### CHECK Contains\x1b[0m\nrefund\n### CHECK NotEmpty\n"
    with pytest.raises(ScenarioError, match=r"4: .* is not a statement. Did you mean '### CHECK Contains'"):
        parse(text)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("**CHECK Not Contains**", "CHECK Not Contains"),
        ("- CHECK Not Contains", "CHECK Not Contains"),
        ("1. __Assert Regex:__", "CHECK Regex"),
        ("Check Not Contains", "CHECK Not Contains"),
        ("[USER]", "[USER]"),
        ("**[Assistant]**", "[AGENT]"),
        ("## User:", "[USER]"),
        ("## Agent: Bye", "[AGENT]"),
        ("## [User 2]", "[USER]"),
    ],
)
def test_a_lost_statement_is_an_error_in_a_check_and_a_warning_in_a_reply(line, meant):
    for turn in (f"{TURN}### CHECK", "## PARAMETER a\n1\n\n\n## ANSWER"):
        found = problems(f'{turn} JsonCheck\n{{"a": 1}}\n{line}\nvoucher\n')
        assert any(number == 7 and f"{meant}'?" in message for number, message in found)
    [warning] = one(f"{TURN}{line}\n{CHECK}").warnings
    assert (warning.line, f"{meant}'" in warning.message) == (5, True)


@pytest.mark.parametrize(
    "body", ["[USER]", "a\n- [USER]", "a\n[SYSTEM]", "a\nCheck In", "- CHECK the oil", "Check length", "a\nUser: hi"]
)
def test_a_check_may_look_for_what_resembles_a_statement(body):
    assert one(f"{TURN}### CHECK Not Contains\n{body}\n").warnings == ()


def test_a_message_may_quote_a_transcript():
    assert one(f"## [USER]\nSum up:\n[USER] Hi\n[AGENT] Hello\n## [AGENT]\n{CHECK}").warnings == ()
