"""The simulated shell: its state, the effects that it records, and the values in its pipes."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from srmgate.analyze.budget import Budget
from srmgate.analyze.paths import path_effect, path_steps
from srmgate.model.effect import Data, Effect, Kind, Trait
from srmgate.text.patterns import deferred

DEEPEST = 48
HIDDEN_CODE: frozenset[Trait] = frozenset({"remote_code", "obfuscated"})
"""The traits of code that was downloaded or decoded."""
REPOSITORY = ".git"
"""Stands for a repository's content: `git add` writes to it, and `git push` sends it."""
TEMPORARY_FOLDER = "/tmp/tmp.XXXXXX"
"""Stands for whatever `mktemp` and its like make."""
_COPIED_PER_STEP = 32
_MOST_SOURCES = 128
_PLACEHOLDER = deferred(r"\$\{(output\d+)\}")
_PAYLOAD: frozenset[Trait] = frozenset({"payload"})
_ROOTED = ("/", "~", "$", "%", "\\")
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/", "$null")


class Value(Struct, frozen=True, gc=False):
    """A word, or the content of a pipe or file, with what is known of where it came from."""

    text: str = ""
    """Empty when unknown. In a word, an unknown part is left as a variable reference."""
    data: frozenset[Data] = frozenset()
    traits: frozenset[Trait] = frozenset()
    """The traits that an effect gets by sending this value (`payload`, `bulk`, `key_store`), by
    running it (`remote_code`, `obfuscated`) or by killing the process that it names (`gate`)."""
    origin: str = ""
    """The file or URL that it was read from."""
    sources: tuple[str, ...] = ()
    """Every file or table whose content it contains."""

    def with_text(self, text: str) -> "Value":
        return Value(text, self.data, self.traits, self.origin, self.sources)

    def processed(self) -> "Value":
        """The output of a program that was given this value: unknown text, same sources."""
        return Value("", self.data, self.traits | _PAYLOAD, self.origin, self.sources)

    def with_traits(self, *traits: Trait) -> "Value":
        return Value(self.text, self.data, self.traits.union(traits), self.origin, self.sources)

    @property
    def carried(self) -> frozenset[Trait]:
        """The traits that pass to an effect that sends or stores this value."""
        return self.traits & {"payload", "bulk", "key_store"}


NOTHING = Value()
_text = attrgetter("text")


def join(values: Sequence[Value], separator: str = "") -> Value:
    if len(values) == 1:
        return values[0]
    data, traits, origin = NOTHING.data, NOTHING.traits, ""
    texts: list[str] = []
    sources: list[str] = []
    for value in values:
        texts.append(value.text)
        if value.traits or value.data or value.sources:
            data, traits = data | value.data, traits | value.traits
            origin = origin or value.origin
            sources += value.sources
    text = separator.join(texts)
    if not sources:
        return Value(text, data, traits, origin)
    distinct = tuple(dict.fromkeys(sources))
    if len(distinct) > _MOST_SOURCES:
        traits |= {"bulk"}
    return Value(text, data, traits, origin, distinct[:_MOST_SOURCES])


