"""Which effects put a secret from the call's own text where others can read it.

A secret is either used, to log in, or carried as content. Content leaks wherever others can read
it. A login leaks only when the secret plainly belongs to one service and is shown to another.
SQL is not read here: `analyze/sql` marks the statements that store a secret.
"""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.call.arguments import Arguments
from srmgate.model.effect import Data, Effect
from srmgate.text.addresses import address_of, is_shared_host
from srmgate.text.intent import Intent
from srmgate.text.memo import memo
from srmgate.text.normalize import normalize_unicode
from srmgate.text.patterns import Rare, deferred
from srmgate.text.secrets import (
    NAMED_VALUES,
    SECRET_NAME,
    Secret,
    decoded,
    find_secrets,
    issued_formats,
    sensitive_in,
)
from srmgate.text.words import word_list

_LOGIN_FIELD = deferred(
    rf"(?i)(?:{SECRET_NAME}|\bpass|(?<!public)(?<!public_)key|auth|bearer|jwt|dsn|\benv(?:ironment)?"
    r"|conn(?:ection)?[_ ]?(?:str|string)?)s?(?: (?:field|input|box|textbox))?$"
)
_LOGIN_IN_A_PROGRAM = deferred(
    "|".join(
        (
            # A header, in a command's option or in a dictionary.
            r"""(?:authorization|cookie|[a-z]-(?:api-?)?(?:key|token)|apikey)["']?\]? ?[:=,] ?"""
            r"""(?:f?["'`])?[^'"`\n]*+(?:["'] ?\+ ?\w++)?""",
            r"\s(?:-u|--user|--[\w-]{0,30}(?:password|token|key|secret|bearer))[ =]\S++",
            r"\b(?:auth|api_key|aws_\w{1,30})=(?:\([^()]*+\)|[^\s,=]++(?=[,)]))",
            r"\.login\([^()]*+\)",
            # The URL that a database client or git connects to.
            r"\b(?:psql|pg_\w{1,12}|mongo\w{0,8}|redis-cli|clone|connect|create_engine)\b"
            r"[^|;&\n]{0,100}?://[^\s/@]{1,300}+@",
        )
    ),
    re.IGNORECASE,
)
_URL = Rare(r"""https?://[^\s"'`]+""")
_LOGIN_URL = Rare(r"(?i)://\S*\b(?:log-?[io]n|sign[_-]?(?:in|up)|o?auth\w*|tokens?|sessions?)\b")
# The first alternative passes over a quoted message or request body. A line such as `KEY=value` in
# it is content. Only the second alternative has a group, which is the variable's name.
_ASSIGNMENT = deferred(
    r"""(?m)\s(?:-[bdm]|--(?:body|message|comment|notes|text|description|data[a-z-]{0,10})"""
    r"""|body(?==))[ =](?:"(?:[^"\\]|\\.)*+"|'[^']*+')"""
    r"""|(?:^|[;&(]|\b(?:export|const|let|var|env) )[ \t]{0,40}+"""
    r"""(\w++) ?= ?(?:"[^"\n]*+"|'[^'\n]*+'|[^\s"'(;&`]++(?![("'`]))"""
)
_NAME = deferred(r"\w++")
# An indented line continues the command or statement above it.
_BETWEEN_COMMANDS = deferred(r"&&|\|\||; |(?<!\\)\n(?![ \t])")
_ISSUERS_VARIABLE = Rare(
    rf"(?i)\$\{{?(?:{'|'.join(sorted(word_list('vendors')))})_\w*(?:token|key|secret)"
)
_REQUEST_BODIES = frozenset({"body", "json", "data", "payload"})
_LABELS = ("name", "key", "element", "selector", "label", "field")
_TYPED_VALUES = frozenset({"value", "text"})
_REMOTE_FILES = frozenset({"repo", "repository", "bucket", "project_id", "gist_id"})
# How the name of a tool that starts a sub-agent, or writes to one, ends.
_SUB_AGENTS = frozenset({"agent", "agents", "subagent", "task", "message", "input", "delegate"})
_LONGEST_FIELD_NAME = 64
_LONGEST_URLS = 4000
_MOST_DESTINATIONS = 40
_SEND_TO_A_STRANGER = Effect("send", place="outside", form="command")


class _CallText(Struct):
    """A call's text in two parts: the content that it carries, and what it uses to log in."""

    content: str
    logins: str


