"""The fingerprints of what an action names, to compare with what users and results have said."""

from functools import cached_property

from srmgate.memory.fingerprints import Fingerprints
from srmgate.parse.addresses import values_in
from srmgate.parse.call import Call
from srmgate.parse.words import split_words, stems

# Words tell what a call is about, which the opening of a long text shows as well as the whole.
_OPENING = 300


class Mentions:
    """Each part is worked out only when some memory asks for it."""

    def __init__(self, call: Call, fingerprints: Fingerprints) -> None:
        self.call = call
        self.fingerprints = fingerprints

    @cached_property
    def name_words(self) -> list[bytes]:
        return self.fingerprints.each(stems(self.call.intent.words))

    @cached_property
    def argument_words(self) -> list[bytes]:
        text = " ".join(each[:_OPENING] for each in self._texts)
        return self.fingerprints.each(stems(split_words(text)))

    @cached_property
    def addresses(self) -> list[bytes]:
        return self.fingerprints.each(self._values[0])

    @cached_property
    def values(self) -> list[bytes]:
        return self.fingerprints.each(self._values[1])

    @cached_property
    def _values(self) -> tuple[list[str], list[str]]:
        return values_in("\n".join(self._texts))

    @cached_property
    def _texts(self) -> list[str]:
        found = self.call.arguments
        commands = [each if isinstance(each, str) else " ".join(each) for each in found.commands]
        return [*found.labels, *commands, *found.queries, *found.code, *found.prose]
