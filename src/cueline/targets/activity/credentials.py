"""Signs in as the agent's own app, through MSAL client credentials."""

import asyncio
import os
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cueline.support.calling.threads import in_thread
from cueline.support.disk import NotUtf8, utf8_text
from cueline.support.errors import TargetError, UsageError, missing_extra
from cueline.support.secrets import clipped, is_secret_name, protect

PREFIX = "CONNECTIONS__SERVICE_CONNECTION__SETTINGS__"
_ENTRA = "https://login.microsoftonline.com"
_SIGN_IN_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Credentials:
    client_id: str
    client_secret: str = field(repr=False)
    tenant_id: str
    authority: str = _ENTRA
    """The sign-in host. The tenant is added unless it has a path."""

    def __post_init__(self) -> None:
        protect(self.client_secret)


def read_env_file(path: str | Path) -> dict[str, str]:
    """The variables of a .env file. The process's environment is left as it is."""
    try:
        from dotenv import dotenv_values
        from dotenv.parser import parse_stream
    except ImportError:
        raise missing_extra("Reading a .env file", "m365") from None
    try:
        text = utf8_text(Path(path).read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the .env file {path}: {error.strerror}. Check its path.") from None
    except NotUtf8 as error:
        raise UsageError(f"{path}: {error}") from None
    for statement in parse_stream(StringIO(text)):
        # The library passes over such a line, and the run would go ahead without signing in.
        if statement.error and PREFIX in statement.original.string.upper():
            raise UsageError(
                f"{path}:{statement.original.line}: this line cannot be read. Write NAME=value, and close each quote."
            )
    variables = {
        # .NET reads these names in any case.
        name.upper() if name.upper().startswith(PREFIX) else name: value
        for name, value in dotenv_values(stream=StringIO(text)).items()
        if value is not None
    }
    for name, value in variables.items():
        if is_secret_name(name):
            protect(value)
    return variables


def find_credentials(
    client_id: str | None = None,
    client_secret: str | None = None,
    tenant_id: str | None = None,
    authority: str | None = None,
    env_file: str | Path | None = None,
) -> Credentials | None:
    """Arguments override the file, which overrides the environment. Returns `None` if no token is needed."""
    sources = (read_env_file(env_file) if env_file else {}, os.environ)

    def variable(name: str) -> str:
        return next((source[PREFIX + name].strip() for source in sources if PREFIX + name in source), "")

    if not client_secret and variable("ANONYMOUS_ALLOWED").lower() in ("true", "1"):
        return None
    found = {
        "client_id": client_id or variable("CLIENTID"),
        "client_secret": client_secret or variable("CLIENTSECRET"),
        "tenant_id": tenant_id or variable("TENANTID"),
    }
    if not found["client_secret"]:
        return None
    if missing := [f"'{key}' (or {PREFIX}{key.replace('_', '').upper()})" for key in found if not found[key]]:
        raise UsageError(f"there is a client secret, but signing in also needs {' and '.join(missing)}.")
    return Credentials(**found, authority=authority or variable("AUTHORITY") or variable("AUTHORITYENDPOINT") or _ENTRA)


class Tokens:
    """Bearer tokens for one agent. MSAL caches each one, and renews it shortly before it expires."""

    def __init__(self, credentials: Credentials) -> None:
        try:
            import msal  # type: ignore[import-untyped]
        except ImportError:
            raise missing_extra("Signing in to an Activity agent", "m365") from None
        self._application_class = msal.ConfidentialClientApplication
        self._credentials = credentials
        base = credentials.authority.rstrip("/")
        self._authority = base if urlsplit(base).path else f"{base}/{credentials.tenant_id}"
        self._application: Any = None
        # Runs that start together would each ask for a token of their own.
        self._lock = asyncio.Lock()

    async def get(self) -> str:
        """Returns a token. Raises `TargetError` if signing in fails."""
        async with self._lock:
            answer = await in_thread(self._acquire)
        if not (token := answer.get("access_token")):
            said = clipped(" ".join(f"{answer.get('error')}: {answer.get('error_description', '')}".split()), 400)
            raise TargetError(
                f"{self._authority} refused to sign in the app {self._credentials.client_id}. "
                f"Check the client secret, the client id and the tenant id. It said: {said}"
            )
        protect(token)
        return str(token)

    def _acquire(self) -> dict[str, Any]:
        client_id = self._credentials.client_id
        try:
            if self._application is None:
                self._application = self._application_class(
                    client_id,
                    client_credential=self._credentials.client_secret,
                    authority=self._authority,
                    # Otherwise MSAL asks Microsoft about an authority that it does not know.
                    instance_discovery=False,
                    timeout=_SIGN_IN_SECONDS,
                )
            return dict(self._application.acquire_token_for_client([f"{client_id}/.default"]))
        except (OSError, ValueError, RuntimeError) as error:
            raise TargetError(
                f"cannot sign in at {self._authority}. Check the tenant id, the authority and the network. "
                f"The cause: {clipped(str(error), 400)}"
            ) from None
