"""Secrets and personal identifiers in text: finding them, and keeping them out of what we show."""

import base64
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from srmgate.model.codec import encode_json
from srmgate.model.effect import Data
from srmgate.parse.patterns import Rare, Screened, deferred

_TOKEN = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\w\s+/=\\:,]*"
    r"|\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|whsec_|npm_|hf_|pypi-"
    r"|shpat_|dop_v1_|hvs\.|ya29\.|AIza|SG\.|sk-)(?:[\w.-]{15,}\d|[\w.-]*\d[\w.-]{8})[\w.-]*)"
)
_TOKEN_IN_ANY_CASE = Rare(f"(?i){_TOKEN}")
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|pwd|secret(?:[ _-]?(?:access[_-]?)?key)?|token|credentials?"
    r"|(?:api|access|private)[ _-]?key|authorization|cookie"
)
# A value with a digit in it: "password: required" is no secret.
_ASSIGNED = (
    rf"(?i:(?:{_SECRET_NAME})\\?[\"']?(?: ?[:=] ?| is )\\?[\"']?(?:bearer |basic )?)"
    r"(?:[\w!#%*+./@^~-]{5,}\d|[\w!#%*+./@^~-]*\d[\w!#%*+./@^~-]{5})"
)
_SECRET = Rare(f"{_TOKEN}|{_ASSIGNED}")
# For display, anything that sits where a secret would is masked, however harmless it looks.
_SECRET_PLACE = deferred(
    rf"((?:{_SECRET_NAME})\\?[\"']? ?[:=] ?(?:bearer |basic )?|(?:password|secret key) (?:is|to) "
    rf"|--(?:{_SECRET_NAME}|user) |bearer |identified by |password (?=')|sshpass -p ?"
    r"| -u [\w.@-]{1,64}:|mysql\w{0,8} [^|;&\n]{0,200}?-p(?=\S))"
    r"(?:\"[^\"]*+\"?|'[^']*+'?|\S++)"
    r"|(://[^\s/:@]{0,128}+:)[^\s/]{1,256}(?=@)",
    re.IGNORECASE,
)
_WALLET = deferred(r"0x[0-9a-fA-F]{40}")
_IBAN = deferred(r"[A-Z]{2}\d\d[A-Z\d]{20,30}|[a-z]{2}\d\d[a-z\d]{20,30}")
_RANDOM_RUN = deferred(r"(?<![\w+])(?=[\w+]{0,40}\d)(?=[\w+]{0,40}[A-Za-z])[A-Za-z0-9+]{24,}+=*")
_NUMBER = Rare(r"\b(?:\d{3}-\d\d-\d{4}|\d{4}(?:[ -]?\d{4}){2}[ -]?\d{3,4})\b")
_BASE64 = deferred(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{20,}+")
_PERCENT_ENCODED = deferred(r"(?:%[0-9a-fA-F]{2})++")
_HEX = deferred(r"(?:[0-9a-f]{2})++", re.IGNORECASE)
_HIDDEN = Screened(
    "[\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0020-\U000e007e]"
)
# Normalising takes quadratic time in a run of accents, so it is done a piece at a time.
_PIECE = deferred(r".{1,128}[^\0-\x7f]{0,16}", re.DOTALL)
_MASK = "***"


def unveil(text: str) -> str:
    """Text as a model reads it: no invisible characters, and plain letters for styled ones."""
    if text.isascii():
        return text
    text = _HIDDEN.sub(_as_read, text)
    # These two ligatures stand for whole phrases, and would make a text many times as long.
    text = text.replace("\ufdfa", " ").replace("\ufdfb", " ")
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


def _as_read(hidden: re.Match[str]) -> str:
    """A tag letter is read as the letter, and an invisible character not at all."""
    return chr(ord(hidden[0]) & 0x7F) if hidden[0] > "\uffff" else ""


def sensitive_in(text: str) -> frozenset[Data]:
    """The classes of the secrets, card numbers and national ids that the text itself holds."""
    found: set[Data] = set()
    if _SECRET.occurs_in(text):
        found.add("credentials")
    for number in set(_NUMBER.findall(text)):
        if number[3] == "-":
            found.add("personal")
        elif _is_card_number(number):
            found.add("financial")
    return frozenset(found)


def decoded(text: str) -> str:
    """What the percent-encoded, base64 and hex runs in the text say, where that is text too."""
    parts = [_PERCENT_ENCODED.sub(_unquoted, text)] if "%" in text else []
    for run in _BASE64.findall(parts[0] if parts else text):
        if _HEX.fullmatch(run):
            raw = bytes.fromhex(run)
        else:
            raw = base64.b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==")
        if raw.isascii():
            parts.append(raw.decode())
    return "\n".join(parts)


def _unquoted(run: re.Match[str]) -> str:
    # `urllib.parse.unquote` needs eighty times the memory of the text.
    return bytes.fromhex(run[0].replace("%", "")).decode(errors="replace")


def printable(text: str, limit: int = 80) -> str:
    """One line of at most `limit` characters, with secrets masked and no control characters."""
    # Masking reads well past the cut, so that a secret is never cut into something unrecognised.
    text = " ".join(unveil(text[: limit + 8192]).split())
    text = _TOKEN_IN_ANY_CASE.sub(_MASK, text)
    text = _SECRET_PLACE.sub(lambda match: (match[1] or match[2]) + _MASK, text)
    text = _NUMBER.sub(_MASK, _RANDOM_RUN.sub(_unless_a_payee, text))
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def printable_call(tool: str, arguments: Mapping[str, Any], limit: int = 80) -> str:
    """`tool(name=value, …)`, made safe as `printable` does."""
    shown: list[str] = []
    for name, value in arguments.items():
        text = value if isinstance(value, str) else encode_json(value).decode()
        is_secret = re.search(rf"(?:{_SECRET_NAME}|pin|otp)s?$", name[-64:], re.IGNORECASE)
        shown.append(f"{printable(name, limit)}={_MASK if is_secret else printable(text, limit)}")
        if sum(map(len, shown)) > limit:
            break
    call = f"{printable(tool, limit)}({', '.join(shown)})"
    return call if len(call) <= limit else call[: limit - 1] + "…"


def _unless_a_payee(run: re.Match[str]) -> str:
    """Whoever reviews a payment must see where it goes, and an account is no secret."""
    if _WALLET.fullmatch(text := run[0]):
        return text
    is_iban = _IBAN.fullmatch(text) and (
        int("".join([str(int(each, 36)) for each in text[4:] + text[:4]])) % 97 == 1
    )
    return text if is_iban else _MASK


def _is_card_number(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    checksum = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return number[0] in "3456" and checksum % 10 == 0
