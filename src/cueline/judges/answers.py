"""Reads a model's verdict. Whatever is in doubt is an error, never a pass."""

import re
from typing import Any

from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict
from cueline.support.limits import OverLimit
from cueline.support.loose_json import NotJson, find_json, is_json, json_values
from cueline.support.secrets import clipped

_OUTCOMES = {"pass": Outcome.PASSED, "fail": Outcome.FAILED, "unsure": Outcome.UNSURE}
_ENDINGS = {
    "cut_off": "the judge's answer was cut off at its token limit. "
    "Raise max_completion_tokens or max_tokens in its options.",
    "filtered": "a content filter stopped the judge's answer.",
    "refused": "the judge refused to answer.",
}
_THINKING_STARTS = re.compile(r"<think(?:ing)?>", re.I)
_THINKING_ENDS = re.compile(r"</think(?:ing)?>", re.I)
_FENCE = re.compile(r"\A```\w*|```\Z")


def read_verdict(answer: Reply, judged: str) -> Verdict:
    """The verdict in `answer`, which is about the text `judged`."""
    if answer.ending is not None:
        return Verdict(Outcome.ERROR, _ENDINGS[answer.ending])
    if not answer.text or answer.text.isspace():
        return Verdict(Outcome.ERROR, "the judge's answer is empty.")
    try:
        return _verdict(_final_json(answer.text, judged))
    except NotJson as problem:
        return Verdict(Outcome.ERROR, f"the judge's answer cannot be read: {problem}. It said: {clipped(answer.text)}")


def _final_json(text: str, judged: str) -> Any:
    # Valid JSON is looked for first, since a reason may quote these tags. The opening tag may be missing: some
    # servers put it in the prompt.
    while not is_json(_FENCE.sub("", text.strip()), lenient=True):
        if ending := _THINKING_ENDS.search(text):
            text = text[ending.end() :]
        elif _THINKING_STARTS.search(text):
            raise NotJson("its <think> is never closed")
        elif _is_quoted_from(judged, value := find_json(text, lenient=True)):
            raise NotJson("its only JSON is a quotation from the reply")
        else:
            return value
    return find_json(text, lenient=True)


def _is_quoted_from(text: str, value: Any) -> bool:
    try:
        return value in json_values(text, lenient=True)
    except (NotJson, OverLimit):
        # What is quoted cannot be told, so any reply that speaks of a verdict is in doubt.
        return '"verdict"' in text


def _verdict(value: Any) -> Verdict:
    match value:
        case {"verdict": str(word)} if word.strip().lower() in _OUTCOMES:
            return Verdict(_OUTCOMES[word.strip().lower()], str(value.get("reason") or "the judge gave no reason"))
    raise NotJson('it has no "verdict" that is "pass", "fail" or "unsure"')
