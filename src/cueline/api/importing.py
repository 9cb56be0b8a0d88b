"""Imports logs and ADK's eval sets: one new scenario file for each conversation."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from cueline.formats.logs import adk
from cueline.formats.logs.conversion import Conversion
from cueline.formats.logs.rows import Log, id_of, name_of
from cueline.formats.logs.turns import BadRow
from cueline.formats.logs.values import Value
from cueline.formats.paths import writable_name
from cueline.model.scenario import Location
from cueline.support.disk import create_file, require_writable_folder
from cueline.support.errors import Problem, ScenarioError
from cueline.support.limits import OverLimit, too_deep
from cueline.support.secrets import protect_environment, redact

_LONGEST_NAME_IN_BYTES = 120
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.I)


@dataclass(frozen=True, slots=True)
class Imported:
    """A file that was written."""

    path: Path
    source: Location
    left_out: tuple[str, ...]


class _Found(NamedTuple):
    """A conversation, not yet read."""

    id: str | None
    place: str
    """Stands for the id where there is none, such as `line 3`."""
    line: int
    write: Callable[[Conversion], str]


class Importer:
    """Writes into one folder, and never over a file."""

    def __init__(self, folder: Path, ids: Collection[str] = (), messages: str | None = None) -> None:
        """With `ids`, only those conversations are imported. `messages` finds them in a row, in JMESPath."""
        self._folder, self._ids, self._expression = folder, frozenset(ids), messages
        self._stems: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self.missing_ids = dict.fromkeys(ids)
        self.unreadable_files = 0

    def run(self, paths: Sequence[Path]) -> Iterator[Imported | Problem]:
        """Gives each file as it is written, and each conversation or file that could not be imported."""
        protect_environment()
        for path in dict.fromkeys(paths):
            try:
                yield from self._import(Log(path, writable_name(str(path)), self._expression), path)
            except ScenarioError as error:
                self.unreadable_files += 1
                yield from error.problems

    def _import(self, log: Log, path: Path) -> Iterator[Imported | Problem]:
        stem, is_empty = writable_name(path.name).partition(".")[0], True
        for found in _conversations(log, is_plain=self._expression is None):
            is_empty, name = False, found.id or f"{stem} {found.place}".strip()
            if self._ids and not (picked := self._ids & {found.id or found.place, name}):
                continue
            for id in picked if self._ids else ():
                self.missing_ids.pop(id, None)
            source, conversion = Location(log.file, found.line), Conversion(name)
            try:
                yield Imported(self._create(name, found.write(conversion)), source, tuple(conversion.left_out))
            except (BadRow, OverLimit, RecursionError) as error:
                cause = too_deep("this row") if isinstance(error, RecursionError) else error
                yield Problem(log.file, found.line, redact(f"'{name}' was not imported: {cause}"))
        if is_empty:
            raise ScenarioError(Problem(log.file, 1, "this file has no conversation. Write one in each row."))

    def _create(self, name: str, text: str) -> Path:
        require_writable_folder(self._folder)
        path = self._folder / f"{self._new_stem(name)}.cue.md"
        try:
            create_file(path, text)
        except FileExistsError:
            raise BadRow(f"{path} exists already. Remove it, or name another folder.") from None
        except OSError as error:
            raise BadRow(f"{path} cannot be written: {error.strerror}. Name another folder.") from None
        return path

    def _new_stem(self, name: str) -> str:
        """Letters, digits and dashes, and unlike the earlier ones even where letter case does not count."""
        stem = re.sub(r"[^\w-]+", "-", redact(name)).encode()[:_LONGEST_NAME_IN_BYTES].decode(errors="ignore")
        if not (stem := stem.strip("-_")) or _RESERVED_ON_WINDOWS.fullmatch(stem):
            stem = f"conversation-{stem}".rstrip("-")
        numbered = ((at, stem if at == 1 else f"{stem}-{at}") for at in count(self._repeats[stem] + 1))
        self._repeats[stem], free = next(each for each in numbered if each[1].casefold() not in self._stems)
        self._stems.add(free.casefold())
        return free


def _conversations(log: Log, *, is_plain: bool) -> Iterator[_Found]:
    """Only a plain file, one with no expression for its messages, may be ADK's."""
    queries: list[Value] = []
    for value in log:
        # The items of an old test file are the turns of one conversation, so a bad one must stop the whole.
        if queries or (is_plain and value.item == 1 and adk.is_query(value.data)):
            queries.append(value)
        elif is_plain and (cases := adk.cases_in(value.data)) is not None:
            for number, case in enumerate(cases, 1):
                place = name_of(value) if len(cases) == 1 else f"case {number}"
                yield _Found(adk.id_of(case), place, value.line, partial(_write_case, case))
        else:
            yield _Found(id_of(value), name_of(value), value.line, partial(_write_row, log, value))
    if bad := next((value for value in queries if value.problem), None):
        yield _Found(None, "", bad.line, partial(_write_row, log, bad))
    elif queries:
        yield _Found(None, "", queries[0].line, partial(_write_case, {"data": [value.data for value in queries]}))


def _write_case(case: Any, conversion: Conversion) -> str:
    return conversion.of_case(adk.read_case(case))


def _write_row(log: Log, value: Value, conversion: Conversion) -> str:
    if (row := log.row(value)).problem:
        raise BadRow(row.problem)
    return conversion.of_row(row)
