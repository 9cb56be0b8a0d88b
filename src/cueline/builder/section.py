"""Some prompts, and the checks that apply to the reply to each of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from cueline.checks.base import BaseCheck
from cueline.checks.groups import AnyOfChecks
from cueline.checks.text.words import ContainsAll, ContainsAny
from cueline.checks.tools.calls import ExpectedCall, FunctionCalls
from cueline.model.scenario import Ask, Expect, Location, Simulate, Step, is_check


@dataclass(slots=True)
class Section:
    """The prompts and checks between two calls of `then`."""

    prompts: list[Ask | Simulate] = field(default_factory=list)
    expects: list[Expect] = field(default_factory=list)
    _alternatives: tuple[ContainsAll, ...] = ()
    _alternatives_at: int = 0
    _calls: tuple[ExpectedCall, ...] = ()
    _calls_at: int = 0

    @property
    def has_check(self) -> bool:
        """A simulation's `until` counts as one."""
        return bool(self.expects) or any(map(is_check, self.prompts))

    def add(self, check: BaseCheck, location: Location) -> None:
        self.expects.append(Expect(check, check.name, check.detail, location))

    def _put(self, index: int, check: BaseCheck) -> None:
        self.expects[index] = Expect(check, check.name, check.detail, self.expects[index].location)

    def add_contains(self, check: ContainsAll, location: Location) -> None:
        self._alternatives, self._alternatives_at = (check,), len(self.expects)
        self.add(check, location)

    def add_alternative(self, check: ContainsAll) -> None:
        """Replaces the last `should_contain` check with one that also accepts this text."""
        if not self._alternatives:
            raise ValueError("or_should_contain has nothing to extend. Call should_contain before it, in this section.")
        self._alternatives += (check,)
        group: BaseCheck = AnyOfChecks(*self._alternatives)
        if all(each.name == check.name for each in self._alternatives):
            texts = [each.items[0] for each in self._alternatives]
            group = ContainsAny(texts, ignore_case=check.ignore_case, literal=check.literal)
        self._put(self._alternatives_at, group)

    def add_call(self, call: ExpectedCall, location: Location) -> None:
        """Adds an expected call. All calls form one check, so that one real call cannot satisfy two of them."""
        self._calls += (call,)
        if len(self._calls) == 1:
            self._calls_at = len(self.expects)
            self.add(FunctionCalls(self._calls), location)
        else:
            self._put(self._calls_at, FunctionCalls(self._calls))

    def copy(self) -> "Section":
        return replace(self, prompts=list(self.prompts), expects=list(self.expects))

    def steps(self) -> Iterator[Step]:
        for prompt in self.prompts:
            yield prompt
            yield from self.expects