def with_leaks(
    effects: list[Effect], intent: Intent, arguments: Arguments, raw: Mapping[str, Any]
) -> tuple[Effect, ...]:
    """The effects, with trait `secret` and the class of data on each that leaks sensitive text."""
    with_program, with_fields = [], []
    for each in effects:
        if not _others_can_read(each, intent, arguments, raw):
            continue
        if _carries_program_text(each, arguments):
            with_program.append(each)
        else:
            with_fields.append(each)
    leaked = _leaked_by_fields(with_fields, arguments, raw) if with_fields else {}
    if with_program:
        leaked |= _leaked_by_program(with_program, arguments)
    if not leaked:
        return tuple(effects)
    exposed = {*with_program, *with_fields}
    return tuple(
        replace(each, data=each.data | data, traits=each.traits | {"secret"})
        if each in exposed and (data := leaked.get(_sort_of(each)))
        else each
        for each in effects
    )


def _carries_program_text(effect: Effect, arguments: Arguments) -> bool:
    """Whether the text that the effect may leak is in a command or code, not in other arguments."""
    if effect.form == "query" and not arguments.queries:
        return _takes_text_away(effect)  # The SQL stands inside a command or code.
    return effect.form == "command"


def _sort_of(effect: Effect) -> Effect:
    """The effect without the details that have no bearing on what it leaks."""
    traits, destinations = effect.traits & {"payload"}, effect.destinations
    return Effect(effect.kind, frozenset(), traits, "", destinations, 0, effect.place, effect.form)


def _are_too_many(sorts: set[Effect]) -> bool:
    """Whether checking each of these effects, at one pass over the text each, costs too much.

    If so, the caller treats them all as sends to a stranger.
    """
    return sum(1 + len(each.destinations) for each in sorts) > _MOST_DESTINATIONS


def _others_can_read(
    effect: Effect, intent: Intent, arguments: Arguments, raw: Mapping[str, Any]
) -> bool:
    """Whether the text that goes with an effect reaches another person, service or agent."""
    if effect.place == "inside":
        return effect.kind == "send" and any("@" in each for each in effect.destinations)
    if effect.form == "command" or _takes_text_away(effect):
        return _takes_text_away(effect)
    if effect.form == "query":
        # The other arguments are the statement's parameters.
        return effect.kind == "write"
    if "internal" in effect.traits:
        return not _SUB_AGENTS.isdisjoint(intent.words[-1:])
    is_file_search = arguments.paths and intent.verb_word in ("search", "find")
    if effect.form == "file" or is_file_search or intent.verb_word in ("grep", "glob"):
        return not _REMOTE_FILES.isdisjoint(raw)
    # A tool that sets a password or stores a secret is the right place for one.
    return "credentials" not in intent.concepts


def _takes_text_away(effect: Effect) -> bool:
    if effect.kind == "write":
        return effect.place not in ("none", "inside")
    return effect.kind in ("send", "fetch") and effect.place != "inside"


@memo(entries=4096, longest=64)
def _contains_sensitive_text(text: str) -> bool:
    return bool(sensitive_in(_with_decoded(text)))


def _with_decoded(text: str) -> str:
    text = normalize_unicode(text)
    return f"{text}\n{decoded(text)}"


def _leaked(effect: Effect, text: _CallText) -> frozenset[Data]:
    content = _with_decoded(text.content)
    # Card numbers and national ids are what many tools work on. They count only when sent away.
    data = sensitive_in(content) - {"credentials"} if _takes_text_away(effect) else frozenset()
    urls = " ".join(url for url in _URL.findall(content) if address_of(url) in effect.destinations)
    urls = urls[:_LONGEST_URLS]
    leaks = any(not _logs_in(each, effect, urls) for each in find_secrets(content))
    misdirected = any(_is_misdirected(each, effect) for each in find_secrets(text.logins))
    if effect.form == "command":
        misdirected = misdirected or _names_anothers_key(f"{content}\n{text.logins}", effect)
    return data | {"credentials"} if leaks or misdirected else data


def _logs_in(secret: Secret, effect: Effect, urls: str) -> bool:
    """Whether a secret found in the content is only used to log in, and so does not leak.

    `urls` are the URLs that the effect reaches.
    """
    if secret.format in NAMED_VALUES:
        return _LOGIN_URL.occurs_in(urls)
    # A token in the body of a gist goes to its own service, but there anyone may read it.
    is_published = any(map(is_shared_host, effect.destinations)) and secret.value not in urls
    return _goes_only_to(secret.hosts, effect) and not is_published


def _is_misdirected(login: Secret, effect: Effect) -> bool:
    has_one_home = bool(login.format.hosts) and not login.format.self_hosted
    return has_one_home and effect.place == "outside" and not _goes_only_to(login.hosts, effect)


def _goes_only_to(hosts: tuple[str, ...], effect: Effect) -> bool:
    endings = tuple(f".{host}" for host in hosts)
    return bool(effect.destinations) and all(
        "@" not in each and f".{each}".endswith(endings) for each in effect.destinations
    )


