"""Puts the template, the style, the script and the data into one file."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from cueline.model.results import Report
from cueline.reports.html.conversations import scenario_view
from cueline.reports.html.overview import overview
from cueline.reports.text import visible


def render(report: Report) -> str:
    """The whole page. Its content security policy allows only its own style and script."""
    style, script = _asset("page.css"), _asset("conversation.js") + _asset("list.js")
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return _template().render(
        overview=overview(report), policy=policy, style=Markup(style), script=Markup(script), **_data(report)
    )


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(_asset("page.html.jinja"))


def _asset(name: str) -> str:
    return files("cueline.reports.html").joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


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
    runs = [_embedded(scenario.pop("runs")) for scenario in scenarios]
    return {"data": _embedded({"scenarios": scenarios, "images": list(images)}), "runs": runs}


def _embedded(value: object) -> Markup:
    text = msgspec.json.encode(value).decode()
    # With no "<" in it, nothing can end the script element that holds it, or start a comment there.
    return Markup(text.replace("<", "\\u003c"))
