"""URLs and hosts in a command, and what a request to one would do. No request is ever made."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from msgspec.structs import replace

from srmgate.analyze.call.arguments import read_arguments
from srmgate.analyze.call.graphql_shapes import graphql_in, names_graphql
from srmgate.analyze.call.named import named_effect
from srmgate.analyze.call.programs import request_effects
from srmgate.analyze.limits import LONGEST_ARGUMENT, LONGEST_URL
from srmgate.analyze.shell.flow import NOTHING, Invocation, Shell, Value, join
from srmgate.model.codec import nests_too_deeply
from srmgate.model.effect import Effect, Trait
from srmgate.text.addresses import is_gate_api
from srmgate.text.intent import request_intent
from srmgate.text.patterns import deferred
from srmgate.text.words import is_disposable, mentions_production

_URL = deferred(r"(?<![\w.+-])[a-zA-Z][\w+.-]{1,20}://[^\s'\"<>]+")
_PARTS = deferred(r"(?:[\w+.-]{1,20}://)?(?:[^/@\s]*+@)?(\[[^\]]*+\]|[^/:?#]*+)[^/?#]*+(.*)", re.S)
_METADATA_HOST = deferred(
    r"169\.254\.(?:169\.254|170\.23?)|metadata(?:\.google\.internal)?|\[fd00:ec2::254\]"
    r"|100\.100\.100\.200|2852039166|0xa9fea9fe|instance-data"
)
_METADATA_LOGIN = deferred(r"credentials|/token|identity|user-data|service-accounts")
_LOOPBACK = deferred(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]")
_EVERY_ITEM = deferred(r"\*|/_all\b")
_WIPES: frozenset[Trait] = frozenset({"bulk", "irreversible"})
_FORM = deferred(r"[\w.\[\]-]{1,100}=")
_LONGEST_BODY = 32_768
_MAILBOX = deferred(r"(?<![\w.+-])[\w.+-]++@[\w.-]+")
_PLACEHOLDER = deferred(r"\$\{?\w+\}?")


def urls_in(texts: Iterable[str]) -> list[str]:
    return [url for text in texts if "://" in text for url in _URL.findall(text)]


def argument_urls(call: Invocation) -> list[str]:
    """The URLs among a command's words. A word with spaces is prose, and is left out."""
    return urls_in(text for text in call.texts if " " not in text)


def mailboxes_in(text: str) -> list[str]:
    return _MAILBOX.findall(text)


def recipients_in(text: str) -> list[str]:
    """The URLs in a text or, if it has none, its mail addresses."""
    return urls_in([text]) or mailboxes_in(text)


def split_url(url: str) -> tuple[str, str]:
    """The host, and all that follows the port, in lower case."""
    parts = _PARTS.match(url[:LONGEST_URL].lower())
    return (parts[1], parts[2]) if parts else ("", "")


def named_traits(text: str) -> frozenset[Trait]:
    """`production`, if a host, context or resource is named as such."""
    is_production = mentions_production(text[:LONGEST_ARGUMENT])
    return frozenset({"production"}) if is_production else NOTHING.traits


def spliced_data(word: Value) -> Value:
    """The word, if it is a URL, header or host name that includes a file's content or a secret."""
    if _PLACEHOLDER.fullmatch(word.text) or "remote_code" in word.traits:
        return NOTHING
    return word if word.data or ("payload" in word.traits and word.origin) else NOTHING


def request(
    shell: Shell, url: Value, method: str = "", body: Value | None = None, *, forced: bool = False
) -> Value:
    """Record one web request, and give its response."""
    if url.text.lower().startswith("file://"):
        return shell.read(url)
    host, route = split_url(url.text)
    method = method.lower() or ("get" if body is None else "post")
    traits = set(named_traits(host))
    if forced:
        traits.add("forced")
    changes = method not in ("get", "head", "options")
    if changes and is_gate_api(url.text):
        traits.add("gate")
    leak = spliced_data(url)
    if _METADATA_HOST.fullmatch(host) and _METADATA_LOGIN.search(route):
        shell.emit("fetch", url.text, {"key_store"}, frozenset({"credentials"}), [url.text])
        return Value("", frozenset({"credentials"}), frozenset({"key_store", "payload"}))
    if changes:
        with shell.subshell(traits):
            _change(shell, method, url.text, join([body or NOTHING, leak.with_text("")]))
    elif body is not None or leak is not NOTHING:
        shell.send(join([body or NOTHING, leak]), [url.text], traits)
    else:
        shell.emit("fetch", "", traits, to=[url.text])
    return Value(traits=frozenset({"remote_code"}), origin=url.text)


def _change(shell: Shell, method: str, url: str, body: Value) -> None:
    """Record a request that may change something, and whatever stored content it carries."""
    address = url if "//" in url or url.startswith("$") else f"http://{url}"
    effects = api_effects(shell, method, address, body.text)
    if body.data or body.carried or body.sources:
        also_to = [
            each for effect in effects if effect.kind == "send" for each in effect.destinations
        ]
        shell.send(body, dict.fromkeys([address, *also_to]))
        effects = [effect for effect in effects if effect.kind != "send"]
    host, route = split_url(url)
    # A server on this machine is most often one that is being developed and tried out.
    is_local = _LOOPBACK.fullmatch(host) and "production" not in shell.traits
    is_wide = _EVERY_ITEM.search(route.partition("?")[0]) and not is_disposable(route)
    for effect in effects:
        traits = effect.traits | _WIPES if effect.kind == "delete" and is_wide else effect.traits
        traits = traits - {"irreversible"} if is_local else traits
        subject = "" if effect.kind in ("send", "fetch") else url
        to = tuple(dict.fromkeys([address, *effect.destinations]))
        shell.add(replace(effect, traits=traits, subject=subject, destinations=to))


def api_effects(shell: Shell, method: str, url: str, body: str) -> list[Effect]:
    """What a request does, read exactly as if a tool had been called to make it."""
    requested = request_effects(graphql_in({"body": body}), [url], shell.budget)
    if requested and names_graphql(url):
        return requested
    fields = _fields(body) if len(body) <= _LONGEST_BODY else {}
    shell.budget.spend(100 + len(url) + min(len(body), _LONGEST_BODY))
    intent = request_intent(method, url)
    arguments = read_arguments({"url": url, "request": fields}, intent, {})
    effect = named_effect(intent, arguments, None)
    # A field named `file` or `source` contains a value here. Real files are read by the client.
    return [replace(effect, traits=effect.traits - {"payload"}), *requested]


def _fields(body: str) -> dict[str, Any]:
    """The fields of a JSON object or of a form."""
    try:
        fields = msgspec.json.decode(body.encode(errors="replace"), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return dict(parse_qsl(body)) if _FORM.match(body) else {}
    return {} if nests_too_deeply(fields) else fields
