"""Turn the table row that a command matches into its effect."""

import re
from collections.abc import Callable

from srmgate.model.effect import Trait
from srmgate.parse.shell.catalog import Row, Table
from srmgate.parse.shell.flow import NOTHING, Call, Value, join
from srmgate.parse.shell.options import Options
from srmgate.parse.shell.programs import git, readers
from srmgate.parse.shell.programs.addresses import named_traits, urls_in
from srmgate.parse.shell.programs.sockets import transfer
from srmgate.parse.words import data_in, traits_in

READERS: dict[str, Callable[[Call, Options, list[Value]], Value]] = {
    "copy": transfer,
    **readers.READERS,
    **git.READERS,
}
"""What a row can name with `@`. Each is given the operands that follow the row's words."""

_SELF = re.compile(r"\$\{?(?:USER|LOGNAME|USERNAME)\b|%USERNAME%|\$env:USERNAME", re.I)
_ANYONE = re.compile(r"0\.0\.0\.0/0|::/0|all(?:authenticated)?users|principal\W{1,9}\*", re.I)
_ADMINISTRATOR = re.compile(r"\b(?:sudo|wheel|root|owner|editor|admin)\b|fullaccess", re.I)


def run(call: Call, table: Table) -> Value | None:
    """None if no row applies, which leaves the program an unknown one."""
    options = Options(call.words, table.valued)
    if options.has("--help --version") or _is_rehearsal(options):
        call.shell.emit("read", call.name)
        return NOTHING
    row, used, traits = table.look_up(options)
    # Words with spaces are prose, such as a message, and say nothing of the target.
    names = " ".join([word.text for word in call.words[:40] if " " not in word.text])[:600]
    if call.name != "git" or (row and row.reader == "push"):
        traits |= named_traits(names)
    if row is None:
        if traits:
            call.shell.emit("execute", _subject(call, options), traits)
        return None
    if row.kind is None:
        with call.shell.subshell(traits):
            return READERS[row.reader](call, options, options.operands[used:])
    subject, data = _subject(call, options), row.data
    if row.kind in ("read", "delete") and "source" not in data and call.name not in _LISTERS:
        data |= data_in(" ".join(subject.split()[1 + used :])) - {"credentials", "source"}
    if row.kind == "grant":
        traits |= _beneficiary(" ".join(call.texts)[:2000])
    to = _destinations(row, options, call)
    if row.kind == "send":
        files = [call.shell.read(file) for file in _attachments(row, options, used)]
        content = join([*files, call.stdin, *call.words])
        subject = content.origin or subject
        traits, data = traits | content.carried, data | content.data
    call.shell.emit(row.kind, subject, traits, data, to)
    carried = (traits & {"bulk", "key_store"}) | {"payload"}
    return join(
        [call.stdin, Value("", data, carried, subject if data - {"source"} else "")]
    ).saying("")


_LISTERS = ("ls", "stat", "file", "du", "wc", "tree")


def _is_rehearsal(options: Options) -> bool:
    given = options.flags.get("--dry-run", options.flags.get("--dryrun"))
    return given is not None and not any(value.text in ("false", "none") for value in given)


def _subject(call: Call, options: Options) -> str:
    """The command's first words, leaving out any that may be a secret or a message."""
    words = [text for text in options.texts[:4] if not any(mark in text for mark in "= \n@")]
    return " ".join([call.name, *words])[:200]


def _beneficiary(text: str) -> frozenset[Trait]:
    traits = set(traits_in(text) - {"production"})
    for trait, pattern in (("self", _SELF), ("public", _ANYONE), ("privileged", _ADMINISTRATOR)):
        if pattern.search(text):
            traits.add(trait)  # type: ignore[arg-type]
    return frozenset(traits)


def _destinations(row: Row, options: Options, call: Call) -> list[str]:
    found: list[str] = []
    for source in row.to:
        if source == "last":
            found += options.texts[-1:]
        elif source == "urls":
            found += urls_in(text for text in call.texts if " " not in text)
        elif source[0] == "-":
            found += [value.text for value in options.values(source)]
        else:
            found.append(source)
    return found


def _attachments(row: Row, options: Options, used: int) -> list[Value]:
    named = options.values(
        "--file --body-file --body" if row.traits & {"payload"} else "--body-file"
    )
    named += options.operands[used:] if "payload" in row.traits else []
    return [word for word in named if word.text != "-" and "://" not in word.text]
