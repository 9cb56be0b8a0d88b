"""Writes the workload as scenario files."""

import json
from dataclasses import dataclass
from pathlib import Path

from bench import workload

_FILES_IN_A_FOLDER = 1000


@dataclass(frozen=True)
class Suite:
    scenarios: int
    turns: int = 1
    delay: float = 0.0
    """The seconds that each reply takes."""
    as_table: bool = False

    def __str__(self) -> str:
        shape = f"{self.scenarios:,} × {self.turns}"
        return shape + (f", {self.delay:g} s a reply" if self.delay else "") + (", one table" if self.as_table else "")

    def written_in(self, parent: Path) -> Path:
        root = parent / f"{self.scenarios}x{self.turns}{'-table' if self.as_table else ''}"
        if root.exists():
            return root
        root.mkdir()
        (root / "cueline.toml").touch()
        if self.as_table:
            self._write_table(root)
        else:
            self._write_files(root)
        return root

    def log_in(self, parent: Path) -> Path:
        """The same conversations as a log, with three checks of the same kinds in the config."""
        (root := parent / f"{self.scenarios}x{self.turns}-log").mkdir(exist_ok=True)
        checks = [["Contains", "order A-"], ["Regex", workload.PATTERN], ["Not Contains", workload.FORBIDDEN]]
        (root / "cueline.toml").write_text(f"always = {json.dumps(checks)}\n")
        with (root / "log.jsonl").open("w") as file:
            for scenario in range(self.scenarios):
                messages = [
                    {"role": role, "content": said(workload.order(scenario, turn))}
                    for turn in range(self.turns)
                    for role, said in (("user", workload.prompt), ("assistant", workload.reply))
                ]
                file.write(json.dumps({"id": f"refund-{scenario}", "messages": messages}) + "\n")
        return root

    def _write_files(self, root: Path) -> None:
        for scenario in range(self.scenarios):
            folder = root / f"part-{scenario // _FILES_IN_A_FOLDER}"
            folder.mkdir(exist_ok=True)
            turns = "".join(_turn(workload.order(scenario, turn)) for turn in range(self.turns))
            (folder / f"refund-{scenario}.cue.md").write_text(f"# SCENARIO Refund {scenario}\n{turns}")

    def _write_table(self, root: Path) -> None:
        columns = [f"order{turn}" for turn in range(self.turns)]
        with (root / "refunds.cue.md").open("w") as file:
            file.write("# SCENARIO Refund\n" + "".join(_turn("{{" + column + "}}") for column in columns))
            file.write(f"\n## EXAMPLES\n| {' | '.join(columns)} |\n|{'---|' * self.turns}\n")
            for scenario in range(self.scenarios):
                file.write(f"| {' | '.join(workload.order(scenario, turn) for turn in range(self.turns))} |\n")


def _turn(order: str) -> str:
    return f"""
## [USER]
{workload.prompt(order)}

## [AGENT]
{workload.reply(order)}

### CHECK Contains
{order}

### CHECK Regex
{workload.PATTERN}

### CHECK Not Contains
{workload.FORBIDDEN}
"""
