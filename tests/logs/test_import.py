import json
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cueline
from cueline import Reply, ToolCall
from cueline.api.importing import Importer
from cueline.checks import Verdict
from cueline.model.scenario import Ask
from tests.support.logged import agent, chat, refund, result, user

LOOKALIKES = ["## [USER]", "### CHECK Equals", "# SCENARIO x", "-----", "```", "{{name}}", "## EXAMPLES", "[SIMULATE]"]
TEXTS = st.lists(st.sampled_from([*LOOKALIKES, "", " a ", "é\u2028"]), max_size=3).map("\n".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["Contains", "NotEmpty", "a, b", "1", "", *LOOKALIKES]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "Equals"]), inner, max_size=2),
    max_leaves=3,
)
ARGUMENTS = st.dictionaries(st.sampled_from(["a", "a.b", "items[0]", "$", ""]), VALUES, max_size=2)
CALLS = st.lists(st.tuples(st.sampled_from(["find", "state", "shop.refund", "odd name?"]), ARGUMENTS), max_size=2)
CHANGES = {
    "name": lambda name, arguments: [(f"other_{name}", arguments)],
    "value": lambda name, arguments: [(name, arguments | {next(iter(arguments), "a"): "changed"})],
    "added argument": lambda name, arguments: [(name, arguments | {"more": 1})],
    "dropped": lambda name, arguments: [],
    "twice": lambda name, arguments: [(name, arguments)] * 2,
}


def repeating(turns):
    """An agent that answers as the log does, if it is asked what the log asks."""

    async def repeat(messages):
        asked = [message["content"] for message in messages if message["role"] == "user"]
        said, text, calls = turns[len(asked) - 1]
        assert asked[-1] == said
        return Reply(text, tool_calls=[ToolCall(*call) for call in calls])

    return repeat


@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(TEXTS, st.lists(st.tuples(TEXTS, TEXTS, CALLS), min_size=1, max_size=3), st.data())
def test_a_scenario_passes_with_the_logs_agent_and_fails_if_a_call_changes(id, turns, data):
    messages = []
    for said, text, calls in turns:
        messages += [user(said), agent(text, *(("c", *call) for call in calls)), *[result("c", "ok")] * len(calls)]
    Path("log.json").write_text(json.dumps([{"id": id, "messages": messages}]))
    [imported] = Importer(Path(mkdtemp(dir="."))).run([Path("log.json")])
    scenarios = cueline.load(imported.path)
    asks = [step for step in scenarios[0].steps if isinstance(step, Ask)]
    assert [ask.written.text if ask.written else "" for ask in asks] == [text for _, text, _ in turns]
    cueline.assert_passes(scenarios, repeating(turns), strict=True)
    if places := [(at, index) for at, turn in enumerate(turns) for index in range(len(turn[2]))]:
        at, index = data.draw(st.sampled_from(places))
        calls = turns[at][2]
        calls[index : index + 1] = CHANGES[data.draw(st.sampled_from(list(CHANGES)))](*calls[index])
        assert cueline.run(scenarios, repeating(turns)).exit_code == 1


def test_names_stay_in_the_folder_and_nothing_is_overwritten(log, command):
    ids = ["../../up", "/etc/x", "a", "A", "a", "con", "..", "é" * 300]
    done = command("import", name := log(*(refund(id=id) for id in ids), refund()), "--to", "new/out")
    stems = ["up", "etc-x", "a", "A-2", "a-3", "conversation-con", "conversation", "é" * 60, "log-line-9"]
    assert done.exit_code == 0
    assert set(Path().rglob("*.md")) == {Path(f"new/out/{stem}.cue.md") for stem in stems}
    Path("new/out/a.cue.md").write_text("mine")
    Path("new/out/up.cue.md").unlink()
    again = command("import", name, "--to", "new/out")
    assert (again.exit_code, again.output.count("exists already")) == (3, 8)
    assert Path("new/out/a.cue.md").read_text() == "mine"


def test_ids_pick_conversations(log, command):
    name = log(refund(id=1), refund(id="b"), "{oops", {"body": refund()})
    assert command("import", name, "--to", "one", "--id", "1").exit_code == 0
    assert command("import", name, "--to", "one", "--id", "line 4", "--messages", "body").exit_code == 0
    assert sorted(path.name for path in Path("one").iterdir()) == ["1.cue.md", "log-line-4.cue.md"]
    missing = command("import", name, "--to", "none", "--id", "c")
    assert (missing.exit_code, "the id 'c'" in missing.output, Path("none").exists()) == (2, True, False)
    every = command("import", name, "--to", "all")
    assert (every.exit_code, "log.jsonl:3: " in every.output, "2 conversations" in every.output) == (3, True, True)
    assert command("import", "missing.jsonl", "--to", "all").exit_code == 2


