"""A placeholder that stands alone becomes a subclass of `str`, which must reach no stored file."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from cueline.cli import main

APP = """
from cueline import Reply, ToolCall
from cueline.checks import Verdict

def agent(messages, tools, context):
    calls = [ToolCall("look", {"at": context["word"]}, result=tools[0]())]
    return Reply('{"word": "other"}', tool_calls=calls, state=context)

def judge(question):
    return Verdict("failed", question.criterion)

def echo(text, operand):
    return Verdict("passed", operand, warnings=(operand,))
"""
SETTINGS = """
keep_going: true
context: {word: "{{w}}"}
initial_messages: [{role: system, content: "{{w}}"}]
tools: [{name: look, description: "{{w}}", result: "{{w}}"}]
always: [[Equals, "{{w}}"]]
examples: [{w: lamp}]
"""
NAMES = ("Equals", "Contains", "IsAnyOf", "Regex", "Not Equals", "FunctionCall", "SemanticSimilar", "Echo")
MARKDOWN = (
    f"---{SETTINGS}---\n# SCENARIO {{{{w}}}}\n{{{{w}}}}\n"
    + "".join(f"## [{role}]\n{{{{w}}}}\n" for role in ("SYSTEM", "USER", "AGENT", "USER", "AGENT"))
    + "".join(f"### CHECK {name}\n{{{{w}}}}\n" for name in NAMES)
    + '### CHECK JsonCheck\n{"word": {{w}}}\n### CHECK State\n{"word": ["Equals", ["{{w}}"]]}\n'
)
YAML = f"""{SETTINGS}
name: "{{{{w}}}}"
test:
  - {{type: input, activity: {{text: "{{{{w}}}}", locale: "{{{{w}}}}"}}}}
  - {{type: assertion, description: "{{{{w}}}}", activity: {{text: "{{{{w}}}}"}}}}
  - {{type: assertion, check: {json.dumps([{name: "{{w}}"} for name in NAMES])}}}
  - {{type: skip, reason: "{{{{w}}}}"}}
"""


@pytest.mark.parametrize("store", ["--record", "--resume"])
@pytest.mark.parametrize(("file", "text"), [("a.cue.md", MARKDOWN), ("a.cue.yaml", YAML)], ids=["markdown", "yaml"])
def test_a_whole_cell_in_every_place_can_be_stored(project, monkeypatch, file, text, store):
    project.write("cells.py", APP)
    project.write("cueline.toml", 'target = "cells.py:agent"\njudge = "cells.py:judge"\nchecks.Echo = "cells.py:echo"')
    project.write(file, text)
    monkeypatch.chdir(project.root)
    done = CliRunner().invoke(main, ["run", store, "kept", "--json", "out.json"], catch_exceptions=False)
    assert done.exit_code == 1, done.output
    [result] = json.loads(Path("out.json").read_bytes())["scenarios"]
    [run] = result["runs"]
    assert (result["name"], run.get("reason")) == ("lamp", None)
    checks = {check["name"]: check for check in run["turns"][-1]["checks"]}
    assert (checks["Equals"]["detail"], checks["Echo"]["reason"]) == ("lamp", "lamp")
    assert "error" not in {check["outcome"] for check in checks.values()}
