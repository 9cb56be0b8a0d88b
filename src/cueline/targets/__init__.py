"""The built-in targets, and the protocols for adding more. Each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cueline.core.errors import TargetError
    from cueline.core.targeting import Run, Session, Target
    from cueline.core.tools import Tool, ToolError
    from cueline.targets.activity.target import ActivityTarget
    from cueline.targets.azure import AzureTarget
    from cueline.targets.function import FunctionTarget
    from cueline.targets.model import ModelTarget, ToolLoop
    from cueline.targets.openai import OpenAITarget

__all__ = [
    "ActivityTarget",
    "AzureTarget",
    "FunctionTarget",
    "ModelTarget",
    "OpenAITarget",
    "Run",
    "Session",
    "Target",
    "TargetError",
    "Tool",
    "ToolError",
    "ToolLoop",
]

_HOMES = {
    "ActivityTarget": "targets.activity.target",
    "AzureTarget": "targets.azure",
    "FunctionTarget": "targets.function",
    "ModelTarget": "targets.model",
    "OpenAITarget": "targets.openai",
    "Run": "core.targeting",
    "Session": "core.targeting",
    "Target": "core.targeting",
    "TargetError": "core.errors",
    "Tool": "core.tools",
    "ToolError": "core.tools",
    "ToolLoop": "targets.model",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"cueline.{_HOMES[name]}"), name)
