import os
import subprocess
import sys

import pytest

import cueline
from cueline import checks
from cueline.checks import registry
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
