"""The JSON report, which is a `Report`, or any other struct, as it stands."""

import msgspec
from msgspec import Struct


def render(report: Struct) -> str:
    """The struct as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(report), indent=2).decode() + "\n"
