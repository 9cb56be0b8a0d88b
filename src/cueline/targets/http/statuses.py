"""What an HTTP status means for a test, whether cueline or a provider's SDK made the request."""

from typing import Any

from cueline.support.secrets import clipped

_NO_QUOTA = "The quota is used up: check the account's plan and billing."
_ADVICE = {
    401: "Check the API key or token.",
    402: _NO_QUOTA,
    403: "Check the API key and what it may use.",
    404: "Check the URL, and the name of the model or deployment.",
    407: "Check the user name and password in the proxy variable.",
    429: "Lower 'jobs', raise 'retries', or set 'requests_per_minute' if the target has that key.",
}


def is_permanent(status: int, error: Any) -> bool:
    """Whether every further request would be refused too. `error` is what the body has under that key."""
    return status in (401, 402) or _says_no_quota(error)


def advice_for(status: int, error: Any, location: str | None) -> str:
    """Says what the user can do about this status, or returns empty text."""
    if 300 <= status < 400:
        address = clipped(location or "another address")
        return f"Redirects are not followed: if you trust {address}, set that as the URL."
    return _NO_QUOTA if _says_no_quota(error) else _ADVICE.get(status, "")


def _says_no_quota(error: Any) -> bool:
    return isinstance(error, dict) and "insufficient_quota" in (error.get("code"), error.get("type"))
