"""The command's flags, under pytest's `--cueline-` prefix."""

import os
from argparse import Namespace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from cueline import setting_fields
from cueline.running_test import SCENARIO_FILES

SETTINGS = pytest.StashKey[dict[str, Any]]()
SHARD = pytest.StashKey[Any]()
PLAYER = "cueline-player"
ITEMS_CHANNEL = "cueline_roster"

SETTING_FLAGS = {name: each for name, each in setting_fields.SETTINGS.items() if each.flag}
REPORT_FLAGS: dict[str, dict[str, Any]] = {
    "json": {"metavar": "FILE", "help": "write the results as JSON"},
    "junit": {"metavar": "FILE", "help": "write the results as JUnit XML"},
    "html": {"metavar": "FILE", "help": "write a page with the conversations"},
    "markdown": {"metavar": "FILE", "help": "write the transcript as Markdown"},
}
_OTHER_FLAGS: dict[str, dict[str, Any]] = {
    "junit_style": {"choices": ("jenkins", "gitlab", "legacy"), "help": "how JUnit XML names each scenario's file"},
    "config": {"metavar": "FILE", "help": "read this config"},
    "profile": {"metavar": "NAME", "help": "lay this profile of the config over the rest of it"},
    "last_failed": {"action": "store_true", "help": "like --lf, but run nothing if nothing failed"},
    "shard": {"metavar": "I/N", "help": "run the Ith of N even parts of the selected tests"},
    "tag": {"action": "append", "default": [], "metavar": "TAG", "help": "only scenarios with this tag"},
    "exclude_tag": {"action": "append", "default": [], "metavar": "TAG", "help": "no scenarios with this tag"},
}


def add_flags(parser: pytest.Parser) -> None:
    """Add cueline's options and its ini key to pytest."""
    group = parser.getgroup("cueline", "chat scenarios")
    for name, setting in SETTING_FLAGS.items():
        word = setting.flag_names[-1].removeprefix("--")
        add = partial(group.addoption, dest=f"cueline_{name}", default=None, help=setting.help.replace("%", "%%"))
        if setting.type is bool:
            add(f"--cueline-{word}", action="store_true")
            add(f"--cueline-no-{word}", action="store_false", help=f"Turn --cueline-{word} off.")
        else:
            add(f"--cueline-{word}", action="append" if setting.flag_repeats else "store", metavar=setting.metavar)
    for name, details in (REPORT_FLAGS | _OTHER_FLAGS).items():
        group.addoption(f"--cueline-{name.replace('_', '-')}", **details)
    parser.addini("cueline_files", "names of the scenario files to collect", type="args", default=SCENARIO_FILES)


def flag(config: pytest.Config, name: str) -> Any:
    """The value of the option `--cueline-NAME`."""
    return config.getoption(f"cueline_{name}")


def named_reports(options: Namespace) -> dict[str, str]:
    """The file that the flags name for each kind of report."""
    return {name: path for name in REPORT_FLAGS if (path := getattr(options, f"cueline_{name}", None))}


def has_expected_items(config: pytest.Config) -> bool:
    """Whether scenario files were collected or a shard was taken."""
    return config.pluginmanager.has_plugin(PLAYER) or SHARD in config.stash


def report_on_sigterm(config: pytest.Config) -> None:
    """Makes SIGTERM end this session as Ctrl-C does, with a report of what finished."""
    from contextlib import ExitStack

    from cueline.support.calling.signals import terminated_as_by_ctrl_c

    config.add_cleanup((stack := ExitStack()).close)
    stack.enter_context(terminated_as_by_ctrl_c())


def given_settings(config: pytest.Config) -> dict[str, Any]:
    """The settings that were given as `--cueline-` options, not yet validated."""
    given = {name: value for name in SETTING_FLAGS if (value := flag(config, name)) is not None}
    try:
        given = {name: SETTING_FLAGS[name].from_flag(value) for name, value in given.items()}
    except ValueError as error:
        raise pytest.UsageError(str(error).replace("--", "--cueline-", 1)) from None
    # A test may change the working folder.
    paths = {name for name in given if SETTING_FLAGS[name].is_path}
    return given | {name: config.invocation_params.dir / given[name] for name in paths}


def profile_name(config: pytest.Config) -> str:
    """The profile that the flag or the environment names, or an empty text."""
    return os.environ.get("CUELINE_PROFILE", "") if (named := flag(config, "profile")) is None else str(named)


def target_warning(config: pytest.Config) -> str | None:
    """The warning for a repeated `--cueline-target`."""
    # The command line only, since it is usual to override a target from `addopts`.
    words = [part for word in config.invocation_params.args for part in str(word).split("=", 1)]
    given = [value for name, value in pairwise(words) if name == "--cueline-target"]
    return setting_fields.repeated_target_warning(given, "--cueline-")


def config_file(config: pytest.Config) -> Path | None:
    """The file that `--cueline-config` names, if any."""
    return config.invocation_params.dir / named if (named := flag(config, "config")) else None
