"""The built-in targets, and the protocols for adding more. Each loads on first use."""

from typing import TYPE_CHECKING

from cueline.lazy import lazy_names

if TYPE_CHECKING:
    from cueline.core.errors import TargetError
    from cueline.core.targeting import Listener, Run, Session, Target
    from cueline.core.tools import ToolError
    from cueline.targets.activity.target import ActivityTarget
    from cueline.targets.app import App
    from cueline.targets.azure import AzureTarget
    from cueline.targets.endpoint import HttpTarget
    from cueline.targets.frameworks.anthropic_client import AnthropicTarget
    from cueline.targets.frameworks.kernel_function import KernelFunctionTarget
    from cueline.targets.function import FunctionTarget
    from cueline.targets.mcp import McpServer
    from cueline.targets.model import ToolLoop
    from cueline.targets.openai import OpenAITarget

__all__ = [
    "ActivityTarget",
    "AnthropicTarget",
    "App",
    "AzureTarget",
    "FunctionTarget",
    "HttpTarget",
    "KernelFunctionTarget",
    "Listener",
    "McpServer",
    "OpenAITarget",
    "Run",
    "Session",
    "Target",
    "TargetError",
    "ToolError",
    "ToolLoop",
]

_HOMES = {
    "core.errors": ("TargetError",),
    "core.targeting": ("Listener", "Run", "Session", "Target"),
    "core.tools": ("ToolError",),
    "targets.activity.target": ("ActivityTarget",),
    "targets.app": ("App",),
    "targets.azure": ("AzureTarget",),
    "targets.endpoint": ("HttpTarget",),
    "targets.frameworks.anthropic_client": ("AnthropicTarget",),
    "targets.frameworks.kernel_function": ("KernelFunctionTarget",),
    "targets.function": ("FunctionTarget",),
    "targets.mcp": ("McpServer",),
    "targets.model": ("ToolLoop",),
    "targets.openai": ("OpenAITarget",),
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any misspelt name.
    __getattr__, __dir__ = lazy_names(globals(), _HOMES)
