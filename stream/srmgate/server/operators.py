"""The file of operators: a name and the SHA-256 of a token on each line."""

import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from srmgate.model.errors import SrmgateError
from srmgate.sdk.files import replace_file

log = logging.getLogger(__name__)

FILE_NAME = "operators"

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_HASH = re.compile(r"[0-9a-f]{64}")


class Operators:
    """Reads the file at every request, so that changes need no restart.

    If the file is unreadable nobody is admitted: an older copy might list a removed operator.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: str | None = None

    def names_by_hash(self) -> dict[str, str]:
        try:
            hashes, self.failure = read_operators(self.path), None
        except SrmgateError as error:
            if str(error) != self.failure:
                log.error("No operator is admitted: %s", error)
            hashes, self.failure = {}, str(error)
        return {token_hash: name for name, token_hash in hashes.items()}


def hash_token(token: str) -> str:
    """Tokens are stored and looked up by hash, so neither the file nor timing reveals them."""
    return sha256(token.encode()).hexdigest()


def read_operators(path: Path) -> dict[str, str]:
    """Each name, with its token's hash."""
    try:
        lines = path.read_text("utf-8-sig", "replace").splitlines()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SrmgateError(f"{path}: cannot be read: {error.strerror}") from None
    found: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        # Errors never quote the line: someone may have pasted a token there.
        if len(words) != 2 or not (_NAME.fullmatch(words[0]) and _HASH.fullmatch(words[1])):
            raise SrmgateError(f"{path}:{number}: expected a name and a token's SHA-256, in hex")
        if words[0] in found or words[1] in found.values():
            raise SrmgateError(f"{path}:{number}: this name or token is on an earlier line too")
        found[words[0]] = words[1]
    return found


def add_operator(path: Path, name: str) -> str:
    """Add an operator and return their new token. Only its hash is stored."""
    if not _NAME.fullmatch(name):
        raise SrmgateError(f"{name!r} cannot be a name: use up to 64 letters, digits and . @ + _ -")
    token = secrets.token_hex(24)
    with _editing(path) as known:
        if name in known:
            raise SrmgateError(
                f"{path}: {name} is there already. For a new token, remove them first"
            )
        known[name] = hash_token(token)
    return token


def remove_operator(path: Path, name: str) -> None:
    with _editing(path) as known:
        if known.pop(name, None) is None:
            raise SrmgateError(f"{path}: has no operator named {name!r}")


@contextmanager
def _editing(path: Path) -> Iterator[dict[str, str]]:
    """Yields the file's content, and writes it back.

    Without the lock, two commands at once would each undo the other's change.
    """
    target = path.resolve()
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(f"{target}.lock", mode=0o600):
        hashes = read_operators(path)
        yield hashes
        lines = (f"{name} {token_hash}\n" for name, token_hash in hashes.items())
        replace_file(target, "".join(lines).encode())
