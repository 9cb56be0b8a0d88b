"""What the protocols share: the HTTP target's keys, and one run's requests."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cueline.model.messages import Message
from cueline.model.target import Run, Session
from cueline.support.errors import UsageError
from cueline.targets.http.responses import ResponseReader
from cueline.targets.http.service import ServiceTarget
from cueline.targets.http.templates import AddressTemplate, filled, names_in
from cueline.targets.lifetime import Connected

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from cueline.targets.http.client import JsonEndpoint, RunRequest

T = TypeVar("T")


@dataclass(eq=False, repr=False, kw_only=True)
class ProtocolTarget(Connected["JsonEndpoint"], ServiceTarget):
    """A target whose protocol says what a request holds. The template `body` adds fields to that."""

    body: dict[str, Any] | None = None

    _accept = "text/event-stream"
    _own_fields = frozenset[str]()
    """The fields of a request that `body` cannot set."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._address = AddressTemplate(self.url, self.headers or {})
        self._names = self._address.names | names_in(self.body, "'body'")
        if history := self._names & {"messages", "history"}:
            raise UsageError(f"this protocol sends the conversation in its own way. Remove '{{{{{min(history)}}}}}'.")
        if taken := self._own_fields.intersection(self.body or ()):
            raise UsageError(f"'body' cannot set '{min(taken)}', which is up to the protocol. Remove it.")

    async def _connect(self, stack: AsyncExitStack) -> "JsonEndpoint":
        return self._endpoint(stack, self.url, {})

    def _endpoint(self, stack: AsyncExitStack, url: str, headers: Mapping[str, str]) -> "JsonEndpoint":
        headers = {"accept": self._accept, **headers, **self._address.fixed_headers}
        # Each protocol names the conversation, so the agent may keep what it did for a request that then failed.
        return self._open_endpoint(stack, url, headers, repeatable=False, one_account="context" not in self._names)

    @asynccontextmanager
    async def session(self, run: Run) -> AsyncIterator[Session]:
        """Starts a conversation with its own cookies. The target must be open."""
        async with self._connection().client_with_cookies() as client:
            run._hooks.conversation_id = run.id
            yield await self._session(Requests(self, client, run))

    @abstractmethod
    async def _session(self, requests: "Requests") -> Session:
        """Makes the session of one run."""


class Requests(NamedTuple):
    """Sends the requests of one run."""

    target: ProtocolTarget
    client: "ClientSession"
    run: Run

    def added_fields(self, message: Any) -> dict[str, Any]:
        """The target's `body`, filled. `message` is the input, in the protocol's form."""
        return dict(filled(self.target.body or {}, self._values(message)))

    def own(self, text: str) -> "RunRequest":
        """This run's URL, headers and cookies, for the turn whose input is `text`."""
        from cueline.targets.http.client import RunRequest

        url, headers = self.target._address.filled(self._values(text))
        return RunRequest(url, headers, self.client, (self.run.scenario, text))

    async def post(self, payload: Any, text: str, read: Callable[[ResponseReader], Awaitable[T]]) -> T:
        """Posts to the target's URL, and returns what `read` gives for the response."""
        return await self.target._connection().post(payload, self.run.retries, read, self.own(text))

    def _values(self, message: Any) -> dict[str, Any]:
        run = self.run
        conversation_id = run._hooks.conversation_id
        return {"message": message, "conversation_id": conversation_id, "context": run.context, "options": run.options}


class ImageSource(NamedTuple):
    """An image's URL, taken apart."""

    media_type: str
    base64: str | None
    """`None` if the image is on the web."""

    @classmethod
    def of(cls, url: str) -> "ImageSource":
        from mimetypes import guess_type

        head, marker, data = url.partition(";base64,")
        if marker and head.lower().startswith("data:"):
            return cls(head[len("data:") :], data)
        return cls(guess_type(url.partition("?")[0])[0] or "image/*", None)


def parts_of(message: Message) -> Iterable[Any]:
    """The texts and images of a message."""
    return (message.content,) if isinstance(message.content, str) else message.content
