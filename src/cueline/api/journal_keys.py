"""Computes the digest that a run in a journal must match to be used again."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

from cueline.engine.plan import Plan
from cueline.engine.storage.journal import Journal
from cueline.model.scenario import Expect, Simulate, Step
from cueline.model.settings import Settings
from cueline.project.config import Project, with_environment
from cueline.project.specs import name_of
from cueline.setting_fields import SETTINGS
from cueline.support.errors import UsageError
from cueline.support.plain import json_text, plain
from cueline.support.secrets import is_secret_name

# These and `always` have fixed places in the digest. Other settings are added by name.
_NAMED = ("target", "judge", "around")
_OTHERS = sorted(name for name, each in SETTINGS.items() if each.shapes_run and name not in (*_NAMED, "always"))


async def with_page(plan: Plan, journal: Journal, project: Project) -> Plan:
    """The plan with the journal, and with a digest of everything that can change what a run gives."""
    settings, scenario = plan.settings, plan.scenario
    if plan.recording and plan.recording.mode != "replay":
        raise UsageError("--resume cannot be used while recording. --record-missing goes on by itself.")
    target = None if plan.recording else (await plan.connect())[0]
    shaping = [
        [scenario.id, scenario.smoke, scenario.tools, *map(_step, (*scenario.steps, *settings.always))],
        dict(_changed_settings(settings, project, live=not plan.recording)),
        [_named(getattr(settings, name), project, live=not plan.recording) for name in _NAMED],
        getattr(target, "model_identity", None),
    ]
    return replace(plan, journal=journal, digest=sha256(json_text(plain(shaping)).encode()).hexdigest()[:32])


def _changed_settings(settings: Settings, project: Project, *, live: bool) -> Iterator[tuple[str, Any]]:
    """Defaults are left out, so that a release with a new setting can still resume an older journal."""
    for name in _OTHERS:
        if (value := getattr(settings, name)) == SETTINGS[name].default:
            continue
        if SETTINGS[name].kind == "spec":
            value = _named(value, project, live=live)
        yield name, list(map(_step, value)) if SETTINGS[name].kind == "checks" else value


def _step(step: Step) -> Any:
    if isinstance(step, Simulate):
        answers = [[answer.say, answer.stop] for answer in step.answers]
        return [step.say, answers, step.goal, step.facts, step.max_turns, *map(_step, step.conditions)]
    return [step.name, step.detail, step.within, step.location] if isinstance(step, Expect) else step


def _named(named: Any, project: Project, *, live: bool) -> Any:
    """Secrets are left out, so that a run can be resumed with a new API key."""
    name = name_of(named)
    table = project.targets.get(name.rpartition("+")[2], {})
    table = {key: value for key, value in table.items() if not is_secret_name(key)}
    return [name, with_environment(table, f"{project.name}: the target '{name}'") if live else table]
