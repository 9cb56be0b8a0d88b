"""The pytest plugin's entry. Every pytest run loads it, so it must work with any version of pytest."""

import pytest

__all__: list[str] = []


def _is_supported() -> bool:
    """Whether this is pytest 7.0 and pluggy 1.2 or later, judged by the features that they added."""
    try:
        pytest.hookimpl(wrapper=True)
    except TypeError:
        return False
    return hasattr(pytest, "StashKey")


pytest_plugins = [f"{__name__}.hooks" if _is_supported() else f"{__name__}.outdated"]
