"""The ways in which a claim and a reply are put to a model, as a premise and a hypothesis."""

import re

from cueline.judges.local.criteria import Claim
from cueline.model.judge import Question

_PROMPT_BYTES = 240
_REPORTED = re.compile(
    r"(?:(?:says|states|mentions|confirms|reports|indicates|implies|claims|explains|notes|shows|warns|tells the user)"
    r" that|(?:says|states|confirms|indicates|implies|claims)"
    r"(?= (?:the|its?|their|there) .*\b(?:is|are|was|were|has|have|will|can)\b)) (.+)"
)


def quoted(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply as something that the assistant said."""
    if question.kind != "condition":
        return text, claim.text
    if question.field is not None:
        return f'The value is: "{text}"', f"{'The value ' * claim.about_reply}{claim.text}."
    subject = "The assistant's reply " if claim.text.startswith("is ") else "The assistant "
    return f'The assistant replied to the user: "{text}"', f"{subject * claim.about_reply}{claim.text}."


def direct(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply as fact, where the claim is of a fact that it states."""
    if question.kind == "condition" and question.field is None and (fact := stated_fact(claim)):
        return text, f"{fact}."
    return quoted(text, claim, question)


def in_context(text: str, claim: Claim, question: Question) -> tuple[str, str]:
    """The reply after the message that it answers, which says what "it" and "yes" stand for."""
    if not (prompt := recent_prompt(question)):
        return direct(text, claim, question)
    return f'The user said: "{prompt}" The assistant replied: "{text}"', direct(text, claim, question)[1]


def recent_prompt(question: Question) -> str:
    """The end of the user's message. It is only context, so unlike the reply it may be cut."""
    if question.field is not None:
        return ""
    # A token is at least a byte, so this leaves room for the reply in any script.
    return question.prompt.strip().encode(errors="replace")[-_PROMPT_BYTES:].decode(errors="ignore")


def stated_fact(claim: Claim) -> str | None:
    """X, for "says that X" and for a bare X."""
    if not claim.about_reply:
        return claim.text
    reported = _REPORTED.fullmatch(claim.text)
    return reported[1][0].upper() + reported[1][1:] if reported else None
