"""Tells the thinking that a model writes before its answer, as in `<think>...</think>`, from that answer."""

import re
from dataclasses import replace
from typing import Any

from cueline.model.messages import Reply
from cueline.support.calling.calls import current_stopwatch

_OPENING = re.compile(r"\s*<(think|thinking)>", re.I | re.A)
_CLOSINGS = {name: re.compile(rf"</{name}>\s*", re.I | re.A) for name in ("think", "thinking")}


def thinking_length(text: str) -> tuple[int, bool]:
    """How many characters at the start of `text` are thinking, and whether that thinking ends."""
    end = 0 if _OPENING.match(text) else _end_without_opening(text)
    while opening := _OPENING.match(text, end):
        if (closing := _CLOSINGS[opening[1].lower()].search(text, opening.end())) is None:
            return len(text), False
        end = closing.end()
    return end, True


def _end_without_opening(text: str) -> int:
    """Some chat templates put `<think>` in the prompt. A tag that the reply only speaks of must not count."""
    if (closing := _CLOSINGS["think"].search(text)) is None:
        return 0
    before = text[: closing.start()]
    is_quoted = before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2
    if is_quoted or "<think" in before.lower():
        return 0
    starts_line = not before or before.endswith("\n")
    ends_sentence = before.endswith(tuple(".?!。")) and not before.lstrip().startswith(("{", "[", '"'))
    ends_line = "\n" in closing[0] and not before.endswith((" ", "\t"))
    return closing.end() if starts_line or ends_sentence or ends_line else 0


def split_thinking(reply: Reply) -> Reply:
    """Moves leading thinking from `text` to `thinking`, so that the two together are the text as it was sent."""
    if not reply.text or "<" not in reply.text:
        return reply
    length, ends = thinking_length(reply.text)
    if not length:
        return reply
    thinking, answer = reply.text[:length], reply.text[length:]
    # As "", an answer that never began would meet every `Not Contains`.
    has_answer = ends and (bool(answer) or reply.ending != "cut_off")
    return replace(reply, text=answer if has_answer else None, thinking=(reply.thinking or "") + thinking)


def activity_without_thinking(activity: dict[str, Any]) -> dict[str, Any]:
    """A reply keeps its activities as they were sent, since prohibitions must see all of them."""
    if activity.get("type") != "message" or not isinstance(text := activity.get("text"), str):
        return activity
    return activity | {"text": split_thinking(Reply(text)).text}


class FirstTokenTimer:
    """Times the first piece of a stream that is no thinking. Make it in the call's task; any thread can feed it."""

    def __init__(self) -> None:
        self._stopwatch = current_stopwatch()
        self._length = 0
        self._candidates: list[tuple[int, float]] = []
        """The end and the time of each piece with which the answer could begin."""
        self._may_begin = True
        self._other: float | None = None

    def add_text(self, piece: str) -> None:
        """Notes the next piece of the text."""
        self._length += len(piece)
        if piece and self._stopwatch and (self._may_begin or ">" in piece):
            self._candidates.append((self._length, self._stopwatch.elapsed))
            self._may_begin = ">" in piece or piece.isspace()

    def add_other(self) -> None:
        """Notes a piece that cannot be thinking, such as part of a tool call."""
        if self._stopwatch and self._other is None:
            self._other = self._stopwatch.elapsed

    def seconds(self, text: str) -> float | None:
        """`text` is all the pieces, joined."""
        length, _ = thinking_length(text)
        answer = next((seconds for end, seconds in self._candidates if end > length), None)
        return min((each for each in (answer, self._other) if each is not None), default=None)
