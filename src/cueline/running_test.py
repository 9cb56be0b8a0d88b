"""What the pytest plugin knows of the running test. Every pytest run imports this, so it imports nothing."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

SCENARIO_FILES = ["*.cue.md", "*.cue.yaml", "*.cue.yml", "*.cue.json"]
"""The names of the files that pytest collects, unless its ini key `cueline_files` gives others."""


class RunningTest:
    """One pytest test: its file and flags, and what it has played so far."""

    def __init__(
        self,
        file: "Path | None" = None,
        name: str = "",
        settings: "dict[str, Any] | None" = None,
        config_file: "Path | None" = None,
        profile: str | None = None,
    ) -> None:
        self.file = file
        self.name = name
        self.settings = settings or {}
        """The `--cueline-` flags. Keywords win over them."""
        self.config_file = config_file
        self.profile = profile
        self.results: list[Any] = []
        """The results of the scenarios that the test played from Python."""
        self.unasserted: dict[object, str] = {}
        """For each builder or call whose checks have not run, what to tell the user."""
        self.unchecked: dict[object, Any] = {}
        """An `api.unchecked.Unchecked` for each run that has not been awaited, or whose failure has not been read."""
        self.conversations: dict[str, dict[str, int]] = {}
        """For each scenario id, numbers the different conversations that use it."""


current = RunningTest()
"""Outside a test, it has no file."""

other_warnings: "list[Any] | None" = None
"""Under pytest, collects the warnings of runs outside a test, as in a fixture."""
