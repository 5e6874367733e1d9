"""Who may call the server, and in which role."""

import ipaddress
import re
from collections.abc import Container, Mapping
from hashlib import sha256
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from srmgate.model.errors import SrmgateError
from srmgate.policy.compiled import role_name

_TOKEN = re.compile(r"[!-~]{16,}")
_PORT = re.compile(r":\d+$")


class Access:
    """With no tokens, any program on this machine may call, and no web page."""

    def __init__(self, roles_by_token: Mapping[str, str | None]) -> None:
        # The time that a look-up of its hash takes tells nothing of a token.
        self._roles = {_hashed(token): role for token, role in roles_by_token.items()}

    def role_of(self, headers: Headers) -> str | None:
        """The role that the caller is bound to, if any. Raises if it may not call."""
        if "origin" in headers:
            raise HTTPException(403, "requests from web pages are refused")
        if not self._roles:
            # A page can point a name of its own at this machine, but its requests then bear it.
            if not is_loopback(_PORT.sub("", headers.get("host", "")).strip("[]")):
                raise HTTPException(403, "with no token, the Host must be localhost or 127.0.0.1")
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or (key := _hashed(token.strip())) not in self._roles:
            challenge = {"WWW-Authenticate": "Bearer"}
            raise HTTPException(401, "send a known token, as `Authorization: Bearer`", challenge)
        return self._roles[key]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_tokens(path: Path, roles: Container[str]) -> dict[str, str | None]:
    """A file with a token on each line, and after it, if it is to be bound, a role."""
    found: dict[str, str | None] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        token, role = words[0], role_name(" ".join(words[1:])) or None
        # No message repeats a word of the line: any of them may be the token.
        if not _TOKEN.fullmatch(token):
            raise SrmgateError(f"{path}:{number}: a token is 16 or more ASCII characters, in UTF-8")
        if role and role not in roles:
            raise SrmgateError(f"{path}:{number}: only a role of the policy may follow the token")
        if token in found:
            raise SrmgateError(f"{path}:{number}: this token is on an earlier line too")
        found[token] = role
    if not found:
        raise SrmgateError(f"{path}: holds no token")
    return found


def _hashed(token: str) -> bytes:
    return sha256(token.encode()).digest()
