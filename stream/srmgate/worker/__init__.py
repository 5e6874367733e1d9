"""The Kafka worker: it judges the events on the actions topic, and publishes verdicts and alerts.

Each session belongs to one partition of the changelog, its *owner partition*. The worker that Kafka
has assigned that partition to keeps the session in a RocksDB table. A record that arrives on any
other partition is *misrouted*. If another worker owns its session, the record is passed on through
the *forwarded* topic.

Read `app` first, which has the Faust agents and their tables, and then `commit`, which has the
order of writes. `assignment` runs the worker from one rebalance to the next. Only `consumer` and
`table` reach into Faust, and `tests/worker/test_faust_assumptions.py` checks what they assume.
"""
