"""Joins reports into one, and refuses where the whole would count a result twice or lack some."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from cueline.model.results import Origin, Price, Report, RunKey, ScenarioResult
from cueline.support.errors import UsageError

Parts = Sequence[tuple[str, Report]]
"""Each report with the name of its file."""

_MOST_NAMED = 10


def merge(parts: Parts) -> Report:
    """Joins the reports. Raises `UsageError` if a result comes twice or a shard is missing."""
    _require_every_shard(parts)
    sources: dict[RunKey, str] = {}
    results: list[ScenarioResult] = []
    for name, report in parts:
        for result in report.scenarios:
            if (key := RunKey.of(result)) not in sources:
                sources[key] = name
                results.append(result)
            # Every shard, and every target's run, meets the same unreadable file.
            elif not (result.unreadable and name != sources[key]):
                raise UsageError(
                    f"'{result.id}' has a result for the target '{result.target}' in {sources[key]} and again in "
                    f"{name}. Leave one out, or set two runs side by side with 'cueline compare'."
                )
    if len(parts) > 1:
        results.sort(key=lambda result: (result.file.split("/"), result.line))
    return Report.of(results, sum(report.duration for _, report in parts), _prices(parts), **_origin(parts))


def _origin(parts: Parts) -> Origin:
    """The earliest start. A commit or a label is kept unless the parts give different ones."""
    reports = [report for _, report in parts]
    commits, labels = {each.commit for each in reports} - {None}, {each.label for each in reports} - {None}
    return Origin(
        started=min((each.started for each in reports if each.started), key=datetime.fromisoformat, default=None),
        commit=commits.pop() if len(commits) == 1 else None,
        label=labels.pop() if len(labels) == 1 else None,
    )


def _require_every_shard(parts: Parts) -> None:
    shards = [(name, report.shard) for name, report in parts if report.shard]
    if not shards:
        return
    first_name, first = shards[0]
    names: dict[int, str] = {}
    for name, shard in shards:
        label = f"shard {shard.index}/{shard.count}"
        if not 1 <= shard.index <= shard.count:
            raise UsageError(f"{name} claims to be {label}, and there is none such. Run that shard again.")
        if (shard.suite, shard.count) != (first.suite, first.count):
            how = "suites" if shard.suite != first.suite else f"splits, into {first.count} and {shard.count}"
            raise UsageError(
                f"{first_name} and {name} are shards of different {how}. "
                "Run every shard on the same files, with the same selection and number of shards."
            )
        if shard.index in names:
            raise UsageError(
                f"{label} is given twice: {names[shard.index]} and {name}. "
                "Leave one out. With several targets, merge the shards of each first."
            )
        names[shard.index] = name
    if lacking := first.count - len(names):
        missing = (f"{index}/{first.count}" for index in range(1, first.count + 1) if index not in names)
        which = ", ".join(islice(missing, _MOST_NAMED)) + (" and more" if lacking > _MOST_NAMED else "")
        which = f"shard {which} is" if lacking == 1 else f"shards {which} are"
        raise UsageError(f"{which} missing. Name the results of all {first.count} shards.")


def _prices(parts: Parts) -> dict[str, Price]:
    """A name with two prices gets none, so its cost shows as unknown and not as a wrong sum."""
    prices: dict[str, set[Price]] = {}
    for _, report in parts:
        for name, price in report.prices.items():
            prices.setdefault(name, set()).add(price)
    return {name: given.pop() for name, given in prices.items() if len(given) == 1}
