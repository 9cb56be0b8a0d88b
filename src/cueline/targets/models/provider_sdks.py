"""What the `openai` and `anthropic` SDKs have in common, used directly or under a framework. Imports neither."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any
from uuid import uuid4

from msgspec import Struct

from cueline.model.messages import Reply, ToolCall
from cueline.support.calling.threads import in_thread
from cueline.support.errors import TargetError, TargetUnusable, UsageError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped, protect_headers, protect_settings
from cueline.targets.http.addressing import without_reserved
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.http.statuses import HttpError, advice_for, error_in, error_message, is_permanent
from cueline.targets.models.tool_loop import Exchange

_SDKS = {"openai", "anthropic"}


def _from_sdk(obj: object) -> bool:
    return any(kind.__module__.partition(".")[0] in _SDKS for kind in type(obj).__mro__)


def is_client(obj: object) -> bool:
    """The clients for Azure, Bedrock and Vertex share no public base class with the plain ones."""
    return _from_sdk(obj) and hasattr(obj, "with_options") and hasattr(obj, "max_retries")


def protect_keys(client: Any) -> None:
    """Registers the client's keys and headers for redaction."""
    protect_settings({name: value for name, value in vars(client).items() if isinstance(value, str)})
    protect_headers({**client.default_headers, **client.default_query})


def for_run(client: Any, retries: int) -> Any:
    """A copy that shares the client's connections, and follows no redirect: one could carry a key to another host."""
    own = client.with_options(max_retries=retries)
    prepare = own._prepare_options

    # The only public switch is on the HTTP client, which is the user's.
    def without_redirects(options: Any) -> Any:
        if hasattr(options, "follow_redirects"):
            options.follow_redirects = False
        return prepare(options)

    own._prepare_options = without_redirects
    return own


def retrying_clients(holder: object, retries: int) -> dict[str, Any]:
    """Replacements for the attributes in which a framework's model object keeps an SDK client."""
    clients = {name: value for name, value in vars(holder).items() if is_client(value)}
    for client in clients.values():
        protect_keys(client)
    return {name: for_run(client, retries) for name, client in clients.items()}


def request_from(options: Mapping[str, Any], *reserved: str) -> dict[str, Any]:
    """Starts a request from `options`. Raises `UsageError` if they name no model or set a reserved key."""
    request = without_reserved(options, *reserved, "stream")
    if not request.get("model"):
        raise UsageError(
            'a client does not say which model to ask. Name it in \'options\': options={"model": "NAME"} in Python, '
            'or options = { model = "NAME" } in its table in the config.'
        )
    return request


async def post(client: Any, create: Callable[..., Any], request: Mapping[str, Any]) -> Any:
    """Calls `create` and returns plain data. Parameters that the SDK does not know go in `extra_body`."""
    known = inspect.signature(create).parameters
    keywords = {name: value for name, value in request.items() if name in known}
    if others := {name: value for name, value in request.items() if name not in known}:
        keywords["extra_body"] = others | keywords.get("extra_body", {})
    if inspect.iscoroutinefunction(client.close):
        answer = await create(**keywords)
    else:
        answer = await in_thread(create, **keywords)
    return answer.to_dict(mode="json", warnings=False) if hasattr(answer, "to_dict") else answer


def unreadable(wanted: str, answer: Any) -> TargetError:
    return TargetError(f"the server sent no {wanted}, but: {clipped(json_text(answer), 400)}")


async def guarded(breaker: CircuitBreaker, ask: Callable[[], Awaitable[Reply]]) -> Reply:
    """Calls `ask`, and turns an SDK's exception, even one that a framework has wrapped, into what it means."""

    async def send() -> Reply:
        try:
            return await ask()
        except Exception as error:
            cause: Any = next((each for each in _causes(error) if _from_sdk(each) and hasattr(each, "request")), None)
            if cause is None:
                raise
            if getattr(cause, "code", None) == "content_filter":
                return Reply(None, ending="filtered")
            raise _failure(cause) from None

    return await breaker.call(send, uuid4())  # The SDK builds the request, so each call counts as another input.


class GuardedExchange(Struct, frozen=True):
    """An exchange whose requests go through `guarded`."""

    breaker: CircuitBreaker
    inner: Exchange

    async def ask(self) -> Reply:
        return await guarded(self.breaker, self.inner.ask)

    def answer(self, calls: Sequence[ToolCall]) -> None:
        self.inner.answer(calls)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _failure(error: Any) -> TargetError:
    address = error.request.url.copy_with(query=None, userinfo=b"")
    if (status := getattr(error, "status_code", None)) is None:
        reason = clipped(f"{error} {error.__cause__ or ''}".strip())
        return TargetError(f"{address} gave no answer. Check the URL, and that the server is running. {reason}")
    protect_headers(error.request.headers)  # A token provider's token is known only from the request.
    details = error_in(error.body)
    advice = advice_for(status, details, error.response.headers.get("location"))
    sentences = (
        f"{address} answered with HTTP {status}.",
        advice,
        f"It said: {error_message(details) or clipped(str(error), 400)}",
    )
    message = " ".join(filter(None, sentences))
    return TargetUnusable(message) if is_permanent(status, details) else HttpError(message, status, error.body)
