"""What a report says about when it was made, and from which code."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from cueline.model.results import Origin
from cueline.project.config import Project
from cueline.support.git import commit_of
from cueline.support.secrets import redact


def utc_text(time: datetime) -> str:
    """Such as `2026-03-01T02:30:00.125Z`."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def origin_of(project: Project, *overrides: Mapping[str, Any], started: datetime | None = None) -> Origin:
    """For a suite that starts now, unless `started` says otherwise. `overrides` are layers of settings."""
    label = next((layer["label"] for layer in reversed((project.settings, *overrides)) if "label" in layer), "")
    return Origin(
        started=utc_text(started or datetime.now(UTC)), commit=commit_of(project.root), label=redact(label) or None
    )
