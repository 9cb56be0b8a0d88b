"""Reads an A2A agent card, and decides whether its address may be called."""

from collections.abc import Collection
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urljoin, urlsplit

from cueline.support.errors import TargetError
from cueline.support.secrets import clipped
from cueline.targets.http.addressing import is_web_address
from cueline.targets.protocols.events import Json, objects, optional, quoted

_WELL_KNOWN = "/.well-known/agent-card.json"
_USUAL_PORTS = {"http": 80, "https": 443}
_UPGRADE = ("http", 80, "https", 443)
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}
# Many servers write the address that they listen on into their card.
_ANY_INTERFACE = {"0.0.0.0", "::"}


class Interface(NamedTuple):
    """Where an agent takes JSON-RPC requests, and in which form."""

    url: str
    is_legacy: bool
    """It speaks version 0.3 and not 1.0."""
    tenant: str
    streams: bool


def card_address(url: str) -> str:
    """The card's URL, for an agent's base URL or for the card's own."""
    parts = urlsplit(url)
    return url if parts.path.endswith(".json") else parts._replace(path=parts.path.rstrip("/") + _WELL_KNOWN).geturl()


def interface_in(card: Any) -> Interface:
    """The card's first JSON-RPC interface in the newest version that cueline speaks."""
    if not isinstance(card, dict) or not (card.get("supportedInterfaces") or card.get("url")):
        raise TargetError(f"this is not an A2A agent card, since it names no address: {quoted(card)}")
    offered = objects(card, "supportedInterfaces") or _legacy_interfaces(card)
    streams = optional(card, "capabilities", dict).get("streaming") is True
    usable = [each for each in offered if optional(each, "protocolBinding", str).upper() == "JSONRPC"]
    for major in ("1", "0"):
        for each in usable:
            if (optional(each, "protocolVersion", str) or "1").partition(".")[0] == major:
                return Interface(optional(each, "url", str), major == "0", optional(each, "tenant", str), streams)
    raise TargetError(f"cueline speaks A2A 1.0 and 0.3 over JSON-RPC, but the agent's card offers {quoted(offered)}")


def _legacy_interfaces(card: Json) -> list[Json]:
    preferred = {"url": card["url"], "transport": card.get("preferredTransport") or "JSONRPC"}
    version = card.get("protocolVersion") or "0.3"
    return [
        {"url": each.get("url"), "protocolBinding": each.get("transport"), "protocolVersion": version}
        for each in (preferred, *objects(card, "additionalInterfaces"))
    ]


def trusted_address(address: str, card_url: str, allow_hosts: Collection[str]) -> str:
    """The URL to call for the card's `address`. Raises `TargetError` if that could give the headers to a stranger."""
    try:
        url = urljoin(card_url, address)
    except ValueError:
        url = ""
    if not (address and url.isprintable() and is_web_address(url)) or "@" in urlsplit(url).netloc:
        raise TargetError(f"the agent's card has no usable address, but {quoted(address)}. Set 'endpoint' to its URL.")
    here, there = urlsplit(card_url), urlsplit(url)
    aliases = _ANY_INTERFACE | (_THIS_MACHINE if here.hostname in _THIS_MACHINE else set())
    is_same_host = there.hostname == here.hostname or there.hostname in aliases
    if is_same_host and (there.scheme, _port(there)) == (here.scheme, _port(here)):
        return there._replace(netloc=here.netloc).geturl()
    if there.hostname == here.hostname and (here.scheme, _port(here), there.scheme, _port(there)) == _UPGRADE:
        return url
    origin = f"{there.scheme}://{there.netloc}".lower()
    # Only an entry that says http:// itself lets the headers go unencrypted.
    is_downgrade = (here.scheme, there.scheme) == ("https", "http")
    names = {origin} if is_downgrade else {origin, there.netloc.lower(), there.hostname}
    if names.isdisjoint(entry.lower().rstrip("/") for entry in allow_hosts):
        raise TargetError(
            f"the agent's card leads to another host, {clipped(origin)}, which would get your headers and the "
            f'conversation. If you trust it, set allow_hosts = ["{clipped(origin)}"]. If the card is wrong, set '
            "'endpoint' to the agent's URL."
        )
    return url


def _port(url: SplitResult) -> int:
    return url.port or _USUAL_PORTS[url.scheme]