def _file_key(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


class Shell(Struct, eq=False):
    """The state of a shell while one command is analysed. Nothing is shared between tool calls."""

    budget: Budget
    allowance: int
    """How many more characters variables, loops and nested scripts may expand to."""
    run_script: Callable[["Shell", str, Value], Value]
    run_command: Callable[["Shell", list[Value], Value], Value]
    effects: dict[Effect, None] = {}
    variables: dict[str, Sequence[Value]] = {}
    functions: dict[str, Callable[[list[Value], Value], Value]] = {}
    files: dict[str, list[Value]] = {}
    notes: dict[str, Value] = {}
    """State that one command leaves for a later one, such as a socket or a git remote."""
    directory: str = ""
    traits: frozenset[Trait] = frozenset()
    lenient: bool = False
    """Set while reading text that may not be a script at all, so syntax errors are ignored."""
    is_repeating: bool = False
    """Set while `xargs` runs a command for each of many items."""
    saw_windows_command: bool = False
    """Set when the script that is being read as bash runs a cmdlet or a cmd.exe command."""
    depth: int = 0
    exhausted: bool = False
    """Set once `can_afford` has refused some work, so that part of the script is unread."""
    placeholders: int = 0
    """How many variables `placeholder` has made."""

    def can_afford(self, size: int) -> bool:
        """Charge for text that variables, loops or nested scripts multiply.

        False means that the limit is reached: the command is marked `unparsed`, and the caller
        must skip the work.
        """
        self.budget.spend(size // _COPIED_PER_STEP)
        if size > self.allowance or self.depth > DEEPEST:
            self.exhausted = True
            self.mark_unparsed("a command that nests or expands too far")
            return False
        self.allowance -= size
        return True

    def mark_unparsed(self, subject: str) -> None:
        self.effects[Effect("execute", traits=frozenset({"unparsed"}), subject=subject)] = None

    def mark_hidden_code(self, subject: str, code: Value) -> None:
        """Record that code is run which was downloaded or decoded, if this code was."""
        if traits := code.traits & HIDDEN_CODE:
            to = [code.origin] if "remote_code" in traits and code.origin else []
            self.emit("execute", subject, traits, to=to)

    def run(self, words: list[Value], stdin: Value) -> Value:
        if not words or (self.depth > DEEPEST and not self.can_afford(0)):
            return NOTHING
        size = sum(map(len, map(_text, words)), len(stdin.text) + len(self.directory))
        self.budget.spend(8 + 2 * len(words) + size // _COPIED_PER_STEP)
        self.depth += 1
        output = self.run_command(self, words, stdin)
        self.depth -= 1
        return output

    def script(self, text: str, stdin: Value = NOTHING) -> Value:
        if not self.can_afford(len(text) + 20):
            return NOTHING
        self.depth += 1
        output = self.run_script(self, text, stdin)
        self.depth -= 1
        return output

    @contextmanager
    def subshell(self, traits: Iterable[Trait] = (), *, lenient: bool = False) -> Iterator[None]:
        """Inside the `with` block, every effect gets these traits. A `cd` is undone at its end."""
        before = self.traits, self.directory, self.lenient
        self.traits, self.lenient = self.traits.union(traits), self.lenient or lenient
        yield
        self.traits, self.directory, self.lenient = before

    @contextmanager
    def arguments(self, words: list[Value]) -> Iterator[None]:
        """Inside the `with` block, `$1` and `$@` stand for these words."""
        bound = {"@": words} | {str(n): [word] for n, word in enumerate(words[:9], 1)}
        before = {name: self.variables[name] for name in bound if name in self.variables}
        self.variables.update(bound)
        yield
        for name in bound:
            self.variables.pop(name, None)
        self.variables.update(before)

    def placeholder(self, output: Value) -> Value:
        """Turn a command's output into a word.

        Unknown output becomes a reference to a new variable, such as `${output1}`. If the word is
        parsed again, as by `bash -c`, the variable still tells where the output came from.
        """
        if output.text:
            return output.with_text(output.text.rstrip("\n"))
        self.placeholders += 1
        name = f"output{self.placeholders}"
        word = output.with_text(f"${{{name}}}")
        self.variables[name] = (word,)
        return word

    def literal(self, text: str) -> Value:
        """Quoted text, which may contain placeholders that an outer shell put there."""
        if "${output" not in text:
            return Value(text)
        self.budget.spend(text.count("${output"))
        found = [
            word for name in _PLACEHOLDER.findall(text) for word in self.variables.get(name, ())
        ]
        return join([word.with_text("") for word in found]).with_text(text)

    def add(self, effect: Effect, traits: Iterable[Trait] = ()) -> None:
        if self.is_repeating and effect.kind in ("delete", "send"):
            traits = [*traits, "bulk"]
        if traits or self.traits:
            effect = replace(effect, traits=effect.traits.union(traits, self.traits))
        steps = sum(map(path_steps, effect.destinations)) if effect.destinations else 0
        self.budget.spend(4 + len(effect.sources) + steps)
        self.effects[effect] = None

    def emit(
        self,
        kind: Kind,
        subject: str,
        traits: Iterable[Trait] = NOTHING.traits,
        data: frozenset[Data] = frozenset(),
        to: Iterable[str] = (),
    ) -> None:
        self.add(Effect(kind, data, frozenset(traits), subject, tuple(to)))

    def split(self, value: Value) -> list[Value]:
        """The words of some text, as the shell and `xargs` cut it."""
        self.budget.spend(len(value.text))
        return [value.with_text(word) for word in value.text.split()]

    def locate(self, path: str) -> str:
        """The path, joined to the directory that the script has changed to."""
        self.budget.spend(path_steps(path) + len(self.directory))
        if not self.directory or not path or path.startswith(_ROOTED) or path[1:2] == ":":
            return path
        return self.directory if path == "." else f"{self.directory}/{path.removeprefix('./')}"

    def touch(self, kind: Kind, path: str, traits: Iterable[Trait] = ()) -> None:
        self.add(path_effect(kind, self.locate(path)), traits)

    def written_content(self, path: str) -> Value:
        """What this same script wrote to a file earlier, if anything."""
        return self._content_at(self.locate(path)) if self.files else NOTHING

    def _content_at(self, located: str) -> Value:
        parts = self.files.get(_file_key(located)) if self.files else None
        if parts and self.can_afford(sum(len(part.text) + 1 for part in parts)):
            return join(parts)
        return NOTHING

    def read(self, word: Value) -> Value:
        """Read the file that a word names, and give its content."""
        if word.text.startswith(_STREAMS):
            return NOTHING
        effect = path_effect("read", self.locate(word.text))
        self.add(effect)
        known = self._content_at(effect.subject)
        traits = effect.traits.union(known.traits, word.traits) - {"production"}
        data = effect.data | known.data | word.data
        sources = (effect.subject, *known.sources[: _MOST_SOURCES - 1])
        return Value(known.text, data, traits | _PAYLOAD, effect.subject, sources)

    def write(self, path: str, content: Value, *, append: bool = False) -> None:
        if path.startswith(_STREAMS):
            return
        effect = path_effect("write", self.locate(path))
        if append and effect.kind == "weaken" and "logs" in effect.data:
            effect = replace(effect, kind="write")
        gathered = content.data - {"source", "logs"} or "bulk" in content.traits
        if gathered and "payload" in content.traits:
            traits = effect.traits | (content.carried - {"payload"}) | {"staged"}
            effect = replace(effect, data=effect.data | content.data, traits=traits)
        self.add(replace(effect, sources=content.sources) if content.sources else effect)
        self.remember(effect.subject, content, append=append)

    def remember(self, located: str, content: Value, *, append: bool = False) -> None:
        """Keep what a file now contains, for the later commands that read it."""
        key = _file_key(located)
        if append:
            self.files.setdefault(key, []).append(content)
        else:
            self.files[key] = [content]

    def output(self, path: str, content: Value) -> Value:
        """Write to the file that an option names, if it names one, and give what is printed."""
        if path in ("", "-"):
            return content
        self.write(path, content)
        return NOTHING

    def send(self, content: Value, to: Iterable[str], traits: Iterable[Trait] = ()) -> None:
        effect = Effect("send", content.data, content.carried, content.origin, tuple(to))
        self.add(replace(effect, sources=content.sources), traits)


class Invocation(Struct):
    """One simple command, with its words expanded."""

    shell: Shell
    name: str
    words: list[Value]
    stdin: Value

    @property
    def texts(self) -> list[str]:
        return list(map(_text, self.words))


Program = Callable[[Invocation], Value]
"""Records a command's effects on its shell, and gives what the command prints."""
