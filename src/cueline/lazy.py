"""Lets a package import each public name on first use. Every pytest run imports this, so it imports next to nothing."""

from importlib import import_module

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def lazy_names(
    package: "dict[str, Any]", homes: dict[str, tuple[str, ...]]
) -> "tuple[Callable[[str], object], Callable[[], list[str]]]":
    """`__getattr__` and `__dir__` for the package with these globals. `homes` has the names in each of our modules."""

    def get(name: str) -> object:
        for module, names in homes.items():
            if name in names:
                package[name] = getattr(import_module(f"cueline.{module}"), name)
                return package[name]
        raise AttributeError(f"module '{package['__name__']}' has no attribute '{name}'")

    return get, lambda: list(package["__all__"])
