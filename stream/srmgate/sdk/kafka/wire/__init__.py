"""Reading Kafka, where aiokafka's consumer will not do.

It inflates a batch whole, however large, and stops for good at a header name that is not UTF-8.
"""
