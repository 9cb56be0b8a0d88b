"""Selects from a list of activities, and checks how many match."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, Self, TypeVar

from cueline.checks.activity import selection
from cueline.checks.activity.assertions import Assertion
from cueline.checks.activity.patterns import NO_CONVERSATION, Pattern
from cueline.m365.fields import Checked, decided, evaluated, model_pattern
from cueline.m365.models import as_data, is_sdk_activity
from cueline.support.errors import CheckFailed, suggestion
from cueline.support.secrets import redact

__tracebackhide__ = True
T = TypeVar("T")


class AssertionQuantifier(StrEnum):
    """How many of the selected items must match."""

    ALL = "ALL"
    ANY = "ANY"
    ONE = "ONE"
    NONE = "NONE"

    @classmethod
    def from_config(cls, value: str) -> Self:
        """Reads a quantifier as a scenario file writes it, such as "any"."""
        return cls(selection.read_quantifier(value).upper())


class Selector:
    """Keeps the items that match a pattern, given as `model` or `selector`, and then the one at `index`."""

    def __init__(self, model: Any = None, index: int | None = None, *, selector: Any = None) -> None:
        self._spec = _only({"model": model, "selector": selector}, "model", "selector")
        self._index = index
        self._compiled(for_activities=False)

    @classmethod
    def from_config(cls, config: Mapping[str, Any] | int) -> Self:
        """Reads a selector as a scenario file writes it: a mapping, or only an index."""
        if not isinstance(config, Mapping):
            return cls(index=config)
        _refuse_unknown(config, "a selector", ("activity", "model", "selector", "index"))
        return cls(_only(config, "activity", "model", "selector"), config.get("index"))

    def _compiled(self, *, for_activities: bool) -> selection.Selector:
        return selection.Selector(_pattern(self._spec, for_activities), self._index)

    def select(self, items: Iterable[T]) -> list[T]:
        """Returns the selected items, in their order."""
        given = _listed(items)
        selector = self._compiled(for_activities=any(map(is_sdk_activity, given)))
        selected = evaluated(selector.select(as_data(given), NO_CONVERSATION))
        if selected.undecided is not None:
            decided(selected.undecided)
        return [given[position] for position in selected.positions]

    __call__ = select

    def select_first(self, items: Iterable[T]) -> T | None:
        """Returns the first selected item, or `None`."""
        return next(iter(self.select(items)), None)


ModelSelector = Selector


class ModelAssertion:
    """An assertion about a list. If nothing is selected, it fails for every quantifier except `NONE`."""

    def __init__(
        self,
        assertion: Any = None,
        selector: Selector | None = None,
        quantifier: AssertionQuantifier | str = AssertionQuantifier.ALL,
    ) -> None:
        if not isinstance(selector, Selector | None):
            raise TypeError(f"'selector' must be a Selector, not {type(selector).__name__}. Write Selector(pattern).")
        self._spec = assertion
        self._selector = selector or Selector()
        self._quantifier = selection.read_quantifier(quantifier)
        _pattern(assertion, for_activities=False)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Reads an `assertion` step as a scenario file writes it."""
        _refuse_unknown(config, "an assertion", ("activity", "assertion", "selector", "quantifier", "type"))
        if config.get("type", "assertion") != "assertion":
            raise ValueError("the fields to check, 'type' among them, go under 'activity'.")
        selector = None if config.get("selector") is None else Selector.from_config(config["selector"])
        return cls(_only(config, "activity", "assertion"), selector, config.get("quantifier", "all"))

    def check(self, items: Iterable[Any]) -> Checked[str]:
        """Returns whether the assertion holds and, if not, the reason."""
        given = _listed(items)
        # A misspelt field matches nothing, which is a pass under `none`, so there a dict is held to the same names.
        for_activities = any(
            is_sdk_activity(item) or (self._quantifier == "none" and _is_reply(item)) for item in given
        )
        claim = selection.Quantified(
            _pattern(self._spec, for_activities),
            self._selector._compiled(for_activities=for_activities),
            self._quantifier,
        )
        if claim == selection.Quantified():
            raise ValueError("this assertion checks nothing. Give it a pattern, a selector or another quantifier.")
        verdict = evaluated(claim.match(as_data(given), NO_CONVERSATION)).verdict
        return Checked(True) if decided(verdict, [Assertion(claim)]) else Checked(False, redact(verdict.reason))

    def __call__(self, items: Iterable[Any]) -> None:
        passes, reason = self.check(items)
        if not passes:
            raise CheckFailed(str(reason))


def _is_reply(item: Any) -> bool:
    return isinstance(item, Mapping) and item.get("type") in ("message", "typing", "event", "invokeResponse")


def _pattern(spec: Any, for_activities: bool) -> Pattern | None:
    return None if spec in (None, {}) else model_pattern(spec, for_activities=for_activities)


def _listed(items: Iterable[T]) -> list[T]:
    # Each of these can be iterated too, and no piece of one would match.
    if isinstance(items, str | bytes | Mapping) or hasattr(items, "model_dump"):
        raise TypeError(f"expected a list of items, not one {type(items).__name__}.")
    return list(items)


def _only(config: Mapping[str, Any], *keys: str) -> Any:
    given = [key for key in keys if config.get(key) is not None]
    if len(given) > 1:
        raise ValueError(f"'{given[0]}' and '{given[1]}' are two names for the pattern. Keep one.")
    return config[given[0]] if given else None


def _refuse_unknown(config: Mapping[str, Any], what: str, known: Sequence[str]) -> None:
    for key in config:
        if key not in known:
            raise ValueError(f"{what} has no key '{key}'. {suggestion(str(key), known)}")
