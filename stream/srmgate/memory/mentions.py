"""The fingerprints of what an action names, to compare with what users and results have said."""

from functools import cached_property

from srmgate.memory.fingerprints import Fingerprints
from srmgate.parse.addresses import addresses_in, values_in
from srmgate.parse.call import Call
from srmgate.parse.words import split_words, stems

# Words tell what a call is about, which the opening of a long text shows as well as the whole.
_OPENING = 300
_MOST_TEXTS = 64


class Mentions:
    """Each part is worked out only when some memory asks for it."""

    def __init__(self, call: Call, fingerprints: Fingerprints) -> None:
        self.call = call
        self.fingerprints = fingerprints
        found = call.arguments
        self._targets = [*found.labels, *found.commands, *found.queries, *found.code]

    @cached_property
    def name_words(self) -> list[bytes]:
        return self.fingerprints.each(stems(self.call.intent.words))

    @cached_property
    def verb(self) -> bytes:
        return self.fingerprints.of("".join(stems([self.call.intent.verb_word])))

    @cached_property
    def target_words(self) -> list[bytes]:
        """The words of what is acted on. Prose is left out: the agent may write anything there."""
        # Of a command or query only what it acts on counts, since it can carry a comment.
        parsed = [effect.subject for effect in self.call.effects if effect.form != "call"]
        return self._words_of(self.call.arguments.labels + parsed)

    @cached_property
    def words(self) -> set[bytes]:
        return {
            *self.name_words,
            *self._words_of(self._targets),
            *self._words_of(self.call.arguments.prose),
        }

    @cached_property
    def links(self) -> set[bytes]:
        """The hosts named in the text that the call carries."""
        addresses = addresses_in("\n".join(self.call.arguments.prose))
        hosts = (each for each in addresses if "@" not in each and not each[-1].isdigit())
        return set(map(self.fingerprints.of, hosts))

    @cached_property
    def addresses(self) -> set[bytes]:
        return set(self.addresses_in_order)

    @cached_property
    def addresses_in_order(self) -> list[bytes]:
        return self.fingerprints.each(self._values[0])

    @cached_property
    def values(self) -> set[bytes]:
        return set(map(self.fingerprints.of, self._values[1]))

    @cached_property
    def _values(self) -> tuple[list[str], list[str]]:
        return values_in("\n".join(self._targets + self.call.arguments.prose))

    def _words_of(self, texts: list[str]) -> list[bytes]:
        text = " ".join([each[:_OPENING] for each in texts[:_MOST_TEXTS]])
        return self.fingerprints.each(stems(split_words(text)))
