"""Gives a run conversations and users of its own, since an agent keys its state by their ids."""

import re
import secrets
from typing import Any

_ANY_MARK = re.compile(r"-cue[0-9a-f]{16}")


class Isolation:
    """Appends a mark to ids on the way out, and removes it from everything that comes back."""

    def __init__(self, *, users: bool) -> None:
        self._mark = f"-cue{secrets.token_hex(8)}"
        self._own_mark = re.compile(self._mark, re.IGNORECASE)
        self._isolates_users = users
        self._users: set[str] = set()

    def mark(self, activity: dict[str, Any]) -> None:
        """Changes a completed activity in place."""
        related = _mapping(activity.get("relatesTo"))
        for conversation in _accounts([activity["conversation"], related.get("conversation")]):
            conversation["id"] = f"{conversation['id']}{self._mark}"
        if not self._isolates_users:
            return
        changed = [*_accounts(activity.get("membersAdded")), *_accounts(activity.get("membersRemoved"))]
        present = [activity["from"], *changed]
        # An agent compares ids with its own to know that it is the one who joined or was mentioned.
        self._users |= {str(account["id"]) for account in present} - {activity["recipient"]["id"]}
        mentioned = [entity.get("mentioned") for entity in _mappings(activity.get("entities"))]
        for account in _accounts([*present, *mentioned, related.get("user")]):
            if str(account["id"]) in self._users:
                account["id"] = f"{account['id']}{self._mark}"

    def unmarked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.unmarked(key): self.unmarked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.unmarked(item) for item in value]
        return self._own_mark.sub("", value) if isinstance(value, str) else value

    def is_foreign(self, activity: dict[str, Any]) -> bool:
        """Whether it is meant for another run, as when an agent uses one `serviceUrl` for everyone."""
        conversation = str(conversation_of(activity))
        return self._mark not in conversation and _ANY_MARK.search(conversation) is not None


def conversation_of(activity: dict[str, Any]) -> Any:
    return _mapping(activity.get("conversation")).get("id")


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _accounts(value: object) -> list[dict[str, Any]]:
    return [account for account in _mappings(value) if account.get("id") is not None]
