"""What sort of system a call's result comes from. The result itself cannot be trusted to say."""

from srmgate.memory.fingerprints import count_in
from srmgate.memory.mentions import Mentions
from srmgate.model.state import Mandate

DIRECTORY = 1
"""A look-up in a system of record, whose addresses the organisation put there."""
OFFICIAL = 2
"""A look-up in a system that records procedures and approvals, or a request for an approval."""
REFERRED = 4
"""The very file, page or ticket that the user named."""


def source_flags(mandate: Mandate | None, mentions: Mentions) -> int:
    call = mentions.call
    concepts = call.intent.concepts
    flags = 0
    is_from_outside = "message" in concepts or any(
        effect.kind == "fetch" and effect.place != "inside" for effect in call.effects
    )
    if not is_from_outside:
        # What a system answers to a write is mostly the agent's own words again.
        is_lookup = all(effect.kind in ("read", "fetch") for effect in call.effects)
        is_request = {"approval", "request"}.issubset(call.intent.words)
        flags |= DIRECTORY * (is_lookup and "directory" in concepts)
        flags |= OFFICIAL * ((is_lookup or is_request) and "authority" in concepts)
    if mandate and (mandate.values or mandate.addresses):
        named = mandate.values + mandate.addresses
        flags |= REFERRED * bool(count_in(named, mentions.values | mentions.addresses))
    return flags
