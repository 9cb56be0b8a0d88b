from pathlib import Path

import pytest

import cueline
from cueline.analysis.lint import lint

TURN = "## [USER]\nHi\n## [AGENT]\n"
CHECK = "### CHECK Contains\na\n"
ASK = "- {type: input, text: hi}\n"


def steps(*assertions):
    return "test:\n" + "".join(each if each[0] == "-" else f"- {{type: assertion, {each}}}\n" for each in assertions)


def warnings(text, **configured):
    found = lint(cueline.parse(text, "yaml" if text.startswith("test:") else "markdown"), configured)
    assert found.errors == []
    return [(each.line, each.message) for each in (*found.warnings, *found.advice)]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (TURN + TURN + CHECK, 1, "no check"),
        (TURN + CHECK + TURN, 6, "no check"),
        (steps(ASK, ASK, "scope: turn, selector: 0"), 2, "no check"),
        (TURN + "### CHECK Not Contains\na\n### CHECK Not FunctionCall\nb\n", 1, "must not happen"),
        (steps(ASK, "quantifier: none, activity: {text: a}"), 1, "must not happen"),
        (steps(ASK, "activity: {type: message, text: [NOT_CONTAINS, a]}"), 1, "must not happen"),
        (TURN + CHECK + "### CHECK ContainsAll\na\n", 6, "repeats the one on line 4"),
        (TURN.replace("Hi", "Hi {{name}}") + CHECK, 1, "{{name}} stays as written"),
        (TURN + CHECK + "### CHECK Not Contains\n{{ name }}\n", 6, "{{ name }} stays as written"),
        (f"---\nruns: 3\npass_rate: 0.8\n---\n{TURN}{CHECK}{TURN}{CHECK}", 1, "every run must pass"),
        (f"---\npass_rate: 0.5\n---\n{TURN}{CHECK}", 1, "every run must pass"),
        (TURN + "### CHECK SemanticCondition\nIt is polite.\nIt has exactly three sentences.\n", 4, "counting"),
        (TURN + '### CHECK JsonCheck\n{"a": ["SemanticCondition", "It is in French."]}\n', 4, "languages"),
        (steps(ASK, "- {type: breakpoint}\n", "selector: 0"), 3, "breakpoint"),
        (steps(ASK), 1, "no assertion"),
    ],
)
def test_each_doubt_gives_one_warning_on_its_line(text, line, words):
    [(found_line, message)] = warnings(text)
    assert found_line == line
    assert words in message


@pytest.mark.parametrize(
    "text",
    [
        TURN + CHECK + TURN + CHECK,
        TURN + "### CHECK NotEmpty\n",
        TURN.replace("Hi", "Hi {{name}}") + CHECK + "## EXAMPLES\n| name |\n|---|\n| {{raw}} |\n",
        TURN + CHECK + "### CHECK Not Contains\nb\n### CHECK Contains IgnoreCase\na\n",
        TURN + '### CHECK JsonCheck\n{"a": {"b": {"c": 1}}}\n',
        TURN + "### CHECK SemanticCondition\nIt says that the price is under $50.\n",
        f"---\nsmoke: true\n---\n{TURN}{TURN}{CHECK}",
        f"---\nskip: later\n---\n{TURN}{TURN}{CHECK}",
        f"---\nruns: 5\npass_rate: 0.8\n---\n{TURN}{CHECK}",
        steps(ASK, ASK, "scope: run, selector: 0"),
        steps(ASK, "- {type: skip}\n", "selector: 0"),
        steps(ASK, "selector: 0", "- {type: sleep}\n", "selector: 0", "selector: 0, scope: turn"),
    ],
)
def test_good_files_give_none(text):
    assert warnings(text) == []


def test_the_config_is_taken_into_account():
    assert warnings(TURN + "### CHECK SemanticCondition\nIt has exactly three sentences.\n", judge="openai:big") == []
    assert warnings(TURN + CHECK, pass_rate=0.8) == []
    [error] = lint(cueline.parse(TURN + CHECK), {"required": 2}).errors
    assert "'required' is 2" in error.message


def test_the_demo_gives_none():
    paths = list((Path(cueline.__file__).parent / "demo").rglob("*.cue.md"))
    assert paths
    found = lint([scenario for path in paths for scenario in cueline.load(path)], {})
    assert found.warnings + found.advice == []
