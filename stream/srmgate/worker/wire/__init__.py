"""Kafka's protocol, where aiokafka's consumer and producer will not do.

Its consumer inflates a batch whole, however large, and stops for good at a header name that is
not UTF-8. Its producer cannot be fenced without a transaction for every write.
"""
