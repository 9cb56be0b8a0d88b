"""Turns what the user named as the target or the judge into the object."""

import inspect
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cueline.model.judging.judge import Judge
from cueline.model.judging.labels import Labels
from cueline.model.settings import Settings
from cueline.model.target import Target
from cueline.project.config import Project, with_environment
from cueline.support.errors import UsageError, suggestion
from cueline.support.secrets import redact
from cueline.targets.activity.credentials import read_env_file
from cueline.targets.adapt import as_target
from cueline.targets.python.function import FunctionTarget
from cueline.targets.python.importing import import_object
from cueline.targets.specs import make_target, names_object

if TYPE_CHECKING:
    from cueline.targets.asking import JsonAsker

_CASCADE = re.compile(r"(local(?::[^+]+)?)\+(.+)")


def name_of(named: Any) -> str:
    """What results call a target."""
    if named is None or isinstance(named, str):
        return redact(named or "")
    names = (getattr(named, attribute, None) for attribute in ("__name__", "name"))
    return next((name for name in names if isinstance(name, str) and name), type(named).__name__)


def target_from(named: Any, project: Project) -> Target:
    """The target for a spec, a name in the config, a function or an agent object."""
    if named is None:
        raise UsageError(
            "there is no target to test. Name one, as in --target my_module:agent or --target openai:MODEL "
            "(under pytest: --cueline-target, or a cueline_target fixture), or set 'target' under [tool.cueline]."
        )
    if not isinstance(named, str):
        return as_target(named)
    spec, table = _spec_and_table(named, project)
    return make_target(spec, table, project.root)


def user_from(named: Any, project: Project) -> "JsonAsker":
    """What is asked to play a simulated user."""
    from cueline.users.model import user_asker

    return user_asker(target_from(named, project))


def is_named_target(named: Any, project: Project, yielded: object) -> bool:
    """Whether `around` has yielded the very object that the setting `target` names."""
    if isinstance(named, str):
        spec, _ = _spec_and_table(named, project)
        if not names_object(spec):
            return False
        named = import_object(spec, project.root)
    one, other = (each.function if isinstance(each, FunctionTarget) else each for each in (named, yielded))
    # Each look-up of a method makes a new object.
    return one is other or (inspect.ismethod(one) and one == other)


def around_from(named: Any, project: Project) -> Any:
    """The function that the setting `around` names."""
    around = import_object(named, project.root) if isinstance(named, str) else named
    if not callable(around):
        raise UsageError(f"'around' must be a function that takes the run, or its spec, not {named!r}.")
    return around


def labels_from(named: str, project: Project) -> Labels:
    """The labels in the file that the setting `labels` names."""
    # Imported here, since most suites have none.
    from cueline.formats.labels import read_labels

    with project.active():
        return read_labels(Path(named))


class JudgeOptions(NamedTuple):
    """The settings that a judge is made with."""

    band: tuple[float, float] | None
    votes: int
    prompt: str | None
    cache: bool

    @classmethod
    def of(cls, settings: Settings) -> "JudgeOptions":
        """Take them from a scenario's settings."""
        return cls(settings.unsure_band, settings.judge_votes, settings.judge_prompt, settings.judge_cache)


def judge_from(named: Any, project: Project, options: JudgeOptions) -> Judge:
    """The judge for a spec, a name in the config or an object, with its cache and unsure band."""
    # Imported here, since they take a tenth of the start-up of a suite that may need no judge.
    from cueline.judges.adapt import as_judge
    from cueline.judges.cache import CachedJudge
    from cueline.judges.combining import BandedJudge, Cascade

    if isinstance(named, str) and named not in project.targets and (cascade := _CASCADE.fullmatch(named)):
        return Cascade(judge_from(cascade[1], project, options), judge_from(cascade[2], project, options))
    judge = as_judge(_judging_object(named, project), votes=options.votes, prompt=options.prompt)
    if options.cache:
        judge = CachedJudge(judge)
    return BandedJudge(judge, *options.band) if options.band else judge


def _judging_object(named: Any, project: Project) -> Any:
    from cueline.judges.local import LocalJudge

    if not isinstance(named, str):
        return named
    if named not in project.targets and named.partition(":")[0] == "local":
        return LocalJudge(named.partition(":")[2] or None)
    spec, table = _spec_and_table(named, project)
    if names_object(spec) and not table:
        return import_object(spec, project.root)
    return make_target(spec, table, project.root)


def require_known(named: str, project: Project) -> None:
    """Raises `UsageError` unless this is a spec or the name of a target in the config."""
    if named not in project.targets and ":" not in named:
        raise UsageError(
            f"'{named}' is neither a spec such as my_module:agent or openai:MODEL, nor a target in the config. "
            f"{suggestion(named, project.targets)}"
        )


def _spec_and_table(named: str, project: Project) -> tuple[str, dict[str, Any]]:
    require_known(named, project)
    if named not in project.targets:
        return named, {}
    written, where = project.targets[named], f"{project.name}: the target '{named}'"
    variables = dict(os.environ)
    if isinstance(file := written.get("env_file"), str):
        variables = read_env_file(project.root / with_environment(file, where)) | variables
    table = with_environment(written, where, variables)
    if not isinstance(spec := table.pop("spec", None) or table.pop("url", None), str):
        raise UsageError(f"{project.name}: the target '{named}' has no spec in quotes. Write spec = \"openai:MODEL\".")
    return spec, table
