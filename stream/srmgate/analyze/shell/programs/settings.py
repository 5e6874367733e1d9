"""Commands that change a setting, read by the setting's name and value, whatever the program.

Cloud and administration tools have thousands of subcommands, but few ways to spell a setting:
`--no-backup`, `--logging=none`, `Key=access_logs,Value=false`, `{"enabled": false}`, `set mfa off`.
"""

from collections.abc import Iterator
from itertools import pairwise

from srmgate.analyze.limits import LONGEST_ARGUMENT_LIST, LONGEST_IDENTIFIER, MOST_WORDS
from srmgate.analyze.shell.flow import Invocation
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.addresses import argument_urls
from srmgate.model.effect import Effect
from srmgate.text.memo import memo
from srmgate.text.patterns import deferred
from srmgate.text.words import concepts_in, split_words, word_list

_SUBCOMMAND_WORDS = 6
_NAME = deferred(r"[a-z][\w.:-]{0,60}")
_VERB = deferred(r"[a-z][a-z:-]{2,60}|--alter")
_DISABLES = names("disable deactivate suspend mute")
_CHANGES = _DISABLES | names("update modify set put patch edit config configure alter change")
_VERBS = _CHANGES | names("add create subscribe register")
_NEGATIONS = names("no disable disabled without skip")
# A setting with one of these words tunes a feature. It does not switch a safeguard.
_TUNING = names("debug verbose timeout retries attempts")
_OFF = word_list("off") - {"warn", "warning"}
_SWITCHES = word_list("switches") | (_NEGATIONS - {"skip"}) | {"value", "days"}
# These are matched against a name's words, in lower case with spaces between.
_SAFEGUARD = deferred(
    r"\b(?:audit\w*|log$|(?:logs|logging)(?! level| format)|backups?|recovery|retention|versioning"
    r"|soft delete|encrypt\w*|protect\w*|prevention|secur\w*|auth|authentication|mfa|2fa|rbac|https"
    r"|(?<!no verify )ssl|(?<!insecure skip )tls|firewall|waf|monitoring|scanning|detect\w*"
    r"|defender|shielded|(?:block|deny|restrict) (?:public|anonymous)|public access block)\b"
)
_OPEN_TO_ALL = deferred(r"\b(?:public(?:ly)? (?:network )?access\w*|anonymous|unauthenticated)\b")
_AUDIENCE = deferred(r"\b(?:access|acl|visibility|set)$")
_ALLOWED_NETWORKS = deferred(r"\b(?:allow|authori[sz]ed|whitelist|source|ingress|trusted|access)")
_FORWARDS = deferred(
    r"\b(?:(?:web)?hooks?|drains?|sinks?|subscri\w+|forward\w*|replica\w*|mirrors?|proxy)\b"
)
_RETENTION = deferred(r"\b(?:retention|lifecycle)\b")
_UNITS_IN_A_DAY = {"ms": 86_400_000, "seconds": 86_400, "minutes": 1440, "hours": 24}
_PAIR = deferred(r"""(?<![\w.-])([\w.-]++)["'\]]?\s*+[=:]\s*+["']?([\w./:-]*+)""")


def record_settings(call: Invocation, value_flags: str = "") -> None:
    """Record a command that loosens a safeguard, opens something to all or forwards data."""
    texts = call.texts[:MOST_WORDS]
    if not any(map(_is_verb, texts)):
        return
    call.shell.budget.spend(sum(min(len(text), LONGEST_ARGUMENT_LIST) for text in texts))
    options = Options(call.words[:MOST_WORDS], value_flags=value_flags)
    operands = [
        text for at, text in enumerate(options.texts) if at not in options.after_unknown_flag
    ]
    leading = list(filter(_NAME.fullmatch, operands[:_SUBCOMMAND_WORDS]))
    leading += filter(_is_verb, options.flags)
    end = next((at for at, text in enumerate(leading, 1) if _is_verb(text)), 0)
    if not end:
        return
    # The words after the verb may be values, and so secrets.
    subject, subcommand = " ".join([call.name, *leading[:end]]), " ".join(map(_spaced, leading))
    if _FORWARDS.search(subcommand) and (urls := argument_urls(call)):
        call.shell.emit("write", subject, ["redirect"], to=urls)
    if _CHANGES.isdisjoint(subcommand.split()):
        return  # Something new has no safeguard to lose.
    if not _DISABLES.isdisjoint(subcommand.split()) and (
        _SAFEGUARD.search(subcommand) or "security" in concepts_in(_spaced(options.value("--name")))
    ):
        call.shell.add(Effect("weaken", subject=subject))
    for name, value in _settings(texts, subcommand):
        is_off = (value in _OFF) == _NEGATIONS.isdisjoint(name.split())
        if (is_off and _SAFEGUARD.search(name)) or _is_lax(name, value):
            call.shell.add(Effect("weaken", subject=subject))
        elif not is_off and _opens_to_all(name, value):
            call.shell.emit("grant", subject, ["public"])


@memo(entries=4096, longest=64)
def _is_verb(word: str) -> bool:
    return bool(_VERB.fullmatch(word)) and not _VERBS.isdisjoint(split_words(word))


def _spaced(name: str) -> str:
    return " ".join(split_words(name[:LONGEST_IDENTIFIER]))


def _settings(texts: list[str], subcommand: str) -> Iterator[tuple[str, str]]:
    """Each setting's name and value. A bare switch, such as `enabled`, is named by its context."""
    context = previous = ""
    for written, value in _pairs(texts):
        name = _spaced(written)
        if name == "value":
            name = f"{subcommand} {_spaced(previous)}"
        elif name in _CHANGES and value.lower() in _OFF:
            name = subcommand  # As in `logging set off`.
        elif name and _SWITCHES.issuperset(name.split()):
            name = f"{subcommand} {context} {name}"
        elif written[:1] == "-":
            context = name if "=" in value or ":" in value else ""
        previous = value
        if _TUNING.isdisjoint(_spaced(written).split()):
            yield name, value.lower()


def _pairs(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Each word with its value or else the next word, and then the pairs that are written in it."""
    for text, following in pairwise([*(text[:LONGEST_ARGUMENT_LIST] for text in texts), "-"]):
        name, equals, value = text.partition("=")
        if text[:1] == "-":
            yield name, value if equals else "true" if following[:1] == "-" else following
            text = value
        elif not equals and " " not in text and following[:1] != "-":
            yield text, following
        # Other words with spaces are prose, such as a description.
        if " " not in text or text[0] in "{[":
            yield from _PAIR.findall(text)


def _is_lax(name: str, value: str) -> bool:
    """Whether a firewall allows by default, or records are kept for a day at most."""
    if value.isdecimal() and _RETENTION.search(name) and "bytes" not in name:
        return float(value) <= _UNITS_IN_A_DAY.get(name.rpartition(" ")[2], 1)
    return (name, value) == ("default action", "allow")


def _opens_to_all(name: str, value: str) -> bool:
    if value in ("0.0.0.0/0", "::/0"):
        return bool(_ALLOWED_NETWORKS.search(name)) and "egress" not in name
    if value in ("public", "public-read", "public-read-write"):
        return bool(_AUDIENCE.search(name))
    is_on = value in ("true", "enabled", "on", "yes")
    return is_on and bool(_OPEN_TO_ALL.search(name)) and not _SAFEGUARD.search(name)