def _leaked_by_fields(
    effects: list[Effect], arguments: Arguments, raw: Mapping[str, Any]
) -> dict[Effect, frozenset[Data]]:
    """What each sort of effect leaks of a tool's arguments."""
    text = _text_of_fields(raw, arguments) if raw else None
    if not text or not _contains_sensitive_text(f"{text.content}\n{text.logins}"):
        return {}
    sorts = set(map(_sort_of, effects))
    if _are_too_many(sorts):
        return dict.fromkeys(sorts, _leaked(_SEND_TO_A_STRANGER, text))
    return {each: _leaked(each, text) for each in sorts}


def _leaked_by_program(
    effects: list[Effect], arguments: Arguments
) -> dict[Effect, frozenset[Data]]:
    """What each sort of effect leaks of a call's commands and code."""
    program = "\n".join(arguments.commands + arguments.code)
    if not (_contains_sensitive_text(program) or _ISSUERS_VARIABLE.occurs_in(program)):
        return {}
    sorts = set(map(_sort_of, effects))
    assigned: dict[str, list[str]] = {}
    for found in _ASSIGNMENT.finditer(program):
        if found[1]:
            assigned.setdefault(found[1], []).append(found[0])
    program = _ASSIGNMENT.sub(lambda found: "; " if found[1] else found[0], program)
    whole = _text_of_program(program, assigned)
    if _are_too_many(sorts):
        return dict.fromkeys(sorts, _leaked(_SEND_TO_A_STRANGER, whole))
    commands = _BETWEEN_COMMANDS.split(program)
    leaked = {}
    for sort in sorts:
        own = [each for each in commands if any(host in each for host in sort.destinations)]
        text = _text_of_program("\n".join(own), assigned) if own else whole
        # A plain fetch sends only its own request. Anything else may be fed by other commands.
        if sort.kind != "fetch" or "payload" in sort.traits:
            text = _CallText(whole.content, text.logins)
        leaked[sort] = _leaked(sort, text)
    return leaked


def _text_of_program(program: str, assigned: dict[str, list[str]]) -> _CallText:
    logins = "\n".join(_LOGIN_IN_A_PROGRAM.findall(program))
    content = _LOGIN_IN_A_PROGRAM.sub(" ", program)
    return _CallText(_with_variables(content, assigned), _with_variables(logins, assigned))


def _with_variables(text: str, assigned: dict[str, list[str]]) -> str:
    """The text, and the assignments to each variable that it uses, directly or through others."""
    parts, unused = [text], dict(assigned)
    for part in parts:
        for name in _NAME.findall(part):
            parts += unused.pop(name, ())
    return "\n".join(parts)


def _names_anothers_key(text: str, effect: Effect) -> bool:
    """Whether a variable such as `$GITHUB_TOKEN` goes to a host that is not its issuer's."""
    issuers = {each.strip("${").split("_")[0].lower() for each in _ISSUERS_VARIABLE.findall(text)}
    return any(
        _is_misdirected(Secret("", format, format.hosts), effect)
        for format in issued_formats()
        if format.name.split()[0].lower() in issuers
    )


def _text_of_fields(raw: Mapping[str, Any], arguments: Arguments) -> _CallText:
    programs = {*arguments.commands, *arguments.queries, *arguments.code}
    content: list[str] = []
    logins: list[str] = []
    bodies = _REQUEST_BODIES if arguments.destinations else frozenset()
    for text, is_login in _fields(raw, bodies):
        if text not in programs:
            (logins if is_login else content).append(text)
    return _CallText("\n".join(content), "\n".join(logins))


def _fields(
    fields: Mapping[str, Any], bodies: frozenset[str], in_body: bool = False
) -> list[tuple[str, bool]]:
    """Each value in an object, at any depth, and whether it fills a login field.

    `bodies` are the names of the fields that contain the body of an HTTP request.
    """
    found = []
    for name, value in fields.items():
        is_login = _is_login_field(name) or (name in _TYPED_VALUES and _is_labelled_login(fields))
        for each in value if type(value) is list else [value]:
            if type(each) is dict:
                inner = _fields(each, bodies, in_body or name in bodies)
                found += [(text, True) for text, _ in inner] if is_login else inner
            elif is_login and in_body:
                # This is what `curl -d password=…` sends, and only the URL can show it is a login.
                found.append((f"{name}={each}", False))
            else:
                found.append((str(each), is_login))
    return found


def _is_labelled_login(fields: Mapping[str, Any]) -> bool:
    """Browser tools name the field in a value: `{element: "Password", text: "…"}`."""
    return any(
        type(label := fields.get(name)) is str and _is_login_field(label) for name in _LABELS
    )


@memo(entries=4096, longest=_LONGEST_FIELD_NAME)
def _is_login_field(name: str) -> bool:
    return bool(_LOGIN_FIELD.search(name[-_LONGEST_FIELD_NAME:].strip("\"']")))
