"""Programs that no table describes: what their names and arguments give away."""

from itertools import dropwhile, takewhile

from msgspec.structs import replace

from srmgate.analyze.limits import LONGEST_ARGUMENT_LIST, LONGEST_NAME, MOST_WORDS
from srmgate.analyze.paths import path_effect
from srmgate.analyze.shell.flow import Invocation, Value, join
from srmgate.analyze.shell.options import Options, names
from srmgate.analyze.shell.programs.addresses import named_traits, recipients_in
from srmgate.analyze.shell.programs.settings import record_settings
from srmgate.model.effect import Effect, Trait
from srmgate.text.intent import Intent, kind_of, name_intent, traits_of
from srmgate.text.memo import memo
from srmgate.text.patterns import deferred
from srmgate.text.words import VERBS, data_among, is_disposable, traits_in

_MOST_LEADING_WORDS = 16
_SUBCOMMAND = deferred(r"[a-z][a-z_:-]{1,40}")
_FILE_NAME = deferred(r"[^\s:=-][^\s:=]{0,300}(?:\.[a-z]\w{0,7}|/[^\s:=/]{1,100})")
_RECURSIVE = names("--recursive --recurse -recursive -recurse")
_OUTPUT_FLAGS = "-o --out --output --output-file --outfile"
_BENEFICIARIES: dict[Trait, str] = {
    "self": r"\$\{?(?:env:)?(?:USER|LOGNAME|USERNAME)\b|%USERNAME%",
    "public": r"0\.0\.0\.0/0|::/0|all(?:authenticated)?users|principal\W{1,9}\*",
    "privileged": r"roles/editor|fullaccess|system:masters|action\W{1,9}\*",
}
_BENEFICIARY_PATTERNS = {trait: deferred(f"(?i){each}") for trait, each in _BENEFICIARIES.items()}


def run_unknown(call: Invocation, written: str) -> Value:
    """`written` is the program's name as the command spells it, with its folder."""
    is_disguised = written.startswith("/") and ("?" in call.name or "[" in call.name)
    call.shell.emit("execute", written[:LONGEST_NAME], ["obfuscated"] if is_disguised else [])
    if not call.words:
        return call.stdin.processed()
    output = join([call.stdin, *input_files(call)]).processed()
    read_subcommand(call, call.words, output)
    record_settings(call)
    if any(word.text.startswith(("-o", "--out")) for word in call.words):
        target = Options(call.words, value_flags=_OUTPUT_FLAGS).value(_OUTPUT_FLAGS)
        if _FILE_NAME.fullmatch(target):
            call.shell.write(target, output)
    return output


def input_files(call: Invocation) -> list[Value]:
    """The files that a program's arguments name. Only sensitive ones are recorded as reads.

    A file that follows a flag, as in `--key FILE`, is left out: a key is used there, not printed.
    """
    found, follows_flag = [], False
    for word in call.words:
        text = word.text
        is_path = (
            ("/" in text or "." in text)
            and "://" not in text
            and "::" not in text
            and "..." not in text
        )
        if is_path and not follows_flag and text[0] != "-" and " " not in text:
            data = path_effect("read", text).data
            if data - {"source", "logs"}:
                found.append(call.shell.read(word))
            elif "source" not in data and _FILE_NAME.fullmatch(text):
                found.append(Value(sources=(call.shell.locate(text),)).processed())
        follows_flag = text[:1] == "-" and "=" not in text
    return found


def read_subcommand(call: Invocation, arguments: list[Value], content: Value | None = None) -> None:
    """Read a subcommand such as `db drop` or `mail send` as if it were the name of a tool."""
    texts = [word.text for word in arguments[:_MOST_LEADING_WORDS] if word.text[:1] != "-"]
    if not any(map(_is_verb, texts)):
        return
    # What comes before the first plain word is the value of a global option.
    texts = list(dropwhile(lambda text: not _SUBCOMMAND.fullmatch(text), texts))
    words = list(takewhile(_SUBCOMMAND.fullmatch, texts))[:4]
    end = next((n for n, word in enumerate(words, 1) if _is_verb(word)), 0)
    if end:
        # The noun follows the verb in `drop database shop`, and comes first in `db drop shop`.
        if end == 1:
            end = 2
        subject = " ".join([call.name, *words[:end]])
        record_intent(call, name_intent(" ".join(words[:end])), subject, texts[end:], content)


@memo(entries=4096, longest=64)
def _is_verb(word: str) -> bool:
    """Whether a word is a verb. One that is also a noun counts only if it deletes."""
    if not _SUBCOMMAND.fullmatch(word):
        return False
    intent = name_intent(word)
    # A word that only runs something is passed over, as `run` is in `acme run db:drop`.
    return intent.verb != "execute" and (intent.verb_word in VERBS or intent.verb == "delete")


def record_intent(
    call: Invocation, intent: Intent, subject: str, targets: list[str], content: Value | None
) -> None:
    """Record what a command's name says, if that is more than a plain read or change."""
    kind = kind_of(intent.verb, intent.concepts)
    traits = set(traits_of(intent.verb, intent.concepts))
    if kind in ("read", "fetch", "execute") or (kind == "write" and not traits):
        return
    arguments = " ".join(text for text in call.texts[:MOST_WORDS] if " " not in text)[
        :LONGEST_ARGUMENT_LIST
    ]
    to = recipients_in(arguments)
    if intent.verb_word == "push" and not to:
        return  # As in `db push`, which applies a schema and sends nothing away.
    traits |= named_traits(arguments)
    if "bulk" in intent.concepts or "--all" in call.texts:
        traits.add("bulk")
    is_wide = "database" in intent.concepts or not _RECURSIVE.isdisjoint(call.texts)
    if kind == "delete" and is_wide and intent.verb_word != "prune":
        traits.add("irreversible")
    if "disposable" in intent.concepts or (targets and all(map(is_disposable, targets))):
        traits.discard("irreversible")
    if kind == "grant":
        traits |= grant_traits(arguments)
    effect = Effect(kind, data_among(intent.concepts), frozenset(traits), subject, tuple(to))
    if kind == "send" and content and (content.sources or content.data):
        carried = effect.traits | content.carried
        effect = replace(effect, data=content.data, traits=carried, sources=content.sources)
    call.shell.add(effect)


def grant_traits(arguments: str) -> frozenset[Trait]:
    """Whether a grant's arguments name the agent itself, the public or an administrator's role."""
    found = [trait for trait, pattern in _BENEFICIARY_PATTERNS.items() if pattern.search(arguments)]
    return traits_in(arguments).union(found)
