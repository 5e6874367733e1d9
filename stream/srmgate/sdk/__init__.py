"""The ways that a program reaches the gate."""
