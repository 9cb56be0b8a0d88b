"""Turns the object that a user has into a target."""

import inspect
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from copy import deepcopy
from dataclasses import replace
from typing import Any, cast

from cueline.model.target import BuiltInTarget, Run, Session, Target, capabilities_of, is_stateful, takes_messages
from cueline.support.errors import UsageError
from cueline.targets.frameworks import adapted
from cueline.targets.lifetime import Wrapper
from cueline.targets.python.function import FunctionTarget


def as_target(obj: object, *, stateful: bool = False) -> Target:
    """Returns a target for a function, a framework's agent or model, or an object with a `session` method."""
    if isinstance(obj, type):
        raise UsageError(f"{obj.__name__} is a class. Give an instance of it, or a function.")
    target = adapted(obj)
    # `session` must be a method: an agent may keep a database's session factory under this name.
    if target is None and inspect.isroutine(getattr(obj, "session", None)):
        target = cast(Target, obj)
    if target is not None:
        return Configured(target, stateful=True) if stateful else target
    if callable(obj):
        return FunctionTarget(obj, stateful=stateful)
    raise UsageError(
        f"a value of type {type(obj).__name__} cannot be asked for a reply. "
        "Give a function that takes 'messages', an agent or model of a known framework, "
        "or an object with a 'session' method."
    )


class Configured(Wrapper, BuiltInTarget):
    """Adds the config's `stateful` and `options` to a target that was made elsewhere."""

    def __init__(self, target: Target, *, stateful: bool = False, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(target)
        self._target = target
        self._options = dict(options or {})
        self.stateful = stateful or is_stateful(target)
        self.takes_messages = takes_messages(target)

    @property
    def model_identity(self) -> object:
        inner = getattr(self._target, "model_identity", None)
        return None if inner is None else [inner, self._options]

    def options_for_schema(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        wanted: dict[str, Any] = getattr(self._target, "options_for_schema", lambda _: {})(schema)
        return {key: value for key, value in wanted.items() if key not in self._options}

    def _tool_names(self, run: Run) -> frozenset[str] | None:
        return capabilities_of(self._target, replace(run, options=self._options | run.options)).tools

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        run.options = deepcopy(self._options) | run.options
        if self.stateful and not is_stateful(self._target):
            run.retries = 0  # The target does not know that it is stateful, so it would send a request twice.
        return self._target.session(run)
