"""The built-in targets, and the protocols for adding more. Each loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cueline.core.errors import TargetError
    from cueline.core.targeting import Listener, Run, Session, Target
    from cueline.core.tools import ToolError
    from cueline.targets.activity.target import ActivityTarget
    from cueline.targets.app import App
    from cueline.targets.azure import AzureTarget
    from cueline.targets.endpoint import HttpTarget
    from cueline.targets.frameworks.anthropic_client import AnthropicTarget
    from cueline.targets.frameworks.semantic_kernel import KernelFunctionTarget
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
    "ActivityTarget": "targets.activity.target",
    "App": "targets.app",
    "McpServer": "targets.mcp",
    "HttpTarget": "targets.endpoint",
    "AnthropicTarget": "targets.frameworks.anthropic_client",
    "KernelFunctionTarget": "targets.frameworks.semantic_kernel",
    "AzureTarget": "targets.azure",
    "FunctionTarget": "targets.function",
    "Listener": "core.targeting",
    "OpenAITarget": "targets.openai",
    "Run": "core.targeting",
    "Session": "core.targeting",
    "Target": "core.targeting",
    "TargetError": "core.errors",
    "ToolError": "core.tools",
    "ToolLoop": "targets.model",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"cueline.{_HOMES[name]}"), name)
