"""The command's flags, under pytest's `--cueline-` prefix."""

from pathlib import Path
from typing import Any

import pytest

SETTINGS = pytest.StashKey[dict[str, Any]]()
SHARD = pytest.StashKey[Any]()
PLAYER = "cueline-player"
ITEMS_CHANNEL = "cueline_roster"

_SWITCH = {"action": "store_true", "default": None}

SETTING_FLAGS: dict[str, dict[str, Any]] = {
    "target": {"metavar": "SPEC", "help": "what to test, such as my_module:agent or openai:MODEL"},
    "judge": {"metavar": "SPEC", "help": "what decides semantic checks (default: local)"},
    "jobs": {"metavar": "N", "help": "calls in flight (default: 1)"},
    "runs": {"metavar": "N", "help": "plays of each scenario"},
    "pass_rate": {"metavar": "R", "help": "the share of runs that must pass"},
    "required": {"metavar": "N", "help": "the number of runs that must pass"},
    "stop_early": {**_SWITCH, "help": "stop repeating once the verdict is settled"},
    "timeout": {"metavar": "SECONDS", "help": "the limit for each call"},
    "retries": {"metavar": "N", "help": "retries after a 429 or 5xx"},
    "history": {"metavar": "written|actual", "help": "which replies later turns see"},
    "around": {"metavar": "SPEC", "help": "a context manager to enter for each run"},
    "judge_votes": {"metavar": "N", "help": "ask a model judge N times, and take the majority"},
    "record": {"metavar": "DIR", "help": "record replies and verdicts"},
    "replay": {"metavar": "DIR", "help": "play from recordings, and call nothing"},
    "record_missing": {"metavar": "DIR", "help": "replay what is recorded, and record the rest"},
    "parallel_turns": {**_SWITCH, "help": "overlap the turns of a fully written history"},
    "keep_going": {**_SWITCH, "help": "play on after a turn that did not pass"},
    "strict": {**_SWITCH, "help": "make a pass with a warning an error"},
    "unsure": {"metavar": "report|guess", "help": "what an unsure verdict becomes"},
}
REPORT_FLAGS: dict[str, dict[str, Any]] = {
    "json": {"metavar": "FILE", "help": "write the results as JSON"},
    "junit": {"metavar": "FILE", "help": "write the results as JUnit XML"},
    "html": {"metavar": "FILE", "help": "write a page with the conversations"},
    "markdown": {"metavar": "FILE", "help": "write the transcript as Markdown"},
}
_OTHER_FLAGS: dict[str, dict[str, Any]] = {
    "config": {"metavar": "FILE", "help": "read this config"},
    "shard": {"metavar": "I/N", "help": "run the Ith of N even parts of the selected tests"},
    "tag": {"action": "append", "default": [], "metavar": "TAG", "help": "only scenarios with this tag"},
    "exclude_tag": {"action": "append", "default": [], "metavar": "TAG", "help": "no scenarios with this tag"},
}


def add_flags(parser: pytest.Parser) -> None:
    group = parser.getgroup("cueline", "chat scenarios")
    for name, details in (SETTING_FLAGS | REPORT_FLAGS | _OTHER_FLAGS).items():
        group.addoption(f"--cueline-{name.replace('_', '-')}", **details)
    group.addoption(
        "--cueline-no-judge-cache", dest="cueline_judge_cache", action="store_false", default=None, help="judge anew"
    )
    group.addoption(
        "--cueline-no-strict", dest="cueline_strict", action="store_false", default=None, help="let warnings pass"
    )
    group.addoption(
        "--cueline-known-tool", dest="cueline_known_tools", action="append", metavar="NAME", help="a tool of the target"
    )
    patterns = ["*.cue.md", "*.cue.yaml", "*.cue.yml", "*.cue.json"]
    parser.addini("cueline_files", "names of the scenario files to collect", type="args", default=patterns)


def flag(config: pytest.Config, name: str) -> Any:
    return config.getoption(f"cueline_{name}")


def has_expected_items(config: pytest.Config) -> bool:
    """Whether scenario files were collected or a shard was taken."""
    return config.pluginmanager.has_plugin(PLAYER) or SHARD in config.stash


def given_settings(config: pytest.Config) -> dict[str, Any]:
    names = (*SETTING_FLAGS, "judge_cache", "known_tools")
    given = {name: value for name in names if (value := flag(config, name)) is not None}
    # A test may change the working folder.
    folders = {name for name in given if SETTING_FLAGS.get(name, {}).get("metavar") == "DIR"}
    return given | {name: config.invocation_params.dir / given[name] for name in folders}


def config_file(config: pytest.Config) -> Path | None:
    return config.invocation_params.dir / named if (named := flag(config, "config")) else None
