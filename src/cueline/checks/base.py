"""What all checks share, and the wrapper that gives a user's function or object the same shape."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from cueline.checks.values import incomplete_trace, no_text, searched_text
from cueline.model.check import Check, Context
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict, holds
from cueline.support.calling.calls import timed
from cueline.support.calling.faults import as_fault
from cueline.support.calling.threads import call
from cueline.support.plain import json_text

if TYPE_CHECKING:
    from cueline.checks.registry import CheckType

Body = Literal["items", "text", "json", "number", "none", "tool", "tools"]
"""`tool` is a tool's name or JSON; `tools` is several names or JSON."""


class Part(NamedTuple):
    """A check, or a check inside it, with what its place there means."""

    check: "BaseCheck"
    forbidden: bool
    """A match of it counts against the agent."""
    literal: bool


# Not an `ABC`, which would make each `isinstance` several times slower. mypy still enforces the abstract methods.
class BaseCheck:
    """The base of all checks. A subclass's docstring is its entry in the reference of checks."""

    names: ClassVar[tuple[str, ...]] = ()
    """The canonical name, then its aliases."""
    body: ClassVar[Body] = "text"
    """How the Markdown reader turns the text under the heading into operands."""

    detail: str = ""
    ignore_case: bool = False
    literal: bool = False
    parts: Sequence["BaseCheck"] = ()
    negated_parts: Sequence["BaseCheck"] = ()
    """Those of `parts` that must not match."""
    items: Sequence[Any] = ()
    """The values that it looks for."""
    made_from: "tuple[CheckType, Sequence[Any]] | None" = None
    """Its type and operands, if it was made by name, so that it can be written to a file again."""
    is_about_calls: ClassVar[bool] = False
    trace_scope: str | None = None
    """`turn` or `conversation` if it reads tool calls or tokens, which are then waited for if they come in a trace."""
    needs_first_state: ClassVar[bool] = False
    """Whether it compares with `Context.first_state`, which is observed only on demand."""

    @abstractmethod
    async def __call__(self, value: Any, context: Context) -> Verdict: ...

    @property
    def name(self) -> str:
        """The canonical name with its modifiers, as results show it."""
        return (self.names or (type(self).__name__,))[0] + " IgnoreCase" * self.ignore_case + " Literal" * self.literal

    @cached_property
    def all_parts(self) -> list[Part]:
        """The check itself, and every check inside it at any depth."""
        # A loop, since JSON at the nesting limit would overflow the stack.
        found, waiting = [], [Part(self, False, self.literal)]
        while waiting:
            found.append(outer := waiting.pop())
            for part in reversed(outer.check.parts):
                negated = any(part is each for each in outer.check.negated_parts)
                waiting.append(Part(part, outer.forbidden != negated, outer.literal or part.literal))
        return found

    @property
    def compares_states(self) -> bool:
        """Whether it or any of its parts needs the state before the first turn."""
        return any(part.check.needs_first_state for part in self.all_parts) if self.parts else self.needs_first_state

    @property
    def forbids_calls(self) -> bool:
        """Whether any part of it passes by finding no call of a tool."""
        return any(part.forbidden and part.check.is_about_calls for part in self.all_parts)

    @property
    def uses_judge(self) -> bool:
        """Whether it or any of its parts asks the judge."""
        return bool(self.parts) and any(part.check.uses_judge for part in self.all_parts if not part.check.parts)

    @property
    def expects_status(self) -> bool:
        """Whether it says which HTTP status the agent must give, so that an error status is no `error`."""
        return False

    def for_prohibition(self) -> "BaseCheck":
        """The check that holds if any piece of this one does. `Not` forbids that, not just the whole."""
        return self

    def __repr__(self) -> str:
        return f"{self.name}({self.detail})"


class UserCheck(BaseCheck):
    """A function, or an object with `__call__`, that gets the value, any operands, and the context if it asks."""

    def __init__(self, function: Callable[..., Any], *operands: Any, name: str | None = None) -> None:
        self._function = function
        self._operands = operands
        self._name = name or getattr(function, "__name__", type(function).__name__)
        self.items = operands
        self.detail = ", ".join(each if isinstance(each, str) else json_text(each) for each in operands)
        signature = inspect.signature(function)
        parameters = list(signature.parameters.values())
        self._context_name = next((each.name for each in parameters[1:] if is_context_parameter(each)), None)
        try:
            signature.bind(None, *operands, **self._with_context(None))
        except TypeError as error:
            raise TypeError(
                f"{self._name}{signature} cannot take the value and {len(operands)} operand(s): {error}."
            ) from None
        self._wants_text = parameters[0].name == "text" or parameters[0].annotation in (str, "str")
        if self._context_name or not self._wants_text:
            self.trace_scope = "conversation" if self._context_name else "turn"

    @property
    def name(self) -> str:
        return self._name

    def _with_context(self, context: Context | None) -> dict[str, Any]:
        return {self._context_name: context} if self._context_name else {}

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if self._wants_text and (value := searched_text(value, context)) is None:
            return no_text(context)
        # Nothing says what a user's check makes of a call that is missing.
        if (self._context_name or isinstance(value, Reply)) and (gap := incomplete_trace(self.trace_scope, context)):
            return Verdict(Outcome.ERROR, gap)
        try:
            async with timed("the check"):
                answer = await call(self._function, value, *self._operands, **self._with_context(context))
        except BaseException as error:
            return Verdict(Outcome.ERROR, f"{self.name} could not be evaluated: {as_fault(error).message}")
        if isinstance(answer, Verdict):
            return answer
        if isinstance(answer, bool):
            return holds(answer, f"{self.name} returned True", f"{self.name} returned False")
        return Verdict(Outcome.ERROR, f"{self.name} returned {answer!r}. A check returns True, False or a Verdict.")


def is_context_parameter(parameter: inspect.Parameter) -> bool:
    """Whether a user's check asks for the `Context` with this parameter."""
    return parameter.name in ("context", "_context", "ctx") or parameter.annotation in (Context, "Context")


def as_check(check: Check | Callable[..., Any]) -> BaseCheck:
    """A built-in check as it is, and a user's function or object in a wrapper."""
    if isinstance(check, BaseCheck):
        return check
    if isinstance(check, type):
        raise TypeError(f"{check.__name__} is a class. Pass an instance: {check.__name__}(...).")
    if not callable(check):
        raise TypeError(f"{check!r} is not a check. Pass one from cueline.checks, or a function.")
    return UserCheck(check)


def name_of(check: Check) -> str:
    return as_check(check).name


def detail_of(check: Check) -> str:
    return as_check(check).detail


def uses_judge(check: Check) -> bool:
    return isinstance(check, BaseCheck) and check.uses_judge
