"""Suggests a check that would catch a mutated reply, in the format of the scenario's file."""

import re
from collections.abc import Sequence

from cueline.analysis.audit.mutations import Hint, Mutation
from cueline.model.messages import Reply
from cueline.support.plain import json_text


def suggest(file: str, good: Reply | None, survivors: Sequence[Mutation]) -> str:
    """A check that would catch these mutations, written in the format of `file`."""
    name, operand = survivors[0].hint or _hint(good, [mutation.reply for mutation in survivors])
    if file.lower().endswith(".json"):
        return json_text({"type": "assertion", "check": [{name: operand}]})
    if file.lower().endswith((".yaml", ".yml")):
        return f"- type: assertion\n  check: [{json_text({name: operand})}]"
    return f"### CHECK {name}\n{operand if isinstance(operand, str) else json_text(operand)}"


def _hint(good: Reply | None, mutated: Sequence[Reply]) -> Hint:
    if good is not None:
        said = " ".join(reply.text or "" for reply in mutated).casefold()
        words = [word for word in re.findall(r"\w+(?:[-.:]\w+)*", good.text or "") if word.casefold() not in said]
        if words:
            # A figure or a long word is the likeliest to be the point of the reply.
            return "Contains", max(words, key=lambda word: (any(map(str.isdigit, word)), len(word)))
        if good.tool_calls and not any(reply.tool_calls for reply in mutated):
            return "FunctionCall", good.tool_calls[0].name
        if any(each.get("attachments") for each in good.activities or ()):
            return "Activity", {"attachments": ["NotEmpty"]}
        if (good.text or "").strip():
            return "Equals", good.text
    return "Contains", "(a word that only a right reply has)"
