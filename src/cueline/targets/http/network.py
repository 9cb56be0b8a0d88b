"""Reads the variables that say how this machine reaches the web.

aiohttp's own `trust_env` would read them in a thread for each request, and would also send passwords from ~/.netrc.
"""

import os
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from cueline.support.disk import is_folder
from cueline.support.errors import UsageError
from cueline.support.secrets import protect
from cueline.targets.http.addressing import is_web_address

_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def proxy_for(url: str) -> str | None:
    """Returns the proxy that the environment sets for `url`, or `None`."""
    parts, proxies = urlsplit(url), getproxies()
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    kind = scheme if scheme in proxies else "all"
    if not (proxy := proxies.get(kind)) or proxy_bypass(parts.netloc) or proxy_bypass(parts.hostname or ""):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not is_web_address(proxy):
        raise UsageError(
            f"{kind.upper()}_PROXY must be an http:// or https:// URL. Change it, or add {parts.hostname} to NO_PROXY."
        )
    password = urlsplit(proxy).password or ""
    protect(password)
    protect(unquote(password))
    return proxy


def trusted_authorities() -> ssl.SSLContext:
    """Makes an SSL context that trusts the system's authorities and those that the environment names."""
    context = ssl.create_default_context()
    for path, variable in {os.environ.get(name): name for name in _BUNDLE_VARIABLES}.items():
        if not path:
            continue
        try:
            context.load_verify_locations(**{"capath" if is_folder(path) else "cafile": path})
        except OSError as error:
            raise UsageError(f"{variable} must name a file of PEM certificates, but {path} gave: {error}") from None
    return context


def tls_context(
    ca_file: str | Path | None, certificate: str | Path | None, key: str | Path | None, password: str | None
) -> ssl.SSLContext:
    """Makes an SSL context that also trusts the authorities in `ca_file`, and presents a client certificate."""
    context = trusted_authorities()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise UsageError(f"'ca_file' must name a file of PEM certificates, but {ca_file} gave: {error}") from None
    try:
        if certificate:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, key, password or "")
    except OSError as error:
        raise UsageError(
            f"cannot load 'client_cert' {certificate}: {error}. It must be a PEM file that also holds its key, unless "
            "'client_key' names the key's file. An encrypted key needs 'client_key_password'."
        ) from None
    return context
