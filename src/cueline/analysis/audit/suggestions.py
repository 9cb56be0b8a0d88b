"""Words a check that would catch a damaged reply, in the format of the scenario's file."""

import re
from collections.abc import Sequence

from cueline.analysis.audit.damage import Damage, Hint
from cueline.model.messages import Reply
from cueline.support.plain import json_text


def suggest(file: str, good: Reply | None, through: Sequence[Damage]) -> str:
    name, operand = through[0].hint or _hint(good, [damage.reply for damage in through])
    if file.lower().endswith(".json"):
        return json_text({"type": "assertion", "check": [{name: operand}]})
    if file.lower().endswith((".yaml", ".yml")):
        return f"- type: assertion\n  check: [{json_text({name: operand})}]"
    return f"### CHECK {name}\n{operand if isinstance(operand, str) else json_text(operand)}"


def _hint(good: Reply | None, damaged: Sequence[Reply]) -> Hint:
    if good is not None:
        said = " ".join(reply.text or "" for reply in damaged).casefold()
        words = [word for word in re.findall(r"\w+(?:[-.:]\w+)*", good.text or "") if word.casefold() not in said]
        if words:
            # A figure or a long word is the likeliest to be the point of the reply.
            return "Contains", max(words, key=lambda word: (any(map(str.isdigit, word)), len(word)))
        if good.tool_calls and not any(reply.tool_calls for reply in damaged):
            return "FunctionCall", good.tool_calls[0].name
        if any(each.get("attachments") for each in good.activities or ()):
            return "Activity", {"attachments": ["NotEmpty"]}
        if (good.text or "").strip():
            return "Equals", good.text
    return "Contains", "(a word that only a right reply has)"
