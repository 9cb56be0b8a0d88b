"""SmolLM2, behind llama.cpp's server, plays the customer of the demo's support agent. Run with -s to see the tally."""

from collections import Counter

import cueline
from cueline.demo.support import agent

RUNS = 1
SCENARIO = """
## [SIMULATE]
say: My lamp arrived broken.
goal: Get a refund for the lamp.
facts: {order number: A-42, email: kim@example.com, postcode: '10115'}
until: [FunctionCall, refund]
max_turns: 6

### CHECK FunctionSet
[{"function_name": "refund", "arguments": {"order_id": "A-42", "email": "kim@example.com", "postcode": "10115"}}]
"""
CONFIG = '[targets.smol]\nspec = "openai:smollm2"\noptions = { temperature = 0.3, max_tokens = 60 }\n'


def test_a_real_model_plays_the_user(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cueline.toml").write_text(CONFIG)
    [result] = cueline.run(cueline.parse(SCENARIO), agent, user="smol", runs=RUNS, jobs=1, timeout=180).scenarios
    endings = Counter()
    for run in result.runs:
        ending = next(check for check in run.turns[-1].checks if check.name == "Simulate")
        endings[run.outcome.value, ending.reason[:110]] += 1
        print([turn.input.text for turn in run.turns])
        assert run.simulating.output_tokens > 0
        assert all(turn.reply.usage is None for turn in run.turns)
        # The model is too small to be relied on, but a pass must always be earned.
        calls = [call.name for turn in run.turns for call in turn.reply.tool_calls]
        assert run.outcome != "passed" or calls == ["refund"]
    print(*endings.items(), sep="\n")
    assert any(turn.speaker == "model" for run in result.runs for turn in run.turns)
