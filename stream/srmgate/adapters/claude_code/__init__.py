"""Claude Code's hooks: a light script for each event, and the gate process that it starts."""
