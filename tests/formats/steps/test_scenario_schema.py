import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator

import cueline
from cueline.cli import main
from cueline.formats.steps.schema import scenario_schema
from cueline.formats.yaml_data import read_yaml

ROOT = Path(__file__).parents[3]
VALIDATOR = Draft7Validator(scenario_schema())
INPUT = "{type: input, text: hi}"
GOOD = f"test: [{INPUT}, {{type: assertion, activity: {{text: a}}}}]"


def errors(text):
    return [error.message for error in VALIDATOR.iter_errors(read_yaml(text))]


def test_the_command_prints_a_valid_schema():
    done = CliRunner().invoke(main, ["schema"])
    assert (done.exit_code, json.loads(done.output)) == (0, scenario_schema())
    Draft7Validator.check_schema(scenario_schema())


def test_the_examples_in_the_docs_validate():
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))]
    blocks = [block for page in pages for block in re.findall(r"(?ms)^```yaml\n(.*?)^```", page)]
    scenarios = [block for block in blocks if re.search(r"(?m)^(test|runs|tools|examples):", block)]
    assert len(scenarios) >= 3
    assert {block: errors(block) for block in scenarios if errors(block)} == {}


def test_the_corpus_validates(corpus):
    texts = {path: path.read_text(encoding="utf-8-sig") for path in (corpus / "m365").rglob("*.yaml")}
    assert len(texts) >= 61
    assert {path: errors(text) for path, text in texts.items() if errors(text)} == {}


@pytest.mark.parametrize(
    "text",
    [
        f"passRate: 0.5\nruns: 2\ntags: a, b\nskip: false\nalways: [NotEmpty, [Contains, a], {{Regex: a}}]\n{GOOD}",
        f"tools: [{{name: a, parameters: {{id: string}}, result: 1}}]\njudge: local+big\n{GOOD}",
        "test: [{type: Input, activity: {from_property: {id: 1}, text: 42}, assertion: {invoke_response: {a: 1}}}]",
        f"test: [{INPUT}, {{type: assertion, selector: -1, quantifier: ANY, within: 1, scope: turn}}, {{type: skip}}]",
    ],
)
def test_other_spellings_suit_both_the_schema_and_the_reader(text):
    assert errors(text) == []
    assert cueline.parse(text, "yaml")


@pytest.mark.parametrize("examples", ["rows.csv", "[{wait: 1}]"])
def test_examples_may_fill_any_value(examples):
    steps = "[{type: input, text: '{{wait}}'}, {type: sleep, duration: '{{wait}}'}]"
    assert errors(f"examples: {examples}\nruns: '{{{{wait}}}}'\ntest: {steps}") == []


@pytest.mark.parametrize(
    "text",
    [
        *(f"{key}\n{GOOD}" for key in ("rnus: 2", "runs: 0", "runs: two", "pass_rate: 80", "around: a:b")),
        *(f"{key}\n{GOOD}" for key in ("target: a.py:b", "skip: true", "examples: 3", "tools: [{nmae: a}]")),
        f"defaults: {{inputs: {{}}}}\n{GOOD}",
        f"defaults: {{input: {{txt: a}}}}\n{GOOD}",
        "test: []",
        *(
            f"test: [{INPUT}, {{{step}}}]"
            for step in (
                "type: inptu, text: a",
                "text: a",
                "type: input, txet: a",
                "type: input, activity: {txet: a}",
                "type: sleep, duration: soon",
                "type: assertion, activty: {text: a}",
                "type: assertion, activity: {txet: a}",
                "type: assertion, activity: {text: {assertion_typ: EQUALS, assertion: a}}",
                "type: assertion, selector: {indx: 1}",
                "type: assertion, selector: 0, quantifier: some",
                "type: assertion, selector: 0, scope: trun",
                "type: assertion, check: {Contains: a, Regex: b}",
            )
        ),
    ],
)
def test_a_typo_suits_neither(text):
    assert errors(text)
    with pytest.raises(cueline.ScenarioError):
        cueline.parse(text, "yaml")
