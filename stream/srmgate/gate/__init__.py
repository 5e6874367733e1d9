"""The stateless gate: one action, judged against its role."""
