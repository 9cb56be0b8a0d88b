"""Converts each message of a conversation once, and not again on every turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeVar

from msgspec import to_builtins

from cueline.model.messages import Message
from cueline.targets.models.openai_messages import numbered_ids, to_dicts

T = TypeVar("T")


class History:
    """The messages of one session, with the forms that they were already converted to."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._forms: dict[object, tuple[int, list[Any], Iterator[str]]] = {}

    def update(self, messages: list[Message]) -> Self:
        """Sets the whole conversation. If an earlier message has changed, everything is converted again."""
        if messages[: len(self.messages)] != self.messages:
            self._forms.clear()
        self.messages = messages
        return self

    def converted(self, convert: Callable[[Sequence[Message], Iterator[str]], Iterable[T]]) -> list[T]:
        """`convert` gets the new messages, and ids for calls that have none. Do not change the items: they are kept."""
        done, items, spare_ids = self._forms.get(convert) or (0, [], numbered_ids())
        items.extend(list(convert(self.messages[done:], spare_ids)))
        self._forms[convert] = len(self.messages), items, spare_ids
        return items.copy()

    def copied(self, convert: Callable[[Sequence[Message], Iterator[str]], Iterable[Any]] = to_dicts) -> list[Any]:
        """A deep copy of the converted JSON data, for the user's code, which may change it."""
        return to_builtins(self.converted(convert), enc_hook=str.__str__)  # type: ignore[no-any-return]
