"""The built-in targets, and the protocols for adding more. Each loads on first use."""

from typing import TYPE_CHECKING

from cueline.lazy import lazy_names

if TYPE_CHECKING:
    from cueline.model.target import Listener, Run, Session, Target
    from cueline.model.tools import ToolError
    from cueline.support.errors import TargetError
    from cueline.targets.activity.target import ActivityTarget
    from cueline.targets.app.launcher import App
    from cueline.targets.frameworks.semantic_kernel.kernel_function import KernelFunctionTarget
    from cueline.targets.http.target import HttpTarget
    from cueline.targets.mcp.server import McpServer
    from cueline.targets.models.anthropic_client import AnthropicTarget
    from cueline.targets.models.azure import AzureTarget
    from cueline.targets.models.openai import OpenAITarget
    from cueline.targets.models.tool_loop import ToolLoop
    from cueline.targets.protocols.a2a import A2ATarget
    from cueline.targets.protocols.agui import AgUiTarget
    from cueline.targets.protocols.aisdk import AiSdkTarget
    from cueline.targets.protocols.websocket import WebSocketTarget
    from cueline.targets.python.function import FunctionTarget

__all__ = [
    "A2ATarget",
    "ActivityTarget",
    "AgUiTarget",
    "AiSdkTarget",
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
    "WebSocketTarget",
]

_HOMES = {
    "support.errors": ("TargetError",),
    "model.target": ("Listener", "Run", "Session", "Target"),
    "model.tools": ("ToolError",),
    "targets.activity.target": ("ActivityTarget",),
    "targets.app.launcher": ("App",),
    "targets.models.azure": ("AzureTarget",),
    "targets.http.target": ("HttpTarget",),
    "targets.models.anthropic_client": ("AnthropicTarget",),
    "targets.frameworks.semantic_kernel.kernel_function": ("KernelFunctionTarget",),
    "targets.python.function": ("FunctionTarget",),
    "targets.mcp.server": ("McpServer",),
    "targets.models.tool_loop": ("ToolLoop",),
    "targets.models.openai": ("OpenAITarget",),
    "targets.protocols.a2a": ("A2ATarget",),
    "targets.protocols.agui": ("AgUiTarget",),
    "targets.protocols.aisdk": ("AiSdkTarget",),
    "targets.protocols.websocket": ("WebSocketTarget",),
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any misspelt name.
    __getattr__, __dir__ = lazy_names(globals(), _HOMES)
