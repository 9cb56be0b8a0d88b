"""The JSON report, which is the `Report` as it stands."""

import msgspec

from cueline.core.results import Report


def render(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=2).decode() + "\n"
