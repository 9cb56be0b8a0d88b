"""The lowest supported version of each framework and SDK. docs/versions.md says how each was tested."""

import re
from importlib.metadata import PackageNotFoundError, version

from cueline.support.errors import UsageError

LOWEST = {
    "pydantic_ai": {"pydantic-ai-slim": "2.78"},
    "langchain_core": {"langchain-core": "1.0"},
    "langgraph": {"langgraph": "1.0", "langchain-core": "1.0"},
    "agents": {"openai-agents": "0.15"},
    "agent_framework": {"agent-framework-core": "1.1"},
    "semantic_kernel": {"semantic-kernel": "1.36"},
    "google.adk": {"google-adk": "2.17"},
    "openai": {"openai": "1.66.2"},
    "anthropic": {"anthropic": "0.49"},
}
"""By top-level package, the distributions that its adapter needs."""


def require_supported(package: str) -> None:
    """Raises `UsageError` if the installed version is too old. Such a version can give wrong replies with no error."""
    for name, lowest in LOWEST[package].items():
        try:
            installed = version(name)
        except PackageNotFoundError:
            # A copy that was not installed, such as a checkout, has no version to compare.
            continue
        # A build without a version of its own is often called 0.0.0.
        if any(release := _release(installed)) and release < _release(lowest):
            raise UsageError(
                f"cueline needs {name} {lowest} or later, and {installed} is installed. "
                f'Upgrade it with: pip install "{name}>={lowest}"'
            )


def _release(text: str) -> tuple[int, ...]:
    found = re.match(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?", text)
    return tuple(int(each or 0) for each in found.groups()) if found else ()
