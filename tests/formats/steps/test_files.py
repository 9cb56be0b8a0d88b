import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cueline
from cueline.analysis.lint import lint
from cueline.formats.steps.json_data import read_json
from cueline.model.scenario import Ask, Breakpoint, Expect, Skip, Sleep
from cueline.project.discovery import discover
from tests.support.activity_steps import HI, assertion, document, message, play, refusal, reply

OK = assertion("activity: {text: ok}")


@pytest.fixture
def write(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "cueline.toml").touch()

    def write(name, text):
        path = tmp_path / "project" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


def test_steps_and_top_level_keys():
    steps = HI, "{type: sleep}", "{type: breakpoint}", assertion("selector: 0, within: 2"), "{type: skip, reason: x}"
    head = "name: 1.10\ntags: [a]\nruns: 3\nxfail: bug\ndefaults: {sleep: {duration: .5}}\n"
    [scenario] = cueline.parse(document(*steps, head=head), "yaml")
    assert [type(step) for step in scenario.steps] == [Ask, Sleep, Breakpoint, Expect, Skip]
    assert [step.location.line for step in scenario.steps] == [7, 8, 9, 10, 11]
    assert (scenario.steps[1].seconds, scenario.steps[3].within, scenario.skip) == (0.5, 2, None)
    assert (scenario.name, scenario.tags, scenario.settings, scenario.xfail) == ("1.10", ("a",), {"runs": 3}, "bug")


def test_a_skip_before_any_input_skips_the_scenario():
    assert cueline.parse(document("{type: skip, reason: later}", HI, OK), "yaml")[0].skip == "later"


def test_a_test_with_no_assertion_loads_with_a_warning_and_cannot_pass():
    assert "no assertion" in cueline.parse(document(HI), "yaml")[0].warnings[0].message
    assert play(document(HI), "ok").outcome == "error"
    assert play(document(HI, "{type: skip}"), "ok").outcome == "skipped"
    assert play(document(HI, head="smoke: true\n"), "ok").outcome == "passed"


@pytest.mark.parametrize(
    ("keys", "warns"),
    [("quantifier: any", True), ("selector: 0", True), ("selector: -1", False), ("scope: run", False)],
)
def test_lint_gives_advice_where_an_earlier_reply_could_do(keys, warns):
    step = assertion(f"{keys}, activity: {{text: ok}}")
    [scenario] = cueline.parse(document(HI, step, HI, step), "yaml")
    assert [each.line for each in lint([scenario], {}).advice if "earlier input" in each.message] == [5] * warns


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ":1: this file is empty"),
        ("name: a\n", ":1: this file has no 'test'"),
        ("test: []\n", ":1: 'test' is a list of steps"),
        ("test:\n", ":1: 'test' is a list of steps"),
        (f"tests: [{HI}]\n", ":1: unknown key 'tests'. Did you mean 'test'?"),
        (document(HI, "{type: asertion}"), ":3: unknown step type 'asertion'. Did you mean 'assertion'?"),
        (document(HI, "hello"), ":3: a step is a mapping"),
        (document(OK, HI), ":2: this assertion comes before any input"),
        (document("{type: sleep}"), ":1: this test sends nothing"),
        (document("{type: input}"), ":2: this input has nothing to send"),
        (document("{type: input, activity: {txt: a}}"), ":2: an activity has no field 'txt'"),
        (document("{type: input, text: a, text: b}"), ":2: the key 'text' is already"),
        (document("{type: input, activity: {channel_id: a, channelId: b}}"), ":2: 'channelId' is given twice"),
        (document(HI, OK, head="around: a:b\n"), ":1: a scenario file cannot name code"),
        (document(HI, OK, head="parent: {a: 1}\n"), ":1: 'parent' is the path"),
        (document(HI, OK, head="defaults: {inputs: {}}\n"), ":1: unknown key 'inputs'"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, words):
    assert words in refusal(text)


