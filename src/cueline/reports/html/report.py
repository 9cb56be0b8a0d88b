"""The page for the results of a suite."""

from typing import Any

from cueline.model.results import Report
from cueline.reports.html.conversations import scenario_view
from cueline.reports.html.overview import overview
from cueline.reports.html.page import embedded, page
from cueline.reports.text import visible


def render(report: Report) -> str:
    """The whole page."""
    return page("report.html.jinja", ["js/conversation.js", "js/list.js"], overview=overview(report), **_data(report))


def _data(report: Report) -> dict[str, Any]:
    # Repeats and example rows send the same picture many times, so each is stored once and named by its number.
    images: dict[str, int] = {}

    def stored(value: Any) -> Any:
        if isinstance(value, str):
            return visible(value)
        if isinstance(value, list | tuple):
            return [stored(item) for item in value]
        if isinstance(value, dict):
            return {
                key: images.setdefault(visible(item), len(images)) if key == "source" else stored(item)
                for key, item in value.items()
                if item is not None
            }
        return value

    worst_first = sorted(report.scenarios, key=lambda result: result.outcome.rank)
    scenarios = [stored(scenario_view(result)) for result in worst_first]
    # Runs are most of the data. Kept apart, a scenario's are parsed only when it is opened or searched.
    runs = [embedded(scenario.pop("runs")) for scenario in scenarios]
    return {"data": embedded({"scenarios": scenarios, "images": list(images)}), "runs": runs}
