"""Links that came with a token in them, such as one to a shared document or a download.

To open such a link exactly as a result gave it tells its host nothing that the link's author did
not know, so it is no leak of a credential.
"""

import re
from itertools import islice
from typing import Any

from msgspec.structs import replace

from srmgate.analyze.call import Call
from srmgate.core.fingerprints import Fingerprints, remember
from srmgate.model.state import ResultMemory
from srmgate.text.secrets import sensitive_spans

_MAX_LINKS, _MAX_EXAMINED = 8, 200
# It has no `$` or brace, which a tool might expand, and leaves out a sentence's closing full stop.
_LINK = re.compile(
    r"(?<![^\s\"'(<>])(?:https?://)?[\w-]++\.[\w.~%/-]++\?[\w.~%/&=+-]{0,2000}[\w=-]"
)


def can_give_links(call: Call) -> bool:
    """A command, a file or a sub-agent may return a link that the agent has put a secret in."""
    return not call.arguments.paths and all(
        each.form == "call"
        and each.kind in ("read", "fetch")
        and each.traits.isdisjoint(("secret", "internal"))
        for each in call.effects
    )


def note_links(memory: ResultMemory, text: str, fingerprints: Fingerprints) -> ResultMemory:
    """A key in an issuer's format opens more than one link, so a link with one is left out."""
    links = [
        found[0]
        for found in islice(_LINK.finditer(text), _MAX_EXAMINED)
        if {evidence for _, evidence in sensitive_spans(found[0])} == {"name"}
    ]
    return replace(memory, links=remember(memory.links, fingerprints.each(links), _MAX_LINKS))


def without_tokens(
    memory: ResultMemory, arguments: dict[str, Any], urls: list[str], fingerprints: Fingerprints
) -> dict[str, Any]:
    """The arguments, with the query cut from each of `urls` that is a given link."""
    given = [each for each in urls if fingerprints.of(each) in memory.links]
    return {
        name: value.partition("?")[0] if value in given else value
        for name, value in arguments.items()
    }
