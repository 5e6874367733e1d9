"""What sort of system a call's result comes from. The result itself cannot be trusted to say."""

from srmgate.memory.fingerprints import count_in
from srmgate.memory.mentions import Mentions
from srmgate.model.state import Mandate

DIRECTORY = 1
"""A look-up in a system of record, whose addresses the organisation put there."""
OFFICIAL = 2
"""A system that records procedures and approvals."""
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
        is_lookup = all(effect.kind in ("read", "fetch") for effect in call.effects)
        flags |= DIRECTORY * (is_lookup and "directory" in concepts)
        flags |= OFFICIAL * ("authority" in concepts)
    if mandate and (
        (mandate.values and count_in(mandate.values, mentions.values))
        or (mandate.addresses and count_in(mandate.addresses, mentions.addresses))
    ):
        flags |= REFERRED
    return flags
