"""`cueline.load` and `cueline.parse`. They read the config first, since it may name the project's own checks."""

import os

from cueline import running_test
from cueline.formats import files
from cueline.model.scenario import Scenario
from cueline.project.config import find_project, project_for_python
from cueline.support.disk import real_path


def load(path: str | os.PathLike[str]) -> list[Scenario]:
    """The scenarios of one file. Raises `ScenarioError` with all of its problems."""
    test = running_test.current
    with find_project([real_path(path).parent], test.config_file, test.profile).active() as project:
        return files.load(path, root=project.root)


def parse(text: str, format: str = "markdown") -> list[Scenario]:
    """The scenarios of a text, which may be indented as a whole. Images are found from the working folder."""
    with project_for_python().active():
        return files.parse(text, format)
