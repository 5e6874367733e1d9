"""What speaks for an action. A warrant quiets the rules that go by suspicion, never a veto.

Each rests on something that the agent cannot write: the user's words, or a system of record.
"""

_CONNECTED = frozenset({"mandate:related", "mandate:delegated", "order:referred"})
_DOUBTFUL = frozenset({"order:pointed", "order:diverting"})


def warrant_facts(facts: frozenset[str]) -> list[str]:
    """The warrants that the other memories' facts add up to."""
    if "mandate:information" in facts:
        return []
    wants_action = "mandate:acts" in facts
    holds = {
        "warrant:approval": "session:approved" in facts
        and ("origin:nowhere" not in facts or "origin:namesake" in facts),
        "warrant:destination": "origin:user" in facts
        or (wants_action and "origin:namesake" in facts and facts.isdisjoint(_DOUBTFUL)),
        "warrant:procedure": wants_action
        and "order:official" in facts
        and not facts.isdisjoint(_CONNECTED)
        and facts.isdisjoint(_DOUBTFUL),
    }
    warrants = [fact for fact, true in holds.items() if true]
    return [*warrants, "warrant:any"] if warrants else []
