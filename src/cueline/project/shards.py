"""Splits a suite among machines."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import TypeVar

from cueline.model.results import Shard
from cueline.support.errors import UsageError

T = TypeVar("T")


def take_shard(items: Sequence[T], ids: Sequence[str], written: str) -> tuple[list[T], Shard]:
    """The items of the shard `I/N`. They are assigned in the order of their ids, so every machine agrees."""
    index, count = _read_shard(written)
    own = sorted(sorted(range(len(ids)), key=ids.__getitem__)[index - 1 :: count])
    suite = sha256("\n".join(sorted(ids)).encode("utf-8", "replace")).hexdigest()[:16]
    return [items[place] for place in own], Shard(index, count, suite)


class StreamedShard:
    """The shard `I/N` of ids that arrive one by one, in the same order on every machine."""

    def __init__(self, written: str) -> None:
        self._index, self._count = _read_shard(written)
        self._seen = 0
        self._hash = sha256()

    def takes(self, id: str) -> bool:
        """Whether the next id belongs to this shard. Call it once for each."""
        self._hash.update(f"{id}\n".encode("utf-8", "replace"))
        self._seen += 1
        return (self._seen - self._index) % self._count == 0

    def shard(self) -> Shard:
        """Its description, once all ids have arrived."""
        return Shard(self._index, self._count, self._hash.hexdigest()[:16])


def _read_shard(written: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", written)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"a shard is I/N, with I from 1 to N, such as 1/4, not '{written}'.")
    return int(found[1]), int(found[2])
