"""What a session remembers, and what that says about the next action."""
