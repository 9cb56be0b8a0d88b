"""`cueline run` with an `openai:` target, against llama.cpp's server and SmolLM2."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

MAX_TOKENS = 40
CONFIG = f"""\
[targets.smol]
spec = "openai:smollm2"
options = {{ temperature = 0, max_tokens = {MAX_TOKENS} }}
"""


@dataclass
class Result:
    exit_code: int
    terminal: str
    report: str

    @property
    def scenario(self):
        [scenario] = json.loads(self.report)["scenarios"]
        return scenario

    @property
    def turns(self):
        [run] = self.scenario["runs"]
        return run["turns"]


@pytest.fixture
def play(server, tmp_path):
    def play(turns, *flags, api_key=server.api_key, stream=False):
        (tmp_path / "cueline.toml").write_text(f"{CONFIG}stream = {json.dumps(stream)}\n", "utf-8")
        (tmp_path / "live.cue.md").write_text(f"# SCENARIO Live\n\n{turns}", "utf-8")
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        process = subprocess.run(
            [sys.executable, "-m", "cueline", "run", "live.cue.md", "--target", "smol", "--json", report, *flags],
            cwd=tmp_path,
            env={**os.environ, "OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": api_key, "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=180,
        )
        assert report.exists(), process.stdout
        return Result(process.returncode, process.stdout, report.read_text("utf-8"))

    return play


def turn(prompt, *, contains, written=""):
    return f"## [USER]\n{prompt}\n\n## [AGENT]\n{written}\n\n### CHECK ContainsAll\n{contains}\n\n"


ASK_THE_CAPITAL = turn("What is the capital of France?", contains="Paris")


def test_a_right_answer_passes(play):
    result = play(ASK_THE_CAPITAL)

    assert result.exit_code == 0, result.terminal
    assert result.scenario["outcome"] == "passed"
    [only] = result.turns
    assert "Paris" in only["reply"]["text"]
    assert only["reply"].get("ending") is None
    assert [check["outcome"] for check in only["checks"]] == ["passed"]


def test_an_unexpected_answer_fails_and_is_shown(play):
    # The written reply meets the check, so only the model's own reply can fail it.
    result = play(turn("What is the capital of France?", written="It is Lisbon.", contains="Lisbon"))

    assert result.exit_code == 1, result.terminal
    assert result.scenario["outcome"] == "failed"
    assert "live.cue.md:9" in result.terminal
    assert "Paris" in result.terminal


def test_an_earlier_turn_reaches_the_model(play):
    tell = "## [USER]\nMy name is Beatrice.\n\n## [AGENT]\nHello!\n\n"
    ask = turn("What is my name?", contains="Beatrice")

    with_history = play(tell + ask)
    without_history = play(ask)

    assert with_history.exit_code == 0, with_history.terminal
    assert "Beatrice" in with_history.turns[1]["reply"]["text"]
    assert without_history.exit_code == 1, without_history.terminal


def test_later_turns_see_the_written_reply(play):
    pick = "## [USER]\nPick a name for my dog.\n\n## [AGENT]\nYour dog's name is Waffles.\n\n"

    result = play(pick + turn("What is my dog's name?", contains="Waffles"))

    assert result.exit_code == 0, result.terminal
    assert "Waffles" not in result.turns[0]["reply"]["text"]
    assert "Waffles" in result.turns[1]["reply"]["text"]


def test_usage_is_the_count_of_the_server(play):
    result = play(ASK_THE_CAPITAL)

    usage = result.turns[0]["reply"]["usage"]
    # The question inside the model's chat template, with its default system message, is this many tokens.
    assert usage["input_tokens"] == 37
    assert 0 < usage["output_tokens"] < MAX_TOKENS


def test_a_streamed_reply_is_the_same_and_has_a_first_token(play):
    scenario = f"{ASK_THE_CAPITAL}### CHECK FirstToken\n60\n"

    streamed = play(scenario, stream=True)
    whole = play(scenario)

    assert streamed.exit_code == 0, streamed.terminal
    assert whole.exit_code == 3, whole.terminal
    reply, expected = streamed.turns[0]["reply"], whole.turns[0]["reply"]
    assert (reply["text"], reply["usage"]) == (expected["text"], expected["usage"])
    assert 0 < reply["first_token"] < reply["latency"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_reaches_max_tokens_is_marked_as_cut_off(play, stream):
    result = play(turn("Write a long story about a dragon.", contains="dragon"), stream=stream)

    reply = result.turns[0]["reply"]
    assert reply["ending"] == "cut_off"
    assert reply["usage"]["output_tokens"] == MAX_TOKENS


def test_a_wrong_key_is_an_error_and_is_never_written_out(play, tmp_path):
    wrong_key = "sk-wrong-5d1c07e9b2a84f36"

    result = play(ASK_THE_CAPITAL, "-v", "--markdown", "transcript.md", api_key=wrong_key)

    assert result.exit_code == 3, result.terminal
    assert result.scenario["outcome"] == "error"
    for output in (result.terminal, result.report, (tmp_path / "transcript.md").read_text("utf-8")):
        assert "401" in output
        assert wrong_key not in output
