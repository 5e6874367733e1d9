"""The Kafka edge: a Faust worker that judges the actions topic. Start with `commit.py`."""
