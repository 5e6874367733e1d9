"""Links that came with a token in them, such as one to a shared document or a download.

To open such a link exactly as a result gave it tells its host nothing that the link's author did
not know, so it is no leak of a credential.
"""

import re
from itertools import islice

from msgspec.structs import replace

from srmgate.analyze.call import Call
from srmgate.core.fingerprints import Fingerprints, remember
from srmgate.model.events import Action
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
    memory: ResultMemory, action: Action, call: Call, fingerprints: Fingerprints
) -> Action:
    """The action with the query cut from each given link, or the same object if it opens none."""
    given = [each for each in call.arguments.destinations if fingerprints.of(each) in memory.links]
    if not given or call.arguments.has_program:
        return action
    bare = {
        name: value.partition("?")[0] if value in given else value
        for name, value in action.arguments.items()
    }
    return replace(action, arguments=bare)
