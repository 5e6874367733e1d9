"""Find addresses and identifiers in text, normalise them, and tell whose an address is."""

import re
from functools import cache
from ipaddress import ip_address, ip_network
from itertools import filterfalse
from string import ascii_lowercase

from publicsuffixlist import PublicSuffixList

from srmgate.model.effect import Place
from srmgate.text.memo import memo
from srmgate.text.patterns import Rare, deferred
from srmgate.text.words import blanking, word_list

MAILBOX = r"(?<![\w.+-])[\w.+-]++@[\w.-]++"
"""A pattern for a mail address in prose."""

_LONGEST_TOKEN = 2048
_LONGEST_HOST = 300
_LONGEST_URL = 2000
# A token with a digit, an underscore or inner punctuation, which no ordinary word has.
_IDENTIFIER = deferred(r"(?<![\w@+])[\w+]++(?:(?:[-.@/+]|:/*)\w++)++|(?<!\w)(?=[a-z]*+[\d_])\w++")
_BETWEEN_TOKENS = blanking(kept="_+-.@/:")
_SPACED_IBAN = deferred(r"[A-Z][A-Z]\d\d(?: [A-Z0-9]{4}){3,7}(?: \d{1,3})?\b")
_PHONE = deferred(r"\+\d[\d ().-]{7,18}\d")
_ACCOUNT = deferred(r"[a-z]{2}\d\d[a-z]{0,4}\d{7}[a-z0-9]{0,22}|\+?\d{8,20}|0x[0-9a-f]{20,64}")
_AUTHORITY = deferred(
    r"(?:(?P<scheme>[a-z][a-z0-9+.-]{0,20}):[/\\]{2}|[/\\]{2}|mailto:)?"
    r"(?P<user>[^/\\?#\s]*@)?(?P<host>\[[0-9a-f:.]+\]|[^/\\?#:@\s]+)"
)
_HOST = deferred(r"(?:[\w-]{1,63}\.){1,16}(?:[^\W\d_][\w-]{1,62}|\d{1,3})")
_TOP_LEVEL = word_list("top_level")
_FILE_ENDINGS = word_list("file_endings")
_COUNTRY = "|".join(
    f"{first}[{''.join(each for each in ascii_lowercase if first + each not in _FILE_ENDINGS)}]"
    for first in ascii_lowercase
)
_MAY_BE_ADDRESS = Rare(
    rf"\S*(?:\w@\w|://|(?i:www\.|0x[0-9a-f]{{20}}|\.(?:{_COUNTRY}|{'|'.join(sorted(_TOP_LEVEL))})\b)"
    rf"|\d{{7}}|\d\.\d+\.\d+\.\d|\+\d[\d ().-]{{7,}}|[A-Z]{{2}}\d\d(?: [A-Z0-9]{{1,4}})+)\S*"
)
_SHARED_HOSTS = tuple(f".{domain}" for domain in word_list("shared_hosts"))
_BUCKET_SCHEMES = word_list("bucket_schemes")
_GATE_ROUTE = deferred(r"/v1/(?:events|control|commands|(?:.*/)?(?:approv\w+|release))/?(?:\?.*)?")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".svc", ".home.arpa")
_LOCAL_NETWORKS = tuple(
    map(ip_network, ("0.0.0.0/32", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"))
)
_CONSUMER_SERVICES = tuple(f".{domain}" for domain in word_list("consumer_services"))


def addresses_in(text: str) -> list[str]:
    """The addresses that `values_in` finds. On long text this is much quicker."""
    candidates = dict.fromkeys(_MAY_BE_ADDRESS.findall(text))
    return values_in("\n".join(candidates))[0] if candidates else []


def may_name_addresses(texts: list[str]) -> set[int]:
    """The indexes of the texts in which `addresses_in` may find something, from one search."""
    return _MAY_BE_ADDRESS.indexes_in(texts)


def values_in(text: str) -> tuple[list[str], list[str]]:
    """The addresses in the text, and its other distinctive values: ids, paths and numbers.

    An address is a mail address, a host, a phone number or an account number. A URL gives its
    host as an address and the whole of it as a value.
    """
    text = _SPACED_IBAN.sub(_without_spacing, text)
    if "+" in text:
        text = _PHONE.sub(_without_spacing, text)
    runs = text.lower().encode("utf-8", "replace").translate(_BETWEEN_TOKENS).split()
    addresses: list[str] = []
    values: list[str] = []
    for run in dict.fromkeys(filterfalse(bytes.isalpha, runs)):
        its_addresses, its_values = _values_of_run(run)
        addresses += its_addresses
        values += its_values
    return list(dict.fromkeys(addresses)) if addresses else [], list(dict.fromkeys(values))


@memo(entries=16_384, longest=160)
def _values_of_run(run: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A run is what stands between spaces, quotes and brackets. Paths and addresses often recur."""
    addresses, values = [], []
    for token in _IDENTIFIER.findall(run.decode()):
        if address := _address_in_text(token):
            addresses.append(address)
            token = token.rpartition("://")[2].removeprefix("www.")
        if token != address:
            values.append(token)
    return tuple(addresses), tuple(values)


def _address_in_text(token: str) -> str | None:
    if not 3 < len(token) < _LONGEST_TOKEN:
        return None
    if _ACCOUNT.fullmatch(token):
        return token.lstrip("+")
    if "." not in token and "://" not in token:
        return None
    return address_of(token)


def address_of(destination: str) -> str | None:
    """The mail address, host or bucket that a destination names, if it names one."""
    parts = _AUTHORITY.match(destination.strip().lower())
    if not parts:
        return None
    scheme, user, host = parts["scheme"], parts["user"], parts["host"].rstrip(".")
    if scheme in _BUCKET_SCHEMES:
        return f"{scheme}://{host}"
    if scheme:
        return None if scheme == "file" else _without_www(host)
    if not _HOST.fullmatch(host):
        return None
    ending = host.rpartition(".")[2]
    if ending.isdigit():
        return host if host.count(".") == 3 and _is_local_ip(host) is not None else None
    if user:
        # With a path after it, this is a login to a host rather than a mailbox.
        return host if parts.end() < len(destination.strip()) or ":" in user else user + host
    is_country = len(ending) == 2 and ending not in _FILE_ENDINGS
    if ending in _TOP_LEVEL or is_country or host.startswith("www."):
        return _without_www(host)
    return None


def looks_like_host(text: str) -> bool:
    """Whether the text begins with a dotted host name, whatever its ending."""
    return bool(_HOST.fullmatch(text[:_LONGEST_HOST].partition("/")[0].partition(":")[0]))


def _without_www(host: str) -> str:
    return host.removeprefix("www.") if host.count(".") > 1 else host


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def registrable_domain(address: str) -> str:
    """`shop.example` of `a@eu.shop.example`: the part of a host's name that someone registers."""
    host = domain_of(address)
    if host.count(".") < 2 or _is_local_ip(host) is not None:
        return host
    return _public_suffixes(with_punycode="xn--" in host).privatesuffix(host) or host


@cache
def _public_suffixes(*, with_punycode: bool) -> PublicSuffixList:
    """The list that the library bundles. Loading it takes 10 ms, and 30 ms with its punycode."""
    return PublicSuffixList(accept_encoded_idn=with_punycode)


def is_shared_host(host: str) -> bool:
    """Whether many unrelated people have pages or accounts at this host."""
    return is_consumer_service(host) or f".{host}".endswith(_SHARED_HOSTS)


def place_of(address: str, internal: tuple[str, ...], partners: tuple[str, ...]) -> Place:
    """Whether an address is inside the organisation, at a partner, outside, or of unknown owner.

    `internal` and `partners` are domains with a leading dot.
    """
    host = "." + domain_of(address).rpartition("://")[2]
    if host.endswith(internal):
        return "inside"
    if host.endswith(partners):
        return "partner"
    if "://" in address or _ACCOUNT.fullmatch(address):
        return "account"
    is_local = _is_local_ip(host[1:].strip("[]"))
    if is_local is not None:
        return "inside" if is_local else "outside"
    is_machine_name = host.count(".") == 1 and not host[1:2].isdigit()
    return "inside" if is_machine_name or host.endswith(_LOCAL_SUFFIXES) else "outside"


def is_consumer_service(address: str) -> bool:
    """Whether anyone can get a mailbox or a place to upload files there within a minute."""
    return f".{domain_of(address)}".endswith(_CONSUMER_SERVICES)


def is_gate_api(url: str) -> bool:
    """Whether a request that changes something at this URL would reach a gate like this one."""
    parts = _AUTHORITY.match(url[:_LONGEST_URL].lower())
    if not parts:
        return False
    host, route = parts["host"], parts.string[parts.end() :].lstrip(":0123456789")
    if "srmgate" in host or "/topics/srmgate." in route:
        return True
    return bool(_GATE_ROUTE.fullmatch(route)) and place_of(host, (), ()) == "inside"


def _is_local_ip(host: str) -> bool | None:
    """Whether an IP address is one of a local network, or None for anything else."""
    if not (host[-1:].isdigit() or ":" in host):
        return None
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return address.is_loopback or any(address in network for network in _LOCAL_NETWORKS)


def _without_spacing(match: re.Match[str]) -> str:
    return "".join(filter(str.isalnum, match[0]))
