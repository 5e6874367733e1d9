"""Thin ways in for agent hosts. Each turns its host's calls into a session's events."""
