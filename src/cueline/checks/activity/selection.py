"""Selectors and quantifiers: which items of a list a pattern is held against, and how many must match."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from cueline.checks.activity.patterns import Match, Pattern
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, holds, warnings_of
from cueline.support.errors import suggestion
from cueline.support.plain import json_text

Quantifier = Literal["all", "any", "one", "none"]


def read_quantifier(value: Any) -> Quantifier:
    """Raises `ValueError`."""
    known: tuple[Quantifier, ...] = get_args(Quantifier)
    for quantifier in known:
        if isinstance(value, str) and value.strip().lower() == quantifier:
            return quantifier
    raise ValueError(f"unknown quantifier {json_text(value)}. {suggestion(str(value), known)}")


@dataclass(frozen=True, slots=True)
class Selected:
    """The items that a selector chose."""

    positions: list[int]
    undecided: Verdict | None = None
    """Set if the pattern was unsure of an item, or broke on it. `positions` is then empty."""
    warnings: tuple[str, ...] = ()
    """For the items that it nearly selected."""


@dataclass(frozen=True, slots=True)
class Selector:
    """Filters by `pattern`, then takes the item at `index`. A negative index counts from the end."""

    pattern: Pattern | None = None
    index: int | None = None

    def __post_init__(self) -> None:
        if self.index is not None and type(self.index) is not int:
            raise ValueError(f"'index' must be a whole number, such as 0 or -1, not {json_text(self.index)}.")

    async def select(self, items: Sequence[Any], context: Context) -> Selected:
        backwards = self.index is not None and self.index < 0
        to_pass = None if self.index is None else ~self.index if backwards else self.index
        found: list[int] = []
        warnings: list[str] = []
        for position in range(len(items))[:: -1 if backwards else 1]:
            if self.pattern is not None:
                verdict = (await self.pattern.match(items[position], context)).verdict
                if verdict.outcome is Outcome.FAILED:
                    warnings += verdict.warnings
                    continue
                if not verdict.passed:
                    return Selected([], Verdict(verdict.outcome, f"in the selector, #{position}: {verdict.reason}"))
            if len(found) == to_pass:
                return Selected([position])
            found.append(position)
        return Selected(found if self.index is None else [], warnings=tuple(warnings))


@dataclass(frozen=True, slots=True)
class Quantified:
    """A claim about a list. With no pattern, every selected item matches."""

    pattern: Pattern | None = None
    selector: Selector = Selector()
    quantifier: Quantifier = "all"

    async def match(self, items: Sequence[Any], context: Context) -> Match:
        """Selects the items, matches each, and counts as the quantifier says."""
        if self.quantifier == "none":
            context = context.negated()
        elif self.quantifier == "one":
            # It looks for a match as a plain check does, but an item that cannot be compared may be a second one.
            context = context.negated().negated()
        selected = await self.selector.select(items, context)
        if selected.undecided is not None:
            return Match(selected.undecided)
        if not selected.positions:
            reason = f"the selector picks none of the {len(items)}" if items else "there is nothing to match"
            return Match(replace(holds(self.quantifier == "none", reason, reason), warnings=selected.warnings))
        matches = [await self._match_one(items[position], position, context) for position in selected.positions]
        verdict = self._count([each.verdict for each in matches])
        deciding = (each.mismatch for each in matches if each.verdict.outcome is verdict.outcome)
        too_many = self.quantifier in ("one", "none") and any(each.verdict.passed for each in matches)
        return Match(verdict, None if too_many else next(deciding, None))

    async def _match_one(self, item: Any, position: int, context: Context) -> Match:
        found = Match(Verdict(Outcome.PASSED)) if self.pattern is None else await self.pattern.match(item, context)
        reason = f"#{position}: {found.verdict.reason}" if found.verdict.reason else f"#{position} is there"
        return Match(Verdict(found.verdict.outcome, reason, warnings=found.verdict.warnings), found.mismatch)

    def _count(self, verdicts: Sequence[Verdict]) -> Verdict:
        if self.quantifier == "all":
            return all_of(verdicts)
        if self.quantifier == "any":
            return any_of(verdicts)
        passed = [verdict for verdict in verdicts if verdict.passed]
        if len(passed) > (self.quantifier == "one"):
            wanted = "exactly one should" if self.quantifier == "one" else "none should"
            return Verdict(Outcome.FAILED, f"{wanted} match, but found {len(passed)}: {all_of(passed).reason}")
        if undecided := [verdict for verdict in verdicts if not verdict.passed and verdict.outcome != Outcome.FAILED]:
            return all_of(undecided)
        if self.quantifier == "one":
            return any_of(verdicts)
        return Verdict(Outcome.PASSED, "none matches", warnings=warnings_of(verdicts))
