"""Subclasses that reach Faust's private parts. Nothing is patched, and Faust is pinned.

Faust keeps the group membership, the co-partitioned assignment, the agent and the table. These
replace its path for single messages, which is slow, and its commits, which outrun failed writes.
`tests/worker/test_faust_assumptions.py` checks each thing that they take for granted.
"""
