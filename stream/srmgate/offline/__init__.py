"""The gate on recorded sessions, with no broker: replay, evaluation and the demo."""
