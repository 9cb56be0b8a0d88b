"""Computes the key that a recording must match, and finds recordings whose scenario is gone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from cueline.engine.storage.recording_file import SUFFIX, Mode, Recording, read_recording
from cueline.engine.storage.recordings import ScenarioRecording
from cueline.model.scenario import Scenario, Simulate
from cueline.model.settings import RECORDING_SETTINGS, Settings
from cueline.project.config import Project, with_environment
from cueline.project.specs import name_of
from cueline.project.suite import load_in
from cueline.support.disk import is_file
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.plain import plain
from cueline.support.secrets import is_secret_name, without_secrets

VARIANT = " @@ "
"""In a recording's id, comes before the parameter of a pytest fixture. Each parameter has its own recording."""
# How the target is reached, which changes no reply and may hold secrets.
_TRANSPORT = ("headers", "env", "app", "env_file", "requests_per_minute", "callback_host", "callback_port")
_TLS_FILES = ("ca_file", "client_cert", "client_key")


def recording_file_for(
    scenario: Scenario, settings: Settings, project: Project, name: str, variant: str = ""
) -> ScenarioRecording | None:
    """The scenario's recording, or `None` if the settings neither record nor replay."""
    if (mode := next((mode for mode in RECORDING_SETTINGS if getattr(settings, mode)), None)) is None:
        return None
    given: dict[str, Any] = {"context": settings.context, "options": settings.options, "tools": scenario.tools}
    given["user"] = [
        [step.goal, step.facts] for step in scenario.steps if isinstance(step, Simulate) and (step.goal or step.facts)
    ]
    target = _described(settings.target, project)
    if settings.around is not None:
        target["around"] = name_of(settings.around).rpartition(":")[2]
        # With `around`, a recording is not known by its name, and the targets of a matrix may share their spec.
        target |= {"name": name} if settings.matrix else {}
    judging = {"band": settings.unsure_band, "votes": settings.judge_votes > 1 and settings.judge_votes}
    judging_too = {key: value for key, value in (judging | {"prompt": settings.judge_prompt}).items() if value}
    # The default judge counts as not named, so that a replay need not repeat --judge.
    judge = {} if mode == "replay" and settings.judge == "local" else _described(settings.judge, project)
    wanted = Recording(
        id=f"{scenario.id}{VARIANT}{variant}" if variant else scenario.id,
        name=without_secrets(name),
        target=without_secrets(plain(target)),
        judge=without_secrets(plain(judge | judging_too)),
        given=without_secrets(plain({key: value for key, value in given.items() if value})),
        runs=[],
    )
    return ScenarioRecording(Path(getattr(settings, mode)), cast(Mode, mode), wanted, by_name=bool(settings.matrix))


def _described(named: Any, project: Project) -> dict[str, Any]:
    if named is None:
        return {}
    if not isinstance(named, str):
        model = getattr(named, "model", None)
        return {"spec": name_of(named)} | ({"model": model} if isinstance(model, str) else {})
    table = dict(project.targets.get(named, {"spec": named}))
    described = {}
    for key in ("spec", "options"):
        value = table.pop(key, None)
        # Where a variable is not set, as in CI, the value is left out of the key.
        with suppress(UsageError):
            described[key] = with_environment(value, "")
    return described | {"table": _without_transport(table)}


def _without_transport(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_transport, value))
    if not isinstance(value, dict):
        return value
    if "traces" in value:
        value = value | {"traces": True}  # Where they are received changes no reply.
    kept = (key for key in value if key not in (*_TRANSPORT, *_TLS_FILES) and not is_secret_name(key))
    return {key: _without_transport(value[key]) for key in kept}


def stale_recordings(folder: Path, project: Project) -> Iterator[tuple[Path, str]]:
    """Each recording whose scenario is gone, with its id. One whose file cannot be read just now is kept."""
    ids_in: dict[Path, set[str] | None] = {}
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        if (recording := read_recording(path)) is None:
            continue
        file, _, name = recording.id.partition("::")
        source = project.root / file
        if file.startswith("<"):
            continue
        if not is_file(source):
            yield path, recording.id
        elif source.suffix == ".py":
            function = re.split(r"[.:]", re.split(r"[\[ ]", name)[0])[-1]
            if function.isidentifier() and f"def {function}(".encode() not in source.read_bytes():
                yield path, recording.id
        else:
            if source not in ids_in:
                ids_in[source] = _ids(source, project)
            if (ids := ids_in[source]) is not None and recording.id.partition(VARIANT)[0] not in ids:
                yield path, recording.id


def _ids(source: Path, project: Project) -> set[str] | None:
    try:
        return {scenario.id for scenario in load_in(source, project)}
    except ScenarioError:
        return None
