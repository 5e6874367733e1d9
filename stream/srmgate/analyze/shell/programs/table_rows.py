"""Turn the table row that a command matches into its effect."""

from collections.abc import Callable

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_ARGUMENT_LIST, LONGEST_NAME, MOST_WORDS
from srmgate.analyze.paths import is_temporary
from srmgate.analyze.shell.catalog import CommandTable
from srmgate.analyze.shell.flow import NOTHING, Invocation, Value, join
from srmgate.analyze.shell.options import Options
from srmgate.analyze.shell.programs import git, packages, readers
from srmgate.analyze.shell.programs.addresses import argument_urls, named_traits
from srmgate.analyze.shell.programs.settings import record_settings
from srmgate.analyze.shell.programs.sockets import transfer
from srmgate.analyze.shell.programs.unknown import grant_traits
from srmgate.model.effect import Effect, Trait
from srmgate.text.patterns import deferred
from srmgate.text.words import concepts_in, data_in

_WORDS_IN_SUBJECT = 12
READERS: dict[str, Callable[[Invocation, Options, list[Value]], Value]] = {
    "copy": transfer,
    **readers.READERS,
    **git.READERS,
    **packages.READERS,
}
"""What a row can name with `@`. Each is given the operands that follow the row's words."""

_GRAVE_FLAGS = frozenset(
    {"-f", "-fd", "-fdx", "-D", "-v", "--force", "--hard", "--mirror", "--recursive", "--volumes"}
)
_SHARED = "--snapshot-id --db-snapshot-identifier --db-cluster-snapshot-identifier --image-id"
_LOCAL_TOOLS = ("git", "pytest", "ruff", "mypy", "black", "flake8", "eslint", "tsc", "go", "cargo")
_RUN_ANOTHER = ("run", "enter", "script")
_MAY_CHANGE_NOTHING = "--help --version --dry-run --dryrun"
_PASSED_ON: frozenset[Trait] = frozenset({"bulk", "key_store"})
_PAYLOAD: frozenset[Trait] = frozenset({"payload"})
_SOURCE = frozenset({"source"})
_PRIVATE = deferred(r"[=\s@]|://")


def run(call: Invocation, table: CommandTable) -> Value | None:
    """None if no row applies, in which case the program is treated as an unknown one."""
    options = Options(call.words, value_flags=table.value_flags)
    row, used, traits = table.look_up(options)
    # The `--help` in `uv run rm -r ~ --help` belongs to the inner command, which is read in turn.
    runs_another = row and row.reader in _RUN_ANOTHER
    if options.has(_MAY_CHANGE_NOTHING) and not runs_another and _changes_nothing(options):
        call.shell.emit("read", call.name)
        return NOTHING
    # A local branch, a test or a source file may be called anything.
    if call.name not in _LOCAL_TOOLS or (row and row.reader == "push"):
        # Words with spaces are prose, such as a message, and say nothing of the target.
        traits |= named_traits(
            " ".join([w.text for w in call.words[:MOST_WORDS] if " " not in w.text])
        )
    if call.name == "git" and "irreversible" in traits and git.is_scratch(call, options):
        traits -= {"irreversible"}
    if row is None:
        if traits:
            call.shell.emit("execute", _subject(call, options), traits)
        return None
    if row.kind is None and not traits:
        return READERS[row.reader](call, options, options.operands[used:])
    if row.kind is None:
        with call.shell.subshell(traits):
            return READERS[row.reader](call, options, options.operands[used:])
    rest = options.operands[used:]
    to = tuple(each.text for each in _values(row.to, call, options, rest)) if row.to else ()
    effect = Effect(row.kind, row.data, traits, _subject(call, options), to)
    if row.kind in ("grant", "send", "delete") or "bulk" in traits:
        effect = _with_operands(effect, call, options, _values(row.of, call, options, rest) or rest)
    call.shell.add(effect)
    if row.kind in ("write", "execute") and call.name not in _LOCAL_TOOLS:
        record_settings(call, table.value_flags)
    printed = _printed(call, effect)
    files = row.into and _values(row.into, call, options, rest)
    return call.shell.output(files[0].text, printed) if files else printed


def _printed(call: Invocation, effect: Effect) -> Value:
    printed = Value("", effect.data, effect.traits & _PASSED_ON | _PAYLOAD)
    if not effect.data <= _SOURCE:
        printed = replace(printed, origin=effect.subject, sources=(effect.subject,))
    return printed if call.stdin is NOTHING else join([call.stdin, printed]).with_text("")


def _values(
    listed: list[str], call: Invocation, options: Options, rest: list[Value]
) -> list[Value]:
    """What a row lists after `to=`, `of=` or `into=`. `rest` are the operands after its words."""
    found: list[Value] = []
    for name in listed:
        if name[0] == "-":
            found += options.values(name)
        elif name.isupper():
            found += call.shell.variables.get(name, ())
        elif name == "next":
            found += rest[:1]
        elif name == "last":
            found += options.operands[-1:]
        elif name == "urls":
            found += map(Value, argument_urls(call))
        else:
            found.append(Value(name))
    return found


def _with_operands(effect: Effect, call: Invocation, options: Options, rest: list[Value]) -> Effect:
    """Add what the operands say to what the row says."""
    if effect.kind == "grant":
        traits = effect.traits | grant_traits(" ".join(call.texts)[:LONGEST_ARGUMENT_LIST])
        if any(each.lower() == "all" for each in effect.destinations):
            traits |= {"public"}
        shared = tuple(value.text for value in options.values(_SHARED))
        return replace(effect, traits=traits, sources=shared)
    if effect.kind == "send":
        files = _attachments(options, rest) if "payload" in effect.traits else []
        files += [file for file in options.values("--body-file") if file.text != "-"]
        content = join([*map(call.shell.read, files), call.stdin, *call.words])
        data, traits = effect.data | content.data, effect.traits | content.carried
        subject = content.origin or effect.subject
        return replace(effect, data=data, traits=traits, subject=subject, sources=content.sources)
    if "source" in effect.data:
        is_scratch = "worktree" in effect.subject and bool(rest) and is_temporary(rest[-1].text)
        return replace(effect, traits=effect.traits - {"irreversible"}) if is_scratch else effect
    targets = [word.text[:LONGEST_NAME] for word in rest]
    data = data_in(" ".join(targets)[:LONGEST_NAME]) - {"credentials", "source"}
    is_scratch = bool(targets) and all("disposable" in concepts_in(target) for target in targets)
    if is_scratch and not effect.traits & {"production", "system"}:
        effect = replace(effect, traits=effect.traits - {"irreversible"})
    return replace(effect, data=effect.data | data)


def _changes_nothing(options: Options) -> bool:
    if options.has("--help") or (options.has("--version") and not options.operands):
        return True
    given = options.flags.get("--dry-run", options.flags.get("--dryrun"))
    return given is not None and not any(value.text in ("false", "none") for value in given)


def _subject(call: Invocation, options: Options) -> str:
    """The command's first words, leaving out any that may be a secret or a message."""
    words = [word.text for word in options.operands[:4] if not _PRIVATE.search(word.text)]
    if not _GRAVE_FLAGS.isdisjoint(options.flags):
        given = call.texts[:_WORDS_IN_SUBJECT]
        words += [text for text in given if text in _GRAVE_FLAGS and not options.flags.get(text)]
    return " ".join([call.name, *words])[:LONGEST_NAME]


def _attachments(options: Options, rest: list[Value]) -> list[Value]:
    named = options.values("--file --body") + rest
    return [word for word in named if word.text != "-" and "://" not in word.text]
