"""Checks one value, or one model, against a pattern."""

from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from cueline.api.loop import block_on
from cueline.api.warnings import warn_caller
from cueline.checks.activity.assertions import activity_pattern
from cueline.checks.activity.fields import Operator
from cueline.checks.activity.patterns import NO_CONVERSATION, Match, Pattern, read_pattern
from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import is_rule
from cueline.checks.prohibitions import operand_warnings
from cueline.m365.models import as_data, is_sdk_activity
from cueline.model.verdict import Outcome, Verdict
from cueline.support.calling.faults import as_fault
from cueline.support.errors import CheckFailed, NotChecked
from cueline.support.secrets import redact

__tracebackhide__ = True
T = TypeVar("T")


class FieldAssertionType(StrEnum):
    """An operator that compares a field with an expected value."""

    EQUALS = "EQUALS"
    NOT_EQUALS = "NOT_EQUALS"
    GREATER_THAN = "GREATER_THAN"
    LESS_THAN = "LESS_THAN"
    CONTAINS = "CONTAINS"
    NOT_CONTAINS = "NOT_CONTAINS"
    RE_MATCH = "RE_MATCH"
    IN = "IN"
    NOT_IN = "NOT_IN"


@dataclass(frozen=True, slots=True)
class AssertionErrorData:
    """The first place at which a value did not match."""

    field_path: str
    actual_value: Any
    assertion: Any
    assertion_type: FieldAssertionType | str
    reason: str

    def __str__(self) -> str:
        return self.reason


class Checked(NamedTuple, Generic[T]):
    """The pair `(passes, error)`. It is true only if the check passed."""

    passes: bool
    error: T | None = None

    def __bool__(self) -> bool:
        # Any plain pair is true, so `assert check(...)` would always hold.
        return self.passes


Detailed = Checked[AssertionErrorData]


def evaluated(matching: Coroutine[Any, Any, T]) -> T:

    async def guarded() -> T:
        try:
            return await matching
        except BaseException as error:
            raise NotChecked(redact(f"the check could not be evaluated: {as_fault(error).message}")) from error

    return block_on(guarded())


def decided(verdict: Verdict, checks: Sequence[BaseCheck] = ()) -> bool:
    """Raises `NotChecked` for an error or unsure, since `assert not` would turn a `False` into a pass."""
    if verdict.outcome not in (Outcome.PASSED, Outcome.FAILED):
        raise NotChecked(redact(f"{verdict.outcome}: {verdict.reason}"))
    if verdict.passed:
        warn_caller([*verdict.warnings, *(each for check in checks for each in operand_warnings(check, None))])
    return verdict.passed


def model_pattern(spec: Any, *, for_activities: bool) -> Pattern:
    """Reads a pattern. With `for_activities`, it refuses a field that activities do not have."""
    if (data := as_data(spec, pattern=True)) in (None, {}):
        raise ValueError('the pattern is empty, so it checks nothing. Write one such as {"type": "message"}.')
    return activity_pattern(data) if for_activities and isinstance(data, dict) else read_pattern(data)


def _detailed(pattern: Pattern, matching: Coroutine[Any, Any, Match]) -> Detailed:
    found = evaluated(matching)
    if decided(found.verdict, pattern.checks):
        return Checked(True)
    at = found.mismatch
    assert at is not None
    operator = FieldAssertionType.__members__.get(at.operator.upper(), at.operator)
    return Checked(False, AssertionErrorData(at.path, at.actual, at.operand, operator, redact(found.verdict.reason)))


def _require(result: Detailed) -> None:
    if not result[0]:
        raise CheckFailed(str(result[1]))


def check_field_verbose(
    actual_value: Any, assertion: Any, assertion_type: str | None = None, *, field_path: str = ""
) -> Detailed:
    """`assertion` is a pattern such as `["IN", [1, 3]]`, or else the operand of `assertion_type`."""
    # The package's description has the path in third place. A misspelt operator must not be taken for one.
    if assertion_type is not None and not (assertion_type.isupper() or is_rule([assertion_type])):
        return check_field_verbose(actual_value, assertion, field_path=assertion_type)
    spec = as_data(assertion, pattern=True)
    pattern = read_pattern(spec if assertion_type is None else Operator([str(assertion_type), spec]))
    context = NO_CONVERSATION.at(field_path) if field_path else NO_CONVERSATION
    return _detailed(pattern, pattern.match_field(as_data(actual_value), context))


def check_field(actual_value: Any, assertion: Any, assertion_type: str | None = None) -> bool:
    """Returns whether a value matches `assertion`, which is a pattern or the operand of `assertion_type`."""
    if assertion_type is not None:
        return check_field_verbose(actual_value, {"assertion_type": assertion_type, "assertion": assertion})[0]
    return check_field_verbose(actual_value, assertion)[0]


def assert_field(actual_value: Any, assertion: Any, assertion_type: str | None = None, *, field_path: str = "") -> None:
    """Like `check_field_verbose`, but raises an `AssertionError` if the value does not match."""
    _require(check_field_verbose(actual_value, assertion, assertion_type, field_path=field_path))


def check_model_verbose(actual: Any, baseline: Any) -> Detailed:
    """Returns whether `actual` matches the pattern `baseline` and, if not, the first mismatch."""
    pattern = model_pattern(baseline, for_activities=is_sdk_activity(actual))
    return _detailed(pattern, pattern.match(as_data(actual), NO_CONVERSATION))


def check_model(actual: Any, baseline: Any) -> bool:
    """Returns whether `actual` matches the pattern `baseline`."""
    return check_model_verbose(actual, baseline)[0]


def assert_model(model: Any, assertion: Any) -> None:
    """Raises an `AssertionError` unless `model` matches the pattern `assertion`."""
    _require(check_model_verbose(model, assertion))


def check_activity_verbose(activity: Any, assertion: Any) -> Detailed:
    """Like `check_model_verbose`, but the pattern may name only the fields of an activity."""
    pattern = model_pattern(assertion, for_activities=True)
    return _detailed(pattern, pattern.match(as_data(activity), NO_CONVERSATION))


def check_activity(activity: Any, assertion: Any) -> bool:
    """Returns whether `activity` matches the pattern `assertion`."""
    return check_activity_verbose(activity, assertion)[0]