def test_defaults_merge_through_every_parent_in_either_spelling(write):
    top = "defaults: {input: {activity: {channelId: a, locale: en, from: {id: u, name: U}, listenFor: [a, b]}}}\n"
    grandparent = write("top.yaml", top + "pass_rate: 0.5\nruns: 4\ntags: [a]\nalways: [NotEmpty]\n")
    write("sub/mid.json", '{"parent": "../top.yaml", "defaults": {"input": {"activity": {"locale": "de"}}}}')
    step = "{type: input, activity: {channel_id: b, from_property: {id: 7}, listen_for: [c], value: {a_b: 1}}}"
    head = "parent: mid.json\nrequired: 2\ntags: [b]\nalways: [{MaxLength: 9}]\n"
    [scenario] = cueline.load(write("sub/a.yml", document(step, OK, head=head)))
    assert scenario.steps[0].input.fields == {
        "type": "message",
        "channelId": "b",
        "locale": "de",
        "from": {"id": "7", "name": "U"},
        "listenFor": ["c"],
        "value": {"a_b": 1},
    }
    assert (scenario.tags, set(scenario.settings)) == (("a", "b"), {"runs", "required", "always"})
    assert [check.location.file for check in scenario.settings["always"]] == ["top.yaml", "sub/a.yml"]
    assert cueline.load(grandparent) == []


@pytest.mark.parametrize("key", ["activity", "assertion"])
def test_a_default_pattern_applies(key):
    text = document(HI, OK, head=f"defaults: {{assertion: {{{key}: {{locale: en}}}}}}\n")
    assert play(text, reply(message("ok", locale="en"))).outcome == "passed"
    assert play(text, reply(message("ok", locale="de"))).outcome == "failed"


@pytest.mark.parametrize(
    ("parent", "words"),
    [
        ("parent: a.yaml", "p.yaml:1: the parents form a cycle: a.yaml -> p.yaml -> a.yaml"),
        ("parent: gone.yaml", "p.yaml:1: the parent 'gone.yaml' cannot be read"),
        ("parent: ../out.yaml", "p.yaml:1: the parent '../out.yaml' lies outside the project"),
        ("\ndefaults: {sleep: {duration: soon}}", "p.yaml:2: 'duration' is a number"),
        ("skip: all", "p.yaml:1: 'skip' is not inherited"),
    ],
)
def test_a_broken_parent_is_reported_where_it_is(write, parent, words):
    write("../out.yaml", "defaults: {}")
    write("p.yaml", parent)
    with pytest.raises(cueline.ScenarioError) as caught:
        cueline.load(write("a.yaml", document(HI, OK, head="parent: p.yaml\n")))
    assert words in str(caught.value)


def test_json_with_tabs_a_bom_and_crlf(write):
    text = json.dumps({"test": [{"type": "input", "text": "😀"}, {"type": "input", "text": 1.25}]}, indent="\t")
    [scenario] = cueline.load(write("a.json", "\ufeff" + text.replace("\n", "\r\n").replace("1.25", "1.10")))
    assert [(step.input.text, step.location.line) for step in scenario.steps] == [("😀", 3), ("1.10", 7)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"test": [],\n"test": []}', ":2: the key 'test' is already on line 1"),
        ('{\n"test": nope}', ":2: this is not valid JSON"),
        ('{"runs":\nNaN}', ":2: this number is not finite"),
        pytest.param("[" * 5000 + "]" * 5000, "nested more than", id="deep"),
    ],
)
def test_broken_json(text, words):
    assert words in refusal(text, "json")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
def test_json_is_read_as_the_standard_library_reads_it(value):
    assert read_json(json.dumps(value)) == read_json(json.dumps(value, indent="\t", ensure_ascii=False)) == value


def test_a_folder_gives_scenarios_and_broken_look_alikes_only(write):
    taken = [
        write("a/same.yml", document(HI, OK)),
        write("b/same.yml", document(HI, OK)),
        write("empty.yaml", "parent: _p.yaml\ntest:\n"),
        write("plural.yaml", f"tests: [{HI}]"),
        write("torn.json", '{"test": [{"type": "input", '),
        write("typo.yaml", document("{type: inptu, activity: {}}")),
    ]
    write("_p.yaml", "defaults: {input: {activity: {locale: en}}}")
    write("form.yml", "body:\n  - type: input\n    attributes: {label: Name}\n")
    write("compose.yml", 'healthcheck:\n  test: ["CMD", "true"]\n')
    write("package.json", '{"scripts": {"test": "jest"}}')
    found = discover([taken[2].parent])
    assert (found.files, found.passed_over) == (taken, 4)
    assert [cueline.load(path)[0].id for path in taken[:2]] == ["a/same.yml::same", "b/same.yml::same"]


def test_a_misspelt_input_is_the_only_problem_reported():
    [problem] = refusal(document("{type: inptu, text: a}", OK)).splitlines()
    assert "Did you mean 'input'?" in problem
