"""One scenario for each row, in which a cell is only ever a value."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cueline
from cueline import Reply, ToolCall
from cueline.formats.files import load, parse
from cueline.project.discovery import discover
from cueline.support.errors import ScenarioError
from tests.formats.reading import asks, assert_problem, expects, one, passes
from tests.support.checking import turn

AWKWARD = ['a", "b": "c', "a, b", "a\n## [USER]\nb", "C:\\new", "{{y}}", "NotEmpty", "- a: [", "Привет 🙂", "$1.(*"]
STEPS = "test:\n- {type: input, text: '{{x}}'}\n- {type: assertion, activity: {text: [CONTAINS, '{{x}}']}}\n"


def with_rows(text, *rows, front=""):
    return f"---\nexamples: {json.dumps(rows, ensure_ascii=False)}\n{front}---\n{text}"


def check(name, body, **cells):
    return expects(one(with_rows(turn(name, body), cells)))[0]


def refusal(text, format="markdown"):
    with pytest.raises(ScenarioError) as caught:
        parse(text, format)
    return str(caught.value)


def outcomes(scenarios, target):
    return [each.outcome for each in cueline.run(scenarios, target).scenarios]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (root := tmp_path / "project").mkdir()
    (root / "cueline.toml").touch()
    monkeypatch.chdir(root)

    def write(name, text):
        (root / name).write_bytes(text.encode())
        return root / name

    return write


def test_the_examples_in_the_docs(project):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (Path(__file__).parents[2] / "docs/examples.md").read_text(), re.S))
    project("orders.csv", blocks["csv"])
    scenarios = load(project("refund.cue.md", blocks["md"])) + load(project("status.cue.yaml", blocks["yaml"]))
    assert [each.id for each in scenarios] == [
        "refund.cue.md::Refund for lamp[1]",
        "refund.cue.md::Refund for mug[2]",
        "status.cue.yaml::Status[sent]",
        "status.cue.yaml::Status[lost]",
    ]
    reply = Reply("It has shipped", tool_calls=[ToolCall("refund", {"order_id": "A-42", "amount": 30})])
    assert outcomes(scenarios, lambda messages: reply) == ["passed", "failed", "passed", "failed"]


@pytest.mark.parametrize("cell", AWKWARD)
@pytest.mark.parametrize(
    ("name", "body", "reply"),
    [
        ("Contains", "{{x}}, {{Y}}", lambda x: f"{x} why"),
        ("Equals", "<{{ x }}>", lambda x: f"<{x}>"),
        ("Regex", "^<{{x}}>$", lambda x: f"<{x}>"),
        ("JsonCheck", '{"a": ["{{x}}"]}', lambda x: json.dumps({"a": [x]})),
        ("JsonCheck", '{"a": {{x}}}', lambda x: json.dumps({"a": x})),
        ("JsonCheck", '{"a": ["IsAnyOf", "<{{x}}>, {{y}}"]}', lambda x: json.dumps({"a": f"<{x}>"})),
    ],
)
async def test_a_cell_is_one_value(name, body, reply, cell):
    expect = check(name, body, x=cell, y="why")
    assert await passes(expect, reply(cell))
    assert not await passes(expect, reply("a"))


@given(st.sampled_from(AWKWARD) | st.text('ab"\\,\n{}#:[] ', min_size=1).filter(str.strip))
def test_a_cell_is_sent_and_found_as_it_is_in_every_format(cell):
    steps = [{"type": "input", "text": "{{x}}"}, {"type": "assertion", "activity": {"text": ["CONTAINS", "{{x}}"]}}]
    document = json.dumps({"examples": [{"x": cell}], "test": steps}, ensure_ascii=False)
    for [scenario] in (
        parse(document, "json"),
        parse(document, "yaml"),
        parse(with_rows(turn("Contains", "{{x}}", user="{{x}}"), {"x": cell})),
    ):
        assert len(scenario.steps) == 2
        assert outcomes([scenario], lambda messages: str(messages[-1]["content"] == cell) + cell) == ["passed"]
        assert cell in (getattr(sent := asks(scenario)[0].input, "content", None) or sent.text)


@pytest.mark.parametrize(("cell", "same", "other"), [("5", 5, 6), ("TRUE", True, 1), (1.5, 1.5, 2), ("007", "007", 7)])
async def test_a_whole_value_matches_numbers_and_booleans(cell, same, other):
    expect = check("FunctionCall", '{"function_name": "{{f}}", "arguments": {"a": {"b": "{{x}}"}}}', x=cell, f="go")
    assert await passes(expect, Reply("", tool_calls=[ToolCall("go", {"a": {"b": same}})]))
    assert not await passes(expect, Reply("", tool_calls=[ToolCall("go", {"a": {"b": other}})]))


async def test_a_cell_is_a_pattern_only_when_it_is_all_of_one():
    assert await passes(check("Regex", "{{x}}", x=r"A-\d+"), "A-42")
    assert not await passes(check("Regex", "is {{x}}", x=r"A-\d+"), "is A-42")
    assert await passes(check("Regex", "^{{x}}+$", x="ab"), "abab")


def test_a_line_break_adds_no_criterion():
    expect = check("Not SemanticCondition", "- It names {{x}}\n- {{x}}", x="1. a\nb")
    assert expect.check.inner.for_prohibition().criteria == ["It names 1. a b", "1. a b"]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("Not Contains", "a, {{x}}"),
        ("Equals", "{{x}}"),
        ("Regex", "a|{{x}}"),
        ("SemanticCondition", "It is polite\n{{x}}"),
        ("JsonCheck", '{"a": ["Contains", "{{x}}"]}'),
        ("Not FunctionCall", "{{x}}"),
    ],
)
def test_a_blank_cell_cannot_empty_a_check(project, name, body):
    project("rows.csv", "x,y\nfine,1\n,2\n")
    assert_problem(f"---\nexamples: rows.csv\n---\n{turn(name, body)}", 8, "for the row at rows.csv:3:")


def test_placeholders_work_in_settings_and_keep_their_type_in_data():
    front = (
        "always: [{Not Regex: 'a{{x}}'}]\ncontext: {n: '{{n}}', t: 'n={{n}}'}\n"
        "initial_messages: [{role: system, content: '{{n}}'}]\n"
        "tools: [{name: t, results: [{n: '{{n}}'}, '{{o}}']}]\n"
    )
    row = {"x": ".", "n": 2, "o": {"error": "no"}}
    scenario = one(with_rows("## PARAMETER p\n{{n}}\n## ANSWER\n{{x}}!\n## ANSWER Similar\n", row, front=front))
    assert scenario.settings["context"] == {"n": 2, "t": "n=2"}
    assert scenario.settings["always"][0].detail == r"a\."
    assert scenario.settings["initial_messages"][0].content == "2"
    assert [each.error for each in scenario.tools[0].results] == [None, None]
    ask = asks(scenario)[0]
    assert (ask.input.named, ask.written.text, expects(scenario)[0].detail) == ({"p": "2"}, ".!", ".!")


def test_a_parent_is_filled_from_its_childs_rows(project):
    project("_p.yaml", "context: {who: '{{x}}'}\ndefaults: {input: {activity: {value: {n: '{{x}}'}}}}")
    first, second = load(project("a.yaml", f"parent: _p.yaml\nexamples: [{{x: 1.10}}, {{x: b}}]\n{STEPS}"))
    assert asks(first)[0].input.fields == {"type": "message", "text": "1.10", "value": {"n": 1.1}}
    assert second.settings["context"] == {"who": "b"}


def test_braces_stay_where_asked_and_without_examples():
    assert asks(one(turn(user="{{x}} {{{{x}}}}")))[0].input.text == "{{x}} {{{{x}}}}"
    assert asks(one(with_rows(turn(user="{{x}} {{{{x}}}}"), {"x": "a"})))[0].input.text == "a {{x}}"
    assert "## Examples" in asks(one(turn(user="## Examples\n| a |\n|---|\n| b |")))[0].input.text


def test_tables_and_labels():
    text = "# SCENARIO A\n" + turn(user="<{{x}}>") + "## Examples\nCase | X\n:-|-:\n| one | a\\|b |\n| | |\n| two | |\n"
    scenarios = parse(text + "|| c |\n" + text)
    assert [each.id.partition("::")[2] for each in scenarios] == [
        "A[one]",
        "A[two]",
        "A[3]",
        "A (2)[one]",
        "A (2)[two]",
    ]
    assert [each.name for each in scenarios[:2]] == ["A[one]", "A[two]"]
    assert [asks(each)[0].input.text for each in scenarios[:3]] == ["<a|b>", "<>", "<c>"]


@pytest.mark.parametrize(
    ("table", "line", "words"),
    [
        ("## EXAMPLES\n| x |\n|---|", 7, "no rows"),
        ("## EXAMPLES\n| xx |\n|---|\n| a |", 2, "Did you mean 'xx'?"),
        ("## EXAMPLES\n| x |\n| a |\n| b |", 9, "line of dashes"),
        ("## EXAMPLES\n| x |\n|---|\n| a | b |", 10, "'\\|'"),
        ("## EXAMPLES\nMy title\n| x |\n|---|\n| a |", 8, "'My title'"),
        ("## EXAMPLES\n| x | id |\n|-|-|\n| a | 2 |\n| b | |", 7, "already called '2'"),
        ("## EXAMPLE\n| x |\n|---|\n| a |", 7, "Did you mean '## EXAMPLES'?"),
    ],
)
def test_a_faulty_table(table, line, words):
    assert_problem(turn(user="{{x}}") + table, line, words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("examples: []\n" + STEPS, "no rows"),
        ("examples: [{x: a}, {y: b}]\n" + STEPS, "the cell 'x' is missing"),
        ("examples: [{x: [[a, b]]}]\n" + STEPS, "holds a list in a list"),
        ("examples: [{x: ' '}]\n" + STEPS, "blank item"),
        ("examples: ../rows.csv\n" + STEPS, "outside the project"),
        ("examples: rows.json\n" + STEPS, "not a table"),
        ("examples: absent.csv\n" + STEPS, "no file"),
        ("examples: [{x: a}]\ntags: ['{{x}}']\n" + STEPS, "cannot stand in 'tags'"),
        ("examples: [{x: a}]\ncontext: {'{{x}}': 1}\n" + STEPS, "cannot stand in a key"),
        ("examples: [{x: none}]\n" + STEPS + "- {type: assertion, quantifier: '{{x}}'}", "a step's 'quantifier'"),
        ("examples: [{x: Empty}]\n" + STEPS + "- {type: assertion, check: ['{{x}}']}", "cannot name a check"),
    ],
)
def test_faulty_examples(project, text, words):
    assert words in refusal(text, "yaml")


@pytest.mark.parametrize("rows", ['\ufeff X ;n\r\n\r\n"a\r\nb";1\r\n;\r\n', 'x\tn\n"a\nb"\t1', '{"X": "a\\nb"}'])
def test_a_file_of_rows_is_read_and_is_no_scenario(project, rows):
    table = project("a.cue.jsonl" if rows[0] == "{" else "a.cue.csv", rows)
    path = project("a.cue.md", f"---\nexamples: {table.name}\n---\n" + turn(user="{{x}}"))
    assert [asks(each)[0].input.text for each in load(path)] == ["a\nb"]
    assert discover([path.parent]).files == [path]
    with pytest.raises(ScenarioError, match="a table, not a scenario"):
        load(table)


def test_rows_share_what_has_no_placeholder():
    markdown = parse(with_rows(turn(user="{{x}}"), {"x": "a"}, {"x": "b"}))
    yaml = parse(f"examples: [{{x: a}}, {{x: b}}]\n{STEPS}- {{type: assertion, check: NotEmpty}}", "yaml")
    for first, second in (markdown, yaml):
        assert first.steps[-1] is second.steps[-1]


def test_a_message_in_parts_is_filled():
    text = (
        "## [USER]\nHi\n### Text\nA {{item}}\n## [AGENT]\n### CHECK NotEmpty\n## EXAMPLES\n| item |\n|---|\n| mug |\n"
    )
    [scenario] = cueline.parse(text)
    assert scenario.steps[0].input.content == ("Hi", "A mug")


def test_a_cell_keeps_its_type_inside_a_list():
    scenario = one(with_rows(turn(), {"n": 5}, front="context: {sizes: ['{{n}}', 'a {{n}}']}\n"))
    assert scenario.settings["context"] == {"sizes": [5, "a 5"]}


def test_only_a_line_break_may_follow_a_cell_that_stands_alone():
    scenario = one(with_rows(turn(), {"n": 5}, front='context: {block: "{{n}}\\n", spaced: "{{n}} "}\n'))
    assert scenario.settings["context"] == {"block": 5, "spaced": "5 "}


async def test_a_regex_may_be_a_whole_cell_or_hold_a_blank_one_if_it_still_checks_something():
    assert await passes(check("Regex", "{{x}}", x=".*"), "anything")
    assert not await passes(check("Regex", "order{{x}}", x=""), "anything")
    assert "with a blank cell, /.*/ matches almost any text" in refusal(with_rows(turn("Regex", ".*{{x}}"), {"x": ""}))


async def test_a_cell_in_a_list_of_an_argument_may_stand_for_a_number():
    expect = check("FunctionCall", '{"function_name": "f", "arguments": {"ids": ["{{x}}"]}}', x="5")
    assert await passes(expect, Reply("", tool_calls=[ToolCall("f", {"ids": [5]})]))
    assert not await passes(expect, Reply("", tool_calls=[ToolCall("f", {"ids": [6]})]))


@pytest.mark.parametrize(
    ("text", "format", "line"),
    [
        ("## [USER]\n{{x}}\n## [AGENT]\n### CHECK Not Contains\n{{x}}\n", "markdown", 4),
        ("---\nalways: [Not Regex: '{{x}}']\nsmoke: true\n---\n## [USER]\nHi\n## [AGENT]\n", "markdown", 2),
        (STEPS.replace("CONTAINS", "NOT_CONTAINS"), "yaml", 3),
    ],
)
def test_a_check_with_a_placeholder_and_no_examples_gets_a_warning(text, format, line):
    [warning] = cueline.run(parse(text, format), lambda messages: "ok").scenarios[0].warnings
    assert (warning.line, "{{x}} stays as written" in warning.message) == (line, True)


def test_braces_that_a_row_gives_get_no_warning():
    scenario = one(with_rows(turn("Not Contains", "{{x}}"), {"x": "{{y}}"}))
    assert cueline.run(scenario, lambda messages: "ok", strict=True).passed


def test_a_negated_check_on_the_column_of_another_scenario_gets_a_warning():
    first = "# SCENARIO a\n## [USER]\n{{bad}}\n## [AGENT]\n### CHECK %s\n"
    second = "# SCENARIO b\n" + turn(user="{{bad}}") + "## EXAMPLES\n| bad |\n|---|\n| voucher |\n"
    result = cueline.run(parse(first % "Not Contains\n{{Bad}}" + second), lambda messages: "ok", strict=True)
    assert [(each.outcome, [w.line for w in each.warnings]) for each in result.scenarios] == [
        ("error", [5]),
        ("passed", []),
    ]
    for kept in ("Contains\n{{bad}}", "Not Contains\n{{other}}"):
        assert expects(parse(first % kept + second)[0])[0].detail == kept.partition("\n")[2]
