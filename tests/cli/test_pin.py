import json

import pytest

AGENT = """
from cueline import Reply, ToolCall

def reply(messages, extra):
    if len([each for each in messages if each["role"] == "user"]) < 2:
        return Reply("## [USER]\\nYour {{order}}?", tool_calls=[ToolCall("find"), *extra])
    return Reply("Refunded, 1, 2", tool_calls=[ToolCall("refund", {"id": messages[-1]["content"]})])

def faulty(messages, tools):
    return reply(messages, [ToolCall("cancel")])

def fixed(messages, tools, context):
    assert context == {"plan": "gold"} and messages[0]["content"] == "Be brief." and tools["find"]() == 1
    return reply(messages, [])
"""
FRONT = "context: {plan: gold}\nalways: [NotEmpty]\ntools: [{name: find, result: 1}]\n"
SET = '{"calls": [{"function_name": "refund", "arguments": {"id": "{{id}}"}}], "ignore": "find"}'
KEYS = "say: Broken\nanswers: [{when: [Contains, Your], say: '{{id}}'}]\nuntil: [Contains, 'Refunded, 1']\n"
MARKDOWN = (
    f"---\n{FRONT}---\n## [SYSTEM]\nBe brief.\n## [SIMULATE]\n{KEYS}### CHECK FunctionSet\n{SET}\n"
    "## EXAMPLES\n| id |\n|---|\n| A-42 |\n"
)
YAML = (
    f"{FRONT}initial_messages: [{{role: system, content: Be brief.}}]\nexamples: [{{id: A-42}}]\n"
    f"test:\n- {{type: simulate, {', '.join(KEYS.splitlines())}}}\n- {{type: assertion, check: [FunctionSet: {SET}]}}\n"
)


def simulate(project, name="a.cue.md", text=MARKDOWN):
    project.write("cueline.toml", "")
    project.write("app.py", AGENT)
    project.write(name, text)
    assert project.cueline("run", name, "--target", "app.py:faulty", "--runs", "2", "--json", "r.json").returncode == 1


@pytest.mark.parametrize(("name", "text"), [("a.cue.md", MARKDOWN), ("a.cue.yaml", YAML)], ids=["markdown", "yaml"])
def test_the_script_fails_as_the_run_did_until_the_agent_is_fixed(project, name, text):
    simulate(project, name, text)
    done = project.cueline("pin", "r.json", "--to", "found.cue.md", "--run", "2")
    assert (done.returncode, "warning" in done.stdout) == (0, False), done.stdout + done.stderr
    assert "SIMULATE" not in (project.root / "found.cue.md").read_text()
    faulty = project.cueline("run", "found.cue.md", "--target", "app.py:faulty", "--json", "s.json")
    assert (faulty.returncode, "extra cancel" in faulty.stdout) == (1, True), faulty.stdout + faulty.stderr
    turns = json.loads((project.root / "s.json").read_text())["scenarios"][0]["runs"][0]["turns"]
    assert [check["name"] for check in turns[-1]["checks"]] == ["ContainsAll", "FunctionSet", "Not Empty"]
    assert project.cueline("run", "found.cue.md", "--target", "app.py:fixed").returncode == 0


def test_a_wrong_choice_is_refused_and_nothing_is_overwritten(project):
    simulate(project)
    for flags, problem in (
        (["--to", "a.cue.md"], "exists"),
        (["--to", "b.yaml"], "ends in .cue.md"),
        (["--to", "b.cue.md", "--run", "3"], "The last is 2"),
        (["--to", "b.cue.md", "--scenario", "other"], "no simulated scenario"),
    ):
        done = project.cueline("pin", "r.json", *flags)
        assert (done.returncode, problem in done.stderr) == (2, True), done.stderr
    assert (project.root / "a.cue.md").read_text() == MARKDOWN
    project.write("a.cue.md", MARKDOWN.replace("Be brief.", "Be\nbrief."))
    assert "has changed" in project.cueline("pin", "r.json", "--to", "b.cue.md").stderr


def test_checks_on_the_long_turn_go_to_single_turns_or_are_named(project):
    checks = ("Not Contains\nvoucher", "Not FunctionCall\ncancel", "Contains\nYour", "Contains\nconfirm")
    below = "".join(f"### CHECK {each}\n" for each in checks)
    simulate(project, text=f"---\n{FRONT}---\n## [SIMULATE]\n{KEYS.replace('{{id}}', 'A')}{below}")
    said = " ".join(project.cueline("pin", "r.json", "--to", "found.cue.md").stdout.split())
    assert (said.count("is left out"), said.count("sees only")) == (1, 1)
    project.cueline("run", "found.cue.md", "--target", "app.py:faulty", "--json", "s.json")
    turns = json.loads((project.root / "s.json").read_text())["scenarios"][0]["runs"][0]["turns"]
    outcomes = [[check["outcome"] for check in turn["checks"][:-1]] for turn in turns]
    assert outcomes == [["passed"], ["passed", "passed", "failed", "failed"]]
