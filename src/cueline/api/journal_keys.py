"""Says which of a journal's runs still count."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from cueline.engine.plan import Plan
from cueline.engine.storage.journal import Journal
from cueline.model.scenario import Expect, Step
from cueline.model.settings import SETTING_NAMES, Settings
from cueline.project.config import Config, with_environment
from cueline.project.specs import name_of
from cueline.support.errors import UsageError
from cueline.support.plain import json_text, plain
from cueline.support.secrets import is_secret_name

# These change how many runs there are, or how fast, but not what a run gives.
_HARMLESS = ("jobs", "runs", "pass_rate", "required", "stop_early", "retries", "judge_cache", "parallel_turns")
_NAMED = ("target", "judge", "around")
_DATA = tuple(name for name in SETTING_NAMES if name not in (*_HARMLESS, *_NAMED, "always"))
_DEFAULTS = Settings()


async def with_page(plan: Plan, journal: Journal, config: Config) -> Plan:
    settings, scenario = plan.settings, plan.scenario
    if plan.recording and plan.recording.mode != "replay":
        raise UsageError("--resume cannot be used while recording. --record-missing goes on by itself.")
    target = None if plan.recording else (await plan.connect())[0]
    shaping = [
        [scenario.id, scenario.smoke, scenario.tools, *map(_step, (*scenario.steps, *settings.always))],
        # Defaults are left out, so that a release with a new setting can still take up an older journal.
        {name: value for name in sorted(_DATA) if (value := getattr(settings, name)) != getattr(_DEFAULTS, name)},
        [_named(getattr(settings, name), config, live=not plan.recording) for name in _NAMED],
        getattr(target, "model_identity", None),
    ]
    return replace(plan, journal=journal, digest=sha256(json_text(plain(shaping)).encode()).hexdigest()[:32])


def _step(step: Step) -> Any:
    return [step.name, step.detail, step.within, step.location] if isinstance(step, Expect) else step


def _named(named: Any, config: Config, *, live: bool) -> Any:
    """A new key, after the old one ran out, is no reason to start again."""
    name = name_of(named)
    table = config.targets.get(name.rpartition("+")[2], {})
    table = {key: value for key, value in table.items() if not is_secret_name(key)}
    return [name, with_environment(table, f"{config.name}: the target '{name}'") if live else table]
