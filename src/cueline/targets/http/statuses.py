"""What an HTTP status and its body mean for a test, whether cueline or a provider's SDK made the request."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cueline.support.errors import TargetError
from cueline.support.plain import json_text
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


class HttpError(TargetError):
    """The server answered, but not with success. `body` is its JSON, if that is what it sent."""

    def __init__(self, message: str, status: int, body: Any) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
        self.is_outage = status in (429, 503)


class NoConnection(TargetError):
    """The server could not be reached, or closed the connection before any answer."""

    is_outage = True


def is_transient(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status == 429 or status >= 500


def error_in(body: Any) -> Mapping[str, Any]:
    """The error object of a JSON body. Gemini wraps the body in a list, and an SDK may have unwrapped it already."""
    match body[0] if isinstance(body, list) and body else body:
        case {"error": dict(error)}:
            return error
        case {"error": str(message)}:
            return {"message": message}
        case dict(error):
            return error
    return {}


def error_message(error: Mapping[str, Any]) -> str:
    """What the server said, clipped and redacted, or empty text. OpenRouter keeps the cause under `metadata`."""
    said = clipped(message, 400) if isinstance(message := error.get("message"), str) else ""
    match error:
        case {"metadata": {"raw": raw} as metadata} if raw:
            provider = clipped(str(metadata.get("provider_name") or "the provider"))
            cause = " ".join(clipped(raw if isinstance(raw, str) else json_text(raw), 400).split())
            return f"{said} ({provider} said: {cause})".lstrip()
    return said


def retry_delay(error: Mapping[str, Any]) -> float | None:
    """The seconds that Gemini asks for in the body, since it sends no Retry-After header."""
    for detail in details if isinstance(details := error.get("details"), list) else ():
        with suppress(KeyError, TypeError, ValueError):
            return max(0.0, float(str(detail["retryDelay"]).removesuffix("s")))
    return None


def is_permanent(status: int, error: Any) -> bool:
    """Whether every further request would be refused too. `error` is what `error_in` gives."""
    return status in (401, 402) or _says_no_quota(error)


def advice_for(status: int, error: Any, location: str | None) -> str:
    """Says what the user can do about this status, or returns empty text."""
    if 300 <= status < 400:
        address = clipped(location or "another address")
        return f"Redirects are not followed: if you trust {address}, set that as the URL."
    return _NO_QUOTA if _says_no_quota(error) else _ADVICE.get(status, "")


def _says_no_quota(error: Any) -> bool:
    match error:
        case {"code": "insufficient_quota"} | {"type": "insufficient_quota"}:
            return True
        # Anthropic has no code for this. The type keeps out an agent that says the same of its own customer.
        case {"type": "invalid_request_error", "message": str(message)}:
            return "credit balance is too low" in message
    return False
