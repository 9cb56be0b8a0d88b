"""Decides which later items may start while an earlier one's fixtures are live."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import pytest

from cueline.pytest_plugin.internals import fixtures_of, parameters_of

_PER_ITEM = ("function", "class")


def _setup_of(item: pytest.Item) -> object:
    return fixtures_of(item), {name: id(value) for name, value in parameters_of(item).items()}


def _mark_names(item: pytest.Item) -> tuple[str, ...]:
    return tuple(mark.name for mark in item.iter_markers())


class OverlapGroup:
    """Neighbouring scenario items that get the very same fixture values, so that no teardown falls between them."""

    def __init__(self, first: pytest.Item) -> None:
        self._first = first
        self._members = {first}
        self._unstarted: dict[tuple[str, ...], dict[pytest.Item, None]] = defaultdict(dict)

    def __contains__(self, item: object) -> bool:
        return item in self._members

    def extend(self, items: Sequence[pytest.Item], start: int, fits: Callable[[pytest.Item], bool]) -> dict[str, str]:
        """Take in items from `start` on. Gives the fixtures, with their scopes, that kept the next one out."""
        setup = _setup_of(self._first)
        scopes = {name: definitions[-1].scope for name, definitions in fixtures_of(self._first).items()}
        for place in range(start, len(items)):
            if not fits(item := items[place]):
                break
            if renewed := {name: str(scope) for name, scope in scopes.items() if self._is_renewed(scope, item)}:
                return renewed
            if _setup_of(item) != setup:
                break
            self._members.add(item)
            self._unstarted[_mark_names(item)][item] = None
        return {}

    def _is_renewed(self, scope: str, item: pytest.Item) -> bool:
        if scope == "module":
            return item.parent is not self._first.parent
        if scope == "package":
            return item.getparent(pytest.Package) is not self._first.getparent(pytest.Package)
        return scope in _PER_ITEM

    def take_with(self, item: pytest.Item, most: int | None) -> list[pytest.Item]:
        """The items to start together with `item`. They must have its marks, since other marks could skip them."""
        alike = self._unstarted[_mark_names(item)]
        alike.pop(item, None)
        marks = list(item.iter_markers())
        taken: list[pytest.Item] = []
        for other in alike:
            if len(taken) == most:
                break
            if list(other.iter_markers()) == marks:
                taken.append(other)
        for other in taken:
            del alike[other]
        return taken

    def put_back(self, item: pytest.Item) -> None:
        """Lets an item that was cancelled start again."""
        self._unstarted[_mark_names(item)][item] = None

    def discard(self, item: pytest.Item) -> None:
        """Keeps an item that pytest has finished with from being started."""
        self._unstarted[_mark_names(item)].pop(item, None)
