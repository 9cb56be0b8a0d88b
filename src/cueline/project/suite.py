"""From paths and filters to the scenarios that will run."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cueline.formats.files import load, load_real
from cueline.formats.paths import name_in_project
from cueline.model.results import ScenarioResult
from cueline.model.scenario import Scenario
from cueline.model.verdict import Outcome
from cueline.project.config import Project, lost_always
from cueline.project.discovery import discover
from cueline.project.selectors import Selectors
from cueline.setting_fields import SETTINGS
from cueline.support.disk import real_path
from cueline.support.errors import Problem, ScenarioError, suggestion
from cueline.support.secrets import protect_environment, redact

Entry = Scenario | ScenarioResult
"""A scenario to play, or the result that stands for an unreadable file."""


@dataclass(slots=True)
class Suite:
    """The selected scenarios, and counts of what was left out."""

    entries: list[Entry] = field(default_factory=list)
    paths: Sequence[Path] = ()
    files: int = 0
    passed_over: int = 0
    deselected: int = 0
    unknown_tags: list[str] = field(default_factory=list)

    @property
    def scenarios(self) -> list[Scenario]:
        """The entries that can be played."""
        return [entry for entry in self.entries if isinstance(entry, Scenario)]

    @property
    def unreadable(self) -> list[ScenarioResult]:
        """An error result for each file that could not be read."""
        return [entry for entry in self.entries if isinstance(entry, ScenarioResult)]


def collect(
    paths: Sequence[Path],
    project: Project,
    *,
    keyword: str | None = None,
    tags: Collection[str] = (),
    exclude_tags: Collection[str] = (),
    selectors: Selectors | None = None,
) -> Suite:
    """Find and read the scenario files in `paths`, and apply the filters."""
    protect_environment()
    found = discover(paths)
    suite = Suite(paths=paths, files=len(found.named), passed_over=found.passed_over)
    root = real_path(project.root)
    # By the folder's name, since a `Path` for each of many files would be slow.
    lost_in = cache(lambda folder: lost_always(Path(folder), project))
    known_tags: set[str] = set()
    for real, path in found.named.items():
        try:
            with project.active():
                scenarios = _configured(load_real(real, root), project, lost_in(real.rpartition(os.sep)[0] + os.sep))
        except ScenarioError as error:
            suite.entries.append(unreadable(error))
            continue
        known_tags.update(tag.casefold() for scenario in scenarios for tag in scenario.tags)
        picked = selectors.among(scenarios, path) if selectors else scenarios
        selected = [scenario for scenario in picked if is_selected(scenario, keyword, tags, exclude_tags)]
        suite.entries += selected
        suite.deselected += len(scenarios) - len(selected)
    suite.unknown_tags = [tag for tag in (*tags, *exclude_tags) if tag.casefold() not in known_tags]
    return suite


def load_in(path: Path, project: Project) -> list[Scenario]:
    """The scenarios of one file, read as part of this project."""
    with project.active():
        return _configured(load(path, root=project.root), project, lost_always(real_path(path).parent, project))


def _configured(scenarios: list[Scenario], project: Project, lost: Path | None) -> list[Scenario]:
    if lost and scenarios:
        message = (
            f"the checks under 'always' in {name_in_project(lost, project.root)} would not run, since that config is "
            "not in force, nor would any under 'at_end'. "
            "Run its folder by itself, name a config with --config, or keep one config."
        )
        raise ScenarioError(Problem(scenarios[0].source.file, 1, message))
    if problems := [problem for scenario in scenarios for problem in unconfigured_names(scenario, project)]:
        raise ScenarioError(*problems)
    return scenarios


def is_selected(scenario: Scenario, keyword: str | None, tags: Collection[str], exclude_tags: Collection[str]) -> bool:
    """Whether the scenario passes the filters. Letter case is ignored."""
    if keyword and keyword.casefold() not in scenario.id.casefold():
        return False
    if not tags and not exclude_tags:
        return True
    own = {tag.casefold() for tag in scenario.tags}
    if any(tag.casefold() in own for tag in exclude_tags):
        return False
    return not tags or any(tag.casefold() in own for tag in tags)


def unconfigured_names(scenario: Scenario, project: Project) -> Iterator[Problem]:
    """A scenario file is data: it may choose among the config's targets, but not name a module or an endpoint."""
    if not scenario.settings:
        return
    local = ("local", "local:small")
    judges = (*local, *(f"{first}+{second}" for first in local for second in project.targets))
    for setting, name in scenario.settings.items():
        known = (*project.targets, *(judges if setting == "judge" else ()))
        if SETTINGS[setting].in_files == "name_only" and name is not None and name not in known:
            message = (
                f"in a scenario file, '{setting}' must name a [tool.cueline.targets.NAME] table of the config, "
                f"and '{name}' is none. {suggestion(str(name), known)}"
            )
            yield Problem(scenario.source.file, 1, message)


def unreadable(error: ScenarioError) -> ScenarioResult:
    """The error result for a file that could not be read."""
    return ScenarioResult(
        id=f"{error.file}::",
        target="",
        name=error.file,
        file=error.file,
        line=error.line,
        outcome=Outcome.ERROR,
        reason=redact(str(error)),
        unreadable=True,
        runs=[],
    )
