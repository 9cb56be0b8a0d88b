"""Recognises a YAML or JSON scenario without parsing it, so that a broken one is found too."""

import re

_COMMENT = re.compile(r"^[ \t]*#.*", re.M)
_STEP = re.compile(r"""\btype["']?[ \t]*:\s*["']?(?:input|assertion|simulate)["']?[ \t]*(?:[,}#]|$)""", re.M | re.I)
_STEP_LIST = re.compile(r"""(?:^|["'{])tests?["']?[ \t]*:\s*(?:-|\[)""", re.M | re.I)
_CONTENT = re.compile(r"""(?:^|[\s"'{,])(?:activity|invokeResponse)["']?[ \t]*:""")
_TEXT = re.compile(r"""(?:^|[\s"'{,])text["']?[ \t]*:""")
_NO_STEPS = re.compile(r"""(?:^|\A\s*\{\s*")test"?[ \t]*:\s*(?:\[\s*\]|\Z)""", re.M)


def looks_like_scenario(text: str) -> bool:
    """Whether the text has two typical keys. One is not enough: CI files have `test`, and forms `type: input`."""
    text = _COMMENT.sub("", text)
    if _STEP.search(text):
        return any(sign.search(text) for sign in (_STEP_LIST, _CONTENT, _TEXT))
    return bool((_STEP_LIST.search(text) and _CONTENT.search(text)) or _NO_STEPS.search(text))
