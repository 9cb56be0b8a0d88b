"""Imports what the `m365` extra installs."""

from importlib import import_module
from typing import Any

from cueline.support.errors import missing_extra


def require(module: str, feature: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_extra(feature, "m365") from error
