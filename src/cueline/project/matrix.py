"""Pairs a scenario with each target of the setting `matrix`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cueline.model.scenario import Scenario
from cueline.project.config import Project
from cueline.project.specs import name_of, require_known


class MatrixTarget(NamedTuple):
    """One target of a matrix."""

    name: str
    """What results call it. No other target of the matrix has this name."""
    named: Any
    """A spec, a name in the config, or an object."""
    place: int


class Pairing(NamedTuple):
    """A scenario that is to be played against one target of a matrix."""

    scenario: Scenario
    target: MatrixTarget


def matrix_targets(matrix: Sequence[Any], project: Project) -> list[MatrixTarget]:
    """Raises `UsageError` for a misspelt name, before the other targets are paid for."""
    targets: dict[str, MatrixTarget] = {}
    for place, named in enumerate(matrix):
        if isinstance(named, str):
            require_known(named, project)
        # Two objects may well have one name, and results are known by it.
        name, number = name_of(named), 1
        while name in targets:
            name = f"{name_of(named)} #{(number := number + 1)}"
        targets[name] = MatrixTarget(name, named, place)
    return list(targets.values())


def with_first_target(layer: Mapping[str, Any]) -> dict[str, Any]:
    """The layer of settings for a command that talks to one target, which is the first of a matrix."""
    settings = dict(layer)
    if matrix := settings.pop("matrix", None):
        settings["target"] = matrix[0]
    return settings
