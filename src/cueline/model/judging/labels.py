"""The user's own verdicts, which are used in place of the judge."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from cueline.model.judging.judge import Question
from cueline.model.verdict import Outcome, Verdict
from cueline.support.disk import with_plain_line_ends
from cueline.support.plain import clean_text, plain
from cueline.support.secrets import MASK


class LabelKey(NamedTuple):
    """What must be the same for a label to answer a question."""

    kind: str
    criterion: str
    reply: str
    prompt: str
    tool_calls: str

    @classmethod
    def of(cls, question: Question) -> "LabelKey":
        """Leaves out the ids of calls and the order of JSON keys, which may be new in every run."""
        calls = [
            [call.name, call.arguments, *([call.result] if call.has_result else [])] for call in question.tool_calls
        ]
        return cls(
            question.kind,
            "" if question.kind == "grounded" else _trimmed(question.criterion),
            _trimmed(question.reply),
            _trimmed(question.prompt),
            json.dumps(plain(calls), ensure_ascii=False, sort_keys=True),
        )

    @property
    def is_masked(self) -> bool:
        """Whether it has a masked secret, and so stands for many different texts."""
        return any(MASK in part for part in self)


def _trimmed(text: str) -> str:
    """A CSV file keeps neither the kind of line end nor the white space around a cell."""
    return with_plain_line_ends(clean_text(str(text))).strip()


class Label(NamedTuple):
    """One answer in a file of labels."""

    holds: bool
    line: int


@dataclass(frozen=True)
class Labels:
    """The labels of one file."""

    file: str = ""
    by_key: Mapping[LabelKey, Label] = field(default_factory=dict)

    def verdict(self, question: Question) -> Verdict | None:
        """The verdict that a label gives, if there is one for this question."""
        if not self.by_key or (label := self.by_key.get(key := LabelKey.of(question))) is None or key.is_masked:
            return None
        outcome, says = (Outcome.PASSED, "holds") if label.holds else (Outcome.FAILED, "does not hold")
        return Verdict(outcome, f"the label at {self.file}:{label.line} says that it {says}")

    @cached_property
    def criteria(self) -> frozenset[tuple[str, str]]:
        """Each kind and criterion that has a label for some reply."""
        return frozenset((key.kind, key.criterion) for key in self.by_key)


NO_LABELS = Labels()
