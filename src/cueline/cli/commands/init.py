"""`cueline init`."""

import sys
from pathlib import Path

import click

from cueline.project.config import Project, find_project
from cueline.reports.terminal.screen import Screen
from cueline.support.disk import create_file
from cueline.support.errors import UsageError

_AGENT_FILE = "example_agent.py"
_SCENARIO_FILE = "scenarios/order.cue.md"
_SPEC = f"{_AGENT_FILE}:agent"

_CONFIG = f"""\
# What to test: a function or an agent object, as here, or a model such as "openai:MODEL".
target = "{_SPEC}"

# A scenario with a warning, such as a prohibition that nearly matched, is an error and not a pass.
strict = true

# What decides checks about meaning. The default runs on this machine, and needs: pip install "cueline[local]"
# judge = "local"
"""
_AGENT = '''\
"""A stand-in for your agent."""

import re


def agent(messages):
    """Gets the conversation as [{"role": "user", "content": "..."}, ...], and returns the reply."""
    if order := re.search(r"[A-Z]-\\d+", messages[-1]["content"]):
        return f"Order {order[0]} has shipped."
    return "What is your order number?"
'''
_SCENARIO = """\
# SCENARIO Where is my order

## [USER]
Where is my lamp?

## [AGENT]
What is your order number?

### CHECK Contains
order number

## [USER]
It is A-42.

## [AGENT]
Order A-42 has shipped.

### CHECK Contains
A-42, shipped
"""


@click.command("init")
def command() -> None:
    """Write a config, an example agent and a first scenario.

    They go into the working folder. No file is overwritten or changed.
    """
    screen = Screen(sys.stdout)
    project = find_project(profile="")
    # A cueline.toml here would hide the config that is in force, whether beside it or further up.
    configured = project.name != Project(project.root).name
    if configured:
        screen.say(f"Kept {project.root / project.name}, the config that is in force here.")
    files = {} if configured else {"cueline.toml": _CONFIG}
    for name, text in (files | {_AGENT_FILE: _AGENT, _SCENARIO_FILE: _SCENARIO}).items():
        screen.say(f"Wrote {name}" if _create(Path(name), text) else f"Kept {name}, which exists already.")

    needs_flag = configured and project.settings.get("target") != _SPEC
    target, pytest_target = (f" --target {_SPEC}", f" --cueline-target {_SPEC}") if needs_flag else ("", "")
    for each in (
        "",
        "Next:",
        f"  1. Run the scenario:  cueline run {_SCENARIO_FILE}{target}",
        f"     Or, with pytest:   pytest {_SCENARIO_FILE}{pytest_target}",
        f"  2. Set 'target' in {project.name if configured else 'cueline.toml'} to your own agent, "
        'such as "app.py:agent", and delete the two examples.',
        "  3. Talk to it, and save that as a scenario:  cueline chat --save scenarios/first.cue.md",
    ):
        screen.say(each)


def _create(path: Path, text: str) -> bool:
    try:
        if not path.parent.exists():
            path.parent.mkdir()
        create_file(path, text)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.is_file():
            return False
        raise UsageError(f"cannot write {path}: {error.strerror}. Clear the way, or use another folder.") from None
    return True
