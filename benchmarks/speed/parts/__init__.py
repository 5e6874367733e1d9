"""Each part's `measure(bench)` runs one round, and yields a sample for each of its rows."""

# The seconds that each part may take, which add up to twelve minutes. The parts that need Kafka
# come last, so that the others do not share the machine with a broker.
PARTS = {
    "decisions": 125,
    "length": 35,
    "size": 25,
    "http": 20,
    "routes": 15,
    "hooks": 15,
    "adapters": 40,
    "commands": 40,
    "logs": 10,
    "console": 15,
    "worker": 250,
    "scaling": 35,
    "latency": 95,
}
