"""Recognises the objects of agent frameworks by where their classes come from, so that none is imported for it."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from cueline.model.target import Target

Adapter = Callable[[object], Target | None]

_ADAPTERS = {
    "pydantic_ai": "frameworks.pydantic_ai",
    "langgraph": "frameworks.langgraph",
    "langchain_core": "frameworks.langchain",
    "agents": "frameworks.openai_agents",
    "agent_framework": "frameworks.agent_framework",
    "semantic_kernel": "frameworks.semantic_kernel.adapter",
    "google.adk": "frameworks.adk.adapter",
    "openai": "models.openai_client",
    "anthropic": "models.anthropic_client",
}
"""A top-level package, and our module whose `adapt` gives a target for its objects, or `None`."""


def adapted(obj: object) -> Target | None:
    """Returns a target for an object of a known framework, or `None` for any other object."""
    for package in dict.fromkeys(_package_of(kind) for kind in type(obj).__mro__):
        if (adapt := _adapter(package)) and (target := adapt(obj)) is not None:
            return target
    return None


def _package_of(kind: type) -> str:
    """Many unrelated packages share the namespace `google`."""
    return "google.adk" if kind.__module__.startswith("google.adk.") else kind.__module__.partition(".")[0]


@cache
def _adapter(package: str) -> Adapter | None:
    if package in ("builtins", "cueline", "abc", "typing", "functools"):
        return None
    # A user's own package may well be called `agents`.
    if package in _ADAPTERS and (package != "agents" or hasattr(import_module(package), "Runner")):
        from cueline.targets.versions import require_supported

        require_supported(package)
        return import_module(f"cueline.targets.{_ADAPTERS[package]}").adapt  # type: ignore[no-any-return]
    from importlib.metadata import entry_points

    return next((point.load() for point in entry_points(group="cueline.targets", name=package)), None)
