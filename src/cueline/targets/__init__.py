"""The built-in targets, and the protocols for adding more."""

from cueline.core.errors import TargetError
from cueline.core.targeting import Run, Session, Target
from cueline.targets.activity.target import ActivityTarget
from cueline.targets.azure import AzureTarget
from cueline.targets.function import FunctionTarget
from cueline.targets.openai import OpenAITarget

__all__ = ["ActivityTarget", "AzureTarget", "FunctionTarget", "OpenAITarget", "Run", "Session", "Target", "TargetError"]
