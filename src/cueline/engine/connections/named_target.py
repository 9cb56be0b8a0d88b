"""What happens to the target that the user named, if `around` yields another one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from cueline.engine.warnings import add_warnings
from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.support.errors import Problem, TargetError

OnConflict = Literal["error", "warning", "note"]


@dataclass(slots=True)
class NamedTarget:
    """One scenario's target, where there is an `around` too."""

    name: str
    around: str
    """What results call the `around`."""
    on_conflict: OnConflict
    is_same: Callable[[object], bool]
    """Whether what `around` yielded is this very target."""
    flag: str = "--target"
    replaced: bool = False

    def note_replaced(self) -> None:
        """Raises `TargetError` if the target was named by a flag, which nothing may override."""
        if self.on_conflict == "error":
            raise TargetError(
                f"{self.flag} names '{self.name}', but 'around' ({self.around}) yields another target, so nothing was "
                "called. Leave the flag out, or give --around a function that yields nothing."
            )
        self.replaced = True

    def correct(self, result: ScenarioResult, *, strict: bool) -> None:
        """Makes `result` say what was really called."""
        if not self.replaced:
            return
        note = f"the target that 'around' ({self.around}) yields was called, not '{self.name}'"
        if self.on_conflict == "warning":
            remedy = "Leave 'target' out of the call, or pass an 'around' that yields nothing."
            add_warnings(result, [Problem(result.file, result.line, f"{note}. {remedy}")], strict=strict)
        result.target = self.around
        if result.reason:
            result.reason += f"; {note}"
        elif result.outcome is Outcome.PASSED:  # Reports would give the note as the cause of a failure.
            result.reason = note
