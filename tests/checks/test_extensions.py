import os
import subprocess
import sys
from collections.abc import Mapping

import pytest

import cueline
from cueline import checks
from cueline.checks import registry
from cueline.checks.json.patterns import read_rule
from tests.support.checking import outcome_in_markdown, turn


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})


def test_one_registration_serves_every_format():
    @checks.register
    async def max_words(text, limit: int = 1):
        return len(text.split()) <= limit

    assert outcome_in_markdown("MaxWords", "2", "a b") == "passed"
    assert outcome_in_markdown("MaxWords", "", "a b") == "failed"
    assert outcome_in_markdown("Not max words", "2", "a b") == "failed"
    assert outcome_in_markdown("JsonCheck", '{"a": ["MAX_WORDS", 1]}', '{"a": "b c"}') == "failed"
    cueline.chat(lambda messages: "a b").with_prompt("Hi").should("MaxWords", 2).assert_all()
    with pytest.raises(cueline.ScenarioError, match="'limit' of max_words takes int"):
        cueline.parse(turn("MaxWords", "many"))


def test_a_class_takes_its_operands_in_its_constructor():
    @checks.register(name="Between")
    class Range:
        def __init__(self, low: float, high: float):
            self.low, self.high = low, high

        async def __call__(self, value, context):
            return self.low < float(value.text) < self.high

    assert [outcome_in_markdown("Between", "1, 3", reply) for reply in "24"] == ["passed", "failed"]


@pytest.mark.parametrize("function", [lambda text: None, lambda text: 1 / 0, lambda text: "yes"])
@pytest.mark.parametrize("heading", ["Broken", "Not Broken"])
def test_a_broken_check_is_an_error(function, heading):
    checks.register(function, name="Broken")
    assert outcome_in_markdown(heading, "", "text") == "error"


@pytest.mark.parametrize("name", ["contains", "NotEmpty", "<lambda>"])
def test_some_names_are_refused(name):
    with pytest.raises(ValueError, match=name):
        checks.register(lambda text: True, name=name)


@pytest.mark.parametrize("way", ["config", "entry point"])
def test_the_command_finds_a_check_that_is_only_named(tmp_path, way):
    (tmp_path / "mine.py").write_text("def loud(text): return text.isupper()\ndef agent(messages): return 'OK'")
    (tmp_path / "a.cue.md").write_text(turn("Loud", ""))
    (tmp_path / "b.cue.md").write_text(turn("Not Loud", ""))
    if way == "config":
        (tmp_path / "cueline.toml").write_text('[checks]\nLoud = "mine:loud"\nUnused = "missing:x"')
    else:
        (package := tmp_path / "mine-1.dist-info").mkdir()
        (package / "METADATA").write_text("Name: mine\nVersion: 1")
        (package / "entry_points.txt").write_text("[cueline.checks]\nLoud = mine:loud\nUnused = missing:x")
    command = [sys.executable, "-m", "cueline", "run", ".", "--target", "mine:agent"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 passed, 1 failed" in done.stdout


@pytest.mark.parametrize(
    ("annotation", "body", "operand"),
    [
        (str, "a, b", "a, b"),
        (int, "2", 2),
        ("int", "2", 2),
        (bool, "true", True),
        (dict, '{"a": 1}', {"a": 1}),
        (Mapping[str, int], '{"a": 1}', {"a": 1}),
        *((name, "[1]", [1]) for name in ("dict", "list[list[int]]", "Mapping", "Sequence[int]")),
        ("str", "[1]", "[1]"),
    ],
)
def test_an_annotation_says_how_the_body_is_read(annotation, body, operand):
    def given(text, wanted):
        return (type(wanted), wanted) == (type(operand), operand)

    given.__annotations__["wanted"] = annotation
    checks.register(given)
    assert outcome_in_markdown("Given", body, "text") == "passed"


def test_any_number_of_operands():
    @checks.register(name="SumIs")
    def sums_to(text, label, *parts: int):
        return text == f"{label} {sum(parts)}"

    assert [outcome_in_markdown("SumIs", "total, 1, 2", f"total {n}") for n in (3, 12)] == ["passed", "failed"]
    assert repr(read_rule(["SumIs", "total", "1"])) == "SumIs(total, 1)"


@pytest.mark.parametrize("function", [lambda text, word: True, lambda text, *words: True])
def test_a_check_that_takes_operands_needs_one(function):
    checks.register(function, name="Mine")
    with pytest.raises(ValueError, match="Mine has nothing to check"):
        read_rule(["Mine"])


def test_a_body_is_refused_where_there_is_no_operand():
    checks.register(lambda text: True, name="Mine")
    with pytest.raises(cueline.ScenarioError, match="Mine takes no text"):
        cueline.parse(turn("Mine", "a"))


def test_a_class_is_shown_by_its_name_and_operands_and_may_refuse_them():
    @checks.register(name="Between")
    class Range:
        def __init__(self, unit, most: int):
            assert most > 0, "too low"

        def __call__(self, text):
            return True

    assert repr(read_rule(["Between", "kg", "2"])) == "Between(kg, 2)"
    with pytest.raises(ValueError, match="Between cannot be made: too low"):
        read_rule(["Between", "kg", 0])


def test_an_object_is_named_by_its_class_and_made_anew_for_each_heading():
    class Once:
        def __call__(self, text):
            return True

    checks.register(Once())
    first, second = (step.check for step in cueline.parse(turn("Once", "") + "### CHECK Once\n")[0].steps[1:])
    assert first is not second


def test_what_is_no_check_is_named():
    with pytest.raises(TypeError, match="the check 'Five' must be a function or a class, not 5"):
        checks.register(5, name="Five")
    registry.register_lazily("Gone", lambda: 1 / 0)
    with pytest.raises(cueline.UsageError, match="the check 'Gone' cannot be loaded: division by zero"):
        read_rule(["Gone"])


@pytest.mark.parametrize("first", ["Contians", "Not Contians", "Contians IgnoreCase", "Regexp", "Equls"])
def test_a_list_that_starts_with_a_misspelt_check_is_refused(first):
    with pytest.raises(cueline.UsageError, match="unknown check"):
        checks.JsonCheck({"a": [first, "b"]})


@pytest.mark.parametrize("first", ["contians", "Contacts", "Jsn"])
def test_a_list_that_starts_with_an_ordinary_word_is_data(first):
    data = f'{{"a": ["{first}", "b"]}}'
    assert outcome_in_markdown("JsonCheck", data, data) == "passed"
