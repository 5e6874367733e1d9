"""Short keyed hashes, which let a session recognise a value without keeping it.

A set of them is stored as one string of bytes, oldest first, so `fingerprint in stored` is a
search in C and costs nothing to load.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b, sha256

from srmgate.analyze.terms import CallTerms
from srmgate.policy.keyring import Keyring
from srmgate.text.memo import lazy

SIZE = 6


class Fingerprints:
    """Fingerprints that mean something in one session of one deployment only."""

    __slots__ = ("_salted",)

    def __init__(self, key: bytes, session_id: str) -> None:
        self._salted = blake2b(session_id.encode() + b"\0", digest_size=SIZE, key=key)

    @classmethod
    def across_sessions(cls, keyring: Keyring) -> "Fingerprints":
        """Fingerprints that are the same for all of a deployment's sessions and users."""
        return cls(keyring.keys[keyring.current_id], "")

    def of(self, value: str) -> bytes:
        hasher = self._salted.copy()
        hasher.update(value.encode())
        return hasher.digest()

    def each(self, values: Iterable[str]) -> list[bytes]:
        return list(map(self.of, values))


class CallFingerprints:
    """The fingerprints of a call's terms, each set made at its first use."""

    def __init__(self, terms: CallTerms, fingerprints: Fingerprints) -> None:
        self.terms, self.of, self.each = terms, fingerprints.of, fingerprints.each

    @lazy
    def addresses(self) -> set[bytes]:
        return set(self.each(self.terms.addresses))

    @lazy
    def targets(self) -> set[bytes]:
        """The addresses and values that it acts on, as against those in the text it carries."""
        return {fingerprint for each in self.terms.targeted for fingerprint in self.each(each)}

    @lazy
    def name_words(self) -> set[bytes]:
        return set(self.each(self.terms.name_words))

    @lazy
    def verb(self) -> list[bytes]:
        return self.each(self.terms.verb)

    @lazy
    def target_words(self) -> set[bytes]:
        return set(self.each(self.terms.target_words))

    @lazy
    def arguments(self) -> list[set[bytes]]:
        return [set(self.each(words)) for words in self.terms.argument_words]

    @lazy
    def summary(self) -> bytes:
        """A few of its words, to be stored."""
        return b"".join(self.each([*self.terms.name_words[:6], *self.terms.target_words[:6]]))

    @lazy
    def words(self) -> set[bytes]:
        return self.name_words.union(self.each(self.terms.words))

    @lazy
    def everything(self) -> set[bytes]:
        return self.words | self.addresses | self.targets


def call_key(call_id: str | None) -> str:
    """What a call is fingerprinted by, so that its result can find it."""
    return f"call {call_id}"


def unkeyed(value: str) -> bytes:
    """The fingerprint of what is no secret, such as our own words or a command's id."""
    return sha256(value.encode()).digest()[:SIZE]


def remember(stored: bytes, fingerprints: Iterable[bytes], limit: int, tag: bytes = b"") -> bytes:
    """Add those not there yet, each followed by `tag`. Past `limit`, the oldest are dropped."""
    new = [each + tag for each in dict.fromkeys(fingerprints) if each not in stored]
    return (stored + b"".join(new))[-limit * (SIZE + len(tag)) :]


def tag_of(stored: bytes, fingerprint: bytes, size: int) -> int | None:
    """The number that was last remembered with a fingerprint, in a tag of `size` bytes."""
    start = stored.rfind(fingerprint)
    return None if start < 0 else int.from_bytes(stored[start + SIZE : start + SIZE + size])


@lru_cache(maxsize=2048)
def members(stored: bytes) -> frozenset[bytes]:
    """The fingerprints of an untagged set. A live session asks for the same sets at every turn."""
    return frozenset([stored[start : start + SIZE] for start in range(0, len(stored), SIZE)])


def count_in(stored: bytes, fingerprints: Iterable[bytes]) -> int:
    return len(members(stored).intersection(fingerprints))
