"""What every page shares: one file that holds its style, its script and its data, and may load nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup


def page(template: str, scripts: Sequence[str] = (), styles: Sequence[str] = (), **values: Any) -> str:
    """Renders a template that extends `page.html.jinja`. All files are named from this folder.

    The content security policy allows only `page.css`, `theme.js` and the given files, so no `style` attribute.
    """
    style = "".join(map(_asset, ("page.css", *styles)))
    script = "".join(map(_asset, ("js/theme.js", *scripts)))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return _templates().get_template(template).render(values, policy=policy, style=Markup(style), script=Markup(script))


def embedded(value: object) -> Markup:
    """The value as one line of JSON, for a script element."""
    text = msgspec.json.encode(value).decode()
    # With no "<" in it, nothing can end the script element that holds it, or start a comment there.
    return Markup(text.replace("<", "\\u003c"))


@cache
def _templates() -> Environment:
    return Environment(
        loader=FunctionLoader(_asset), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _asset(name: str) -> str:
    return files("cueline.reports.html").joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
