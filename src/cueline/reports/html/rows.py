"""The list of scenarios that the report and the comparison share. A row has one result in each of its columns."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cueline.model.results import ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import FINE, first_problem, full_reason, rate_text
from cueline.reports.html.conversations import View, conversation_view, run_with
from cueline.reports.html.page import embedded, page
from cueline.reports.text import counted, visible
from cueline.reports.usage import seconds

_SCRIPTS = [f"js/{name}.js" for name in ("elements", "text", "search", "address", "turns", "conversation", "list")]
_LONGEST_GIST = 240


class Row(NamedTuple):
    """One scenario, with a result or `None` for each column."""

    key: str
    """Names the row in the page's address."""
    results: Sequence[ScenarioResult | None]
    tone: Outcome
    """Gives the row its colour and sign."""
    groups: Sequence[str]
    """The filter buttons that count this row, once for each time that they are named."""
    traits: Sequence[str] = ()
    """Such as `flaky`. Each has a button that narrows the list."""
    labels: Sequence[str] = ()
    gist: str = ""
    first_shown: Sequence[Outcome] = ()
    """For each column, the outcome of the run to open on. The default is the result's own."""


class Column(NamedTuple):
    """The heading of a column of results."""

    name: str
    note: str


def list_page(template: str, rows: Sequence[Row], columns: Sequence[Column], opened: int, **values: Any) -> str:
    """Renders a template that extends `list.html.jinja`. The first `opened` rows are open."""
    # Repeats and example rows send the same picture many times, so each is stored once and named by its number.
    images: dict[str, int] = {}
    # Conversations are most of the data. Kept apart, a row's are parsed only when it is opened or searched.
    conversations = [embedded(_stored(_conversations(row), images)) for row in rows]
    columns = [Column(*map(visible, column)) for column in columns]
    data = {
        "rows": _stored(list(map(_row_view, rows)), images),
        "columns": [column.name for column in columns],
        "opened": opened,
        "images": list(images),
    }
    traits = [trait for trait in ("flaky", "targets differ") if any(trait in row.traits for row in rows)]
    return page(
        template, _SCRIPTS, columns=columns, traits=traits, data=embedded(data), conversations=conversations, **values
    )


def flakiness(results: Iterable[ScenarioResult | None]) -> list[str]:
    """The trait `flaky` if, in one of the results, some runs passed and others did not."""
    seen = ({run.outcome for run in result.runs} for result in results if result)
    return ["flaky"] if any(Outcome.PASSED in outcomes and outcomes.difference(FINE) for outcomes in seen) else []


def gist(result: ScenarioResult) -> str:
    """Why the result is not a plain pass, if it is not."""
    reason = full_reason(result)
    if not reason and result.runs and result.outcome is not Outcome.PASSED:
        return first_problem(result.runs[run_with(result, result.outcome)], result)
    return reason


def _row_view(row: Row) -> View:
    results = [result for result in row.results if result]
    latest = results[-1]
    warnings = len({warning for result in results for warning in result.warnings})
    flags = {
        "flaky": "flaky" in row.traits,
        "replayed": any(result.replayed for result in results),
        "interrupted": any(result.interrupted for result in results),
        "unreadable": any(result.unreadable for result in results),
        counted(warnings, "warning"): bool(warnings),
    }
    return {
        "key": row.key,
        "name": latest.name,
        "place": f"{latest.file}:{latest.line}",
        "outcome": row.tone.value,
        "groups": row.groups,
        "traits": row.traits,
        "labels": row.labels,
        "tags": list(dict.fromkeys(tag for result in results for tag in result.tags)),
        "flags": [flag for flag, holds in flags.items() if holds],
        "gist": row.gist[:_LONGEST_GIST],
        "cells": [result and _cell(result) for result in row.results],
    }


def _cell(result: ScenarioResult) -> View:
    repeats = result.repeats
    return {
        "outcome": result.outcome.value,
        "duration": seconds(result.duration) if result.runs else "",
        "flaky": bool(flakiness([result])) or None,
        "repeats": repeats
        and {
            "passed": repeats.passed,
            "played": repeats.played,
            "interval": repeats.interval,
            "text": rate_text(repeats) + (", stopping once decided" if repeats.stop_early else ""),
        },
    }


def _conversations(row: Row) -> View:
    columns = [
        result and conversation_view(result, row.first_shown[at] if row.first_shown else result.outcome)
        for at, result in enumerate(row.results)
    ]
    descriptions = [result.description for result in row.results if result]
    return {"description": descriptions[-1], "columns": columns}


def _stored(value: Any, images: dict[str, int]) -> Any:
    """The value with its text made visible. Empty fields are left out, since the size decides how fast a page opens."""
    if isinstance(value, str):
        return visible(value)
    if isinstance(value, list | tuple):
        return [_stored(item, images) for item in value]
    if isinstance(value, dict):
        return {
            key: images.setdefault(visible(item), len(images)) if key == "source" else _stored(item, images)
            for key, item in value.items()
            if item not in (None, "", [], ())
        }
    return value
