"""The types that every other layer speaks: events, effects, verdicts, alerts, state, errors."""
