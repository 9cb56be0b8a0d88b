"""Wording that the reports share, and escaping so that an agent's text cannot control a terminal or a CI server."""

import os
import re
from pathlib import Path

from cueline.model.messages import Image, Input, Message, Reply, ToolCall
from cueline.model.results import TurnResult
from cueline.support.plain import json_text

# Control characters but tab and line feed, other line separators, marks that reorder a line, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions obeys "::" at the start of a line, after any indentation, and "##[" anywhere. So does Azure "##vso[".
_COMMAND = re.compile(r"^(?:[^\S\n]|[\u200b-\u200f\u2060\ufeff])*+(?=::)|##(?:vso)?(?=\[)", re.MULTILINE)


def visible(text: str) -> str:
    """`text` with each control character spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def defused(text: str) -> str:
    """`text` with a backslash in whatever a CI server would take for a command.

    It does not ask whether it is on one: a container's output is obeyed too, and it lacks the server's variables.
    """
    return _COMMAND.sub(r"\g<0>\\", text) if "::" in text or "##" in text else text


def one_line(text: str) -> str:
    """Like `visible`, but line breaks are spelled out too."""
    return visible(text).replace("\n", "\\n")


def counted(count: int, noun: str) -> str:
    """Such as `1 run` or `1,200 runs`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shown_path(file: str, root: Path | None) -> str:
    """A path from the project's root, as it is reached from the working folder."""
    if root is None:
        return file
    try:
        return os.path.relpath(root / file)
    except ValueError:  # Windows has no relative path to another drive.
        return str(root / file)


def input_text(sent: Input) -> str:
    """An input as text, with a short description in place of each image."""
    if isinstance(sent, Message) and not isinstance(sent.content, str):
        return "\n".join(part if isinstance(part, str) else _image_text(part) for part in sent.content)
    return sent.text


def _image_text(image: Image) -> str:
    source = "local file" if image.url.startswith("data:") else image.url
    return f"(image: {image.alt}, {source})" if image.alt else f"(image: {source})"


def reply_text(reply: Reply) -> str:
    """A reply's text, with a note if it is missing, empty or incomplete."""
    text = "(no text)" if reply.text is None else reply.text
    if not text.strip():
        text = "(empty reply)"
    return f"{text}\n(the reply was {reply.ending.replace('_', ' ')})" if reply.ending else text


def call_text(call: ToolCall) -> str:
    """Such as `refund({"id": 7}) -> true`."""
    text = f"{call.name}({json_text(call.arguments)})"
    return f"{text} -> {json_text(call.result)}" if call.has_result else text


def simulated_text(turn: TurnResult) -> str:
    """Such as `simulated: answer 2`."""
    return f"simulated: {turn.speaker}" if turn.speaker else "simulated"