def test_secrets_are_masked_and_what_is_lost_is_listed(log, command, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-0123456789abcdef")
    arguments = {"password": "hunter2hunter2", "note": key, "user": "kim"}
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    messages = [{"role": "system", "content": "Be brief."}, agent("Hello."), user("Hi"), user([f"Use {key}", picture])]
    messages += [agent(key, ("1", "log_in", arguments)), result("1", "ok"), user("Bye")]
    done = command("import", log({"id": key, "messages": messages, "checks": ["NotEmpty"]}), "--to", "out")
    [path] = Path("out").iterdir()
    assert not any(secret in f"{path}{path.read_text()}{done.output}" for secret in (key, "hunter2"))
    for lost in ("system messages", "before the first message", "images", "results", "closing", "'password'", "checks"):
        assert lost in done.output
    heard = []

    def shop(messages):
        heard.extend(message["content"] for message in messages)
        return Reply("Done.", tool_calls=[ToolCall("log_in", arguments)])

    cueline.assert_passes(cueline.load(path), shop)
    assert heard == ["Hi", "Use [secret]"]


def test_a_conversation_with_no_call_needs_no_agent_that_reveals_calls(log, command):
    assert "only check is NotEmpty" in command("import", log(chat("Hi", id="a")), "--to", ".").output
    assert [cueline.run(cueline.load("a.cue.md"), lambda _, text=text: text).exit_code for text in ("Yo", "")] == [0, 1]


def test_the_adk_corpus_imports_and_lints_clean(corpus, command):
    assert "Imported 2 conversations." in command("import", *Path(corpus, "adk").glob("*.json"), "--to", "out").output
    linted = command("lint", "out")
    assert linted.exit_code == 0
    assert "warning" not in linted.output and "advice" not in linted.output, linted.output


def parts(*parts):
    return {"parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


STATE = {"user_name": "kim", "note": "{{a}}: #1\n\x85", "n": 1e-7}
USES = [{"name": "find", "args": {"orderId": 1}}, {"name": "refund", "args": None}]
INVOCATION = {"user_content": parts("Refund."), "final_response": parts({"text": "Hm", "thought": True}, "Done.")}
EVENTS = {"invocationEvents": [{"author": "shop", "content": parts({"functionCall": use})} for use in USES]}
OLD_USES = [{"tool_name": use["name"], "tool_input": use["args"]} for use in USES]
QUERY = {"query": "Refund.", "reference": "Done.", "expected_tool_use": OLD_USES}
ADK = {
    "current": {
        "eval_cases": [
            {
                "eval_id": "shop",
                "conversation": [INVOCATION | {"intermediate_data": {"tool_uses": USES}}],
                "session_input": {"state": STATE},
            }
        ]
    },
    "events in camel case": {
        "evalCases": [
            {
                "evalId": "shop",
                "conversation": [INVOCATION | {"intermediateData": EVENTS}],
                "sessionInput": {"state": STATE},
            }
        ]
    },
    "old eval set": [{"name": "shop", "data": [QUERY], "initial_session": {"state": STATE}}],
    "old test file": [QUERY],
}


@pytest.mark.parametrize("shape", ADK)
def test_an_adk_case_expects_its_response_and_its_calls_in_order(shape, command):
    Path("shop.test.json").write_text(json.dumps(ADK[shape], indent=2))
    assert command("import", "shop.test.json", "--to", ".").exit_code == 0
    scenarios = cueline.load("shop.cue.md")
    assert scenarios[0].settings.get("context") == (None if shape == "old test file" else STATE)

    def judge(question):
        return Verdict("passed" if (question.kind, question.criterion) == ("similar", question.reply) else "failed")

    calls = [(use["name"], use["args"]) for use in USES]
    agents = [repeating([("Refund.", *each)]) for each in (("Done.", calls), ("No.", calls), ("Done.", calls[::-1]))]
    assert [cueline.run(scenarios, each, judge=judge).exit_code for each in agents] == [0, 1, 1]


def test_an_adk_scenario_becomes_a_simulation(log, command):
    plan = 'Ask for {{a\nrefund}}.\n### CHECK x\n"Insist".'
    scenario = {"starting_prompt": "1.10", "conversation_plan": plan, "user_persona": "NOVICE"}
    cases = [{"eval_id": "a", "conversation_scenario": scenario, "rubrics": [{}]}, {"eval_id": "empty"}]
    done = command("import", log({"eval_cases": cases}), "--to", ".")
    assert done.exit_code == 3
    assert all(words in done.output for words in ("'user_persona'", "'rubrics'", "smoke test", "has no conversation"))
    [step] = cueline.load("a.cue.md")[0].steps
    assert (step.say, step.goal) == ("1.10", plan)
